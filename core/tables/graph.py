"""The sparse affinity graph over a table's rows."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, diags_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from ..arrays import Bools, Doubles, Floats, Int64s, Integers

# Chosen on the six tables of docs/methods/clustering.md, and checked on scikit-learn's.
_NEIGHBOURS = 10
_WIDER = 25  # neighbours that are searched for a bridge between separate parts
_OUTLIER = 3  # an outlier's nearest node is this many times further than that node's last neighbour
_WIDTH = 0.5  # the Gaussian's width, over the mean distance to the last neighbour
_LEAST_AFFINITY = 1e-3  # so that a few outliers cannot come loose and take an eigenvector

_EXACT_ROWS = 3000  # up to which the search for neighbours is exact
_SLACK = 1  # the tree's `eps` for more rows; it finds 99% of the neighbours in 10 dimensions
_TREE_FEATURES = 12  # beyond which a tree is no faster than trying every pair
_SHORTLIST = 30  # candidate neighbours of each row in a wide table
_AXES = 32  # the principal axes in which those candidates are chosen
_QUERIES, _GROUP = 128, 16  # points searched for at once, and points that are passed over together

# The (points, k) distances to each point's nearest others in rising order, and their indices.
Nearest = tuple[Doubles, Int64s]


class RowGraph(NamedTuple):
    """The graph's nodes and weights. Equal rows share a node, so as not to isolate each other."""

    node_of_row: Int64s
    affinity: csr_array
    outlier: Bools  # whether each node lies far outside the neighbourhood of its nearest


def row_graph(features: Doubles) -> RowGraph:
    """Return a connected graph of nearest rows, by city-block distance in standardised columns."""
    features = features / np.maximum(np.abs(features).max(axis=0), np.finfo(float).tiny)
    spread = features.std(axis=0)
    standard = (features - features.mean(axis=0)) / np.where(spread > 0, spread, 1)
    points, node_of_row = np.unique(standard, axis=0, return_inverse=True)
    count = len(points)
    if count == 1:
        return RowGraph(node_of_row, csr_array((1, 1)), np.zeros(1, bool))
    # In a small table, ten neighbours would reach across the clusters.
    wanted = min(_NEIGHBOURS, int(np.sqrt(count)))
    # In a wide table more neighbours cost no more, which spares a second search.
    is_wide = points.shape[1] > _TREE_FEATURES
    wider = _nearest(points, min(_WIDER, count - 1)) if is_wide else None
    distance, neighbour = wider or _nearest(points, wanted)
    distance, neighbour = distance[:, :wanted], neighbour[:, :wanted]
    width = _WIDTH * distance[:, -1].mean()
    weights = np.exp(-0.5 * (distance / width) ** 2) + _LEAST_AFFINITY
    directed = csr_array(
        (weights.ravel(), (np.indices(weights.shape)[0].ravel(), neighbour.ravel())), (count, count)
    )
    affinity = _bridged((directed + directed.T) / 2, points, width, wider)
    # Evening out the degrees keeps a dense class from swallowing a scattered one.
    evening = diags_array(affinity.sum(axis=1) ** -0.5)
    outlier = distance[:, 0] > _OUTLIER * distance[neighbour[:, 0], -1]
    return RowGraph(node_of_row, (evening @ affinity @ evening).tocsr(), outlier)


def _nearest(points: Doubles, wanted: int) -> Nearest:
    """Return the `wanted` nearest others of each of the `points`, by city-block distance."""
    exact = len(points) <= _EXACT_ROWS
    if exact or points.shape[1] <= _TREE_FEATURES:
        order = KDTree(points, leafsize=32).indices  # near points in turn stay in the cache
        near, slack = points[order], 0 if exact else _SLACK
        distance, index = KDTree(near, leafsize=32).query(near, wanted + 1, slack, p=1, workers=-1)
        back = order.argsort()
        return distance[back, 1:], order[index[back, 1:]]
    axes = np.linalg.eigh(np.cov(points.T))[1][:, -_AXES:]
    index = _shortlist((points @ axes).astype(np.float32))
    distance = np.vstack(
        [
            np.abs(points[index[block]] - points[block, None]).sum(axis=2)
            for block in _blocks(len(points))
        ]
    )
    best = np.argsort(distance, axis=1)[:, :wanted]
    return np.take_along_axis(distance, best, 1), np.take_along_axis(index, best, 1)


def _shortlist(points: Floats) -> Int64s:
    """Return each point's _SHORTLIST nearest others by Euclidean distance, trying every pair.

    The points are taken in groups. Only the groups with the least minima can hold the nearest, so
    only those are sorted.
    """
    count, groups = len(points), -(-len(points) // _GROUP)
    # For one p, |p − q|² ranks as |q|² − 2p·q, which is a matrix product.
    queries = np.column_stack([points, np.ones(count, np.float32)])
    others = np.vstack([-2 * points.T, (points**2).sum(axis=1)])
    scratch = np.full((_QUERIES, _GROUP * groups), np.inf, np.float32)
    found = np.empty((count, _SHORTLIST), np.intp)
    for block in _blocks(count):
        ranks = scratch[: len(queries[block])]
        np.matmul(queries[block], others, out=ranks[:, :count])
        np.fill_diagonal(ranks[:, block], np.inf)
        best = _least(ranks.reshape(-1, _GROUP, groups).min(axis=1))
        members = (best[..., None] + groups * np.arange(_GROUP)).reshape(len(ranks), -1)
        found[block] = np.take_along_axis(members, _least(np.take_along_axis(ranks, members, 1)), 1)
    return found


def _blocks(count: int) -> list[slice]:
    return [slice(start, start + _QUERIES) for start in range(0, count, _QUERIES)]


def _least(values: Floats) -> Int64s:
    return np.argpartition(values, _SHORTLIST, axis=1)[:, :_SHORTLIST]


def _bridged(
    affinity: csr_array, points: Doubles, width: float, wider: Nearest | None
) -> csr_array:
    """Join each separate part to the nearest other by one weak edge, until there is one part.

    `wider` is each point's _WIDER neighbours, if they have been found already.
    """
    while (part := connected_components(affinity, directed=False)[1]).any():
        wider = wider or _nearest(points, min(_WIDER, len(points) - 1))
        first, rank = np.nonzero(part[wider[1]] != part[:, None])
        distance, second = wider[0][first, rank], wider[1][first, rank]
        if not len(first):  # the parts are so far apart that their middles can stand for them
            sizes = np.bincount(part)
            centres = np.column_stack([np.bincount(part, column) / sizes for column in points.T])
            first = _least_of_each(part, np.abs(points - centres[part]).sum(axis=1))
            distance, other = _nearest(points[first], 1)
            distance, second = distance[:, 0], first[other[:, 0]]
        best = _least_of_each(part[first], distance)
        weights = _LEAST_AFFINITY * width / (width + distance[best])
        bridges = csr_array((weights, (first[best], second[best])), affinity.shape)
        affinity = affinity + bridges + bridges.T
    return affinity


def _least_of_each(groups: Integers, values: Doubles) -> Int64s:
    """Return the index of the least value in each group."""
    order = np.lexsort((values, groups))
    return order[np.unique(groups[order], return_index=True)[1]]
