"""The edges between neighbouring pixels, in order of colour distance."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..arrays import Floats, Int64s


class SortedEdges(NamedTuple):
    """The edges of a pixel grid, by ascending weight.

    Attributes
    ----------
    shape : (int, int)
        The grid's height and width.
    codes : (m,) uint32 array
        From the highest bits down: the first pixel's row, two bits for the direction, and
        `column_bits` for its column.
    weights : (m,) float32 array
    offsets : (directions,) array
        The second pixel's flat index less the first's, for each direction.
    """

    shape: tuple[int, int]
    column_bits: int
    codes: NDArray[np.uint32]
    weights: Floats
    offsets: Int64s


def sorted_edges(planes: Floats, *, diagonals: bool, compactness: float = 0) -> SortedEdges:
    """Sort the 4- or 8-neighbour edges of float32 (C, H, W) `planes` by colour distance.

    Ties keep image order, in which a flat area would merge row by row into long strips. So
    `compactness` is added to an edge for each level of a quadtree that it crosses, giving squares.
    """
    _, height, width = planes.shape
    steps = [(0, 1), (1, 0), (1, 1), (1, -1)][: 4 if diagonals else 2]
    line = np.arange(1, max(height, width) + 1)
    penalty = (compactness * np.log2(line & -line)).astype(np.float32)
    bits = (width - 1).bit_length()
    rows, columns = np.arange(height, dtype=np.uint32)[:, None], np.arange(width, dtype=np.uint32)
    # Each edge is 64 bits, its weight above its code. Floats of one sign sort as integers do.
    sizes = [(height - dy) * (width - abs(dx)) for dy, dx in steps]
    packed = np.empty(sum(sizes), np.uint64)
    for direction, part in enumerate(np.split(packed, np.cumsum(sizes)[:-1])):
        dy, dx = steps[direction]
        here = np.s_[: height - dy, max(-dx, 0) : width - max(dx, 0)]
        there = np.s_[dy:, max(dx, 0) : width - max(-dx, 0)]
        squares = np.zeros(planes[0][here].shape, np.float32)
        for plane in planes:
            step = plane[here] - plane[there]
            squares += np.square(step, out=step)
        halves = part.view(np.uint32).reshape(*squares.shape, 2)
        penalties = penalty[: height - 1, None] if dy else penalty[: width - 1]
        np.add(np.sqrt(squares, out=squares), penalties, out=halves.view(np.float32)[..., 1])
        np.add((4 * rows[here[0]] + direction) << bits, columns[here[1]], out=halves[..., 0])
    packed.sort()
    codes, weights = packed.view(np.uint32)[::2], packed.view(np.float32)[1::2]
    return SortedEdges((height, width), bits, codes, weights, np.dot(steps, (width, 1)))
