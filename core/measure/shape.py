"""The size and shape of one region, as scikit-image's `regionprops` defines them."""

import math
from typing import NamedTuple

import numpy as np
from scipy.spatial import ConvexHull
from scipy.spatial.distance import pdist
from skimage.measure import regionprops

from ..arrays import Array, Box
from ..image.pixel_size import PixelSize
from ..masks.outline import perimeter

_EDGE_MIDDLES = np.array([(-0.5, 0), (0.5, 0), (0, -0.5), (0, 0.5)])  # of a pixel
_ON_THE_HULL = 1e-7  # pixels of rounding


class Shape(NamedTuple):
    """Lengths are in the pixel size's unit."""

    perimeter: float
    centroid_x: float
    centroid_y: float
    equivalent_diameter: float
    feret_diameter: float
    major_axis: float
    minor_axis: float
    circularity: float
    solidity: float


def region_shape(inside: Array, box: Box, scale: PixelSize) -> Shape:
    """`inside` is true on the region within its bounds, `box`."""
    spacing = scale.height, scale.width
    (region,) = regionprops(inside.view(np.uint8), spacing=spacing)
    y, x = region.centroid_local + np.multiply(box[:2], spacing)
    length = perimeter(inside, spacing)
    hull = _convex_rows(inside)
    return Shape(
        length,
        x,
        y,
        region.equivalent_diameter_area,
        pdist(_hull_corners(*hull) * spacing).max(),
        region.axis_major_length,
        region.axis_minor_length,
        min(4 * math.pi * region.area / length**2, 1),  # a few pixels can measure over 1
        np.count_nonzero(inside) / (hull[2] - hull[1] + 1).sum(),
    )


def _convex_rows(inside: Array) -> tuple[Array, Array, Array]:
    """The rows of regionprops' `image_convex`, with the first and last column of each.

    regionprops tests each pixel against each side, which a large object cannot afford.
    """
    rows = np.flatnonzero(inside.any(axis=1))
    firsts, lasts = inside.argmax(axis=1), inside.shape[1] - 1 - inside[:, ::-1].argmax(axis=1)
    corners = _hull_corners(rows, firsts[rows], lasts[rows])
    # Anticlockwise, so rows rise along the left side and fall along the right.
    onwards = np.roll(corners[:, 0], -1) - corners[:, 0]
    backwards = np.roll(onwards, 1)
    sides = corners[(onwards > 0) | (backwards > 0)], corners[(onwards < 0) | (backwards < 0)]
    rows = np.arange(len(inside))
    left, right = (np.interp(rows, *side[side[:, 0].argsort()].T) for side in sides)
    firsts, lasts = np.ceil(left - _ON_THE_HULL), np.floor(right + _ON_THE_HULL)
    return rows[firsts <= lasts], firsts[firsts <= lasts], lasts[firsts <= lasts]


def _hull_corners(rows: Array, firsts: Array, lasts: Array) -> Array:
    """The (n, 2) corners of the convex hull round the middles of these pixels' edges."""
    ends = np.column_stack([np.tile(rows, 2), np.append(firsts, lasts)])
    points = (ends[:, None] + _EDGE_MIDDLES).reshape(-1, 2)
    return points[ConvexHull(points).vertices]
