"""Geodesic distances between nodes."""

import numpy as np

from ..arrays import Floats, Int32s, Integers
from ..kernel import kernel
from .adjacency import Adjacency


def shortest_paths(
    graph: Adjacency, costs: Floats, sources: Integers, *, summed: bool = True
) -> tuple[Floats, Int32s]:
    """Run Dijkstra's algorithm from several `sources`, which are node indices.

    `costs` holds a float32 for each entry of `graph.neighbours`. A path costs the sum of its steps
    if `summed`, and otherwise its dearest step. Returns each node's (n,) distance from the nearest
    source, and that source.
    """
    distance, origin = np.full(graph.count, np.inf, np.float32), np.zeros(graph.count, np.int32)
    keys = np.zeros(len(costs) + graph.count + 2, np.float32)
    nodes = np.empty(len(keys), np.int32)
    distance[sources], origin[sources], nodes[1 : len(sources) + 1] = 0, sources, sources
    heap = keys, nodes, len(sources)
    _dijkstra(graph.starts, graph.neighbours, costs, summed, *heap, distance, origin)
    return distance, origin


@kernel
def _dijkstra(
    starts: Int32s,
    neighbours: Int32s,
    costs: Floats,
    summed: bool,
    keys: Floats,
    nodes: Int32s,
    size: int,
    distance: Floats,
    origin: Int32s,
) -> None:
    """Fill `distance` and `origin`. `keys` and `nodes` are a heap of `size` entries, from 1."""
    while size:
        key, node, last, at = keys[1], nodes[1], keys[size], 1
        size -= 1
        while 2 * at <= size:
            child = 2 * at + (keys[2 * at + 1] < keys[2 * at])
            if keys[child] >= last:
                break
            keys[at], nodes[at], at = keys[child], nodes[child], child
        keys[at], nodes[at] = last, nodes[size + 1]
        if key > distance[node]:
            continue
        for edge in range(starts[node], starts[node + 1]):
            other, cost = neighbours[edge], costs[edge]
            through = key + cost if summed else cost if cost > key else key
            if through < distance[other]:
                distance[other], origin[other] = through, origin[node]
                size += 1
                at = size
                while at > 1 and keys[at >> 1] > through:
                    keys[at], nodes[at], at = keys[at >> 1], nodes[at >> 1], at >> 1
                keys[at], nodes[at] = through, other
