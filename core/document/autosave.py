"""Saving on a thread of its own, so that no edit waits for the disk."""

import threading
import time
from collections.abc import Callable

from ..errors import InputError
from .store import Store
from .work import Work

# Seconds for which an edit waits for its mask. After that it is saved without one, so that a slow
# solver cannot cost a stroke.
PATIENCE = 0.3


class Autosave:
    """Writes the newest work of each image.

    After each attempt `report` is called on the saving thread, with the failure or with None.
    """

    def __init__(self, report: Callable[[Store, InputError | None], None]) -> None:
        self._report = report
        self._pending: dict[Store, tuple[float, Work, bool]] = {}
        self._changed = threading.Condition()
        self._writing = self._closed = False
        self._hurrying = 0
        self._thread = threading.Thread(target=self._run, name="autosave", daemon=True)
        self._thread.start()

    def save(self, store: Store, work: Work, *, take_over: bool = False) -> None:
        """Returns at once. Call it after every edit, and again when the mask is finished."""
        with self._changed:
            waiting = self._pending.get(store)
            due = time.monotonic() + PATIENCE if work.unsolved and not waiting else 0.0
            self._pending[store] = due, work, take_over or bool(waiting and waiting[2])
            self._changed.notify_all()

    def flush(self) -> None:
        """Wait until everything handed over has been written, or has failed."""
        with self._changed:
            self._hurrying += 1
            self._changed.notify_all()
            self._changed.wait_for(lambda: not (self._pending or self._writing))
            self._hurrying -= 1

    def close(self) -> None:
        self.flush()
        with self._changed:
            self._closed = True
            self._changed.notify_all()
        self._thread.join()

    def _run(self) -> None:
        while self._write_next():
            pass

    def _write_next(self) -> bool:
        with self._changed:
            self._changed.wait_for(lambda: self._pending or self._closed)
            if self._closed:
                return False
            store = min(self._pending, key=lambda store: self._pending[store][0])
            delay = self._pending[store][0] - time.monotonic()
            if delay > 0 and not self._hurrying:
                self._changed.wait(delay)
                return True
            _, work, take_over = self._pending.pop(store)
            self._writing = True
        try:
            self._report(store, _attempt(store, work, take_over))
        finally:
            with self._changed:
                self._writing = False
                self._changed.notify_all()
        return True


def _attempt(store: Store, work: Work, take_over: bool) -> InputError | None:
    try:
        store.save(work, take_over=take_over)
    except InputError as error:
        return error
    except Exception as error:  # if this thread ended, nothing more would be saved, unnoticed
        return InputError(f"{store.path}: cannot be saved ({error!r})")
    return None
