"""Parts of a matte side by side, which pays since NumPy releases the interpreter's lock."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple, TypeVar

from ..workers import worker_count

_Part = TypeVar("_Part")
_Result = TypeVar("_Result")
_MOST_THREADS = 4


class Threads(NamedTuple):
    """Maps a function over parts on a few threads, and can be cancelled between their results."""

    check: Callable[[], None]  # raises to cancel, and is called only on the caller's thread

    def map(self, function: Callable[[_Part], _Result], parts: Iterable[_Part]) -> list[_Result]:
        pool, results = ThreadPoolExecutor(worker_count(_MOST_THREADS)), []
        try:
            for result in pool.map(function, parts):
                self.check()
                results.append(result)
        finally:
            pool.shutdown(cancel_futures=True)
        return results
