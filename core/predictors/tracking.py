"""What a tracker sees of a page, and what it answers about one object."""

import math
from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np
from PIL import Image

from ..arrays import Array, Box
from ..image.colour import ColourSpace
from ..image.display import Contrast, auto_contrast, to_display
from ..image.picture import Picture
from ..image.pixels import as_image
from ..image.pyramid import Pyramid
from ..masks.runs import Runs


class Window(NamedTuple):
    """A full-size `box`, which may overhang the page, seen as `shape` pixels."""

    box: Box
    shape: tuple[int, int]

    @property
    def step(self) -> float:
        """How many of the page's pixels one of its own spans."""
        return math.sqrt(math.prod(self.box.shape) / math.prod(self.shape))

    @property
    def level(self) -> int:
        """The coarsest level of a pyramid that is as fine as this window."""
        return int(math.log2(max(min(np.divide(self.box.shape, self.shape)), 1)))

    def moved(self, offset: Array) -> "Window":
        """By full-size rows and columns."""
        return self._replace(
            box=Box(*(self.box + np.tile(np.rint(offset), 2)).astype(int).tolist())
        )

    def resampled(self, values: Array, source: "Window") -> Array:
        """(h, w) `values` in `source` as this window sees them. Their edges are continued."""
        origin, scale = np.tile(source.box[:2], 2), np.divide(source.shape, source.box.shape)
        corners = (self.box - origin) * np.tile(scale, 2)
        start, end = np.floor(corners[:2]).astype(int) - 2, np.ceil(corners[2:]).astype(int) + 2
        for axis in (0, 1):
            values = values.take(np.arange(start[axis], end[axis]), axis, mode="clip")
        top, left, bottom, right = corners - np.tile(start, 2)
        image = Image.fromarray(values.astype(np.float32, copy=False))
        bounds = left, top, right, bottom
        return np.array(image.resize(self.shape[::-1], Image.Resampling.BILINEAR, bounds))

    def covering(self, shape: tuple[int, int], level: int) -> "Window":
        """The pixels of a pyramid level of a page of `shape` that lie under this window."""
        step, last = 1 << level, np.tile(shape, 2) - [1, 1, 0, 0]
        box = Box(*np.clip(self.box, [0, 0, 1, 1], last).tolist()).reduced(step)
        return Window(box.scaled(step), box.shape)

    def share(self, mask: Runs) -> Array:
        """(h, w): how much of each pixel lies on a full-size `mask`."""
        source = self.covering(mask.shape, level := max(self.level - 1, 0))
        step = 1 << level
        return self.resampled(mask.crop(source.box, step) != 0, source)

    def traced(self, odds: Array, shape: tuple[int, int], level: int = 0) -> Runs:
        """1 where the (h, w) `odds` are positive, on a pyramid level of a page of `shape`."""
        target, step = self.covering(shape, level), 1 << level
        inside = Runs.from_dense(target.resampled(odds, self) > 0)
        return inside.placed(Box(0, 0, *shape).reduced(step).shape, target.box.reduced(step))


class Page:
    """A picture on the scale of tones of the `key` page, so that what fades is seen to fade."""

    def __init__(self, picture: Picture, key: "Page | None" = None) -> None:
        self.picture, self.shape = picture, picture.shape
        self._pyramid = Pyramid(image := as_image(picture.pixels))
        self._space: ColourSpace = key._space if key else ColourSpace(image, picture.has_alpha)
        self._contrast: Contrast = key._contrast if key else auto_contrast(picture)

    def colours(self, window: Window) -> Array:
        """(C, h, w) planes: lightness from 0 to 100, then up to two chroma axes."""
        pixels, source = self._under(window)
        return np.stack([window.resampled(plane, source) for plane in self._space(pixels)[:3]])

    def photo(self, window: Window) -> Array:
        """(h, w, 3) from 0 to 255, as a screen would show it."""
        pixels, source = self._under(window)
        shown = to_display(self.picture, pixels, self._contrast)
        return np.dstack([window.resampled(shown[..., channel], source) for channel in range(3)])

    def _under(self, window: Window) -> tuple[Array, Window]:
        source = window.covering(self.shape, level := window.level)
        pixels = self._pyramid.level(level)[source.box.reduced(1 << level).slices]
        return np.ascontiguousarray(pixels), source


class Sighting(NamedTuple):
    """The log-odds that each pixel of `window` belongs to the object: its signed link to it."""

    window: Window
    odds: Array
    traced: bool = False  # whether their outline is exact and smooth already
    score: float = 1.0  # the Jaccard index that the tracker expects


class Tracker(ABC):
    """Follows one object away from its key page. For each page, `predict` and then `remember`."""

    @abstractmethod
    def predict(self, page: Page) -> Sighting | None:
        """None if the object is not on the page."""

    @abstractmethod
    def remember(self, page: Page, share: Array) -> None:
        """Take the object to cover this (h, w) `share` of each pixel of the last sighting."""


def centre_of(mask: Array, window: Window) -> Array:
    """The full-size row and column of the centroid of an (h, w) `mask` in `window`."""
    means = [
        (np.arange(len(sums)) + 0.5) @ sums / sums.sum() for sums in (mask.sum(1), mask.sum(0))
    ]
    return window.box[:2] + means * np.divide(window.box.shape, window.shape)


def bounds_of(mask: Array, window: Window) -> Box:
    """The full-size bounds of an (h, w) boolean `mask` in `window`."""
    scale = np.tile(np.divide(window.box.shape, window.shape), 2)
    corners = np.multiply(Runs.from_dense(mask).box, scale) + np.tile(window.box[:2], 2)
    return Box(
        *np.floor(corners[:2]).astype(int).tolist(), *np.ceil(corners[2:]).astype(int).tolist()
    )
