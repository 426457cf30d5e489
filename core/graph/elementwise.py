"""The paper's form of the links, in which each is multiplied by its pair's affinity."""

import numpy as np
from scipy.sparse import csr_array

from ..arrays import Doubles, Reals
from ..settings import Settings
from .signed import SignedGraph, link


def signed_graph(
    affinity: csr_array, membership: Doubles, points: Reals, settings: Settings
) -> SignedGraph:
    """Build Ŵ from the affinities W and the membership P, with the links that `settings` give.

    `points` are the nodes' (nodes, D) features and positions, which only the elementwise form uses.
    """
    graph = link(affinity, membership, settings.must_link_weight, settings.cannot_link_weight)
    return _elementwise(graph, points) if settings.elementwise else graph


def _elementwise(graph: SignedGraph, points: Reals) -> SignedGraph:
    """Return W + G ⊙ PMPᵀ, with a Gaussian G over all pairs, since W joins no distant nodes."""
    from scipy.spatial.distance import cdist  # slow to import, and seldom needed

    count = len(points)
    linked = np.flatnonzero(graph.membership.any(axis=1)).astype(np.int32)
    variance = points.var(axis=0).sum() or 1  # half the mean squared distance between nodes
    block = cdist(points[linked], points[linked], "sqeuclidean")
    block /= -2 * variance
    np.exp(block, out=block)
    block *= graph.membership[linked] @ graph.mixing @ graph.membership[linked].T
    starts = np.append(0, np.cumsum(np.bincount(linked, minlength=count) * len(linked)))
    links = csr_array((block.ravel(), np.tile(linked, len(linked)), starts), (count, count))
    return SignedGraph.from_sparse(graph.sparse + links)
