import csv
import shutil

import numpy as np
import pytest
from PIL import Image
from pycocotools.coco import COCO
from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QGuiApplication
from PySide6.QtTest import QTest
from PySide6.QtWidgets import (
    QApplication,
    QComboBox,
    QDoubleSpinBox,
    QLabel,
    QLineEdit,
    QSpinBox,
    QTreeWidget,
)

from scribblecut.app.window.panels.object_rows import AREA
from scribblecut.core.cutout.layout import CutoutOptions, Layout
from tests import scenes
from tests.app.window.driver import RIGHT, wait_until


@pytest.fixture
def folder(photo):
    for name in ("1.png", "2.png", "10.png"):
        shutil.copy(photo, photo.with_name(name))
    photo.rename(photo.with_name("11.png"))
    photo.with_name("3.png").write_text("broken")
    return photo.parent


def in_dialog(fill):
    """Fill in and accept the next dialog."""

    def act():
        dialog = QApplication.activeModalWidget()
        try:
            fill(dialog)
        finally:
            dialog.accept()

    QTimer.singleShot(0, act)


def shown(user):
    user.settle()
    return user.editor.image and user.editor.image.name


def test_keys_go_through_a_folder_in_natural_order_past_a_bad_file(user, folder):
    user.open(folder)
    seen = [shown(user)]
    for keys in ("D", "PgDown", "D", "D", "D", "A", "PgUp"):
        user.key(keys)
        seen.append(shown(user))
    assert seen == ["1.png", "2.png", None, "10.png", "11.png", "11.png", "10.png", None]
    assert "3.png" in user.notices


def test_a_folder_is_labelled_resumed_and_exported(new_window, folder, tmp_path):
    user, name = new_window(), "<b>=cat</b>"
    user.open(folder)

    def add_class(dialog):
        QTest.keyClicks(dialog.name, name)
        QTest.keyClick(dialog.name, Qt.Key.Key_Return)

    in_dialog(add_class)
    user.do("classes")
    user.draw((45, 80), (75, 80))
    user.key("N")
    user.window.sidebar.objects.class_box.activated.emit(1)
    user.draw((160, 80), (180, 80))
    masks = user.mask
    user.key("W")
    assert shown(user) == "2.png"
    user.draw((45, 80), (75, 80))  # takes the class last chosen
    user.key("W")  # before the mask is finished
    assert shown(user) == "10.png"
    user.key("Shift+W")
    user.close()

    user = new_window()
    user.open(folder)
    assert shown(user) == "11.png"
    assert user.window.folder_panel.count.text() == "3 of 5 done"

    def choose_coco(dialog):
        dialog.findChild(QComboBox).setCurrentText("COCO JSON")
        dialog.findChild(QLineEdit).setText(str(tmp_path / "out"))
        next(box for box in dialog.findChildren(QSpinBox) if "%" in box.suffix()).setValue(0)

    in_dialog(choose_coco)
    user.do("export_folder")
    user.settle()
    assert "Exported 3 of 5" in user.notices
    coco = COCO(tmp_path / "out" / "annotations.json")
    found = list(coco.anns.values())
    assert [coco.cats[each["category_id"]]["name"] for each in found] == ["object", name, name]
    assert np.array_equal(coco.annToMask(found[1]), masks == 2)


def test_an_imported_mask_stays_as_it_was_away_from_the_correction(user, photo, truth, tmp_path):
    rough = (truth > 0).astype(np.uint8)
    rough[5:15, 5:25] = 1
    Image.fromarray(rough * 255).save(tmp_path / "rough.png")
    user.open(photo)
    user.bring_in("import_mask", tmp_path / "rough.png")
    assert np.array_equal(user.mask, rough)
    assert "rough.png: found 1 object" in user.notices
    user.draw((160, 80), (180, 80), button=RIGHT)
    assert not user.mask[80, 170]
    assert np.array_equal(user.mask[:, :120], rough[:, :120])


def test_the_cut_out_is_previewed_exported_and_copied_with_its_options(drawn, tmp_path):
    section = drawn.window.sidebar.cutout
    drawn.key("C")
    section.sliders["grow"].field.setValue(4)
    section.set_output(CutoutOptions(Layout(crop=True)))
    wait_until(lambda: section.matte)
    assert section.matte.picture.pixels[80, 92, 3] == 255
    drawn.export("export_cutout", tmp_path / "cut.webp")
    drawn.key("Ctrl+C")
    drawn.settle()
    cut, copied = Image.open(tmp_path / "cut.webp"), QGuiApplication.clipboard().image()
    assert cut.size == copied.size().toTuple() == pytest.approx((69, 69), abs=3)
    assert cut.getpixel((0, 0))[3] == copied.pixelColor(0, 0).alpha() == 0
    assert cut.getpixel((34, 34)) == copied.pixelColor(34, 34).getRgb()


def test_a_drawn_scale_gives_real_areas_live_and_in_the_table(drawn, tmp_path):
    drawn.key("M")
    in_dialog(lambda dialog: dialog.findChild(QDoubleSpinBox).setValue(10))
    drawn.draw((20, 20), (120, 20))
    drawn.export("export_table", tmp_path / "areas.csv")
    drawn.settle()
    (line,) = csv.DictReader((tmp_path / "areas.csv").read_text("utf-8-sig").splitlines())
    number, unit = drawn.listed(AREA)[0].split()
    assert unit == "mm²"
    assert float(number) == pytest.approx(float(line["area"]), rel=1e-3)
    assert float(number) == pytest.approx(np.pi * 3**2, rel=0.05)


def test_touching_regions_are_counted_and_outlined_as_they_will_be_measured(user, tmp_path):
    truth, _ = scenes.discs((160, 240), [(40, 80), (130, 80), (178, 80)], 26)
    Image.fromarray(scenes.render(np.sign(truth))).save(tmp_path / "cells.png")
    user.open(tmp_path / "cells.png")
    user.do("everywhere")
    user.draw((30, 80), (50, 80))
    user.draw((20, 20), (220, 20), button=RIGHT)
    assert user.heading == "2 objects"
    user.do("split")
    assert user.heading == "3 objects"
    assert user.colour_at((130, 80)) != user.colour_at((178, 80))
    shown = user.canvas.frame.scene.mask.dense()[80, 130:178]
    assert 130 + np.flatnonzero(np.diff(shown)) == pytest.approx([154], abs=3)


def test_a_file_name_is_never_read_as_markup(user, tmp_path):
    user.open(tmp_path / "<h1>missing.png")
    labels = [each for each in user.window.findChildren(QLabel) if "<h1>" in each.text()]
    assert {label.textFormat() for label in labels} == {Qt.TextFormat.PlainText}


def test_the_list_of_keys_cuts_no_line_short(user):
    room = []

    def look(dialog):
        table = dialog.findChild(QTreeWidget)
        room.append(table.viewport().width() - table.header().length())
        room.extend(table.columnWidth(n) - table.sizeHintForColumn(n) for n in (0, 1))

    in_dialog(look)
    user.do("keys")
    assert min(room) >= 0
