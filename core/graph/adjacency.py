"""Sparse matrices of a graph that is given as a list of pairs."""

import numpy as np
from scipy.sparse import csr_array

from ..arrays import Array
from ..kernel import kernel


class Adjacency:
    """The layout of a symmetric matrix, worked out once for any number of weightings."""

    def __init__(self, count: int, first: Array, second: Array) -> None:
        self.count, self._ends = count, (first, second)
        self.starts, self.neighbours, self.pair = _layout(count, first, second)

    def matrix(self, weights: Array) -> csr_array:
        """The matrix with `weights[i]` at both places of pair i."""
        return csr_array((weights[self.pair], self.neighbours, self.starts), (self.count,) * 2)

    def totals(self, weights: Array) -> Array:
        """Each node's sum over its pairs."""
        first, second = self._ends
        return np.bincount(first, weights, self.count) + np.bincount(second, weights, self.count)

    def averaging(self, weights: Array) -> csr_array:
        """The float32 matrix that takes each node's weighted mean of its neighbours."""
        matrix = self.matrix(weights.astype(np.float32))
        matrix.data /= np.repeat(matrix @ np.ones(self.count, np.float32), np.diff(self.starts))
        return matrix


@kernel
def _layout(count: int, first: Array, second: Array) -> tuple[Array, Array, Array]:
    starts = np.zeros(count + 1, np.int32)
    for i in range(len(first)):
        starts[first[i] + 1] += 1
        starts[second[i] + 1] += 1
    for node in range(count):
        starts[node + 1] += starts[node]
    place = starts[:-1].copy()
    neighbours, pair = np.empty(2 * len(first), np.int32), np.empty(2 * len(first), np.int64)
    for i in range(len(first)):
        for a, b in ((first[i], second[i]), (second[i], first[i])):
            neighbours[place[a]], pair[place[a]] = b, i
            place[a] += 1
    return starts, neighbours, pair
