"""Filling the shapes of YOLO and labelme, whose outlines run through pixels that belong to them."""

from collections.abc import Callable

import numpy as np
from PIL import Image, ImageDraw

from ...arrays import Array, Box
from ...errors import InputError
from ...masks.runs import Runs

_FARTHEST = 10  # image sizes from the origin; a point beyond that is an error, and costly to draw


def require_near(farthest: float, shape: tuple[int, int]) -> None:
    if not farthest <= _FARTHEST * max(shape):
        raise InputError("a shape lies far outside the image")


def filled(draw: Callable[..., None], points: Array, shape: tuple[int, int]) -> Runs:
    """The mask of `ImageDraw.polygon`, `rectangle` or `ellipse` on (N, 2) points of x and y.

    Only the shape's own box is drawn.
    """
    require_near(np.abs(points).max(), shape)
    points = points.astype(np.int64)  # as Pillow and OpenCV's callers do
    left, top = np.maximum(points.min(axis=0), 0).tolist()
    right, bottom = np.minimum(points.max(axis=0) + 1, shape[::-1]).tolist()
    if right <= left or bottom <= top:
        return Runs.empty(shape)
    canvas = Image.new("L", (right - left, bottom - top))
    pen, corners = ImageDraw.Draw(canvas), (points - (left, top)).ravel().tolist()
    draw(pen, corners, fill=1, outline=1)
    return Runs.from_dense(np.asarray(canvas)).placed(shape, Box(top, left, bottom, right))
