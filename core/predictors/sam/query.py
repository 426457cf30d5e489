"""Strokes and a mask in the terms that SAM takes, for the part of the image that it has encoded."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from ...arrays import Array, Box
from ...masks.components import Parts
from ...masks.runs import Runs
from ..contract import sign_of

MASK_SIDE, INK_SIDE = 256, 64  # cells, for a photo of 1024 pixels
AGAINST, OWN, REMOVING, ADDING = range(4)  # kinds of stroke; the last two correct a mask

# Where along a stroke its points lie. The ends say most about an object's extent.
_THREE, _TWO, _MIDDLE = (0.03, 0.97, 0.5), (0.15, 0.85), (0.5,)
_ROUND = 3.2  # length over thickness, below which a stroke is a dot; a disc has 2.5
_MOST_STROKES = 6  # of each side that get points: SAM gets slower, and no better, with more
_SAMPLES = 300  # pixels of a stroke, whatever its size
_NEARBY = 0.03  # of a stroke, among which a point is moved to the middle of the paint
_HALO = 4  # cells, over which a stroke's ink fades by a factor of e
_MASK_LOGIT = 6.0  # about what SAM answers inside an object


class Query(NamedTuple):
    """What the decoder is asked.

    Attributes
    ----------
    points : (n, 2) array
        Rows and columns, as shares of the encoded box's sides. The first lie on the object.
    kinds : (n,) array
        The kind of each point's stroke.
    ink : (4, 2, INK_SIDE, INK_SIDE) array
        For each kind of stroke: 1 under it, and a halo round it. Only an adapter reads this.
    mask : (MASK_SIDE, MASK_SIDE) array or None
        The logits of the mask that is corrected.
    """

    points: Array
    kinds: Array
    ink: Array
    mask: Array | None = None

    def opening(self) -> "Query":
        """The query for a first call, whose only points are the ends of the longest stroke."""
        ends = np.flatnonzero(self.kinds == OWN)[:2]
        return self._replace(points=self.points[ends], kinds=self.kinds[ends])

    def missed(self, logits: Array) -> Array:
        """For (..., MASK_SIDE, MASK_SIDE) `logits`: the share of the object's strokes outside each
        mask, plus the share of the strokes against it that are inside."""
        step = MASK_SIDE // INK_SIDE
        inside = logits[..., step // 2 :: step, step // 2 :: step] > 0
        own, against = (self.ink[side::2, 0].any(axis=0) for side in (OWN, AGAINST))
        outside, within = (~inside[..., own]).sum(axis=-1), inside[..., against].sum(axis=-1)
        return outside / max(own.sum(), 1) + within / max(against.sum(), 1)

    def corrected_by(self, stroke: Runs, box: Box) -> "Query":
        """Add a full-size `stroke`, which is all 1 to add to the mask or all −1 to remove."""
        kind = ADDING if sign_of(stroke) > 0 else REMOVING
        stroke, ink = stroke.clipped(box), self.ink.copy()
        points, ink[kind] = _points(stroke, box, _TWO)[: 2 * _MOST_STROKES], _ink(stroke, box)
        kinds = np.append(self.kinds, np.full(len(points), kind))
        return Query(np.vstack([self.points, points]), kinds, ink, self.mask)


def object_query(marks: Runs, box: Box) -> Query:
    """The query in `box` for full-size `marks`: positive on the object, negative against it."""
    own, against = _sides(marks.clipped(box))
    ours, theirs = _points(own, box, _THREE), _points(against, box, _TWO)
    kinds = np.repeat([OWN, AGAINST], [len(ours), len(theirs)])
    return Query(np.vstack([ours, theirs]), kinds, _earlier_ink(own, against, box))


def mask_query(mask: Runs, marks: Runs, box: Box) -> Query:
    """The query in `box` for a full-size `mask` and its `marks`, before any correction."""
    own, against = _sides(marks.clipped(box))
    rows, columns = (
        (start + (np.arange(MASK_SIDE) + 0.5) * size / MASK_SIDE).astype(np.int64)
        for start, size in zip(box[:2], box.shape, strict=True)
    )
    inside = mask.at(rows[:, None] * mask.shape[1] + columns) > 0
    points = _points(own.where(mask), box, _THREE)[:2]
    if not len(points) and inside.any():
        depth = ndimage.distance_transform_cdt(np.pad(inside, 1))[1:-1, 1:-1]
        points = (np.array([divmod(depth.argmax(), MASK_SIDE)]) + 0.5) / MASK_SIDE
    logits = np.float32(2 * _MASK_LOGIT) * inside - np.float32(_MASK_LOGIT)
    return Query(points, np.full(len(points), OWN), _earlier_ink(own, against, box), logits)


def cells_under(strokes: Runs, box: Box, side: int) -> Array:
    """(side, side) bool: the cells of `box` that hold a pixel of `strokes`, which lie in it."""
    (rows, lefts, rights, _), (height, width) = strokes.spans, box.shape
    first = (2 * (rows - box.top) + 1) * side // (2 * height) * (side + 1)
    starts, ends = (lefts - box.left) * side // width, -(-(rights - box.left) * side // width)
    opened, closed = (np.bincount(first + x, minlength=side * (side + 1)) for x in (starts, ends))
    return (opened - closed).cumsum().reshape(side, -1)[:, :side] > 0


def _sides(marks: Runs) -> tuple[Runs, Runs]:
    return marks.mapped(lambda values: 1 * (values > 0)), marks.mapped(lambda v: 1 * (v < 0))


def _earlier_ink(own: Runs, against: Runs, box: Box) -> Array:
    ink = np.zeros((4, 2, INK_SIDE, INK_SIDE), np.float32)
    ink[OWN], ink[AGAINST] = _ink(own, box), _ink(against, box)
    return ink


def _ink(strokes: Runs, box: Box) -> Array | float:
    """The (2, INK_SIDE, INK_SIDE) maps of `strokes` and of their halo, or 0 if there are none."""
    if not strokes:
        return 0.0
    under = cells_under(strokes, box, INK_SIDE)
    return np.stack([under, np.exp(ndimage.distance_transform_edt(~under) / -_HALO)])


def _points(strokes: Runs, box: Box, longest: tuple[float, ...]) -> Array:
    """(n, 2) points: at the `longest` shares of the longest stroke, and two on each of the next."""
    if not strokes:
        return np.zeros((0, 2))
    parts = Parts(strokes)
    order = np.argsort(-parts.length, kind="stable")[:_MOST_STROKES]
    pixels = [_along(parts, part, _TWO if rank else longest) for rank, part in enumerate(order)]
    return (np.vstack(pixels) - box[:2]) / box.shape


def _along(parts: Parts, part: int, shares: tuple[float, ...]) -> Array:
    """Painted pixels at some `shares` of the way along a stroke's main axis."""
    rows, lefts, rights, _ = (column[parts.of_span == part] for column in parts.picture.spans)
    ends = np.cumsum(rights - lefts)
    index = np.linspace(0, ends[-1] - 1, min(_SAMPLES, ends[-1])).astype(np.int64)
    span = np.searchsorted(ends, index, side="right")
    pixels = np.column_stack([rows[span], rights[span] - (ends[span] - index)]) + 0.5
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
