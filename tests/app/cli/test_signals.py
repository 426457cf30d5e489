"""A command that is told to stop keeps what it has finished."""

import signal
import sys

import numpy as np
import pytest
import tifffile

from scribblecut.core import Document
from scribblecut.core.document.batches import Batch
from tests import scenes
from tests.app.cli.test_segment import run

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="Windows has no SIGHUP")
TRUTH = scenes.discs((64, 64), [(32, 32)], 14)[0]


@pytest.fixture(autouse=True)
def stack(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tifffile.imwrite("s.tif", np.stack([scenes.render(TRUTH)] * 6), photometric="rgb")
    document = Document.open("s.tif")
    document.set_mask((TRUTH > 0).astype(int))
    document.save()


@pytest.fixture(params=["SIGINT", "SIGTERM", "SIGHUP"])
def number(request):
    """A signal at its default, whatever the tests were started with."""
    number = getattr(signal, request.param)
    earlier = signal.signal(number, signal.SIG_DFL)
    yield number
    signal.signal(number, earlier)


def signal_in(monkeypatch, owner, method, number, call=1):
    """Sends the signal just before the given call of a method."""
    real, calls = getattr(owner, method), []

    def signalled(*arguments):
        calls.append(method)
        if len(calls) == call:
            assert signal.getsignal(number) != signal.SIG_DFL  # or it would end the tests
            signal.raise_signal(number)
        return real(*arguments)

    monkeypatch.setattr(owner, method, signalled)


def saved_pages():
    return len(Document.open("s.tif").work.pages)


def test_a_stopped_run_keeps_its_pages_although_the_signal_comes_twice(monkeypatch, number):
    signal_in(monkeypatch, Batch, "_counted", number, call=3)
    signal_in(monkeypatch, Document, "save", number)
    assert run("propagate s.tif") == 128 + number
    assert saved_pages() == 3
    assert signal.getsignal(number) == signal.SIG_DFL


def test_a_signal_waits_until_the_pages_are_saved(monkeypatch, number):
    signal_in(monkeypatch, Document, "save", number)
    assert run("propagate s.tif") == 128 + number
    assert saved_pages() == 6


def test_a_signal_that_is_ignored_stays_so(monkeypatch, number):
    signal.signal(number, signal.SIG_IGN)
    signal_in(monkeypatch, Batch, "_counted", number)
    assert run("propagate s.tif") == 0
    assert saved_pages() == 6


def test_a_stopped_export_leaves_nothing(monkeypatch, number, tmp_path):
    signal_in(monkeypatch, type(tmp_path), "replace", number)
    assert run("export . --format masks -o out") == 128 + number
    assert not [*tmp_path.glob("out"), *tmp_path.glob("*.tmp")]
