"""Disjoint sets, for the connected parts of pictures and of graphs."""

import numpy as np

from ..arrays import Array
from ..kernel import kernel


@kernel
def find_root(parent: Array, node: np.uint32) -> np.uint32:
    """Union-find lookup. The first hops are taken untested, as most trees are that shallow.

    Parents are uint32, which spares numba's test for negative indices.
    """
    root = parent[parent[node]]
    while parent[root] != root:
        root = parent[root]
    parent[node] = root
    return root


def number_roots(parent: Array) -> Array:
    """Each node's set, numbered from 0 in the order of the sets' first nodes."""
    numbers = np.full(len(parent), -1, np.int32)
    _number(parent, numbers)
    return numbers


def connected_parts(count: int, first: Array, second: Array) -> Array:
    """The connected component of each of `count` nodes, given the int32 ends of the edges."""
    parent = np.arange(count, dtype=np.uint32)
    _join(parent, first, second)
    return number_roots(parent)


@kernel
def _number(parent: Array, numbers: Array) -> None:
    count = 0
    for node in range(len(parent)):
        root = find_root(parent, np.uint32(node))
        if numbers[root] < 0:
            numbers[root] = count
            count += 1
        numbers[node] = numbers[root]


@kernel
def _join(parent: Array, first: Array, second: Array) -> None:
    for i in range(len(first)):
        a, b = find_root(parent, np.uint32(first[i])), find_root(parent, np.uint32(second[i]))
        if a < b:
            parent[b] = a
        else:
            parent[a] = b
