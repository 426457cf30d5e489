"""From vector strokes to the pixels that they mark."""

from functools import lru_cache

import numpy as np

from ..arrays import Array
from ..kernel import kernel
from .runs import Runs
from .stroke import MAX_LABEL, Stroke, Tool

_ERASED = MAX_LABEL + 1
_THINNEST = 0.71  # half a pixel's diagonal, so that no dab falls between pixel centres


@lru_cache(maxsize=8)
def rasterise(
    strokes: tuple[Stroke, ...], shape: tuple[int, int], imported: Runs | None = None
) -> tuple[Runs, Runs]:
    """The marks that the solver sees, and the pixels set exactly. Later strokes lie on top.

    `imported` is a stroke picture under all the strokes. Both results hold 0 where unmarked.
    """
    marks, exact = _layers(strokes, shape)
    if imported is not None:
        marks = marks.over(imported)
    return marks.without(_ERASED), exact.without(_ERASED)


@lru_cache(maxsize=2048)
def _layers(strokes: tuple[Stroke, ...], shape: tuple[int, int]) -> tuple[Runs, Runs]:
    """Splitting at powers of two lets a growing list of strokes reuse its cached beginning."""
    if len(strokes) > 1:
        split = 1 << (len(strokes) - 1).bit_length() - 1
        early, late = _layers(strokes[:split], shape), _layers(strokes[split:], shape)
        return late[0].over(early[0]), late[1].over(early[1])
    nothing = Runs.empty(shape)
    if not strokes:
        return nothing, nothing
    (stroke,) = strokes
    covered = cover(stroke, shape)
    erased = covered.mapped(lambda inside: inside * _ERASED)
    painted = covered.mapped(lambda inside: inside * stroke.label)
    if stroke.tool == Tool.ERASER:
        return erased, erased
    return (painted, erased) if stroke.tool == Tool.BRUSH else (nothing, painted)


@lru_cache(maxsize=2048)
def cover(stroke: Stroke, shape: tuple[int, int]) -> Runs:
    """1 under the stroke."""
    points = np.array(stroke.points, np.float64).reshape(-1, 2) - 0.5
    if not len(points):
        return Runs.empty(shape)
    if stroke.tool == Tool.LASSO:
        starts = np.sort(_crossings(points, *shape))
        return Runs.of(shape, np.append(0, starts), np.arange(len(starts) + 1) % 2)
    radius = stroke.radius if stroke.tool == Tool.EXACT else max(stroke.radius, _THINNEST)
    edges = _swept_intervals(points, float(radius), *shape)
    return Runs.from_intervals(shape, edges[::2], edges[1::2])


@kernel
def _crossings(points: Array, height: int, width: int) -> Array:
    """Flat indices at which a row enters or leaves the polygon."""
    found = [0][:0]
    for i in range(len(points)):
        (x0, y0), (x1, y1) = points[i - 1], points[i]
        for row in range(max(int(np.ceil(min(y0, y1))), 0), min(int(np.ceil(max(y0, y1))), height)):
            x = np.ceil(x0 + (x1 - x0) * (row - y0) / (y1 - y0))
            found.append(row * width + int(min(max(x, 0.0), width)))
    return np.array(found)


@kernel
def _swept_intervals(points: Array, radius: float, height: int, width: int) -> Array:
    """Alternating flat starts and ends, which may overlap, of a disc swept along the path."""
    found = [0][:0]
    latest = np.full(height, -1)  # where in `found` each row's newest interval stands
    for i in range(len(points)):
        (x0, y0), (x1, y1) = points[max(i - 1, 0)], points[i]
        first = max(int(np.ceil(min(y0, y1) - radius)), 0)
        for row in range(first, min(int(np.floor(max(y0, y1) + radius)) + 1, height)):
            low, high = _capsule_row(x0, y0 - row, x1, y1 - row, radius)
            low, high = max(np.ceil(low), 0.0), min(np.floor(high) + 1, width)
            if low >= high:
                continue
            start, end, at = row * width + int(low), row * width + int(high), latest[row]
            if at >= 0 and start <= found[at + 1] and end >= found[at]:
                found[at], found[at + 1] = min(found[at], start), max(found[at + 1], end)
            else:
                latest[row] = len(found)
                found.append(start)
                found.append(end)
    return np.array(found)


@kernel
def _capsule_row(x0: float, y0: float, x1: float, y1: float, radius: float) -> tuple[float, float]:
    """The range of x on the line y = 0 within `radius` of a segment."""
    low, high = np.inf, -np.inf
    for x, y in ((x0, y0), (x1, y1)):
        if abs(y) <= radius:
            half = np.sqrt(radius * radius - y * y)
            low, high = min(low, x - half), max(high, x + half)
    if y0 != y1:
        scale = radius / np.hypot(x1 - x0, y1 - y0)
        for side in (-scale, scale):
            along = -(y0 + side * (x1 - x0)) / (y1 - y0)
            if 0 <= along <= 1:
                x = x0 + along * (x1 - x0) - side * (y1 - y0)
                low, high = min(low, x), max(high, x)
    return low, high
