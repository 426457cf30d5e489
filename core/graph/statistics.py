"""Sums over the pixels of each region, and of each border between two regions."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..arrays import Doubles, Floats, Int32s, Int64s
from ..kernel import kernel
from .adjacency import distinct_pairs

_POTTS_FLOOR = 0.03  # so that even the sharpest edge costs something to cut along


class Statistics(NamedTuple):
    """Measures of the regions, up to `rim`, and then of the borders between touching regions.

    Lengths and areas are in the pixels of the working copy.
    """

    area: Doubles
    centre: Doubles  # (n, 2): row, column
    colour: Doubles  # (n, C)
    spread: Doubles  # standard deviation of colour
    texture: Doubles  # (n, 2): mean lightness step inside, across and down
    rim: Int64s  # pixels on the image's border
    first: Int32s  # the two regions of each border
    second: Int32s
    length: Doubles
    gradient: Doubles  # (m, 2): mean colour difference across the border, over 1 and 5 pixels
    potts: Doubles  # the contrast-sensitive Potts weights, summed along the border


def measure(regions: Int32s, sharp: Floats, smooth: Floats) -> Statistics:
    """Measure (H, W) `regions` on their (C, H, W) colours, from before and after blurring."""
    count = int(regions.max()) + 1
    sums = np.zeros((count, 8 + len(smooth)))
    _region_sums(regions, sharp[0], smooth, tuple(range(len(smooth))), sums)
    area = sums[:, 0]
    colour = sums[:, 8:] / area[:, None]
    variance = sums[:, 3] / area - (colour**2).sum(axis=1)
    outline = np.concatenate([regions[0], regions[-1], regions[:, 0], regions[:, -1]])
    sides = np.empty((2, 2 * regions.size), np.int32)
    squares, columns = np.empty(sides.shape, np.float32), np.empty(regions.shape[1], np.uint32)
    crossings = _border_steps(regions, smooth, columns, sides, squares)
    first, second, border = distinct_pairs(sides[0, :crossings], sides[1, :crossings], count)
    near, far = squares[:, :crossings]
    similarity = np.exp(near * np.float32(-0.5 / _mean_square_step(smooth)))
    length = np.bincount(border).astype(np.float64)
    steps = np.column_stack([np.bincount(border, np.sqrt(each)) for each in (near, far)])
    return Statistics(
        area=area,
        centre=sums[:, 1:3] / area[:, None] + 0.5,
        colour=colour,
        spread=np.sqrt(np.maximum(variance, 0)),
        texture=sums[:, 4:6] / np.maximum(sums[:, 6:8], 1),
        rim=np.bincount(outline, minlength=count),
        first=first,
        second=second,
        length=length,
        gradient=steps / length[:, None],
        potts=np.bincount(border, similarity) + _POTTS_FLOOR * length,
    )


def _mean_square_step(smooth: Floats) -> float:
    """Return the Potts weights' σ²: the mean squared colour step to a neighbouring pixel.

    It is estimated on every fourth row.
    """
    here = smooth[:, :-1:4, :-1]
    steps = (there - here for there in (smooth[:, :-1:4, 1:], smooth[:, 1::4, :-1]))
    total = sum(np.einsum("cyx,cyx->cy", step, step).sum() for step in steps)
    return max(float(total) / max(2 * here[0].size, 1), 1e-3)


@kernel
def _region_sums(
    regions: Int32s, lightness: Floats, smooth: Floats, axes: tuple[int, ...], sums: Doubles
) -> None:
    """Add each pixel to its region's row of `sums`.

    The columns are the count; the sums of rows, of columns and of squared colours; the lightness
    steps within the region across and down; the numbers of those steps; and then the colours.
    `axes` has an entry for each colour, so that their number is known when this is compiled.
    """
    height, width = regions.shape
    for y in range(height):
        below = y + (y + 1 < height)
        for x in range(width):
            node, right = np.uint32(regions[y, x]), np.uint32(x + (x + 1 < width))
            across = (regions[y, right] == regions[y, x]) & (x + 1 < width)
            down = regions[below, x] == regions[y, x]
            square = np.float32(0)
            for c in range(len(axes)):
                square += smooth[c, y, x] * smooth[c, y, x]
                sums[node, 8 + c] += smooth[c, y, x]
            sums[node, 0] += 1
            sums[node, 1] += y
            sums[node, 2] += x
            sums[node, 3] += square
            sums[node, 4] += abs(lightness[y, right] - lightness[y, x]) * across
            sums[node, 5] += abs(lightness[below, x] - lightness[y, x]) * down
            sums[node, 6] += across
            sums[node, 7] += down


@kernel
def _border_steps(
    regions: Int32s, smooth: Floats, columns: NDArray[np.uint32], sides: Int32s, squares: Floats
) -> int:
    """List the neighbouring pixels that differ in region, and return how many pairs there are.

    Each gets a column of `sides`, its two regions, and of `squares`, its squared colour differences
    over 1 and over 5 pixels. `columns` is scratch for one row.
    """
    channels, height, width = smooth.shape
    count = np.uint64(0)  # unsigned indices spare numba's test for negative ones
    for sweep in range(2 * height - 1):
        y, dy, dx = sweep >> 1, sweep & 1, 1 - (sweep & 1)
        here, there, crossed = regions[y], regions[y + dy, dx:], np.uint64(0)
        for x in range(width - dx):
            columns[crossed] = x
            crossed += np.uint64(here[x] != there[x])
        top, bottom = max(y - 2 * dy, 0), min(y + 3 * dy, height - 1)
        for i in range(crossed):
            at, beside = columns[i], np.uint32(columns[i] + dx)
            left, right = np.uint32(max(at - 2 * dx, 0)), np.uint32(min(at + 3 * dx, width - 1))
            near = far = np.float32(0)
            for c in range(channels):
                short = smooth[c, y, at] - smooth[c, y + dy, beside]
                long = smooth[c, top, left] - smooth[c, bottom, right]
                near, far = near + short * short, far + long * long
            sides[0, count], sides[1, count] = here[at], there[at]
            squares[0, count], squares[1, count] = near, far
            count += np.uint64(1)
    return int(count)
