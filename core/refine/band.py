"""The pixels near a picture's boundaries, as a list. The cost follows the boundary's length."""

from typing import NamedTuple

import numpy as np

from ..arrays import Int32s, Int64s, ranges
from ..kernel import kernel
from ..masks.runs import Runs, combine


class Band(NamedTuple):
    """The pixels of a band in row-major order. Each may keep its label or take its rival."""

    flat: Int64s  # flat indices into the picture
    label: Int32s
    rival: Int32s  # the label across the nearest boundary
    depth: Int32s  # steps to that boundary, from 0
    first: Int32s  # the pairs of 4-neighbours, in ascending order of `first`
    second: Int32s


def near_boundaries(labels: Runs, radius: int) -> Runs:
    """Return 1 within `radius` pixels of a place where neighbouring labels differ."""
    height, width = labels.shape
    rows, lefts, rights = _boundaries(labels)
    lefts, rights = np.maximum(lefts - radius, 0), np.minimum(rights + radius, width)
    sideways = Runs.from_intervals(labels.shape, rows * width + lefts, rows * width + rights)
    rows, lefts, rights, _ = sideways.spans
    rows = (rows + np.arange(-radius, radius)[:, None]).clip(0, height - 1) * width
    return Runs.from_intervals(labels.shape, (rows + lefts).ravel(), (rows + rights).ravel())


def _boundaries(labels: Runs) -> tuple[Int64s, Int64s, Int64s]:
    """Return the rows, lefts and rights of the boundaries between labels.

    There is a span wherever pixels differ from those above them, and an empty span at each change
    of label within a row.
    """
    height, width = labels.shape
    starts = np.sort(np.append(labels.starts, labels.starts + width), kind="stable")
    starts = starts[starts < height * width]
    differs = (starts >= width) & (labels.at(starts) != labels.at(starts - width))
    rows, lefts, rights, _ = Runs.of(labels.shape, starts, differs).spans
    y, x = np.divmod(labels.starts[labels.starts % width > 0], width)
    return np.append(rows, y), np.append(lefts, x), np.append(rights, x)


def list_band(labels: Runs, zone: Runs, radius: int) -> Band:
    """Return the band of the pixels where `zone` is not 0. Depths are capped at `radius`."""
    flat = ranges(zone.starts[zone.values != 0], zone.lengths[zone.values != 0])
    label = values_at(labels, flat)
    pairs = np.empty((2, 2 * len(flat)), np.int32)
    first, second = pairs[:, : _neighbour_pairs(flat, labels.shape[1], *pairs)]
    rival, depth = label.copy(), np.full(len(label), radius, np.int32)
    _nearest_rivals(label, first, second, rival, depth)
    return Band(flat, label, rival, depth, first, second)


def values_at(picture: Runs, flat: Int64s) -> Int32s:
    """Return `picture.at(flat)` for ascending indices, faster where they outnumber the runs."""
    return np.repeat(
        picture.values, np.diff(np.searchsorted(flat, picture.starts), append=len(flat))
    )


def repainted(labels: Runs, flat: Int64s, values: Int32s) -> Runs:
    """Return `labels` with `values` at the ascending `flat` indices."""
    rows, columns = np.divmod(flat, labels.shape[1])
    changes = Runs.from_spans(labels.shape, rows, columns, columns + 1, values + 1)
    return combine(lambda old, new: np.where(new != 0, new - 1, old), labels, changes)


@kernel
def _neighbour_pairs(flat: Int64s, width: int, first: Int32s, second: Int32s) -> int:
    """Fill `first` and `second` with the places in `flat` of 4-neighbours. Returns their number."""
    count = below = row_end = 0
    for i in range(len(flat) - 1):
        if flat[i] >= row_end:
            row_end = (flat[i] // width + 1) * width
        first[count], second[count] = i, i + 1
        count += (flat[i + 1] == flat[i] + 1) & (flat[i + 1] < row_end)
        while below < len(flat) - 1 and flat[below] < flat[i] + width:
            below += 1
        first[count], second[count] = i, below
        count += flat[below] == flat[i] + width
    return count


@kernel
def _nearest_rivals(
    label: Int32s, first: Int32s, second: Int32s, rival: Int32s, depth: Int32s
) -> None:
    """Fill `rival` and `depth` by a city-block distance transform: one sweep down, and one up."""
    count = len(first)
    for pair in range(count):
        a, b = np.uint32(first[pair]), np.uint32(second[pair])
        if label[a] != label[b]:
            rival[a], rival[b], depth[a], depth[b] = label[b], label[a], 0, 0
    for step in range(2 * count):
        if step < count:
            a, b = np.uint32(first[step]), np.uint32(second[step])
        else:
            a, b = np.uint32(second[count - 1 - step]), np.uint32(first[count - 1 - step])
        if depth[a] + 1 < depth[b]:
            rival[b], depth[b] = rival[a], depth[a] + 1
