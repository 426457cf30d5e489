"""Tiles of an image, and filters on their planes, (H, W) or (C, H, W)."""

from collections.abc import Iterator
from functools import reduce

import numpy as np
from numpy.typing import NDArray

from ..arrays import Box, Bytes, Floats, Integers, Pixels, Reals
from ..kernel import kernel


def tiles(box: Box, side: int) -> Iterator[Box]:
    """Yield the squares that cover a box, cut off at its right and at its bottom."""
    for top in range(box.top, box.bottom, side):
        for left in range(box.left, box.right, side):
            yield Box(top, left, min(top + side, box.bottom), min(left + side, box.right))


def within(tile: Box, around: Box) -> tuple[slice, slice]:
    """Return the slices at which `tile` lies in an array that was cropped to `around`."""
    return Box(*np.subtract(tile, around[:2] * 2)).slices


def words(rgba: Bytes) -> NDArray[np.uint32]:
    """Return a view with each pixel as one number, which is many times faster to mask."""
    return rgba.view(np.uint32)[..., 0]


def dot(first: Floats, second: Floats) -> Floats:
    """Return the scalar products of colours, which run along the first axis."""
    return np.einsum("c...,c...->...", first, second)


def dilated(plane: Pixels, radius: int) -> Pixels:
    """Return the maximum over the square that extends `radius` round each pixel."""
    return _spread(np.maximum, plane, radius)


def eroded(plane: Pixels, radius: int) -> Pixels:
    return _spread(np.minimum, plane, radius)


def _spread(pick: np.ufunc, plane: Pixels, radius: int) -> Pixels:
    """Dilate or erode by doubling shifted slices, which is many times faster than SciPy."""
    plane, width = np.pad(plane, [(0, 0)] * (plane.ndim - 2) + [(radius, radius)] * 2, "edge"), 1
    while step := min(width, 2 * radius + 1 - width):
        plane = pick(plane[..., step:, :], plane[..., :-step, :])
        plane = pick(plane[..., step:], plane[..., :-step])
        width += step
    return plane


def reduced(planes: Floats, factor: int) -> Floats:
    """Return the mean of each square of `factor` pixels, which must divide the last two sides."""
    rows = reduce(np.add, (planes[..., n::factor, :] for n in range(factor)))
    sums = reduce(np.add, (rows[..., n::factor] for n in range(factor)))
    return np.divide(sums, factor**2, dtype=np.float32)


def enlarged(planes: Floats, factor: int) -> Floats:
    """Return the planes `factor` times as high and wide, by bilinear interpolation."""
    *others, height, width = planes.shape
    source = np.ascontiguousarray(planes).reshape(-1, height, width)
    result = np.empty((len(source), height * factor, width * factor), np.float32)
    places = (np.arange(max(height, width) * factor) + 0.5) / factor - 0.5
    before, shares = np.divmod(places.clip(0).astype(np.float32), 1)
    wide = np.empty((height, width * factor), np.float32)
    _interpolate(source, before.astype(np.uint32), shares, wide, result)
    return result.reshape(*others, *result.shape[1:])


@kernel
def _interpolate(
    source: Floats, before: Integers, shares: Floats, wide: Floats, result: Floats
) -> None:
    count, height, width = source.shape
    for n in range(count):
        for y in range(height):
            for x in range(wide.shape[1]):
                left = source[n, y, before[x]]
                wide[y, x] = left + shares[x] * (source[n, y, min(before[x] + 1, width - 1)] - left)
        for y in range(result.shape[1]):
            upper, lower, share = wide[before[y]], wide[min(before[y] + 1, height - 1)], shares[y]
            for x in range(wide.shape[1]):
                result[n, y, x] = upper[x] + share * (lower[x] - upper[x])


def filled(colours: Floats, weights: Reals) -> Floats:
    """Return `colours` (C, H, W), with what has little weight taken from ever further round it.

    This is push-pull interpolation. A pixel of weight 1 keeps its own colour.
    """
    return _pulled(np.concatenate([colours * weights, weights[None]], dtype=np.float32))


def _pulled(sums: Floats) -> Floats:
    """Return the weighted means of `sums`, whose last plane is the weight, filled in by halving."""
    height, width = sums.shape[1:]
    if height == width == 1:
        return sums[:-1] / (sums[-1] + 1e-12)
    rows = sums[:, ::2].copy()
    rows[:, : height // 2] += sums[:, 1::2]
    halved = rows[..., ::2].copy()
    halved[..., : width // 2] += rows[..., 1::2]
    coarse = enlarged(_pulled(halved), 2)[:, :height, :width]
    total = np.maximum(sums[-1], 1)
    return (sums[:-1] + (total - sums[-1]) * coarse) / total
