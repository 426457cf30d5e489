"""The one owner of a folder's work, of which the window and the command line are views."""

from collections.abc import Callable, Collection
from concurrent.futures import Future
from dataclasses import dataclass, field
from functools import partial
from math import prod
from pathlib import Path

from ..document.suggestions import RegionOptions
from ..document.work import Work
from ..errors import Cancelled, InputError, Stop, never
from ..image.calibration import TypedCalibration
from ..image.picture import Picture
from ..io.images.reader import read_header, read_image
from .classes import Classes
from .document import Document
from .finder import Finder
from .folder import Folder
from .folder_history import FolderHistory, FolderStep
from .open_image import OpenImage, PageCache, Stamp, file_stamp
from .run_edit import RunEdit
from .runner import POLL_SECONDS, Failed, Job, Listeners, Result, Runner
from .runs import Run
from .saver import FILES, Saver
from .solver import SolveScheduler
from .store import Store

_LARGEST_AHEAD = 60_000_000  # pixels; three such images in memory take about 0.7 GB
_HISTORIES = 200  # the documents that are kept only so that their undo goes on working
_LOADS_AT_ONCE = 8  # for a run or its undo, so that saves and the user's own reads get their turn
_READER = "reader"


@dataclass
class _Load:
    """A wish for an image's document, with what each caller wants done with it or with an error."""

    folder: Folder | None
    callers: list[tuple[Callable[[Document], object], Failed]] = field(default_factory=list)


class Project:
    """A folder, the documents of its images, and all the jobs that read or change them.

    Use it from one thread, the `runner`'s owner. A document that is changed is solved and saved
    without being asked, and stays in memory until it is. That also holds for an image of a folder
    that has been left since, or one that was opened alone.

    Attributes
    ----------
    folder
        The folder that is open, or None while images are opened alone.
    documents
        Those that are in memory, by their images' paths, with the most recently used last.
    steps
        The undo of the folder-wide changes. Without `undoable`, runs keep nothing for it.
    changed
        Gives each document whose work has changed, or whose save has ended.
    """

    def __init__(
        self, folder: Folder | None = None, runner: Runner | None = None, *, undoable: bool = True
    ) -> None:
        self.folder, self.runner, self._undoable = folder, runner or Runner(), undoable
        self.documents: dict[Path, Document] = {}
        self.steps = FolderHistory()
        self.changed: Listeners[[Document]] = Listeners()
        self.solver = SolveScheduler(self.runner, self.documents.values())
        self.finder = Finder(self.runner, lambda: self.solver.model)
        self.saver = Saver(self.runner, self.documents.values(), self._review)
        self._open: dict[Path, OpenImage] = {}
        self._reading: dict[Path, Job] = {}
        self._wanted: Collection[Path] = ()
        self._loading: dict[Path, _Load] = {}  # the loads that have started
        self._queued: dict[Path, _Load] = {}  # and those that await their turn
        self._waiting: list[tuple[Callable[[], bool], Callable[[], object]]] = []
        self.solver.progressed.add(self._wake)
        self.runner.ended.add(self._wake)

    # Images.

    def enter(self, folder: Folder | None) -> None:
        """Turn to another folder, or to images alone. A folder's images are all read afresh."""
        self.folder, self.steps = folder, FolderHistory()
        if folder is not None:
            self._open = {}

    def keep(self, images: Collection[Path]) -> None:
        """Hold the pixels of these images once they are read, and let go of all others."""
        self._wanted = images
        if self.finder.path not in images:
            self.finder.end()
        self._open = {path: image for path, image in self._open.items() if path in images}
        for path in self._reading.keys() - images:
            self._reading[path].cancel()
        self._forget()

    def at_hand(self, path: Path) -> OpenImage | None:
        """Return an image whose pixels are in memory, unless its file has changed since."""
        image = self._open.get(path)
        is_current = image and image.document is self.documents.get(path)
        return image if image and is_current and image.stamp == file_stamp(path) else None

    def read(
        self,
        path: Path,
        folder: Folder | None,
        done: Callable[[OpenImage], object],
        failed: Failed,
        *,
        ahead: bool = False,
    ) -> None:
        """Read the work of an image in `folder`, and the page on which that work was left.

        Nothing is reported once `keep` no longer lists the image. One that is read `ahead` of the
        user is passed over if it is very large.
        """
        again, reduce = (
            partial(self.read, path, folder, done, failed, ahead=ahead),
            self.solver.loaded,
        )

        def read_pixels(index: int, _: Job) -> tuple[PageCache, Stamp]:
            if ahead and prod(read_header(path).shape) > _LARGEST_AHEAD:
                raise Cancelled
            stamp = file_stamp(path)
            return PageCache(read_image(path, index), reduce=reduce), stamp

        def take(document: Document, read: tuple[PageCache, Stamp]) -> None:
            if path in self._wanted and document is self.documents.get(path):
                self._open[path] = OpenImage(path.name, document, *read)
                done(self._open[path])
            else:  # the work may have been read again meanwhile
                again()

        def loaded(document: Document) -> None:
            if path in self._reading:
                self._reading[path].ended.add(again)
            elif image := self.at_hand(path):
                done(image)
            elif path in self._wanted:
                work = document.committed
                read = partial(read_pixels, work.last_page if work.last_page in work.pages else 0)
                job = self.runner.start(_READER, read, partial(take, document), failed)
                self._reading[path] = job
                job.ended.add(partial(self._reading.pop, path))

        if image := self.at_hand(path):
            done(image)
        elif path in self._wanted:
            self._request(path, folder).callers.append((loaded, failed))
            self._start_loading(path)

    def read_page(
        self, image: OpenImage, index: int, done: Callable[[PageCache], object], failed: Failed
    ) -> None:
        """Read another page of a stack, in place of any page that was asked for earlier."""
        path, known, reduce = image.path, image.document.work.pages.get(index), self.solver.loaded

        def read(_: Job) -> PageCache:
            picture = read_image(path, index)
            if known and known.shape != picture.shape:
                raise InputError(f"{path}: page {index + 1} is not the size of its saved work")
            return PageCache(picture, reduce=reduce)

        self.runner.replace("pages", read, done, failed)

    def read_loose(
        self,
        name: str,
        make: Callable[[], Picture],
        done: Callable[[OpenImage], object],
        failed: Failed,
    ) -> None:
        """Open a picture that has no file. Its first save gives it one in the data folder."""
        reduce = self.solver.loaded

        def read(_: Job) -> tuple[Store, PageCache]:
            picture = make()
            return Store.for_pasted(picture), PageCache(picture, reduce=reduce)

        def take(read: tuple[Store, PageCache]) -> None:
            path = read[0].image
            self._wanted = [*self._wanted, path]
            self._open[path] = OpenImage(name, self._adopt(path, read[0]), read[1])
            done(self._open[path])

        self.runner.start(_READER, read, take, failed)

    def discard(self, document: Document) -> None:
        """Forget a document with its unsaved work, so that the saved work is read in its place."""
        self._drop(document)
        self._wake()

    def works(self) -> dict[Path, Work]:
        """Return the work that is in memory, which may be ahead of the disk, for another thread."""
        return {path: document.committed for path, document in self.documents.items()}

    # Waiting.

    @property
    def settled(self) -> bool:
        """Whether all work is solved and written, but for what has failed to be."""
        return not (self._loading or self.solver.pending or self.saver.pending)

    def when(self, condition: Callable[[], bool], then: Callable[[], object]) -> None:
        """Call `then` as soon as a `condition` on the solving and saving of work holds."""
        self._waiting.append((condition, then))
        self._wake()

    def flush(self) -> bool:
        """Write all work now, solved or not, and try failed saves again. Tells if all succeeded."""

        def written() -> bool:
            self.saver.hurry()
            return not (self.saver.pending or self._loading)

        self.saver.retry()
        written()
        self.runner.wait(written)
        return not self.saver.failures

    # Jobs.

    def start(
        self,
        lane: str,
        work: Callable[[Job], Result],
        done: Callable[[Result], object] | None = None,
        failed: Failed | None = None,
    ) -> Job:
        """Run a job that reads saved work, once all the work in memory is solved and saved."""

        def after_saving(job: Job) -> Result:
            self._await_saving(job)  # only now, since the lane's earlier jobs may have changed work
            return work(job)

        return self.runner.start(lane, after_saving, done, failed)

    def run(
        self, run: Run, done: Callable[[Run], object] | None = None, failed: Failed | None = None
    ) -> Job:
        """Make a run's changes to its images as they come, as one step that can be undone.

        A run that is cancelled or fails keeps what it has done.
        """
        steps = self.steps if self._undoable and run.title else None
        edit = RunEdit(run, partial(self.with_document, run.folder), self._await_saving, steps)
        lane = "runs" if run.title else "preparing"  # which must not wait for a long run
        return self.start(lane, edit.carry_out, done, failed)

    def wait(self, job: Job, interrupted: Stop = never) -> None:
        """See a job through where there is no event loop, and then end the project's threads.

        The job is cancelled once `interrupted` returns true, or anything fails. What it has done
        by then is saved, and only then is the first failure raised.
        """
        errors: list[BaseException] = []
        while self.runner.busy:
            if errors or self.saver.failures or interrupted():
                job.cancel()
            try:
                self.runner.deliver(POLL_SECONDS)
            except BaseException as error:
                errors.append(error)
        self.runner.close()
        for first in (*errors, *(failure.error for failure in self.saver.failures.values())):
            raise first

    def _await_saving(self, job: Job) -> None:
        """Wait on a job's thread until all work is settled. Raises InputError if a save failed."""
        saved: Future[bool] = Future()

        def report() -> None:
            saved.set_result(not self.saver.failures)

        job.post(self.when, lambda: job.cancelled() or self.settled, report)
        is_saved = job.result_of(saved)
        job.rest(0)
        if not is_saved:
            raise InputError("Nothing was done, since some work is not saved.")

    # What belongs to the folder.

    def set_regions(
        self, classes: Classes, options: RegionOptions, shown: RegionOptions | None = None
    ) -> None:
        """Divide the classifier's pixels by `options` on every image that shares the class list.

        If the list has none yet, undo gives it those that were `shown`. Otherwise each image that
        is edited meanwhile would keep `options` as its own.
        """

        def put(options: RegionOptions | None) -> None:
            classes.set_regions(options)
            self._follow_regions(classes)

        if options != classes.regions:
            self._do("the regions’ sizes and splitting", put, options, classes.regions or shown)

    def set_calibration(self, classes: Classes, calibration: TypedCalibration) -> None:
        """Set the folder's pixel size, slice spacing and frame interval."""
        self._do("the folder’s scale", classes.set_calibration, calibration, classes.calibration)

    def remove_class(self, classes: Classes, class_id: int, into: int | None = None) -> None:
        """Merge a class `into` another, or else delete it."""
        before = classes.contents
        title = f"the {'deletion' if into is None else 'merging'} of “{classes[class_id].name}”"

        def remove() -> None:
            classes.remove(class_id, into)
            self._follow_regions(classes)

        def restore() -> None:
            classes.restore(class_id, before)
            self._follow_regions(classes)

        remove()
        self.steps.add(FolderStep(title, restore, remove))

    def _do(self, title: str, put: Callable[[Result], object], new: Result, old: Result) -> None:
        """Put a `new` value in place, as a step whose undo puts the `old` one back."""
        put(new)
        self.steps.add(FolderStep(title, partial(put, old), partial(put, new)))

    def _follow_regions(self, classes: Classes) -> None:
        """Hand the list's region options to the documents in memory. The others read them later."""
        for document in list(self.documents.values()):
            if (own := document.store.classes).folder == classes.folder:
                if own is not classes:
                    own.refresh()
                document.use_regions(classes.regions)

    # Documents.

    def with_document(
        self, folder: Folder | None, path: Path, then: Callable[[Document], object]
    ) -> None:
        """Call `then` with an image's document, in the order of these calls for that image."""

        def use(document: Document) -> None:
            if document.store.problem and document.store.work is None:
                raise InputError(document.store.problem)
            then(document)

        known = self.documents.get(path)
        is_asked_for = path in self._loading or path in self._queued
        if known and not is_asked_for and (path in self._open or self.saver.holds(known)):
            then(known)
        else:
            self._request(path, folder).callers.append((use, self.runner.failed))
            self._load_next()

    def _request(self, path: Path, folder: Folder | None) -> _Load:
        """Return the load that is under way or queued for an image, and queue one if need be."""
        return self._loading.get(path) or self._queued.setdefault(path, _Load(folder))

    def _load_next(self) -> None:
        while self._queued and len(self._loading) < _LOADS_AT_ONCE:
            self._start_loading(next(iter(self._queued)))

    def _start_loading(self, path: Path) -> None:
        """Read an image's saved work now if that is queued, and give the callers its document."""
        if (load := self._queued.pop(path, None)) is None:
            return

        def read(_: Job) -> Store:
            if load.folder is None:
                return Store(path)
            load.folder.classes.refresh()
            return load.folder.store(path)

        def take(store: Store) -> None:
            document = self._adopt(path, store)
            for then, failed in load.callers:  # which may grow on the way
                try:
                    then(document)
                except InputError as error:
                    failed(error)

        def refuse(error: BaseException) -> None:
            for _, failed in load.callers:
                failed(error)

        def end() -> None:
            del self._loading[path]
            self._forget()
            self._load_next()

        self._loading[path] = load
        self.runner.start(FILES, read, take, refuse).ended.add(end)

    def _adopt(self, path: Path, store: Store) -> Document:
        """Return the document for a store that was just read: the known one, if it still holds."""
        known = self.documents.pop(path, None)
        if known and not self.saver.holds(known):
            if store.is_as_left_by(known.store):
                store.work, known.store = known.store.work, store
            else:
                self._drop(known)
                known = None
        document = self.documents[path] = known or Document(store)
        document.history.on_change = partial(self._review, document)
        document.use_regions(document.store.classes.regions)
        self._review(document)
        return document

    def _review(self, document: Document) -> None:
        """Follow up any change to a document's work or to its saved file."""
        self.solver.review()
        self.finder.review()
        self.saver.review(document)
        self.changed(document)
        if not document.history.dragging:
            self._forget()
            self._wake()

    def _drop(self, document: Document) -> None:
        document.history.on_change = lambda: None
        self.saver.failures.pop(document, None)
        for path in [path for path, other in self.documents.items() if other is document]:
            del self.documents[path]

    def _wake(self) -> None:
        """Call those that were given to `when`, and whose conditions now hold."""
        while ready := next((each for each in self._waiting if each[0]()), None):
            self._waiting.remove(ready)
            ready[1]()

    def _forget(self) -> None:
        """Drop the documents that nobody needs, and the pixels of those that are not wanted."""
        spare = []
        for path, document in list(self.documents.items()):
            if path in self._wanted or path in self._loading:
                continue
            document.hold(None)
            if not (self.saver.holds(document) or document.committed.unsolved):
                history = document.history
                if (history.undo_time or history.redo_time) and not document.store.is_loose:
                    spare.append(document)
                else:
                    self._drop(document)
        for document in spare[:-_HISTORIES]:
            self._drop(document)
