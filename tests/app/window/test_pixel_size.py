import json

import numpy as np
import pytest
import tifffile
from PIL import Image
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication, QCheckBox, QComboBox, QDialogButtonBox, QLabel

from scribblecut.app.window.panels.number_field import NumberField
from scribblecut.core import Document

NAMES = "a.png", "b.png", "c.tif"
AT_FIRST = [(1, "px"), (1, "px"), (0.25, "µm")]
TYPED = 4, "µm"


@pytest.fixture
def folder(tmp_path):
    """Each image has an object of one pixel. Only the TIFF is calibrated, at 0.5 µm."""
    folder, pixels = tmp_path / "cells", np.random.default_rng(0).integers(0, 255, (40, 60), "u1")
    folder.mkdir()
    for name in NAMES[:2]:
        Image.fromarray(pixels).save(folder / name)
    tifffile.imwrite(
        folder / NAMES[2], pixels, imagej=True, resolution=(2, 2), metadata={"unit": "um"}
    )
    for name in NAMES:
        document = Document.open(folder / name)
        document.set_mask(np.pad([[1]], ((0, 39), (0, 59))))
        document.save()
    return folder


def areas(user, folder):
    user.saved()
    rows = (Document.open(folder / name).measure()[0] for name in NAMES)
    return [(row["area"], row["unit"]) for row in rows]


def type_size(user, ticks=0):
    """2 µm, with the first so many of the dialog's boxes clicked."""

    def fill():
        dialog = QApplication.activeModalWidget()
        dialog.findChild(NumberField).setValue(2)
        dialog.findChild(QComboBox).setCurrentText("µm")
        for box in dialog.findChildren(QCheckBox)[:ticks]:
            box.click()
        dialog.accept()

    QTimer.singleShot(0, fill)
    user.do("pixel_size")


@pytest.mark.parametrize("opened", [".", "a.png", "c.tif"])
def test_a_typed_size_is_for_one_file_and_is_one_undo_step(user, folder, opened):
    user.open(folder / opened)
    name = user.editor.image.name
    type_size(user)
    assert areas(user, folder) == [TYPED if n == name else AT_FIRST[i] for i, n in enumerate(NAMES)]
    user.key("Ctrl+Z")
    assert areas(user, folder) == AT_FIRST


def test_a_typed_size_does_not_pass_to_the_next_image(user, folder):
    (folder / "b.png.scribble.json").unlink()
    user.open(folder / "a.png")
    type_size(user)
    user.open(folder / "b.png")
    user.draw((10, 10), (20, 10))
    assert areas(user, folder)[1][1] == "px"


@pytest.mark.parametrize(("ticks", "calibrated"), [(1, AT_FIRST[2]), (2, TYPED)])
@pytest.mark.parametrize("back", ["undo", "forget_scale"])
def test_a_folders_size_overrules_files_only_on_request(user, folder, ticks, calibrated, back):
    user.open(folder / "a.png")
    type_size(user, ticks)
    assert areas(user, folder) == [TYPED, TYPED, calibrated]
    assert user.editor.image.scale.width == 2
    user.do(back)
    assert areas(user, folder) == AT_FIRST


def test_a_folder_of_release_2_0_keeps_its_measurements_and_says_what_it_overrules(user, folder):
    scale = {"width": 2, "height": 2, "unit": "µm"}
    classes = [{"id": 1, "name": "object", "colour": [1, 2, 3]}]
    (folder / "scribblecut-classes.json").write_text(
        json.dumps({"version": 3, "key": "5f1d", "classes": classes, "scale": scale})
    )
    user.open(folder / "c.tif")
    assert areas(user, folder) == [TYPED] * 3
    assert "states 0.5 µm per pixel, but is measured with the folder’s 2 µm" in user.notices
    user.answer("Use the files’ own")
    assert areas(user, folder) == [TYPED, TYPED, AT_FIRST[2]]


def write_stack(path, **options):
    """Three pages, each with object 1 on 100 pixels."""
    tifffile.imwrite(path, np.zeros((3, 40, 60), "u1"), photometric="minisblack", **options)
    document = Document.open(path)
    for page in range(3):
        document.set_mask(np.pad(np.ones((10, 10), int), ((5, 25), (5, 45))), page)
    document.save()
    return path


def type_amounts(user, *amounts, ticks=0):
    """Type a number and a unit into each row, and accept if possible. Returns the dialog's text."""
    said = []

    def fill():
        dialog = QApplication.activeModalWidget()
        rows = zip(dialog.findChildren(NumberField), dialog.findChildren(QComboBox), strict=True)
        for (number, units), amount in zip(rows, amounts, strict=False):
            for field, text in zip((number, units), amount, strict=False):
                field.lineEdit().setText(text)
        for box in dialog.findChildren(QCheckBox)[:ticks]:
            box.click()
        said.extend(label.text() for label in dialog.findChildren(QLabel))
        dialog.buttons.button(QDialogButtonBox.StandardButton.Ok).click()
        if dialog.isVisible():
            dialog.reject()

    QTimer.singleShot(0, fill)
    user.do("pixel_size")
    user.saved()
    return " ".join(said)


def last_row(path):
    return Document.open(path).measure()[-1]


CALIBRATED = {"imagej": True, "resolution": (2, 4)}
CALIBRATED["metadata"] = {"axes": "ZYX", "unit": "um", "spacing": 3}


@pytest.mark.parametrize("ticks", [0, 1])
def test_a_typed_spacing_gives_volumes_and_follows_a_change_of_unit(user, tmp_path, ticks):
    first, other = (write_stack(tmp_path / name) for name in ("a.tif", "b.tif"))
    user.open(first)
    type_amounts(user, ("500", "nm"), ("2", "um"), ticks=ticks)
    assert last_row(first)["volume"] == 300 * 500 * 500 * 2000
    type_amounts(user, ("0.5", "micron"), ticks=ticks)
    assert last_row(first)["volume"] == 150
    assert last_row(other)["volume"] == (150 if ticks else None)
    user.do("forget_scale")
    user.saved()
    assert last_row(first)["volume"] is None


def test_a_typed_interval_alone_makes_a_stack_that_names_no_axis_a_time_lapse(user, tmp_path):
    user.open(path := write_stack(tmp_path / "a.tif"))
    type_amounts(user, (), (), ("5", "min"))
    row = last_row(path)
    assert (row["time"], row["seconds"], row["unit"], "volume" in row) == (3, 600, "px", False)


def test_typing_a_spacing_keeps_pixels_that_are_not_square(user, tmp_path):
    user.open(path := write_stack(tmp_path / "a.tif", **CALIBRATED))
    type_amounts(user, (), ("4",))
    assert last_row(path)["volume"] == 300 * 0.5 * 0.25 * 4


@pytest.mark.parametrize(
    ("amounts", "message", "volume"),
    [
        ([("2", "cubits")], "file’s slice spacing cannot be converted to “cubits”", None),
        ([(), ("2", "cubits")], "cannot be converted to “µm”", 112.5),
        ([("",), ("2",)], "Type the size of a pixel too", 112.5),
        ([(), ("-2",)], "“-2” is not a number above 0", 112.5),
    ],
)
def test_the_dialog_says_why_it_has_no_spacing(user, tmp_path, amounts, message, volume):
    user.open(path := write_stack(tmp_path / "a.tif", **CALIBRATED))
    assert message in type_amounts(user, *amounts)
    assert last_row(path)["volume"] == volume
