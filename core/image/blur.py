"""A Gaussian blur that equals SciPy's with reflected borders, several times faster."""

import numpy as np

from ..arrays import Array
from ..kernel import kernel

_TRUNCATE = 4  # standard deviations, as in SciPy


def blur(planes: Array, sigma: float) -> Array:
    """Blur each of the float32 (C, H, W) `planes`."""
    radius = int(_TRUNCATE * sigma + 0.5)
    if radius == 0:
        return planes
    taps = np.exp(-0.5 * (np.arange(radius + 1) / sigma) ** 2)
    return _convolve(planes, (taps / (2 * taps.sum() - 1)).astype(np.float32))


@kernel
def _reflect(index: int, size: int) -> int:
    index %= 2 * size
    return index if index < size else 2 * size - 1 - index


@kernel
def _convolve(planes: Array, taps: Array) -> Array:
    channels, height, width = planes.shape
    radius = len(taps) - 1
    blurred = np.empty_like(planes)
    padded = np.empty(width + 2 * radius, np.float32)
    row = padded[radius : radius + width]
    for c in range(channels):
        for y in range(height):
            _scale(row, planes[c, y], taps[0])
            for t in range(1, radius + 1):
                above, below = _reflect(y - t, height), _reflect(y + t, height)
                _add_pair(row, planes[c, above], planes[c, below], taps[t])
            for t in range(1, radius + 1):
                padded[radius - t] = row[_reflect(-t, width)]
                padded[radius + width - 1 + t] = row[_reflect(width - 1 + t, width)]
            _scale(blurred[c, y], row, taps[0])
            for t in range(1, radius + 1):
                _add_pair(blurred[c, y], padded[radius - t :], padded[radius + t :], taps[t])
    return blurred


@kernel
def _scale(out: Array, row: Array, tap: float) -> None:
    for x in range(len(out)):
        out[x] = tap * row[x]


@kernel
def _add_pair(out: Array, first: Array, second: Array, tap: float) -> None:
    for x in range(len(out)):
        out[x] += tap * (first[x] + second[x])
