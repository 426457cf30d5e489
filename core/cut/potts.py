"""Minimising per-node costs plus a Potts penalty, by min-cuts."""

from typing import NamedTuple

import maxflow
import numpy as np

from ..arrays import Array

FREE = -1  # in an array of seeds, a node that no stroke fixes


class Potts(NamedTuple):
    """A penalty of `weight[i]` whenever nodes `first[i]` and `second[i]` differ in label."""

    first: Array
    second: Array
    weight: Array

    def energy(self, labels: Array) -> float:
        return float(self.weight[labels[self.first] != labels[self.second]].sum())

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
    first, second, weight = potts
    count = len(labels)
    cost = costs[:, alpha] - costs[np.arange(count), labels]
    # A node that gains or loses more than all its edges weigh needs no cut to decide it.
    stake = np.bincount(first, weight, count) + np.bincount(second, weight, count)
    labels = np.where(movable & (cost < -stake), alpha, labels)
    movable = movable & (np.abs(cost) <= stake)
    touched = movable[first] | movable[second]
    first, second, weight = first[touched], second[touched], weight[touched]
    now = weight * (labels[first] != labels[second])
    for node, other in ((first, second), (second, first)):
        moved = weight * (labels[other] != alpha)
        cost += np.bincount(node, np.where(movable[other], -now / 2, moved - now), count)
    inner = movable[first] & movable[second]
    index = np.cumsum(movable) - 1
    pairs = Potts(index[first[inner]], index[second[inner]], (weight - now / 2)[inner])
    labels[movable] = np.where(min_cut(cost[movable], pairs), alpha, labels[movable])
    return labels
