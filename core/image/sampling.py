"""Bilinear interpolation at scattered points."""

import numpy as np

from ..arrays import Array
from ..kernel import kernel


@kernel
def interpolate(grid: Array, ys: Array, xs: Array, rows: Array, first: int) -> None:
    """Sample a float32 (h, w, n) `grid` at the float64 points `ys`, `xs`, clamped to its edges.

    Point i's values go to `rows[i, first:first + n]`.
    """
    height, width, count = grid.shape
    for i in range(len(ys)):
        y, x = min(max(ys[i], 0.0), height - 1.0), min(max(xs[i], 0.0), width - 1.0)
        top, left = np.uint32(y), np.uint32(x)
        down, across = np.float32(y - top), np.float32(x - left)
        bottom, right = np.uint32(top + (down > 0)), np.uint32(left + (across > 0))
        for n in range(count):
            upper, lower = grid[top, left, n], grid[bottom, left, n]
            upper += across * (grid[top, right, n] - upper)
            lower += across * (grid[bottom, right, n] - lower)
            rows[i, np.uint32(first + n)] = upper + down * (lower - upper)
