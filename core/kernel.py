"""The one way in which this package compiles a function."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile on first call, keep the result on disk, and free the GIL while running.

    Never `parallel=True`: numba's default threading layer aborts when two threads enter it.
    """
    compiler = partial(numba.njit, nogil=True, error_model="numpy", fastmath=_FAST_MATH)
    # With nowhere of its own to write, each run compiles afresh. A cache in a shared folder would
    # let other users plant code.
    with suppress(RuntimeError):
        return cast(Function, compiler(cache=True)(function))
    return cast(Function, compiler()(function))


# Enough to vectorise sums, while NaN and infinity keep their meaning.
_FAST_MATH = {"arcp", "contract", "nsz", "reassoc"}
