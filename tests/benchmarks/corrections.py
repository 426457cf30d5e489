"""Corrections to a stroke array, for tools that solve all strokes at once."""

from typing import NamedTuple

import cv2
import numpy as np

from scribblecut.core.evaluation.metrics import OBJECT, jaccard
from training.user import DAB_RADIUS, errors, worst_error

TARGET = 0.90
HARM = 0.02  # of Jaccard for a harmful correction, and of the object's area for a breaking one


def dab(strokes, mask, truth, rng=None):
    """Add a disc at the deepest point of the error, of radius min(8, depth - 1)."""
    if not (worst := worst_error(mask, truth)):
        return strokes
    label, depth = worst
    y, x = np.unravel_index(depth.argmax(), depth.shape)
    radius = min(DAB_RADIUS, depth[y, x] - 1)
    rows, columns = np.ogrid[: depth.shape[0], : depth.shape[1]]
    return np.where((rows - y) ** 2 + (columns - x) ** 2 <= radius**2, np.int16(label), strokes)


def varied(strokes, mask, truth, rng):
    """Add a dab or a line of any size, somewhere well inside the error."""
    if not (worst := worst_error(mask, truth)):
        return strokes
    label, depth = worst
    deep = np.argwhere(depth >= 0.6 * depth.max())
    start = deep[rng.integers(len(deep))]
    room = depth[tuple(start)]
    end = start
    if rng.random() < 0.6:
        _, part = cv2.connectedComponents((depth >= 0.4 * room).view(np.uint8))
        reachable = np.argwhere(part == part[tuple(start)])
        end = reachable[rng.integers(len(reachable))]
    thickness = max(int(2 * min(room, 20) * rng.uniform(0.15, 0.9)), 1)
    drawn = cv2.line(np.zeros(mask.shape, np.uint8), start[::-1], end[::-1], 1, thickness)
    return np.where((drawn > 0) & (truth == (OBJECT if label > 0 else 0)), np.int16(label), strokes)


def spoilt(before, after, truth):
    """The area that was right in the mask `before` and is wrong `after`, over the object's area."""
    was_wrong, is_wrong = (np.logical_or(*errors(mask, truth)) for mask in (before, after))
    return np.count_nonzero(is_wrong & ~was_wrong) / np.count_nonzero(truth == OBJECT)


class Sequence(NamedTuple):
    """The Jaccard before each correction and after the last, and what each one broke."""

    jaccards: list
    broken: list

    @property
    def needed(self):
        reached = np.flatnonzero(np.array(self.jaccards) >= TARGET)
        return reached[0] if len(reached) else len(self.broken)

    @property
    def harmful(self):
        return np.mean(np.diff(self.jaccards) < -HARM)

    @property
    def breaking(self):
        return np.mean(np.array(self.broken) > HARM)


def simulate(update, strokes, truth, correct=dab, count=20, rng=None):
    """`update(strokes)` gives a mask. It is called first, and again after each correction."""
    mask = update(strokes)
    sequence = Sequence([jaccard(mask, truth)], [])
    for _ in range(count):
        strokes = correct(strokes, mask, truth, rng)
        before, mask = mask, update(strokes)
        sequence.jaccards.append(jaccard(mask, truth))
        sequence.broken.append(spoilt(before, mask, truth))
    return sequence
