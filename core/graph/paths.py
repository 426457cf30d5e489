"""Geodesic distances between nodes."""

import numpy as np
from numpy.typing import NDArray

from ..arrays import Bools, Floats, Int32s, Integers
from ..kernel import kernel
from .adjacency import Adjacency


def shortest_paths(
    graph: Adjacency, costs: Floats, sources: Integers, *, summed: bool = True
) -> tuple[Floats, Int32s]:
    """Find the shortest paths from several `sources`, which are distinct node indices.

    `costs` holds a float32 for each entry of `graph.neighbours`. A path costs the sum of its steps
    if `summed`, and otherwise its dearest step. Returns each node's (n,) distance from the nearest
    source, and that source.
    """
    distance, origin = np.full(graph.count, np.inf, np.float32), np.zeros(graph.count, np.int32)
    queue, waiting = np.empty(1 << graph.count.bit_length(), np.uint32), np.zeros(graph.count, bool)
    distance[sources], origin[sources], waiting[sources] = 0, sources, True
    queue[: len(sources)] = sources
    _relax(
        graph.starts,
        graph.neighbours,
        costs,
        summed,
        queue,
        len(sources),
        waiting,
        distance,
        origin,
    )
    return distance, origin


@kernel
def _relax(
    starts: Int32s,
    neighbours: Int32s,
    costs: Floats,
    summed: bool,
    queue: NDArray[np.uint32],
    tail: int,
    waiting: Bools,
    distance: Floats,
    origin: Int32s,
) -> None:
    """Fill `distance` and `origin`, by Bellman and Ford's method with the "large label last" rule.

    `queue` is a ring of the nodes that are `waiting` to pass on a shorter distance. In each round,
    those beyond the mean distance go to the back. A node is visited twice on average, yet that is
    faster than Dijkstra's heap, since no branch depends on an edge's cost.
    """
    head, ring = 0, len(queue) - 1
    while head < tail:
        count, total = tail - head, 0.0
        for at in range(head, tail):
            total += distance[queue[np.uint64(at & ring)]]
        for _ in range(count):
            node, head = queue[np.uint64(head & ring)], head + 1
            reached, source = distance[node], origin[node]
            if reached * count > total:
                queue[np.uint64(tail & ring)], tail = node, tail + 1
                continue
            waiting[node] = False
            for edge in range(starts[node], starts[node + 1]):
                other, cost = np.uint32(neighbours[np.uint64(edge)]), costs[np.uint64(edge)]
                through = reached + cost if summed else cost if cost > reached else reached
                shorter = through < distance[other]
                distance[other] = through if shorter else distance[other]
                origin[other] += shorter * (source - origin[other])
                queue[np.uint64(tail & ring)] = other
                tail += shorter & ~waiting[other]
                waiting[other] |= shorter
