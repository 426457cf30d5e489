"""Semi-supervised clustering of a table's rows by signed normalized cut."""

from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike
from threadpoolctl import threadpool_limits

from ..arrays import Doubles, Int64s
from ..errors import InputError
from ..graph.seeds import FREE
from .constraints import Constraints
from .embedding import cluster_costs
from .graph import RowGraph, row_graph
from .spreading import spread

MAX_CLUSTERS = 200  # each takes an eigenvector, and more than this is surely a column of ids


def cluster(
    features: ArrayLike,
    must_link: ArrayLike | None = None,
    cannot_link: ArrayLike | None = None,
    n_clusters: int | None = None,
    *,
    labels: ArrayLike | None = None,
) -> Int64s:
    """Give each row a cluster, guided by some pairs or by some known labels.

    Parameters
    ----------
    features : (rows, columns) array
        Finite numbers. Each column is standardised, so units do not matter.
    must_link, cannot_link : (pairs, 2) arrays
        Rows, numbered from 0, that belong together or apart. The result keeps every pair.
    n_clusters : int
        By default 2, or the number of classes in `labels` if that is more.
    labels : (rows,) array of integers
        In place of pairs: each row's class, or −1 if it is unknown.

    Returns
    -------
    (rows,) array of integers
        The values of `labels`, then the smallest unused ones for any further clusters. Without
        `labels`, clusters are numbered from 0 in the order of their first rows.

    Raises
    ------
    InputError
        For a wrong argument, and for constraints that contradict each other, which it names.

    Examples
    --------
    >>> cluster([[0.0], [0.1], [5.0], [5.1]], labels=[7, -1, -1, 3]).tolist()
    [7, 7, 3, 3]
    """
    table = _as_features(features)
    known = _as_labels(labels, len(table))
    classes, firsts = np.unique(known, return_index=True)
    classes, firsts = classes[classes != FREE], firsts[classes != FREE]
    count = _cluster_count(n_clusters, len(classes), len(table))
    constraints = Constraints.of(must_link, cannot_link, len(table))
    if labels is not None and constraints.constrained.any():
        raise InputError("give either labels or must_link and cannot_link pairs, not both")
    if count == 1 and constraints.cannot_link.nnz:
        raise InputError("contradictory constraints: one cluster cannot keep a cannot-link")
    if count == 1:
        return np.full(len(table), classes.max(initial=0))
    graph = row_graph(table)
    rows = np.flatnonzero(known != FREE)
    numbers = np.full(len(table), FREE)
    numbers[rows] = np.searchsorted(classes, known[rows])
    if 0 < len(classes) < count:  # the labels become pairs, so that further clusters can form
        apart = firsts[np.argwhere(np.tri(len(classes), k=-1))]
        constraints = Constraints.of(
            np.column_stack([rows, firsts[numbers[rows]]]), apart, len(table)
        )
    # The eigensolver gains little from BLAS's threads, and is many times slower if a core is busy.
    with threadpool_limits(1):
        if count == len(classes):
            return classes[spread(graph, numbers)]
        return _named(_from_pairs(graph, constraints, count), classes, firsts)


def _from_pairs(graph: RowGraph, constraints: Constraints, count: int) -> Int64s:
    """Return a cluster from 0 to `count` − 1 for each row, which keeps every pair.

    The eigenvectors place the paired rows. If every cluster gets some, they label the rest.
    """
    if graph.affinity.shape[0] <= count:
        return constraints.assign(1 - np.eye(count)[graph.node_of_row])
    labels = constraints.assign(cluster_costs(graph, constraints, count))
    placed = np.where(constraints.constrained, labels, FREE)
    return spread(graph, placed) if np.isin(np.arange(count), placed).all() else labels


def _named(found: Int64s, classes: Int64s, firsts: Int64s) -> Int64s:
    """Renumber `found`: row `firsts[i]`'s cluster as `classes[i]`, others by unused numbers."""
    clusters, starts = np.unique(found, return_index=True)
    names = np.full(found.max() + 1, FREE)
    names[found[firsts]] = classes
    unnamed = [number for number in clusters[np.argsort(starts)] if names[number] == FREE]
    names[unnamed] = np.setdiff1d(np.arange(len(clusters)), classes)[: len(unnamed)]
    return names[found]


def _as_features(features: ArrayLike) -> Doubles:
    expected = "features must be a (rows, columns) array of numbers"
    try:
        table = np.asarray(features, float)
    except (TypeError, ValueError) as error:
        raise InputError(f"{expected} ({error})") from None
    if table.ndim != 2 or not table.size:
        raise InputError(f"{expected}, not one of shape {table.shape}")
    for row, column in np.argwhere(~np.isfinite(table))[:1]:
        raise InputError(
            f"features must be finite, but row {row} has {table[row, column]} in column {column}"
        )
    return table


def _as_labels(labels: ArrayLike | None, rows: int) -> Int64s:
    if labels is None:
        return np.full(rows, FREE)
    array = np.asarray(labels)
    whole = array.dtype.kind in "biuf" and (np.isfinite(array) & (np.floor(array) == array)).all()
    if array.shape != (rows,) or not whole or array.min() < FREE:
        raise InputError(f"labels must be {rows} whole numbers, one per row, with −1 for unknown")
    return array.astype(np.int64)


def _cluster_count(wanted: int | None, classes: int, rows: int) -> int:
    if classes > MAX_CLUSTERS:
        raise InputError(f"the labels hold {classes} classes, over the limit of {MAX_CLUSTERS}")
    if wanted is None:
        return min(max(classes, 2), rows)
    low, high = max(classes, 1), min(rows, MAX_CLUSTERS)
    if not isinstance(wanted, Integral) or not low <= wanted <= high:
        raise InputError(
            f"n_clusters must be a whole number from {low} to {high} here, not {wanted!r}"
        )
    return int(wanted)
