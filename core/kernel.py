"""The one way in which this package compiles a function."""

import gc
import logging
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from typing import Any, TypeVar, cast

import numba
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])

# Enough to vectorise sums, while NaN and infinity keep their meaning.
_FAST_MATH = {"arcp", "contract", "nsz", "reassoc"}


def kernel(function: Function) -> Function:
    """Compile with numba on the first call, cache the result on disk, and run without the GIL.

    Every kernel delays the first start, by about 10 ms a line. So a wrapper allocates its arrays
    and always passes the same types, and the kernel has only loops over scalars: `np.zeros`, `**`,
    `reshape` or an assignment to a slice each compile a library of their own.

    Never `parallel=True`: numba's default threading layer aborts when two threads enter it.
    """
    compiler = partial(
        numba.njit, nogil=True, error_model="numpy", fastmath=_FAST_MATH, no_cfunc_wrapper=True
    )
    # With nowhere of its own to write, each run compiles afresh. A cache in a shared folder would
    # let other users plant code.
    with suppress(RuntimeError):
        return cast(Function, compiler(cache=True)(function))
    return cast(Function, compiler()(function))


@cache
def _announce() -> None:
    logging.getLogger(__name__).info("compiling for this computer, which takes a few seconds, once")


class _Compilations(event.Listener):
    """Logs the first compilation in a process, and pauses the garbage collector during each.

    The compiler makes so many objects that collecting would take an eighth of its time. A kernel
    from the cache sends no event.
    """

    def __init__(self) -> None:
        self._was_collecting: list[bool] = []  # a kernel compiles those that it calls

    def on_start(self, _: event.Event) -> None:
        _announce()
        self._was_collecting.append(gc.isenabled())
        gc.disable()

    def on_end(self, _: event.Event) -> None:
        if self._was_collecting.pop():
            gc.enable()


event.register("numba:compile", _Compilations())  # type: ignore[no-untyped-call]
