"""One movement of the user's hand."""

from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property

BACKGROUND = -1
MAX_LABEL = 32767  # stroke arrays are int16
FAR = 1e9  # pixels: beyond any drag, and well within the rasteriser's integers


class Tool(StrEnum):
    BRUSH = "brush"  # marks pixels for the solver, which spreads the label from them
    ERASER = "eraser"  # removes whatever earlier strokes left under it
    EXACT = "exact"  # sets the pixels under it, unseen by the solver
    LASSO = "lasso"  # sets the pixels inside its closed outline, unseen by the solver


@dataclass(frozen=True)
class Stroke:
    """A path of (x, y) points in full-size image coordinates.

    Pixel (row, column) spans x from column to column + 1. A stroke covers the pixels whose centres
    lie within `radius` of its path. `label` is BACKGROUND or an object's id; erasers ignore it.
    """

    label: int
    radius: float
    points: tuple[tuple[float, float], ...]
    tool: Tool = Tool.BRUSH

    @property
    def refines(self) -> bool:
        """Whether, among a cut-out's strokes, it is one of the refine brush and rubs none out."""
        return self.tool == Tool.BRUSH and self.label != BACKGROUND

    def __hash__(self) -> int:
        return self._hash

    @cached_property
    def _hash(self) -> int:
        # Rasterised strokes are looked up at every pointer movement, and paths are long.
        return hash((self.label, self.radius, self.points, self.tool))
