"""What masks look like: a model's features inside and round each, and its shape."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import ndimage, sparse

from ..arrays import Box, Floats, Int64s, Integers
from ..masks.runs import Runs
from ..predictors.proposer import SIDE

# The columns of `Looks.shape`. All are logarithms, so that a difference is a ratio.
PIXELS, SHARE, LENGTH, ASPECT, ELONGATION, FULLNESS = range(6)

_RING = 0.2  # the width of the ring round a mask, over the square root of the mask's area
_SHAPE_WEIGHTS = np.array([0.125, 0.125, 0, 0.5, 0.5, 1], np.float32)  # in `Looks.points`


class Looks(NamedTuple):
    """The descriptors of some masks. Each array has a row for each mask.

    Attributes
    ----------
    inside, texture
        The means under the mask of the model's first and last feature maps.
    contrast, edge
        The same, less their means over a ring round the mask. They tell a whole from a part.
    shape
        Its area in pixels and as a share of the image, its longer side over its area's root, its
        height over its width, the ratio of its axes, and the share of their ellipse that it fills.
    """

    inside: Floats
    texture: Floats
    contrast: Floats
    edge: Floats
    shape: Floats

    @classmethod
    def of(
        cls, masks: Sequence[Int64s], maps: list[Floats], crop: Box, shape: tuple[int, int]
    ) -> "Looks":
        """Describe one or more `masks`, each as its cells in a `crop` of an image of `shape`."""
        rings = [_ring(cells) for cells in masks]
        inside, texture = _means(masks, maps[0]), _means(masks, maps[-1])
        contrast, edge = inside - _means(rings, maps[0]), texture - _means(rings, maps[-1])
        shapes = np.array([_shape(cells, crop, shape) for cells in masks], np.float32)
        return cls(inside, texture, contrast, edge, shapes)

    @classmethod
    def joined(cls, parts: Sequence["Looks"]) -> "Looks":
        return cls(*(np.concatenate(columns) for columns in zip(*parts, strict=True)))

    def rows(self, chosen: Integers) -> "Looks":
        return Looks(*(column[chosen] for column in self))

    @property
    def points(self) -> Floats:
        """Each mask as a point, such that like masks lie within about 1 of each other."""
        features = 2 * unit(self.inside), unit(self.texture), 0.7 * unit(self.contrast)
        return np.hstack([*features, 0.5 * unit(self.edge), self.shape * _SHAPE_WEIGHTS])


def unit(vectors: Floats) -> Floats:
    """Scale `vectors` to a length of 1 along their last axis."""
    lengths = np.sqrt(np.einsum("...c,...c->...", vectors, vectors))
    return vectors / np.maximum(lengths, 1e-6)[..., None]


def squared_distances(one: Floats, other: Floats) -> Floats:
    """Return the (n, m) squared distances between n points and m others."""
    squares = np.square(one).sum(axis=1)[:, None] + np.square(other).sum(axis=1)
    return np.maximum(squares - 2 * one @ other.T, 0)


def cells_of(mask: Runs, crop: Box) -> Int64s:
    """Return the cells of a `crop` whose middles lie on a mask, or else the one nearest to it."""
    rows, columns = (
        (start + (np.arange(SIDE) + 0.5) * size / SIDE).astype(np.int64)
        for start, size in zip(crop[:2], crop.shape, strict=True)
    )
    cells = np.flatnonzero(mask.at(rows[:, None] * mask.shape[1] + columns))
    top, left = mask.box[:2]
    nearest = np.abs(rows - top).argmin() * SIDE + np.abs(columns - left).argmin()
    return cells if len(cells) else np.array([nearest])


def membership(masks: Sequence[Int64s], side: int = SIDE) -> sparse.csr_array:
    """Return how many of each mask's cells lie in each square of a map with this `side`."""
    rows, columns = np.divmod(np.concatenate(masks), SIDE)
    squares = rows * side // SIDE * side + columns * side // SIDE
    starts = np.cumsum([0, *map(len, masks)])
    ones = np.ones(len(squares), np.float32)
    counts = sparse.csr_array((ones, squares, starts), shape=(len(masks), side**2))
    counts.sum_duplicates()
    return counts


def _means(masks: Sequence[Int64s], features: Floats) -> Floats:
    counts = membership(masks, len(features))
    sums = counts @ features.reshape(-1, features.shape[2])
    return sums / np.maximum(counts.sum(axis=1), 1)[:, None]


def _ring(cells: Int64s) -> Int64s:
    """Return the cells just outside a mask, which is given as its cells."""
    rows, columns = np.divmod(cells, SIDE)
    width = max(int(_RING * np.sqrt(len(cells))), 1)
    box = Box(rows[0], columns.min(), rows[-1] + 1, columns.max() + 1).grown(width, (SIDE, SIDE))
    inside = np.zeros(box.shape, bool)
    inside[rows - box.top, columns - box.left] = True
    rows, columns = np.nonzero(ndimage.maximum_filter(inside, 2 * width + 1) & ~inside)
    return (rows + box.top) * SIDE + columns + box.left


def _shape(cells: Int64s, crop: Box, shape: tuple[int, int]) -> list[float]:
    """Return the row of `Looks.shape` for a mask that is given as its cells in a `crop`."""
    cell = np.divide(crop.shape, SIDE)
    places = np.column_stack(np.divmod(cells, SIDE)) * cell
    offsets, area = places - places.mean(axis=0), len(cells) * cell.prod()
    moments = offsets.T @ offsets / len(cells) + np.diag(cell**2 / 12)
    minor, major = np.sqrt(np.linalg.eigvalsh(moments))
    length = (np.ptp(places, axis=0) + cell).max() / np.sqrt(area)
    aspect, fullness = np.sqrt(moments[0, 0] / moments[1, 1]), area / (4 * np.pi * minor * major)
    return np.log([area, area / np.prod(shape), length, aspect, major / minor, fullness]).tolist()
