"""Distances between nodes' features, and the edges of a k-nearest-neighbour graph."""

import numpy as np

from ..arrays import Floats, Int32s, Reals
from ..kernel import kernel

_GROUPS = 32  # into which the points are dealt


def nearest_pairs(points: Reals, wanted: int) -> tuple[Int32s, Int32s]:
    """Pair each of the (n, D) `points` with its `wanted` nearest, and return both ends' indices.

    Mutual pairs appear twice. It is brute force, which beats a k-d tree on up to 5,000 points in
    ten dimensions.
    """
    count, wanted = len(points), min(wanted, len(points) - 1)
    squares = np.full(count + -count % _GROUPS, np.inf, np.float32)
    minima, best = np.empty(_GROUPS, np.float32), np.empty(wanted, np.float32)
    nearest = np.empty((count, wanted), np.int32)
    if wanted:
        _find_nearest(np.ascontiguousarray(points.T, np.float32), squares, minima, best, nearest)
    return np.arange(count, dtype=np.int32).repeat(wanted), nearest.ravel()


@kernel
def squared_distances(planes: Floats, node: int, out: Floats) -> None:
    """Fill `out` with the squared distance from column `node` to each column of (D, n) `planes`."""
    dimensions, count = planes.shape
    for d in range(0, dimensions, 2):  # two planes at a time halves the memory traffic
        e = d + (d + 1 < dimensions)
        x, y, weight = planes[d, node], planes[e, node], np.float32(e - d)
        for i in range(count):
            along_d, along_e = planes[d, i] - x, planes[e, i] - y
            out[i] = (
                (out[i] if d else np.float32(0)) + along_d * along_d + weight * along_e * along_e
            )


@kernel
def _find_nearest(
    planes: Floats, squares: Floats, minima: Floats, best: Floats, nearest: Int32s
) -> None:
    """Fill `nearest`, in order of distance. The other arrays are scratch for one point.

    Point i is in group i % `_GROUPS`. The kth least of the groups' `minima` is a limit that the
    nearest k keep within, and few others do.
    """
    last = len(best) - 1
    for node in range(len(nearest)):
        squared_distances(planes, node, squares)
        squares[node] = limit = np.float32(np.inf)
        for group in range(_GROUPS):
            minima[group] = limit
        for start in range(0, len(squares), _GROUPS):
            for group in range(_GROUPS):
                square = squares[np.uint64(start + group)]
                minima[group] = square if square < minima[group] else minima[group]
        for group in range(_GROUPS):
            rank = np.int32(0)
            for other in range(_GROUPS):
                rank = np.int32(rank + (minima[other] <= minima[group]))
            limit = minima[group] if (rank > last) & (minima[group] < limit) else limit
        for at in range(len(best)):
            best[at] = np.inf
        for group in range(_GROUPS):
            for i in range(group, len(squares) if minima[group] <= limit else 0, _GROUPS):
                square, at = squares[np.uint64(i)], last
                if (square <= limit) & (square < best[last]):
                    while at and square < best[at - 1]:
                        best[at], nearest[node, at] = best[at - 1], nearest[node, at - 1]
                        at -= 1
                    best[at], nearest[node, at] = square, i
