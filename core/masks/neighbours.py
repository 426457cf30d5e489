"""Where the objects of a label picture lie, and which are neighbours, for all of them at once."""

from collections.abc import Sequence

import numpy as np

from ..arrays import Int64s
from .runs import Runs


def label_boxes(labels: Runs) -> tuple[Int64s, Int64s]:
    """Return the picture's ids in rising order, and each one's top, left, bottom and right."""
    rows, lefts, rights, values = labels.spans
    order = np.argsort(values, kind="stable")
    ids, firsts = np.unique(values[order], return_index=True)
    sides = (np.minimum, rows), (np.minimum, lefts), (np.maximum, rows + 1), (np.maximum, rights)
    boxes = np.column_stack([extreme.reduceat(side[order], firsts) for extreme, side in sides])
    return ids.astype(np.int64), boxes


def neighbouring_pairs(
    labels: Runs, distances: Sequence[int], spans: Int64s | slice = slice(None)
) -> Int64s:
    """Return the (n, 2) pairs of ids that are neighbours, each once and with the lower id first.

    Objects are neighbours if one lies at one of the `distances` above, below or beside the end of a
    row of the other. With the one distance 1, those are exactly the objects that share an edge.
    The search can be kept to some of the picture's `spans`.
    """
    height, width = labels.shape
    rows, lefts, rights, values = (column[spans] for column in labels.spans)
    ones, others = [], []
    for far in distances:
        beside = (rows, lefts - far), (rows, rights - 1 + far)
        for ys, xs in ((rows - far, lefts), (rows + far, lefts), *beside):
            inside = (ys >= 0) & (ys < height) & (xs >= 0) & (xs < width)
            ones.append(values[inside])
            others.append(labels.at((ys * width + xs)[inside]))
    one, other = np.concatenate(ones).astype(np.int64), np.concatenate(others)
    differ = (one != other) & (other != 0)
    one, other = one[differ], other[differ]
    keys = np.sort(np.minimum(one, other) << 32 | np.maximum(one, other))
    keys = keys[np.diff(keys, prepend=0) > 0]  # many times quicker than the hashing of np.unique
    return np.column_stack(np.divmod(keys, 1 << 32))
