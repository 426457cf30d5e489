"""Log-odds of the object, from kernel densities over the labelled pixels of another page."""

import numpy as np

from ...arrays import Floats, Int32s, Reals
from ...kernel import kernel

_GOLDEN_ANGLE = np.pi * (3 - np.sqrt(5))
_NOVELTY = 5  # the odds that a colour seen on neither side is background, as an occluder's is


def spiral(count: int, radius: float) -> Int32s:
    """Return (count, 2) whole offsets within `radius`, which lie denser towards the middle."""
    turns = np.arange(count)
    radii, angles = radius * (turns / count) ** 0.75, turns * _GOLDEN_ANGLE
    return np.rint(radii * [np.sin(angles), np.cos(angles)]).T.astype(np.int32, order="C")


def votes(
    own: Reals, places: Reals, features: Reals, share: Floats, offsets: Int32s, floor: float
) -> Floats:
    """Return the log-odds that each of n pixels is the object, by its likes on another page.

    Parameters
    ----------
    own : (n, D) array
        Their features, in units of the kernel's width.
    places : (n, 2) array
        Their rows and columns on the other page.
    features, share : (h, w, D) and (h, w) arrays
        That page's features, and the object's share of its pixels.
    offsets : (m, 2) array
        Where the samples lie, relative to each place.
    floor : float
        A density added to both sides. One sample with equal features contributes 1.
    """
    own, features, share = (np.ascontiguousarray(a, np.float32) for a in (own, features, share))
    sums = np.empty((2, len(own)), np.float32)
    nearest = np.rint(places).astype(np.int32, order="C")
    _densities(own, nearest, features, share, offsets, sums)
    inside, outside = sums.clip(0)
    return np.log((inside + floor) / (outside + _NOVELTY * floor))


@kernel
def _densities(
    own: Floats, places: Int32s, features: Floats, share: Floats, offsets: Int32s, sums: Floats
) -> None:
    """Fill the two rows of `sums` with the densities of the object and of the rest."""
    height, width, depth = features.shape
    for i in range(len(own)):
        inside = total = np.float32(0)
        for k in range(len(offsets)):
            y = np.uint32(min(max(places[i, 0] + offsets[k, 0], 0), height - 1))
            x = np.uint32(min(max(places[i, 1] + offsets[k, 1], 0), width - 1))
            distance = np.float32(1)
            for d in range(depth):
                step = own[i, d] - features[y, x, d]
                distance += step * step
            likeness = np.float32(1) / (distance * distance * distance)
            inside += likeness * share[y, x]
            total += likeness
        sums[0, i], sums[1, i] = inside, total - inside
