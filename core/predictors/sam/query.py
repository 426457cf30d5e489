"""Strokes, boxes and masks in the terms that SAM takes.

A place is a row and a column, as shares of the sides of the crop that SAM has encoded.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from ...arrays import Box, Doubles, Floats, Int32s, Int64s
from ...masks.components import Parts
from ...masks.runs import Runs

MASK_SIDE = 256  # cells of SAM's masks, for a photo of 1024 pixels
WHOLE = Box(0, 0, MASK_SIDE, MASK_SIDE)  # the window of all those cells
AGAINST, OWN, TOP_LEFT, BOTTOM_RIGHT = range(4)  # the kinds of point that SAM knows

# The shares of a stroke's length at which its points lie. The ends say most about the object.
_THREE, _TWO, _MIDDLE = (0.03, 0.97, 0.5), (0.15, 0.85), (0.5,)
_ROUND = 3.2  # length over thickness, below which a stroke is a dot; a disc has 2.5
# How many strokes of each side get points: with more, SAM is slower and no better.
_MOST_STROKES = 6
_SAMPLES = 300  # the most pixels that are sampled from a stroke
_NEARBY = 0.03  # a point is centred on the paint within this share of the stroke's length
_MASK_LOGIT = 6.0  # about what SAM answers inside an object


class Query(NamedTuple):
    """What the decoder is asked.

    Attributes
    ----------
    points : (n, 2) array
        Their places.
    kinds : (n,) array
        The kind of each point.
    mask : (MASK_SIDE, MASK_SIDE) array or None
        The logits of a mask that the points correct.
    """

    points: Doubles
    kinds: Int64s
    mask: Floats | None = None

    def opening(self) -> "Query":
        """Return the query of just the ends of the object's longest stroke.

        SAM's candidates differ most for this one. More points would all give the same small part.
        """
        ends = np.flatnonzero(self.kinds == OWN)[:2]
        return Query(self.points[ends], self.kinds[ends])

    def corrected_by(self, stroke: Runs, crop: Box) -> "Query":
        """Add the points of a full-size `stroke`, which is all 1 to add or all −1 to remove."""
        points = _points(stroke.clipped(crop), crop, _TWO)
        kinds = np.full(len(points), OWN if stroke.values.max() > 0 else AGAINST)
        return Query(np.vstack([self.points, points]), np.append(self.kinds, kinds), self.mask)

    def boxed(self, corners: Doubles) -> "Query":
        """Add a box, given as the (2, 2) places of its top left and bottom right corners."""
        kinds = np.append([TOP_LEFT, BOTTOM_RIGHT], self.kinds)
        return Query(np.vstack([corners, self.points]), kinds, self.mask)


NO_POINTS = Query(np.zeros((0, 2)), np.zeros(0, np.int64))


def object_query(marks: Runs, crop: Box) -> Query:
    """Return the query for full-size `marks`, which are positive on the object."""
    own, against = sides(marks.clipped(crop))
    ours, theirs = _points(own, crop, _THREE), _points(against, crop, _TWO)
    return Query(np.vstack([ours, theirs]), np.repeat([OWN, AGAINST], [len(ours), len(theirs)]))


@lru_cache(maxsize=2)  # the same through a drag
def mask_query(mask: Runs, marks: Runs, crop: Box) -> Query:
    """Return the query for a full-size `mask` and its `marks`, before any correction."""
    inside = on_cells(mask, crop) > 0
    points = _points(sides(marks.clipped(crop))[0].where(mask), crop, _THREE)[:2]
    if not len(points) and inside.any():
        depth = ndimage.distance_transform_cdt(np.pad(inside, 1))[1:-1, 1:-1]
        points = (np.array([divmod(depth.argmax(), MASK_SIDE)]) + 0.5) / MASK_SIDE
    logits = np.where(inside, np.float32(_MASK_LOGIT), np.float32(-_MASK_LOGIT))
    return Query(points, np.full(len(points), OWN), logits)


def on_cells(picture: Runs, crop: Box, window: Box = WHOLE) -> Int32s:
    """Sample a full-size `picture` at the (h, w) cells of a `window` of SAM's masks."""
    rows, columns = (
        (start + (np.arange(first, last) + 0.5) * size / MASK_SIDE).astype(np.int64)
        for start, size, first, last in zip(crop, crop.shape, window, window[2:], strict=False)
    )
    return picture.at(rows[:, None] * picture.shape[1] + columns)


def samples(strokes: Runs, crop: Box) -> Doubles:
    """Return the (n, 2) places of some evenly chosen pixels of `strokes`, which lie in `crop`."""
    return places(_pixels(*strokes.spans[:3]) if strokes else np.zeros((0, 2)), crop)


def places(pixels: Doubles | Int64s, crop: Box) -> Doubles:
    """Turn (n, 2) full-size rows and columns into places in `crop`."""
    return (pixels - crop[:2]) / crop.shape


def sides(marks: Runs) -> tuple[Runs, Runs]:
    """Return 1 on the positive `marks`, and 1 on the negative ones."""
    return marks.mapped(lambda values: 1 * (values > 0)), marks.mapped(lambda v: 1 * (v < 0))


def _points(strokes: Runs, crop: Box, longest: tuple[float, ...]) -> Doubles:
    """Return (n, 2) places on `strokes`: at the shares `longest` of the longest, two on others."""
    if not strokes:
        return np.zeros((0, 2))
    parts = Parts(strokes)
    order = np.argsort(-parts.length, kind="stable")[:_MOST_STROKES]
    pixels = [_along(parts, part, _TWO if rank else longest) for rank, part in enumerate(order)]
    return places(np.vstack(pixels), crop)


def _pixels(rows: Int64s, lefts: Int64s, rights: Int64s) -> Doubles:
    """Return the centres of up to _SAMPLES evenly chosen pixels of some spans."""
    ends = np.cumsum(rights - lefts)
    index = np.linspace(0, ends[-1] - 1, min(_SAMPLES, ends[-1])).astype(np.int64)
    span = np.searchsorted(ends, index, side="right")
    return np.column_stack([rows[span], rights[span] - (ends[span] - index)]) + 0.5


def _along(parts: Parts, part: int, shares: tuple[float, ...]) -> Doubles:
    """Return painted pixels at some `shares` of the way along a stroke's main axis."""
    pixels = _pixels(*(column[parts.of_span == part] for column in parts.picture.spans[:3]))
    offsets = pixels - pixels.mean(axis=0)
    axis = np.linalg.eigh(offsets.T @ offsets)[1][:, 1]
    pixels = pixels[np.argsort(offsets @ (axis * np.sign(axis @ (1, np.pi))), kind="stable")]
    dot = parts.length[part] < _ROUND * parts.thickness[part]
    points = []
    for share in _MIDDLE if dot else shares:
        at, reach = int(share * len(pixels)), int((1 if dot else _NEARBY) * len(pixels)) + 1
        near = pixels[max(at - reach, 0) : at + reach]
        points.append(near[np.square(near - near.mean(axis=0)).sum(axis=1).argmin()])
    return np.array(points)
