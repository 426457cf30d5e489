"""Bilinear interpolation at scattered points."""

import numpy as np
from numpy.typing import NDArray

from ..arrays import Doubles, Floats, Reals
from ..kernel import kernel


def interpolate(grid: Reals, ys: Doubles, xs: Doubles, out: Floats, *, planar: bool = True) -> None:
    """Sample an (n, h, w) `grid` at the points `ys`, `xs`, clamped to its edges.

    The values go to the (n, points) `out`. If not `planar`, the grid is (h, w, n).
    """
    values = np.ascontiguousarray(grid, np.float32).ravel()
    height, width = grid.shape[1:] if planar else grid.shape[:2]
    plane, pixel = (height * width, 1) if planar else (1, len(out))
    corner, (down, across) = np.empty(len(ys), np.uint32), np.empty((2, len(ys)), np.float32)
    _sample(values, height, width, plane, pixel, ys, xs, corner, down, across, out)


@kernel
def _sample(
    values: Floats,
    height: int,
    width: int,
    plane: int,
    pixel: int,
    ys: Doubles,
    xs: Doubles,
    corner: NDArray[np.uint32],
    down: Floats,
    across: Floats,
    out: Floats,
) -> None:
    """Fill `out` from the flat `values`, in which `plane` and `pixel` are the strides.

    `corner`, `down` and `across` are scratch: each point's top left pixel and its offset from that.
    """
    below, right = np.uint64((height > 1) * width * pixel), np.uint64((width > 1) * pixel)
    for i in range(len(ys)):
        y, x = min(max(ys[i], 0.0), height - 1.0), min(max(xs[i], 0.0), width - 1.0)
        top, left = np.int64(min(y, height - 1.5)), np.int64(min(x, width - 1.5))
        corner[i], down[i], across[i] = (top * width + left) * pixel, y - top, x - left
    for n in range(len(out)):
        own = values[n * plane :]
        for i in range(len(ys)):
            upper, lower = own[corner[i]], own[corner[i] + below]
            upper += across[i] * (own[corner[i] + right] - upper)
            lower += across[i] * (own[corner[i] + below + right] - lower)
            out[n, i] = upper + down[i] * (lower - upper)
