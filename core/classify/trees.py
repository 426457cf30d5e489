"""Extremely randomised trees (Geurts, Ernst and Wehenkel 2006): growing one, and voting."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..arrays import Doubles, Floats, Int64s, Integers
from ..kernel import kernel

UInt32s = NDArray[np.uint32]  # unsigned, so that numba need not check for negative indices

_QUORUM = 8  # trees which, if they all agree, speak for the rest


class Trees(NamedTuple):
    """A forest of decision trees, as four (trees, nodes) arrays.

    A row goes from a node to its `child`, or to the node after that if the row's `feature` is above
    `threshold`. A leaf is its own child, and votes for `label`.
    """

    feature: UInt32s
    threshold: Floats
    child: UInt32s
    label: UInt32s

    @classmethod
    def blank(cls, count: int, rows: int) -> "Trees":
        """Return `count` trees of one leaf, each with room to be grown on this many `rows`."""
        feature, child, label = np.zeros((3, count, 2 * rows), np.uint32)
        return cls(feature, np.full(feature.shape, np.inf, np.float32), child, label)

    def grow(
        self, index: int, columns: Floats, labels: Integers, tries: int, uniforms: Doubles
    ) -> None:
        """Fit the tree at `index` to (features, n) `columns`, until its leaves are pure.

        Each split is the best, by Gini impurity, of `tries` drawn with the uniform numbers
        `uniforms`.
        """
        order, values = np.arange(len(labels), dtype=np.uint32), np.empty(len(labels), np.float32)
        starts = np.zeros(self.child.shape[1], np.int64)
        counts = np.zeros((len(starts), labels.max() + 1), np.int64)
        counts[0] = np.bincount(labels)
        scratch = order, order.copy(), values, starts, counts
        _grow(columns, labels, tries, uniforms, *scratch, *(part[index] for part in self))

    def shares(self, rows: Floats, classes: int) -> Floats:
        """Return the (n, classes) shares of the trees' votes on the (n, features) `rows`."""
        columns, votes = np.ascontiguousarray(rows.T), np.zeros((classes, len(rows)), np.float32)
        everyone = np.arange(len(rows), dtype=np.uint32)
        self._add_votes(slice(_QUORUM), columns, everyone, votes)
        self._add_votes(slice(_QUORUM, None), columns, everyone[votes.max(axis=0) < _QUORUM], votes)
        return (votes / votes.sum(axis=0)).T

    def _add_votes(self, trees: slice, columns: Floats, chosen: UInt32s, votes: Floats) -> None:
        lists = np.empty((2, len(chosen)), np.uint32)
        pending = np.empty((self.child.shape[1] + 1, 4), np.int64)
        splits = self.feature[trees], self.threshold[trees], self.child[trees], self.label[trees]
        _vote(columns, chosen, lists, pending, votes, *splits)


@kernel
def _grow(
    columns: Floats,
    labels: Integers,
    tries: int,
    uniforms: Doubles,
    order: UInt32s,
    spare: UInt32s,
    values: Floats,
    starts: Int64s,
    counts: Int64s,
    feature: UInt32s,
    threshold: Floats,
    child: UInt32s,
    label: UInt32s,
) -> None:
    """Grow one tree into the last four arrays, splitting its nodes breadth first.

    A node's rows lie together in `order`, from its entry of `starts`, and `counts` has their number
    in each class. `spare` and `values` are scratch space.
    """
    classes, nodes, node, drawn = counts.shape[1], 1, 0, 0
    while node < nodes:
        size, best = 0, -1.0
        for k in range(classes):
            size += counts[node, k]
            if counts[node, k] > counts[node, label[node]]:
                label[node] = k
        own = order[starts[node] : starts[node] + size]
        for _ in range(tries if counts[node, label[node]] < size else 0):
            drawn = (drawn + 2) % (len(uniforms) - 1)
            tried = np.int64(uniforms[drawn] * len(columns))
            column = columns[tried]
            low = high = column[own[0]]
            for i in range(size):
                values[i] = column[own[i]]
                low, high = min(low, values[i]), max(high, values[i])
            cut = np.float32(low + uniforms[drawn + 1] * (high - low))
            at, above, squares_above, squares_below = 0, 0, 0.0, 0.0
            for k in range(classes):
                part, count = values[at : at + counts[node, k]], 0
                for i in range(len(part)):
                    count += part[i] > cut
                at, above = at + len(part), above + count
                squares_above += count * count
                squares_below += (len(part) - count) * (len(part) - count)
            purity = squares_above / max(above, 1) + squares_below / max(size - above, 1)
            if 0 < above < size and purity > best:
                best, feature[node], threshold[node] = purity, tried, cut
        child[node] = node if best < 0 else nodes
        if best >= 0:
            column, below, above = columns[feature[node]], 0, 0
            for i in range(size):
                row = own[i]
                is_above = 1 if column[row] > threshold[node] else 0
                own[below] = spare[above] = row
                below, above = below + 1 - is_above, above + is_above
                counts[nodes + is_above, labels[row]] += 1
            for i in range(above):
                own[below + i] = spare[i]
            starts[nodes], starts[nodes + 1] = starts[node], starts[node] + below
            nodes += 2
        node += 1


@kernel
def _vote(
    columns: Floats,
    chosen: UInt32s,
    lists: UInt32s,
    pending: Int64s,
    votes: Floats,
    feature: UInt32s,
    threshold: Floats,
    child: UInt32s,
    label: UInt32s,
) -> None:
    """Add each tree's vote on the `chosen` rows to the (classes, n) `votes`.

    The rows descend together and part at each node, which needs no branch per row. A node reads
    one of the two `lists` and fills the other. `pending` is a stack of node, list, start and end.
    """
    for tree in range(len(child)):
        for i in range(len(chosen)):
            lists[0, i] = chosen[i]
        pending[0, 0], pending[0, 1], pending[0, 2], pending[0, 3] = 0, 0, 0, len(chosen)
        count = 1
        while count:
            count -= 1
            node, side = pending[count, 0], pending[count, 1]
            start, end = pending[count, 2], pending[count, 3]
            rows, first = lists[side, start:end], child[tree, node]
            if first == node:
                tally = votes[label[tree, node]]
                for i in range(len(rows)):
                    tally[rows[i]] += 1
                continue
            column, cut = columns[feature[tree, node]], threshold[tree, node]
            parted, below, last = lists[1 - side, start:end], np.uint64(0), np.uint64(len(rows) - 1)
            for i in range(len(rows)):
                row = rows[i]
                parted[below] = parted[last + below - np.uint64(i)] = row
                below += np.uint64(column[row] <= cut)
            middle = start + np.int64(below)
            for to, begin, stop in ((first + 0, start, middle), (first + 1, middle, end)):
                pending[count, 0], pending[count, 1] = to, 1 - side
                pending[count, 2], pending[count, 3] = begin, stop
                count += begin < stop
