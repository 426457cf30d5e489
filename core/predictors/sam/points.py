"""The few points that stand for the strokes, since SAM takes no strokes."""

from typing import NamedTuple

import numpy as np

from ...arrays import Array
from ...masks.components import Parts
from ...masks.runs import Runs
from ..contract import Prompt, touch_ups

# Where along a stroke the points lie. The ends say most about an object's extent.
_ENDS, _THREE, _TWO, _MIDDLE = (0.03, 0.97), (0.03, 0.5, 0.97), (0.15, 0.85), (0.5,)
_ROUND = 3.2  # length over thickness, below which a stroke is a dot; a disc has 2.5
_MOST_STROKES = 4  # of each side; SAM gets worse past a dozen points, and slower
_MOST_TOUCH_UPS = 10
_LEAST_TOUCH_UP = 0.008  # of the image's side: two cells of SAM's masks
_DEPTH = 8  # steps between nodes, past which any place is deep enough
_SAMPLES = 300  # pixels of a stroke, whatever its size
_NEARBY = 0.03  # of a stroke, among which a point is moved to the middle of the paint


class Point(NamedTuple):
    """`row` and `column` are shares of the image's sides."""

    row: float
    column: float
    inside: bool


class Points(NamedTuple):
    ends: tuple[Point, ...]  # of the object's longest stroke
    strokes: tuple[Point, ...]
    touch_ups: tuple[Point, ...]


def choose_points(marks: Runs, *, correcting: bool = False) -> Points:
    """From marks that are positive on the object. When `correcting`, all are touch-ups."""
    parts, side = Parts(marks), float(np.sqrt(np.prod(marks.shape)))
    lesser = touch_ups(parts, side)[0] | correcting
    longest = np.argsort(-parts.length, kind="stable")
    ours, theirs = (
        longest[(~lesser & (sign * parts.label > 0))[longest]][:_MOST_STROKES] for sign in (1, -1)
    )
    rest = np.setdiff1d(np.flatnonzero(parts.length >= _LEAST_TOUCH_UP * side), [*ours, *theirs])
    rest = rest[np.argsort(-parts.area[rest], kind="stable")[:_MOST_TOUCH_UPS]]

    def along(chosen: Array, shares: tuple[float, ...]) -> tuple[Point, ...]:
        return tuple(point for part in chosen for point in _along(parts, part, shares))

    return Points(
        ends_of(parts, ours[0]) if len(ours) else (),
        along(ours[:1], _THREE) + along(ours[1:], _TWO) + along(theirs, _TWO),
        along(rest, _TWO),
    )


def ends_of(parts: Parts, part: int) -> tuple[Point, ...]:
    return tuple(_along(parts, part, _ENDS))


def correcting_points(prompt: Prompt, prior: Array) -> tuple[Point, ...]:
    """A point in what the strokes leave of the `prior` nodes, then the strokes' own, or none."""
    points = choose_points(prompt.stroke or prompt.marks, correcting=True).touch_ups
    kept = (prior > 0.5) & (prompt.outside == 0)
    return (_heart(prompt, kept), *points) if points and kept.any() else ()


def _heart(prompt: Prompt, chosen: Array) -> Point:
    """A point deep inside the `chosen` nodes of the whole view."""
    depth = chosen.astype(np.float32)
    for _ in range(_DEPTH):
        depth = chosen * (prompt.graph.surround @ depth + 1)
    pixels = np.argwhere(prompt.graph.regions == depth.argmax())
    row, column = _central(pixels + 0.5) / prompt.graph.regions.shape
    return Point(row, column, True)


def _central(pixels: Array) -> Array:
    return pixels[((pixels - pixels.mean(axis=0)) ** 2).sum(axis=1).argmin()]


def _along(parts: Parts, part: int, shares: tuple[float, ...]) -> list[Point]:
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
        row, column = _central(pixels[max(at - reach, 0) : at + reach])
        height, width = parts.picture.shape
        points.append(Point(row / height, column / width, bool(parts.label[part] > 0)))
    return points
