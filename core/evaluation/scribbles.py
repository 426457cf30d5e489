"""Strokes such as people draw, made up from a truth mask."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from skimage.measure import find_contours

from ..arrays import Bools, Bytes, Doubles, Int64s, Numbers
from ..errors import InputError
from ..masks.raster import rasterise
from ..masks.stroke import BACKGROUND, Stroke
from .metrics import OBJECT
from .styles import STYLES

_GRID = 110  # cells along the longer side of the grid on which paths are planned
_LEAST_CELLS = 60  # in the object, or the grid is made finer
_SIZEABLE = 0.05  # parts below this share of the largest part's area get no stroke
# The ranges below were chosen by eye, to bracket the human strokes of Gulshan et al. 2010.
_RADIUS = (0.003, 0.014)  # of the image's longer side
_INNER_LENGTH = (0.3, 0.7)  # of the part's length
_OUTER_LENGTH = (0.5, 1.3)  # of the square root of the object's area, as is the gap
_GAP = (0.12, 0.45)
_STEADY, _WANDERING = 0.03, 0.22  # radians of random turn per cell


class _Plan(NamedTuple):
    """The truth on the coarse grid where paths are planned, as (n, 2) rows and columns."""

    parts: list[Bools]
    outside: Doubles  # the background's distance from the object, and 0 elsewhere
    size: float  # the square root of the object's area
    step: int


def generate_strokes(truth: Bytes, style: str, rng: np.random.Generator) -> NDArray[np.int16]:
    """Return a stroke array: 1 in every sizeable part of the object, and BACKGROUND round it.

    `style` is one of `STYLES`. Only "sloppy" may mark pixels that the truth labels otherwise.
    """
    if style not in STYLES:
        raise InputError(f"style must be one of {', '.join(STYLES)}, not {style!r}")
    plan = _plan(truth)
    radius = max(max(truth.shape) * math.exp(rng.uniform(*np.log(_RADIUS))), 1)
    radius *= 1.6 if style == "dots" else 1
    strokes = []
    for path in _outer_paths(plan, style, rng):
        strokes.append(_stroke(BACKGROUND, path, radius, plan.outside, plan.step))
    for part in plan.parts:
        depth = ndimage.distance_transform_edt(np.pad(part, 1))[1:-1, 1:-1]
        for path in _inner_paths(depth, style, rng):
            strokes.append(_stroke(1, path, radius, depth, plan.step))
    marks = rasterise(tuple(strokes), (truth.shape[0], truth.shape[1]), None)[0].dense(np.int16)
    if style != "sloppy":
        marks *= np.where(marks > 0, truth == OBJECT, truth == 0)
    return marks


def until_leaving(path: Doubles, allowed: Bools) -> Doubles:
    """Return an (n, 2) path of rows and columns up to where it first leaves `allowed`."""
    cells = np.rint(path).astype(int)
    inside = cells.clip(0, np.subtract(allowed.shape, 1))
    return path[np.logical_and.accumulate((cells == inside).all(axis=1) & allowed[*inside.T])]


def _plan(truth: Bytes) -> _Plan:
    area = np.count_nonzero(truth == OBJECT)
    if not area:
        raise InputError("the truth has no object to draw strokes on")
    step = max(round(min(max(truth.shape) / _GRID, math.sqrt(area / _LEAST_CELLS))), 1)
    while not ((grid := truth[step // 2 :: step, step // 2 :: step]) == OBJECT).any():
        step -= 1  # a thin object fell between the samples
    numbers, _ = ndimage.label(grid == OBJECT, np.ones((3, 3)))
    areas = np.bincount(numbers.ravel())[1:]
    parts = [numbers == i + 1 for i in np.flatnonzero(areas >= _SIZEABLE * areas.max())]
    return _Plan(parts, ndimage.distance_transform_edt(grid == 0), math.sqrt(areas.sum()), step)


def _inner_paths(depth: Doubles, style: str, rng: np.random.Generator) -> Iterator[Numbers]:
    """Yield paths inside one part of the object, given each cell's distance from its edge."""
    if style == "dots":
        deep = np.argwhere(depth >= 0.4 * depth.max())
        yield from deep[rng.integers(len(deep), size=(rng.integers(1, 5), 1))]
        return
    cells = np.argwhere(depth)
    centred = cells - cells.mean(axis=0)
    axis = np.linalg.eigh(centred.T @ centred)[1][:, -1]
    heading = math.atan2(*axis) + rng.normal(0, 0.25)
    length = (np.ptp(centred @ axis) + 1) * rng.uniform(*_INNER_LENGTH)
    deep = np.argwhere(depth >= 0.75 * depth.max())
    start = deep[rng.integers(len(deep))]
    if style == "sloppy":
        yield _walk(start, heading, 2 * length, depth > 0, _WANDERING, rng)
    else:
        yield _walk(start, heading, length, depth >= 0.3 * depth.max(), _STEADY, rng)


def _outer_paths(plan: _Plan, style: str, rng: np.random.Generator) -> Iterator[Numbers]:
    """Yield paths on the background, round the object."""
    outside = plan.outside
    if style == "foreground" or not outside.any():
        return
    if style == "loops" and min(outside.shape) > 1:
        yield from find_contours(outside, _gap(plan, rng))
        return
    cells = np.argwhere(outside == 0)
    centre = cells.mean(axis=0)
    count = rng.integers(3, 8) if style == "dots" else rng.choice((2, 3, 3, 3, 4))
    offset = rng.uniform(0, math.tau)
    for turn in range(count):
        gap = _gap(plan, rng)
        ring = np.argwhere((outside >= gap) & (outside < gap + 1.5))
        bearings = np.arctan2(*(ring - centre).T)
        wanted = offset + math.tau * turn / count + rng.normal(0, 0.2)
        start = ring[np.argmax(np.cos(bearings - wanted))]
        spread = np.hypot(*(cells - start).T)
        facing = cells[spread < 1.5 * spread.min()].mean(axis=0)
        heading = math.atan2(*(start - facing)) + math.pi / 2 + rng.normal(0, 0.15)
        length = plan.size * rng.uniform(*_OUTER_LENGTH)
        if style == "dots":
            yield start[None]
        elif style == "sloppy":
            yield _walk(start, heading, 1.5 * length, outside > 0, _WANDERING, rng)
        else:
            yield _walk(start, heading, length, outside >= gap / 2, _STEADY, rng)


def _gap(plan: _Plan, rng: np.random.Generator) -> float:
    """Return a random distance from the object at which a background stroke runs."""
    usual = float(np.median(plan.outside[plan.outside > 0]))
    return min(max(plan.size * rng.uniform(*_GAP), 2), usual)


def _walk(
    start: Int64s,
    heading: float,
    length: float,
    allowed: Bools,
    wobble: float,
    rng: np.random.Generator,
) -> Doubles:
    """Return a random path through `start`. Each half ends where it would leave `allowed`."""
    halves = []
    for direction in (heading, heading + math.pi):
        angles = direction + rng.normal(0, wobble, math.ceil(length / 2)).cumsum()
        path = start + np.column_stack([np.sin(angles), np.cos(angles)]).cumsum(axis=0)
        halves.append(until_leaving(path, allowed))
    return np.vstack([halves[0][::-1], start, halves[1]])


def _stroke(label: int, path: Numbers, radius: float, room: Doubles, step: int) -> Stroke:
    """Return a path on the grid as a stroke in pixels, thinner where there is little `room`."""
    usual = np.median(room[tuple(np.rint(path).astype(int).T)]) * step
    points = (path[:, ::-1] * step + step // 2 + 0.5).tolist()
    return Stroke(label, min(radius, max(0.6 * usual, 0.75)), tuple(map(tuple, points)))
