"""Which colours belong to the object and which to the background, place by place."""

from functools import lru_cache

import numpy as np

from ..arrays import Array, Box, Floats

_BINS = 32  # for each of red, green and blue
_SAMPLES = 60_000
_NEAR = 60  # pixels, at which a sample has a quarter of its weight
_CELL = 128  # pixels between the places that have histograms of their own
_UNSEEN = 1e-5  # the share of a colour that no sample has
# Of a sample outside and inside the mask, where that is sure, near hair and under the brush.
_WEIGHTS = np.array([(1, 1), (0.2, 0.005), (0.2, 0.0001)], np.float32)
_BLUR = np.exp(-((np.arange(_BINS) - np.arange(_BINS)[:, None]) ** 2) / 2).round(4)
_BLUR = (_BLUR / _BLUR.sum(axis=0)).astype(np.float32)


class Palette:
    """Colour histograms of both sides of the mask `inside`, from the pixels of `box`.

    `levels` is 0 where the mask is sure, 1 near hair and 2 under the refine brush.
    """

    def __init__(self, pixels: Array, inside: Array, levels: Array, box: Box, scale: float) -> None:
        step = int(np.sqrt(box.shape[0] * box.shape[1] / _SAMPLES)) + 1
        grid = slice(box.top, box.bottom, step), slice(box.left, box.right, step)
        self._cell = _CELL * scale
        self._places = [(n / self._cell).astype(np.float32) for n in np.ogrid[grid]]
        self._bins = (_bins(pixels[grid]) + inside[grid] * _BINS**3).ravel()
        self._weights = _WEIGHTS[levels[grid], inside[grid].astype(int)]
        self._table = lru_cache(128)(self._odds_by_bin)

    def odds(self, pixels: Array, box: Box) -> Floats:
        """The log odds that each pixel in `box` has a colour of the object."""
        bins, odds = _bins(pixels[box.slices]), np.zeros(box.shape, np.float32)
        y, x = ((n / self._cell).astype(np.float32) for n in np.ogrid[box.slices])
        for row in range(int(y.min()), int(y.max()) + 2):
            for column in range(int(x.min()), int(x.max()) + 2):
                share = (1 - np.abs(y - row)).clip(0) * (1 - np.abs(x - column)).clip(0)
                odds += share * self._table(row, column).take(bins)
        return odds

    def _odds_by_bin(self, row: int, column: int) -> Floats:
        squares = (self._places[0] - row) ** 2 + (self._places[1] - column) ** 2
        weights = self._weights / (1 + squares * (_CELL / _NEAR) ** 2) ** 2
        counts = np.bincount(self._bins, weights.ravel(), 2 * _BINS**3).reshape(2, -1)
        shares = (counts / (counts.sum(axis=1, keepdims=True) + 1e-30)).astype(np.float32)
        shares = _BLUR @ (_BLUR @ shares.reshape(2, _BINS, _BINS, _BINS)).swapaxes(1, 2)
        back, front = (shares.swapaxes(1, 2) @ _BLUR.T + _UNSEEN).reshape(2, -1)
        return np.log(front / back)


def _bins(pixels: Array) -> Array:
    red, green, blue = (pixels[..., n] // (256 // _BINS) for n in range(3))
    return (red.astype(np.int32) * _BINS + green) * _BINS + blue
