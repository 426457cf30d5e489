"""The solver's thread: a preview at once, the refined mask when there is time."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Signal

from scribblecut.core.document.history import Snapshot
from scribblecut.core.document.work import Work
from scribblecut.core.errors import Cancelled
from scribblecut.core.masks.runs import Runs

from ..canvas.scene import Grid
from ..open_image import OpenImage, Plate
from .engine import Engine
from .steady import Anchor
from .worker import Failed, Worker

if TYPE_CHECKING:
    from scribblecut.core.pipeline.segmenter import Segmenter

# A hand that rests this long has stopped, whereas a moving pointer reports every 8 to 16 ms.
_REST_SECONDS = 0.1


@dataclass(frozen=True)
class Request:
    image: OpenImage
    snapshot: Snapshot
    dragging: bool
    superpixels: bool
    links: bool
    superseded: threading.Event = field(default_factory=threading.Event)


class Solver(QObject):
    """At most one request waits. A preview that has started is always finished and shown.

    numba and SciPy are imported inside the jobs, after the engine has loaded them.
    """

    plate_ready = Signal(object, object)  # the request, its Plate
    previewed = Signal(object, object)  # the request, a mask
    inspected = Signal(object, object, object)  # the request, superpixels, links
    solved = Signal(object, object, object)  # the image, the work, its finished mask
    paid = Signal()  # a debt, after all that follows from it
    failed = Signal(object, object, object)  # the image, the work, the exception

    def __init__(self, parent: QObject, engine: Engine, failed: Failed) -> None:
        super().__init__(parent)
        self._engine = engine
        self._worker = Worker(self, "solver", failed)
        self.debts = 0
        self._latest: Request | None = None
        self._debt_yields = threading.Event()
        self._waiting_debts: list[Callable[[], None]] = []
        engine.changed.connect(self._resume)

    def request(self, request: Request | None) -> None:
        if self._latest is not None:
            self._latest.superseded.set()
        self._latest = request
        if request is not None:
            self._debt_yields.set()
            self._debt_yields = threading.Event()
            failed = partial(self.failed.emit, request.image, request.snapshot.work)
            self._worker.replace(partial(self._serve, request), failed=failed)

    def owe(self, image: OpenImage, work: Work, then: Callable[[Runs | None], object]) -> None:
        """Finish `work` whatever the user does next. `then` gets its mask, or None on failure."""
        self._count(image, 1)
        self._pay(image, work, then)

    def _count(self, image: OpenImage, change: int) -> None:
        self.debts += change
        image.debts += change

    def _pay(self, image: OpenImage, work: Work, then: Callable[[Runs | None], object]) -> None:
        if not self._engine.ready:
            self._waiting_debts.append(partial(self._pay, image, work, then))
            return
        yields = self._debt_yields

        def job() -> Runs | None:
            try:
                plate = image.plate_for(work.page)
                return _finish(plate, work, lambda: yields.is_set() or self._worker.closed)
            except Cancelled:
                return None

        def done(mask: Runs | None) -> None:
            if mask is None:
                self._pay(image, work, then)  # again, behind the request that it yielded to
            else:
                self._count(image, -1)
                self.solved.emit(image, work, mask)
                then(mask)
                self.paid.emit()

        def failed(error: BaseException) -> None:
            self._count(image, -1)
            self.failed.emit(image, work, error)
            then(None)
            self.paid.emit()

        self._worker.add(job, done, failed)

    def _resume(self) -> None:
        debts, self._waiting_debts = self._waiting_debts, []
        for pay in debts:
            pay()

    def _serve(self, request: Request) -> None:
        work, post, superseded = request.snapshot.work, self._worker.post, request.superseded
        plate = request.image.plate_for(work.page)
        ready, reduced = self._engine.ready, plate.pyramid is not None
        if ready:
            plate.reduce()
        if plate is not request.image.plate or ready != reduced:
            post(self.plate_ready.emit, request, plate)
        if not ready:
            return
        if work.mask is not None and superseded.wait(0 if plate.segmenter else _REST_SECONDS):
            return  # the user is only leafing through, so the image need not be analysed
        preview = self._preview(request, plate)
        if request.superpixels or request.links:
            post(self.inspected.emit, request, *_inspect(request, plate))
        if request.dragging and (work.predictor or superseded.wait(_REST_SECONDS)):
            return
        if superseded.is_set():
            return
        mask = _finish(plate, work, lambda: superseded.is_set() or self._worker.closed)
        if work.mask is None:
            post(self.solved.emit, request.image, work, mask)
        plate.anchor = Anchor(preview, mask) if mask else None
        if plate.anchor and not superseded.is_set():
            plate.anchor.prepare()
        _segmenter(plate).superpixels(work.settings)  # ahead of the first stroke

    def _preview(self, request: Request, plate: Plate) -> Runs:
        from scribblecut.core.document.solve import preview_mask
        from scribblecut.core.masks.raster import rasterise

        work = request.snapshot.work
        shown = preview = preview_mask(work, _segmenter(plate))
        if work.mask is None:
            if plate.anchor is not None and preview:
                _, exact = rasterise(work.strokes[-1:], work.shape)
                shown = plate.anchor.steady(preview, exact)
            self._worker.post(self.previewed.emit, request, shown)
        return preview


def _segmenter(plate: Plate, model: str | None = None) -> "Segmenter":
    """Assisted by `model`, if that has encoded the plate."""
    from scribblecut.core.pipeline.segmenter import Segmenter

    segmenter = plate.segmenter = plate.segmenter or Segmenter(plate.picture)
    segmenter.assistant = plate.assistants.get(model or "")
    return segmenter


def _finish(plate: Plate, work: Work, cancelled: Callable[[], bool]) -> Runs:
    from scribblecut.core.document.solve import finished_mask

    return finished_mask(work, _segmenter(plate, work.predictor), cancelled)


def _inspect(request: Request, plate: Plate) -> tuple[Grid | None, Grid | None]:
    from scribblecut.core.masks.raster import rasterise

    work = request.snapshot.work
    segmenter = _segmenter(plate, None if request.dragging else work.predictor)
    superpixels = links = None
    if request.superpixels:
        superpixels = Grid(*segmenter.superpixels(work.settings))
    marks, _ = rasterise(work.strokes, work.shape, work.imported)
    if request.links and (marks or work.prior):
        labels, strength, step = segmenter.links(marks, work.settings)
        links = Grid(labels, step, strength)
    return superpixels, links
