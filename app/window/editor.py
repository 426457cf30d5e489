"""The image being edited: each edit goes to the document, and from there to the solver."""

from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, NamedTuple, cast

from PySide6.QtCore import QObject, Signal

from scribblecut.core.document.document import Document
from scribblecut.core.document.page import Page
from scribblecut.core.document.regions import final_labels
from scribblecut.core.document.work import Work
from scribblecut.core.errors import InputError
from scribblecut.core.image.picture import Picture
from scribblecut.core.io.images.reader import read_image
from scribblecut.core.masks.objects import Masks
from scribblecut.core.masks.runs import Runs

from .background.engine import Engine
from .background.solver_thread import Request, SolverThread, Task
from .background.worker import Failed, Result, Worker
from .canvas.scene import Grid
from .open_image import OpenImage, PageCache

if TYPE_CHECKING:
    from scribblecut.core.image.pyramid import Pyramid


class Finished(NamedTuple):
    """A page as it was when someone asked for it, once solved."""

    image: OpenImage
    work: Work
    picture: Picture
    page: Page

    @property
    def labels(self) -> Runs:
        """Not for the interface thread, since regions may have to be found."""
        return final_labels(self.page, self.work.regions)


@dataclass(eq=False)
class _QueuedSolve:
    """A page that must be finished whatever the user does next, with its pixels once read."""

    image: OpenImage
    task: Task
    cache: PageCache | None
    ended: Callable[[Page | None], None]
    reading: bool = False


class Editor(QObject):
    """`masks` is the newest result for the page on screen, and `mask` the same as one picture.

    They answer the work of `revision`.

    With an assist `model`, an edit stays unsolved until its page has an assistant for that model.
    The built-in predictor gives only the preview meanwhile.
    """

    opened = Signal()
    turned = Signal()  # to another page of the same image
    changed = Signal()  # anything that the canvas shows
    stepped = Signal()  # as `changed`, but not for each movement of a drag
    interrupted = Signal()  # a drag was ended by something other than its own release
    committed = Signal(object)  # an image, perhaps not the current one, has work to save
    solve_ended = Signal()  # one that something waited for
    run_stepped = Signal(object, object)  # the work before and after an undo or redo of a run
    assist_failed = Signal(object)
    assistant_wanted = Signal()  # for the page that is `awaited`

    def __init__(self, parent: QObject, engine: Engine, failed: Failed) -> None:
        super().__init__(parent)
        self.image: OpenImage | None = None
        self.mask: Runs | None = None
        self.masks: Masks = {}
        self.revision = 0
        self.superpixels: Grid | None = None
        self.links: Grid | None = None
        self.stuck = False  # the solver failed on the current work
        self.model: str | None = None
        self._model_expected = False
        self._queue: deque[_QueuedSolve] = deque()  # held up by the first, which needs an assistant
        self.wanted_page = 0  # the one on screen, or else the one being read
        self._inspecting = 1, False, False
        self._engine, self._failed = engine, failed
        self._reader = Worker(self, "pages", failed)
        self._solver = SolverThread(self, engine, failed)
        self._solver.reduced.connect(self._take_pyramid)
        self._solver.previewed.connect(self._take_preview)
        self._solver.inspected.connect(self._take_inspection)
        self._solver.solved.connect(self._take_result)
        self._solver.failed.connect(self._take_failure)
        engine.changed.connect(self._request)

    @property
    def work(self) -> Work | None:
        return self.image.document.work if self.image else None

    @property
    def page(self) -> Page | None:
        return self.image.page if self.image else None

    @property
    def index(self) -> int:
        """Of the page on screen."""
        return self.image.index if self.image else 0

    @property
    def has_pending_solves(self) -> bool:
        """Whether a save or an export still waits for its mask."""
        return bool(self._queue) or self._solver.pending

    @property
    def awaited(self) -> PageCache | None:
        """The page that a save or an export needs to have encoded, perhaps of another image."""
        return self._queue[0].cache if self._queue else None

    def use_model(self, model: str | None, *, expected: bool = False) -> None:
        """Solve with this assist model, or with none. Edits wait while one is `expected`."""
        self.model, self._model_expected = model, expected
        self.retry()

    def show(self, image: OpenImage | None) -> None:
        """The image that is left still gets its finished mask, and is saved with it."""
        if image is self.image:
            return
        self._interrupt()
        if self.image is not None:
            self._finish_pages(self.image)
        self.image = image
        self._enter(self.opened.emit)

    def turn_to(self, index: int) -> None:
        """Show another page once it has been read. That is no edit, and nothing is saved."""
        if (image := self.image) is None or index == self.wanted_page:
            return
        self.wanted_page, path, reduce = index, image.store.image, self._engine.ready

        def arrived(shown: PageCache) -> None:
            if image is self.image and image.index != self.wanted_page:
                wanted = self.wanted_page
                self._interrupt()
                self._finish_pages(image)
                image.show(shown)
                self._enter(self.turned.emit, wanted)

        def refused(error: BaseException) -> None:
            if image is self.image and index == self.wanted_page:
                self.wanted_page = image.index
                self._announce()
            self._failed(error)

        def read() -> PageCache:
            picture = read_image(path, index)
            if known and known.shape != picture.shape:
                raise InputError(f"{path}: page {index + 1} is not the size of its saved work")
            return PageCache(picture, reduce=reduce)

        known = image.document.committed.pages.get(index)
        self._reader.replace(read, arrived, refused)

    @contextmanager
    def editing(self) -> Iterator[Document]:
        """For one undoable step. It ends any drag, and needs an image."""
        assert self.image is not None
        self._interrupt()
        yield self.image.document
        self._sync()

    def amend(self, image: OpenImage, edit: Callable[[Document], Result]) -> Result:
        """One step that had to wait for something, on an image that may have been left since."""
        if image is self.image:
            with self.editing() as document:
                return edit(document)
        result = edit(image.document)
        self.committed.emit(image)
        self._finish_pages(image)
        return result

    def step_history(self, step: Callable[[Document], None]) -> None:
        """Undo or redo, and turn to the page that this changes."""
        with self.editing() as document:
            old = document.work
            step(document)
        new = document.work
        if old.run is not new.run:
            self.run_stepped.emit(old, new)
            return
        pages = {n for n in {*old.pages, *new.pages} if old.pages.get(n) != new.pages.get(n)}
        if (pages := pages | old.done ^ new.done) and self.index not in pages:
            self.turn_to(min(pages))

    def begin_drag(self) -> None:
        if self.image is not None:
            self.image.document.begin()

    def drag(self, edit: Callable[[Document], object]) -> None:
        """One movement of the drag under way, or a step by itself if there is none."""
        if self.image is not None:
            edit(self.image.document)
            self._sync()

    def end_drag(self) -> None:
        if self.image is not None and self.image.document.dragging:
            self.image.document.end()
            self._sync()

    def cancel_drag(self) -> None:
        self.interrupted.emit()
        if self.image is not None and self.image.document.dragging:
            self.image.document.cancel()
            self._sync()

    def inspect(self, label: int, superpixels: bool, links: bool) -> None:
        """Say which object is chosen, and which views of the solver are wanted."""
        if (label, superpixels, links) != self._inspecting:
            self._inspecting = label, superpixels, links
            self.superpixels = self.superpixels if superpixels else None
            self.links = self.links if links else None
            self._request()

    def when_finished(self, then: Callable[[Finished | None], object]) -> None:
        """Hand over the page on screen as it is now, once finished, or None if solving fails.

        Pages and images that were left earlier are finished first.
        """
        if (image := self.image) is None:
            return
        work, picture = image.document.committed, image.shown.picture

        def hand_over(page: Page | None) -> None:
            then(None if page is None else Finished(image, work, picture, page))

        page = image.document.page(image.index)
        if page.solved and not self.has_pending_solves:
            hand_over(page)
        else:
            self._finish(image, image.index, page, hand_over)

    def amend_finished(self, edit: Callable[[Document], object]) -> None:
        """One step that needs the finished masks, so it waits for them. Errors are reported."""

        def step(finished: Finished | None) -> None:
            try:
                if finished is None or finished.image.document.committed.unsolved:
                    raise InputError("That was not done, since the mask was still changing.")
                self.amend(finished.image, edit)
            except InputError as error:
                self._failed(error)
                self._announce()

        self.when_finished(step)

    def retry(self) -> None:
        """Ask the solver again, as after the cause of a failure has gone."""
        self._request()
        self._advance_queue()

    def finish(self) -> None:
        """End any drag, and see that the current work gets its masks unless that has failed."""
        self._interrupt()
        if self.image is not None and not self.stuck:
            self._finish_pages(self.image)

    def _enter(self, announce: Callable[[], None], wanted_page: int | None = None) -> None:
        self.wanted_page = self.index if wanted_page is None else wanted_page
        self.mask = self.superpixels = self.links = None
        self.masks = {}
        if (page := self.page) is not None:
            self._adopt(page, 0)  # the last result stands in while the page is unsolved
        self._request()
        self._adopt_finished()
        announce()
        self._announce()

    def _finish_pages(self, image: OpenImage, *, but: int | None = None) -> None:
        work = image.document.committed
        for index in () if image.abandoned else work.unsolved:
            page = work.pages[index]
            if index != but and not any(page is pending for pending in image.pending_solves):
                self._finish(image, index, page, lambda _: None)

    def _finish(
        self, image: OpenImage, index: int, page: Page, then: Callable[[Page | None], None]
    ) -> None:
        def ended(solved: Page | None) -> None:
            image.pending_solves.remove(page)
            then(solved)
            self.solve_ended.emit()

        image.pending_solves.append(page)
        task = Task(image, index, page, image.document.work.locked, image.store.image)
        cache = image.shown if index == image.index else None
        self._queue.append(_QueuedSolve(image, task, cache, ended))
        self._advance_queue()

    def _advance_queue(self) -> None:
        """Hand the queued pages to the solver in order, up to one that awaits its assistant."""
        while self._queue and not (first := self._queue[0]).reading:
            task = self._with_cache(first.task, first.cache)
            if not task.awaits_assistant:
                self._solver.finish(task, self._queue.popleft().ended)
            elif first.cache is None:
                self._read_queued(first)
            else:
                self.assistant_wanted.emit()
                return

    def _read_queued(self, first: _QueuedSolve) -> None:
        def arrived(cache: PageCache) -> None:
            first.cache, first.reading = cache, False
            self._advance_queue()

        def refused(error: BaseException) -> None:
            self._failed(error)
            self._queue.popleft().ended(None)
            self._advance_queue()

        first.reading, read = True, partial(read_image, first.image.store.image, first.task.index)
        self._reader.add(lambda: PageCache(read(), reduce=False), arrived, refused)

    def _with_cache(self, task: Task, cache: PageCache | None) -> Task:
        """`task` with the pixels and the assistant of `cache`, or marked as awaiting one."""
        task = replace(task, pixels=cache.picture) if cache else task
        if cache and (assistant := cache.assistants.get(self.model or "")):
            return replace(task, model=self.model, assistant=assistant)
        assisted, page = self.model is not None or self._model_expected, task.page
        waits = assisted and not page.solved and any(edit.is_predicted for edit in page.edits)
        return replace(task, awaits_assistant=waits)

    def _interrupt(self) -> None:
        self.interrupted.emit()
        self.end_drag()

    def _sync(self) -> None:
        assert self.image is not None
        self._request()
        self._adopt_finished()
        if not self.image.document.dragging:
            self._finish_pages(self.image, but=self.image.index)
            self.committed.emit(self.image)
        self._announce()

    def _announce(self) -> None:
        self.changed.emit()
        if self.image is None or not self.image.document.dragging:
            self.stepped.emit()

    def _adopt_finished(self) -> None:
        if self.image is not None and (page := self.image.page).solved:
            self._adopt(page, self.image.document.snapshot.revision)

    def _adopt(self, page: Page, revision: int) -> None:
        self.mask, self.masks, self.revision = page.labels, page.masks, revision

    def _request(self) -> None:
        self.stuck = False
        if (image := self.image) is None:
            self._solver.request(None)
            return
        document, (label, superpixels, links) = image.document, self._inspecting
        task = Task(image, image.index, image.page, document.work.locked, image.store.image)
        task = self._with_cache(task, image.shown)
        state = document.snapshot.revision, document.dragging, label, image.shown.pyramid is None
        self._solver.request(Request(task, *state, superpixels, links))

    def _is_shown(self, task: Task) -> bool:
        return self.image is not None and task.pixels is self.image.shown.picture

    def _take_pyramid(self, request: Request, pyramid: "Pyramid") -> None:
        if self.image is not None and self._is_shown(request.task):
            self.image.shown.pyramid = self.image.shown.pyramid or pyramid
            self._announce()

    def _take_preview(self, request: Request, preview: Page) -> None:
        if self._is_shown(request.task) and request.revision > self.revision:
            self._adopt(preview, request.revision)
            self.changed.emit()

    def _take_inspection(
        self, request: Request, superpixels: Grid | None, links: Grid | None
    ) -> None:
        views = request.label, request.superpixels, request.links
        if self._is_shown(request.task) and views == self._inspecting:
            known = self.superpixels
            if not (known and superpixels and known.labels is superpixels.labels):
                self.superpixels = superpixels
            self.links = links
            self.changed.emit()

    def _take_result(self, task: Task, solved: Page) -> None:
        image = cast(OpenImage, task.owner)
        if not any(task.page is pending for pending in image.pending_solves):
            now = self._with_cache(replace(task, model=None), image.shown)
            if now.awaits_assistant or now.model != task.model:
                return  # assist was switched meanwhile, and the page has been asked for again
        before = image.document.committed
        image.document.accept(task.index, task.page, solved)
        if image.document.committed is not before:
            self.committed.emit(image)
        if image is self.image:
            self._adopt_finished()
            self._announce()

    def _take_failure(self, task: Task, error: BaseException) -> None:
        self.stuck |= self._is_shown(task) and task.page is self.page
        if self._is_shown(task) and task.assistant:
            self.assist_failed.emit(error)
        else:
            self._failed(error)
        self._announce()
