"""The parts of an image that SAM encodes: all of it, and closer crops where that is too coarse."""

import math
from collections.abc import Iterator

from ...arrays import Box

# SAM sees nearly every pixel of an image whose side is below this, so a closer encoding would not
# be worth a second's wait.
_LARGE = 1600
_SMALLEST = 320  # pixels along a crop's side, below which enlarging shows SAM nothing new
_STEPS = 4  # a crop moves in steps of its side over this, so that nearby objects share one


def crops_round(box: Box, shape: tuple[int, int]) -> Iterator[Box]:
    """Yield the whole image, then ever smaller crops that hold `box`. Each halves the side."""
    yield Box(0, 0, *shape)
    side = math.isqrt(math.prod(shape)) // 2
    while side >= _SMALLEST and math.prod(shape) > _LARGE**2:
        (top, bottom), (left, right) = (
            _span(start, end, side, limit)
            for start, end, limit in zip(box[:2], box[2:], shape, strict=True)
        )
        if (crop := Box(top, left, bottom, right)).joined(box) != crop:
            return
        yield crop
        side //= 2


def _span(start: int, end: int, side: int, limit: int) -> tuple[int, int]:
    """Return the ends of a span of `side` on the grid of steps, centred on `start` to `end`."""
    step = side // _STEPS
    first = max(min(round((start + end - side) / 2 / step) * step, limit - side), 0)
    return first, min(first + side, limit)
