"""Nearest neighbours among a few thousand nodes, where brute force beats a tree."""

import numpy as np

from ..arrays import Array
from ..kernel import kernel

_BLOCK = 16  # nodes passed over at once when none of them is near enough


def nearest_pairs(planes: Array, wanted: int) -> tuple[Array, Array]:
    """Each node paired with its `wanted` nearest others, as two int32 arrays of node indices.

    The nodes are the columns of the float32 (D, n) `planes`. Mutual pairs appear twice.
    """
    count = planes.shape[1]
    wanted = min(wanted, count - 1)
    nearest = np.empty((count, wanted), np.int32)
    if wanted:
        distances = np.full(count + -count % _BLOCK, np.inf, np.float32)
        best = np.full(nearest.shape, np.inf, np.float32)
        _select(planes, distances, distances.reshape(-1, _BLOCK), best, nearest)
    return np.arange(count, dtype=np.int32).repeat(wanted), nearest.ravel()


@kernel
def squared_distances(planes: Array, node: int, out: Array) -> None:
    """Fill `out` with the squared distance from column `node` to each column of (D, n) `planes`."""
    dimensions, count = planes.shape
    for i in range(count):
        out[i] = 0
    for d in range(0, dimensions, 2):  # two planes at a time halves the memory traffic
        e = d + (d + 1 < dimensions)
        x, y, weight = planes[d, node], planes[e, node], np.float32(e - d)
        for i in range(count):
            along_d, along_e = planes[d, i] - x, planes[e, i] - y
            out[i] += along_d * along_d + weight * along_e * along_e


@kernel
def _select(planes: Array, distances: Array, blocks: Array, best: Array, nearest: Array) -> None:
    """Insertion-sort each node's neighbours into its rows of `nearest` and of their distances,
    `best`. `blocks` is a view of the scratch array `distances`."""
    last = nearest.shape[1] - 1
    for node in range(len(nearest)):
        squared_distances(planes, node, distances)
        distances[node] = np.inf
        # Nodes are in image order, so starting near this one tightens the limit early.
        first = node // _BLOCK - 2 if node >= 2 * _BLOCK else 0
        for turn in range(first, first + len(blocks)):
            block = turn - len(blocks) * (turn >= len(blocks))
            limit, closer = best[node, last], False
            for i in range(_BLOCK):
                closer |= blocks[block, i] < limit
            for i in range(_BLOCK * closer):
                at, distance = last, blocks[block, i]
                if distance >= best[node, at]:
                    continue
                while at and distance < best[node, at - 1]:
                    best[node, at], nearest[node, at] = best[node, at - 1], nearest[node, at - 1]
                    at -= 1
                best[node, at], nearest[node, at] = distance, block * _BLOCK + i
