"""The edges between neighbouring pixels, in order of colour distance."""

from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..kernel import kernel

_DIGIT = 11  # bits per radix pass: three passes cover a float32, and the counters stay in cache


class SortedEdges(NamedTuple):
    """Edge i joins node `codes[i] >> 2` to the node `offsets[codes[i] & 3]` further on."""

    nodes: int
    codes: Array
    weights: Array
    offsets: Array


def sorted_edges(planes: Array, *, diagonals: bool, compactness: float = 0) -> SortedEdges:
    """Sort the 4- or 8-neighbour edges of float32 (C, H, W) `planes`. Ties keep image order.

    In that order a flat area would merge row by row into long strips. `compactness` is added to
    an edge once for each level of a quadtree that it crosses, which gives squares instead.
    """
    _, height, width = planes.shape
    steps = np.array([(0, 1), (1, 0), (1, 1), (1, -1)][: 4 if diagonals else 2])
    line = np.arange(1, max(height, width) + 1)
    toll = (compactness * np.log2(line & -line)).astype(np.float32)
    packed = _radix_sort(_pack(planes, steps, toll)).view(np.uint32)
    return SortedEdges(
        height * width, packed[::2], packed.view(np.float32)[1::2], steps @ (width, 1)
    )


@kernel
def _pack(planes: Array, steps: Array, toll: Array) -> Array:
    """Each edge as 64 bits: its weight's above its code's. Such floats sort as integers do."""
    channels, height, width = planes.shape
    packed = np.empty(height * width * len(steps), np.uint64)
    squares = np.empty(width, np.float32)
    bits = squares.view(np.uint32)
    count = 0
    for y in range(height):
        for direction in range(len(steps)):
            dy, dx = steps[direction]
            if y + dy == height:
                continue
            first, length = max(-dx, 0), width - abs(dx)
            squares[:] = 0
            for c in range(channels):
                here, there = planes[c, y, first:], planes[c, y + dy, first + dx :]
                for x in range(length):
                    squares[x] += (here[x] - there[x]) ** 2
            for x in range(length):
                squares[x] = np.sqrt(squares[x]) + (toll[y] if dy else toll[x])
            out, code = packed[count:], 4 * (y * width + first) + direction
            for x in range(length):
                out[x] = np.uint64(bits[x]) << np.uint64(32) | np.uint64(code + 4 * x)
            count += length
    return packed[:count]


@kernel
def _radix_sort(packed: Array) -> Array:
    """A stable sort on the upper 32 bits."""
    mask = np.uint64((1 << _DIGIT) - 1)
    counts = np.zeros((3, 1 << _DIGIT), np.uint32)
    for edge in packed:
        for digit in range(3):
            counts[digit, edge >> np.uint64(32 + digit * _DIGIT) & mask] += 1
    spare = np.empty_like(packed)
    for digit in range(3):
        place, total = counts[digit], 0
        for bucket in range(len(place)):
            place[bucket], total = total, total + place[bucket]
        shift = np.uint64(32 + digit * _DIGIT)
        for edge in packed:
            key = edge >> shift & mask
            spare[place[key]] = edge
            place[key] += 1
        packed, spare = spare, packed
    return packed
