"""The switch's behaviour round a stand-in for the model. The real one is tested with the engine."""

import gc
import shutil
import threading
from types import SimpleNamespace

import numpy as np
import pytest

from scribblecut.core import InputError
from scribblecut.core.document.store import Store
from scribblecut.core.errors import Cancelled
from scribblecut.core.predictors.contract import Predictor
from scribblecut.core.predictors.network.learned import LearnedPredictor
from scribblecut.core.predictors.sam import availability, sam
from tests.app.window.driver import wait_until


@pytest.fixture
def model(monkeypatch):
    state = SimpleNamespace(
        encoded=[], predictions=0, downloaded=True, may_finish=threading.Event(), fault=None
    )
    state.begun = state.stopped = 0
    state.may_finish.set()

    class StandIn(Predictor):
        def __init__(self, name):
            self._built_in = LearnedPredictor()

        def prepare(self, pixels, cancelled):
            state.begun += 1
            wait_unless(cancelled)
            state.encoded.append(pixels)

        def predict(self, prompt):
            state.predictions += 1
            if state.fault:
                raise state.fault
            return self._built_in.predict(prompt)

    def wait_unless(cancelled):
        while not state.may_finish.wait(0.001):
            if cancelled():
                state.stopped += 1
                raise Cancelled

    def download(name, progress, cancelled):
        progress(1, 4)
        wait_unless(cancelled)
        state.downloaded = True

    monkeypatch.setattr(gc, "freeze", lambda: None)  # it would hide leaks from later tests
    monkeypatch.setattr(sam, "SamPredictor", StandIn)
    monkeypatch.setattr(availability, "is_installed", lambda: True)
    monkeypatch.setattr(availability, "is_downloaded", lambda _: state.downloaded)
    monkeypatch.setattr(availability, "download_size", lambda _: 156_000_000)
    monkeypatch.setattr(availability, "download", download)
    return state


def test_without_the_extra_the_switch_says_how_to_install_it(drawn, monkeypatch):
    monkeypatch.setattr(availability, "is_installed", lambda: False)
    work = drawn.work
    drawn.do("assist")
    assert "pip install" in drawn.notices
    assert not drawn.window.commands["assist"].isChecked()
    assert drawn.work is work


def test_the_download_asks_first_shows_progress_and_can_be_cancelled(drawn, model):
    model.downloaded = False
    model.may_finish.clear()
    for finish in (lambda: drawn.answer("Cancel"), model.may_finish.set):
        drawn.do("assist")
        drawn.settle()
        assert "156 MB" in drawn.notices
        assert not model.downloaded
        drawn.answer("Download")
        bar = drawn.window.notices.shown["assist"].bar
        wait_until(lambda bar=bar: bar.maximum() and bar.value() == bar.maximum() / 4)
        finish()
        drawn.settle()
    assert drawn.page.edits[-1].predictor == availability.DEFAULT_MODEL


def test_the_built_in_predictor_answers_only_while_encoding(drawn, model):
    model.may_finish.clear()
    drawn.do("assist")
    drawn.draw((160, 80), (180, 80))
    wait_until(lambda: drawn.page.solved)
    assert (drawn.page.edits[-1].predictor, model.predictions) == (None, 0)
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


def test_quitting_stops_the_encoding(drawn, model):
    model.may_finish.clear()
    drawn.do("assist")
    wait_until(lambda: model.begun)
    drawn.close()
    wait_until(lambda: model.stopped)
    assert not model.encoded


def test_a_failing_model_is_reported_and_the_built_in_one_takes_over(drawn, model):
    model.fault = InputError("the graphics card is out of memory")
    drawn.do("assist")
    assert drawn.mask[95, 60] == 1
    assert "out of memory" in drawn.notices
    assert drawn.page.edits[-1].predictor is None
    assert not drawn.window.commands["assist"].isChecked()


def test_assisted_work_opens_unchanged_where_the_extra_is_missing(
    drawn, new_window, photo, model, monkeypatch
):
    drawn.do("assist")
    mask = drawn.mask
    drawn.close()
    saved = Store(photo).work
    assert saved.pages[0].edits[0].predictor
    monkeypatch.setattr(availability, "is_installed", lambda: False)
    later = new_window()
    later.open(photo)
    assert np.array_equal(later.mask, mask)
    later.close()
    assert Store(photo).work == saved
