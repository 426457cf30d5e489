import numpy as np
import pytest
import tifffile
from PIL import Image
from PySide6.QtWidgets import QAbstractButton

from scribblecut.app.window import runs
from scribblecut.app.window.panels import notices
from scribblecut.core import Document, read_image
from scribblecut.core.document.work import Status
from tests import scenes
from tests.app.window.driver import RIGHT, wait_until


@pytest.fixture
def stack(user, tmp_path, truth):
    """Two time points of three slices, open in the window."""
    pages = np.random.default_rng(0).integers(100, 140, (2, 3, *truth.shape)) + 900 * (truth > 0)
    path = tmp_path / "stack.tif"
    tifffile.imwrite(path, pages.astype("u2"), imagej=True, metadata={"axes": "TZYX"})
    user.open(path)
    return path


def press(user, *keys):
    for key in keys:
        user.key(key)
        user.settle()
    return user.editor.index


def test_keys_turn_slices_and_time_points_apart_and_write_nothing(user, stack):
    assert [row.name.text() for row in user.window.page_bar.rows] == ["Time", "Slice"]
    turns = "Down", "Right", "Down", "Down", "Right", "Left", "Up"
    assert [press(user, key) for key in turns] == [1, 4, 5, 5, 5, 2, 1]
    assert not user.window.commands["undo"].isEnabled()
    user.close()
    assert not list(stack.parent.glob("*.json"))


def test_each_page_keeps_its_work_and_is_marked(user, stack):
    user.draw((45, 80), (75, 80))
    assert press(user, "W") == 1  # before the mask is finished
    assert not user.mask.any()
    user.draw((160, 80), (180, 80))
    press(user, "Right")
    time, slices = (row.strip for row in user.window.page_bar.rows)
    assert (time.marks, slices.marks) == ({0: Status.STARTED}, {0: None, 1: None})
    assert press(user, "Shift+Left") == 1
    assert slices.marks == {0: Status.DONE, 1: Status.STARTED}
    user.saved()
    saved = Document.open(stack)
    assert [saved.mask(page)[80, [60, 170]].tolist() for page in (0, 1)] == [[1, 0], [0, 1]]


def test_undo_turns_to_the_page_that_it_changes(user, stack):
    user.draw((45, 80), (75, 80))
    assert press(user, "Right", "Ctrl+Z") == 0
    assert not user.mask.any()


def test_an_export_holds_the_page_that_was_on_screen(user, stack, tmp_path):
    press(user, "Down")
    user.draw((160, 80), (180, 80))
    user.export("export_mask", tmp_path / "mask.png")
    press(user, "Down")
    assert read_image(tmp_path / "mask.png").pixels[80, 170]


def test_propagating_asks_the_way_marks_the_pages_and_is_one_step(user, stack, truth, monkeypatch):
    monkeypatch.setattr(runs, "ask_along", lambda _: "slices")
    user.draw((45, 80), (75, 80))
    press(user, "Shift+P", "Down")
    assert scenes.overlap(user.mask, truth == 1) > 0.9
    marks = user.window.page_bar.rows[1].strip.marks
    assert marks == {0: Status.STARTED, 1: Status.PROPAGATED, 2: Status.PROPAGATED}
    user.draw((160, 80), (180, 80))
    assert user.work.own_pages == {0, 1}
    press(user, "Ctrl+Z", "Ctrl+Z")
    assert list(user.work.pages) == [0]


def test_propagating_through_a_folder_is_undone_and_redone_from_any_frame(user, tmp_path):
    truth, frames = scenes.drifting(7)
    (folder := tmp_path / "frames").mkdir()
    for number, frame in enumerate(frames):
        Image.fromarray(frame).save(folder / f"{number}.png")

    def saved():
        user.saved()
        return [Document.open(folder / f"{n}.png").mask().any() for n in range(7)]

    user.open(folder)
    user.draw((28, 35), (42, 35))
    press(user, "Shift+P")
    assert all(saved())
    strip = user.window.folder_panel.frames.strip
    assert strip.isVisible()
    strip.setValue(6)
    assert scenes.overlap(user.mask, truth[6] == 1) > 0.8
    press(user, "Ctrl+Z")
    assert saved() == [True] + [False] * 6
    press(user, "Ctrl+Shift+Z")
    assert all(saved())


def test_regions_keep_their_ids_when_they_are_propagated_through_a_stack(user, tmp_path):
    truth, _ = scenes.drifting(4)
    frames = np.stack([scenes.render(np.sign(page)) for page in truth])
    tifffile.imwrite(path := tmp_path / "clip.tif", frames, imagej=True, metadata={"axes": "TYXS"})
    user.open(path)
    user.do("everywhere")
    user.draw((28, 35), (42, 35))
    user.draw((20, 85), (80, 85), (80, 10), button=RIGHT)
    ids = user.ids[[35, 65], [35, 125]]
    assert sorted(ids) == [1, 2]
    press(user, "Shift+P")
    for page in (1, 2, 3):
        press(user, "Right")
        assert scenes.overlap(user.ids, np.array([0, *ids])[truth[page]]) > 0.8
        assert np.array_equal(user.mask, user.ids > 0)
    user.saved()
    rows = Document.open(path).measure()
    assert [row["object"] for row in rows] == [1, 2] * 4


@pytest.fixture(params=["stack", "frames"])
def clip(request, user, tmp_path, monkeypatch):
    """Seven propagated pages, with a function that tells which of them hold an object as saved."""
    _, frames = scenes.drifting(7)
    if request.param == "stack":
        tifffile.imwrite(path := tmp_path / "clip.tif", frames, photometric="rgb")
        places = [(path, number) for number in range(7)]
    else:
        (path := tmp_path / "frames").mkdir()
        places = [(path / f"{number}.png", 0) for number in range(7)]
        for (file, _), frame in zip(places, frames, strict=True):
            Image.fromarray(frame).save(file)
    asked = []
    monkeypatch.setattr(runs, "ask_meaning", lambda *_: asked.append(True) or "time")
    user.open(path)
    user.draw((28, 35), (42, 35))
    press(user, "Shift+P")
    wait_until(lambda: all(held(user, places)))
    press(user, "Shift+P")
    assert len(asked) == (request.param == "stack")
    return places


def held(user, places):
    user.saved()
    return [bool(Document.open(file).mask(page).any()) for file, page in places]


def test_an_object_is_removed_from_here_on_and_undo_brings_it_back(user, clip):
    press(user, "Right", "Right", "Right", "Shift+E")
    assert held(user, clip) == [True] * 3 + [False] * 4
    press(user, "Ctrl+Z")
    assert all(held(user, clip))
    press(user, "Shift+E", "Shift+P")
    assert held(user, clip) == [True] * 3 + [False] * 4


def test_an_object_is_removed_from_one_page_for_good(user, clip):
    press(user, "Right", "Right", "Shift+Del" if clip[1][1] else "Del", "Shift+P")
    assert held(user, clip) == [number != 2 for number in range(7)]


def test_playing_shows_every_page_in_turn_and_stops_at_the_last(user, clip):
    shown = []
    user.editor.changed.connect(lambda: shown.append((user.editor.image.path, user.editor.index)))
    for _ in range(2):  # the second time, it starts again from the first
        shown.clear()
        user.do("play")
        wait_until(lambda: not user.window.commands["play"].isChecked())
        assert [place for place in dict.fromkeys(shown) if place in clip[1:-1]] == clip[1:-1]
        assert shown[-1] == clip[-1]


def test_a_clip_has_one_button_that_propagates(user, clip):
    buttons = user.window.findChildren(QAbstractButton)
    assert [button.text() for button in buttons if button.isVisible()].count("Propagate") == 1


def test_the_sliders_show_only_on_a_page_with_strokes(user, clip):
    sliders = user.window.sidebar.parameters.sliders.values()
    assert all(slider.isVisible() for slider in sliders)
    press(user, "Right")
    assert user.mask.any()
    assert not any(slider.isVisible() for slider in sliders)


def test_a_runs_report_goes_with_the_next_action(user, stack, monkeypatch):
    monkeypatch.setattr(runs, "ask_along", lambda _: "slices")
    user.draw((45, 80), (75, 80))
    press(user, "Shift+P")
    assert "Filled in 2 pages" in user.notices
    press(user, "Down")
    assert not user.notices


def test_a_report_of_skipped_images_goes_once_it_has_been_read(user, photo, monkeypatch):
    photo.with_name("e.png").write_bytes(photo.read_bytes())
    photo.with_name("f.png").write_bytes(b"no picture")
    user.open(photo.parent)
    user.draw((45, 80), (75, 80))
    press(user, "Shift+P", "F")
    assert "Filled in 1 image" in user.notices
    monkeypatch.setattr(notices, "_READING_MS", 0)
    press(user, "F")
    wait_until(lambda: not user.notices, 3)


def test_another_stack_of_the_folder_starts_with_its_first_object(user, stack, monkeypatch):
    monkeypatch.setattr(runs, "ask_along", lambda _: "slices")
    user.draw((45, 80), (75, 80))
    press(user, "N")
    user.draw((160, 80), (180, 80))
    press(user, "Shift+P", "Down")
    (other := stack.with_name("other.tif")).write_bytes(stack.read_bytes())
    user.open(other)
    assert user.window.tools.object == 1
