"""The solver's thread: a preview at once, the refined mask when there is time."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Signal

from scribblecut.core.document.page import Page
from scribblecut.core.errors import Cancelled
from scribblecut.core.image.picture import Picture
from scribblecut.core.io.images.reader import read_image

from ..canvas.scene import Grid
from ..open_image import screen_pyramid
from .engine import Engine
from .worker import Failed, Worker

if TYPE_CHECKING:
    from scribblecut.core.predictors.contract import Predictor
    from scribblecut.core.solve.segmenter import Segmenter

# A hand that rests this long has stopped, whereas a moving pointer reports every 8 to 16 ms.
_REST_SECONDS = 0.1


@dataclass(frozen=True, eq=False)
class Task:
    """A page to solve. `pixels` is the image's path if they are not in memory.

    A page that `awaits_assistant` gets only a preview, and stays unsolved.
    """

    owner: object  # only handed back
    index: int
    page: Page
    locked: frozenset[int]
    pixels: Picture | Path
    model: str | None = None
    assistant: "Predictor | None" = None
    awaits_assistant: bool = False


@dataclass(frozen=True, eq=False)
class Request:
    """What the page on screen needs. The superpixels are those for the settings of `label`."""

    task: Task
    revision: int
    dragging: bool
    label: int
    pyramid: bool
    superpixels: bool
    links: bool
    superseded: threading.Event = field(default_factory=threading.Event)


class SolverThread(QObject):
    """At most one request waits. A preview that has started is always finished and shown.

    numba and SciPy are imported inside the jobs, after the engine has loaded them.
    """

    reduced = Signal(object, object)  # the request, its picture's pyramid
    previewed = Signal(object, object)  # the request, its page with preview masks
    inspected = Signal(object, object, object)  # the request, superpixels, links
    solved = Signal(object, object)  # the task, its finished page
    failed = Signal(object, object)  # the task, the exception

    def __init__(self, parent: QObject, engine: Engine, failed: Failed) -> None:
        super().__init__(parent)
        self._engine = engine
        self._worker = Worker(self, "solver", failed)
        self._latest: Request | None = None
        self._yield_to_request = threading.Event()
        self._before_engine: list[Callable[[], None]] = []
        self._pending: list[Task] = []
        # These two belong to the solver's thread.
        self._segmenters: dict[Picture, Segmenter] = {}
        self._previewed: Page | None = None
        engine.changed.connect(self._resume)

    @property
    def pending(self) -> bool:
        return bool(self._pending)

    def request(self, request: Request | None) -> None:
        if self._latest is not None:
            self._latest.superseded.set()
        earlier, self._latest = self._latest, request
        if earlier and not (request and request.task.pixels is earlier.task.pixels):
            self._release()
        if request is not None and self._engine.ready:
            self._yield_to_request.set()
            self._yield_to_request = threading.Event()
            failed = partial(self.failed.emit, request.task)
            self._worker.replace(partial(self._serve, request), failed=failed)

    def finish(self, task: Task, then: Callable[[Page | None], object]) -> None:
        """Solve `task` whatever the user does next. `then` gets its page, or None on failure."""
        self._pending.append(task)
        self._attempt(task, then)

    def _attempt(self, task: Task, then: Callable[[Page | None], object]) -> None:
        if not self._engine.ready:
            self._before_engine.append(partial(self._attempt, task, then))
            return
        yields = self._yield_to_request

        def job() -> Page | None:
            try:
                return self._solve(task, True, lambda: yields.is_set() or self._worker.closed)
            except Cancelled:
                return None

        def end(page: Page | None) -> None:
            self._pending.remove(task)
            self._release()
            then(page)

        def done(page: Page | None) -> None:
            if page is None:
                self._attempt(task, then)  # again, behind the request that it yielded to
            else:
                self.solved.emit(task, page)
                end(page)

        def failed(error: BaseException) -> None:
            self.failed.emit(task, error)
            end(None)

        self._worker.add(job, done, failed)

    def _resume(self) -> None:
        attempts, self._before_engine = self._before_engine, []
        for attempt in attempts:
            attempt()

    def _release(self) -> None:
        """Drop the analysis of every page that is neither on screen nor waited for."""
        tasks = [*self._pending, *([self._latest.task] if self._latest else [])]
        wanted = {id(task.pixels) for task in tasks}

        def release() -> None:
            self._segmenters = {p: s for p, s in self._segmenters.items() if id(p) in wanted}

        self._worker.add(release)

    def _serve(self, request: Request) -> None:
        from scribblecut.core.document.replay import marks_before

        task, post, superseded = request.task, self._worker.post, request.superseded
        shown = page = task.page
        if request.pyramid and isinstance(task.pixels, Picture):
            post(self.reduced.emit, request, screen_pyramid(task.pixels))
        analysed = task.pixels in self._segmenters
        if page.solved and superseded.wait(0 if analysed else _REST_SECONDS):
            return  # the user is only leafing through, so the image need not be analysed
        if not page.solved and (page is not self._previewed or request.links):
            shown, self._previewed = self._solve(task, False, lambda: self._worker.closed), page
            post(self.previewed.emit, request, shown)
        if request.superpixels or request.links:
            post(self.inspected.emit, request, *_inspect(request, shown, self._segmenter(task)))
        if task.awaits_assistant or superseded.wait(_REST_SECONDS if request.dragging else 0):
            return
        if not page.solved:
            finished = self._solve(task, True, lambda: superseded.is_set() or self._worker.closed)
            post(self.solved.emit, task, finished)
        if not (request.dragging or superseded.is_set()):  # ahead of the next stroke
            self._segmenter(task).superpixels(page.settings_of(request.label))
            marks_before(page, len(page.edits))

    def _solve(self, task: Task, refined: bool, cancelled: Callable[[], bool]) -> Page:
        from scribblecut.core.document.replay import solve

        if task.page.solved:
            return task.page
        segmenter = self._segmenter(task)
        page = solve(
            task.page, segmenter, task.locked, task.model, refined=refined, cancelled=cancelled
        )
        _ = page.labels  # so that the interface thread finds them made
        return page

    def _segmenter(self, task: Task) -> "Segmenter":
        from scribblecut.core.solve.segmenter import Segmenter

        if isinstance(task.pixels, Path):
            return Segmenter(read_image(task.pixels, task.index))
        if task.pixels not in self._segmenters:
            self._segmenters[task.pixels] = Segmenter(task.pixels)
        segmenter = self._segmenters[task.pixels]
        segmenter.assistant = task.assistant
        return segmenter


def _inspect(request: Request, page: Page, segmenter: "Segmenter") -> tuple[Grid | None, ...]:
    from scribblecut.core.document.replay import last_links

    superpixels = links = None
    if request.superpixels:
        superpixels = Grid(*segmenter.superpixels(page.settings_of(request.label)))
    if request.links and (found := last_links(page, segmenter)):
        labels, strength, step = found
        links = Grid(labels, step, strength)
    return superpixels, links
