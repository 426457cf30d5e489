"""The specks and rims that an object is left with when a part of it is taken away."""

import math

import numpy as np
from scipy import ndimage

from ..masks.components import Parts, touching
from ..masks.runs import Runs

_RIM = 0.02  # of the lost part's side: by so much, two outlines of one thing may differ
_LEAST_RIM = 2  # pixels
_SPECK = 0.03  # of the area of the lost part, or of the largest that is left if that is smaller
_MOST_PIXELS = 512  # along the side of the grid on which rims are found


def crumbs(mask: Runs, lost: Runs, marked: Runs) -> Runs:
    """Return the pixels that should leave `mask` together with `lost`. All of them adjoin it.

    They are thin rims along the lost part, and small pieces that it cuts off. A crumb that holds
    any of the object's `marked` pixels stays.
    """
    left = mask.unless(lost)
    if not left or not lost:
        return Runs.empty(mask.shape)
    rims = _unmarked(_rims(left, lost), marked)
    parts = Parts(left.unless(rims))
    specks = parts.chosen(parts.area < _SPECK * min(lost.area, parts.area.max(initial=0)))
    found = rims.over(_unmarked(specks, marked))
    return touching(found.over(lost), lost).unless(lost) if found else found


def _rims(left: Runs, lost: Runs) -> Runs:
    """Return the pixels of `left` near `lost` that a morphological opening removes.

    A thin part that runs on beyond that neighbourhood, such as a spoke, is no rim.
    """
    width = max(_RIM * math.sqrt(lost.area), _LEAST_RIM)
    box = lost.box.grown(math.ceil(6 * width), lost.shape)
    step = max(min(math.ceil(max(box.shape) / _MOST_PIXELS), int(width)), 1)
    box = box.reduced(step)
    kept, gone = (each.reduced(step).crop(box, dtype=bool) for each in (left, lost))
    side = 2 * round(width / step / 2) + 1
    thin = kept & ~ndimage.maximum_filter(ndimage.minimum_filter(kept, side), side)
    far = ~ndimage.maximum_filter(gone, 3 * side)
    parts, count = ndimage.label(thin, np.ones((3, 3)))
    runs_on = np.bincount(parts[far], minlength=count + 1) > 0
    rims = Runs.from_dense(thin & ~runs_on[parts]).placed(left.reduced(step).shape, box)
    return rims.enlarged(step, left.shape).where(left)


def _unmarked(pieces: Runs, marked: Runs) -> Runs:
    return pieces.unless(touching(pieces, marked)) if pieces and marked else pieces
