"""Loading the solver behind the open window, and compiling it on the first launch."""

import gc
import hashlib
import sys
from collections.abc import Callable
from importlib import metadata
from pathlib import Path

import platformdirs
from PySide6.QtCore import QObject, QProcess, Signal

import scribblecut.core

from .worker import Failed, Result, Worker

_WARM_UP = "from scribblecut.app.window.background.engine import warm_up; warm_up()"


class Engine(QObject):
    """numba compiles in Python, which would fight the window for the GIL, so a child does it."""

    changed = Signal()
    loaded = False  # in this process, by any window

    def __init__(self, parent: QObject, failed: Failed) -> None:
        super().__init__(parent)
        self.ready = Engine.loaded
        self.compiling = False
        self._failed = failed
        self._worker = Worker(self, "engine", self._give_up)
        self._child = QProcess(self)
        self._child.finished.connect(self._load)
        self._child.errorOccurred.connect(self._load)
        self._started = self.ready

    def start(self) -> None:
        if not self._started:
            self._started = True
            self._worker.add(lambda: _stamp().exists(), self._compile_or_load)

    def close(self) -> None:
        self._worker.close()
        self._child.kill()
        self._child.waitForFinished()

    def _compile_or_load(self, compiled: bool) -> None:
        if compiled:
            self._load()
        else:
            self.compiling = True
            self.changed.emit()
            self._child.start(sys.executable, ["-P", "-c", _WARM_UP])

    def _load(self) -> None:
        """Also after a child that failed: loading then compiles, or meets the fault itself."""
        if not self._worker.busy:
            self._worker.add(lambda: without_pauses(warm_up), lambda _: self._announce())

    def _announce(self) -> None:
        Engine.loaded = self.ready = True
        self.compiling = False
        self.changed.emit()

    def _give_up(self, error: BaseException) -> None:
        self._failed(error)
        self._announce()  # each stroke then tries again, and says what is wrong


def warm_up() -> None:
    """Import and run all that the solver's thread will call."""
    import scribblecut.core.document.replay  # noqa: F401
    from scribblecut.core.pipeline import segmenter

    segmenter.warm_up()
    try:
        _stamp().parent.mkdir(parents=True, exist_ok=True)
        _stamp().touch()
    except OSError:
        pass  # without the stamp, the next launch merely checks again in a child


def without_pauses(load: Callable[[], Result]) -> Result:
    """For large imports: a full collection over their objects stops every thread for 50 ms."""
    gc.disable()
    try:
        return load()
    finally:
        gc.freeze()
        gc.enable()


def _stamp() -> Path:
    """A file that exists once this very source has been compiled by this Python and numba."""
    sources = sorted(Path(scribblecut.core.__file__).parent.rglob("*.py"))
    facts = sys.version, metadata.version("numba"), [(s, s.stat().st_mtime) for s in sources]
    name = hashlib.sha256(ascii(facts).encode()).hexdigest()[:16]
    return platformdirs.user_cache_path("scribblecut", appauthor=False) / f"compiled-{name}"
