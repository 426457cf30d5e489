"""One movement of the user's hand."""

import math
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import Annotated

from msgspec import Meta

from ..arrays import Box

BACKGROUND = -1
MAX_LABEL = 32767  # stroke arrays are int16
MAX_ID = 2**24  # of an object: ImageJ's widest label pictures are float32, and exact up to here
FAR = 1e9  # pixels: beyond any drag, and well within the rasteriser's integers

# The bounds are checked as saved work is read.
Id = Annotated[int, Meta(ge=1, le=MAX_ID)]
Coordinate = Annotated[float, Meta(ge=-FAR, le=FAR)]
Points = tuple[tuple[Coordinate, Coordinate], ...]


class Tool(StrEnum):
    BRUSH = "brush"  # marks pixels for the solver, which spreads the label from them
    ERASER = "eraser"  # removes whatever earlier strokes left under it
    EXACT = "exact"  # sets the pixels under it, unseen by the solver
    LASSO = "lasso"  # sets the pixels inside its closed outline, unseen by the solver
    BOX = "box"  # two opposite corners, between which the solver finds the object


@dataclass(frozen=True)
class Stroke:
    """A path of (x, y) points in full-size image coordinates.

    Pixel (row, column) spans x from column to column + 1. A stroke covers the pixels whose centres
    lie within `radius` of its path. `label` is BACKGROUND or an object's id; erasers ignore it.
    """

    label: Annotated[int, Meta(ge=BACKGROUND, le=MAX_ID)]
    radius: Annotated[float, Meta(ge=0, le=FAR)]
    points: Points
    tool: Tool = Tool.BRUSH

    @property
    def refines(self) -> bool:
        """Whether, among a cut-out's strokes, it is one of the refine brush and rubs none out."""
        return self.tool == Tool.BRUSH and self.label != BACKGROUND

    def box_in(self, shape: tuple[int, int]) -> Box:
        """Return the pixels of an image of `shape` whose centres lie within the points' bounds."""
        xs, ys = zip(*self.points, strict=True)
        left, right = (min(max(math.ceil(x - 0.5), 0), shape[1]) for x in (min(xs), max(xs)))
        top, bottom = (min(max(math.ceil(y - 0.5), 0), shape[0]) for y in (min(ys), max(ys)))
        return Box(top, left, bottom, right)

    def __hash__(self) -> int:
        return self._hash

    @cached_property
    def _hash(self) -> int:
        # Rasterised strokes are looked up at every pointer movement, and paths are long.
        return hash((self.label, self.radius, self.points, self.tool))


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
        along_middle(s.box_in(shape), s.label) if s.tool == Tool.BOX else s for s in strokes
    )
