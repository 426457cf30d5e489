"""Keys that are safe on every platform, and help that names each platform's own."""

from types import SimpleNamespace

import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QKeySequence
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QLineEdit, QTreeWidget, QTreeWidgetItemIterator

from scribblecut.app.window import commands
from scribblecut.app.window.dialogs.form import Form
from scribblecut.core import Document
from tests.app.window.driver import RIGHT

DELETING = ["Del", "Backspace", "Ctrl+Backspace"]


@pytest.fixture
def two(new_window, photo, truth, monkeypatch):
    """A user on macOS who has opened two objects, of which the first is selected."""
    monkeypatch.setattr(commands, "sys", SimpleNamespace(platform="darwin"))
    document = Document.open(photo)
    document.set_mask(truth)
    document.set_objects([1, 2], class_id=document.store.classes.add("cell").id)
    document.save()
    user = new_window()
    user.open(photo.parent)
    return user


@pytest.mark.parametrize("keys", DELETING)
def test_the_usual_deleting_keys_remove_only_the_selected_object(two, keys):
    two.key(keys)
    two.settle()
    assert list(two.page.masks) == [2]


@pytest.mark.parametrize("keys", DELETING)
def test_they_remove_no_object_while_a_field_is_being_typed_in(two, keys):
    fields = two.window.sidebar.findChildren(QLineEdit)
    field = next(field for field in fields if field.isVisible() and field.isEnabled())
    two.key("Esc")  # which activates the window
    field.setFocus()
    QTest.keySequence(field, QKeySequence(keys))
    two.settle()
    assert list(two.page.masks) == [1, 2]


def test_control_click_on_macos_asks_for_the_menu_and_paints_nothing(two, monkeypatch):
    monkeypatch.setattr(two.window.selection, "pick_for_menu", (asked := []).append)
    two.draw((170, 80), button=RIGHT, keys=Qt.KeyboardModifier.MetaModifier)
    two.settle()
    assert (len(asked), two.page.strokes) == (1, ())


def test_help_and_hints_name_the_keys_of_a_mac(two, monkeypatch):
    texts = [action.toolTip() for action in two.window.commands.values()]
    texts.append(two.window.statusBar().hint.text())
    assert "⌘+click" in texts[-1]

    def read(form):
        rows = QTreeWidgetItemIterator(form.findChild(QTreeWidget))
        texts.extend(row.value().text(1) for row in rows)

    monkeypatch.setattr(Form, "exec", read)
    two.key("F1")
    assert {"⌘+drag / Shift+drag", "Option+1 to Option+9"} <= set(texts)
    wrong = ("Ctrl+click", "Ctrl+drag", "Ctrl+right", "Alt+")
    assert [text for text in texts if any(name in text for name in wrong)] == []
