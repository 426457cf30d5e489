"""Minimising per-node costs plus a Potts penalty, by min-cuts."""

import math
from typing import NamedTuple

import maxflow
import numpy as np

from ..arrays import Bools, Doubles, Int32s, Int64s, Integers, Reals
from ..kernel import kernel
from .seeds import FREE


class Potts(NamedTuple):
    """A penalty of `weight[i]` whenever nodes `first[i]` and `second[i]` differ in label."""

    first: Int32s
    second: Int32s
    weight: Reals

    @classmethod
    def on_grid(cls, down: Reals, across: Reals) -> "Potts":
        """Join the 4-neighbours of h × w pixels, with (h − 1, w) and (h, w − 1) weights."""
        shape = len(across), down.shape[1]
        index = np.arange(math.prod(shape), dtype=np.int32).reshape(shape)
        first, second = np.append(index[:-1], index[:, :-1]), np.append(index[1:], index[:, 1:])
        return cls(first, second, np.concatenate([down, across], axis=None, dtype=np.float64))

    def energy(self, labels: Integers) -> float:
        return float(self.weight[labels.take(self.first) != labels.take(self.second)].sum())

    def scaled(self, factor: float) -> "Potts":
        return self._replace(weight=self.weight * factor)


def min_cut(cost: Doubles, potts: Potts) -> Bools:
    """Return the boolean for each node, x, that minimises cost·x + potts(x).

    PyMaxflow holds the GIL, so callers keep each graph to some thousands of nodes.
    """
    if not len(cost):
        return np.zeros(0, bool)
    graph = maxflow.GraphFloat(len(cost), len(potts.weight))
    nodes = graph.add_nodes(len(cost))
    graph.add_edges(*potts, potts.weight)
    graph.add_grid_tedges(nodes, np.maximum(cost, 0), np.maximum(-cost, 0))
    graph.maxflow()
    return graph.get_grid_segments(nodes)


def minimise_potts(costs: Doubles, potts: Potts, labels: Integers, seeds: Integers) -> Integers:
    """Lower Σ costs[i, x_i] + potts(x) from `labels`, which must agree with `seeds`.

    The result is the minimum for two labels, and one sweep of α-expansion for more.
    """
    free = seeds == FREE
    if costs.shape[1] == 2:
        return _expand(costs, potts, np.where(free, 0, seeds), free, 1)
    for alpha in range(costs.shape[1]):
        labels = _expand(costs, potts, labels, free & (labels != alpha), alpha)
    return labels


def _expand(costs: Doubles, potts: Potts, labels: Integers, movable: Bools, alpha: int) -> Integers:
    """Return the best labelling in which each `movable` node keeps its label or takes `alpha`."""
    labels = labels.astype(np.int64)
    nodes = np.flatnonzero(movable)
    stake, index = np.zeros(len(labels)), np.full(len(labels), -1, np.int32)
    cost, capacity = np.empty(len(nodes)), np.empty(len(potts.weight))
    ends = np.empty((2, len(capacity)), np.int32)
    count, edges = _expansion_graph(
        costs, *potts, alpha, labels, nodes, stake, index, cost, ends, capacity
    )
    reduced = Potts(ends[0, :edges], ends[1, :edges], capacity[:edges])
    labels[nodes[:count][min_cut(cost[:count], reduced)]] = alpha
    return labels


@kernel
def _expansion_graph(
    costs: Doubles,
    first: Int32s,
    second: Int32s,
    weight: Reals,
    alpha: int,
    labels: Integers,
    nodes: Int64s,
    stake: Doubles,
    index: Int32s,
    cost: Doubles,
    ends: Int32s,
    capacity: Doubles,
) -> tuple[int, int]:
    """Build the graph of one expansion move, and return its numbers of nodes and of edges.

    A node whose unary cost changes by more than all its edges weigh (its `stake`) needs no cut,
    and is set in `labels`. The others move to the front of `nodes`, with their places there in
    `index` and their unary costs in `cost`. Their edges fill `ends` and `capacity`.
    """
    for i in range(len(weight)):
        stake[first[i]] += weight[i]
        stake[second[i]] += weight[i]
    count = edges = 0
    for i in range(len(nodes)):
        node = nodes[i]
        change = costs[node, alpha] - costs[node, labels[node]]
        if change < -stake[node]:
            labels[node] = alpha
        elif change <= stake[node]:
            index[node], nodes[count], cost[count] = count, node, change
            count += 1
    for i in range(len(weight)):
        a, b, one, other = index[first[i]], index[second[i]], labels[first[i]], labels[second[i]]
        now = weight[i] * (one != other)
        if a >= 0 and b >= 0:
            cost[a] -= now / 2
            cost[b] -= now / 2
            ends[0, edges], ends[1, edges], capacity[edges] = a, b, weight[i] - now / 2
            edges += 1
        elif a >= 0:
            cost[a] += weight[i] * (other != alpha) - now
        elif b >= 0:
            cost[b] += weight[i] * (one != alpha) - now
    return count, edges
