"""Stopping a command as Ctrl+C does, also when it is terminated or its terminal closes."""

import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_NAMES = ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")  # no system has all four
_DEFAULTS = (signal.SIG_DFL, signal.default_int_handler)


class StopSignals:
    """While this is entered, a signal to stop raises KeyboardInterrupt, so that clean-up runs.

    `received` is the number of the first such signal, or 0.
    """

    def __init__(self) -> None:
        self.received = 0
        self._is_held = False

    def __enter__(self) -> "StopSignals":
        numbers = [getattr(signal, name) for name in _NAMES if hasattr(signal, name)]
        # One that is ignored, as under nohup, stays so. Only the main thread may set handlers.
        self._earlier = {
            number: signal.signal(number, self._stop)
            for number in numbers
            if signal.getsignal(number) in _DEFAULTS
            and threading.current_thread() is threading.main_thread()
        }
        return self

    def __exit__(self, *_: object) -> None:
        for number, handler in self._earlier.items():
            signal.signal(number, handler)

    @contextmanager
    def held(self) -> Iterator[Callable[[], bool]]:
        """Let a signal raise only after the block, which is given a way to ask if one has come."""
        self._is_held = True
        try:
            yield lambda: bool(self.received)
        finally:
            self._is_held = False
        if self.received:
            raise KeyboardInterrupt

    def _stop(self, number: int, _: object) -> None:
        self.received = self.received or number
        # A closing terminal and `timeout` signal twice, which must not break off the clean-up.
        if not self._is_held and not isinstance(sys.exception(), KeyboardInterrupt):
            raise KeyboardInterrupt
