"""The pixels of an image that hold no data, and so belong to no object."""

import numpy as np

from ..arrays import Pixels
from .runs import Runs


def no_data(pixels: Pixels, alpha: bool) -> Runs:
    """Return 1 where (H, W) or (H, W, C) `pixels` are fully transparent, or in a gap of NaN.

    A gap is NaN in every channel, and at least 3 × 3 pixels. Anything smaller is a dead pixel or
    line of a sensor, which should not make a hole in an object.
    """
    image = np.atleast_3d(pixels)
    missing = Runs.from_dense(image[..., -1] == 0) if alpha else Runs.empty(image.shape[:2])
    if image.dtype.kind != "f" or not (gaps := np.isnan(image[..., 0])).any():
        return missing
    gaps &= np.isnan(image[..., : image.shape[2] - alpha]).all(axis=2)
    for combine in (np.logical_and, np.logical_or):  # a morphological opening
        gaps = np.pad(gaps, 1, "edge")
        gaps = combine(combine(gaps[:-2], gaps[1:-1]), gaps[2:])
        gaps = combine(combine(gaps[:, :-2], gaps[:, 1:-1]), gaps[:, 2:])
    return Runs.from_dense(gaps).over(missing)
