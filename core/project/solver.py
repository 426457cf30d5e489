"""Solving in the background: a preview of the page on screen at once, and every mask in time."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from ..document.page import Page
from ..document.work import Work
from ..masks.runs import Runs
from ..masks.stroke import Stroke
from .document import Document
from .open_image import OpenImage, PageCache, screen_pyramid
from .runner import Job, Listeners, Runner
from .solver_thread import Inspection, Sight, SolverThread, Task, encoded, warm_up, without_pauses

if TYPE_CHECKING:
    from ..image.pyramid import Pyramid
    from ..predictors.contract import Predictor

_SOLVER, _ENCODER, _LINKER = "solver", "assist", "linking"
_LINKING_PAUSE = 0.1  # seconds, so that no linking starts between the movements of a slider


@dataclass(eq=False)
class _Order:
    """A page of `work` that must be solved whatever the user does next, with its pixels."""

    document: Document
    work: Work
    cache: PageCache
    then: Callable[[Work | None], object] = lambda work: None

    @property
    def page(self) -> Page:
        return self.work.pages[self.cache.picture.page]


class _Request(NamedTuple):
    """What the page on screen was last sent to the solver's thread with."""

    task: Task
    sight: Sight
    dragging: bool
    holds_k: bool


class SolveScheduler:
    """Decides what is solved next. Use it from the owner's thread, and `review` after any change.

    The work to do is simply the documents' unsolved pages. The page on screen comes first, and
    any other yields to it. A stack is linked once all its pages are solved. With an assist
    `model`, a page is only previewed until the model has encoded it, so its mask does not depend on
    when it was drawn.

    Attributes
    ----------
    loaded
        Whether the solver's code has been loaded and compiled. Until then nothing is solved.
    paused
        Set while it is not known whether there will be a model. Pages are then only previewed.
    upcoming
        The page that the user is likely to turn to, which the model encodes ahead.
    previewed, inspected
        Give the page on screen with quick masks and its history's revision, and its inner views.
    foreseen
        Gives the mask that `foresee` asked for.
    progressed
        Tells that the solver has loaded, encoded or reduced something, or has ended a job.
    failed
        Gives an exception, and whether the assist model had a part in it.
    """

    loaded_in_process = False

    def __init__(self, runner: Runner, documents: Collection[Document]) -> None:
        self._runner, self._documents = runner, documents
        self.loaded, self.paused = SolveScheduler.loaded_in_process, False
        self.model: str | None = None
        self.upcoming: PageCache | None = None
        self.previewed: Listeners[[Page, int]] = Listeners()
        self.inspected: Listeners[[Inspection]] = Listeners()
        self.foreseen: Listeners[[Runs]] = Listeners()
        self.progressed: Listeners[[]] = Listeners()
        self.failed: Listeners[[BaseException, bool]] = Listeners()
        self._thread = SolverThread()
        self._image: OpenImage | None = None
        self._sight, self._holds_k = Sight(), False
        self._request: _Request | None = None
        self._orders: list[_Order] = []
        self._background: Job | None = None
        self._foresight: tuple[Stroke, Task, Job] | None = None
        self._encoding: PageCache | None = None
        self._stuck: list[Page] = []  # the pages on which solving has failed
        self._linking: tuple[Document, Work, Job] | None = None
        self._unlinkable: dict[Document, Work] = {}  # the work on which linking has failed

    @property
    def pending(self) -> bool:
        """Whether some page is still to be solved or linked, other than by a drag under way."""
        return bool(self._orders or any(self._unsolved()) or any(self._unlinked()))

    def is_stuck(self, page: Page) -> bool:
        """Tell whether solving has failed on this page, which then waits until it changes."""
        return any(page is other for other in self._stuck)

    def load(self) -> None:
        """Load the solver's code. On the first launch, that compiles it."""

        def announce(_: object = None) -> None:
            SolveScheduler.loaded_in_process = self.loaded = True
            self._move_on()

        def give_up(error: BaseException) -> None:
            self.failed(error, False)
            announce()  # each stroke then tries again, and says what is wrong

        if not self.loaded:
            previews, refinement = (partial(warm_up, refined) for refined in (False, True))
            self._runner.start("loading", lambda _: without_pauses(previews), announce, give_up)
            # A fault in this one shows at the first stroke.
            self._runner.start("loading", lambda _: without_pauses(refinement), failed=bool)

    def start(self, model: str | None) -> None:
        """Begin solving without loading the code ahead, as suits a command."""
        self.loaded = True
        self.use_model(model)

    def use_model(self, model: str | None, *, paused: bool = False) -> None:
        """Solve with another assist model from now on, or with none."""
        self.model, self.paused, self._stuck = model, paused, []
        self._encoding = self._request = None
        self._runner.cancel(_ENCODER)
        self._move_on()

    def watch(self, image: OpenImage | None, sight: Sight | None = None) -> None:
        """Say which image is on screen, and which of the solver's inner views are wanted."""
        self._image, self._sight = image, sight or self._sight
        self.review()

    def hold_k(self, held: bool) -> None:
        """Say whether the user holds the k slider, whose next stops are then solved ahead."""
        self._holds_k = held
        self.review()

    def when_solved(self, image: OpenImage, then: Callable[[Work | None], object]) -> None:
        """Hand over the image's work as it is now, once the page that it shows is solved.

        If solving fails, `then` gets None.
        """
        work = image.document.committed
        if image.index not in work.unsolved or work.awaits_links:
            then(work)
        elif self.is_stuck(work.pages[image.index]):
            then(None)
        else:
            self._orders.append(_Order(image.document, work, image.shown, then))
            self.review()

    def foresee(self, click: Stroke | None) -> None:
        """Work out the new object that a `click` on screen would make, in place of any earlier.

        That needs the assist model, and is done only while there is nothing else to solve.
        """
        task, old = self._request and self._request.task, self._foresight
        if old and old[:2] == (click, task):
            return
        self._stop_foreseeing()
        if click and task and task.assistant and task.page.solved and not self.pending:

            def take(mask: Runs) -> None:
                if not job.cancelled():
                    self.foreseen(mask)

            foresee = partial(self._thread.foresee, task, click)
            # A fault shows at the click itself.
            job = self._runner.start(_SOLVER, foresee, take, failed=bool)
            self._foresight = click, task, job

    def next_beta(
        self, image: OpenImage, label: int, larger: bool, then: Callable[[float | None], object]
    ) -> Job:
        """Find the β of an object's next `larger` or smaller mask, on a solved page on screen."""
        task = self._task(image.document, image.document.committed, image.index, image.shown)
        return self._runner.start(
            _SOLVER, partial(self._thread.next_beta, task, label, larger), then
        )

    def review(self) -> None:
        """Start whatever is due."""
        if self.loaded:
            self._encode_next()
            self._request_shown()
            self._finish_next()
            self._link_next()

    def _stop_foreseeing(self) -> None:
        if self._foresight:
            self._foresight[2].cancel()
        self._foresight = None

    def _move_on(self) -> None:
        self.review()
        self.progressed()

    def _unsolved(self) -> Iterator[tuple[Document, int]]:
        """Yield each document and page number that is still to be solved."""
        for document in self._documents:
            work = document.committed
            unsolved = [] if work.awaits_links else work.unsolved
            yield from ((document, n) for n in unsolved if not self.is_stuck(work.pages[n]))

    def _unlinked(self) -> Iterator[Document]:
        """Yield each document whose pages are all solved, and are still to be linked."""
        for document in self._documents:
            work = document.committed
            if work.awaits_links and work is not self._unlinkable.get(document):
                yield document

    def _task(self, document: Document, work: Work, index: int, cache: PageCache | None) -> Task:
        picture = cache.picture if cache else None
        page = work.pages.get(index) or work.blank_page(picture.shape if picture else (1, 1), "")
        assistant = cache.assistants.get(self.model or "") if cache else None
        source = picture or document.store.image
        # A page that is not in memory is encoded as it is solved.
        awaits = page.needs_pixels and (self.paused or bool(self.model and cache and not assistant))
        locked, regions = work.locked, document.regions
        return Task(source, index, page, locked, regions, self.model, assistant, awaits)

    def _request_shown(self) -> None:
        """Send the page on screen to the solver's thread, unless it has it as it is."""
        image, old = self._image, self._request
        if image is None:
            if old is not None:
                self._request = None
                self._runner.replace(_SOLVER, lambda _: self._thread.keep([]))
            return
        document, cache = image.document, image.shown
        task = self._task(document, document.work, image.index, cache)
        request = _Request(task, self._sight, document.history.dragging, self._holds_k)
        if (old and old[1:] == request[1:] and old.task.is_like(task)) or self.is_stuck(task.page):
            return
        self._request, revision, reduce = request, document.history.revision, not cache.pyramid
        kept = [cache.picture, *(order.cache.picture for order in self._orders)]

        def if_shown(listeners: Callable[..., None], *arguments: object) -> None:
            if self._image is image and image.shown is cache:
                listeners(*arguments)

        def serve(job: Job) -> Page | None:
            self._thread.keep(kept)
            if reduce:
                job.post(self._take_pyramid, cache, screen_pyramid(cache.picture))
            return self._thread.serve(
                job,
                *request,
                lambda page: job.post(if_shown, self.previewed, page, revision),
                lambda views: job.post(if_shown, self.inspected, views),
            )

        self._stop_foreseeing()
        if self._background:
            self._background.cancel()
        take, fail = partial(self._take, document, task), partial(self._fail, task)
        self._runner.replace(_SOLVER, serve, take, fail)

    def _finish_next(self) -> None:
        """Solve one page that is not on screen, unless the user is in the middle of a stroke."""
        image = self._image
        if self._background or (image and image.document.history.dragging):
            return
        shown = image.document.work.pages.get(image.index) if image else None
        ordered = [order.page for order in self._orders]
        tasks = [
            (o.document, self._task(o.document, o.work, o.cache.picture.page, o.cache))
            for o in self._orders
        ]
        for document, index in self._unsolved():
            if not any(document.committed.pages[index] is page for page in (shown, *ordered)):
                tasks.append((document, self._task(document, document.committed, index, None)))
                break
        for document, task in tasks:
            if task.page is not shown and not task.awaits_assistant:
                take, fail = partial(self._take, document, task), partial(self._fail, task)
                job = self._runner.start(_SOLVER, partial(self._thread.finish, task), take, fail)
                self._background = job
                job.ended.add(self._end_background)
                return

    def _link_next(self) -> None:
        """Link one stack. A change to its work stops that, and a drag puts it off."""
        if self._linking:
            document, work, job = self._linking
            if document.work is not work:
                job.cancel()
            return
        if (due := next((d for d in self._unlinked() if not d.history.dragging), None)) is None:
            return
        document, work, regions = due, due.committed, due.regions

        def link(job: Job) -> Work:
            job.rest(_LINKING_PAUSE)
            from ..document.linking import linked  # loads SciPy

            return linked(work, regions, job.cancelled)

        def take(linked: Work) -> None:
            if not document.history.dragging:  # a stroke under way is for an id that may change
                document.accept_links(work, linked)

        def fail(error: BaseException) -> None:
            self._unlinkable[document] = work
            self.failed(error, False)

        def end() -> None:
            self._linking = None
            self._move_on()

        self._linking = document, work, self._runner.start(_LINKER, link, take, fail)
        self._linking[2].ended.add(end)

    def _end_background(self) -> None:
        self._background = None
        if not self._orders:  # let go of the pages that were left
            kept = [self._image.shown.picture] if self._image else []
            self._runner.start(_SOLVER, lambda _: self._thread.keep(kept))
        self._move_on()

    def _take(self, document: Document, task: Task, solved: Page | None) -> None:
        """Put a solved page into its document, and fill the orders that waited for it."""
        if solved is not None:
            orders = self._withdraw(task.page)
            document.accept(task.index, task.page, solved)
            for order in orders:
                order.then(order.work.with_solved(task.index, solved))
            self._move_on()

    def _fail(self, task: Task, error: BaseException) -> None:
        """Report an error, and set the page aside so that it is not tried for ever."""
        self.failed(error, task.assistant is not None)
        if task.model == self.model:  # or else the model was given up, and the page is tried again
            held = [page for each in self._documents for page in each.work.pages.values()]
            self._stuck = [task.page, *filter(self.is_stuck, held)]
            for order in self._withdraw(task.page):
                order.then(None)
        self._move_on()

    def _withdraw(self, page: Page) -> list[_Order]:
        """Remove and return the orders for a page."""
        orders = [order for order in self._orders if order.page is page]
        self._orders = [order for order in self._orders if order.page is not page]
        return orders

    def _take_pyramid(self, cache: PageCache, pyramid: "Pyramid") -> None:
        cache.pyramid = cache.pyramid or pyramid
        self.progressed()

    def _encode_next(self) -> None:
        """Encode a page whose mask is waited for, or else the one on screen, or else the next."""
        if (model := self.model) is None:
            return
        shown = self._image and self._image.shown
        caches = *(order.cache for order in self._orders), shown, self.upcoming
        cache = next((each for each in caches if each and model not in each.assistants), None)
        if cache is self._encoding:
            return
        self._encoding = cache
        if cache is None:
            self._runner.cancel(_ENCODER)
            return

        def encode(job: Job) -> "Predictor":
            return encoded(cache.picture, model, job.cancelled)

        def take(predictor: "Predictor") -> None:
            cache.assistants = {model: predictor}
            self._move_on()

        self._runner.replace(_ENCODER, encode, take, lambda error: self.failed(error, True))
