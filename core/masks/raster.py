"""From vector strokes to the pixels that they mark."""

import math
from functools import lru_cache

import numpy as np

from ..arrays import Doubles, Int64s, ranges
from ..kernel import kernel
from .boxes import box_between
from .runs import Runs
from .stroke import MAX_ID, Stroke, StrokeKind

_ERASED = MAX_ID + 1
_THINNEST = 0.71  # half a pixel's diagonal, so that no dab falls between pixel centres


@lru_cache(maxsize=8)
def rasterise(
    strokes: tuple[Stroke, ...], shape: tuple[int, int], imported: Runs | None = None
) -> tuple[Runs, Runs]:
    """Return the marks that the solver sees, and the pixels set exactly. Later strokes prevail.

    `imported` is a stroke picture under all the strokes. Both results hold 0 where unmarked.
    """
    marks, exact = _layers(strokes, shape)
    if imported is not None:
        marks = marks.over(imported)
    return marks.without(_ERASED), exact.without(_ERASED)


@lru_cache(maxsize=2048)
def _layers(strokes: tuple[Stroke, ...], shape: tuple[int, int]) -> tuple[Runs, Runs]:
    """Return the two pictures of `rasterise`, with `_ERASED` where earlier marks are rubbed out.

    Splitting at powers of two lets a growing list of strokes reuse its cached beginning.
    """
    if len(strokes) > 1:
        split = 1 << (len(strokes) - 1).bit_length() - 1
        early, late = _layers(strokes[:split], shape), _layers(strokes[split:], shape)
        return late[0].over(early[0]), late[1].over(early[1])
    nothing = Runs.empty(shape)
    if not strokes or strokes[0].tool == StrokeKind.BOX:
        return nothing, nothing
    (stroke,) = strokes
    covered = cover(stroke, shape)
    erased = covered.mapped(lambda inside: inside * _ERASED)
    painted = covered.mapped(lambda inside: inside * stroke.label)
    if stroke.tool == StrokeKind.ERASER:
        return erased, erased
    return (painted, erased) if stroke.tool == StrokeKind.BRUSH else (nothing, painted)


@lru_cache(maxsize=2048)
def cover(stroke: Stroke, shape: tuple[int, int]) -> Runs:
    """Return a picture of `shape` that is 1 under the stroke."""
    points = np.array(stroke.points, np.float64).reshape(-1, 2) - 0.5
    if not len(points):
        return Runs.empty(shape)
    if stroke.tool == StrokeKind.BOX:  # its outline, which is what an eraser rubs
        box = box_between(stroke.points, shape)
        filled = Runs.rectangle(shape, box)
        return (
            filled.unless(Runs.rectangle(shape, box.grown(-1, shape)))
            if min(box.shape) > 2
            else filled
        )
    if stroke.tool == StrokeKind.LASSO:
        starts = np.sort(_crossings(points, *shape))
        return Runs.of(shape, np.append(0, starts), np.arange(len(starts) + 1) % 2)
    radius = stroke.radius if stroke.tool == StrokeKind.EXACT else max(stroke.radius, _THINNEST)
    return Runs.from_intervals(shape, *_swept_intervals(points, float(radius), *shape))


def _crossings(points: Doubles, height: int, width: int) -> Int64s:
    """Return the flat indices at which a row enters or leaves the polygon."""
    sides = np.hstack([np.roll(points, 1, axis=0), points])
    tops, bottoms = np.ceil(np.sort(sides[:, 1::2])).clip(0, height).astype(np.int64).T
    rows, (x0, y0, x1, y1) = ranges(tops, bottoms - tops), sides.repeat(bottoms - tops, axis=0).T
    columns = np.ceil(x0 + (x1 - x0) * (rows - y0) / (y1 - y0)).clip(0, width)
    return rows * width + columns.astype(np.int64)


def _swept_intervals(points: Doubles, radius: float, height: int, width: int) -> Int64s:
    """Return the (2, n) flat starts and ends, which may overlap, of a disc swept along the path."""
    segments = np.hstack([np.vstack([points[:1], points[:-1]]), points])
    ys = np.sort(segments[:, 1::2])
    rows = np.array([np.ceil(ys[:, 0] - radius), np.floor(ys[:, 1] + radius) + 1])
    rows, room = rows.clip(0, height).astype(np.int64), 4 * height
    while True:
        found, latest = np.empty((2, room), np.int64), np.full(height, -1, np.int64)
        if (count := _sweep(segments, rows, radius, width, latest, found)) < room:
            return found[:, :count]
        room *= 8


@kernel
def _sweep(
    segments: Doubles, rows: Int64s, radius: float, width: int, latest: Int64s, found: Int64s
) -> int:
    """Fill `found` with intervals until it is full, and return their number.

    Segment i is (x0, y0, x1, y1) and reaches from `rows[0, i]` up to `rows[1, i]`. An interval
    that meets its row's `latest` is joined to that.
    """
    count = 0
    for i in range(len(segments)):
        x0, y0, x1, y1 = segments[i, 0], segments[i, 1], segments[i, 2], segments[i, 3]
        dx, dy = x1 - x0, y1 - y0
        scale = radius / math.hypot(dx, dy)
        for row in range(rows[0, i], rows[1, i]):
            low, high = np.inf, -np.inf
            for end in range(2):  # the disc at each end, and each straight side
                x, y = segments[i, 2 * end], segments[i, 2 * end + 1] - row
                if abs(y) <= radius:
                    half = math.sqrt(radius * radius - y * y)
                    low, high = min(low, x - half), max(high, x + half)
                side = scale * (2 * end - 1)
                along = -(y0 - row + side * dx) / dy
                if dy != 0 and 0 <= along <= 1:
                    x = x0 + along * dx - side * dy
                    low, high = min(low, x), max(high, x)
            low, high = max(np.ceil(low), 0.0), min(np.floor(high) + 1, np.float64(width))
            if low >= high:
                continue
            start, stop, at = row * width + np.int64(low), row * width + np.int64(high), latest[row]
            if at >= 0 and start <= found[1, at] and stop >= found[0, at]:
                found[0, at], found[1, at] = min(found[0, at], start), max(found[1, at], stop)
            elif count < found.shape[1]:
                latest[row], found[0, count], found[1, count] = count, start, stop
                count += 1
    return count
