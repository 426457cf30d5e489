import csv
import threading

import numpy as np
import pytest
import tifffile
from PySide6.QtCore import QLocale, Qt
from PySide6.QtGui import QGuiApplication, QKeySequence
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QComboBox

from scribblecut.app.window.panels import sheet
from scribblecut.app.window.panels.table import Tab
from scribblecut.core import Document
from tests.app.window.driver import pause
from tests.app.window.test_jobs import in_dialog

LABELS = np.zeros((3, 40, 60), int)
LABELS[:2, 5:15, 5:15], LABELS[1:, 20:25, 30:35], LABELS[0, 30:33, 5:8] = 1, 2, 3


@pytest.fixture
def table(user, tmp_path):
    """The table of a folder with a labelled stack on screen, and a second one with no work."""
    (folder := tmp_path / "stacks").mkdir()
    metadata = {"axes": "ZYX", "unit": "um", "spacing": 2}
    for name in "ab":
        pixels = np.full(LABELS.shape, ord(name), "u1")
        tifffile.imwrite(
            folder / f"{name}.tif", pixels, imagej=True, resolution=(2, 2), metadata=metadata
        )
    document = Document.open(folder / "a.tif")
    document.store.classes.change(1, name="=cell")
    for page in (2, 1, 0):
        document.set_mask(LABELS[page], page)
    document.save()
    user.open(folder)
    user.do("table")
    user.settle()
    QGuiApplication.clipboard().clear()
    return user.window.table


def shown(user, *columns):
    user.settle()
    return [tuple(row[name] for name in columns) for row in user.window.table.sheet.rows.rows]


def press(user, keys):
    """Unlike `user.key`, this reaches the widget that has the focus."""
    QTest.keySequence(user.window.windowHandle(), QKeySequence(keys))


def pasted(user, *columns):
    user.settle()
    rows = csv.DictReader(QGuiApplication.clipboard().text().splitlines(), delimiter="\t")
    return [tuple(row[name] for name in columns) for row in rows]


def test_a_stack_has_a_row_for_each_object_which_leads_to_it(user, table):
    assert shown(user, "object", "area") == [(1, 25), (3, 2.25)]
    table.tabs.setCurrentIndex(Tab.OBJECTS)
    assert shown(user, "object", "volume") == [(1, 100), (2, 25), (3, 4.5)]
    table.sheet.selectRow(1)
    user.settle()
    assert (user.editor.index, user.window.tools.selected) == (1, [2])
    user.do("delete_object")
    assert shown(user, "object") == [(1,), (3,)]


def test_the_summary_covers_the_folder_and_follows_the_work(user, table):
    table.tabs.setCurrentIndex(Tab.SUMMARY)
    untouched = [("b.tif", None)] * 3
    assert shown(user, "file", "count") == [("a.tif", 2), ("a.tif", 2), ("a.tif", 1), *untouched]
    user.window.tools.select(1)
    user.do("delete_object")
    assert shown(user, "file", "count") == [*[("a.tif", 1)] * 3, *untouched]


def test_the_copy_key_in_the_table_copies_rows_and_not_the_cut_out(user, table):
    table.setFocus()
    press(user, "Ctrl+C")
    assert pasted(user, "object", "class", "area") == [
        ("1", "'=cell", "25.0"),
        ("3", "'=cell", "2.25"),
    ]
    table.sheet.selectRow(1)
    press(user, "Ctrl+C")
    user.settle()
    assert pasted(user, "object") == [("3",)]
    assert not QGuiApplication.clipboard().mimeData().hasImage()
    press(user, "Ctrl+A")
    press(user, "Ctrl+C")
    assert pasted(user, "object") == [("1",), ("3",)]
    user.canvas.setFocus()
    press(user, "Ctrl+C")
    user.settle()
    assert QGuiApplication.clipboard().mimeData().hasImage()


def test_copied_rows_have_the_order_on_screen_and_the_users_decimal_mark(user, table):
    table.sheet.setLocale(QLocale("de_DE"))
    table.sheet.sortByColumn(table.sheet.rows.columns.index("area"), Qt.SortOrder.AscendingOrder)
    table.setFocus()
    press(user, "Ctrl+C")
    assert pasted(user, "area") == [("2,25",), ("25,0",)]


def test_a_size_limit_shows_its_unit_and_its_real_area(user, table):
    user.do("next")
    user.settle()
    user.do("everywhere")
    limit = user.window.sidebar.regions.sliders["min_pixels"]
    assert limit.label.text() == "Smallest, px"
    limit.field.setValue(50)
    assert limit.label.text() == "Smallest, px (12.5 µm²)"


def test_copied_rows_are_turned_into_text_off_the_windows_thread(user, table, monkeypatch):
    threads = []
    monkeypatch.setattr(sheet, "csv_text", lambda *_: threads.append(threading.get_ident()) or "")
    table.setFocus()
    press(user, "Ctrl+C")
    user.settle()
    (thread,) = threads
    assert thread != threading.get_ident()


def test_a_hidden_tab_leaves_no_gap(user, table, photo):
    user.open(photo)
    pause(0.05)
    assert not table.tabs.isTabVisible(Tab.OBJECTS)
    assert table.tabs.width() <= table.tabs.tabRect(Tab.SUMMARY).right() + 1


def test_export_proposes_the_table_on_screen_and_else_tiff_for_a_stack(user, table):
    proposed = []

    def export():
        in_dialog(lambda dialog: proposed.append(dialog.findChild(QComboBox).currentData()))
        user.do("export_folder")
        user.settle()

    user.do("table")
    export()
    user.do("table")
    table.tabs.setCurrentIndex(Tab.SUMMARY)
    export()
    assert proposed == ["tiff", "summary"]


def test_apply_is_in_view_with_splitting_on(user, table):
    user.do("next")
    user.settle()
    user.do("everywhere")
    user.draw((10, 10), (20, 10))
    user.do("split")
    user.settle()
    pause(0.05)
    apply = user.window.sidebar.automatic.apply
    assert user.window.sidebar.regions.sliders["split"].isVisible()
    assert apply.visibleRegion().boundingRect() == apply.rect()
