"""The image being edited: each edit goes to the document, and from there to the solver."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from PySide6.QtCore import QObject, Signal

from scribblecut.core.document.document import Document
from scribblecut.core.document.work import Work
from scribblecut.core.masks.runs import Runs

from .background.engine import Engine
from .background.solver import Request, Solver
from .background.worker import Failed, Result
from .canvas.scene import Grid
from .open_image import OpenImage, Plate


class Editor(QObject):
    """`mask` is the newest result for `image`, and answers the work numbered `revision`."""

    opened = Signal()
    changed = Signal()  # anything that the canvas shows
    stepped = Signal()  # as `changed`, but not for each movement of a drag
    interrupted = Signal()  # a drag was ended by something other than its own release
    committed = Signal(object)  # an image, perhaps not the current one, has work to save
    paid = Signal()  # an image may no longer be waiting for a mask
    assist_failed = Signal(object)

    def __init__(self, parent: QObject, engine: Engine, failed: Failed) -> None:
        super().__init__(parent)
        self.image: OpenImage | None = None
        self.mask: Runs | None = None
        self.revision = 0
        self.superpixels: Grid | None = None
        self.links: Grid | None = None
        self.stuck = False  # the solver failed on the current work
        self._inspecting = False, False
        self._failed = failed
        self._solver = Solver(self, engine, failed)
        self._solver.plate_ready.connect(self._take_plate)
        self._solver.previewed.connect(self._take_preview)
        self._solver.inspected.connect(self._take_inspection)
        self._solver.solved.connect(self._take_result)
        self._solver.paid.connect(self.paid)
        self._solver.failed.connect(self._take_failure)
        engine.changed.connect(self._request)

    @property
    def work(self) -> Work | None:
        return self.image.document.work if self.image else None

    @property
    def owing(self) -> bool:
        """Whether a save or an export still waits for its mask."""
        return self._solver.debts > 0

    def show(self, image: OpenImage | None) -> None:
        """The image that is left still gets its finished mask, and is saved with it."""
        if image is self.image:
            return
        self._interrupt()
        left, self.image = self.image, image
        self.mask = self.superpixels = self.links = None
        self.revision = 0
        self._request()
        if left is not None:
            self._finish_left(left)
        self._adopt_finished()
        self.opened.emit()
        self._announce()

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
        self._finish_left(image)
        return result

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

    def inspect(self, superpixels: bool, links: bool) -> None:
        if (superpixels, links) != self._inspecting:
            self._inspecting = superpixels, links
            self.superpixels = self.superpixels if superpixels else None
            self.links = self.links if links else None
            self._request()

    def when_finished(self, then: Callable[[OpenImage, Work | None], object]) -> None:
        """Hand over the work as it is now, with its finished mask, or None if solving fails.

        Images that were left earlier are finished first.
        """
        if (image := self.image) is None:
            return
        work = image.document.committed
        if work.mask is not None and not self.owing:
            then(image, work)
        else:
            self._solver.owe(
                image,
                work,
                lambda mask: then(image, None if mask is None else replace(work, mask=mask)),
            )

    def finish(self) -> None:
        """End any drag, and owe the current work its mask unless that has already failed."""
        self._interrupt()
        if self.image is not None and not self.stuck:
            self._finish_left(self.image)

    def _finish_left(self, left: OpenImage) -> None:
        def release(_: object = None) -> None:
            if left is not self.image:  # one that is kept for a quick return needs only its pixels
                left.plate.segmenter = None

        if left.document.work.mask is None and not left.abandoned:
            self._solver.owe(left, left.document.work, release)
        else:
            release()

    def _interrupt(self) -> None:
        self.interrupted.emit()
        self.end_drag()

    def _sync(self) -> None:
        assert self.image is not None
        self._request()
        self._adopt_finished()
        if not self.image.document.dragging:
            self.committed.emit(self.image)
        self._announce()

    def _announce(self) -> None:
        self.changed.emit()
        if self.image is None or not self.image.document.dragging:
            self.stepped.emit()

    def _adopt_finished(self) -> None:
        if self.image is not None and self.image.document.work.mask is not None:
            self.revision, work = self.image.document.snapshot
            self.mask = work.mask

    def _request(self) -> None:
        self.stuck = False
        if (image := self.image) is None:
            self._solver.request(None)
        else:
            document = image.document
            request = Request(image, document.snapshot, document.dragging, *self._inspecting)
            self._solver.request(request)

    def _take_plate(self, request: Request, plate: Plate) -> None:
        request.image.plate = plate
        if request.image is self.image:
            self._announce()

    def _take_preview(self, request: Request, mask: Runs) -> None:
        if request.image is self.image and request.snapshot.revision > self.revision:
            self.mask, self.revision = mask, request.snapshot.revision
            self.changed.emit()

    def _take_inspection(
        self, request: Request, superpixels: Grid | None, links: Grid | None
    ) -> None:
        if request.image is self.image and (request.superpixels, request.links) == self._inspecting:
            known = self.superpixels
            if not (known and superpixels and known.labels is superpixels.labels):
                self.superpixels = superpixels
            self.links = links
            self.changed.emit()

    def _take_result(self, image: OpenImage, work: Work, mask: Runs) -> None:
        unsolved = image.document.committed.mask is None
        image.document.accept(work, mask)
        if unsolved and image.document.committed.mask is not None:
            self.committed.emit(image)
        if image is self.image:
            self._adopt_finished()
            self._announce()

    def _take_failure(self, image: OpenImage, work: Work, error: BaseException) -> None:
        current = image is self.image
        self.stuck |= current and work.recipe == image.document.work.recipe
        if current and work.predictor and image.plate.assistants:
            self.assist_failed.emit(error)
        else:
            self._failed(error)
        self._announce()
