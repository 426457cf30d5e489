"""Tiles of an image, and filters on their planes, (H, W) or (C, H, W)."""

from collections.abc import Iterator

import numpy as np
from PIL import Image
from scipy import ndimage

from ..arrays import Array, Box, Floats


def tiles(box: Box, side: int) -> Iterator[Box]:
    for top in range(box.top, box.bottom, side):
        for left in range(box.left, box.right, side):
            yield Box(top, left, min(top + side, box.bottom), min(left + side, box.right))


def within(tile: Box, around: Box) -> tuple[slice, slice]:
    """Where `tile` lies in the crop of `around`."""
    return Box(*np.subtract(tile, around[:2] * 2)).slices


def words(rgba: Array) -> Array:
    """A view with each pixel as one number, which is many times faster to mask."""
    return rgba.view(np.uint32)[..., 0]


def dot(first: Array, second: Array) -> Array:
    """Of colours, which run along the first axis."""
    return np.einsum("c...,c...->...", first, second)


def dilated(plane: Array, radius: int) -> Array:
    """The maximum over the square that extends `radius` round each pixel."""
    return _spread(np.maximum, plane, radius)


def eroded(plane: Array, radius: int) -> Array:
    return _spread(np.minimum, plane, radius)


def _spread(pick: np.ufunc, plane: Array, radius: int) -> Array:
    """By doubling with shifted slices, which is many times faster than SciPy's filters."""
    plane, width = np.pad(plane, [(0, 0)] * (plane.ndim - 2) + [(radius, radius)] * 2, "edge"), 1
    while step := min(width, 2 * radius + 1 - width):
        plane = pick(plane[..., step:, :], plane[..., :-step, :])
        plane = pick(plane[..., step:], plane[..., :-step])
        width += step
    return plane


def filled(planes: Array, weights: Array, support: float = 1) -> Floats:
    """`planes` (C, H, W), with what has little weight taken from ever further round it.

    This is push-pull interpolation. A pixel stands alone once its weight reaches `support`.
    """
    weights = weights.astype(np.float32)
    return _pulled(np.concatenate([planes * weights, weights[None]]), support)


def _pulled(sums: Array, support: float) -> Floats:
    height, width = sums.shape[1:]
    if height == width == 1:
        return sums[:-1] / (sums[-1] + 1e-12)
    rows = sums[:, ::2].copy()
    rows[:, : height // 2] += sums[:, 1::2]
    halved = rows[..., ::2].copy()
    halved[..., : width // 2] += rows[..., 1::2]
    coarse = _doubled(_pulled(halved, support))[:, :height, :width]
    total = np.maximum(sums[-1], support)
    return (sums[:-1] + (total - sums[-1]) * coarse) / total


def _doubled(planes: Array) -> Floats:
    """Bilinear, at twice the height and width."""
    for axis in (2, 1):
        near, far = 0.75 * planes, (0.25 * planes).swapaxes(axis, 0)
        planes = near.repeat(2, axis)
        lines = planes.swapaxes(axis, 0)
        lines[2::2] += far[:-1]
        lines[1:-1:2] += far[1:]
        lines[0] += far[0]
        lines[-1] += far[-1]
    return planes


def averaged(plane: Array, side: int) -> Floats:
    """A smooth local mean, over about twice `side` pixels."""
    image = Image.fromarray(plane.astype(np.float32))
    return np.asarray(image.reduce(side).resize(image.size, Image.Resampling.BILINEAR))


def attached(parts: Array, anchors: Array) -> Array:
    """The connected components of `parts` that hold a pixel of `anchors`."""
    labels, count = ndimage.label(parts)
    kept = np.zeros(count + 1, bool)
    kept[labels[anchors & parts]] = True
    return kept[labels]
