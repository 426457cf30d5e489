"""Which part of the image is on screen, and how large."""

import math
from dataclasses import dataclass, replace

from PySide6.QtGui import QTransform

from scribblecut.core.arrays import Box

Point = tuple[float, float]

MAX_SCALE = 64.0
_FIT_MARGIN = 0.97
_SMALLEST_SHARE = 0.25  # of the size that fits, below which zooming out shows nothing new
_KEPT_IN_VIEW = 0.2  # share of the screen, so that panning never loses the image


@dataclass(frozen=True)
class Viewport:
    """The place and the size of an image on a screen of `width` × `height` device pixels.

    `scale` is screen pixels per image pixel, and (`x`, `y`) is where the image's corner lies.
    `frame` is a rectangle in the image's pixels that fitting shows together with the image.
    """

    shape: tuple[int, int]
    width: int
    height: int
    scale: float = 1.0
    x: float = 0.0
    y: float = 0.0
    frame: Box | None = None

    @property
    def transform(self) -> QTransform:
        return QTransform(self.scale, 0, 0, self.scale, self.x, self.y)

    @property
    def centre(self) -> Point:
        return self.width / 2, self.height / 2

    @property
    def extent(self) -> Box:
        """The bounds of the image and the frame together."""
        image = Box(0, 0, *self.shape)
        return image.joined(self.frame or image)

    @property
    def visible(self) -> Box:
        """The image pixels that are at least partly on screen."""
        return self.under(Box(0, 0, self.height, self.width))

    def holds(self, point: Point) -> bool:
        """Tell whether a point in the image's coordinates lies in the image."""
        return 0 <= point[0] < self.shape[1] and 0 <= point[1] < self.shape[0]

    def under(self, screen: Box) -> Box:
        """Return the image pixels that lie at least partly under a box of the screen."""
        left, top = self.to_image((screen.left, screen.top))
        right, bottom = self.to_image((screen.right, screen.bottom))
        box = Box(math.floor(top), math.floor(left), math.ceil(bottom), math.ceil(right))
        return box.grown(0, self.shape)

    def to_image(self, point: Point) -> Point:
        return (point[0] - self.x) / self.scale, (point[1] - self.y) / self.scale

    def to_screen(self, point: Point) -> Point:
        return point[0] * self.scale + self.x, point[1] * self.scale + self.y

    def on_screen(self, box: Box) -> Box:
        """Return the screen pixels whose centres lie in an image's `box`. There may be none."""
        left, top = self.to_screen((box.left, box.top))
        right, bottom = self.to_screen((box.right, box.bottom))
        sides = (math.ceil(side - 0.5) for side in (top, left, bottom, right))
        return Box(*sides).grown(0, (self.height, self.width))

    def fitted(self) -> "Viewport":
        scale, (top, left, bottom, right) = self._fitting_scale, self.extent
        x, y = (self.width - (left + right) * scale) / 2, (self.height - (top + bottom) * scale) / 2
        return replace(self, scale=scale, x=round(x), y=round(y))

    def zoomed(self, scale: float, about: Point) -> "Viewport":
        """Return the view at another `scale`, with the same image point at the screen's `about`."""
        scale = min(max(scale, min(self._fitting_scale * _SMALLEST_SHARE, 1)), MAX_SCALE)
        x, y = self.to_image(about)
        return replace(self, scale=scale, x=about[0], y=about[1]).panned(-x * scale, -y * scale)

    def panned(self, right: float, down: float) -> "Viewport":
        def kept(offset: float, image: float, screen: int) -> float:
            overlap = min(image, screen * _KEPT_IN_VIEW)
            return round(min(max(offset, overlap - image), screen - overlap))

        x = kept(self.x + right, self.shape[1] * self.scale, self.width)
        return replace(self, x=x, y=kept(self.y + down, self.shape[0] * self.scale, self.height))

    def resized(self, width: int, height: int) -> "Viewport":
        if self == self.fitted():
            return replace(self, width=width, height=height).fitted()
        moved = (width - self.width) / 2, (height - self.height) / 2
        return replace(self, width=width, height=height).panned(*moved)

    @property
    def _fitting_scale(self) -> float:
        height, width = self.extent.shape
        return min(_FIT_MARGIN * min(self.width / width, self.height / height), MAX_SCALE)
