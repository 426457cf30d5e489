"""The things that get a row each in the measurements."""

import numpy as np
from scipy import ndimage
from skimage.morphology import local_maxima, reconstruction
from skimage.segmentation import watershed

from ..arrays import Array
from ..io.datasets.sample import Counting
from ..masks.regions import connected_regions, each_label
from ..masks.runs import Runs

# A clump is split at a neck that is narrower than the bodies on both sides by this much, in pixels
# and as a share of the clump's radius. Less would split single cells at a bump in their outline.
_NECK_PIXELS, _NECK_SHARE = 0.5, 0.05
_WORKING_SIDE = 600  # pixels, beyond which the search for necks takes seconds
_SMOOTHING = 1.0  # pixels, to take the staircase out of the distances


def measured_regions(mask: Runs, counting: Counting) -> Runs:
    """The objects or else their separate regions numbered from 1."""
    if counting is Counting.OBJECTS:
        return mask
    regions = connected_regions(mask, diagonal=False)  # cells that meet at a corner are two
    return split_touching(regions) if counting is Counting.SPLIT_CLUMPS and regions else regions


def split_touching(regions: Runs) -> Runs:
    """Cut each region along the necks between its round parts."""
    pieces, count = [], 0
    for _, box, inside in each_label(regions):
        parts = _parts(inside)
        rows, lefts, rights, values = Runs.from_dense(parts).spans
        pieces.append(
            np.array([rows + box.top, lefts + box.left, rights + box.left, values + count])
        )
        count += int(parts.max())
    spans = np.concatenate(pieces, axis=1)
    return Runs.from_spans(regions.shape, *spans[:, np.lexsort(spans[1::-1])])


def _parts(inside: Array) -> Array:
    """Numbered from 1. A large region's necks are found on a reduced copy."""
    step = min(inside.shape) // _WORKING_SIDE + 1
    parts = _basins(inside[::step, ::step])
    if step == 1 or parts.max() < 2:
        return parts if step == 1 else inside
    nearest = ndimage.distance_transform_edt(
        parts == 0, return_distances=False, return_indices=True
    )
    parts = parts[tuple(nearest)].repeat(step, 0).repeat(step, 1)
    return np.where(inside, parts[: inside.shape[0], : inside.shape[1]], 0)


def _basins(inside: Array) -> Array:
    padded = np.pad(inside, 1)
    depth = ndimage.gaussian_filter(ndimage.distance_transform_edt(padded), _SMOOTHING)
    levelled = reconstruction(depth - max(_NECK_PIXELS, _NECK_SHARE * depth.max()), depth)
    cores, count = ndimage.label(local_maxima(levelled) & padded, np.ones((3, 3)))
    if count < 2:
        return inside
    parts: Array = watershed(-depth, cores, mask=padded, connectivity=2)[1:-1, 1:-1]
    return parts
