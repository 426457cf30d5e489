"""Splitting clumps of round things, by a watershed on the distance to their edge."""

import numpy as np
from scipy import ndimage
from skimage.morphology import local_maxima, reconstruction
from skimage.segmentation import watershed

from ..arrays import Bools, Integers
from ..errors import Cancelled, Stop
from .regions import each_label
from .runs import Runs

# A clump is split at a neck that is narrower than the bodies on both sides by this much, in pixels
# and as a share of the clump's radius. Less would split single cells at a bump in their outline.
_NECK_PIXELS, _NECK_SHARE = 0.5, 0.05
_EAGERNESS_RANGE = 64  # how many times deeper a neck must be at eagerness 0 than at 1
_WORKING_SIDE = 600  # pixels, beyond which the search for necks takes seconds
# Work of versions 1 to 3 is split again as it is opened, so these values must stay as they are.
_SMOOTHING = 1.0  # pixels, to take the staircase out of the distances


def split_clumps(regions: Runs, eagerness: float, cancelled: Stop = lambda: False) -> Runs:
    """Cut each region along the necks between its round parts. `eagerness` is from 0 to 1."""
    caution = _EAGERNESS_RANGE ** (0.5 - eagerness)
    pieces, count = [], 0
    for _, box, inside in each_label(regions):
        if cancelled():
            raise Cancelled
        parts = _parts(inside, caution)
        rows, lefts, rights, values = Runs.from_dense(parts).spans
        pieces.append(
            np.array([rows + box.top, lefts + box.left, rights + box.left, values + count])
        )
        count += int(parts.max())
    spans = np.concatenate(pieces, axis=1)
    return Runs.from_spans(regions.shape, *spans[:, np.lexsort(spans[1::-1])])


def _parts(inside: Bools, caution: float) -> Integers | Bools:
    """Number the round parts of one region from 1. A large one is split on a reduced copy.

    `inside` is the region as a boolean array, and `caution` multiplies the least depth of a neck.
    """
    step = min(inside.shape) // _WORKING_SIDE + 1
    parts = _basins(inside[::step, ::step], caution)
    if step == 1 or parts.max() < 2:
        return parts if step == 1 else inside
    nearest = ndimage.distance_transform_edt(
        parts == 0, return_distances=False, return_indices=True
    )
    parts = parts[tuple(nearest)].repeat(step, 0).repeat(step, 1)
    return np.where(inside, parts[: inside.shape[0], : inside.shape[1]], 0)


def _basins(inside: Bools, caution: float) -> Integers | Bools:
    """Number the basins of the distance to the edge of `inside`, whose necks are deep enough."""
    padded = np.pad(inside, 1)
    depth = ndimage.gaussian_filter(ndimage.distance_transform_edt(padded), _SMOOTHING)
    neck = caution * max(_NECK_PIXELS, _NECK_SHARE * depth.max())
    levelled = reconstruction(depth - neck, depth)
    cores, count = ndimage.label(local_maxima(levelled) & padded, np.ones((3, 3)))
    if count < 2:
        return inside
    parts: Integers = watershed(-depth, cores, mask=padded, connectivity=2)[1:-1, 1:-1]
    return parts
