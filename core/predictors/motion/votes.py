"""Which side a pixel resembles: kernel densities over labelled pixels of another page."""

import numpy as np

from ...arrays import Array
from ...kernel import kernel

_GOLDEN_ANGLE = np.pi * (3 - np.sqrt(5))


def spiral(count: int, radius: float) -> Array:
    """(count, 2) whole offsets within `radius`, which lie denser towards the middle."""
    turns = np.arange(count)
    radii = radius * (turns / count) ** 0.75
    angles = turns * _GOLDEN_ANGLE
    return np.rint(radii[:, None] * np.column_stack([np.sin(angles), np.cos(angles)])).astype(
        np.int32
    )


@kernel
def densities(own: Array, places: Array, features: Array, share: Array, offsets: Array) -> Array:
    """(4, n): for n pixels, the summed likeness of object and background, and their counts.

    `own` is their (n, D) features and `places` their (n, 2) rows and columns in another page,
    which has (h, w, D) `features` and the object's (h, w) `share`. Features are in units of
    the kernel's width, and its tails are heavy.
    """
    height, width, depth = features.shape
    sums = np.empty((4, len(own)), np.float32)
    for i in range(len(own)):
        inside = total = count = np.float32(0)
        for k in range(len(offsets)):
            y = np.uint32(min(max(places[i, 0] + offsets[k, 0], 0), height - 1))
            x = np.uint32(min(max(places[i, 1] + offsets[k, 1], 0), width - 1))
            distance = np.float32(1)
            for d in range(depth):
                distance += (own[i, d] - features[y, x, d]) ** 2
            likeness = np.float32(1) / (distance * distance * distance)
            inside += likeness * share[y, x]
            total += likeness
            count += share[y, x]
        sums[0, i], sums[1, i] = inside, max(total - inside, 0)
        sums[2, i], sums[3, i] = count, len(offsets) - count
    return sums
