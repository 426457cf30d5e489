import threading
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest
from PIL import Image
from PySide6.QtWidgets import QLineEdit, QPushButton

from scribblecut.app.window.dialogs import paths
from scribblecut.app.window.dialogs.cutout import CutoutFields
from scribblecut.core.cutout import matte
from scribblecut.core.cutout.layout import CutoutOptions, Layout
from tests.app.window.driver import wait_until
from tests.app.window.test_jobs import in_dialog


@pytest.fixture
def section(drawn):
    drawn.key("C")
    return drawn.window.sidebar.cutout


def previewed(user, section):
    user.settle()
    wait_until(lambda: section.heading.text() == "Cut-out")
    return section.matte.picture.pixels


def exported(user, path):
    user.export("export_cutout", path)
    user.settle()
    with Image.open(path) as image:
        return np.array(image)


def test_the_edges_options_are_undone_saved_and_shown_again(drawn, section, photo, new_window):
    section.kinds.activated.emit(1)
    section.sliders["feather"].field.setValue(6)
    section.sliders["grow"].field.setValue(-2)
    drawn.key("Ctrl+Z")
    assert section.sliders["grow"].value == drawn.page.edges.grow == 0
    drawn.saved()
    drawn.close()
    again = new_window()
    again.open(photo)
    again.key("C")
    section = again.window.sidebar.cutout
    assert (section.kinds.currentText(), section.sliders["feather"].value) == ("Hard", 6)


def test_the_preview_is_the_export_through_every_change(drawn, section, tmp_path):
    def hide():
        with drawn.editor.editing() as document:
            document.set_objects([1], hidden=True)

    def draw_another():
        drawn.editor.drag(lambda document: document.draw([(160, 80), (180, 80)], label=2))

    def refine():
        drawn.editor.drag(lambda document: document.refine([(60, 50), (60, 110)], 40))

    last = previewed(drawn, section)
    for change in (
        draw_another,
        refine,
        hide,
        lambda: section.sliders["feather"].field.setValue(5),
    ):
        change()
        assert not np.array_equal(last, last := previewed(drawn, section))
        assert np.array_equal(last, exported(drawn, tmp_path / "cut.png"))
    assert (last[80, 60, 3], last[80, 170, 3]) == (0, 255)


def test_the_chosen_background_is_previewed_and_exported(drawn, section, tmp_path):
    def fill(dialog):
        fields = dialog.findChild(CutoutFields)
        fields.sizes.setCurrentText("Centred on a canvas")
        fields.sides[0].setValue(300)

    section.set_output(CutoutOptions(Layout((10, 60, 200))))
    in_dialog(fill)
    next(b for b in section.findChildren(QPushButton) if b.text() == "Output…").click()
    assert drawn.colour_at((200, 20)) == (10, 60, 200)
    found = exported(drawn, tmp_path / "cut.png")
    assert (found.shape, tuple(found[0, 0])) == ((2000, 300, 3), (10, 60, 200))


def test_a_file_for_each_object_replaces_none_unasked(drawn, section, tmp_path):
    section.set_output(CutoutOptions(each_object=True))
    for notice in ("Exported", "Exported", "has been changed"):
        if notice != "Exported":
            (tmp_path / "cut-1.png").write_bytes(b"my photo")
        drawn.export("export_cutout", tmp_path / "cut.png")
        drawn.settle()
        assert notice in drawn.notices
        assert [path.name for path in tmp_path.glob("cut*")] == ["cut-1.png"]
    assert (tmp_path / "cut-1.png").read_bytes() == b"my photo"


def test_a_cut_out_can_be_cancelled(drawn, tmp_path, monkeypatch):
    clicked, contours = threading.Event(), matte.contours
    monkeypatch.setattr(matte, "contours", lambda mask: clicked.wait(30) and contours(mask))
    drawn.export("export_cutout", tmp_path / "cut.png")
    drawn.answer("Cancel")
    clicked.set()
    drawn.settle()
    assert not (tmp_path / "cut.png").exists()


def test_cut_outs_stay_out_of_the_work_list_by_default(drawn, section, photo):
    section.set_output(CutoutOptions(each_object=True))
    with patch.object(paths, "ask_output", lambda _, __, start, ___: Path(f"{start}.jpg")):
        drawn.do("export_cutout")
    drawn.saved()
    drawn.open(photo.parent)
    assert photo.with_name("discs-cut-out-1.jpg").exists()
    assert drawn.window.folder_panel.folder.images == [photo]
    outs = []

    def fill(dialog):
        dialog.findChild(CutoutFields).types.setCurrentText("JPEG")
        outs.append(Path(dialog.findChild(QLineEdit).text()))

    in_dialog(fill)
    drawn.do("export_folder")
    drawn.settle()
    assert outs[0] == photo.parent.with_name(f"{photo.parent.name}-cutouts-jpg-each-object")
    assert (outs[0] / "cutouts/discs-1.jpg").exists()
