"""A simulated user, who draws first strokes and corrects a mask against the truth."""

import cv2
import numpy as np
from numpy.random import Generator

from scribblecut.core import BACKGROUND
from scribblecut.core.arrays import Bools, Bytes, Doubles, Floats, Int16s, Int64s, Numbers
from scribblecut.core.evaluation.metrics import OBJECT
from scribblecut.core.evaluation.scribbles import until_leaving
from scribblecut.core.masks.raster import rasterise
from scribblecut.core.masks.stroke import Stroke

DAB_RADIUS = 8
SHAPES = ("dab", "dot", "line", "long line", "curve")
# The first strokes' lengths, places and gaps were matched to those of Gulshan et al. 2010.
_ABOVE = 0.35  # of the object's vertical spread: people aim above its middle
_SAMPLES = 60  # points along a line at which it is checked for room


def errors(mask: Bools | Bytes, truth: Bytes) -> tuple[Bools, Bools]:
    """Two boolean (H, W) arrays: the object's missed pixels, and those wrongly taken."""
    return (truth == OBJECT) & (mask == 0), (truth == 0) & (mask > 0)


def depth_of(region: Bools) -> Floats:
    """Return each pixel's distance from the outside of a boolean picture."""
    depth = np.zeros(region.shape, np.float32)
    x, y, width, height = cv2.boundingRect(region.view(np.uint8))
    window = np.s_[y : y + height, x : x + width]
    padded = np.pad(region[window], 1).view(np.uint8)
    depth[window] = cv2.distanceTransform(padded, cv2.DIST_L2, 5)[1:-1, 1:-1]
    return depth


def worst_error(mask: Bools | Bytes, truth: Bytes) -> tuple[int, Floats] | None:
    """Return the label that corrects the deepest error, and `depth_of` all errors of that kind.

    None if the mask is right.
    """
    missed, surplus = map(depth_of, errors(mask, truth))
    label, depth = (BACKGROUND, surplus) if surplus.max() > missed.max() else (1, missed)
    return (label, depth) if depth.any() else None


def correction(
    label: int, depth: Floats, shape: str, rng: Generator, bounds: Floats | None = None
) -> Stroke:
    """Return a stroke of one of `SHAPES` that stays inside the error of which `depth` is the map.

    A dab, and a line as long as the error is deep or up to three times that, lie on the deepest
    point. The others start anywhere well inside. With the depth map of some larger `bounds`, a line
    may run on into those.
    """
    deep = np.flatnonzero(depth >= (1 if shape in ("dab", "line") else 0.6) * depth.max())
    start = np.array(divmod(deep[rng.integers(len(deep))], depth.shape[1]))
    room = float(depth[*start])
    if shape == "dab":
        return _stroke(label, min(DAB_RADIUS, room - 1), start[None])
    radius = min(room, rng.choice([5, 12, 20])) * rng.uniform(0.15, 0.8)
    if shape == "dot":
        return _stroke(label, radius, start[None])
    length = room * rng.uniform(1, 3 if shape == "line" else 10)
    bend = rng.normal(0, 1.5) * (shape == "curve")
    headings = rng.uniform(0, np.pi, rng.choice([1, 8]))
    allowed = (depth if bounds is None else bounds) > radius
    paths = [_arc(start, heading, length, bend, allowed) for heading in headings]
    return _stroke(label, radius, max(paths, key=len))


def object_stroke(truth: Bytes, rng: Generator) -> Stroke:
    """Return one line through the middle of the object, roughly along it, as people first draw."""
    depth = depth_of(truth == OBJECT)
    step = max(int(depth.max() / 6), 1)
    cells = np.argwhere(depth[::step, ::step] > 0) * step
    offsets = cells - cells.mean(axis=0)
    variance, axes = np.linalg.eigh(offsets.T @ offsets / len(cells) + np.eye(2))
    offsets[:, 0] += _ABOVE * offsets[:, 0].std()
    odds = depth[*cells.T] ** 3 * np.exp(-1.3 * ((offsets @ axes) ** 2 / variance).sum(axis=1))
    start = cells[rng.choice(len(cells), p=odds / odds.sum())]
    heading = np.arctan2(*axes[:, 1]) + rng.normal(0, 0.75 * np.sqrt(variance[0] / variance[1]))
    length = np.sqrt(variance[1]) * np.exp(rng.normal(0.3, 0.35))
    radius = min(np.exp(rng.uniform(0.3, 2)), 0.6 * depth[*start])
    room = depth > max(radius, 0.25 * depth[*start])
    return _stroke(1, radius, _arc(start, heading, length, rng.normal(0, 0.3), room))


def background_strokes(truth: Bytes, radius: float, rng: Generator) -> tuple[Stroke, ...]:
    """Return a few lines round the object, at some distance from it."""
    gap = cv2.distanceTransform((truth == 0).view(np.uint8), cv2.DIST_L2, 3)
    cells, size = np.argwhere(truth[::4, ::4] == 0) * 4, np.sqrt(np.count_nonzero(truth))
    x, y, width, height = cv2.boundingRect(truth)
    bearings = np.arctan2(*(cells - (y + height / 2, x + width / 2)).T)
    count, offset, strokes = rng.choice([1, 2, 3, 3, 3, 3, 4]), rng.uniform(0, 2 * np.pi), []
    for wanted in offset + 2 * np.pi * np.arange(count) / count + rng.normal(0, 0.3, count):
        miss = np.log(gap[*cells.T] / (size * np.exp(rng.normal(-1.05, 0.45))))
        at = np.argmax(2 * np.cos(bearings - wanted) - miss**2)
        heading = bearings[at] + np.pi / 2 + rng.normal(0, 0.4)
        length = np.sqrt(truth.size) * np.exp(rng.normal(-1.2, 0.4))
        room = gap > max(radius, 0.3 * gap[*cells[at]])
        path = _arc(cells[at], heading, length, rng.normal(0, 0.3), room)
        strokes.append(_stroke(BACKGROUND, radius, path))
    return tuple(strokes)


def painted(strokes: tuple[Stroke, ...], truth: Bytes) -> Int16s:
    """Return the strokes as an (H, W) int16 array, as `segment` takes them."""
    return rasterise(strokes, (truth.shape[0], truth.shape[1]))[0].dense(np.int16)


def _arc(start: Int64s, heading: float, length: float, bend: float, room: Bools) -> Doubles:
    """Return (n, 2) rows and columns through `start`.

    Each half ends where it would leave `room`.
    """
    along, halves = np.arange(1, _SAMPLES + 1) / (2 * _SAMPLES), []
    for sign in (-1, 1):
        angles = heading + sign * bend * along
        steps = np.column_stack([np.sin(angles), np.cos(angles)]) * sign * length * along[0]
        path = start + steps.cumsum(axis=0)
        halves.append(until_leaving(path, room))
    return np.vstack([halves[0][::-1], start, halves[1]])


def _stroke(label: int, radius: float, path: Numbers) -> Stroke:
    path = np.vstack([path[:-1:6], path[-1:]])
    return Stroke(label, float(max(radius, 0.5)), tuple(map(tuple, (path[:, ::-1] + 0.5).tolist())))
