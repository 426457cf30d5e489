"""The pixels near a picture's boundaries, as a list. The cost follows the boundary's length."""

from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..kernel import kernel
from ..masks.runs import Runs, combine


class Band(NamedTuple):
    """Pixels in row-major order. Each may keep its label or take its rival's."""

    flat: Array
    label: Array
    rival: Array  # the label across the nearest boundary
    depth: Array  # steps to that boundary, from 0
    first: Array  # the pairs of 4-neighbours, in ascending order of `first`
    second: Array


def near_boundaries(labels: Runs, radius: int) -> Runs:
    """1 within `radius` pixels of a place where neighbouring labels differ."""
    height, width = labels.shape
    sideways = Runs.from_intervals(
        labels.shape, *_boundaries(labels.starts, labels.values, height, width, radius)
    )
    rows, lefts, rights, _ = sideways.spans
    rows = (rows + np.arange(-radius, radius)[:, None]).clip(0, height - 1) * width
    return Runs.from_intervals(labels.shape, (rows + lefts).ravel(), (rows + rights).ravel())


@kernel
def _boundaries(
    starts: Array, values: Array, height: int, width: int, radius: int
) -> tuple[Array, Array]:
    """Flat intervals round the pixels that differ from the one to their left, or above them."""
    firsts, ends = [0][:0], [0][:0]
    at, here, above, row_start = 0, 0, -1, 0
    while at < height * width:
        end = row_start + width
        if here + 1 < len(starts):
            end = min(end, starts[here + 1])
        if above + 1 < len(starts):
            end = min(end, starts[above + 1] + width)
        differs = above >= 0 and values[above] != values[here]
        if differs or (at == starts[here] and at > row_start):
            firsts.append(max(at - radius, row_start))
            ends.append(min((end if differs else at) + radius, row_start + width))
        at = end
        here += here + 1 < len(starts) and at == starts[here + 1]
        above += above + 1 < len(starts) and at == starts[above + 1] + width
        row_start += width * (at == row_start + width)
    return np.array(firsts), np.array(ends)


def list_band(labels: Runs, zone: Runs, radius: int) -> Band:
    """The pixels of `zone`. Depths are capped at `radius`."""
    flat = _flat_indices(zone.starts[zone.values != 0], zone.lengths[zone.values != 0])
    label = values_at(labels, flat)
    first, second = _neighbour_pairs(flat, labels.shape[1])
    return Band(flat, label, *_rivals(label, first, second, radius), first, second)


def values_at(picture: Runs, flat: Array) -> Array:
    """`picture.at(flat)` for ascending indices, when there are more of them than runs."""
    return np.repeat(
        picture.values, np.diff(np.searchsorted(flat, picture.starts), append=len(flat))
    )


def repainted(labels: Runs, flat: Array, values: Array) -> Runs:
    """`labels` with `values` at the ascending `flat` indices."""
    rows, columns = np.divmod(flat, labels.shape[1])
    changes = Runs.from_spans(labels.shape, rows, columns, columns + 1, values + 1)
    return combine(lambda old, new: np.where(new != 0, new - 1, old), labels, changes)


@kernel
def _flat_indices(starts: Array, lengths: Array) -> Array:
    flat = np.empty(lengths.sum(), np.int64)
    at = 0
    for run in range(len(starts)):
        for i in range(lengths[run]):
            flat[at + i] = starts[run] + i
        at += lengths[run]
    return flat


@kernel
def _neighbour_pairs(flat: Array, width: int) -> tuple[Array, Array]:
    first, second = np.empty(2 * len(flat), np.int32), np.empty(2 * len(flat), np.int32)
    count = below = row_end = 0
    for i in range(len(flat) - 1):
        if flat[i] >= row_end:
            row_end = (flat[i] // width + 1) * width
        first[count], second[count] = i, i + 1
        count += flat[i + 1] == flat[i] + 1 and flat[i + 1] < row_end
        while below < len(flat) - 1 and flat[below] < flat[i] + width:
            below += 1
        first[count], second[count] = i, below
        count += flat[below] == flat[i] + width
    return first[:count], second[:count]


@kernel
def _rivals(label: Array, first: Array, second: Array, radius: int) -> tuple[Array, Array]:
    """A city-block distance transform, in one sweep down and one up."""
    rival, depth = label.copy(), np.full(len(label), radius, np.int32)
    for pair in range(len(first)):
        a, b = np.uint32(first[pair]), np.uint32(second[pair])
        if label[a] != label[b]:
            rival[a], rival[b], depth[a], depth[b] = label[b], label[a], 0, 0
    for near, far in ((first[::1], second[::1]), (second[::-1], first[::-1])):
        for pair in range(len(first)):
            a, b = np.uint32(near[pair]), np.uint32(far[pair])
            if depth[a] + 1 < depth[b]:
                rival[b], depth[b] = rival[a], depth[a] + 1
    return rival, depth
