"""Loading the solver behind the open window. On the first launch, that compiles it."""

import gc
from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QObject, Signal

from .worker import Failed, Result, Worker


class Engine(QObject):
    """`ready` turns true once a stroke can be previewed. Refinement is loaded after that."""

    changed = Signal()
    loaded = False  # in this process, by any window

    def __init__(self, parent: QObject, failed: Failed) -> None:
        super().__init__(parent)
        self.ready = Engine.loaded
        self._failed = failed
        self._worker = Worker(self, "engine", failed)

    def start(self) -> None:
        if not (self.ready or self._worker.busy):
            previews, refinement = (partial(_warm_up, refined) for refined in (False, True))
            self._worker.add(lambda: without_pauses(previews), self._announce, self._give_up)
            # A fault in this one shows at the first stroke.
            self._worker.add(lambda: without_pauses(refinement), failed=lambda _: None)

    def close(self) -> None:
        self._worker.close()

    def _announce(self, _: object = None) -> None:
        Engine.loaded = self.ready = True
        self.changed.emit()

    def _give_up(self, error: BaseException) -> None:
        self._failed(error)
        self._announce()  # each stroke then tries again, and says what is wrong


def _warm_up(refined: bool) -> None:
    import scribblecut.core.document.replay  # noqa: F401
    from scribblecut.core.solve.segmenter import warm_up

    warm_up(refined)


def without_pauses(load: Callable[[], Result]) -> Result:
    """Run a large import with no garbage collection, and keep its objects out of later ones.

    A full collection over numba's and SciPy's objects stops every thread for 60 ms or more.
    """
    gc.disable()
    try:
        return load()
    finally:
        gc.freeze()
        gc.enable()
