"""Making one label picture from masks that may overlap."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from ..masks.runs import Runs


def resolve_overlaps(masks: Sequence[Runs], shape: tuple[int, int]) -> Runs:
    """Return the label picture that has i + 1 on `masks[i]`.

    A pixel in several masks goes to the one whose uncontested pixels are nearest.
    """
    labels = Runs.empty(shape)
    for number, mask in enumerate(masks, start=1):
        contested = labels.clipped(mask.box).where(mask)
        if contested:
            box = contested.box.grown(2, shape)
            mine, theirs = mask.crop(box) != 0, np.isin(labels.crop(box), list(contested.areas))
            gaps = [
                ndimage.distance_transform_edt(~own) if own.any() else np.full(own.shape, np.inf)
                for own in (mine & ~theirs, theirs & ~mine)
            ]
            mask = mask.unless(Runs.from_dense(theirs & (gaps[1] <= gaps[0])).placed(shape, box))
        labels = mask.times(number).over(labels)
    return labels
