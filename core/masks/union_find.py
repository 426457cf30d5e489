"""Disjoint sets, for the connected parts of pictures and of graphs."""

import numpy as np
from numpy.typing import NDArray

from ..arrays import Int32s
from ..kernel import kernel

Parents = NDArray[np.uint32]  # each node's parent, which is itself if it is a root


@kernel
def find_root(parent: Parents, node: np.uint32) -> np.uint32:
    """Return the root of a node's set. The first hops are untested, as most trees are shallow.

    Parents are uint32, which spares numba's test for negative indices.
    """
    root = parent[parent[node]]
    while parent[root] != root:
        root = parent[root]
    parent[node] = root
    return root


def number_roots(parent: Parents) -> Int32s:
    """Return each node's set, numbered from 0 in the order of the sets' first nodes."""
    numbers = np.full(len(parent), -1, np.int32)
    _number(parent, numbers)
    return numbers


def connected_parts(count: int, first: Int32s, second: Int32s) -> Int32s:
    """Return the connected component of each of `count` nodes, given the two ends of the edges."""
    parent = np.arange(count, dtype=np.uint32)
    _join(parent, first, second)
    return number_roots(parent)


@kernel
def _number(parent: Parents, numbers: Int32s) -> None:
    count = 0
    for node in range(len(parent)):
        root = find_root(parent, np.uint32(node))
        if numbers[root] < 0:
            numbers[root] = count
            count += 1
        numbers[node] = numbers[root]


@kernel
def _join(parent: Parents, first: Int32s, second: Int32s) -> None:
    for i in range(len(first)):
        a, b = find_root(parent, np.uint32(first[i])), find_root(parent, np.uint32(second[i]))
        if a < b:
            parent[b] = a
        else:
            parent[a] = b
