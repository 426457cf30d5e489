"""Placing the border between two classes at half the height of the step between them.

Strokes seldom lie on a rim, so the trees put a border anywhere on its slope, and further out on a
bright object than on a dim one. The levels on its two sides say where it belongs.
"""

import numpy as np

from ..arrays import Box, Floats, Int32s, Int64s
from ..cut.pixels import best_labels
from ..image.blur import blur
from ..image.sampling import interpolate
from ..kernel import kernel

_BAND_SIGMA = 2.0  # pixels; a border can move by twice this
_PURE = 0.98  # the share of one class round a pixel, above which it lies on no border
_BLOCK = 4  # pixels; the level on each side is averaged over squares of this side, then blurred
_EVEN_ODDS = 15  # the squared step, in variances, whose evidence equals a sure vote of the trees
_MOST_EVIDENCE = 100
# A variance, for each unit of the squared step, that is added to each side's own. It keeps a border
# between even sides at half height, and lets that of a mottled object lie a little further out.
_SHARED_VARIANCE = 0.04
_TINY = 1e-9


def border_evidence(labels: Int32s, classes: int, guide: Floats) -> tuple[Int64s, Floats, Floats]:
    """Weigh each pixel near a border of the (h, w) `labels` against the levels on its two sides.

    Returns the flat indices of those n pixels, their (classes, n) evidence from the (h, w) `guide`,
    and each one's nearness to the border from 0 to 1. The evidence is decisive at a clean step, and
    vanishes where the two classes differ only in texture.
    """
    masks = np.arange(classes, dtype=np.int32)[:, None, None] == labels
    near = blur(masks.astype(np.float32), _BAND_SIGMA)
    band = np.flatnonzero(near.max(axis=0) < _PURE)
    shares, pixels = near.reshape(classes, -1).take(band, axis=1), np.arange(len(band))
    own = best_labels(shares)[0]
    nearness = np.minimum(4 * (1 - shares[own, pixels]), 1)
    shares[own, pixels] = -1
    sides = np.array([own, best_labels(shares)[0]]) * len(band) + pixels
    levels, variances = (each.take(sides) for each in _levels(near, labels, guide, band))
    step = levels[0] - levels[1]
    squared = step * step + _TINY
    spreads = np.sqrt(variances + _SHARED_VARIANCE * squared)
    height = (guide.take(band) - levels[1]) * step / squared - spreads[1] / spreads.sum(axis=0)
    clarity = (step * step / (_EVEN_ODDS * np.sqrt(variances[0] * variances[1]) + _TINY)) ** 2
    lead = height.clip(-0.5, 0.5) * np.minimum(clarity, _MOST_EVIDENCE)
    evidence = np.zeros_like(shares)
    evidence.put(sides, [lead, -lead])
    return band, evidence, nearness


def _levels(near: Floats, labels: Int32s, guide: Floats, band: Int64s) -> tuple[Floats, Floats]:
    """Return the (classes, n) mean and variance of `guide` in each class round the `band`'s pixels.

    `near` is each class's blurred mask.
    """
    sums = np.zeros((3 * len(near), *Box(0, 0, *guide.shape).reduced(_BLOCK).shape), np.float32)
    _add_moments(near, labels, guide, sums)
    moments = np.empty((len(sums), len(band)), np.float32)
    ys, xs = ((each + 0.5) / _BLOCK - 0.5 for each in np.divmod(band, guide.shape[1]))
    interpolate(blur(sums, 1), ys, xs, moments)
    weight = moments[::3] + 1e-30
    mean = moments[1::3] / weight
    return mean, np.maximum(moments[2::3] / weight - mean * mean, 0)


@kernel
def _add_moments(near: Floats, labels: Int32s, guide: Floats, sums: Floats) -> None:
    """Add up the weight, the values and the squares of each class's pixels, block by block.

    A pixel weighs the 16th power of its class's share round it, which leaves out the slope.
    """
    for y in range(guide.shape[0]):
        for x in range(guide.shape[1]):
            label, value, row, column = labels[y, x], guide[y, x], y // _BLOCK, x // _BLOCK
            weight = near[label, y, x]
            for _ in range(4):
                weight *= weight
            sums[3 * label, row, column] += weight
            sums[3 * label + 1, row, column] += weight * value
            sums[3 * label + 2, row, column] += weight * value * value
