"""SNCut on a table's graph when no row's label is known, but only pairs, or nothing."""

import warnings

import numpy as np
from scipy.cluster.vq import kmeans2
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist

from ..arrays import Doubles
from ..cut.spectral import relax
from ..graph.signed import SignedGraph
from .constraints import Constraints
from .graph import RowGraph

# The total weight of a node's pairs, over the mean degree. If they were heavier, each pair would
# take an eigenvector of its own.
_LINK_WEIGHT = 2.0
_KMEANS_STARTS = 5


def cluster_costs(graph: RowGraph, constraints: Constraints, count: int) -> Doubles:
    """Return the (rows, count) squared distances to the cluster centres, in the eigenvectors."""
    rows = len(graph.node_of_row)
    members = csr_array((np.ones(rows), (graph.node_of_row, np.arange(rows))))
    # Only two clusters can be fully opposed. More lie at best at a cosine of −1 / (count − 1).
    links = members @ (constraints.must_link - constraints.cannot_link / (count - 1)) @ members.T
    per_node = abs(links).sum() / max(constraints.constrained.sum(), 1)
    beta = _LINK_WEIGHT * graph.affinity.sum() / graph.affinity.shape[0] / max(per_node, 1)
    vectors = relax(SignedGraph.from_sparse(graph.affinity + beta * links), count)
    # Enough negative weight displaces the constant vector, and the last one is then only noise.
    widths = (count, count - 1) if constraints.cannot_link.nnz else (count,)
    candidates = (_kmeans_costs(vectors[:, :width], count)[graph.node_of_row] for width in widths)
    return min(candidates, key=lambda costs: constraints.broken(costs.argmin(axis=1)))


def _kmeans_costs(vectors: Doubles, count: int) -> Doubles:
    """Return the (nodes, count) squared distances to k-means centres of the normalised rows."""
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    directions = vectors / np.where(lengths > 0, lengths, 1)
    with warnings.catch_warnings(action="ignore"):  # about a start that leaves a cluster empty
        starts = [
            kmeans2(directions, count, minit="++", rng=seed) for seed in range(_KMEANS_STARTS)
        ]
    costs = (cdist(directions, centres, "sqeuclidean") for centres, _ in starts)
    return min(costs, key=lambda cost: cost.min(axis=1).sum())
