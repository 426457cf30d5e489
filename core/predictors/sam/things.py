"""Which strokes of one label lie on the same thing.

Asked about two coins at once, SAM answers with the table under them. So strokes are put to it
together only if the things that it sees under them touch.
"""

from collections.abc import Callable

import numpy as np
from scipy import ndimage

from ...arrays import Floats, Int64s
from ...masks.components import Parts
from ...masks.runs import Runs
from ..contract import touch_ups
from .query import MASK_SIDE

_TOUCH = 2  # cells of SAM's masks, across which two things still touch
_CORRECTS = 50  # cells, within which a touch-up corrects a thing rather than marks another
_MOST_THINGS = 64  # each takes a call of the decoder; shorter strokes then join the longest


def separate(strokes: Runs, answer: Callable[[Runs], Floats]) -> list[Runs]:
    """Split `strokes` into groups, one for each thing that they lie on.

    `answer` gives SAM's logits over the whole image for one stroke. It is not called for a stroke
    that lies on a longer one's thing.
    """
    parts = Parts(strokes)
    if (count := len(parts.area)) == 1:
        return [strokes]
    rows, lefts, rights, _ = strokes.spans
    middles = np.column_stack([rows + 0.5, (lefts + rights) / 2]) * MASK_SIDE / strokes.shape
    of_cell, of_part = np.zeros((MASK_SIDE, MASK_SIDE), int), np.zeros(count, int)
    touch_up, _ = touch_ups(parts, float(np.sqrt(np.prod(strokes.shape))))
    things = 0
    for part in np.argsort(-parts.length, kind="stable"):
        cells = tuple(middles[parts.of_span == part].astype(int).T)
        of_part[part] = _thing_under(of_cell, cells, touch_up[part])
        if not of_part[part] and things < _MOST_THINGS:
            things += 1
            found = answer(parts.chosen(np.arange(count) == part)) > 0
            found[cells] = True
            touched = np.setdiff1d(of_cell[found], 0)
            of_part[np.isin(of_part, touched)] = of_part[part] = things
            near = ndimage.maximum_filter(found, 2 * _TOUCH + 1)
            of_cell[near | np.isin(of_cell, touched)] = things
    of_part[of_part == 0] = of_part[parts.length.argmax()]
    return [parts.chosen(of_part == thing) for thing in np.unique(of_part)]


def _thing_under(of_cell: Int64s, cells: tuple[Int64s, ...], touch_up: bool) -> int:
    """Return the thing under a stroke's `cells` or, for a touch-up, one nearby, or else 0."""
    if (under := int(of_cell[cells].max())) or not touch_up:
        return under
    taken = np.argwhere(of_cell)
    distance = np.linalg.norm(taken - np.mean(cells, axis=1), axis=1)
    return int(of_cell[*taken[distance.argmin()]]) if (distance < _CORRECTS).any() else 0
