"""Which strokes of one label lie on the same thing.

Asked about two coins at once, SAM answers with the table under them. So strokes are put to it
together only if the things that it sees under them touch.
"""

import numpy as np
from scipy import ndimage

from ...arrays import Array
from ...masks.components import Parts
from ...masks.runs import Runs
from ...memo import Memo
from ..contract import touch_ups
from .dialogue import Dialogue
from .lattice import CELLS
from .points import Point, ends_of

_TOUCH = 2  # cells of SAM's masks, across which two things still touch
_CORRECTS = 50  # cells, within which a touch-up corrects a thing rather than marks another
_MOST_GLANCES = 64  # each takes a call of the decoder; shorter strokes then join the longest
_REMEMBERED = 256  # glances of 64 KB each


class Things:
    def __init__(self, dialogue: Dialogue) -> None:
        self._dialogue = dialogue
        self._seen: Memo[Array] = Memo(_REMEMBERED)

    def separate(self, strokes: Runs) -> list[Runs]:
        """`strokes` in groups. One that lies on a longer one's thing needs no question."""
        parts = Parts(strokes)
        if len(parts.area) == 1:
            return [strokes]
        rows, lefts, rights, _ = strokes.spans
        middles = np.column_stack([rows + 0.5, (lefts + rights) / 2]) * CELLS / strokes.shape
        of_cell, of_part = np.zeros((CELLS, CELLS), int), np.zeros(len(parts.area), int)
        touch_up, _ = touch_ups(parts, float(np.sqrt(np.prod(strokes.shape))))
        glances = 0  # which also number the things
        for part in np.argsort(-parts.length, kind="stable"):
            cells = tuple(middles[parts.of_span == part].astype(int).T)
            of_part[part] = _known(of_cell, cells, touch_up[part])
            if not of_part[part] and glances < _MOST_GLANCES:
                glances += 1
                found = self._under(ends_of(parts, part)).copy()
                found[cells] = True
                touched = np.setdiff1d(of_cell[found], 0)
                of_part[np.isin(of_part, touched)] = of_part[part] = glances
                near = ndimage.maximum_filter(found, 2 * _TOUCH + 1)
                of_cell[near | np.isin(of_cell, touched)] = glances
        of_part[of_part == 0] = of_part[parts.length.argmax()]
        return [parts.chosen(of_part == thing) for thing in np.unique(of_part)]

    def _under(self, ends: tuple[Point, ...]) -> Array:
        """The cells of the candidate that SAM scores highest for one stroke."""

        def glance() -> Array:
            logits, scores = self._dialogue.glance(ends)
            return logits[scores.argmax()] > 0

        return self._seen(ends, glance)


def _known(of_cell: Array, cells: tuple[Array, ...], touch_up: bool) -> int:
    """The thing under a stroke's `cells` or, for a touch-up, one nearby. 0 if there is none."""
    if (under := int(of_cell[cells].max())) or not touch_up:
        return under
    taken = np.argwhere(of_cell)
    distance = np.linalg.norm(taken - np.mean(cells, axis=1), axis=1)
    return int(of_cell[*taken[distance.argmin()]]) if (distance < _CORRECTS).any() else 0
