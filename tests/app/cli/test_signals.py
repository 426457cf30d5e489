"""A command that is told to stop keeps what it has finished."""

import signal
import sys
import time

import numpy as np
import pytest
import tifffile

from scribblecut.app.cli import main
from scribblecut.core import BACKGROUND, Document
from scribblecut.core.project.runner import Job
from scribblecut.core.project.store import Store
from tests import scenes

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="Windows has no SIGHUP")
TRUTH = scenes.discs((64, 64), [(32, 32)], 14)[0]


@pytest.fixture(autouse=True)
def stack(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tifffile.imwrite(
        "s.tif", np.stack([scenes.render(TRUTH)] * 6), imagej=True, metadata={"axes": "TYXS"}
    )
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


def signal_in(monkeypatch, owner, method, number, call=1, until_cancelled=False):
    """Sends the signal just before the given call of a method."""
    real, calls = getattr(owner, method), []

    def signalled(*arguments, **options):
        calls.append(method)
        if len(calls) == call:
            assert signal.getsignal(number) != signal.SIG_DFL  # or it would end the tests
            signal.raise_signal(number)
            while until_cancelled and not arguments[0].cancelled():
                time.sleep(0.01)
        return real(*arguments, **options)

    monkeypatch.setattr(owner, method, signalled)


def run(command):
    return main(command.split())


def saved_pages():
    return len(Document.open("s.tif").work.pages)


@pytest.mark.parametrize("command", ["apply", "propagate"])
def test_a_stopped_run_keeps_its_pages_although_the_signal_comes_twice(
    monkeypatch, number, command
):
    if command == "apply":
        document = Document.open("s.tif")
        document.clear(0)
        document.configure(0, {"everywhere": True})
        document.draw([(28, 32), (36, 32)], 1)
        document.draw([(4, 4), (60, 4)], BACKGROUND)
        document.save()
    signal_in(monkeypatch, Job, "progress", number, call=2, until_cancelled=True)
    signal_in(monkeypatch, Job, "cancel", number)
    assert run(f"{command} s.tif") == 128 + number
    assert saved_pages() == 3
    assert signal.getsignal(number) == signal.SIG_DFL


def test_a_signal_waits_until_the_pages_are_saved(monkeypatch, number):
    real = Store.save

    def save(store, work, **options):
        if len(work.pages) == 6:
            signal.raise_signal(number)
        real(store, work, **options)

    monkeypatch.setattr(Store, "save", save)
    assert run("propagate s.tif") == 128 + number
    assert saved_pages() == 6


def test_a_signal_that_is_ignored_stays_so(monkeypatch, number):
    signal.signal(number, signal.SIG_IGN)
    signal_in(monkeypatch, Job, "progress", number)
    assert run("propagate s.tif") == 0
    assert saved_pages() == 6


def test_a_stopped_export_leaves_nothing(monkeypatch, number, tmp_path):
    signal_in(monkeypatch, type(tmp_path), "replace", number)
    assert run("export . --format masks -o out") == 128 + number
    assert not [*tmp_path.glob("out"), *tmp_path.glob("*.tmp")]
