"""The physical scale of an image."""

import math
from dataclasses import dataclass

from ..errors import InputError
from ..settings import require_number, require_text
from .units import spelled

_LARGEST = 1e9  # a TIFF's resolution is a ratio of two 32-bit numbers


@dataclass(frozen=True)
class PixelSize:
    """The width and height of one pixel of the upright image, in `unit`.

    Any spelling of the micron becomes µm, so that a folder's table has one.
    """

    width: float
    height: float
    unit: str

    def __post_init__(self) -> None:
        object.__setattr__(self, "unit", spelled(require_text("a unit", self.unit)))
        for side, size in (("width", self.width), ("height", self.height)):
            size = require_number(f"a pixel's {side}", size, positive=True)
            object.__setattr__(self, side, size)
            if not 1 / _LARGEST <= size <= _LARGEST:
                raise InputError(
                    f"a pixel's {side} must lie between {1 / _LARGEST:g} and {_LARGEST:g}, "
                    f"not {size:g}; choose another unit"
                )

    @classmethod
    def from_line(
        cls, start: tuple[float, float], end: tuple[float, float], length: float, unit: str
    ) -> "PixelSize":
        """Return the size of square pixels, given the real `length` between two (x, y) points."""
        pixels = math.dist(start, end)
        if not pixels:
            raise InputError("a scale line needs two different points")
        return cls(length / pixels, length / pixels, unit)

    @property
    def area(self) -> float:
        return self.width * self.height


UNSCALED = PixelSize(1, 1, "px")
