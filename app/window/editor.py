"""The image on screen: edits go through here to its document, and results come back as signals."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from PySide6.QtCore import QObject, Signal

from scribblecut.core.document.page import Page
from scribblecut.core.document.suggestions import Origin
from scribblecut.core.document.work import Work
from scribblecut.core.errors import InputError
from scribblecut.core.image.channels import ChannelLooks
from scribblecut.core.image.display import Contrast
from scribblecut.core.image.picture import Picture
from scribblecut.core.masks.objects import PageMasks
from scribblecut.core.project.document import Document
from scribblecut.core.project.folder_history import FolderStep
from scribblecut.core.project.open_image import OpenImage, PageCache
from scribblecut.core.project.project import Project
from scribblecut.core.project.solver_thread import Inspection, Sight
from scribblecut.core.project.store import Store

from .canvas.scene import Grid
from .colours import Colourer, ObjectColours


class Finished(NamedTuple):
    """A page as it was when someone asked for it, once solved, with the means to colour it."""

    store: Store
    work: Work
    picture: Picture
    colourer: Colourer
    contrast: Contrast  # the channels' levels and colours on screen

    @property
    def page(self) -> Page:
        return self.work.pages.get(self.picture.page) or Page(self.picture.shape)


class Editor(QObject):
    """Holds which image and page are on screen, and the newest result for them.

    Attributes
    ----------
    result
        The page as it was last solved or previewed, which stands in while the work is unsolved.
    revision
        The revision of the history that `result` was made from.
    wanted_page
        The page on screen, or else the one being read.
    looks
        The colours and levels of the channels on screen.
    continues
        Whether the image has the objects of the one before it, as the frames of a clip have.
    """

    opened = Signal()
    turned = Signal()  # to another page of the same image
    changed = Signal()  # anything that the canvas shows
    stepped = Signal()  # as `changed`, but not for each movement of a drag
    interrupted = Signal()  # a drag was ended by something other than its own release

    def __init__(self, parent: QObject, project: Project) -> None:
        super().__init__(parent)
        self.project, self.runner = project, project.runner
        self.image: OpenImage | None = None
        self.result: Page | None = None
        self.looks = ChannelLooks()
        self.colours = ObjectColours(self, project.runner, self.looks)
        self.revision = self.wanted_page = 0
        self.continues = False
        self.superpixels: Grid | None = None
        self.links: Grid | None = None
        self._sight = Sight()
        self._announced: tuple[Work | None, bool] = None, False
        project.changed.add(self._follow)
        project.solver.previewed.add(self._take_preview)
        project.solver.inspected.add(self._take_inspection)
        project.solver.progressed.add(self.changed.emit)
        project.solver.failed.add(lambda *_: self.runner.post(self._announce))

    @property
    def work(self) -> Work | None:
        return self.image.document.work if self.image else None

    @property
    def page(self) -> Page | None:
        return self.image.page if self.image else None

    @property
    def index(self) -> int:
        """The number of the page on screen."""
        return self.image.index if self.image else 0

    @property
    def masks(self) -> PageMasks:
        """Every object's mask in the newest result."""
        return (self.result or Page((1, 1))).objects

    @property
    def dragging(self) -> bool:
        return self.image is not None and self.image.document.history.dragging

    @property
    def has_others(self) -> bool:
        """Whether the stack or the folder has other pages or images than the one on screen."""
        image, folder = self.image, self.project.folder
        is_stack = image is not None and image.shown.picture.pages > 1
        return is_stack or (image is not None and folder is not None and len(folder.images) > 1)

    @property
    def stuck(self) -> bool:
        """Whether the solver has failed on the page as it is now."""
        return self.image is not None and self.project.solver.is_stuck(self.image.page)

    def show(self, image: OpenImage | None) -> None:
        if image is not self.image:
            self._leave()
            self.continues = _are_frames(self.image, image)
            self.image = image
            self.colours.start(afresh=not self.continues)
            self._enter(self.opened.emit)

    def turn_to(self, index: int) -> None:
        """Show another page once it has been read. That is no edit, and nothing is saved."""
        if (image := self.image) is None or index == self.wanted_page:
            return
        self.wanted_page = index

        def arrived(shown: PageCache) -> None:
            if image is self.image and image.index != self.wanted_page:
                wanted = self.wanted_page
                self._leave()
                image.show(shown)
                self.colours.start(afresh=False)
                self._enter(self.turned.emit, wanted)

        def refused(error: BaseException) -> None:
            if image is self.image and index == self.wanted_page:
                self.wanted_page = image.index
                self._announce()
            self.runner.failed(error)

        self.project.read_page(image, index, arrived, refused)

    @contextmanager
    def editing(self) -> Iterator[Document]:
        """Give the document on screen for one undoable step. Any drag is ended first."""
        assert self.image is not None
        self.interrupt()
        before = self.image.document.work
        yield self.image.document
        if self.work is before:  # a control that was changed in vain must show the truth again
            self._announce()

    def amend(self, image: OpenImage, edit: Callable[[Document], object]) -> None:
        """Make a step that had to wait for something, on an image that may have been left since."""
        if image is self.image:
            with self.editing() as document:
                edit(document)
        else:
            self.project.with_document(self.project.folder, image.path, edit)

    def amend_finished(self, edit: Callable[[Document], object]) -> None:
        """Make a step that needs the finished masks, once they are there. Errors are reported."""
        if (image := self.image) is None:
            return
        self.interrupt()
        revision, solver = image.document.history.revision, self.project.solver

        def step() -> None:
            try:
                if image.document.work.unsolved or image.document.history.revision != revision:
                    raise InputError("That was not done, since the mask was still changing.")
                self.amend(image, edit)
            except InputError as error:
                self.runner.failed(error)
                self._announce()

        self.project.when(lambda: not (image.document.committed.unsolved and solver.pending), step)

    def step_history(self, *, back: bool) -> FolderStep | None:
        """Undo or redo, and turn to the page that changes. Returns a step of the folder's."""
        steps = self.project.steps
        with self.editing() as document:
            old = document.work
            step = (steps.undo if back else steps.redo)(document.history)
        new = document.work
        pages = {n for n in {*old.pages, *new.pages} if old.pages.get(n) != new.pages.get(n)}
        if not step and (pages := pages | old.done ^ new.done) and self.index not in pages:
            self.turn_to(min(pages))
        self._announce()
        return step

    def begin_drag(self) -> None:
        if self.image is not None:
            self.image.document.history.begin()

    def drag(self, edit: Callable[[Document], object]) -> None:
        """Make one movement of the drag under way, or a step by itself if there is none."""
        if self.image is not None:
            edit(self.image.document)

    def end_drag(self) -> None:
        if self.image is not None:
            self.image.document.history.end()

    def cancel_drag(self) -> None:
        self.interrupted.emit()
        if self.image is not None:
            self.image.document.history.cancel()

    def interrupt(self) -> None:
        """End any drag, and keep what it has done."""
        self.interrupted.emit()
        self.end_drag()

    def inspect(self, sight: Sight) -> None:
        """Say which of the solver's inner views are wanted, and for which object."""
        if sight != self._sight:
            self._sight = sight
            self.superpixels = self.superpixels if sight.superpixels else None
            self.links = self.links if sight.links else None
            self.project.solver.watch(self.image, sight)

    def colour_by_class(self, by_class: bool) -> None:
        self.colours.set_by_class(by_class)
        self._announce()

    def when_finished(self, then: Callable[[Finished | None], object]) -> None:
        """Hand over the page on screen as it is now, once it is solved, or None if that fails."""
        if (image := self.image) is not None:
            store, picture = image.document.store, image.shown.picture
            looks = self.colours.colourer(image), self.looks.contrast(image.document.work.channels)
            self.project.solver.when_solved(
                image, lambda work: then(Finished(store, work, picture, *looks) if work else None)
            )

    def _leave(self) -> None:
        """Leave the page on screen, and have it finished while its pixels are still in memory."""
        self.interrupt()
        self.when_finished(lambda _: None)

    def _enter(self, announce: Callable[[], None], wanted_page: int | None = None) -> None:
        self.wanted_page = self.index if wanted_page is None else wanted_page
        self.result, self.revision = self.page, 0
        self.superpixels = self.links = None
        if self.image is not None:
            self.looks.turn_to(self.image.shown.picture, self.image.shown.contrast)
        self.project.solver.watch(self.image)
        announce()
        self._announce()

    def _follow(self, document: Document) -> None:
        if self.image is not None and document is self.image.document:
            work, dragging = self._announced
            if work is not document.work or dragging != self.dragging:
                self._announce()

    def _announce(self) -> None:
        if self.image is not None and (page := self.image.page).solved:
            self.result, self.revision = page, self.image.document.history.revision
        self._announced = self.work, self.dragging
        self.show_result()
        if not self.dragging:
            self.stepped.emit()

    def _take_preview(self, preview: Page, revision: int) -> None:
        if revision > self.revision:
            self.result, self.revision = preview, revision
            self.show_result()

    def show_result(self) -> None:
        """Bring the objects' colours up to date, and have the canvas drawn again."""
        if self.image is not None and self.result is not None:
            self.colours.follow(self.image, self.result)
        self.changed.emit()

    def _take_inspection(self, views: Inspection) -> None:
        if views.sight == self._sight:
            known, (superpixels, links) = self.superpixels, views[1:]
            if not (known and superpixels and known.labels is superpixels[0]):
                self.superpixels = superpixels and Grid(*superpixels)
            self.links = links and Grid(links[0], links[2], links[1])
            self.changed.emit()


def _are_frames(one: OpenImage | None, other: OpenImage | None) -> bool:
    """Tell whether two images lie in one folder, and objects were propagated to either."""
    if one is None or other is None or one.path.parent != other.path.parent:
        return False
    if one.shown.picture.pages > 1 or other.shown.picture.pages > 1:  # a stack has its own objects
        return False
    marks = one.page.filled_in, other.page.filled_in
    return any(mark and mark.origin == Origin.PROPAGATION for mark in marks)
