from collections import Counter

import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QKeySequence
from PySide6.QtTest import QTest
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractItemView,
    QAbstractSpinBox,
    QApplication,
    QComboBox,
    QSlider,
    QTreeWidget,
    QTreeWidgetItemIterator,
    QWidget,
)

from scribblecut.app.window.commands import COMMANDS
from scribblecut.app.window.dialogs.form import Form
from scribblecut.app.window.panels.slider import Scale
from scribblecut.core.settings import METHODS, K

CONTROLS = QAbstractButton, QSlider, QAbstractSpinBox, QComboBox, QAbstractItemView


@pytest.fixture
def busy_window(drawn, photo):
    drawn.open(photo.parent)
    drawn.key("I")
    drawn.key("C")
    drawn.settle()
    return drawn.window


def controls(window):
    return {w for w in window.findChildren(QWidget) if isinstance(w, CONTROLS) and w.isVisible()}


def test_every_control_has_a_tooltip_and_is_reached_by_tab(busy_window):
    found, reached = controls(busy_window), set()
    assert len(found) > 40
    assert [control for control in found if not control.toolTip()] == []
    for _ in range(2 * len(found)):
        QTest.keyClick(QApplication.focusWidget(), Qt.Key.Key_Tab)
        reached.add(QApplication.focusWidget())
    assert {control for control in found if control.isEnabled()} <= reached


def test_the_first_screens_have_few_controls(user, photo):
    assert len(controls(user.window)) == 3
    user.open(photo)
    assert len(controls(user.window)) <= 24


def test_nothing_is_clipped_at_1280_by_720(busy_window):
    assert busy_window.size().toTuple() == (1280, 720)
    sidebar = busy_window.sidebar
    assert sidebar.widget().width() <= sidebar.viewport().width()
    for action in busy_window.toolbar.actions():
        assert busy_window.toolbar.widgetForAction(action).isVisible()


def test_every_command_is_in_a_menu_and_no_key_is_bound_twice(user):
    actions = user.window.commands
    listed = {action for menu in actions.menus.values() for action in menu.actions()}
    assert {actions[name] for name in COMMANDS} <= listed
    keys = Counter(k.toString() for action in actions.values() for k in action.shortcuts())
    assert keys.most_common(1)[0][1] == 1
    for menu in actions.menus.values():
        letters = [QKeySequence.mnemonic(action.text()).toString() for action in menu.actions()]
        assert [key for key, count in Counter(letters).items() if key and count > 1] == []


def test_help_lists_every_key(user, monkeypatch):
    lines = []

    def read(form):
        rows = QTreeWidgetItemIterator(form.findChild(QTreeWidget))
        lines.extend(key for row in rows for key in row.value().text(1).split("  or  "))

    monkeypatch.setattr(Form, "exec", read)
    user.key("F1")
    native = QKeySequence.SequenceFormat.NativeText
    firsts = {user.window.commands[name].shortcut().toString(native) for name in COMMANDS}
    assert firsts <= set(lines)


def test_no_command_fails_without_an_image(user, monkeypatch):
    monkeypatch.setattr(Form, "exec", lambda _: 0)
    for name, action in user.window.commands.items():
        if name not in ("open", "open_folder", "quit", "sample", "paste"):
            action.trigger()
    assert user.editor.image is None
    user.do("sample")
    user.settle()
    assert user.page.shape == (400, 600)


def test_the_theme_and_the_layout_are_remembered(new_window, photo):
    first = new_window()
    first.open(photo)
    first.do("theme:dark")
    first.key("F9")
    first.do("theme:light")
    first.do("theme:dark")
    first.close()
    second = new_window()
    second.open(photo)
    assert second.window.commands["theme:dark"].isChecked()
    assert max(second.screen()[0, 0]) < 60
    assert not second.window.sidebar.isVisible()


@pytest.mark.parametrize(
    "span",
    {K, *(each for method in METHODS.values() for each in (method.beta, method.gamma))} - {None},
)
def test_a_slider_reaches_both_ends_and_has_room_on_both_sides_of_its_default(span):
    scale = Scale(span, logarithmic=True)
    values = [scale.value(step / 200) for step in range(201)]
    assert (values[0], values[-1]) == (span.low, span.high)
    assert values == sorted(values)
    assert 0.1 < scale.travel(span.default) < 0.9
