"""Minimising per-node costs plus a Potts penalty, by min-cuts."""

from typing import NamedTuple

import maxflow
import numpy as np

from ..arrays import Array
from ..kernel import kernel

FREE = -1  # in an array of seeds, a node that no stroke fixes


class Potts(NamedTuple):
    """A penalty of `weight[i]` whenever nodes `first[i]` and `second[i]` differ in label."""

    first: Array
    second: Array
    weight: Array

    def energy(self, labels: Array) -> float:
        return float(self.weight[labels.take(self.first) != labels.take(self.second)].sum())

    def scaled(self, factor: float) -> "Potts":
        return self._replace(weight=self.weight * factor)


def min_cut(cost: Array, potts: Potts) -> Array:
    """The booleans x that minimise cost·x + potts(x).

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


def minimise_potts(costs: Array, potts: Potts, labels: Array, seeds: Array) -> Array:
    """Lower Σ costs[i, x_i] + potts(x) from `labels`, which must agree with `seeds`.

    The result is the minimum for two labels, and one sweep of α-expansion for more.
    """
    free = seeds == FREE
    if costs.shape[1] == 2:
        return _expand(costs, potts, np.where(free, 0, seeds), free, 1)
    for alpha in range(costs.shape[1]):
        labels = _expand(costs, potts, labels, free & (labels != alpha), alpha)
    return labels


def _expand(costs: Array, potts: Potts, labels: Array, movable: Array, alpha: int) -> Array:
    """The best labelling in which each movable node keeps its label or takes `alpha`."""
    labels = labels.astype(np.int64)
    undecided, cost, *pairs = _expansion_graph(costs, *potts, labels, movable, alpha)
    labels[undecided[min_cut(cost, Potts(*pairs))]] = alpha
    return labels


@kernel
def _expansion_graph(
    costs: Array,
    first: Array,
    second: Array,
    weight: Array,
    labels: Array,
    movable: Array,
    alpha: int,
) -> tuple[Array, Array, Array, Array, Array]:
    """The nodes that need a cut, with their costs and pairs. The rest are set in `labels`.

    A node that gains or loses more than all its edges weigh needs no cut to decide it.
    """
    stake = np.zeros(len(labels))
    for i in range(len(weight)):
        stake[first[i]] += weight[i]
        stake[second[i]] += weight[i]
    index = np.full(len(labels), -1, np.int32)
    undecided, cost = np.empty(len(labels), np.int32), np.empty(len(labels))
    count = 0
    for node in np.flatnonzero(movable):
        change = costs[node, alpha] - costs[node, labels[node]]
        if change < -stake[node]:
            labels[node] = alpha
        elif change <= stake[node]:
            index[node], undecided[count], cost[count] = count, node, change
            count += 1
    ends, capacity = np.empty((2, len(weight)), np.int32), np.empty(len(weight))
    pairs = 0
    for i in range(len(weight)):
        a, b = index[first[i]], index[second[i]]
        now = weight[i] * (labels[first[i]] != labels[second[i]])
        if a >= 0 and b >= 0:
            cost[a] -= now / 2
            cost[b] -= now / 2
            ends[0, pairs], ends[1, pairs], capacity[pairs] = a, b, weight[i] - now / 2
            pairs += 1
        elif a >= 0:
            cost[a] += weight[i] * (labels[second[i]] != alpha) - now
        elif b >= 0:
            cost[b] += weight[i] * (labels[first[i]] != alpha) - now
    return undecided[:count], cost[:count], ends[0, :pairs], ends[1, :pairs], capacity[:pairs]
