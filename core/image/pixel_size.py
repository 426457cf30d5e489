"""The physical scale of an image."""

import math
from dataclasses import dataclass

from ..errors import InputError
from ..settings import require_number


@dataclass(frozen=True)
class PixelSize:
    """The width and height of one pixel of the upright image, in `unit`."""

    width: float
    height: float
    unit: str

    def __post_init__(self) -> None:
        require_number("a pixel's width", self.width, positive=True)
        require_number("a pixel's height", self.height, positive=True)

    @classmethod
    def from_line(
        cls, start: tuple[float, float], end: tuple[float, float], length: float, unit: str
    ) -> "PixelSize":
        """Square pixels, from a line between two (x, y) points whose real length is known."""
        pixels = math.dist(start, end)
        if not pixels:
            raise InputError("a scale line needs two different points")
        return cls(length / pixels, length / pixels, unit)

    @property
    def area(self) -> float:
        return self.width * self.height


UNSCALED = PixelSize(1, 1, "px")
