"""A Gaussian blur that equals SciPy's with reflected borders, several times faster."""

from functools import lru_cache

import numpy as np

from ..arrays import Floats, Int64s
from ..kernel import kernel
from .pixels import read_only

_TRUNCATE = 4  # standard deviations, as in SciPy


def blur(planes: Floats, sigma: float) -> Floats:
    """Blur each of the (C, H, W) `planes` with a standard deviation of `sigma` pixels."""
    radius = int(_TRUNCATE * sigma + 0.5)
    if radius == 0:
        return planes
    taps = np.exp(-0.5 * (np.arange(radius + 1) / sigma) ** 2)
    taps = (taps / (2 * taps.sum() - 1)).astype(np.float32)
    rows, columns = (_reflected(size, radius) for size in planes.shape[1:])
    blurred, padded = np.empty(planes.shape, np.float32), np.empty(len(columns), np.float32)
    _convolve(read_only(planes), taps, rows, columns, padded, blurred)
    return blurred


@lru_cache(maxsize=256)
def _reflected(size: int, radius: int) -> Int64s:
    """Return the indices from −`radius` to `size` + `radius`, mirrored into `range(size)`."""
    index = np.arange(-radius, size + radius) % (2 * size)
    return np.minimum(index, 2 * size - 1 - index)


@kernel
def _convolve(
    planes: Floats, taps: Floats, rows: Int64s, columns: Int64s, padded: Floats, blurred: Floats
) -> None:
    """For each row, filter vertically into `padded`, then horizontally into `blurred`."""
    channels, height, width = planes.shape
    radius = len(taps) - 1
    middle = padded[radius:]
    for c in range(channels):
        for y in range(height):
            for x in range(width):
                middle[x] = taps[0] * planes[c, y, x]
            for t in range(1, radius + 1):
                tap, above, below = taps[t], rows[y + radius - t], rows[y + radius + t]
                for x in range(width):
                    middle[x] += tap * (planes[c, above, x] + planes[c, below, x])
            for t in range(radius):
                padded[t], middle[width + t] = middle[columns[t]], middle[columns[t - radius]]
            for x in range(width):
                blurred[c, y, x] = taps[0] * middle[x]
            for t in range(1, radius + 1):
                tap, left, right = taps[t], padded[radius - t :], padded[radius + t :]
                for x in range(width):
                    blurred[c, y, x] += tap * (left[x] + right[x])
