"""Applying and propagating over a folder or a stack, from its saved work."""

from collections.abc import Callable, Iterable, Iterator
from itertools import groupby
from pathlib import Path

from ..errors import InputError
from ..io.images.reader import read_header
from .automatic import Progress, Result, displaced
from .document import Document
from .folder import Folder
from .propagation import Propagation
from .store import Store
from .work import Work


class Batch:
    """One run of apply or propagate, over a folder's images or `only` one.

    `skipped` has a line for each image that cannot be used.
    """

    def __init__(self, folder: Folder, only: Path | None = None) -> None:
        if folder.classes.problem:
            raise InputError(folder.classes.problem)
        self.folder, self._name = folder, only or folder.path
        self.works: dict[Path, Work] = {}
        self.skipped: list[str] = []
        self._pages: dict[Path, int] = {}  # how many each usable image has
        self._filled: dict[tuple[Path, int], bool] = {}  # whether each page is doubtful
        for image in [only] if only else folder.images:
            try:
                pages = read_header(image).pages
                if folder.may_have_work(image):
                    self.works[image] = _usable_work(folder.store(image))
                self._pages[image] = pages
            except InputError as error:
                if only:
                    raise
                self.skipped.append(str(error))

    @property
    def summary(self) -> str:
        count, doubtful = len(self._filled), sum(self._filled.values())
        if not count:
            return "There was nothing to fill in."
        noun = "page" if any(self._pages[image] > 1 for image, _ in self._filled) else "image"
        text = f"Filled in {count:,} {noun}{'s' * (count > 1)}, not yet reviewed."
        return f"{text} {doubtful:,} look{'s' * (doubtful == 1)} doubtful." if doubtful else text

    def applied(
        self, model: str | None, progress: Progress, cancelled: Callable[[], bool] = lambda: False
    ) -> Iterator[Result]:
        from .application import Application  # loads numba

        application = Application(self.works, model, self._name)
        found = application.results(self._pages, progress, cancelled, self.skipped.append)
        return map(self._counted, found)

    def propagated(
        self,
        along: str,
        model: str | None,
        progress: Progress,
        cancelled: Callable[[], bool] = lambda: False,
    ) -> Iterator[Result]:
        """Each subfolder's single pictures are the frames of a clip. A stack goes by itself."""
        drawn = [image for image, work in self.works.items() if work.own_pages]
        stacks = [image for image in drawn if self._pages[image] > 1]
        runs = [Propagation.in_stack(image, self.works[image], along) for image in stacks]
        singles = (image for image, pages in self._pages.items() if pages == 1)
        for _, clip in groupby(singles, lambda image: image.parent):
            frames = list(clip)
            works = {image: self.works[image] for image in frames if image in self.works}
            if len(frames) > 1 and any(work.own_pages for work in works.values()):
                runs.append(Propagation.through_frames(frames, works))
        if not runs:
            lacking = "no other page or frame" if drawn else "no work to start from"
            raise InputError(f"{self._name}: there is {lacking}, so nothing can be propagated")
        for run in runs:
            yield from map(self._counted, run.results(model, progress, cancelled))

    def save(self, results: Iterable[Result]) -> None:
        """Write the results as they come. A run that is stopped keeps what it has."""
        for image, own in groupby(results, lambda result: result.image):
            document, run = Document(self.folder.store(image)), object()
            try:
                for result in own:
                    document.put([result], run)
            finally:
                document.save()

    def _counted(self, result: Result) -> Result:
        origin = result.page.automatic if result.page else None
        self._filled[result.image, result.index] = bool(origin and origin.doubtful)
        return result


def save_results(store: Store, results: list[Result]) -> list[Result]:
    """Write one image's results, and return those that would take them back."""
    document = Document(store)
    before = displaced(_usable_work(store), results)
    document.put(results, object())
    document.save()
    return before


def _usable_work(store: Store) -> Work:
    if store.problem:
        raise InputError(store.problem)
    document = Document(store)
    if set(document.changed_pages) & document.work.own_pages:
        raise InputError(store.change_notice)
    document.finish()
    return document.work
