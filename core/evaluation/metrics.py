"""The paper's four measures of a mask against the truth."""

import math
from typing import NamedTuple

import numpy as np
from scipy.ndimage import distance_transform_edt

from ..arrays import Array
from ..errors import InputError
from ..masks.runs import Runs

# The values of a truth array, whose background is 0.
OBJECT = 255
UNSCORED = 128


class Scores(NamedTuple):
    error_rate: float
    f1: float
    jaccard: float
    hausdorff: float


def score(mask: Array, truth: Array) -> Scores:
    """Compare two (H, W) arrays. Any value of `mask` but 0 is the object."""
    found, wanted = _scored_sets(mask, truth)
    wrong = np.count_nonzero(found ^ wanted)
    overlap = _overlap(found, wanted)
    return Scores(
        error_rate=float(wrong / (np.count_nonzero(truth != UNSCORED) or 1)),
        f1=2 * overlap / (1 + overlap),
        jaccard=overlap,
        hausdorff=modified_hausdorff(found, wanted),
    )


def jaccard(mask: Array, truth: Array) -> float:
    """Intersection over union on the scored pixels, and 1 when both are empty."""
    return _overlap(*_scored_sets(mask, truth))


def modified_hausdorff(first: Array, second: Array) -> float:
    """The larger of the two mean distances from one boolean set of pixels to the other.

    With only one set empty it is the image's diagonal, so that a mean over images stays finite.
    """
    if not (first.any() and second.any()):
        return math.hypot(*first.shape) if first.any() or second.any() else 0.0
    window = Runs.from_dense(first | second).box.slices
    first, second = first[window], second[window]
    return max(_mean_distance(first, second), _mean_distance(second, first))


def _scored_sets(mask: Array, truth: Array) -> tuple[Array, Array]:
    """The object's pixels in the mask and in the truth, without the UNSCORED ones."""
    if mask.shape != truth.shape:
        raise InputError(f"the mask has shape {mask.shape}, but the truth has {truth.shape}")
    return (mask != 0) & (truth != UNSCORED), truth == OBJECT


def _overlap(found: Array, wanted: Array) -> float:
    union = np.count_nonzero(found | wanted)
    return float(np.count_nonzero(found & wanted) / union) if union else 1.0


def _mean_distance(sources: Array, targets: Array) -> float:
    """The mean, over the pixels of `sources`, of the distance to the nearest of `targets`."""
    rows, columns = np.nonzero(sources & ~targets)  # the others are at distance 0
    if not len(rows):
        return 0.0
    y, x = distance_transform_edt(~targets, return_distances=False, return_indices=True)
    distances = np.hypot(y[rows, columns] - rows, x[rows, columns] - columns)
    return float(distances.sum() / np.count_nonzero(sources))
