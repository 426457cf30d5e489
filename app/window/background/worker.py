"""A thread that runs jobs in turn and reports to the interface thread."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import Any, TypeVar

from PySide6.QtCore import QObject, Qt, Signal

from scribblecut.core.errors import Cancelled

Result = TypeVar("Result")
Failed = Callable[[BaseException], None]


class Worker(QObject):
    """Callbacks run on the interface thread, and never after `close`.

    A job's exception goes to its own `failed`, or else to the worker's. A job that raises
    `Cancelled` reports nothing.
    """

    _posted = Signal(object)

    def __init__(self, parent: QObject, name: str, failed: Failed) -> None:
        super().__init__(parent)
        self._executor = ThreadPoolExecutor(1, name)
        self._failed = failed
        self._unreported: set[Future[Any]] = set()
        self._replaceable: Future[Any] | None = None
        self.closed = False
        self._posted.connect(self._call, Qt.ConnectionType.QueuedConnection)

    @property
    def busy(self) -> bool:
        return bool(self._unreported)

    def add(
        self,
        job: Callable[[], Result],
        done: Callable[[Result], object] | None = None,
        failed: Failed | None = None,
    ) -> Future[Result]:
        if self.closed:  # a closing window still gets events, such as the loss of its focus
            return Future()
        future = self._executor.submit(job)
        self._unreported.add(future)
        future.add_done_callback(lambda ended: self.post(self._report, ended, done, failed))
        return future

    def replace(
        self,
        job: Callable[[], Result],
        done: Callable[[Result], object] | None = None,
        failed: Failed | None = None,
    ) -> None:
        """Add a job in place of the last one added this way, unless that has started."""
        if self._replaceable is not None:
            self._replaceable.cancel()
        self._replaceable = self.add(job, done, failed)

    def post(self, callback: Callable[..., object], *arguments: object) -> None:
        """From any thread."""
        if not self.closed:
            self._posted.emit(partial(callback, *arguments))

    def close(self) -> None:
        """Drop the waiting jobs. One that is running should look at `closed` and stop."""
        self.closed = True
        self._executor.shutdown(wait=False, cancel_futures=True)
        self._unreported.clear()
        self._replaceable = None

    def _call(self, callback: Callable[[], object]) -> None:
        if not self.closed:
            callback()

    def _report(
        self, future: Future[Result], done: Callable[[Result], object] | None, failed: Failed | None
    ) -> None:
        self._unreported.discard(future)
        if future is self._replaceable:
            self._replaceable = None
        if future.cancelled() or isinstance(error := future.exception(), Cancelled):
            return
        if error is not None:
            (failed or self._failed)(error)
        elif done is not None:
            done(future.result())
