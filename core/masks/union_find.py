"""Disjoint sets, for the connected parts of pictures and of graphs."""

import numpy as np

from ..arrays import Array
from ..kernel import kernel


@kernel
def find_root(parent: Array, node: int) -> int:
    """Union-find lookup. The first hops are taken untested, as most trees are that shallow.

    Parents are unsigned, which spares numba's test for negative indices.
    """
    root = parent[parent[np.uint32(node)]]
    while parent[root] != root:
        root = parent[root]
    parent[np.uint32(node)] = root
    return root


@kernel
def number_roots(parent: Array) -> Array:
    """Each node's set, numbered from 0 in the order of the sets' first nodes."""
    numbers = np.full(len(parent), -1, np.int32)
    count = 0
    for node in range(len(parent)):
        root = find_root(parent, node)
        if numbers[root] < 0:
            numbers[root] = count
            count += 1
        numbers[node] = numbers[root]
    return numbers


@kernel
def connected_parts(count: int, first: Array, second: Array) -> Array:
    """Each node's connected part, numbered from 0."""
    parent = np.arange(count, dtype=np.uint32)
    for i in range(len(first)):
        a = find_root(parent, first[i])
        b = find_root(parent, second[i])
        parent[max(a, b)] = min(a, b)
    return number_roots(parent)
