"""Finding the rest of the objects on the page that is shown, while the user goes on working."""

import time
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from ..document.finding import examples_on, occupied, require_searchable, with_found
from ..document.page import Page
from ..document.steps import building_step
from ..document.suggestions import Suggestions
from ..document.work import ObjectInfo, Work
from ..errors import InputError
from ..find.examples import DEFAULT_EAGERNESS, Found
from ..masks.objects import Masks, split
from ..masks.runs import Runs
from ..predictors.models import load_predictor
from .open_image import OpenImage, PageCache
from .runner import Failed, Job, Listeners, Runner

if TYPE_CHECKING:
    from ..find.lesson import Lesson
    from ..find.search import Search

_LANE = "finder"
_SHOWING_SECONDS = 0.3  # how often the page shows what has been found so far


class _Question(NamedTuple):
    """The inputs that decide which of a search's candidates are suggested."""

    masks: Masks
    rejected: tuple[Suggestions, ...]
    objects: tuple[ObjectInfo, ...]
    eagerness: float

    @classmethod
    def of(cls, work: Work, page: Page, eagerness: float) -> "_Question":
        return cls(page.masks, page.rejected, work.objects, eagerness)


@dataclass(eq=False)
class _Session:
    """The state of one page's search.

    Only the finder's thread touches `search`, `classes` and `examples`. `step` is the time of the
    undo step that the first suggestions made. `settled_at` is the eagerness at which all
    suggestions were last shown: at that eagerness, edits count as corrections of those suggestions.
    """

    image: OpenImage
    shown: PageCache
    model: str
    taught: "Lesson | None"
    failed: Failed
    following: bool
    search: "Search | None" = None
    classes: frozenset[int] = frozenset()
    examples: frozenset[Runs] = frozenset()
    question: _Question | None = None
    step: int | None = None
    settled_at: float | None = None
    explores: bool = True  # until the user cancels


class Finder:
    """Searches one page, and keeps its suggestions in line with the user's edits until it ends.

    Use it from the runner's owner. All that a search suggests is one undo step, and undoing that
    step ends the search. `model` tells which assist model is in use, if any.

    Attributes
    ----------
    eagerness
        From 0 for the fewest suggestions to 1 for the most.
    searching
        Whether more candidates are still being looked for.
    progress
        The share of the search that is done.
    changed
        Listeners that are called when one of those, or `active`, has changed.
    """

    def __init__(self, runner: Runner, model: Callable[[], str | None]) -> None:
        self._runner, self._model = runner, model
        self.eagerness, self.searching, self.progress = DEFAULT_EAGERNESS, False, 0.0
        self.changed: Listeners[[]] = Listeners()
        self._session: _Session | None = None

    @property
    def active(self) -> bool:
        """Whether a search has candidates, so that edits and `set_eagerness` update the page."""
        return self._session is not None

    @property
    def path(self) -> Path | None:
        """The image that is being searched, if any."""
        return self._session.image.path if self._session else None

    def start(
        self,
        image: OpenImage,
        failed: Failed | None = None,
        taught: "Lesson | None" = None,
        *,
        following: bool = False,
    ) -> None:
        """Search the page that `image` shows, also for what other images have `taught`.

        A search that is `following` the user's last edit is part of that edit's undo step, and
        leaves the page's suggestions alone until it has looked everywhere.
        Raises InputError if there is no model, or if the page cannot be searched.
        """
        if (model := self._model()) is None:
            raise InputError("finding objects needs the assist model")
        require_searchable(image.document.committed, image.index, is_taught=taught is not None)
        failed, step = failed or self._runner.failed, image.document.history.undo_time
        self._session = _Session(image, image.shown, model, taught, failed, following)
        if following:
            self._session.step, self._session.settled_at = step, self.eagerness
        self.searching, self.progress = True, 0.0
        self._runner.cancel(_LANE)
        self.review()
        self.changed()

    def cancel(self) -> None:
        """Look no further. The suggestions stay, and go on following edits and the eagerness."""
        if self._session and self.searching and self._session.following:
            self.end()  # with only some of the candidates, it would take good suggestions away
        elif self._session and self.searching:
            self.searching = self._session.explores = False
            self._runner.cancel(_LANE)
            self.changed()

    def end(self) -> None:
        """Leave the suggestions as they are, and let go of the candidates."""
        if self._session:
            self._session, self.searching = None, False
            self._runner.cancel(_LANE)
            self.changed()

    def set_eagerness(self, eagerness: float) -> None:
        """Suggest fewer or more of the candidates, from now on. That is no undo step."""
        self.eagerness = eagerness
        self.review()

    def review(self) -> None:
        """Update the suggestions after a change, once the page is solved and at rest."""
        if (session := self._session) is None:
            return
        history, index = session.image.document.history, session.image.index
        page = history.work.pages.get(index)
        is_undone = session.step is not None and (history.undo_time or 0) < session.step
        is_left = session.image.shown is not session.shown or index in history.work.done
        if is_undone or is_left or page is None or page.classification:
            self.end()
        elif history.dragging or not page.solved:
            session.question = None
            self._runner.cancel(_LANE)
        elif (question := _Question.of(history.work, page, self.eagerness)) != session.question:
            session.question = question
            answer = partial(self._answer, session, question, history.work, session.explores)
            self._runner.replace(_LANE, answer, failed=partial(self._fail, session))

    def _answer(
        self, session: _Session, question: _Question, work: Work, searching: bool, job: Job
    ) -> None:
        """Post the suggestions from the candidates so far, then search on. Runs in the job."""
        from ..find.search import Search  # loads numba

        picture = session.shown.picture
        if (search := session.search) is None:
            predictor = session.shown.assistants.get(session.model)
            predictor = predictor or load_predictor(picture, session.model, job.cancelled)
            search = session.search = Search(picture.shape, predictor, session.taught)
        examples = examples_on(work, picture.page)
        search.learn(examples, job.cancelled)
        drawn = [each for each in examples if each.mask not in session.examples]
        if drawn and searching and search.progress == 1:
            search.widen(drawn)
        session.examples = frozenset(each.mask for each in examples)
        # An example that is given another class takes its suggestions along.
        session.classes = session.classes.union(search.classes)
        classes, is_first = session.classes if search.classes else (), not search.progress
        taken = occupied(work.pages[picture.page], classes)
        is_correction = session.settled_at == question.eagerness
        shown = list(split(work.pages[picture.page].suggested).values()) if is_correction else None
        while True:
            if not is_first:  # with no candidates yet, it would only take earlier suggestions away
                found = search.found(taken, question.eagerness, shown)
                job.post(self._take, job, session, question, classes, found, search.progress)
            if not searching or (search.progress == 1 and not is_first):
                return
            due, is_first = time.monotonic() + _SHOWING_SECONDS, False
            while search.explore(job.cancelled) and time.monotonic() < due:
                pass

    def _take(
        self,
        job: Job,
        session: _Session,
        question: _Question,
        classes: Collection[int],
        found: list[Found],
        progress: float,
    ) -> None:
        """Write what was `found` into each step since the search began with the same examples."""
        history, index = session.image.document.history, session.image.index
        if job.cancelled():
            return
        if history.dragging:  # the result would join the drag's undo step, so ask again afterwards
            self.review()
            return

        def updated(work: Work) -> Work:
            page = work.pages.get(index)
            if page and page.solved and _Question.of(work, page, question.eagerness) == question:
                return with_found(work, index, classes, found)
            return work

        if session.step is None:
            if (work := updated(history.work)) is not history.work:
                history.push(building_step(history.work, work))
                session.step = history.undo_time
        elif progress == 1 or not session.following:
            history.rewrite(updated, session.step)
        if progress == 1 or not session.explores:
            session.settled_at = question.eagerness
        self.progress, self.searching = progress, session.explores and progress < 1
        self.changed()

    def _fail(self, session: _Session, error: BaseException) -> None:
        self.end()
        session.failed(error)
