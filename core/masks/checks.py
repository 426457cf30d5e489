"""Checking the strokes, boxes and label arrays that callers of the API hand in."""

from numbers import Integral, Real

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Integers
from ..errors import InputError
from ..settings import require_whole
from .boxes import box_between
from .runs import Runs
from .stroke import BACKGROUND, FAR, MAX_ID, MAX_LABEL, Stroke, StrokeKind


def checked_stroke(label: object, radius: object, points: ArrayLike, tool: str) -> Stroke:
    """Return the stroke that a caller's values make, or raise InputError if they make none."""
    if tool not in list(StrokeKind):
        raise InputError(f"tool must be one of {', '.join(StrokeKind)}, not {tool!r}")
    if not isinstance(label, Integral) or not (label == BACKGROUND or 0 < int(label) <= MAX_ID):
        raise InputError(f"label must be BACKGROUND or from 1 to {MAX_ID}, not {label!r}")
    if not isinstance(radius, Real) or radius < 0 or not radius <= FAR:
        raise InputError(f"radius must be a finite number of 0 or more, not {radius!r}")
    try:
        path = np.array(points, np.float64)
    except (TypeError, ValueError, OverflowError):
        path = np.zeros(0)
    if path.shape[1:] != (2,) or not path.size or not (np.abs(path) <= FAR).all():
        raise InputError("points must be a list of one or more finite (x, y) pairs")
    if tool == StrokeKind.BOX and (len(path) != 2 or label == BACKGROUND):
        raise InputError("a box needs two opposite corners, and an object's label")
    return Stroke(int(label), float(radius), tuple(map(tuple, path.tolist())), StrokeKind(tool))


def checked_box(label: object, box: ArrayLike, shape: tuple[int, int]) -> Stroke:
    """Return the stroke for a caller's (left, top, right, bottom), which must hold a pixel."""
    try:
        corners = np.array(box, np.float64)
    except (TypeError, ValueError, OverflowError):
        corners = np.zeros(0)
    if corners.shape != (4,) or not (np.abs(corners) <= FAR).all():
        raise InputError(
            f"a box must be four finite numbers (left, top, right, bottom), not {box!r}"
        )
    stroke = checked_stroke(label, 0, corners.reshape(2, 2), StrokeKind.BOX)
    if (corners[:2] >= corners[2:]).any() or not min(box_between(stroke.points, shape).shape):
        raise InputError(
            f"the box (left, top, right, bottom) = {box!r} holds no pixel of the image"
        )
    return stroke


def checked_page(page: object) -> int:
    """Return a caller's page number as an int. The image's reader tells if there is such a page."""
    if not isinstance(page, Integral):
        raise InputError(f"page must be a whole number, not {page!r}")
    return int(page)


def checked_id(label: object) -> int:
    """Return a caller's object id as an int, or raise InputError if no object could have it."""
    if not isinstance(label, Integral) or not 0 < int(label) <= MAX_ID:
        raise InputError(f"object ids run from 1 to {MAX_ID}")
    return int(label)


def checked_class(class_id: object) -> int:
    """Return a caller's class id as an int, or raise InputError if no class could have it."""
    return require_whole("a class id", class_id, 1, MAX_ID)


def checked_labels(
    name: str, labels: ArrayLike, shape: tuple[int, int], lowest: int, highest: int = MAX_LABEL
) -> Runs:
    """Return a caller's label array as runs, or raise an InputError that calls it `name`."""
    array = np.asarray(labels)
    if array.shape != shape:
        raise InputError(f"{name} must have the image's shape {shape}, not {array.shape}")
    if array.dtype.kind not in "biu":
        raise InputError(f"{name} must be an array of integers, not of {array.dtype}")
    runs = Runs.from_dense(array)
    values = array.ravel()[runs.starts]
    if values.min() < lowest or values.max() > highest:
        found = values.min() if values.min() < lowest else values.max()
        raise InputError(f"{name} must hold labels from {lowest} to {highest}, not {found}")
    return runs


def dense_labels(labels: Runs) -> Integers:
    """Return a mask as callers get it: in the first of uint8, int16 and int32 that holds it."""
    highest = labels.values.max()
    return labels.dense(np.uint8 if highest < 2**8 else np.int16 if highest < 2**15 else np.int32)
