"""The objects that "everywhere" finds, as a biologist counts and corrects them."""

import numpy as np
import pytest
from PIL import Image
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from scribblecut.app.window import scales
from scribblecut.app.window.dialogs.scale import Scope
from scribblecut.app.window.panels.object_rows import AREA
from scribblecut.core import Document
from scribblecut.core.document.work import Status
from scribblecut.core.image.calibration import Calibration
from scribblecut.core.image.pixel_size import PixelSize
from scribblecut.core.project.classes import Classes
from tests import scenes
from tests.app.window.driver import CTRL, RIGHT, SHIFT, pause, wait_until

CENTRES = [tuple(centre) for centre in scenes.spots(0)[3].tolist()]
A, B, C, D = (CENTRES[n] for n in (5, 6, 8, 9))  # spots on which no example lies
GROUND = 80, 5


@pytest.fixture
def folder(user, tmp_path):
    """Three images of twelve spots, and a user who has found those of the first."""
    (path := tmp_path / "spots").mkdir()
    for seed in range(3):
        Image.fromarray(scenes.spots(seed)[1]).save(path / f"{seed}.png")
    Classes(path).add("dividing")
    user.open(path)
    user.do("everywhere")
    user.window.tools.set_size(5)
    for centre in CENTRES[:2]:
        dab(user, centre)
    user.draw((40, 10), (40, 110), button=RIGHT)
    user.settle()
    return path


def dab(user, point):
    x, y = point
    user.draw((x - 4, y), (x + 4, y))


def id_at(user, point):
    return int(user.ids[point[::-1]])


def own(user):
    """The ids whose rows in the list are upright, and not in italics."""
    fonts, rows = user.listed(role=Qt.ItemDataRole.FontRole), user.window.sidebar.objects.list.rows
    return {n for n in rows.ids if not (fonts[rows.row_of(n)] and fonts[rows.row_of(n)].italic())}


def click_row(user, row):
    rows = user.window.sidebar.objects.list
    place = rows.visualRect(rows.model().index(row, 0)).center()
    QTest.mouseClick(rows.viewport(), Qt.MouseButton.LeftButton, pos=place)
    pause(0.01)


def saved_counts(user, folder):
    user.saved()
    return [len(Document.open(folder / f"{n}.png").measure()) for n in range(3)]


def test_each_region_is_a_suggested_object_with_a_number_a_colour_and_a_row(user, folder):
    assert user.heading == "12 objects"
    assert user.listed() == ["Examples 1", *(f"Object {n}" for n in range(1, 13))]
    areas = np.bincount(user.ids.ravel())[1:]
    assert user.listed(AREA) == ["12 found", *(f"{area} px" for area in areas)]
    assert np.array_equal(user.mask, user.ids > 0)
    assert not own(user)
    assert user.canvas.frame.scene.dashed
    assert np.abs(np.subtract(user.colour_at(A), user.colour_at(B))).max() > 15


@pytest.mark.parametrize("way_back", ["Esc", "ground", "row"])
def test_a_click_selects_a_region_and_there_are_three_ways_back_to_examples(user, folder, way_back):
    tools, work = user.window.tools, user.work
    user.draw(A, keys=CTRL)
    assert tools.selected == user.window.sidebar.objects.list.marked == [id_at(user, A)]
    assert user.work is work
    if way_back == "ground":
        user.draw(GROUND, keys=CTRL)
    elif way_back == "row":
        click_row(user, 0)
    else:
        user.key("Esc")
    assert (tools.teaching, user.window.sidebar.objects.list.marked) == (True, [0])
    dab(user, B)
    assert (len(user.page.classification.strokes), user.page.strokes) == (4, ())


def test_a_brushed_region_becomes_the_users_own_and_no_other_changes(user, folder):
    before, label, (x, y) = user.ids, id_at(user, A), A
    click_row(user, label)
    user.key("P")
    user.draw(A, (x, y + 14))
    brushed = user.ids == label
    assert brushed[y + 14, x]
    assert np.array_equal(user.ids, np.where(brushed, label, before))
    assert (own(user), user.mask.max()) == ({label}, 1)
    user.key("Esc")
    user.key("B")
    user.draw((120, 10), (120, 110), button=RIGHT)
    assert np.array_equal(user.ids == label, brushed)
    assert user.heading == "12 objects"


def test_regions_are_deleted_cut_and_merged_with_no_other_change(user, folder):
    before, (x, y) = user.ids, B
    user.draw(A, keys=CTRL)
    user.key("Del")
    left = before * (before != before[A[::-1]])
    assert user.heading == "11 objects"
    assert np.array_equal(user.ids, left)
    user.key("R")
    user.draw((x, y - 15), (x, y + 15))
    assert user.heading == "12 objects"
    halves = {id_at(user, (x - 5, y)), id_at(user, (x + 5, y))}
    assert (len(halves), own(user)) == (2, halves)
    user.key("Q")
    user.draw(C)
    user.draw(D, keys=SHIFT)
    user.do("merge_objects")
    assert user.heading == "11 objects"
    assert id_at(user, C) == id_at(user, D) == before[C[::-1]]
    untouched = ~np.isin(before, [before[point[::-1]] for point in (B, D)])
    assert np.array_equal(user.ids[untouched], left[untouched])
    assert saved_counts(user, folder) == [11, 0, 0]
    assert np.array_equal(Document.open(folder / "0.png").mask(), left > 0)
    for _ in range(3):
        user.key("Ctrl+Z")
    assert np.array_equal(user.ids, before)


def test_a_line_that_crosses_no_object_says_so_and_is_no_step(user, folder):
    work = user.work
    user.key("R")
    user.draw(GROUND, A)
    user.settle()
    assert "Nothing was cut" in user.notices
    assert user.work is work


def test_a_line_cuts_an_object_that_was_drawn_by_hand_too(drawn):
    before = drawn.mask
    drawn.key("R")
    drawn.draw((70, 30), (70, 130))
    assert drawn.mask[80, [50, 80]].tolist() == [1, 2]
    assert np.array_equal(drawn.mask > 0, before > 0)


def test_one_region_takes_a_class_and_keeps_it_after_another_example(user, folder):
    label = id_at(user, A)
    user.draw(A, keys=CTRL)
    user.key("Alt+2")
    user.key("Esc")
    dab(user, B)
    user.saved()
    rows = Document.open(folder / "0.png").measure()
    assert [row["object"] for row in rows if row["class"] == "dividing"] == [label]
    assert (len(rows), id_at(user, A), own(user)) == (12, label, {label})


def test_a_deleted_region_stays_deleted_after_another_example_and_a_restart(
    user, new_window, folder
):
    user.draw(A, keys=CTRL)
    user.key("Del")
    dab(user, B)
    assert (user.heading, id_at(user, A)) == ("11 objects", 0)
    user.close()
    later = new_window()
    later.open(folder / "0.png")
    dab(later, C)
    assert len(later.page.classification.strokes) == 5
    assert (later.heading, id_at(later, A)) == ("11 objects", 0)


def test_marking_the_page_as_done_makes_its_regions_the_users_own(user, folder):
    before = user.ids
    for key in ("W", "A"):
        user.key(key)
        user.settle()
    assert own(user) == set(range(1, 13))
    assert not user.canvas.frame.scene.dashed
    user.draw((B[0] - 4, B[1]), (B[0] + 4, B[1]), button=RIGHT)
    others = before != before[B[::-1]]
    assert not id_at(user, B)
    assert np.array_equal(user.ids[others], before[others])


def test_a_row_of_the_table_selects_its_object(user, folder):
    user.do("table")
    user.settle()
    table = user.window.table.sheet
    assert len(table.rows.rows) == 12
    plain = user.screen()
    table.selectRow(7)
    row = table.rows.rows[7]
    label = id_at(user, (round(row["centroid_x"]), round(row["centroid_y"])))
    assert user.window.tools.selected == [label] == [row["object"]]
    assert (user.ids == label).sum() == row["pixels"]
    assert (user.screen() != plain).any()


def test_the_mode_splitting_and_a_typed_pixel_size_carry_on(user, folder, monkeypatch):
    size = Calibration(PixelSize(0.5, 0.5, "mm"))
    monkeypatch.setattr(
        scales, "ask_pixel_size", lambda *_, **__: (size, Scope.UNCALIBRATED_IMAGES)
    )
    user.do("pixel_size")
    user.do("split")
    user.do("next")
    user.settle()
    assert user.window.commands["everywhere"].isChecked()
    assert user.window.commands["split"].isChecked()
    user.saved()
    assert not (folder / "1.png.scribble.json").exists()
    row = Document.open(folder / "0.png").measure()[0]
    assert (row["unit"], row["area"]) == ("mm", row["pixels"] / 4)
    user.key("Ctrl+Z")
    assert not user.window.commands["split"].isChecked()
    user.key("Ctrl+Z")
    assert user.editor.image.scale is None
    assert not user.window.commands["undo"].isEnabled()


def test_a_size_limit_holds_through_apply_on_every_image_and_is_undone_on_all(user, folder):
    for seed in range(3):  # the last row of spots becomes small
        pixels = scenes.spots(seed)[1]
        for x, y in scenes.spots(seed)[3][8:]:
            pixels[y - 11 : y + 12, x : x + 12] = pixels[0, 0]
        Image.fromarray(pixels).save(folder / f"{seed}.png")
    user.open(folder / "0.png")
    user.answer("It still fits")
    user.open(folder)
    dab(user, A)
    assert user.heading == "12 objects"
    limit = user.window.sidebar.regions.sliders["min_pixels"]
    limit.field.setValue(230)
    assert user.heading == "8 objects"
    user.do("apply")
    assert saved_counts(user, folder) == [8, 8, 8]
    user.do("next")
    assert (user.heading, limit.value) == ("8 objects", 230)
    limit.field.setValue(20)
    assert saved_counts(user, folder) == [12, 12, 12]
    user.key("Ctrl+Z")
    assert (user.heading, limit.value) == ("8 objects", 230)
    assert saved_counts(user, folder) == [8, 8, 8]


def test_a_folders_first_limit_is_undone_on_an_image_that_was_drawn_on_since(user, folder):
    user.window.sidebar.regions.sliders["min_pixels"].field.setValue(1000)
    user.do("next")
    user.settle()
    dab(user, scenes.spots(1)[3][0])
    user.draw((40, 10), (40, 110), button=RIGHT)
    user.do("previous")
    assert saved_counts(user, folder) == [0, 0, 0]
    user.key("Ctrl+Z")
    assert saved_counts(user, folder) == [12, 12, 0]


def test_a_drag_of_a_size_limit_shows_at_once_and_is_one_step(user, folder):
    limit = user.window.sidebar.regions.sliders["min_pixels"].slider
    limit.setSliderDown(True)
    for position in (5, limit.maximum() - 1, limit.maximum()):
        limit.setValue(position)
    wait_until(lambda: not user.canvas.frame.scene.mask, 20)
    limit.setSliderDown(False)
    assert not user.ids.any()
    user.key("Ctrl+Z")
    assert (user.heading, limit.value()) == ("12 objects", 0)
    assert len(user.page.classification.strokes) == 3


def test_a_class_that_is_not_counted_is_one_object_until_that_is_undone(user, folder):
    before = user.ids
    user.do("counted")
    assert np.array_equal(user.ids, before > 0)
    user.key("Ctrl+Z")
    assert np.array_equal(user.ids, before)


def test_applying_labels_the_others_as_not_reviewed(user, folder):
    user.do("apply")
    user.saved()
    assert "Filled in 2 images" in user.notices
    statuses = user.window.folder_panel.list.statuses
    assert [statuses[n] for n in range(3)] == [Status.STARTED, Status.APPLIED, Status.APPLIED]
    user.do("next")
    assert scenes.overlap(user.mask, scenes.spots(1)[0]) > 0.8
    assert (user.heading, own(user)) == ("12 objects", set())
    user.key("W")
    user.saved()
    assert statuses[1] == Status.DONE


def test_applying_is_undone_and_redone_from_any_image(user, folder):
    for command in ("apply", "next", "undo"):
        user.do(command)
        user.settle()
    assert "Undone: Apply." in user.notices
    assert saved_counts(user, folder) == [12, 0, 0]
    user.do("redo")
    assert saved_counts(user, folder) == [12, 12, 12]


def test_a_filter_takes_in_the_images_that_applying_makes_match(user, folder):
    panel = user.window.folder_panel
    panel.filter.status_box.setCurrentText("Not reviewed")
    panel.filter.changed.emit()
    user.do("apply")
    user.settle()
    assert panel.list.model().stringList() == ["1.png", "2.png"]
    assert user.editor.image.name == "0.png"
    user.key("D")
    user.settle()
    assert user.editor.image.name == "1.png"
    assert "press W" in user.window.status.hint.text()
    assert all(slider.isHidden() for slider in user.window.sidebar.parameters.sliders.values())


@pytest.mark.parametrize(("what", "left"), [("one region", 11), ("the examples' row", 0)])
def test_what_is_deleted_from_an_applied_image_stays_deleted(user, folder, what, left):
    for command in ("apply", "next"):
        user.do(command)
        user.settle()
    click_row(user, 3 if what == "one region" else 0)
    user.key("Del")
    user.do("apply")
    assert saved_counts(user, folder) == [12, left, 12]
    assert user.work.status == Status.STARTED


def test_the_levels_scroll_into_sight_when_they_are_asked_for(user, folder):
    user.window.resize(1280, 560)
    user.key("I")
    wait_until(lambda: not user.window.sidebar.image.white.visibleRegion().isEmpty(), 5)
