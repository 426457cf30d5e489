"""How likely each border between nodes is to be an object's outline."""

import numpy as np

from ..arrays import Array
from ..graph.nodes import NodeGraph
from ..kernel import kernel
from ..superpixels.partition import find_root, number_roots

_SHRINK = 0.72  # the share of regions left by one round of merging
_SIZE_PULL = 0.25  # log-odds per e-fold of the smaller region's area, so that specks merge first


def border_cues(graph: NodeGraph) -> Array:
    """(pairs, cues) for the network that scores borders. None depends on a pair's order."""
    stats = graph.stats
    a, b = stats.first, stats.second
    colour = stats.colour.astype(np.float32)
    ring = graph.surround @ colour
    step = np.abs(colour[a] - colour[b])
    texture = np.log(stats.texture + 0.3)
    grain = texture.sum(axis=1) / 2
    slant = texture[:, 0] - texture[:, 1]
    spread, area = np.log(stats.spread + 0.5), np.log(stats.area / stats.area.mean())
    far = np.log(stats.gradient[:, 1] + 0.5)
    perimeter = graph.touching.totals(stats.length)
    busy = graph.touching.totals(far * stats.length) / np.maximum(perimeter, 1)
    columns = [
        np.log(step[:, 0] + 0.5) - 2,
        np.log(_norms(step[:, 1:]) + 0.5) - 1,
        np.log(graph.contrast + 0.05),
        np.log(_norms(ring[a] - ring[b]) + 0.5) - 2,
        np.log(stats.gradient[:, 0] + 0.3) - 1.5,
        far - 2,
        np.full(len(a), far.sum() / max(len(a), 1) - 2),
        np.abs(slant[a] - slant[b]),
        np.log(stats.length / np.sqrt(stats.area.mean())) + 1,
        np.log(stats.length / np.minimum(perimeter[a], perimeter[b])) + 2,
        (colour[a, 0] + colour[b, 0]) / 50 - 2,
    ]
    for value in (grain, spread - 1, area, busy - 2, _norms(colour[:, 1:]) / 30):
        columns += [np.minimum(value[a], value[b]), np.maximum(value[a], value[b])]
    return np.array(columns, np.float32).T.copy()


def _norms(vectors: Array) -> Array:
    return np.sqrt(np.einsum("nd,nd->n", vectors, vectors))


def hierarchy(graph: NodeGraph, outline: Array, sizes: tuple[int, ...]) -> tuple[Array, Array]:
    """Merge nodes across their weakest borders, by mean log-odds, until one region is left.

    Returns each node's region when at most each of `sizes` were left, and for each border how
    late it fell, from 0 to 1. Closed outlines fall late even where they are faint.
    """
    stats = graph.stats
    groups, left = _agglomerate(
        stats.first, stats.second, outline * stats.length, stats.length, stats.area, np.array(sizes)
    )
    return groups, 1 - np.log(left) / np.log(max(graph.count, 2))


@kernel
def _agglomerate(
    first: Array, second: Array, total: Array, length: Array, area: Array, sizes: Array
) -> tuple[Array, Array]:
    count = len(area)
    region = np.arange(count, dtype=np.int32)
    groups = np.zeros((len(sizes), count), np.int32)
    left = np.zeros(len(first))
    a, b, sums = first.copy(), second.copy(), np.stack((total, length), axis=1)
    size = area.copy()
    while count > 1:
        for level in range(len(sizes)):
            if count > sizes[level] * _SHRINK:
                groups[level] = region
        parent = np.arange(count, dtype=np.uint32)
        members = np.ones(count, np.int32)
        score = sums[:, 0] / sums[:, 1] + _SIZE_PULL * np.log(np.minimum(size[a], size[b]))
        wanted = max(int(count * (1 - _SHRINK)), 1)
        for edge in np.argsort(score):
            i = find_root(parent, a[edge])
            j = find_root(parent, b[edge])
            if i != j and members[i] + members[j] <= 4:  # a longer chain would be single linkage
                parent[j] = i
                members[i] += members[j]
                wanted -= 1
                if not wanted:
                    break
        merged = number_roots(parent)
        region, size = merged[region], np.bincount(merged, size)
        for edge in range(len(first)):
            if not left[edge] and region[first[edge]] == region[second[edge]]:
                left[edge] = len(size)
        count = len(size)
        a, b, sums = _pool_borders(merged[a], merged[b], sums, count)
    return groups, left


@kernel
def _pool_borders(a: Array, b: Array, sums: Array, count: int) -> tuple[Array, Array, Array]:
    """Add up the borders that now lie between the same two regions, and drop inner ones."""
    newest, older = np.full(count, -1), np.empty(len(a), np.int64)
    pooled = np.zeros_like(sums)
    found = 0
    for i in range(len(a)):
        low, high = min(a[i], b[i]), max(a[i], b[i])
        if low == high:
            continue
        edge = newest[low]
        while edge >= 0 and b[edge] != high:
            edge = older[edge]
        if edge < 0:
            edge, found = found, found + 1
            a[edge], b[edge], older[edge], newest[low] = low, high, newest[low], edge
        pooled[edge, 0] += sums[i, 0]
        pooled[edge, 1] += sums[i, 1]
    return a[:found], b[:found], pooled[:found]
