"""Following cells through time: from frame to frame first, and then over gaps and divisions.

A cell here is one object at one time point, in a single picture or in a volume's slices.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import min_weight_full_bipartite_matching
from scipy.spatial import KDTree

from ..arrays import Doubles, Int64s
from ..errors import Cancelled, Stop
from ..masks.overlaps import Overlaps
from ..masks.runs import Runs

NONE = -1
_ROUNDS = 3
_CANDIDATES = 5  # the nearest cells that are considered
_STEPS = 5  # how many typical steps a cell may go in one frame, if that is more than its width
_WIDTHS = 1.5  # how many of its widths a cell may go in one frame
_GROWTH = np.log(4)  # the change of size that alone rules a link out
_CROWD = 5  # links from which the motion of all cells is estimated
_ENTERING = 0.75  # how strongly it speaks against a division if the new cell is at the edge
_GAP = 2  # frames in which a cell may be missed
_FLICKER = 3  # frames within which a piece that comes off and goes back was never a cell
_INSIDE = 0.5  # the share of a cell that lies in another, if it has gone into that or come from it


class Lineage(NamedTuple):
    """The links of all cells, which are numbered from 0, time point by time point.

    Each array has an entry for each cell, which is another cell or NONE. `previous` is the same
    cell when it was last seen, and `mother` the one that it has just divided from. `host` is the
    cell of the same time point of which it is only a piece.
    """

    previous: Int64s
    mother: Int64s
    host: Int64s


def lineage(frames: Sequence[Sequence[Runs]], cancelled: Stop) -> Lineage:
    """Link the cells of `frames`. Each is the slices of a time point, with cells 1, 2 and so on."""
    cells = _Cells(frames)
    for _ in range(_ROUNDS):  # each round measures how cells move
        cells.link_frames(cancelled)
        cells.learn_motion()
    cells.join_pieces()
    cells.link_through_clumps()
    cells.close_gaps()
    cells.find_divisions()
    return Lineage(cells.previous, cells.mother, cells.host)


def _measured(slices: Sequence[Runs]) -> Doubles:
    """Return each cell's size, its centre's row, column and slice, and its largest area.

    The last row of the (6, cells) table is above 0 for the cells that the picture's edge cuts.
    """
    count = max(picture.extremes[1] for picture in slices) + 1
    size, rows, columns, depths, widest, cut = sums = np.zeros((6, count))
    for depth, picture in enumerate(slices):
        row, left, right, cell = picture.spans
        area = np.bincount(cell, right - left, count)
        size += area
        rows += np.bincount(cell, (right - left) * row, count)
        columns += np.bincount(cell, (right - left) * (left + right - 1) / 2, count)
        height, width = picture.shape
        cut[cell[(row == 0) | (row == height - 1) | (left == 0) | (right == width)]] = 1
        depths += area * depth
        np.maximum(widest, area, out=widest)
    sums[1:4, 1:] /= size[1:]
    return sums[:, 1:]


def _cheapest(first: Int64s, second: Int64s, costs: Doubles) -> tuple[Int64s, Int64s]:
    """Choose the pairs that share no cell and cost least in all. Doing without a pair costs 1."""
    first, second, costs = first[costs < 1], second[costs < 1], costs[costs < 1]
    ones, rows = np.unique(first, return_inverse=True)
    others, columns = np.unique(second, return_inverse=True)
    alone = np.arange(len(ones))
    places = np.append(rows, alone), np.append(columns, len(others) + alone)
    weights = 1 + np.append(costs, np.ones(len(ones)))  # the solver takes a 0 for no pair at all
    shape = len(ones), len(ones) + len(others)
    rows, columns = min_weight_full_bipartite_matching(coo_array((weights, places), shape).tocsr())
    is_paired = columns < len(others)
    return ones[rows[is_paired]], others[columns[is_paired]]


class _Cells:
    """All cells of a time-lapse, with the links that have been made so far."""

    def __init__(self, frames: Sequence[Sequence[Runs]]) -> None:
        tables = [_measured(slices) for slices in frames]
        table, counts = np.concatenate(tables, axis=1), [each.shape[1] for each in tables]
        starts = np.cumsum([0, *counts])
        self._frames = [np.arange(start, end) for start, end in pairwise(starts)]
        self._time = np.arange(len(frames)).repeat(counts)
        self._size, self._width = table[0], 2 * np.sqrt(table[4] / np.pi)
        self._is_cut = table[5] > 0
        # A ball's largest section, over its volume in voxels, tells how far apart the slices are.
        spacing = np.median(2 / 3 * self._width * table[4] / self._size)
        self._centre = table[1:4].T * (1, 1, spacing)
        self.previous, self.mother, self.host, self._next = np.full((4, len(self._size)), NONE)
        # The cell of the next time point that most of each lies in, and that of the one before.
        self._into, self._out_of = np.full((2, len(self._size)), NONE)
        for time, (before, after) in enumerate(pairwise(frames)):
            one, other, area = Overlaps.of(zip(before, after, strict=True))
            one, other = one + starts[time] - 1, other + starts[time + 1] - 1
            for lies_in, part, whole in ((self._into, one, other), (self._out_of, other, one)):
                is_inside = area > _INSIDE * self._size[part]
                lies_in[part[is_inside]] = whole[is_inside]
        self._drift = np.zeros((len(frames), 3))  # of all cells together, since the first frame
        self._inertia = 0.0  # the share of its last step that a cell takes again
        self._step = max(map(self._gap_between_cells, self._frames)) / _STEPS / 2

    def link_frames(self, cancelled: Stop) -> None:
        """Pair the cells of each frame with those of the next, by their places and sizes."""
        self.previous[:] = self._next[:] = NONE
        for before, after in pairwise(self._frames):
            if cancelled():
                raise Cancelled
            self._link(*self._pairs(before, after, 1))

    def learn_motion(self) -> None:
        """Estimate the drift, the inertia and the typical step from the present links."""
        cells = np.flatnonzero(self.previous != NONE)
        moves = self._centre[cells] - self._centre[self.previous[cells]]
        each = np.split(moves, np.searchsorted(self._time[cells], range(1, len(self._frames))))
        drifts = [np.median(m, axis=0) if len(m) >= _CROWD else np.zeros(3) for m in each]
        self._drift = np.cumsum(drifts, axis=0)
        now, before = self._moves(cells), self._moves(self.previous[cells])
        if squares := np.sum(before**2):
            self._inertia = np.clip(np.sum(now * before) / squares, 0, 1)
        if len(cells):
            self._step = np.median(np.linalg.norm(now, axis=1))

    def join_pieces(self) -> None:
        """Find the short tracks that come out of another and go back into it, as pieces of it."""
        for first in self._starts():
            if (whole := self._out_of[first]) == NONE or self.host[whole] != NONE:
                continue
            pieces, hosts = self._track(first, _FLICKER + 1), self._track(whole, _FLICKER + 2)[1:]
            short, long = sorted((pieces, hosts), key=len)
            length = len(short)
            if 0 < length < len(long) and self._into[short[-1]] == long[length]:
                self.host[pieces[:length]] = hosts[:length]
                self._next[pieces[length - 1]] = NONE
                self._link(hosts[length - 1], long[length])

    def link_through_clumps(self) -> None:
        """Have a track that ends inside another go on where the next one comes out of that."""
        emerging = {self._next[self._out_of[n]]: n for n in self._starts() if self._out_of[n] >= 0}
        for last in self._ends():
            clump = self._into[last]
            if clump == NONE or (beside := self.previous[clump]) == NONE:
                continue
            other = self._next[clump]
            while other != NONE and other not in emerging:
                other = self._next[other]
            if other == NONE:
                continue
            first = emerging.pop(other)
            sides = self._centre[[last, first]] - self._centre[[beside, other]]
            if sides[0] @ sides[1] < 0:  # each is taken to stay on its own side
                self._link(self.previous[other], first)
                first = other
            self._link(last, first)

    def close_gaps(self) -> None:
        """Link the tracks that end to those that start a few frames later."""
        for frames in range(2, _GAP + 2):
            for before, after in zip(self._frames, self._frames[frames:], strict=False):
                self._link(*self._pairs(self._ends(before), self._starts(after), frames))

    def find_divisions(self) -> None:
        """Find the mother and the sister of each cell that appears, if it has them.

        Sisters are alike, lie on either side of where their mother was, and share her size.
        """
        for before, after in pairwise(self._frames):
            new = self._starts(after)
            rows, mothers = self._near(self._placed(new), before)
            new = new[rows]
            is_whole = self.host[mothers] == NONE
            options = []
            for one, mother in zip(new[is_whole], mothers[is_whole], strict=True):
                heir = self._next[mother]
                for other in [heir] if heir != NONE else new[(mothers == mother) & (new != one)]:
                    options.append((self._division_cost(mother, one, other), mother, one, other))
            for cost, mother, one, other in sorted(options):
                is_free = self.previous[one] == NONE and self.previous[other] in (NONE, mother)
                is_new = mother not in self.mother[after] and max(self.mother[[one, other]]) == NONE
                if cost < 1 and is_free and is_new and self._time[one] == self._time[other]:
                    self.mother[[one, other]] = mother
                    self.previous[other] = self._next[mother] = NONE

    def _division_cost(self, mother: int, one: int, other: int) -> float:
        """Return how unlikely a division is. At 1, it is as likely that a cell has appeared."""
        sisters, reach = [one, other], self._reach(np.array(mother))
        places = self._placed(np.array(sisters)) - self._placed(np.array(mother))
        sizes = self._size[sisters] / self._size[mother]
        terms = (
            np.linalg.norm(places.mean(axis=0)) / (reach / 2),
            np.linalg.norm(places[0] - places[1]) / (3 * reach),
            np.log(sizes[0] / sizes[1]) / np.log(3),
            np.log(sizes.sum()) / np.log(3),
            _ENTERING * (self._is_cut[one] and not self._is_cut[mother]),
        )
        return float(sum(term**2 for term in terms))

    def _pairs(self, before: Int64s, after: Int64s, frames: int) -> tuple[Int64s, Int64s]:
        """Return the best pairs among some cells and others that come `frames` later."""
        expected = self._placed(before) + self._inertia * frames * self._moves(before)
        rows, later = self._near(expected, after)
        earlier = before[rows]
        distance = np.linalg.norm(expected[rows] - self._placed(later), axis=1)
        reach = np.maximum(self._reach(earlier), self._reach(later))
        growth = np.log(self._size[later] / self._size[earlier]) / _GROWTH
        growth[self._is_cut[earlier] | self._is_cut[later]] = 0  # it may be on its way out
        return _cheapest(earlier, later, (distance / reach) ** 2 + growth**2)

    def _near(self, places: Doubles, cells: Int64s) -> tuple[Int64s, Int64s]:
        """Pair the index of each of the (n, 3) `places` with each of the nearest `cells`."""
        if not (count := min(_CANDIDATES, len(cells))):
            return cells, cells
        _, nearest = KDTree(self._placed(cells)).query(places, count)
        return np.arange(len(places)).repeat(count), cells[np.ravel(nearest)]

    def _gap_between_cells(self, cells: Int64s) -> float:
        """Return the typical distance from one of some cells to the nearest other."""
        if len(cells) < 2:
            return 0
        return float(np.median(KDTree(self._centre[cells]).query(self._centre[cells], [2])[0]))

    def _placed(self, cells: Int64s) -> Doubles:
        """Return the cells' centres without the drift."""
        return self._centre[cells] - self._drift[self._time[cells]]

    def _moves(self, cells: Int64s) -> Doubles:
        """Return the step by which each cell has come, or 0 if it is new."""
        earlier = np.where(self.previous[cells] == NONE, cells, self.previous[cells])
        frames = np.maximum(self._time[cells] - self._time[earlier], 1)
        return (self._placed(cells) - self._placed(earlier)) / frames[:, None]

    def _reach(self, cells: Int64s) -> Doubles:
        """Return how far each cell may go from one frame to the next."""
        return np.maximum(_WIDTHS * self._width[cells], _STEPS * self._step)

    def _track(self, cell: int, most: int) -> list[int]:
        """Return a cell and those that follow it, up to `most` in all."""
        track = [cell]
        while len(track) < most and self._next[track[-1]] != NONE:
            track.append(self._next[track[-1]])
        return track

    def _starts(self, cells: Int64s | None = None) -> Int64s:
        """Return those of some cells, or of all, with which a track starts."""
        cells = np.arange(len(self.host)) if cells is None else cells
        return cells[(self.previous[cells] == NONE) & (self.host[cells] == NONE)]

    def _ends(self, cells: Int64s | None = None) -> Int64s:
        """Return those of some cells, or of all, with which a track ends."""
        cells = np.arange(len(self.host)) if cells is None else cells
        return cells[(self._next[cells] == NONE) & (self.host[cells] == NONE)]

    def _link(self, earlier: Int64s | int, later: Int64s | int) -> None:
        self.previous[later], self._next[earlier] = earlier, later
