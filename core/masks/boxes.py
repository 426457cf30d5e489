"""The strokes that are boxes: the pixels that they hold, and the strokes that stand in for them."""

import math

from ..arrays import Box
from .stroke import Points, Stroke, StrokeKind


def box_between(corners: Points, shape: tuple[int, int]) -> Box:
    """Return the pixels of an image of `shape` whose centres lie between the (x, y) `corners`."""
    xs, ys = zip(*corners, strict=True)
    left, right = (min(max(math.ceil(x - 0.5), 0), shape[1]) for x in (min(xs), max(xs)))
    top, bottom = (min(max(math.ceil(y - 0.5), 0), shape[0]) for y in (min(ys), max(ys)))
    return Box(top, left, bottom, right)


def along_middle(box: Box, label: int = 1) -> Stroke:
    """Return the brush stroke along the middle of a `box`, which can stand in for it."""
    (height, width), x, y = box.shape, (box.left + box.right) / 2, (box.top + box.bottom) / 2
    dx, dy = (width / 5, 0) if width > height else (0, height / 5)
    return Stroke(
        label, max(math.sqrt(height * width) / 30, 1), ((x - dx, y - dy), (x + dx, y + dy))
    )


def without_boxes(strokes: tuple[Stroke, ...], shape: tuple[int, int]) -> tuple[Stroke, ...]:
    """Return `strokes` with a brush stroke along the middle of each box in its place."""
    return tuple(
        along_middle(box_between(s.points, shape), s.label) if s.tool == StrokeKind.BOX else s
        for s in strokes
    )
