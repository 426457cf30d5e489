"""The runs over a folder or a stack: each reads saved work, and yields changes to it."""

from collections.abc import Callable, Iterator, Mapping
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from ..document.carried import Carrying
from ..document.changes import BoxMasks, Change, CrowdFlags, Filling
from ..document.page import Page
from ..document.work import Along, Linking, Status, Work
from ..errors import Cancelled, InputError, Progress, Stop
from ..io.images.reader import read_header, read_image
from ..masks.runs import Runs
from ..settings import Settings
from .axes import Line, Place, UnnamedAxis, lines_of, meaning_of_pages
from .document import Document
from .folder import Folder
from .propagation import Propagation

if TYPE_CHECKING:
    from ..find.lesson import Lesson
    from .find_run import Teacher

HaveSolved = Callable[[Path], object]


class NeedsModel(InputError):
    """A run has turned out to need the assist model, and has changed nothing."""


class Run:
    """A change to the images of `folder`, or to `only` one. `Project.run` carries it out.

    `model` names the assist model, if one is to be used.

    Attributes
    ----------
    title
        What the run is called when it is undone. One with no title is no undo step.
    skipped
        A line for each image that could not be used, naming it and the cause.
    """

    title = ""

    def __init__(self, folder: Folder, only: Path | None = None, model: str | None = None) -> None:
        self.folder, self.only, self.model = folder, only, model
        self.skipped: list[str] = []

    @property
    def summary(self) -> str:
        """What the run has done, in a sentence or two."""
        raise NotImplementedError

    def changes(
        self, progress: Progress, cancelled: Stop, have_solved: HaveSolved
    ) -> Iterator[tuple[Path, Change]]:
        """Yield each image's change as it is worked out. This runs on a thread of its own.

        A run never saves, or it could collide with the project. `have_solved` returns once the
        project has solved and saved an image's work.
        """
        raise NotImplementedError

    def _document(self, image: Path) -> Document:
        """Read an image's work, or raise InputError if a run cannot build on it."""
        store = self.folder.store(image)
        if store.problem:
            raise InputError(store.problem)
        document = Document(store, assist=self.model or False)
        if document.work.own_pages.intersection(document.changed_pages):
            raise InputError(store.change_notice)
        return document


class FillBoxes(Run):
    """Suggests a mask for each imported box that has none, so that a stopped run can go on."""

    title = "the masks from boxes"
    _masks = 0

    @property
    def summary(self) -> str:
        if not self._masks:
            return "No box was waiting for a mask."
        return f"Made {self._masks:,} mask{'s' * (self._masks > 1)} from boxes, not yet reviewed."

    def changes(
        self, progress: Progress, cancelled: Stop, have_solved: HaveSolved
    ) -> Iterator[tuple[Path, Change]]:
        images = [self.only] if self.only else self.folder.images
        images = [image for image in images if self.folder.status(image) == Status.BOXED]
        for done, image in enumerate(images):
            progress(done, len(images))
            try:
                work = self._document(image).work
                for index in sorted(work.pages.keys() - work.done):
                    if work.pages[index].bare_boxes:
                        masks = self._filled(Place(image, index), work.pages[index], cancelled)
                        self._masks += len(masks)
                        yield image, BoxMasks({index: masks})
            except InputError as error:
                self.skipped.append(str(error))
        if images:
            progress(len(images), len(images))

    def _filled(self, place: Place, page: Page, cancelled: Stop) -> dict[int, Runs]:
        """Return a mask for each bare box, the largest first so that it hides no other."""
        from ..solve.segmenter import Segmenter  # loads numba

        if cancelled():
            raise Cancelled
        if page.classification:
            raise InputError(f'{place.image}: its boxes get no masks while it uses "everywhere"')
        segmenter = Segmenter(read_image(*place), assist=self.model or False)
        if segmenter.assistant:  # which then encodes no closer crop, at a second each
            segmenter.assistant = segmenter.assistant.for_previews()
        boxes = page.bare_boxes.items()
        masks = [(n, segmenter.box(box, Settings(), cancelled=cancelled)) for n, box in boxes]
        return dict(sorted(masks, key=lambda pair: -pair[1].area))


class ClearCrowds(Run):
    """Takes COCO's crowd flag off every object."""

    title = "the clearing of crowd flags"
    _cleared = 0

    @property
    def summary(self) -> str:
        return f"Crowd flags cleared: {self._cleared:,}."

    def changes(
        self, progress: Progress, cancelled: Stop, have_solved: HaveSolved
    ) -> Iterator[tuple[Path, Change]]:
        for done, image in enumerate(self.folder.images, 1):
            if cancelled():
                raise Cancelled
            try:
                work = self.folder.saved_work(image)
            except InputError as error:
                self.skipped.append(str(error))
                continue
            if flags := {info.id: False for info in work.objects if info.crowd}:
                self._cleared += len(flags)
                yield image, CrowdFlags(flags)
            progress(done, len(self.folder.images))


class _FillingIn(Run):
    """A run that suggests objects on the pages where the user has done nothing."""

    def __init__(
        self,
        folder: Folder,
        only: Path | None = None,
        model: str | None = None,
        along: str = "both",
    ) -> None:
        super().__init__(folder, only, model)
        self._name, self._along = only or folder.path, along
        self._meanings: dict[Path, Along | None] = {}  # of each stack's pages, as in `Work.along`
        self._works: dict[Path, Work] = {}
        self._page_counts: dict[Path, int] = {}  # of the images that can be used
        self._doubtful: dict[Place, bool] = {}  # for each page that was filled in

    @property
    def summary(self) -> str:
        count, doubtful = len(self._doubtful), sum(self._doubtful.values())
        if not count:
            return "There was nothing to fill in."
        noun = "page" if any(self._page_counts[i] > 1 for i, _ in self._doubtful) else "image"
        text = f"Filled in {count:,} {noun}{'s' * (count > 1)}, not yet reviewed."
        return f"{text} {doubtful:,} look{'s' * (doubtful == 1)} doubtful." if doubtful else text

    def changes(
        self, progress: Progress, cancelled: Stop, have_solved: HaveSolved
    ) -> Iterator[tuple[Path, Change]]:
        if self.folder.classes.problem:
            raise InputError(self.folder.classes.problem)
        for image in [self.only] if self.only else self.folder.images:
            if cancelled():
                raise Cancelled
            try:
                pages = read_header(image).pages
                if self.folder.may_have_work(image):
                    self._note(image, self._usable_work(image, have_solved))
                self._page_counts[image] = pages
            except InputError as error:
                if self.only:
                    raise
                self.skipped.append(str(error))
        for place, page in self._pages(progress, cancelled):
            self._doubtful[place] = bool(page.filled_in and page.filled_in.doubtful)
            yield place.image, self._change(place, page)

    def _change(self, place: Place, page: Page) -> Change:
        """Return the change that puts a page which was filled in into its image's work."""
        return Filling({place.page: page})

    def _note(self, image: Path, work: Work) -> None:
        """Keep what the run needs to know of one image's work."""
        self._works[image] = work

    def _pages(self, progress: Progress, cancelled: Stop) -> Iterator[tuple[Place, Page]]:
        """Yield each page as it is filled in, once the folder's work has been read."""
        raise NotImplementedError

    def _usable_work(self, image: Path, have_solved: HaveSolved) -> Work:
        """Return an image's solved work. What is unsolved is saved first, so that its ids hold."""
        document = self._document(image)
        if document.work.own_pages and document.work.unsolved:
            have_solved(image)
            document = self._document(image)
            document.finish()  # in case the user has changed it again, or solving has failed
        work, outdated = document.work, document.changed_pages  # which are none of the user's
        return replace(work, pages={n: p for n, p in work.pages.items() if n not in outdated})


class Apply(_FillingIn):
    """Learns from the pages that the user has worked on, and labels the others.

    It learns from their "everywhere" strokes if there are any, and otherwise from their objects,
    which takes a model. Each stack's pages are then linked `along` "slices", "time" or "both". A
    stack that names no axis is left unlinked, unless `along` or its work says what its pages are.

    Attributes
    ----------
    lesson
        What it has learnt from objects, if anything, for `Finder.start`.
    unnamed
        The stacks that were left unlinked because nothing says what their pages are.
    """

    title = "Apply"

    def __init__(
        self,
        folder: Folder,
        only: Path | None = None,
        model: str | None = None,
        along: str = "both",
    ) -> None:
        super().__init__(folder, only, model, along)
        self.lesson: Lesson | None = None
        self.unnamed: list[Path] = []
        self._linked = 0
        self._teachers: list[Teacher] = []

    @property
    def summary(self) -> str:
        linked = " Each object has one id through its stack." if self._linked else ""
        return super().summary + linked

    def changes(
        self, progress: Progress, cancelled: Stop, have_solved: HaveSolved
    ) -> Iterator[tuple[Path, Change]]:
        """Yield the pages of each image, and after those of a stack the wish to link them."""
        stacks: set[Path] = set()
        for image, changes in groupby(
            super().changes(progress, cancelled, have_solved), itemgetter(0)
        ):
            yield from changes
            stacks.add(image)
            yield from self._linking(image)
        for image in sorted((self._meanings.keys() & self._targets()) - stacks):
            yield from self._linking(image)  # whose pages are all the user's, or up to date

    def _targets(self) -> Mapping[Path, int]:
        """Return the number of pages of each image that is to be filled in."""
        return self._page_counts

    def _linking(self, image: Path) -> Iterator[tuple[Path, Change]]:
        pages = range(self._page_counts[image])
        if len(pages) == 1 or len({read_header(image, n).shape for n in pages}) > 1:
            return
        try:
            meaning = meaning_of_pages(image, self._along, self._meanings.get(image))
            series = _series(lines_of(image, self._along, meaning))
        except UnnamedAxis:
            self.unnamed.append(image)
        except InputError as error:
            self.skipped.append(f"the linking of {error}")
        else:
            self._linked += 1
            yield image, Filling({}, Linking(series), meaning)

    def _note(self, image: Path, work: Work) -> None:
        from .find_run import teachers_in  # loads numba

        self._teachers += teachers_in(image, work)
        self._meanings[image] = work.along
        if work.own_pages:  # of most images, it is enough to know which pages to leave alone
            is_classified = any(page.classification for page in work.pages.values())
            self._works[image] = work if is_classified else Work(done=work.own_pages)

    def _pages(self, progress: Progress, cancelled: Stop) -> Iterator[tuple[Place, Page]]:
        from .classifier_run import ClassifierRun, sources_in  # loads numba

        if self._teachers and not sources_in(self._works):
            return self._found(self._targets(), progress, cancelled)
        run = ClassifierRun(self._works, self.folder.classes.regions, self.model, self._name)
        return run.results(self._page_counts, progress, cancelled, self._skip)

    def _skip(self, reason: str) -> None:
        if reason not in self.skipped[-1:]:  # the pages of a stack may all have the same
            self.skipped.append(reason)

    def _found(
        self, pages: Mapping[Path, int], progress: Progress, cancelled: Stop
    ) -> Iterator[tuple[Place, Page]]:
        from .find_run import FindRun

        if self.model is None:
            raise NeedsModel(
                f'{self._name}: there are no "everywhere" strokes to learn from, '
                "and learning from objects needs assist"
            )
        run = FindRun(self._teachers, self.model, self._document, self._skip)
        self.lesson = run.lesson(cancelled)
        return run.results(self.lesson, pages, progress, cancelled)


def _series(rounds: list[list[Line]]) -> tuple[tuple[tuple[int, ...], ...], ...]:
    """Turn the lines of a stack into its time-lapses, as `Linking` holds them."""
    pages = {
        lines[0].slices: [tuple(p.page for p in line.places) for line in lines] for lines in rounds
    }
    if True not in pages:
        return tuple(tuple((page,) for page in line) for line in pages[False])
    volumes = {line[0]: line for line in pages[True]}
    times = pages.get(False) or [(first,) for first in volumes]
    return tuple(tuple(volumes[page] for page in line) for line in times if line[0] in volumes)


class Prepare(Apply):
    """Suggests objects on the one `image` that the user will turn to next. That is no undo step.

    It does nothing in a folder that has "everywhere" strokes, or no object to learn from.
    """

    title = ""

    def __init__(self, folder: Folder, image: Path, model: str) -> None:
        super().__init__(folder, None, model)
        self._image = image

    def _targets(self) -> Mapping[Path, int]:
        from .classifier_run import sources_in

        count = self._page_counts.get(self._image)
        is_due = count and self._teachers and not sources_in(self._works)
        return {self._image: count} if count and is_due else {}

    def _pages(self, progress: Progress, cancelled: Stop) -> Iterator[tuple[Place, Page]]:
        targets = self._targets()
        return self._found(targets, progress, cancelled) if targets else iter(())


class Propagate(_FillingIn):
    """Carries objects through each stack, and through each subfolder's pictures as one clip."""

    title = "Propagate"

    def _change(self, place: Place, page: Page) -> Change:
        return Carrying({place.page: page}, self._meanings.get(place.image))

    def _pages(self, progress: Progress, cancelled: Stop) -> Iterator[tuple[Place, Page]]:
        works, counts = self._works, self._page_counts
        drawn = [image for image, work in works.items() if _has_own_objects(work)]
        stacks = [image for image in drawn if counts[image] > 1]
        runs = [Propagation.in_stack(image, works[image], self._along) for image in stacks]
        self._meanings = {i: meaning_of_pages(i, self._along, works[i].along) for i in stacks}
        singles = (image for image, pages in counts.items() if pages == 1)
        for _, clip in groupby(singles, lambda image: image.parent):
            frames = list(clip)
            own = {image: works[image] for image in frames if image in works}
            if len(frames) > 1 and any(map(_has_own_objects, own.values())):
                runs.append(Propagation.through_frames(frames, own))
        if not runs:
            lacking = "no other page or frame" if drawn else "no object to start from"
            raise InputError(f"{self._name}: there is {lacking}, so nothing can be propagated")
        for run in runs:
            yield from run.results(self.model, progress, cancelled)


def _has_own_objects(work: Work) -> bool:
    """Tell whether there is an object on some page that the user has worked on."""
    return any(work.pages[index].objects for index in work.own_pages)
