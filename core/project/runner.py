"""Running work on other threads, and reporting back to the one thread that owns the state."""

import queue
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import partial
from typing import Any, Generic, ParamSpec, TypeVar

from ..errors import Cancelled

Result = TypeVar("Result")
Arguments = ParamSpec("Arguments")
Failed = Callable[[BaseException], object]
POLL_SECONDS = 0.1  # on Windows, an endless wait for a queue cannot be interrupted by Ctrl+C


class Listeners(Generic[Arguments]):
    """The functions that want to hear of one kind of event. Calling it calls them in turn."""

    def __init__(self) -> None:
        self._listeners: list[Callable[Arguments, object]] = []

    def add(self, listener: Callable[Arguments, object]) -> None:
        self._listeners.append(listener)

    def __call__(self, *arguments: Arguments.args, **keywords: Arguments.kwargs) -> None:
        for listener in self._listeners:
            listener(*arguments, **keywords)


class Job:
    """One piece of background work. The owner may cancel it, and the work reports through it.

    Attributes
    ----------
    progressed
        Listeners that the owner's thread calls with the number of steps done, and the total.
    ended
        Listeners that it calls once the job is over, however it went, and after any result.
    """

    def __init__(self, post: Callable[..., None]) -> None:
        self.post = post
        self.progressed: Listeners[[int, int]] = Listeners()
        self.ended: Listeners[[]] = Listeners()
        self.future: Future[Any] = Future()
        self._stop = threading.Event()

    def cancel(self) -> None:
        """Drop the job if it has not started, and otherwise ask it to stop."""
        self._stop.set()
        self.future.cancel()

    def cancelled(self) -> bool:
        return self._stop.is_set()

    def rest(self, seconds: float) -> None:
        """Wait on the job's thread, and raise `Cancelled` as soon as the job is cancelled."""
        if self._stop.wait(seconds):
            raise Cancelled

    def result_of(self, future: Future[Result]) -> Result:
        """Wait on the job's thread for something that the owner will provide."""
        while not wait([future], POLL_SECONDS).done:
            self.rest(0)
        return future.result()

    def progress(self, done: int, total: int) -> None:
        self.post(self.progressed, done, total)


class Runner:
    """Runs a project's jobs in the background. Use it from one thread, the owner.

    Each job names a lane, which is a thread that takes its jobs in turn. Whatever a job reports
    waits until the owner calls `deliver`, so no callback ever runs on another thread.

    Parameters
    ----------
    failed
        Gets the exception of a job that has no `failed` of its own. By default it is raised.
    wake
        Is called on any thread when there is something to deliver. An event loop needs this,
        whereas a command simply calls `wait`.
    """

    def __init__(
        self, failed: Failed | None = None, wake: Callable[[], object] = lambda: None
    ) -> None:
        self.failed, self._wake = failed or _raise, wake
        self.ended: Listeners[[]] = Listeners()  # tells that some job has ended
        self._lanes: dict[str, ThreadPoolExecutor] = {}
        self._jobs: set[Job] = set()
        self._replaceable: dict[str, Job] = {}
        self._reports: queue.SimpleQueue[Callable[[], object]] = queue.SimpleQueue()
        self._closed = False
        self._posting = threading.Lock()  # once `close` has had it, `wake` may be destroyed

    @property
    def busy(self) -> bool:
        """Whether some job has yet to end."""
        return bool(self._jobs)

    def start(
        self,
        lane: str,
        work: Callable[[Job], Result],
        done: Callable[[Result], object] | None = None,
        failed: Failed | None = None,
    ) -> Job:
        """Run `work` after the lane's earlier jobs. Raising `Cancelled` is no failure."""
        job = Job(self.post)
        if self._closed:  # a closing window still gets events, such as the loss of its focus
            return job
        if lane not in self._lanes:
            self._lanes[lane] = ThreadPoolExecutor(1, lane)
        self._jobs.add(job)
        job.future = self._lanes[lane].submit(work, job)
        job.future.add_done_callback(lambda _: self.post(self._end, lane, job, done, failed))
        return job

    def replace(
        self,
        lane: str,
        work: Callable[[Job], Result],
        done: Callable[[Result], object] | None = None,
        failed: Failed | None = None,
    ) -> Job:
        """Start a job, and cancel the last that `replace` started on its lane, result and all."""
        self.cancel(lane)

        def if_wanted(report: Callable[[Any], object] | None, outcome: object) -> None:
            if report and not job.cancelled():
                report(outcome)

        reports = partial(if_wanted, done), partial(if_wanted, failed or self.failed)
        job = self._replaceable[lane] = self.start(lane, work, *reports)
        return job

    def cancel(self, lane: str) -> None:
        """Cancel the job that `replace` last started on a lane."""
        if job := self._replaceable.pop(lane, None):
            job.cancel()

    def post(self, callback: Callable[..., object], *arguments: object) -> None:
        """Have the owner call `callback`. This alone may be called from any thread."""
        with self._posting:
            if not self._closed:
                self._reports.put(partial(callback, *arguments))
                self._wake()

    def deliver(self, timeout: float = 0) -> None:
        """Call the next callback that was posted, if there is one within `timeout` seconds."""
        try:
            report = self._reports.get(timeout=timeout)
        except queue.Empty:
            return
        if not self._closed:
            report()

    def wait(self, until: Callable[[], bool] | None = None) -> None:
        """Deliver reports until a condition holds, or else until every job has ended."""
        while self.busy and not (until and until()):
            self.deliver(POLL_SECONDS)

    def close(self) -> None:
        """Cancel every job without waiting for it. Nothing is reported afterwards."""
        with self._posting:
            self._closed = True
        for job in self._jobs:
            job.cancel()
        self._jobs, self._replaceable = set(), {}
        for lane in self._lanes.values():
            lane.shutdown(wait=False)

    def _end(
        self, lane: str, job: Job, done: Callable[[Any], object] | None, failed: Failed | None
    ) -> None:
        """Hand a job's result or error to the owner, and tell the listeners that it is over."""
        future, job.future = job.future, Future()  # or the job would keep its result alive
        self._jobs.discard(job)
        if self._replaceable.get(lane) is job:
            del self._replaceable[lane]
        try:
            if future.cancelled() or isinstance(error := future.exception(), Cancelled):
                return
            if error is not None:
                (failed or self.failed)(error)
            elif done is not None:
                done(future.result())
        finally:
            job.ended()
            self.ended()


def _raise(error: BaseException) -> None:
    raise error
