"""Must-links and cannot-links between rows, and the ways in which they can all be kept."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import block_array, csr_array
from scipy.sparse.csgraph import breadth_first_order, connected_components

from ..arrays import Bools, Doubles, Int32s, Int64s, Integers
from ..errors import InputError

_LISTED = 12  # rows named in a message
# The usual tabu search for colourings: a move may not be undone for up to this many more.
_TENURE = 10
_MOVES, _MOVES_PER_GROUP = 5000, 20  # the search for a colouring gives up after these


class Constraints(NamedTuple):
    """Must-links and cannot-links, each as a symmetric (rows, rows) matrix of ones.

    `group` numbers the sets of rows that chains of must-links join.
    """

    must_link: csr_array
    cannot_link: csr_array
    group: Int32s

    @classmethod
    def of(
        cls, must_link: ArrayLike | None, cannot_link: ArrayLike | None, rows: int
    ) -> "Constraints":
        """Build them from (pairs, 2) rows. Raises InputError if a cannot-link is within a group."""
        must = _pair_matrix("must_link", must_link, rows)
        cannot = _pair_matrix("cannot_link", cannot_link, rows)
        group = connected_components(must, directed=False)[1]
        first, second = cannot.nonzero()
        for pair in np.flatnonzero(group[first] == group[second])[:1]:
            a, b = first[pair], second[pair]
            cause = (
                f"must-links join rows {_listed(_path(must, a, b))}"
                if a != b
                else "a row is always with itself"
            )
            raise InputError(f"contradictory constraints: ({a}, {b}) is a cannot-link, but {cause}")
        return cls(must, cannot, group)

    @property
    def constrained(self) -> Bools:
        """Whether each row is in some pair."""
        return (self.must_link + self.cannot_link).sum(axis=1) > 0

    def broken(self, labels: Integers) -> int:
        """Return how many of the pairs `labels` break."""
        joined, parted = (np.equal(*labels[list(pairs.nonzero())]) for pairs in self[:2])
        return int((~joined).sum() + parted.sum()) // 2

    def assign(self, costs: Doubles) -> Int64s:
        """Return labels that keep every pair, at a low sum of the (rows, clusters) `costs`."""
        if costs.shape[1] == 2:
            return self._two_colours(costs[:, 1] - costs[:, 0])
        members = csr_array((np.ones(len(costs)), (self.group, np.arange(len(costs)))))
        apart = (members @ self.cannot_link @ members.T > 0).astype(np.int32)
        colours = _colour(apart, members @ costs)
        if colours is None:
            rows = np.flatnonzero(_k_core(apart, costs.shape[1])[self.group])
            raise InputError(
                f"contradictory constraints: no way was found to keep the pairs among rows "
                f"{_listed(rows)} with {costs.shape[1]} clusters"
            )
        return colours[self.group]

    def _two_colours(self, cost: Doubles) -> Int64s:
        """Return the cheapest labels of 0 and 1 that keep every pair, given each row's `cost` of 1.

        In the doubled graph, node i says that row i has label 0, and node n + i that it has label
        1. Each connected component is a set of statements that hold or fail together.
        """
        rows = len(cost)
        must, cannot, _ = self
        doubled = block_array([[must, cannot], [cannot, must]], format="csr")
        choice = connected_components(doubled, directed=False)[1]
        zero, one = choice[:rows], choice[rows:]
        for row in np.flatnonzero(zero == one)[:1]:
            ring = _path(doubled, row, rows + row)[:-1] % rows
            raise InputError(
                f"contradictory constraints: the pairs among rows {_listed(ring)} form a ring "
                "with an odd number of cannot-links, which two clusters cannot keep"
            )
        total = np.bincount(one, cost, choice.max() + 1)
        return np.where(total[one] == total[zero], one < zero, total[one] < total[zero]).astype(int)


def _pair_matrix(name: str, pairs: ArrayLike | None, rows: int) -> csr_array:
    expected = f"{name} must be pairs of row numbers from 0 to {rows - 1}"
    try:
        is_collection = np.iterable(pairs) and not isinstance(pairs, np.ndarray)  # a set, say
        array = np.asarray(list(pairs) if is_collection else pairs)  # type: ignore[arg-type]
    except ValueError:
        raise InputError(expected) from None
    if pairs is None or not array.size:
        return csr_array((rows, rows))
    if array.ndim != 2 or array.shape[1] != 2 or array.dtype.kind not in "iu":
        raise InputError(f"{expected}, not {array.dtype} values of shape {array.shape}")
    for pair in array[((array < 0) | (array >= rows)).any(axis=1)][:1]:
        raise InputError(f"{expected}, not {tuple(pair.tolist())}")
    matrix = csr_array((np.ones(len(array)), tuple(array.T)), (rows, rows))
    return (matrix + matrix.T > 0).astype(float)


def _colour(apart: csr_array, costs: Doubles) -> Int64s | None:
    """Return a colour for each group such that no two that are `apart` share one, or else None.

    This is a tabu search, which starts from the colours of least (groups, colours) `costs`.
    """
    colours = costs.argmin(axis=1)
    count, kinds = costs.shape
    clashes = apart @ np.eye(kinds, dtype=np.int32)[colours]  # of each group, in each colour
    preference = costs / (2 * np.ptp(costs) or 1)  # too small to outweigh a clash
    barred_until = np.zeros(costs.shape, int)
    rng = np.random.default_rng(0)
    for move in range(_MOVES + _MOVES_PER_GROUP * np.count_nonzero(np.diff(apart.indptr))):
        clashing = np.flatnonzero(clashes[np.arange(count), colours])
        if not len(clashing):
            return colours
        options = clashes[clashing] + preference[clashing]
        held = np.arange(len(clashing)), colours[clashing]
        change = options - options[held][:, None] + count * (barred_until[clashing] > move)
        change[held] = np.inf
        chosen, colour = divmod(change.argmin(), kinds)
        group = clashing[chosen]
        others = apart.indices[apart.indptr[group] : apart.indptr[group + 1]]
        clashes[others, colours[group]] -= 1
        clashes[others, colour] += 1
        barred_until[group, colours[group]] = move + rng.integers(_TENURE) + len(clashing)
        colours[group] = colour
    return None


def _k_core(apart: csr_array, kinds: int) -> Bools:
    """Tell which groups are in the `kinds`-core of `apart`. The others can always be coloured."""
    left = np.ones(apart.shape[0], bool)
    while (easy := left & (apart @ left.astype(int) < kinds)).any():
        left &= ~easy
    return left


def _path(graph: csr_array, start: int, end: int) -> Int64s:
    """Return the nodes along a shortest path from `start` to `end`."""
    following = breadth_first_order(graph, end, directed=False)[1]
    path = [start]
    while path[-1] != end:
        path.append(following[path[-1]])
    return np.array(path)


def _listed(rows: Integers) -> str:
    more = f" and {len(rows) - _LISTED} more" if len(rows) > _LISTED else ""
    return ", ".join(map(str, rows[:_LISTED])) + more
