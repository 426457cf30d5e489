"""Sparse matrices of a graph that is given as a list of pairs."""

import numpy as np
from scipy.sparse import csr_array

from ..arrays import Doubles, Int32s, Int64s, Reals
from ..kernel import kernel


class Adjacency:
    """The CSR layout of an undirected graph, worked out once for any number of weightings.

    Node i's neighbours are `neighbours[starts[i]:starts[i + 1]]`. `pair` gives each entry's place
    in `first` and `second`, the int32 ends of the edges.
    """

    def __init__(self, count: int, first: Int32s, second: Int32s) -> None:
        self.count, self._ends = count, (first, second)
        ends = np.column_stack([first, second]).ravel()
        # NumPy's stable sort of 16-bit integers is a radix sort.
        order = np.argsort(ends.astype(np.min_scalar_type(count)), kind="stable")
        self.starts = np.append(0, np.bincount(ends, minlength=count).cumsum()).astype(np.int32)
        self.neighbours, self.pair = ends.take(order ^ 1), order >> 1

    def matrix(self, weights: Reals) -> csr_array:
        """Return the symmetric (nodes, nodes) matrix that has `weights[i]` on edge i."""
        return csr_array((weights[self.pair], self.neighbours, self.starts), (self.count,) * 2)

    def totals(self, weights: Reals) -> Doubles:
        """Return, for each node, the sum of `weights` over its edges."""
        first, second = self._ends
        totals = np.bincount(first, weights, self.count) + np.bincount(second, weights, self.count)
        return totals.astype(np.float64, copy=False)

    def averaging(self, weights: Reals) -> csr_array:
        """Return the float32 matrix that takes each node's weighted mean of its neighbours."""
        matrix = self.matrix(weights.astype(np.float32))
        matrix.data /= np.repeat(matrix @ np.ones(self.count, np.float32), np.diff(self.starts))
        return matrix


def distinct_pairs(a: Int32s, b: Int32s, count: int) -> tuple[Int32s, Int32s, Int64s]:
    """Find the distinct unordered pairs among `a` and `b`, which are nodes below `count`.

    Returns their lower and their higher ends, in order of first appearance, and the index among
    them of each given pair.
    """
    low, high = np.minimum(a, b), np.maximum(a, b)
    index, older = np.empty(len(a), np.int64), np.empty(len(a), np.int32)
    found = _number_pairs(low, high, np.full(count, -1, np.int32), older, index)
    return low[:found].copy(), high[:found].copy(), index


@kernel
def _number_pairs(low: Int32s, high: Int32s, newest: Int32s, older: Int32s, index: Int64s) -> int:
    """Move the distinct pairs to the front, fill `index`, and return how many there are.

    The pairs that share a low end form a linked list, from `newest` along `older`.
    """
    found = 0
    for i in range(len(low)):
        a, b = low[i], high[i]
        pair = newest[a]
        while pair >= 0 and high[pair] != b:
            pair = older[pair]
        if pair < 0:
            pair, found = found, found + 1
            low[pair], high[pair], older[pair], newest[a] = a, b, newest[a], pair
        index[i] = pair
    return found
