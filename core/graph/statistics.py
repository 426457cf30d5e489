"""Sums over the pixels of each region, and of each border between two regions."""

from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..kernel import kernel

_POTTS_FLOOR = 0.03  # so that even the sharpest edge costs something to cut along


class Statistics(NamedTuple):
    """Per region, then per pair of touching regions. Lengths are in working pixels."""

    area: Array
    centre: Array  # (n, 2): row, column
    colour: Array  # (n, C)
    spread: Array  # standard deviation of colour
    texture: Array  # (n, 2): mean lightness step inside, across and down
    rim: Array  # pixels on the image's border
    first: Array
    second: Array
    length: Array
    gradient: Array  # (m, 2): mean colour difference across the border, over 1 and 5 pixels
    potts: Array  # the sum of B along the border


def measure(regions: Array, sharp: Array, smooth: Array) -> Statistics:
    """`sharp` and `smooth` are the (C, H, W) colours before and after blurring."""
    count = int(regions.max()) + 1
    sums = _region_sums(regions, count, sharp[0], smooth)
    area = sums[:, 0]
    colour = sums[:, 8:] / area[:, None]
    variance = sums[:, 3] / area - (colour**2).sum(axis=1)
    outline = np.concatenate([regions[0], regions[-1], regions[:, 0], regions[:, -1]])
    pairs, borders = _border_sums(regions, count, smooth, _mean_square_step(smooth))
    return Statistics(
        area=area,
        centre=sums[:, 1:3] / area[:, None],
        colour=colour,
        spread=np.sqrt(np.maximum(variance, 0)),
        texture=sums[:, 4:6] / np.maximum(sums[:, 6:8], 1),
        rim=np.bincount(outline, minlength=count),
        first=pairs[0].copy(),
        second=pairs[1].copy(),
        length=borders[:, 0],
        gradient=borders[:, 1:3] / borders[:, :1],
        potts=borders[:, 3] + _POTTS_FLOOR * borders[:, 0],
    )


@kernel
def _region_sums(regions: Array, count: int, lightness: Array, smooth: Array) -> Array:
    """Columns: pixels, rows, columns, squared colour, two steps, their two counts, colour."""
    channels, height, width = smooth.shape
    sums = np.zeros((count, 8 + channels))
    running = np.zeros((4 + channels, width + 1))  # along one row, so each run is a difference
    values = np.zeros((4, width), np.float32)
    ends = np.empty(width + 1, np.int64)
    for y in range(height):
        row, row_below = regions[y], regions[min(y + 1, height - 1)]
        light, light_below = lightness[y], lightness[min(y + 1, height - 1)]
        values[0] = 0
        for c in range(channels):
            for x in range(width):
                values[0, x] += smooth[c, y, x] ** 2
        for x in range(width - 1):
            values[1, x] = abs(light[x + 1] - light[x]) if row[x + 1] == row[x] else 0
        for x in range(width):
            values[2, x] = abs(light_below[x] - light[x]) if row_below[x] == row[x] else 0
            values[3, x] = row_below[x] == row[x]
        for c in range(4 + channels):
            source, total = values[c] if c < 4 else smooth[c - 4, y], 0.0
            for x in range(width):
                total += source[x]
                running[c, x + 1] = total
        runs = 0
        for x in range(1, width):
            ends[runs] = x
            runs += row[x] != row[x - 1]
        ends[runs] = width
        start = 0
        for end in ends[: runs + 1]:
            node, length = row[start], end - start
            sums[node, 0] += length
            sums[node, 1] += length * (y + 0.5)
            sums[node, 2] += length * (start + end) / 2
            sums[node, 6] += length - 1
            for c in range(4 + channels):
                sums[node, 3 + c + (c > 2)] += running[c, end] - running[c, start]
            start = end
    return sums


@kernel
def _mean_square_step(smooth: Array) -> float:
    """σ² of the Potts weights, from every fourth row."""
    channels, height, width = smooth.shape
    total, count = 0.0, 0
    for y in range(0, height - 1, 4):
        count += 2 * (width - 1)
        for c in range(channels):
            row, below = smooth[c, y], smooth[c, y + 1]
            for x in range(width - 1):
                total += (row[x + 1] - row[x]) ** 2 + (below[x] - row[x]) ** 2
    return max(total / max(count, 1), 1e-3)


@kernel
def _border_sums(regions: Array, count: int, smooth: Array, variance: float) -> tuple[Array, Array]:
    """Touching pairs, and for each: length, two colour differences and B."""
    channels, height, width = smooth.shape
    most = 3 * count  # connected regions form a planar graph
    pairs = np.empty((2, most), np.int32)
    sums = np.zeros((most, 4))
    newest, older = np.full(count, -1, np.int32), np.empty(most, np.int32)
    crossings = np.empty(width, np.int32)
    found = 0
    for y in range(height):
        for dy, dx in ((0, 1), (1, 0)):
            if y + dy == height:
                continue
            here, there = regions[y], regions[y + dy, dx:]
            crossed = 0
            for x in range(width - dx):
                crossings[crossed] = x
                crossed += here[x] != there[x]
            before, after = max(y - 2 * dy, 0), min(y + 3 * dy, height - 1)
            for x in crossings[:crossed]:
                a, b = min(here[x], there[x]), max(here[x], there[x])
                edge = newest[a]
                while edge >= 0 and pairs[1, edge] != b:
                    edge = older[edge]
                if edge < 0:
                    edge, found = found, found + 1
                    pairs[0, edge], pairs[1, edge] = a, b
                    older[edge], newest[a] = newest[a], edge
                left, right = max(x - 2 * dx, 0), min(x + 3 * dx, width - 1)
                near, far = np.float32(0), np.float32(0)
                for c in range(channels):
                    near += (smooth[c, y, x] - smooth[c, y + dy, x + dx]) ** 2
                    far += (smooth[c, before, left] - smooth[c, after, right]) ** 2
                sums[edge, 0] += 1
                sums[edge, 1] += np.sqrt(near)
                sums[edge, 2] += np.sqrt(far)
                sums[edge, 3] += np.exp(near * np.float32(-0.5 / variance))
    return pairs[:, :found], sums[:found]
