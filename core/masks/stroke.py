"""A stroke, which is one drag of a drawing tool, and the limits on its values."""

from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import Annotated

from msgspec import Meta

BACKGROUND = -1
MAX_LABEL = 32767  # stroke arrays are int16
MAX_ID = 2**24  # the highest object id: ImageJ's float32 label pictures are exact up to here
FAR = 1e9  # pixels: beyond any drag, and well within the rasteriser's integers

# The bounds are checked as saved work is read.
Id = Annotated[int, Meta(ge=1, le=MAX_ID)]
Coordinate = Annotated[float, Meta(ge=-FAR, le=FAR)]
Points = tuple[tuple[Coordinate, Coordinate], ...]


class StrokeKind(StrEnum):
    """What a stroke does to the pixels under it. Each kind has its own tool in the window."""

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
    tool: StrokeKind = StrokeKind.BRUSH

    @property
    def refines(self) -> bool:
        """Whether this is a stroke of the refine brush, if it is among a cut-out's strokes."""
        return self.tool == StrokeKind.BRUSH and self.label != BACKGROUND

    def __hash__(self) -> int:
        return self._hash

    @cached_property
    def _hash(self) -> int:
        # Rasterised strokes are looked up at every pointer movement, and paths are long.
        return hash((self.label, self.radius, self.points, self.tool))
