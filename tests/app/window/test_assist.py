"""The switch's behaviour round a stand-in for the model. The real one is tested with the engine."""

import shutil
import threading
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import tifffile
from PIL import Image
from PySide6.QtWidgets import QCheckBox, QLabel

from scribblecut.core import Document, InputError
from scribblecut.core.errors import Cancelled
from scribblecut.core.predictors import hub, models
from scribblecut.core.predictors.contract import Prediction, Predictor
from scribblecut.core.predictors.network.learned import LearnedPredictor
from scribblecut.core.project import solver_thread
from scribblecut.core.project.store import Store
from scribblecut.core.solve import segmenter
from tests import scenes
from tests.app.window.driver import pause, wait_until


@pytest.fixture
def model(monkeypatch):
    state = SimpleNamespace(
        encoded=[], predictions=0, downloaded=True, may_finish=threading.Event(), fault=None
    )
    state.begun = state.stopped = state.downloads = 0
    state.timid = False  # then its masks are plainly not the built-in predictor's
    state.may_finish.set()

    class StandIn(Predictor):
        def __init__(self, picture, name, cancelled):
            self._built_in = LearnedPredictor()
            state.begun += 1
            wait_unless(cancelled)
            state.encoded.append(picture.pixels)

        def predict(self, prompt, cancelled=None):
            state.predictions += 1
            if state.fault:
                raise state.fault
            found = self._built_in.predict(prompt)
            return Prediction(np.full_like(found.odds, -8)) if state.timid else found

    def wait_unless(cancelled):
        while not state.may_finish.wait(0.001):
            if cancelled():
                state.stopped += 1
                raise Cancelled

    def download(name, progress, cancelled):
        state.downloads += 1
        if state.fault:
            raise state.fault
        progress(models.releases()[name].size // 2 + 1)
        wait_unless(cancelled)
        state.downloaded = True

    family = replace(models.DEFAULT_FAMILY, load_code=lambda: StandIn)
    monkeypatch.setattr(models, "FAMILIES", [family])
    monkeypatch.setattr(models, "DEFAULT_FAMILY", family)
    for module in (hub, segmenter):
        monkeypatch.setattr(module, "model_folder", Path)
    monkeypatch.setattr(hub, "is_downloaded", lambda _: state.downloaded)
    monkeypatch.setattr(hub, "download", download)
    return state


@pytest.fixture
def launch(new_window):
    """Opens the window as a user does, after closing the last one."""
    users = []

    def start():
        if users:
            users.pop().close()
        users.append(new_window(assist=True))
        pause(0.01)
        users[0].settle()
        return users[0]

    return start


def is_on(user):
    return user.window.commands["assist"].isChecked()


def test_imported_boxes_lead_to_the_download_and_then_to_masks(launch, photo, model):
    model.downloaded = False
    photo.with_suffix(".txt").write_text("0 0.25 0.5 0.3 0.45")
    user = launch()
    user.answer("No thanks")
    user.open(photo.parent)
    user.answer("Import")
    user.settle()
    assert ("need a mask: 1." in user.notices, model.downloads) == (True, 0)
    for answer in ("Make masks", "Download 156 MB"):
        user.answer(answer)
        user.settle()
    assert ("Made 1 mask" in user.notices, user.work.is_suggestion(1, 0)) == (True, True)
    user.do("undo")
    user.saved()
    user.open(photo.parent)
    assert "One image has boxes" in user.notices


def test_one_click_on_the_first_launch_leads_to_an_assisted_mask(launch, photo, model):
    model.downloaded = False
    user = launch()
    user.open(photo)
    user.draw((45, 80), (75, 80))
    assert user.mask[95, 60] == 1
    assert (model.downloads, is_on(user)) == (0, False)
    user.answer("Download 156 MB")
    user.settle()
    assert user.page.edits[-1].predictor == models.DEFAULT_MODEL
    assert not user.notices
    assert is_on(launch())


def test_a_download_shows_progress_and_can_be_cancelled_and_asked_for_again(launch, photo, model):
    model.downloaded = False
    model.may_finish.clear()
    user = launch()
    user.open(photo)
    for finish in (lambda: user.answer("Cancel"), model.may_finish.set):
        assert not model.downloaded
        user.answer("Download 156 MB")
        bar = user.window.notices.shown["assist"].bar
        wait_until(lambda bar=bar: bar.maximum() and bar.value() == bar.maximum() / 2)
        finish()
        user.settle()
        if not is_on(user):
            user.do("assist")
            user.settle()
    assert (model.stopped, model.downloaded, is_on(user)) == (1, True, True)


@pytest.mark.parametrize("choice", [None, "No thanks", "Download 156 MB"])
def test_whoever_ignores_it_declines_or_is_offline_is_not_asked_again(launch, model, choice):
    model.downloaded, model.fault = False, InputError("no connection could be made")
    user = launch()
    assert "Download it once" in user.notices
    if choice:
        user.answer(choice)
        user.settle()
    assert ("no connection" in user.notices) == (choice == "Download 156 MB")
    user = launch()
    assert (user.notices, is_on(user)) == ("", False)
    model.downloaded = True  # as by the command line
    assert is_on(launch())


def test_with_the_model_there_it_is_on_until_it_is_switched_off(launch, photo, model):
    user = launch()
    user.open(photo)
    user.draw((45, 80), (75, 80))
    user.settle()
    assert user.page.edits[-1].predictor
    user.do("assist")
    assert not is_on(launch())
    assert not model.downloads


def test_a_model_folder_that_has_gone_is_named_once(launch, tmp_path, model):
    launch().window.preferences.set("assist_model", str(tmp_path / "gone"))
    model.downloaded = False
    assert "gone: the model’s folder" in launch().notices
    assert not launch().notices


def test_the_built_in_predictor_only_previews_while_encoding(drawn, model):
    model.may_finish.clear()
    drawn.do("assist")
    drawn.draw((160, 80), (180, 80))
    wait_until(lambda: drawn.editor.masks.picture.dense()[95, 170])
    assert (drawn.page.solved, model.predictions) == (False, 0)
    model.may_finish.set()
    drawn.settle()
    assert model.predictions
    assert not drawn.notices
    model.predictions = 0
    drawn.press((200, 20))
    drawn.settle()
    assert model.predictions
    drawn.release((200, 20))
    drawn.settle()
    assert model.predictions
    assisted = drawn.page
    drawn.do("assist")
    assert drawn.page is assisted


def test_the_next_image_is_encoded_ahead_and_only_once(user, photo, model):
    shutil.copy(photo, photo.with_name("next.png"))
    user.open(photo.parent)
    user.do("assist")
    user.settle()
    assert len(model.encoded) == 2
    user.key("D")
    user.draw((45, 80), (75, 80))
    user.settle()
    assert user.page.edits[-1].predictor
    assert len(model.encoded) == 2


def test_an_image_that_was_left_is_not_encoded_to_the_end(user, photo, model):
    shutil.copy(photo, photo.with_name("next.png"))
    user.open(photo.parent)
    model.may_finish.clear()
    user.do("assist")
    wait_until(lambda: model.begun)
    user.key("D")
    wait_until(lambda: (model.begun, model.stopped) == (2, 1))
    model.may_finish.set()
    user.settle()
    assert model.encoded[0] is user.window.editor.image.shown.picture.pixels


def test_switching_off_stops_the_encoding_and_switching_on_starts_it_again(drawn, model):
    model.may_finish.clear()
    drawn.do("assist")
    wait_until(lambda: model.begun)
    drawn.do("assist")
    wait_until(lambda: model.stopped)
    model.may_finish.set()
    drawn.do("assist")
    drawn.settle()
    assert drawn.page.edits[-1].predictor


def test_quitting_stops_an_encoding_that_no_stroke_needs(user, photo, model):
    user.open(photo)
    model.may_finish.clear()
    user.do("assist")
    wait_until(lambda: model.begun)
    user.close()
    wait_until(lambda: model.stopped)
    assert not model.encoded


def test_a_failing_model_is_reported_and_the_built_in_one_takes_over(drawn, model):
    model.fault = InputError("the graphics card is out of memory")
    drawn.do("assist")
    assert drawn.mask[95, 60] == 1
    assert "out of memory" in drawn.notices
    assert drawn.page.edits[-1].predictor is None
    assert not drawn.window.commands["assist"].isChecked()


def test_assisted_work_opens_unchanged_where_the_model_is_missing(drawn, new_window, photo, model):
    drawn.do("assist")
    mask = drawn.mask
    drawn.close()
    saved = Store(photo).work
    assert saved.pages[0].edits[0].predictor
    model.downloaded = False
    later = new_window(assist=True)
    later.open(photo)
    assert np.array_equal(later.mask, mask)
    later.close()
    assert Store(photo).work == saved


def test_the_switch_and_the_offer_name_the_family_of_the_chosen_model(launch, model, monkeypatch):
    other = replace(models.DEFAULT_FAMILY, title="Stencil", publisher="Nobody")
    monkeypatch.setattr(models, "FAMILIES", [other])
    model.downloaded = False
    window = launch().window
    texts = [each.text() for kind in (QCheckBox, QLabel) for each in window.findChildren(kind)]
    assert "Assist with Stencil" in texts
    assert any("Nobody’s Stencil model" in text for text in texts)


STROKE = (160, 80), (180, 80)


def assisted_mask(user, model):
    """What STROKE gives once the image is encoded. It is undone again."""
    model.timid = True
    user.draw(*STROKE)
    mask = user.mask
    assert (mask[80, 170], mask[100, 170]) == (1, 0)
    user.key("Ctrl+Z")
    return mask


def draw_while_encoding(user, model):
    user.draw(*STROKE)
    wait_until(lambda: user.editor.masks.picture.dense()[100, 170])  # the preview
    pause(0.4)  # in which the built-in predictor could finish, and its mask be saved
    saved = Store(user.editor.image.document.store.image).work
    assert not (saved and any(page.labels.dense()[100, 170] for page in saved.pages.values()))


@pytest.mark.parametrize("then", ["stay", "next", "close", "export", "quit"])
def test_a_stroke_drawn_while_encoding_gets_the_assisted_mask(launch, photo, model, tmp_path, then):
    shutil.copy(photo, twin := tmp_path / "twin.png")
    Image.new("RGB", (240, 160)).save(photo.with_name("next.png"))
    user = launch()
    user.open(twin)
    wanted = assisted_mask(user, model)
    model.may_finish.clear()
    user.window.opener.open(photo.parent)
    wait_until(lambda: user.editor.image.name == photo.name)
    draw_while_encoding(user, model)
    if then == "export":
        user.export("export_mask", tmp_path / "mask.png")
    elif then != "stay":
        user.do(then)
    pause(0.1)
    model.may_finish.set()
    if then == "quit":
        wait_until(user.window.isHidden)
    else:
        user.saved()
    assert np.array_equal(Document.open(photo).mask(), wanted)
    if then == "export":
        with Image.open(tmp_path / "mask.png") as exported:
            assert np.array_equal(np.array(exported) > 0, wanted > 0)


@pytest.mark.parametrize("earlier", ["nothing", "work", "done"])
def test_a_stroke_drawn_while_encoding_is_one_undo_step(launch, photo, model, earlier):
    user, model.timid = launch(), True
    user.open(photo)
    if earlier != "nothing":
        user.draw((45, 80), (75, 80))
    if earlier == "done":
        user.do("done")
    before, wanted = user.mask, assisted_mask(user, model)
    user.saved()
    user.do("close")
    model.may_finish.clear()
    user.window.opener.open(photo)
    wait_until(lambda: user.editor.image)
    draw_while_encoding(user, model)
    model.may_finish.set()
    assert np.array_equal(user.mask, wanted)
    user.key("Ctrl+Z")
    assert np.array_equal(user.mask, before)
    assert len(user.page.strokes) == (earlier != "nothing")
    user.key("Ctrl+Y")
    assert np.array_equal(user.mask, wanted)


def test_a_stroke_waits_while_the_model_is_looked_for(new_window, photo, model, monkeypatch):
    looked, model.timid = threading.Event(), True
    monkeypatch.setattr(hub, "is_downloaded", lambda _: looked.wait(60))
    user = new_window(assist=True)
    user.window.opener.open(photo)
    wait_until(lambda: user.editor.image)
    draw_while_encoding(user, model)
    looked.set()
    assert not user.mask[100, 170]
    user.key("Ctrl+Z")
    assert not user.page.strokes


def test_a_page_that_is_not_on_screen_is_solved_by_the_model_too(launch, photo, model, tmp_path):
    with Image.open(photo) as picture:
        tifffile.imwrite(stack := tmp_path / "stack.tif", np.array([picture] * 2))
    user, model.timid = launch(), True
    user.open(stack)
    for _ in range(2):
        user.draw(*STROKE)
        user.key("2")
        user.draw((170, 70), (170, 90))
        user.key("1")
        user.settle()  # or a page that is left unsolved would be encoded once more
        user.editor.turn_to(1)
        user.settle()
    user.key("2")
    user.do("delete_object")
    user.saved()
    saved = Store(stack).work
    assert not saved.unsolved, user.notices
    assert len(model.encoded) == 3
    assert np.array_equal(Document.open(stack).mask(0), user.mask)


def test_switching_off_while_a_stroke_waits_gives_the_built_in_mask(launch, photo, model, tmp_path):
    user = launch()
    model.may_finish.clear()
    user.window.opener.open(photo)
    wait_until(lambda: user.editor.image)
    draw_while_encoding(user, model)
    user.export("export_mask", tmp_path / "mask.png")
    user.do("assist")
    assert user.mask[100, 170]
    assert (tmp_path / "mask.png").exists()


def foreseen(user, point):
    user.move(point)
    user.settle()
    return user.canvas.frame.scene.foreseen


def test_the_mask_under_the_pointer_shows_before_the_click_and_is_not_saved(launch, photo, model):
    user = launch()
    user.open(photo)
    assert foreseen(user, (60, 80)) is None  # the brush shows none, unless after N
    plain = user.colour_at((60, 95))
    user.key("O")
    mask = foreseen(user, (61, 80)).dense() > 0
    assert user.colour_at((60, 95)) != plain
    user.saved()
    assert user.work.is_untouched
    assert list(photo.parent.iterdir()) == [photo]
    user.draw((61, 80))
    assert scenes.overlap(user.mask > 0, mask) > 0.9
    assert foreseen(user, (62, 80)) is None
    assert foreseen(user, (170, 80)).dense()[80, 170]
    user.leave()
    user.settle()
    assert user.canvas.frame.scene.foreseen is None


def test_a_stroke_straight_after_a_movement_waits_for_no_foresight(
    launch, photo, model, monkeypatch
):
    monkeypatch.setattr(solver_thread, "_HOVER_SECONDS", 1000)
    user = launch()
    user.open(photo)
    user.key("N")
    user.move((45, 80))
    assert user.window.busy
    user.draw((45, 80), (75, 80))
    assert user.mask[95, 60] == 1


def test_without_assist_nothing_is_foreseen(user, photo):
    user.open(photo)
    user.key("O")
    assert foreseen(user, (60, 80)) is None
