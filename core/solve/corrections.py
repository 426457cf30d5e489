"""Making a mask of any number of objects obey strokes that have no order, by local edits."""

from collections.abc import Callable

import numpy as np

from ..masks.components import Parts, touching
from ..masks.runs import Runs, combine
from ..refine.levels import obeying
from .coarse import signed_marks

# Takes one object's mask, a stroke and the earlier ones, and returns the pixels that change.
SolveEdit = Callable[[Runs, Runs, Runs], Runs]


def disobeyed(mask: Runs, marks: Runs) -> Runs:
    """Return those `marks` whose pixels have another label in `mask`."""
    return combine(lambda label, mark: mark * (np.maximum(mark, 0) != label), mask, marks)


def unprotected(gained: Runs, mask: Runs, strokes: Runs) -> Runs:
    """Return `gained`, less the pixels of those objects in `mask` that `strokes` do not touch."""
    return gained.unless(mask.without(*mask.where(strokes).areas))


def corrected(mask: Runs, marks: Runs, edit: SolveEdit, tolerance: float = 0) -> Runs:
    """Return `mask` after an edit for each stroke that it disobeys, largest stroke first.

    A stroke is a connected part of `marks`. It is skipped if no more than the share `tolerance` of
    its pixels is disobeyed.
    """
    parts = Parts(marks)
    missed = parts.under(disobeyed(mask, marks)) > tolerance * parts.area
    for part in sorted(np.flatnonzero(missed), key=lambda part: -parts.area[part]):
        stroke, value = parts.chosen(np.arange(len(missed)) == part), int(parts.label[part])
        wrong = disobeyed(mask.clipped(stroke.box), stroke)
        if wrong.areas.get(value, 0) <= tolerance * parts.area[part]:
            continue
        for label in [value] if value > 0 else mask.where(wrong).areas:
            own, earlier = mask.only(label).mapped(np.sign), signed_marks(marks, label)
            changes = edit(own, stroke.mapped(np.sign), earlier.unless(disobeyed(own, earlier)))
            if value > 0:
                changes = touching(unprotected(changes, mask, stroke), stroke)
            mask = obeying(mask, signed_marks(changes, 1, value))
    return mask
