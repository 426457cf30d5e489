import threading
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest
from PIL import Image
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication, QLineEdit, QPushButton

from scribblecut.app.window.dialogs import paths
from scribblecut.app.window.dialogs.cutout import CutoutFields
from scribblecut.core.cutout import matte
from scribblecut.core.cutout.layout import CutoutOptions, Layout
from tests.app.window.driver import span, wait_until
from tests.app.window.test_jobs import in_dialog

BLUE = 10, 60, 200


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
    previewed(drawn, section)
    assert drawn.colour_at((200, 20)) == (10, 60, 200)
    found = exported(drawn, tmp_path / "cut.png")
    assert (found.shape, tuple(found[0, 0])) == ((2000, 300, 3), (10, 60, 200))


@pytest.mark.parametrize(
    "layout",
    [
        Layout(BLUE, crop=True),
        Layout(BLUE, margin=70),
        Layout(BLUE, canvas=(500, 300)),
        Layout(BLUE, margin=4, canvas=(80, 40)),
    ],
)
def test_the_preview_is_framed_as_the_export_is(drawn, section, tmp_path, layout):
    section.set_output(CutoutOptions(layout))
    previewed(drawn, section)
    drawn.leave()
    screen, file = drawn.screen(), exported(drawn, tmp_path / "cut.png")
    centre, size = span((screen == BLUE).all(axis=2))
    (left, top), (right, bottom) = (centre - size / 2).astype(int), (centre + size / 2).astype(int)
    assert size[0] / size[1] == pytest.approx(file.shape[1] / file.shape[0], rel=0.02)
    seen = Image.fromarray(screen[top:bottom, left:right].astype(np.uint8))
    assert np.abs(np.array(seen.resize(file.shape[1::-1]), int) - file).mean() < 4


def test_a_file_for_each_object_previews_the_selected_one(drawn, section):
    drawn.key("N")
    drawn.draw((160, 80), (180, 80))
    section.set_output(CutoutOptions(Layout(BLUE, margin=10), each_object=True))
    for label, middle in ((1, (60, 80)), (2, (170, 80))):
        drawn.key(str(label))
        wait_until(lambda n=label: section.heading.text() == f"Cut-out of object {n}")
        centre, _ = span((drawn.screen() == BLUE).all(axis=2))
        assert drawn.canvas.viewport.to_image(centre) == pytest.approx(middle, abs=2)


def test_the_output_is_remembered_unless_its_dialog_is_cancelled(drawn, section, new_window):
    def crop_and_cancel():
        dialog = QApplication.activeModalWidget()
        dialog.findChild(CutoutFields).sizes.setCurrentText("Cropped to the object")
        tried.append(section.output.layout.canvas)
        dialog.reject()

    tried, output = [], CutoutOptions(Layout(BLUE, True, 20, (640, 480)), True, ".webp")
    section.set_output(output)
    QTimer.singleShot(0, crop_and_cancel)
    next(b for b in section.findChildren(QPushButton) if b.text() == "Output…").click()
    drawn.close()
    assert tried == [None]
    assert new_window().window.sidebar.cutout.output == output


@pytest.mark.parametrize("stored", ["{", '{"layout": {"margin": -5}}', '{"edges": {"a": 1}}', 7])
def test_a_damaged_remembered_output_gives_the_default(user, new_window, stored):
    user.window.preferences.set("cutout_output", stored)
    user.close()
    assert new_window().window.sidebar.cutout.output == CutoutOptions()


def test_the_refine_brush_keeps_its_own_size(drawn, section):
    tools = drawn.window.tools
    tools.set_size(6)
    drawn.key("Shift+B")
    tools.set_size(40)
    drawn.key("B")
    drawn.draw((50, 70), (70, 70))
    drawn.key("Shift+B")
    drawn.draw((60, 50), (70, 50))
    assert (drawn.page.strokes[-1].radius, drawn.page.edges.refined[-1].radius) == (3, 20)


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
