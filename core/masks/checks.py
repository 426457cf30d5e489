"""Strokes and label arrays as callers give them and get them."""

from numbers import Integral, Real

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Array
from ..errors import InputError
from .runs import Runs
from .stroke import BACKGROUND, FAR, MAX_LABEL, Stroke, Tool


def checked_stroke(label: object, radius: object, points: ArrayLike, tool: str) -> Stroke:
    """From a caller's values. Raises InputError unless they make a stroke."""
    if tool not in list(Tool):
        raise InputError(f"tool must be one of {', '.join(Tool)}, not {tool!r}")
    if not isinstance(label, Integral) or not (label == BACKGROUND or 0 < int(label) <= MAX_LABEL):
        raise InputError(f"label must be BACKGROUND or from 1 to {MAX_LABEL}, not {label!r}")
    if not isinstance(radius, Real) or radius < 0 or not radius <= FAR:
        raise InputError(f"radius must be a finite number of 0 or more, not {radius!r}")
    try:
        path = np.array(points, np.float64)
    except (TypeError, ValueError, OverflowError):
        path = np.zeros(0)
    if path.shape[1:] != (2,) or not path.size or not (np.abs(path) <= FAR).all():
        raise InputError("points must be a list of one or more finite (x, y) pairs")
    return Stroke(int(label), float(radius), tuple(map(tuple, path.tolist())), Tool(tool))


def checked_labels(name: str, labels: ArrayLike, shape: tuple[int, int], lowest: int) -> Runs:
    """A caller's label array, which errors call `name`, as runs."""
    array = np.asarray(labels)
    if array.shape != shape:
        raise InputError(f"{name} must have the image's shape {shape}, not {array.shape}")
    if array.dtype.kind not in "biu":
        raise InputError(f"{name} must be an array of integers, not of {array.dtype}")
    runs = Runs.from_dense(array)
    values = array.ravel()[runs.starts]
    if values.min() < lowest or values.max() > MAX_LABEL:
        found = values.min() if values.min() < lowest else values.max()
        raise InputError(f"{name} must hold labels from {lowest} to {MAX_LABEL}, not {found}")
    return runs


def dense_labels(labels: Runs) -> Array:
    """A mask as callers get it: uint8, or int16 past label 255."""
    return labels.dense(np.uint8 if labels.values.max() <= 255 else np.int16)
