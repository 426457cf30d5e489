"""The paper's four measures of a mask against the truth."""

import math
from typing import NamedTuple

import numpy as np
from scipy.ndimage import distance_transform_edt

from ..arrays import Bools, Numbers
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


def score(mask: Numbers, truth: Numbers) -> Scores:
    """Score an (H, W) `mask` against the `truth`. Any value of `mask` but 0 is the object."""
    found, wanted = _scored_sets(mask, truth)
    wrong = np.count_nonzero(found ^ wanted)
    overlap = _overlap(found, wanted)
    return Scores(
        error_rate=float(wrong / (np.count_nonzero(truth != UNSCORED) or 1)),
        f1=2 * overlap / (1 + overlap),
        jaccard=overlap,
        hausdorff=modified_hausdorff(found, wanted),
    )


def jaccard(mask: Numbers, truth: Numbers) -> float:
    """Return intersection over union on the scored pixels, and 1 when both are empty."""
    return _overlap(*_scored_sets(mask, truth))


def modified_hausdorff(first: Bools, second: Bools) -> float:
    """Return the larger of the two mean distances from one boolean set of pixels to the other.

    With only one set empty it is the image's diagonal, so that a mean over images stays finite.
    """
    if not (first.any() and second.any()):
        return math.hypot(*first.shape) if first.any() or second.any() else 0.0
    window = Runs.from_dense(first | second).box.slices
    first, second = first[window], second[window]
    return max(_mean_distance(first, second), _mean_distance(second, first))


def _scored_sets(mask: Numbers, truth: Numbers) -> tuple[Bools, Bools]:
    """Return the object's pixels in the mask and in the truth, without the UNSCORED ones."""
    if mask.shape != truth.shape:
        raise InputError(f"the mask has shape {mask.shape}, but the truth has {truth.shape}")
    return (mask != 0) & (truth != UNSCORED), truth == OBJECT


def _overlap(found: Bools, wanted: Bools) -> float:
    union = np.count_nonzero(found | wanted)
    return float(np.count_nonzero(found & wanted) / union) if union else 1.0


def _mean_distance(sources: Bools, targets: Bools) -> float:
    """Return the mean distance from the pixels of `sources` to the nearest of `targets`."""
    rows, columns = np.nonzero(sources & ~targets)  # the others are at distance 0
    if not len(rows):
        return 0.0
    y, x = distance_transform_edt(~targets, return_distances=False, return_indices=True)
    distances = np.hypot(y[rows, columns] - rows, x[rows, columns] - columns)
    return float(distances.sum() / np.count_nonzero(sources))
