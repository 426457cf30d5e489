"""What the window says of an export, and where it puts it."""

import json
import os
import sys

import pytest
from PIL import Image
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QCheckBox, QComboBox, QDoubleSpinBox

from scribblecut.app.window.dialogs.cutout import CutoutFields
from scribblecut.core import Document
from tests.app.window.test_jobs import in_dialog


def labelled(image, truth):
    document = Document.open(image)
    document.set_mask(truth)
    document.set_objects([2], crowd=True)
    document.save()


def export(user, format, background=0):
    def fill(dialog):
        formats = dialog.findChild(QComboBox)
        formats.setCurrentIndex(formats.findData(format))
        dialog.findChild(CutoutFields).backgrounds.setCurrentIndex(background)

    in_dialog(fill)
    user.do("export_folder")
    user.settle()


def test_an_export_says_how_many_crowds_it_holds(user, photo, truth):
    labelled(photo, truth)
    user.open(photo.parent)
    export(user, "coco")
    assert "1 crowd). Most trainers skip crowds." in user.notices


def test_coco_can_be_written_as_simplified_polygons_and_classes_are_counted(user, photo, truth):
    def fill(dialog):
        formats, tolerance = dialog.findChild(QComboBox), dialog.findChild(QDoubleSpinBox)
        formats.setCurrentIndex(formats.findData("coco"))
        assert not tolerance.isVisible()
        dialog.findChild(QCheckBox).click()
        tolerance.setValue(1)

    labelled(photo, truth)
    user.open(photo.parent)
    in_dialog(fill)
    user.do("export_folder")
    user.settle()
    assert "Simplifying left" in user.notices
    assert "object: 2 objects on 1 image" in user.notices
    written = photo.parent.with_name(f"{photo.parent.name}-coco") / "annotations.json"
    (polygon,) = json.loads(written.read_text())["annotations"][0]["segmentation"]
    assert len(polygon) < 80


def test_cut_outs_on_white_go_beside_the_transparent_set(user, photo, truth):
    labelled(photo, truth)
    user.open(photo.parent)
    for background in (0, 1):
        export(user, "cutouts", background)
    for ending, mode in (("cutouts", "RGBA"), ("cutouts-on-white", "RGB")):
        with Image.open(f"{photo.parent}-{ending}/cutouts/discs.png") as file:
            assert file.mode == mode


def test_a_copied_cut_out_keeps_the_resolution(user, photo, truth):
    with Image.open(photo) as file:
        file.save(photo, dpi=(254, 254))
    labelled(photo, truth)
    user.open(photo)
    user.do("copy")
    user.settle()
    assert QGuiApplication.clipboard().image().dotsPerMeterX() == 10_000


@pytest.mark.skipif(sys.platform != "linux", reason="other systems have only Unicode names")
def test_a_folder_whose_name_is_not_utf_8_is_exported_beside_itself(user, photo, truth, tmp_path):
    folder = tmp_path / os.fsdecode(b"\xe9t\xe9") / os.fsdecode(b"caf\xe9")
    folder.mkdir(parents=True)
    labelled(photo.rename(folder / os.fsdecode(b"\xe8.png")), truth)
    user.open(folder)
    export(user, "masks")
    assert "Exported 1 of 1" in user.notices
    assert (folder.with_name(f"{folder.name}-masks") / "_.png").exists()
