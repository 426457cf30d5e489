"""Telling flat labels from the blends that resizing, soft brushes and lossy files put between."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from ...arrays import Bools, Doubles, Pixels
from ...errors import InputError
from ...masks.runs import Runs

# Bounds on a colour's cohesion, which is how many of its 8 neighbours a pixel equals on average.
_SCATTERED = 1.5  # even a line one pixel wide has 2
_SOLID = 5.5  # a band two pixels wide has 5, and one of three has 6
_FEW_PIXELS = 16  # too few to be an area of their own
# Each pixel with its neighbour to the right, below, and below on either side.
_PAIRS = (
    (np.s_[:, :-1], np.s_[:, 1:]),
    (np.s_[:-1], np.s_[1:]),
    (np.s_[:-1, :-1], np.s_[1:, 1:]),
    (np.s_[:-1, 1:], np.s_[1:, :-1]),
)


class NeighbourCounts(NamedTuple):
    """How the pixels of each colour compare with the eight round them."""

    even: Doubles  # how many of the pixels equal all their neighbours
    cohesion: Doubles  # how many neighbours a pixel equals, on average
    is_blend: Bools  # whether it is thin and mostly beside a stronger colour, unlike a label


class Shades:
    """A picture as an `index` into its (n, C) `colours`, where C is 1 for grey and else 3.

    `ground` is the place of the background's colour: black, or else the commonest.
    """

    def __init__(self, index: Runs, colours: Pixels) -> None:
        self.index, self.colours = index, colours.astype(np.float64)
        self.areas = np.bincount(index.values, index.lengths, len(colours)).astype(np.float64)
        black = ~colours.any(axis=1) & (self.areas > 0)
        self.ground = int(np.argmax(black if black.any() else self.areas))
        self._origin = self.colours[self.ground] * (colours.shape[1] > 1)  # grey starts at black
        self._strength = np.linalg.norm(self.colours - self._origin, axis=1) * (self.areas > 0)
        self._inner = (self._strength > 0) & (self._strength < self._strength.max())

    @cached_property
    def neighbours(self) -> NeighbourCounts:
        count = len(self.colours)
        index = self.index.dense(np.min_scalar_type(count))
        strength = self._strength.astype(np.float32)[index]
        equal, below = np.zeros(index.shape, np.uint8), np.zeros(index.shape, bool)
        for one, other in (*_PAIRS, *(pair[::-1] for pair in _PAIRS)):
            equal[one] += index[one] == index[other]
            below[one] |= strength[one] < strength[other]
        edge, areas = equal < 8, np.maximum(self.areas, 1)
        even = self.areas - np.bincount(index[edge], minlength=count)
        cohesion = (8 * even + np.bincount(index[edge], equal[edge], count)) / areas
        is_below = np.bincount(index[below], minlength=count) > areas / 2
        return NeighbourCounts(even, cohesion, self._inner & (cohesion < _SOLID) & is_below)

    @property
    def has_mostly_blends(self) -> bool:
        """Whether most of the colours between the background and the strongest are blends."""
        return bool(2 * self.neighbours.is_blend.sum() > self._inner.sum())

    def is_soft(self, white: float) -> bool:
        """Return whether the picture has soft edges, as against labels that are thin or tiny.

        `white` is the full scale. Only beside white do one or two greys count as an edge.
        """
        if not self._inner.any():
            return False
        even, cohesion, is_blend = self.neighbours
        is_scattered = bool(np.median(cohesion[self._inner]) < _SCATTERED)
        has_body = bool(even[self._strength > self._strength.max() / 2].any())
        if self.colours.shape[1] == 1 and self.colours.max() == white and has_body:
            has_strays = is_scattered and self.areas[self._inner].sum() <= _FEW_PIXELS
            has_rim = self.has_mostly_blends and self.colours[is_blend].max() > white / 8
            return bool(has_strays or has_rim)
        return self.has_mostly_blends and bool(is_blend.sum() > 2) and (is_scattered or has_body)

    def hardened(self) -> tuple[Bools, Doubles]:
        """Return which colours are over halfway from the background to the object, and its colour.

        Raises InputError unless the picture is one object's colour on the background, since no
        simple rule gives the blends of several colours to the right one.
        """
        strong = self.areas * (self._strength > self._strength.max() / 2)
        main = self.colours[np.argmax(strong if self.colours.shape[1] > 1 else self._strength)]
        step, offsets = main - self._origin, self.colours - self._origin
        span = np.linalg.norm(step)
        along = offsets @ step / span**2
        aside = np.linalg.norm(offsets - along[:, None] * step, axis=1) / span
        from_main = np.linalg.norm(offsets - step, axis=1)
        between = self.areas[(self._strength > span / 8) & (from_main > span / 8)].sum()
        even, total, inside = self.neighbours.even, self.areas.sum(), along > 1 / 2
        if between > total / 2 > even.sum() or (len(step) > 1 and even.sum() < total / 4):
            raise InputError("this looks like a photo, not a mask")
        area, other = self.areas[inside].sum(), (self._strength > span / 8) & (from_main > span / 4)
        has_other_area = len(self.colours) > 3 and even[other].sum() > max(_FEW_PIXELS, area / 100)
        if has_other_area or self.areas[aside > 1 / 2].sum() > area / 20:
            raise InputError(
                "it has several colours or greys with soft edges between them; save the mask as "
                "PNG, with no smoothing or anti-aliasing"
            )
        return inside, main
