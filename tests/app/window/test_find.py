"""Find the Rest and Apply with objects, as a user meets them, round the stand-in model."""

import threading

import numpy as np
import pytest
from PIL import Image
from PySide6.QtCore import QSettings
from scipy import ndimage

from scribblecut.core import Document
from scribblecut.core.document.work import Status
from scribblecut.core.errors import Cancelled
from scribblecut.core.find.search import Search
from scribblecut.core.predictors import hub, models
from tests.app.window.driver import CTRL, pause, wait_until
from tests.app.window.test_review import choose
from tests.stand_in import BLUE, RED, discs, use_stand_in

PINK = (240, 110, 120)  # near enough to red to be suggested


@pytest.fixture
def model(monkeypatch, tmp_path):
    name = use_stand_in(monkeypatch, tmp_path)
    QSettings(str(tmp_path / "settings.ini"), QSettings.Format.IniFormat).setValue(
        "assist_model", name
    )
    return name


@pytest.fixture
def user(new_window, model):
    user = new_window(assist=True)
    pause(0.01)
    user.settle()
    return user


@pytest.fixture
def gate(monkeypatch):
    """Searches wait while this event is clear."""
    gate, explore = threading.Event(), Search.explore

    def waiting(search, cancelled):
        while not gate.wait(0.001):
            if cancelled():
                raise Cancelled
        return explore(search, cancelled)

    monkeypatch.setattr(Search, "explore", waiting)
    return gate


def save(path, colours, seed=0):
    pixels, labels = discs(colours, seed=seed)
    path.parent.mkdir(exist_ok=True)
    Image.fromarray(pixels).save(path)
    return labels


def centre(labels, disc):
    return tuple(map(float, ndimage.center_of_mass(labels == disc)[::-1]))


def box(user, labels, disc):
    x, y = centre(labels, disc)
    user.key("O")
    user.draw((x - 13, y - 13), (x + 14, y + 14))


def delete(user, labels, disc):
    user.draw(centre(labels, disc), keys=CTRL)
    user.key("Del")


def suggested(user, labels):
    """The discs that lie under suggestions."""
    user.settle()
    return set(labels[user.page.suggested.dense() > 0].tolist())


def confidence(user, labels, disc):
    """That of the suggestion on a disc, or 0 if there is none."""
    label = int(user.ids[labels == disc].max())
    return user.page.group_of(label).confidences[label] if label else 0


@pytest.fixture
def labels(user, tmp_path):
    """Four red discs, of which the first is drawn, and three blue ones."""
    labels = save(tmp_path / "one" / "discs.png", [RED] * 4 + [BLUE] * 3)
    user.open(tmp_path / "one" / "discs.png")
    box(user, labels, 1)
    return labels


@pytest.fixture
def shades(user, tmp_path):
    """Discs that go from red to blue, among which the user has searched for the first."""
    labels = save(tmp_path / "one" / "shades.png", np.linspace(RED, BLUE, 16).astype(int))
    user.open(tmp_path / "one" / "shades.png")
    box(user, labels, 1)
    user.window.sidebar.automatic.controls["find"].click()
    user.settle()
    return labels


@pytest.fixture
def folder(user, tmp_path):
    """The discs of images a to d, in a folder that the user has opened, and boxed a's red disc."""
    colours = {"a": [RED, BLUE], **dict.fromkeys("bcd", [RED] * 3 + [PINK] * 3 + [BLUE])}
    labels = {
        name: save(tmp_path / "set" / f"{name}.png", each, seed)
        for seed, (name, each) in enumerate(colours.items())
    }
    user.open(tmp_path / "set")
    box(user, labels["a"], 1)
    user.settle()
    return labels


def test_one_key_suggests_the_rest_and_one_undo_takes_them_back(user, labels):
    user.key("Shift+F")  # before the example's mask is there
    assert suggested(user, labels) == {2, 3, 4}
    assert "Found 3" in user.notices
    user.key("Ctrl+Z")
    assert (suggested(user, labels), list(user.page.masks)) == (set(), [1])
    assert not user.window.sidebar.automatic.eagerness.isVisible()


def test_drawing_a_missed_object_brings_those_like_it(user, shades):
    found = suggested(user, shades)
    box(user, shades, max(found) + 1)
    assert suggested(user, shades) > found


def test_the_slider_gives_fewer_or_more_and_is_no_undo_step(user, shades):
    slider, found = user.window.sidebar.automatic.eagerness, []
    assert slider.isVisible()
    for value in (0, 100):
        slider.field.setValue(value)
        found.append(suggested(user, shades))
    assert found[0] < found[1]
    user.do("undo")
    assert suggested(user, shades) == set()


def test_the_user_can_draw_during_a_search_and_esc_stops_it(user, labels, gate):
    user.do("find")
    box(user, labels, 2)
    wait_until(lambda: len(user.page.masks) == 2)
    user.press((5, 5))
    user.key("Esc")  # which drops only that box
    user.release((40, 40))
    assert "Finding the rest" in user.notices
    user.key("Esc")
    assert (suggested(user, labels), user.notices) == (set(), "")


def test_it_says_when_there_is_no_example_and_when_nothing_else_is_found(user, tmp_path):
    labels = save(tmp_path / "one" / "lone.png", [RED, BLUE])
    user.open(tmp_path / "one" / "lone.png")
    user.do("find")
    assert "draw one object first" in user.notices
    box(user, labels, 1)
    user.do("find")
    assert suggested(user, labels) == set()
    assert "Nothing else" in user.notices


def test_turning_to_another_image_ends_the_search(user, folder, gate):
    user.do("find")
    user.key("D")
    user.settle()
    assert (user.window.project.finder.active, user.notices) == (False, "")


@pytest.mark.parametrize("command", ["find", "apply"])
def test_without_the_model_the_download_is_offered_and_the_command_goes_on(
    new_window, tmp_path, monkeypatch, command
):
    name, downloads = use_stand_in(monkeypatch, tmp_path), []
    labels = save(tmp_path / "set" / "a.png", [RED] * 3)
    save(tmp_path / "set" / "b.png", [RED] * 3, seed=1)
    monkeypatch.setattr(hub, "is_downloaded", lambda _: bool(downloads))
    monkeypatch.setattr(hub, "download", lambda model, *_: downloads.append(model))
    user = new_window()
    use_model = user.window.project.solver.use_model
    user.window.project.solver.use_model = lambda model, **more: use_model(model and name, **more)
    user.open(tmp_path / "set")
    box(user, labels, 1)
    for answer in ("No thanks", "Download 156 MB"):
        user.do(command)
        wait_until(lambda: "needs Meta" in user.notices)
        assert not downloads
        user.answer(answer)
        user.settle()
    assert downloads == [models.DEFAULT_MODEL]
    assert {"find": "Found 2", "apply": "Filled in 1 image"}[command] in user.notices


def test_a_key_goes_through_the_least_sure_and_brings_each_into_view(user, folder):
    user.do("apply")
    user.settle()
    user.key("D")
    user.settle()
    user.canvas.zoom_to(12)
    order, visited = user.page.least_sure, []
    for _ in range(len(order) + 1):
        user.key("Y")
        visited.append(label := user.window.tools.object)
        view = user.canvas.viewport.visible
        assert view.joined(user.page.objects[label].box) == view
    assert visited == [*order, order[0]]
    assert folder["b"][user.ids == visited[0]][0] in (4, 5, 6)


def test_a_deletion_on_an_applied_image_counts_against_its_like_in_one_step(user, folder):
    user.window.sidebar.automatic.apply.click()
    user.settle()
    user.key("D")
    before, page = confidence(user, folder["b"], 5), user.page
    delete(user, folder["b"], 4)
    assert confidence(user, folder["b"], 5) < before - 0.1
    assert suggested(user, folder["b"]) - {5, 6} == {1, 2, 3}
    user.do("undo")
    user.settle()
    assert user.page == page


def test_an_applied_image_keeps_its_suggestions_if_that_update_is_stopped(user, folder, gate):
    gate.set()
    user.do("apply")
    user.settle()
    user.key("D")
    user.settle()
    gate.clear()
    delete(user, folder["b"], 4)
    assert "Finding the rest" in user.notices
    user.key("Esc")
    delete(user, folder["b"], 5)
    assert suggested(user, folder["b"]) == {1, 2, 3, 6}


def test_the_next_image_is_prepared_from_those_finished_but_not_the_one_shown(user, folder):
    user.do("apply")
    user.settle()
    user.key("D")
    before = confidence(user, folder["b"], 4)
    for disc in (4, 5, 6):
        if confidence(user, folder["b"], disc):
            delete(user, folder["b"], disc)
    user.key("W")
    assert confidence(user, folder["c"], 4) == pytest.approx(before, abs=0.05)
    user.key("D")
    assert suggested(user, folder["d"]) == {1, 2, 3}


def test_nothing_is_prepared_before_apply_or_after_its_undo(user, folder):
    statuses = user.window.folder_panel.list.statuses
    user.key("W")
    user.settle()
    assert statuses[2] == Status.NEW
    user.do("apply")
    user.settle()
    assert statuses[2] != Status.NEW
    user.do("undo")
    user.key("D")
    user.settle()
    assert [statuses[n] for n in (1, 2, 3)] == [Status.NEW] * 3


def test_the_list_can_put_the_least_sure_images_first(user, tmp_path):
    faded = (180, 60, 100)
    for seed, (name, colours) in enumerate(
        {"a": [RED], "b": [RED] * 4, "c": [RED, *[faded] * 4], "d": [RED] * 3 + [faded]}.items()
    ):
        labels = save(tmp_path / "set" / f"{name}.png", colours, seed)
        if name == "a":
            document = Document.open(tmp_path / "set" / "a.png")
            document.set_mask(labels)
            document.save()
    user.open(tmp_path / "set")
    user.do("apply")
    user.settle()
    panel = user.window.folder_panel
    assert not panel.frames.isVisible()
    assert choose(user, panel.filter.status_box, "Least sure first") == "cdb"
    names = ""
    for _ in range(3):
        names += user.editor.image.name[0]
        user.key("W")
        user.settle()
    assert names == "cdb"


def test_a_long_list_of_objects_leaves_the_tools_on_screen(user, tmp_path):
    labels = save(tmp_path / "one" / "many.png", [RED] * 36)
    document = Document.open(tmp_path / "one" / "many.png")
    document.set_mask(labels)
    document.save()
    user.open(tmp_path / "one" / "many.png")
    pause(0.05)
    assert not user.window.sidebar.automatic.controls["find"].visibleRegion().isEmpty()


def test_one_click_starts_a_tool_and_the_others_make_room_for_it(user, folder):
    section = user.window.sidebar.automatic

    def shown():
        user.settle()
        parts = {**section.controls, "regions": user.window.sidebar.regions, "apply": section.apply}
        return [name for name, part in parts.items() if part.isVisible()]

    every_tool = ["everywhere", "find", "propagate", "apply"]
    assert shown() == every_tool
    section.controls["everywhere"].click()
    assert user.page.classification
    assert shown() == ["everywhere", "regions", "apply"]
    section.controls["everywhere"].click()
    assert shown() == every_tool
    user.do("sample")
    assert shown() == ["everywhere", "find"]


def test_the_box_tools_hint_gives_way_to_the_keys_for_suggestions(user, labels):
    assert "Click an object" in user.window.status.hint.text()
    user.key("Shift+F")
    user.settle()
    assert "W accepts all" in user.window.status.hint.text()


def test_drawing_an_object_that_the_search_passed_over_finds_those_like_it(user, labels):
    user.key("Shift+F")
    assert suggested(user, labels) == {2, 3, 4}
    box(user, labels, 5)
    assert suggested(user, labels) == {2, 3, 4, 6, 7}
    user.do("undo")
    assert suggested(user, labels) == {2, 3, 4}
