"""Log-odds of the object, from kernel densities over the labelled pixels of another page."""

import numpy as np
from numpy.typing import NDArray

from ...arrays import Floats, Int32s, Reals
from ...kernel import kernel

_GOLDEN_ANGLE = np.pi * (3 - np.sqrt(5))
# The odds that a colour which neither side has shown is background, as an occluder's would be.
_NOVELTY = 5


def spiral(count: int, radius: float) -> Int32s:
    """Return (count, 2) pixel offsets on a spiral of `radius`, denser towards its middle."""
    turns = np.arange(count)
    radii, angles = radius * (turns / count) ** 0.75, turns * _GOLDEN_ANGLE
    return np.rint(radii * [np.sin(angles), np.cos(angles)]).T.astype(np.int32, order="C")


def votes(
    own: Reals, places: Reals, features: Reals, share: Floats, offsets: Int32s, floor: float
) -> Floats:
    """Return the log-odds that each of n pixels is the object, judged by a labelled page.

    Each pixel is compared with samples from around its own place on that page. A sample votes for
    the object or the background, whichever it belongs to, and the more so the more alike they are.

    Parameters
    ----------
    own : (n, D) array
        The pixels' features, in units of the density kernel's width.
    places : (n, 2) array
        The rows and columns on the labelled page that correspond to the pixels.
    features, share : (h, w, D) and (h, w) arrays
        The labelled page's features, and the part of each of its pixels that the object covers.
    offsets : (m, 2) array
        Where the samples lie, relative to each place.
    floor : float
        A vote that both sides get anyway, so that a pixel unlike any sample has finite odds. A
        sample with equal features has a vote of 1.
    """
    own, features, share = (np.ascontiguousarray(a, np.float32) for a in (own, features, share))
    sums = np.empty((2, len(own)), np.float32)
    nearest = np.rint(places).astype(np.int32, order="C")
    scratch = np.empty(len(offsets), np.uint32), np.empty(len(offsets), np.float32)
    _densities(
        own, nearest, features.reshape(share.size, -1), share, offsets.T.copy(), *scratch, sums
    )
    inside, outside = sums.clip(0)
    return np.log((inside + floor) / (outside + _NOVELTY * floor))


@kernel
def _densities(
    own: Floats,
    places: Int32s,
    features: Floats,
    share: Floats,
    offsets: Int32s,
    samples: NDArray[np.uint32],
    distances: Floats,
    sums: Floats,
) -> None:
    """Fill the two rows of `sums` with the densities of the object and of the rest.

    `features` has a row for each pixel, and `offsets` a column for each sample. `samples` and
    `distances` are scratch for one pixel's samples, over which each inner loop is vectorised.
    """
    (height, width), shares = share.shape, share.flat
    for i in range(len(own)):
        row, column = places[i, 0], places[i, 1]
        for k in range(len(samples)):
            y = min(max(row + offsets[0, k], 0), height - 1)
            samples[k] = y * width + min(max(column + offsets[1, k], 0), width - 1)
            distances[k] = 1
        for d in range(own.shape[1]):
            value = own[i, d]
            for k in range(len(samples)):
                step = value - features[samples[k], d]
                distances[k] += step * step
        inside = total = np.float32(0)
        for k in range(len(samples)):
            likeness = np.float32(1) / (distances[k] * distances[k] * distances[k])
            inside += likeness * shares[samples[k]]
            total += likeness
        sums[0, i], sums[1, i] = inside, total - inside
