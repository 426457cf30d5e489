"""Telling objects apart: their colours, boxes and names, and the list of them."""

import math

import numpy as np
import pytest
import tifffile
from PIL import Image
from PySide6.QtCore import Qt

from scribblecut.app.window import colours
from scribblecut.core import Document
from tests import scenes
from tests.app.window.driver import CTRL, SHIFT, pause, span

CENTRES = [(30 + 24 * (n % 8), 60 + 24 * (n // 8)) for n in range(16)]


@pytest.fixture
def team(tmp_path):
    """Sixteen touching players of one class, on grass."""
    path = tmp_path / "pitch" / "team.png"
    path.parent.mkdir()
    Image.new("RGB", (240, 160), (60, 130, 50)).save(path)
    labels = np.zeros((160, 240), int)
    for label, (x, y) in enumerate(CENTRES, 1):
        labels[y - 12 : y + 12, x - 12 : x + 12] = label
    document = Document.open(path)
    document.set_mask(labels)
    document.set_objects(range(1, 17), class_id=document.store.classes.add("player").id)
    document.save()
    return path


def tints(user):
    screen = user.screen()
    places = (user.canvas.viewport.to_screen(centre) for centre in CENTRES)
    return np.array([screen[int(y), int(x)] for x, y in places])


@pytest.mark.parametrize("runs_at_once", [10**6, 0], ids=["few", "on another thread"])
def test_neighbours_of_one_class_differ_on_screen(user, team, monkeypatch, runs_at_once):
    monkeypatch.setattr(colours, "_RUNS_AT_ONCE", runs_at_once)
    user.open(team)
    shown = tints(user).reshape(2, 8, 3)
    for axis in (0, 1):
        assert np.linalg.norm(np.diff(shown, axis=axis), axis=2).min() > 40
    assert np.linalg.norm(shown - (60, 130, 50), axis=2).min() > 40


def test_colour_by_class_and_boxes_are_remembered(user, new_window, team):
    user.open(team)
    by_instance = tints(user)
    user.key("Shift+C")
    user.key("Shift+O")
    assert len(np.unique(tints(user)[1:], axis=0)) == 1  # the first is selected
    user.close()
    again = new_window()
    again.open(team)
    assert len(np.unique(tints(again)[1:], axis=0)) == 1
    assert again.window.commands["boxes"].isChecked()
    again.key("Shift+C")
    assert np.array_equal(tints(again), by_instance)


def test_the_list_and_an_exported_overlay_have_the_colours_on_screen(user, team, tmp_path):
    user.open(team)
    shown = user.canvas.frame.scene.colouring.of(range(1, 17))
    icons = user.listed(role=Qt.ItemDataRole.DecorationRole)
    swatches = [icon.pixmap(20).toImage().pixelColor(10, 10).getRgb()[:3] for icon in icons]
    assert swatches == list(shown.values())
    user.export("export_overlay", tmp_path / "overlay.png")
    user.settle()
    with Image.open(tmp_path / "overlay.png") as overlay:
        assert [overlay.getpixel((x - 12, y))[:3] for x, y in CENTRES] == list(shown.values())


def test_drawing_a_new_object_changes_no_other_colour(user, team):
    user.open(team)
    before = tints(user)[1:]
    user.key("P")
    user.key("N")
    user.press((20, 98))
    for x in range(40, 220, 30):
        user.move((x, 98))
        assert np.array_equal(tints(user)[1:], before)
    user.release((200, 98))
    assert np.array_equal(tints(user)[1:], before)


def test_a_box_lies_just_outside_its_object(drawn):
    drawn.leave()
    plain = drawn.screen()
    drawn.key("Shift+O")
    centre, size = span((drawn.screen() != plain).any(axis=2))
    top, left, bottom, right = drawn.canvas.viewport.on_screen(drawn.page.labels.box)
    assert centre == pytest.approx(((left + right) / 2, (top + bottom) / 2), abs=1)
    assert size == pytest.approx((right - left + 4, bottom - top + 4), abs=1)


@pytest.mark.parametrize("small", [(120, 80), (3, 3), (237, 157)])
def test_a_name_lies_beside_a_small_object_and_on_a_large_one(user, photo, small):
    large, labels = (50, 100), np.zeros((160, 240), int)
    labels[70:130, 20:80] = 1
    labels[small[1] - 2 : small[1] + 2, small[0] - 2 : small[0] + 2] = 2
    document = Document.open(photo)
    document.set_mask(labels)
    document.save()
    user.open(photo)
    plain = user.screen()
    user.key("Shift+N")
    changed = np.argwhere((user.screen() != plain).any(axis=2))[:, ::-1]
    points = np.array([user.canvas.viewport.to_image(point + 0.5) for point in changed])
    assert 1.5 < np.abs(points - small).max(axis=1).min() < 4
    assert min(math.dist(point, large) for point in points) < 1


def test_the_selection_survives_turning_a_page(user, tmp_path, truth):
    tifffile.imwrite(path := tmp_path / "stack.tif", [scenes.render(truth)] * 3, photometric="rgb")
    document = Document.open(path)
    for page in (0, 1):
        document.set_mask(truth, page)
    document.save()
    user.open(path)
    user.draw((170, 80), keys=CTRL)
    user.draw((60, 80), keys=SHIFT)
    for key in ("Right", "Right", "Left", "Left"):
        user.key(key)
        user.settle()
        assert user.window.tools.selected == [2, 1]
        assert user.window.sidebar.objects.list.marked == [0, 1]


@pytest.mark.parametrize("with_key", [True, False], ids=["N", "Ctrl+drag"])
def test_undo_leaves_no_empty_row_and_the_next_stroke_is_still_a_new_object(drawn, with_key):
    if with_key:
        drawn.key("N")
        assert drawn.listed() == ["Object 1", "Object 2"]
    drawn.draw((160, 80), (180, 80), keys=Qt.KeyboardModifier.NoModifier if with_key else CTRL)
    assert drawn.listed() == ["Object 1", "Object 2"]
    drawn.key("Ctrl+Z")
    assert drawn.listed() == ["Object 1"]
    drawn.draw((170, 70), (170, 90))
    assert drawn.mask[80, 170] == 2


def test_clearing_leaves_no_rows_and_numbers_start_again(user, team):
    user.open(team)
    user.draw(CENTRES[5], keys=CTRL)
    user.do("clear")
    assert user.listed() == []
    user.draw((45, 80), (75, 80))
    assert user.listed() == ["Object 1"]
    user.key("Ctrl+Z")
    user.key("Ctrl+Z")
    assert user.listed() == [f"{n}  player" for n in range(1, 17)]


def test_a_long_list_takes_the_free_height(user, team):
    user.open(team.parent)
    pause(0.05)
    rows = user.window.sidebar.objects.list
    assert rows.height() > rows.minimumSizeHint().height() + rows.rowHeight(0)
    assert not user.window.sidebar.verticalScrollBar().isVisible()


def test_a_selected_region_stays_selected_on_pages_with_examples(user, tmp_path, truth):
    tifffile.imwrite(path := tmp_path / "stack.tif", [scenes.render(truth)] * 2, photometric="rgb")
    user.open(path)
    user.do("everywhere")
    user.draw((45, 80), (75, 80))
    user.settle()
    user.draw((60, 80), keys=CTRL)
    selected = user.window.tools.selected
    for key in ("Right", "Left"):
        user.key(key)
        user.settle()
    assert user.window.tools.selected == selected == [user.page.labels.dense()[80, 60]]


def test_the_frames_of_a_clip_keep_the_selection_and_the_colours(user, tmp_path, truth):
    (folder := tmp_path / "clip").mkdir()
    for number in range(3):
        Image.fromarray(scenes.render(truth, seed=number)).save(folder / f"{number}.png")
    user.open(folder)
    user.draw((45, 80), (75, 80))
    user.draw((160, 80), (180, 80), keys=CTRL)
    user.settle()
    user.do("propagate")
    user.settle()
    shown = user.editor.colours.shown.of([1, 2])
    user.key("D")
    user.settle()
    assert user.editor.image.name == "1.png"
    assert (user.window.tools.selected, user.editor.colours.shown.of([1, 2])) == ([2], shown)
