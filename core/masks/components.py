"""The connected parts of a label picture.

A stroke array has no order and no brush sizes, so these parts stand for the user's strokes.
"""

from functools import cached_property

import numpy as np

from ..arrays import Bools, Box, Doubles, Int32s, Int64s, Numbers, ranges
from .runs import Runs
from .union_find import connected_parts


class Parts:
    """The sets of pixels of one label in `picture` that touch, at corners too if `diagonal`.

    Attributes
    ----------
    of_span
        The number, from 0, of the part that each of the picture's `spans` belongs to.
    area, label
        The number of pixels and the label of each part.
    """

    def __init__(self, picture: Runs, *, diagonal: bool = True) -> None:
        self.picture = picture
        rows, lefts, rights, values = picture.spans
        self.of_span = connected_parts(len(rows), *_adjoining(picture, diagonal))
        self.area = np.bincount(self.of_span, rights - lefts)
        self.label = np.zeros(len(self.area), np.int32)
        self.label[self.of_span] = values

    @cached_property
    def _bounds(self) -> Int64s:
        rows, lefts, rights, _ = self.picture.spans
        bounds = np.zeros((4, len(self.area)), np.int64)
        bounds[:2] = max(self.picture.shape)
        np.minimum.at(bounds[0], self.of_span, rows)
        np.minimum.at(bounds[1], self.of_span, lefts)
        np.maximum.at(bounds[2], self.of_span, rows + 1)
        np.maximum.at(bounds[3], self.of_span, rights)
        return bounds

    @cached_property
    def length(self) -> Doubles:
        """The diagonal of each part's box."""
        return np.hypot(*(self._bounds[2:] - self._bounds[:2]))

    @property
    def thickness(self) -> Doubles:
        """Each part's area over its `length`, which for a stroke is the width of its brush."""
        return self.area / self.length

    def box(self, parts: Bools) -> Box:
        """Return the bounds of the parts for which `parts` is true."""
        bounds = self._bounds[:, parts]
        return Box(*bounds[:2].min(axis=1).tolist(), *bounds[2:].max(axis=1).tolist())

    def gaps(self, box: Box) -> Doubles:
        """Return the distance from each part's bounds to `box`."""
        corners = np.array(box)[:, None]
        apart = np.maximum(self._bounds[:2] - corners[2:], corners[:2] - self._bounds[2:])
        return np.hypot(*apart.clip(0))

    def numbered(self) -> Runs:
        """Return the picture of the parts' numbers, from 1 in reading order."""
        rows, lefts, rights, _ = self.picture.spans
        return Runs.from_spans(self.picture.shape, rows, lefts, rights, self.of_span + 1)

    def under(self, other: Runs) -> Numbers:
        """Return the number of each part's pixels where `other` is not 0."""
        numbered = self.numbered().where(other)
        return np.bincount(numbered.values, numbered.lengths, len(self.area) + 1)[1:]

    def chosen(self, parts: Bools) -> Runs:
        """Return the picture of the parts for which `parts` is true."""
        return self.picture if parts.all() else self.picture.selected(parts[self.of_span])


def touching(changes: Runs, marks: Runs) -> Runs:
    """Return the 8-connected parts of one label in `changes` that hold a pixel of `marks`."""
    parts = Parts(changes)
    return parts.chosen(parts.under(marks) > 0)


def _adjoining(picture: Runs, diagonal: bool) -> tuple[Int32s, Int32s]:
    """Return the indices of the pairs of spans of one label that touch from one row to the next."""
    rows, lefts, rights, values = picture.spans
    pitch = picture.shape[1] + 1  # so that a row's end does not touch the next row's start
    starts, ends = rows * pitch + lefts, rows * pitch + rights - (not diagonal)
    first = np.searchsorted(ends, starts - pitch)
    counts = np.searchsorted(starts, ends - pitch, side="right") - first
    above, below = ranges(first, counts), np.arange(len(rows), dtype=np.int32).repeat(counts)
    same = values[above] == values[below]
    return above[same].astype(np.int32), below[same]
