"""How likely each border between nodes is to be an object's outline."""

import numpy as np

from ...arrays import Doubles, Floats, Int32s, Int64s, Numbers
from ...graph.adjacency import distinct_pairs
from ...graph.nodes import NodeGraph
from ...kernel import kernel
from ...masks.union_find import Parents, find_root, number_roots
from .layers import Features

_SHRINK = 0.72  # the share of regions left by one round of merging
_LONGEST_CHAIN = 4  # regions joined in one round; more would be single linkage
_SIZE_PULL = 0.25  # log-odds per e-fold of the smaller region's area, so that specks merge first


def border_features(graph: NodeGraph) -> Features:
    """Return the `border` network's inputs for each pair of touching nodes, symmetric in it."""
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
    features: Features = {
        "lightness step": np.log(step[:, 0] + 0.5) - 2,
        "chroma step": np.log(_norms(step[:, 1:]) + 0.5) - 1,
        "contrast": np.log(graph.contrast + 0.05),
        "step between surroundings": np.log(_norms(ring[a] - ring[b]) + 0.5) - 2,
        "chroma step between surroundings": np.log(_norms((ring[a] - ring[b])[:, 1:]) + 0.5) - 1,
        "gradient over 1 pixel": np.log(stats.gradient[:, 0] + 0.3) - 1.5,
        "gradient over 5 pixels": far - 2,
        "mean gradient": far.sum() / max(len(a), 1) - 2,
        "step in texture's slant": np.abs(slant[a] - slant[b]),
        "length": np.log(stats.length / np.sqrt(stats.area.mean())) + 1,
        "share of the perimeter": np.log(stats.length / np.minimum(perimeter[a], perimeter[b])) + 2,
        "lightness": (colour[a, 0] + colour[b, 0]) / 50 - 2,
    }
    of_nodes = {
        "texture": grain,
        "colour spread": spread - 1,
        "area": area,
        "gradient round it": busy - 2,
        "chroma": _norms(colour[:, 1:]) / 30,
        "step to its surroundings": np.log(_norms(colour - ring) + 0.5) - 2,
    }
    for name, value in of_nodes.items():
        features[f"lesser {name}"] = np.minimum(value[a], value[b])
        features[f"greater {name}"] = np.maximum(value[a], value[b])
    return features


def _norms(vectors: Floats) -> Floats:
    return np.sqrt(np.einsum("nd,nd->n", vectors, vectors))


def hierarchy(graph: NodeGraph, outline: Numbers, sizes: tuple[int, ...]) -> tuple[Int32s, Doubles]:
    """Agglomerate the nodes across their weakest borders, until one region is left.

    `outline` holds each border's log-odds of being an outline. Returns the (len(sizes), nodes)
    partitions into about each of `sizes` regions, and each border's level in the hierarchy from 0
    to 1, as in an ultrametric contour map. A closed outline has a high level even where it is
    faint.
    """
    stats = graph.stats
    a, b, area = stats.first, stats.second, stats.area
    total, length = outline * stats.length, stats.length
    rounds, counts = [np.arange(graph.count, dtype=np.int32)], [graph.count]
    while len(area) > 1:
        score = total / length + _SIZE_PULL * np.log(np.minimum(area[a], area[b]))
        parent, members = np.arange(len(area), dtype=np.uint32), np.ones(len(area), np.int32)
        wanted = max(int(len(area) * (1 - _SHRINK)), 1)
        _merge_weakest(a, b, np.argsort(score), wanted, parent, members)
        merged = number_roots(parent)
        area, a, b = _sums(merged, area), merged.take(a), merged.take(b)
        outer = np.flatnonzero(a != b)
        a, b, border = distinct_pairs(a.take(outer), b.take(outer), len(area))
        total, length = (_sums(border, each.take(outer)) for each in (total, length))
        rounds.append(merged.take(rounds[-1]))
        counts.append(len(area))
    regions, left = np.array(rounds), np.array(counts)
    fell = (regions.take(stats.first, axis=1) != regions.take(stats.second, axis=1)).sum(axis=0)
    chosen = [max(int(np.sum(left > size * _SHRINK)) - 1, 0) for size in sizes]
    return regions[chosen], (1 - np.log(left) / np.log(max(graph.count, 2)))[fell]


def _sums(groups: Int32s | Int64s, values: Numbers) -> Doubles:
    return np.bincount(groups, values).astype(np.float64, copy=False)


@kernel
def _merge_weakest(
    a: Int32s, b: Int32s, order: Int64s, wanted: int, parent: Parents, members: Int32s
) -> None:
    """Join the sets of `parent` across the first `wanted` borders (`a`, `b`) in `order`."""
    for turn in range(len(order)):
        edge = order[turn]
        i, j = find_root(parent, np.uint32(a[edge])), find_root(parent, np.uint32(b[edge]))
        if wanted and i != j and members[i] + members[j] <= _LONGEST_CHAIN:
            parent[j] = i
            members[i] += members[j]
            wanted -= 1
