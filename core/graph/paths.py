"""Geodesic distances between nodes."""

import numpy as np

from ..arrays import Array
from ..kernel import kernel


@kernel
def shortest_paths(
    starts: Array, neighbours: Array, costs: Array, sources: Array, summed: bool
) -> tuple[Array, Array]:
    """Dijkstra's distances from the nearest source, and that source.

    A path costs the sum of its steps if `summed`, and otherwise its dearest step.
    """
    count = len(starts) - 1
    distance, origin = np.full(count, np.inf, np.float32), np.zeros(count, np.int32)
    keys = np.zeros(len(neighbours) + count + 2, np.float32)
    nodes = np.empty(len(keys), np.int32)
    size = len(sources)
    distance[sources], origin[sources], nodes[1 : size + 1] = 0, sources, sources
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
            other, through = (
                neighbours[edge],
                key + costs[edge] if summed else max(key, costs[edge]),
            )
            if through < distance[other]:
                distance[other], origin[other] = through, origin[node]
                size += 1
                at = size
                while at > 1 and keys[at >> 1] > through:
                    keys[at], nodes[at], at = keys[at >> 1], nodes[at >> 1], at >> 1
                keys[at], nodes[at] = through, other
    return distance, origin
