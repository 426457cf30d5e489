"""Telling flat labels from the blends that resizing, soft brushes and lossy files put between."""

from functools import cached_property
from itertools import combinations

import numpy as np

from ...arrays import Array
from ...masks.runs import Runs

_SOLID = 5.5  # like neighbours of eight, on average: a band two pixels wide has 5, and three 6
SCATTERED = 1.5  # like neighbours: even a line one pixel wide has two
_NEAR = 24  # of 255: how far ringing and lossy coding move a flat colour
_MOST_FLAT = 64  # colours that blends are resolved into
_REACH = 8  # pixels from a flat area that its blends are found at
_LEAST_THIN = 8  # pixels of one colour that make it a label, where it has no flat area
# Each pixel with its neighbour to the right, below, and below on either side.
_PAIRS = (
    (np.s_[:, :-1], np.s_[:, 1:]),
    (np.s_[:-1], np.s_[1:]),
    (np.s_[:-1, :-1], np.s_[1:, 1:]),
    (np.s_[:-1, 1:], np.s_[1:, :-1]),
)


class Shades:
    """A picture as `runs` of indices into its distinct (n, C) `colours`, from 0 to 255."""

    def __init__(self, runs: Runs, colours: Array) -> None:
        self.runs, self.colours = runs, colours.astype(np.float32)
        self.areas = np.bincount(runs.values, runs.lengths, len(colours)).astype(np.int64)
        black = ~colours.any(axis=1) & (self.areas > 0)
        self.background = int(np.argmax(black if black.any() else self.areas))

    @cached_property
    def index(self) -> Array:
        """`runs` as an (H, W) array, which a plain black and white mask never needs."""
        values = self.runs.values.astype(np.min_scalar_type(len(self.colours)))
        return values.repeat(self.runs.lengths).reshape(self.runs.shape)

    @cached_property
    def cohesion(self) -> Array:
        """How many of its eight neighbours a pixel of each colour shares it with, on average."""
        like = len(_PAIRS) * self.areas
        for one, other in _PAIRS:
            unlike = np.ones(self.index.shape, bool)  # few in a mask, so these are counted
            np.not_equal(self.index[one], self.index[other], out=unlike[one])
            like -= np.bincount(self.index[unlike], minlength=len(like))
        return 2 * like / np.maximum(self.areas, 1)

    @cached_property
    def solid(self) -> Array:
        """Whether each colour fills areas, as against lines and specks."""
        return self.cohesion >= _SOLID

    @property
    def solid_share(self) -> float:
        """The share of all pixels whose colour is `solid`."""
        return float(self.areas[self.solid].sum() / self.index.size)

    @cached_property
    def is_scattered(self) -> bool:
        """Whether most colours occur as single pixels, here and there."""
        return bool(np.median(self.cohesion[self.areas > 0]) < SCATTERED)

    @cached_property
    def is_soft(self) -> bool:
        """Whether the thin colours are blends at the edges of others, and no labels of their own.

        A thin label stands out from what is round it, but a blend has a stronger neighbour.
        """
        if np.count_nonzero(self.areas) < 3:
            return False
        ground = 0 if self.colours.shape[1] == 1 else self.colours[self.background]
        strength = np.linalg.norm(self.colours - ground, axis=1) * (self.areas > 0)
        inner = (strength > 0) & (strength < strength.max())
        thin = inner & ~self.solid
        if np.count_nonzero(thin) <= np.count_nonzero(inner & self.solid):
            return False
        levels, below = strength[self.index], np.zeros(self.index.shape, bool)
        for one, other in _PAIRS:
            below[one] |= levels[one] < levels[other]
            below[other] |= levels[other] < levels[one]
        if 2 * np.count_nonzero(thin[self.index[below]]) <= self.areas[thin].sum():
            return False
        if self.is_scattered:
            return True
        # Along straight edges, blends form lines too. They then lie between two solid colours.
        ends = self.colours[np.union1d(self._commonest(self.solid), self.background)]
        between = _gap(self.colours[thin], ends) < _NEAR / 4
        return bool(np.average(between, weights=self.areas[thin]) > 0.9)

    def flat_colours(self, *, lossy: bool) -> list[int]:
        """Indices into `colours`: the background, then the labels that the others are blends of."""
        from scipy import ndimage

        chosen = [self.background]

        def add(candidates: Array, *, blends_too: bool) -> None:
            for candidate in candidates:
                colour, known = self.colours[[candidate]], self.colours[chosen]
                gap = np.linalg.norm(known - colour, axis=1).min()
                if gap > _NEAR and (blends_too or _gap(colour, known)[0] > 2 * _NEAR):
                    chosen.append(int(candidate))

        add(self._commonest(self.solid), blends_too=True)
        # Lossy coding leaves coloured fringes, but no area as even as a small object's middle.
        thin = self._commonest(self._even_areas() > 0 if lossy else self.areas >= _LEAST_THIN)
        # Where three areas meet, their blends lie off every line between two of them.
        areas = np.isin(self.index, chosen[1:])
        beside = self.index[ndimage.maximum_filter(areas, 2 * _REACH + 1)]
        thin = thin[2 * np.bincount(beside, minlength=len(self.areas))[thin] < self.areas[thin]]
        away = np.linalg.norm(self.colours[thin] - self.colours[self.background], axis=1)
        add(thin[np.argsort(-away, kind="stable")], blends_too=False)
        return chosen[:_MOST_FLAT]

    def share_near(self, flat: list[int]) -> float:
        """The share of the pixels whose colour is one of `flat`, or nearly."""
        return float(self.areas[self._nearest(flat)[1] <= _NEAR].sum() / self.index.size)

    def hardened(self, flat: list[int]) -> Array:
        """`index`, with each blend given to the more alike of the two `flat` colours beside it."""
        from scipy import ndimage, spatial

        nearest, gap = self._nearest(flat)
        which = nearest[self.index]
        if len(flat) <= 2:
            return np.take(flat, which)
        which[(gap > _NEAR)[self.index]] = -1
        for n, colour in enumerate(self.colours[flat]):
            if _gap(colour[None], np.delete(self.colours[flat], n, axis=0))[0] <= _NEAR:
                own = which == n  # edges between two others pass through this colour
                which[own & ~ndimage.binary_opening(own, np.ones((3, 3)))] = -1
        unsure = which < 0
        points, rim = np.argwhere(unsure), np.argwhere(ndimage.binary_dilation(unsure) & ~unsure)
        of_rim = which[rim[:, 0], rim[:, 1]]
        away = [spatial.KDTree(rim[of_rim == n]).query(points)[0] for n in range(len(flat))]
        two = np.argpartition(away, 1, axis=0)[:2]
        gaps = np.linalg.norm(self.colours[flat][two] - self.colours[self.index[unsure]], axis=2)
        which[unsure] = np.where(gaps[0] <= gaps[1], two[0], two[1])
        return np.take(flat, which)

    def _commonest(self, among: Array) -> Array:
        """The indices of the colours that are true in `among`, by falling area."""
        candidates = np.flatnonzero(among)
        return candidates[np.argsort(-self.areas[candidates], kind="stable")][: 4 * _MOST_FLAT]

    def _nearest(self, flat: list[int]) -> tuple[Array, Array]:
        """For each colour, the place in `flat` of the most alike, and how far off that is."""
        from scipy.spatial import KDTree

        gap, nearest = KDTree(self.colours[flat]).query(self.colours)
        return nearest.astype(np.int8), gap

    def _even_areas(self) -> Array:
        """For each colour, its pixels that are near in colour to all their neighbours."""
        uneven = np.zeros(self.index.shape, bool)
        for channel in self.colours.T:
            plane = channel.astype(np.int16)[self.index]
            for one, other in _PAIRS:
                step = np.abs(plane[one] - plane[other]) > _NEAR / 2
                uneven[one] |= step
                uneven[other] |= step
        return np.bincount(self.index[~uneven], minlength=len(self.colours))


def _gap(colours: Array, ends: Array) -> Array:
    """How far each of (n, C) `colours` is from the nearest blend of two `ends`."""
    gap = np.linalg.norm(colours - ends[0], axis=1)
    for start, end in combinations(ends[:_MOST_FLAT], 2):
        step = end - start
        along = ((colours - start) @ step / max(step @ step, 1)).clip(0, 1)
        gap = np.minimum(gap, np.linalg.norm(colours - start - along[:, None] * step, axis=1))
    return np.asarray(gap)
