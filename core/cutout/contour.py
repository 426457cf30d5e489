"""A mask's outline as rings of points, and filters that run along them. Points are x + iy."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import linalg, sparse
from scipy.sparse.csgraph import reverse_cuthill_mckee

from ..arrays import (
    Complexes,
    Doubles,
    Int64s,
    Numbers,
    Pixels,
    Reals,
    ranges,
)
from ..masks.runs import Runs

_BATCH = 8000  # points; whole rings are added to a batch until it has this many
_BANDS = 4  # diagonals of the bending matrix, once each ring is folded in two


@dataclass(frozen=True)
class Contour:
    """A point halfway between each pixel of the mask and each of its four neighbours outside.

    Pixel centres have whole coordinates. `after` and `before` give each point's neighbours by
    index, and these differ from its own by at most 2.
    """

    points: Complexes
    axes: Complexes  # the step from the pixel inside to the one outside
    after: Int64s
    before: Int64s

    def pooled(self, values: Pixels, levels: int) -> Pixels:
        """Return (n, ...) `values` averaged along the outline, over 2**levels points each way."""
        after, before = self.after, self.before
        for _ in range(levels):
            sums = values.take(after, 0)
            for part in (values.take(before, 0), values, values):
                sums += part
            values, after, before = sums, after[after], before[before]
        return values * 0.25**levels

    def normals(self, points: Complexes) -> Complexes:
        """Return the unit vectors that point out of the mask, if its outline lay at `points`."""
        along = points[self.after] - points[self.before]
        return -1j * along / (np.abs(along) + 1e-6)

    def bends(self, points: Complexes) -> Doubles:
        """Return the curvature at each of the `points`, positive where the mask is concave."""
        second = points[self.after] + points[self.before] - 2 * points
        return (second * self.normals(points).conj()).real

    def spline(
        self, targets: Numbers, weights: Reals | float, stiffness: Reals | float
    ) -> Complexes:
        """Return the points of a smoothing spline through the `targets`.

        They minimise Σ weight·|point - target|² + Σ stiffness·|second difference|².
        """
        count = len(targets)
        terms = (self.before, 1), (np.arange(count), -2), (self.after, 1)
        matrix = np.zeros((_BANDS + 1) * count)
        for n, (rows, first) in enumerate(terms):
            for columns, second in terms[n:]:
                places = np.abs(rows - columns) * count + np.minimum(rows, columns)
                products = np.broadcast_to(first * second * stiffness, count)
                matrix += np.bincount(places, products, len(matrix))
        matrix[:count] += weights
        pulls = (weights * targets).astype(complex).view(float).reshape(-1, 2)
        x, y = linalg.solveh_banded(matrix.reshape(-1, count), pulls, lower=True).T
        return x + 1j * y


def contours(mask: Runs) -> Iterator[Contour]:
    """Yield the outline of a mask of 0 and 1, clockwise and in batches of whole rings.

    The points are ordered so that neighbours stay close, which keeps the spline's matrix banded.
    """
    starts, steps = _cracks(mask)
    after = _successors(starts, steps, mask.shape[1])
    count = len(after)
    links = sparse.csr_array((np.ones(count, np.int8), after, np.arange(count + 1)), (count, count))
    order = reverse_cuthill_mckee(links)
    after = np.argsort(order)[after[order]]
    before, points = np.argsort(after), (starts + steps / 2 - (0.5 + 0.5j))[order]
    reached = np.maximum.accumulate(np.maximum(after, before))
    ends, first = np.flatnonzero(reached == np.arange(count)) + 1, 0
    while first < count:
        last = ends[np.searchsorted(ends, min(first + _BATCH, count))]
        part = slice(first, last)
        yield Contour(
            points[part], -1j * steps[order[part]], after[part] - first, before[part] - first
        )
        first = last


def _cracks(mask: Runs) -> tuple[Complexes, Complexes]:
    """Return the corner at which each side of a pixel on the outline starts, and its direction."""
    rows, lefts, rights, _ = mask.spans
    # A row differs from the one above between alternate ends of the spans of both.
    pitch = mask.shape[1] + 1
    ends = np.concatenate([rows * pitch + lefts, rows * pitch + rights])
    firsts, lasts = np.sort(np.concatenate([ends, ends + pitch])).reshape(-1, 2).T
    y, x = np.divmod(ranges(firsts, lasts - firsts), pitch)
    top = (y < mask.shape[0]) & (mask.at(y * mask.shape[1] + x) > 0)
    starts = [lefts + 1j * (rows + 1), rights + 1j * rows, x + ~top + 1j * y]
    steps = [np.full(len(rows), -1j), np.full(len(rows), 1j), np.where(top, 1, -1)]
    return np.concatenate(starts), np.concatenate(steps)


def _successors(starts: Complexes, steps: Complexes, width: int) -> Int64s:
    """Return the index of the side that follows each of those that `_cracks` gives.

    Where two pixels touch at a corner, the outline turns left and so joins them.
    """

    def keys(corners: Complexes, directions: Complexes) -> Int64s:
        place = corners.imag * (width + 1) + corners.real
        return (place * 8 + 2 * directions.imag + directions.real).astype(np.int64)

    order = np.argsort(own := keys(starts, steps))
    own, after = own[order], np.empty(len(order), np.int64)
    for turn in (1j, 1, -1j):
        wanted = keys(starts + steps, steps * turn)
        found = np.searchsorted(own, wanted).clip(max=len(own) - 1)
        np.copyto(after, order[found], where=own[found] == wanted)
    return after
