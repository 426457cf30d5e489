"""Reading a page through a window that follows an object, and measuring that object's mask."""

import math
from typing import NamedTuple

import numpy as np
from PIL import Image
from scipy import ndimage

from ..arrays import Bools, Box, Doubles, Floats, Integers, Pixels, Reals
from ..image.colour import ColourSpace
from ..image.display import auto_contrast, to_display
from ..image.picture import Picture
from ..image.pixels import as_image
from ..image.pyramid import Pyramid
from ..image.tones import value_range
from ..masks.no_data import no_data
from ..masks.runs import Runs

# Later pages may be brighter or darker than the key page. Their values are clipped only outside a
# range that is this many times as wide as the key page's.
_HEADROOM = 3


class Window(NamedTuple):
    """A view of a page: the full-size `box`, resampled to `shape` pixels.

    Trackers work in windows, so that their cost follows neither the page's size nor the object's.
    The box may overhang the page, whose edge pixels are then repeated.
    """

    box: Box
    shape: tuple[int, int]

    @classmethod
    def on(cls, box: Box, step: int) -> "Window":
        """Return a window over `box` whose pixels are squares of `step`, on the page's own grid."""
        return cls(box.reduced(step).scaled(step), box.reduced(step).shape)

    @property
    def step(self) -> float:
        """The side of one of the window's pixels, in full-size pixels."""
        return math.sqrt(math.prod(self.box.shape) / math.prod(self.shape))

    @property
    def level(self) -> int:
        """The coarsest pyramid level that has at least this window's resolution."""
        return int(math.log2(max(min(np.divide(self.box.shape, self.shape)), 1)))

    def moved(self, offset: Doubles) -> "Window":
        """Return this window, shifted by an `offset` of full-size rows and columns."""
        return self._replace(
            box=Box(*(self.box + np.tile(np.rint(offset), 2)).astype(int).tolist())
        )

    def within(self, shape: tuple[int, int]) -> Bools:
        """Return an (h, w) mask of the window's pixels that lie on a page of `shape`."""
        rows, columns = (
            np.abs(start + (np.arange(count) + 0.5) * length / count - side / 2) < side / 2
            for start, count, length, side in zip(
                self.box[:2], self.shape, self.box.shape, shape, strict=True
            )
        )
        return rows[:, None] & columns

    def places_in(self, other: "Window", pixels: Integers) -> Doubles:
        """Convert the (n, 2) rows and columns of `pixels` from this window to the `other`."""
        on_page = self.box[:2] + (pixels + 0.5) * self.box.shape / self.shape
        return (on_page - other.box[:2]) * other.shape / other.box.shape - 0.5

    def resampled(self, values: Pixels, source: "Window") -> Floats:
        """Resample a plane of `values` from the window `source` to this one, repeating edges."""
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
        """Return the window of those pixels of a pyramid `level` that lie under this one.

        The result is clipped to a page of `shape`, and has at least one pixel.
        """
        step, last = 1 << level, np.tile(shape, 2) - [1, 1, 0, 0]
        return Window.on(Box(*np.clip(self.box, [0, 0, 1, 1], last).tolist()), step)

    def share(self, mask: Runs) -> Floats:
        """Return the part of each of the window's (h, w) pixels that a full-size `mask` covers."""
        source = self.covering(mask.shape, level := max(self.level - 1, 0))
        half = (step := 1 << level) // 2
        middles = Box(*np.add(source.box, [half, half, 0, 0]).tolist())
        return self.resampled(mask.crop(middles, step) != 0, source)

    def thresholded(self, odds: Reals, shape: tuple[int, int], level: int = 0) -> Runs:
        """Return the mask of the pixels where this window's (h, w) `odds` are positive.

        The mask is of a whole page of `shape`, reduced to the pyramid `level`.
        """
        target, step = self.covering(shape, level), 1 << level
        inside = Runs.from_dense(target.resampled(odds, self) > 0)
        return inside.placed(Box(0, 0, *shape).reduced(step).shape, target.box.reduced(step))


class ToneScale:
    """The colour space and display contrast of a key page, which later pages are read with too.

    If each page were scaled by its own range, the colours of one could not be compared with the
    next's. Only pages of the same `kind`, which is the dtype, channels and alpha, can share one.
    """

    def __init__(self, picture: Picture, image: Pixels) -> None:
        """Measure the tones of `picture`, whose pixels `as_image` has turned into `image`."""
        self.kind = image.dtype, image.shape[2], picture.has_alpha
        self.contrast = auto_contrast(picture)
        self._space, self._is_colour = ColourSpace(image, picture.has_alpha), picture.is_colour
        self._middle = np.mean(value_range(image), axis=0)
        self._squeeze = np.full(image.shape[2], 1 / _HEADROOM)
        if picture.has_alpha:
            self._middle[-1], self._squeeze[-1] = 1, 1

    def colours(self, pixels: Pixels) -> Floats:
        """Convert (h, w, C) pixels to (axes, h, w) planes of lightness and chroma.

        `ColourSpace` clips the values of a measurement to the key page's range. So they are
        squeezed towards the middle of that range first, and stretched again afterwards.
        """
        if self._is_colour:
            return self._space(pixels)
        middle = self._space(self._middle[None, None])
        squeezed = self._space(self._middle + (pixels - self._middle) * self._squeeze)
        return middle + _HEADROOM * (squeezed - middle)


class PagePixels:
    """A page that trackers read through windows, in the tone scale of the `key` page if given."""

    def __init__(self, picture: Picture, key: "PagePixels | None" = None) -> None:
        self.picture, self.shape = picture, picture.shape
        self.transparent = no_data(picture.pixels, picture.has_alpha)
        self._pyramid = Pyramid(image := as_image(picture.pixels))
        kind = image.dtype, image.shape[2], picture.has_alpha
        self._tones: ToneScale = (
            key._tones if key and key._tones.kind == kind else ToneScale(picture, image)
        )
        self._axes: int = key._axes if key else min(picture.channels, 3)

    def colours(self, window: Window) -> Floats:
        """Return the window as (C, h, w) planes: lightness (0 to 100) and up to two chromas."""
        pixels, source = self._pixels_under(window)
        planes = np.zeros((self._axes, *window.shape), np.float32)
        for plane, values in zip(planes, self._tones.colours(pixels), strict=False):
            plane[:] = window.resampled(values, source)
        return planes

    def photo(self, window: Window) -> Floats:
        """Return the window as a screen would show it, as (h, w, 3) values from 0 to 255."""
        pixels, source = self._pixels_under(window)
        shown = to_display(self.picture, pixels, self._tones.contrast)
        return np.dstack([window.resampled(shown[..., channel], source) for channel in range(3)])

    def _pixels_under(self, window: Window) -> tuple[Pixels, Window]:
        """Return the pyramid's pixels that cover `window`, and the window that they fill."""
        source = window.covering(self.shape, level := window.level)
        pixels = self._pyramid.level(level)[source.box.reduced(1 << level).slices]
        return np.ascontiguousarray(pixels), source


class PageCrop(NamedTuple):
    """A page's (C, h, w) colours in one window, which take less memory to keep than the page."""

    window: Window
    planes: Floats

    def colours(self, window: Window) -> Floats:
        """Return the (C, h, w) colours in another `window`, as `PagePixels.colours` does."""
        return np.stack([window.resampled(plane, self.window) for plane in self.planes])


def centre_of(mask: Runs) -> Doubles:
    """Return the row and column of a mask's centroid."""
    rows, lefts, rights, _ = mask.spans
    return np.average([rows + 0.5, (lefts + rights) / 2], axis=1, weights=rights - lefts)


def size_of(mask: Runs) -> float:
    """Return the side of a square that has a mask's area."""
    return math.sqrt(mask.area)


def signed_distance(mask: Bools) -> Floats:
    """Return each pixel's distance from the outline of an (h, w) `mask`, positive inside it."""
    rim = mask ^ ndimage.binary_erosion(mask, border_value=1)
    if not rim.any():
        return np.where(mask, 1, -1) * np.float32(max(mask.shape))
    distance = ndimage.distance_transform_edt(~rim).astype(np.float32)
    return np.where(mask, distance, -distance) + np.float32(0.5)
