"""The edges of a k-nearest-neighbour graph."""

import numpy as np
from scipy.spatial import KDTree

from ..arrays import Array

_LEAF = 24  # points in a leaf of the tree: the fastest for a few thousand nodes in ten dimensions


def nearest_pairs(points: Array, wanted: int) -> tuple[Array, Array]:
    """Each of the (n, D) `points` paired with its `wanted` nearest others, as int32 indices.

    Mutual pairs appear twice.
    """
    nodes, wanted = np.arange(len(points), dtype=np.int32), min(wanted, len(points) - 1)
    tree = KDTree(points, _LEAF, balanced_tree=False)
    nearest = tree.query(points, range(1, wanted + 2))[1]
    # Among equal points, a point need not find itself first.
    others = np.where(nearest == nodes[:, None], nearest[:, :1], nearest)[:, 1:]
    return nodes.repeat(wanted), others.astype(np.int32).ravel()
