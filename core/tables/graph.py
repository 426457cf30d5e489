"""The sparse affinity graph over a table's rows."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, diags_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from ..arrays import Array
from ..graph.neighbours import nearest_pairs

# Chosen on the six tables of docs/methods.md, and checked on those that scikit-learn ships.
_NEIGHBOURS = 10
_WIDER = 25  # neighbours, which reach across the chance gaps in a thin cluster
_STRAY = 3  # times the nearest node's own distance to its last neighbour
_WIDTH = 0.5  # of the mean distance to the last neighbour
_LEAST_AFFINITY = 1e-3  # so that a few outliers cannot come loose and take an eigenvector

_EXACT_ROWS = 3000  # up to which the search for neighbours is exact
_SLACK = 1  # the tree's `eps` beyond that. It still found 99% of the neighbours in 10 dimensions.
_TREE_FEATURES = 12  # beyond which a tree is no faster than trying every pair
_SHORTLIST, _AXES = 30, 32  # candidates of a wide table, and the principal axes that choose them


class RowGraph(NamedTuple):
    """Equal rows share a node, or they would be each other's only neighbours."""

    node_of_row: Array
    affinity: csr_array
    stray: Array  # whether each node lies far outside the neighbourhood of its nearest


def row_graph(features: Array) -> RowGraph:
    """A connected graph of nearest neighbours, by city-block distance in standardised columns."""
    features = features / np.maximum(np.abs(features).max(axis=0), np.finfo(float).tiny)
    spread = features.std(axis=0)
    standard = (features - features.mean(axis=0)) / np.where(spread > 0, spread, 1)
    points, node_of_row = np.unique(standard, axis=0, return_inverse=True)
    count = len(points)
    if count == 1:
        return RowGraph(node_of_row, csr_array((1, 1)), np.zeros(1, bool))
    # In a small table, ten neighbours would reach across the clusters.
    distance, neighbour = _nearest(points, min(_NEIGHBOURS, int(np.sqrt(count))))
    width = _WIDTH * distance[:, -1].mean()
    weights = np.exp(-0.5 * (distance / width) ** 2) + _LEAST_AFFINITY
    directed = csr_array(
        (weights.ravel(), (np.indices(weights.shape)[0].ravel(), neighbour.ravel())), (count, count)
    )
    affinity = _bridged((directed + directed.T) / 2, points, width)
    # Evening out the degrees keeps a dense class from swallowing a scattered one.
    evening = diags_array(affinity.sum(axis=1) ** -0.5)
    stray = distance[:, 0] > _STRAY * distance[neighbour[:, 0], -1]
    return RowGraph(node_of_row, (evening @ affinity @ evening).tocsr(), stray)


def _nearest(points: Array, wanted: int) -> tuple[Array, Array]:
    """The distances to each point's nearest others, rising, and their indices."""
    exact = len(points) <= _EXACT_ROWS
    if exact or points.shape[1] <= _TREE_FEATURES:
        tree = KDTree(points, leafsize=32)
        distance, index = tree.query(
            points, wanted + 1, eps=0 if exact else _SLACK, p=1, workers=-1
        )
        return distance[:, 1:], index[:, 1:]
    axes = np.linalg.eigh(np.cov(points.T))[1][:, -_AXES:]
    planes = np.ascontiguousarray((points @ axes).T, np.float32)
    index = nearest_pairs(planes, _SHORTLIST)[1].reshape(-1, _SHORTLIST)
    distance = np.column_stack([np.abs(points - points[other]).sum(axis=1) for other in index.T])
    best = np.argsort(distance, axis=1)[:, :wanted]
    return np.take_along_axis(distance, best, 1), np.take_along_axis(index, best, 1)


def _bridged(affinity: csr_array, points: Array, width: float) -> csr_array:
    """Join each separate part to the nearest other by one weak edge, until there is one part."""
    wider = None
    while (part := connected_components(affinity, directed=False)[1]).any():
        wider = wider or _nearest(points, min(_WIDER, len(points) - 1))
        first, rank = np.nonzero(part[wider[1]] != part[:, None])
        distance, second = wider[0][first, rank], wider[1][first, rank]
        if not len(first):  # the parts are so far apart that their middles can stand for them
            sizes = np.bincount(part)
            centres = np.column_stack([np.bincount(part, column) / sizes for column in points.T])
            first = _least_of_each(part, np.abs(points - centres[part]).sum(axis=1))
            distance, other = (column[:, 0] for column in _nearest(points[first], 1))
            second = first[other]
        best = _least_of_each(part[first], distance)
        weights = _LEAST_AFFINITY * width / (width + distance[best])
        bridges = csr_array((weights, (first[best], second[best])), affinity.shape)
        affinity = affinity + bridges + bridges.T
    return affinity


def _least_of_each(groups: Array, values: Array) -> Array:
    """The index of the least value in each group."""
    order = np.lexsort((values, groups))
    return order[np.unique(groups[order], return_index=True)[1]]
