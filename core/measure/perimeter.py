"""The length of each region's outline, with the staircase of its pixels smoothed out.

An outline is a ring of cracks, which are the sides of pixels that face another label. All regions
are traced together, since tens of thousands of them take too long one by one.
"""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from ..arrays import Box, Doubles, Int64s, ranges
from ..image.pixel_size import PixelSize
from ..masks.runs import Runs, combine

_CHORD = 5  # steps along an outline over which its staircase averages out to within 0.5%
_FEWEST_CHORDS = 12  # in a ring, since long chords would cut a small one short
_SIDES = np.array([(-1, 0), (0, 1), (1, 0), (0, -1)])  # outwards, in rows and columns, clockwise


def perimeters(regions: Runs, scale: PixelSize) -> Doubles:
    """Return the length of all the edges of each label but 0, holes too, by ascending label."""
    height, width = regions.shape
    padded = regions.placed((height + 2, width + 2), Box(1, 1, height + 1, width + 1))
    offsets = _SIDES @ (width + 2, 1)
    cracks = np.sort(np.concatenate([4 * _facing(padded, o) + n for n, o in enumerate(offsets)]))
    pixel, side = np.divmod(cracks, 4)
    labels = padded.at(pixel)

    # Going clockwise, an outline turns out onto a diagonal neighbour, goes straight, or turns in.
    ahead = pixel + offsets[(side + 1) % 4]
    diagonal = ahead + offsets[side]
    following = cracks.searchsorted(
        np.select(
            [padded.at(diagonal) == labels, padded.at(ahead) == labels],
            [4 * diagonal + (side - 1) % 4, 4 * ahead + side],
            4 * pixel + (side + 1) % 4,
        )
    )
    end = np.arange(len(cracks))
    _, ring = connected_components(coo_array((np.ones(len(end), bool), (end, following))))
    steps = (np.bincount(ring) // _FEWEST_CHORDS).clip(1, _CHORD)[ring]
    for step in range(_CHORD):
        end = np.where(step < steps, following[end], end)
    middles = np.column_stack(np.divmod(pixel, width + 2)) + _SIDES[side] / 2
    chords = np.hypot(*((middles[end] - middles) * (scale.height, scale.width)).T)
    return np.bincount(regions.labels.searchsorted(labels), chords / steps).astype(np.float64)


def _facing(padded: Runs, offset: int) -> Int64s:
    """Return the flat indices of labelled pixels whose neighbour at `offset` has another label."""
    neighbours = Runs.of(padded.shape, np.append(0, padded.starts[1:] - offset), padded.values)
    edge = combine(lambda own, other: (own != 0) & (own != other), padded, neighbours)
    return ranges(edge.starts[edge.values > 0], edge.lengths[edge.values > 0])
