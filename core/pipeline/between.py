"""A page between two key pages, from what was carried to it from each."""

import numpy as np

from ..masks.runs import Runs
from ..predictors.motion.tracker import signed_distance
from .contested import settled
from .tracks import Carried


def blended(
    first: Runs, last: Runs, ahead: Carried, behind: Carried, share: float, slices: bool
) -> Carried:
    labels, masks = sorted({*first.areas, *last.areas}), []
    for label in labels:
        a, b = (each.labels.only(label).mapped(np.sign) for each in (ahead, behind))
        if not a.where(b):
            masks.append(a if share < 0.5 else b)
            continue
        box = a.box.joined(b.box).grown(1, a.shape)
        depths = [signed_distance(each.crop(box) != 0) for each in (a, b)]
        masks.append(
            Runs.from_dense((1 - share) * depths[0] + share * depths[1] > 0).placed(a.shape, box)
        )
    return Carried(settled(masks, first.shape).mapped(np.array([0, *labels]).take), False)
