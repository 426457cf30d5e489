"""The code that runs on the solver's thread. It gets immutable tasks, and keeps its own caches.

numba and SciPy are imported inside the functions, so that the window opens before they load.
"""

import gc
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from ..arrays import Int32s
from ..document.page import Page
from ..document.suggestions import RegionOptions
from ..errors import InputError, Stop, never
from ..image.picture import Picture
from ..io.images.reader import read_image
from ..masks.runs import Runs
from ..masks.stroke import Stroke
from ..predictors import hub
from ..predictors.family import Family, MakePredictor
from ..predictors.models import family_of
from ..settings import K_STOPS, Settings
from .runner import Job, Result

if TYPE_CHECKING:
    from ..predictors.contract import Predictor
    from ..solve.segmenter import Links, Segmenter

# A pointer that rests this long has stopped, whereas a moving one reports every 8 to 16 ms.
_REST_SECONDS = 0.1
_HOVER_SECONDS = 0.03  # so that a pointer on its way to a stroke starts nothing that would delay it


@dataclass(frozen=True, eq=False)
class Task:
    """A page to solve, with its picture as `pixels`, or the image's path if that is not loaded.

    While `awaits_assistant` is true, the page may be previewed but not finished.
    """

    pixels: Picture | Path
    index: int
    page: Page
    locked: frozenset[int]
    regions: RegionOptions
    model: str | None
    assistant: "Predictor | None"
    awaits_assistant: bool

    def is_like(self, other: "Task") -> bool:
        """Tell whether a result for this task would serve the `other` too."""
        same_page = self.page is other.page or (self.page.is_blank and self.page == other.page)
        same_pixels = self.pixels is other.pixels and self.assistant is other.assistant
        return same_page and same_pixels and self.regions == other.regions


class Sight(NamedTuple):
    """Which of the solver's inner views to show, for object `label` or, if None, the classifier."""

    label: int | None = 1
    superpixels: bool = False
    links: bool = False


class Inspection(NamedTuple):
    """The inner views that a `Sight` asked for, as `Segmenter` gives them."""

    sight: Sight
    superpixels: tuple[Int32s, int] | None
    links: "Links | None"


class SolverThread:
    """Solves pages, and keeps a `Segmenter` for each one in use. Use it from one thread only."""

    def __init__(self) -> None:
        self._segmenters: dict[Picture, Segmenter] = {}
        self._previewed: Page | None = None

    def keep(self, pictures: Collection[Picture]) -> None:
        """Drop the segmenters of all pages but those of these `pictures`."""
        self._segmenters = {p: s for p, s in self._segmenters.items() if p in pictures}

    def serve(
        self,
        job: Job,
        task: Task,
        sight: Sight,
        dragging: bool,
        holds_k: bool,
        previewed: Callable[[Page], object],
        inspected: Callable[[Inspection], object],
    ) -> Page | None:
        """Preview the page on screen, and return it finished once the hand rests.

        A preview that has started is always completed and shown. While the user `holds_k`, that
        slider's next stops are solved ahead. Returns None if the page was solved already, or awaits
        its assistant.
        """
        from ..document.replay import marks_before

        shown = page = task.page
        if page.solved:  # the user may be only leafing through, and need no analysis
            job.rest(0 if task.pixels in self._segmenters else _REST_SECONDS)
        if page.needs_pixels and (page is not self._previewed or sight.links):
            shown, self._previewed = self._solve(task, False, never), page
            previewed(shown)
        if sight.superpixels or sight.links:
            inspected(self._inspect(task, sight, shown))
        for ahead in _next_stops(page, sight.label) if holds_k and sight.label else ():
            self._solve(replace(task, page=ahead), False, job.cancelled)  # only to fill the caches
        job.rest(_REST_SECONDS if dragging and page.needs_pixels else 0)
        if not page.solved:
            return None if task.awaits_assistant else self.finish(task, job)
        if not dragging:  # ahead of the next stroke
            self._segmenter(task).superpixels(_settings(page, sight))
            marks_before(page, len(page.edits))
        return None

    def foresee(self, task: Task, click: Stroke, job: Job) -> Runs:
        """Return the new object that a `click` would make on a solved page, once the hand rests."""
        job.rest(_HOVER_SECONDS)
        page = task.page
        return self._segmenter(task).under_pointer(click, page.settings, page.labels, job.cancelled)

    def next_beta(self, task: Task, label: int, larger: bool, job: Job) -> float | None:
        """Return the β at which object `label` has its next larger or smaller mask, or None."""
        from ..document.stepping import next_beta

        return next_beta(
            task.page, self._segmenter(task), label, larger, task.locked, job.cancelled
        )

    def finish(self, task: Task, job: Job) -> Page:
        """Return a task's page fully solved, with no preview."""
        return self._solve(task, True, job.cancelled)

    def _solve(self, task: Task, refined: bool, cancelled: Stop) -> Page:
        from ..document.solving import solve

        segmenter = self._segmenter(task, cancelled) if task.page.needs_pixels else None
        model = task.model if segmenter and segmenter.assistant else None
        page = solve(
            task.page,
            segmenter,
            task.regions,
            task.locked,
            model,
            refined=refined,
            cancelled=cancelled,
        )
        # Computed here, so that the owner's thread finds them cached.
        _ = page.labels, page.objects.areas
        return page

    def _segmenter(self, task: Task, cancelled: Stop = never) -> "Segmenter":
        """Return the segmenter for a task's pixels, which is kept if they are in memory."""
        from ..solve.segmenter import Segmenter

        if isinstance(task.pixels, Path):
            picture = read_image(task.pixels, task.index)
            if picture.shape != task.page.shape:
                raise InputError(
                    f"{task.pixels}: page {task.index + 1} is not the size of its work"
                )
            segmenter = Segmenter(picture)
            segmenter.assistant = encoded(picture, task.model, cancelled) if task.model else None
            return segmenter
        if task.pixels not in self._segmenters:
            self._segmenters[task.pixels] = Segmenter(task.pixels)
        segmenter = self._segmenters[task.pixels]
        segmenter.assistant = task.assistant
        return segmenter

    def _inspect(self, task: Task, sight: Sight, page: Page) -> Inspection:
        from ..document.solving import last_links

        segmenter = self._segmenter(task)
        return Inspection(
            sight,
            segmenter.superpixels(_settings(page, sight)) if sight.superpixels else None,
            last_links(page, segmenter, examples=sight.label is None) if sight.links else None,
        )


def encoded(picture: Picture, model: str, cancelled: Stop) -> "Predictor":
    """Return the predictor of an assist `model` for one page. Encoding that takes seconds."""
    return _code_of(family_of(model))(picture, hub.model_folder(model), cancelled)


@cache
def _code_of(family: Family) -> MakePredictor:
    return without_pauses(family.load_code)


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


def warm_up(refined: bool) -> None:
    """Load or compile all that a preview needs, or with `refined` all that a finished mask does."""
    from ..document import solving  # noqa: F401
    from ..solve import segmenter

    segmenter.warm_up(refined)
    if refined:  # the owner's thread cuts objects, and must not be the one to import this
        from ..masks import cutting  # noqa: F401


def _next_stops(page: Page, label: int) -> Iterator[Page]:
    """Yield the page with object `label` at the stops of the k slider on either side of its k."""
    k = page.settings_of(label).k
    above, below = [stop for stop in K_STOPS if stop > k], [stop for stop in K_STOPS if stop < k]
    for stop in (*above[:1], *below[-1:]):
        yield page.configured({"k": stop}, {label})


def _settings(page: Page, sight: Sight) -> Settings:
    if sight.label is None and page.classification:
        return page.classification.settings
    return page.settings_of(sight.label or 1)
