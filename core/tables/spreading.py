"""SNCut on a table's graph, from the nodes whose labels are known."""

import math
from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from ..arrays import Bools, Doubles, Int64s, Integers
from ..cut.spectral import each_against_the_rest, relax, separating_vector, side_membership
from ..graph.seeds import FREE
from ..graph.signed import SignedGraph, link
from .graph import RowGraph

_LINK_WEIGHT = 1e5  # a labelled node's links over the mean degree, which makes them all but hard
# A share added to each degree. It lifts λ of every vector that ignores the labels, such as one on
# a far clump of rows, above that of the vector which follows them.
_LEAK = 1e-3
_FAINTEST = 1e-4  # the `reach` below which a solution is mostly the eigensolver's error


def spread(
    graph: RowGraph, labels: Int64s, *, must_link: bool = True, cannot_link: bool = True
) -> Int64s:
    """Return a label for every row, from (rows,) `labels` that are FREE where unknown.

    Without `must_link` or without `cannot_link`, this is the paper's CL+NCut or ML+NCut.
    """
    known = labels != FREE
    votes = csr_array(
        (np.ones(known.sum()), (graph.node_of_row[known], labels[known])),
        (graph.affinity.shape[0], labels.max() + 1),
    )
    marked = votes.sum(axis=1) > 0
    seeds = np.full(len(marked), FREE)
    names, seeds[marked] = np.unique(votes.argmax(axis=1)[marked], return_inverse=True)
    if len(names) == 1:
        seeds[:] = 0
    elif not marked.all():
        seeds = _solve(graph, seeds, must_link, cannot_link)
    return np.where(known, labels, names[seeds][graph.node_of_row])


def _solve(graph: RowGraph, seeds: Int64s, must_link: bool, cannot_link: bool) -> Integers:
    """Return a label for every node, from (nodes,) `seeds` that are FREE or numbered from 0."""
    _, affinity, outlier = graph
    degree, marked = affinity.sum(axis=1), seeds != FREE
    beta = _LINK_WEIGHT * degree.mean() / marked.sum()

    def leaky(signed: SignedGraph) -> SignedGraph:
        return replace(signed, degree=signed.degree + _LEAK * degree)

    # The leak makes every solution fade with distance from the labelled nodes. Solving with one
    # label for them all measures that fading, so that it can be divided out.
    reach = relax(leaky(link(affinity, marked[:, None].astype(float), beta, 0)), 1)[:, 0]
    reach /= reach[marked].mean()

    def margin(sides: Integers) -> Doubles:
        signed = link(affinity, side_membership(sides), beta * must_link, beta * cannot_link)
        vector = separating_vector(leaky(signed), sides, signed=cannot_link)
        vector /= np.maximum(reach, _FAINTEST)
        # With few labels, the vector is almost flat but for a spike at each labelled node.
        # Averaging over neighbours flattens the spikes to the level of their class. An outlier's
        # neighbours say nothing about its class, so it keeps its value.
        for _ in range(math.isqrt(4 * len(seeds) // marked.sum())):
            vector = np.where(outlier, vector, (vector + affinity @ vector / degree) / 2)
        return vector - (np.median(vector[sides > 0]) + np.median(vector[sides < 0])) / 2

    return each_against_the_rest(seeds, margin)[_nearest_reached(affinity, reach > _FAINTEST)]


def _nearest_reached(affinity: csr_array, reached: Bools) -> Integers:
    """Return, for each node, itself if it is `reached`, or else the nearest node that is."""
    if reached.all():
        return np.arange(len(reached))
    lengths = csr_array((1 / affinity.data, affinity.indices, affinity.indptr), affinity.shape)
    sources = np.flatnonzero(reached)
    return dijkstra(lengths, indices=sources, min_only=True, return_predecessors=True)[2]
