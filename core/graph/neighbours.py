"""Nearest neighbours among a few thousand nodes, where brute force beats a tree."""

import numpy as np

from ..arrays import Array
from ..kernel import kernel

_BLOCK = 16  # nodes passed over at once when none of them is near enough


@kernel
def squared_distances(planes: Array, point: Array, out: Array) -> None:
    """Fill `out` with the squared distance from `point` to each column of (D, n) `planes`."""
    out[:] = 0
    for d in range(0, len(planes) - 1, 2):  # two planes at a time halves the memory traffic
        one, other, x, y = planes[d], planes[d + 1], point[d], point[d + 1]
        for i in range(len(out)):
            out[i] += (one[i] - x) * (one[i] - x) + (other[i] - y) * (other[i] - y)
    if len(planes) % 2:
        one, x = planes[-1], point[-1]
        for i in range(len(out)):
            out[i] += (one[i] - x) * (one[i] - x)


@kernel
def nearest_pairs(planes: Array, wanted: int) -> tuple[Array, Array]:
    """Every node paired with each of its `wanted` nearest others. Mutual pairs stand twice."""
    count = planes.shape[1]
    wanted = min(wanted, count - 1)
    nearest = np.empty((count, wanted), np.int32)
    blocks = (count + _BLOCK - 1) // _BLOCK
    padded = np.full(blocks * _BLOCK, np.inf, np.float32)
    rows = padded.reshape(blocks, _BLOCK)
    best = np.empty(wanted, np.float32)
    for node in range(count if wanted else 0):
        squared_distances(planes, planes[:, node], padded[:count])
        padded[node] = np.inf
        best[:] = np.inf
        for turn in range(blocks):
            # Nodes are in image order, so starting near this one tightens the limit early.
            start = (max(node // _BLOCK - 2, 0) + turn) * _BLOCK
            start -= len(padded) * (start >= len(padded))
            block, limit, closer = rows[start // _BLOCK], best[wanted - 1], False
            for i in range(_BLOCK):
                closer |= block[i] < limit
            for i in range(_BLOCK if closer else 0):
                at = wanted - 1
                if block[i] >= best[at]:
                    continue
                while at and block[i] < best[at - 1]:
                    best[at], nearest[node, at] = best[at - 1], nearest[node, at - 1]
                    at -= 1
                best[at], nearest[node, at] = block[i], start + i
    return np.repeat(np.arange(count, dtype=np.int32), wanted), nearest.ravel()
