"""The features of any pixel of an image, read from the filter bank's pyramid."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ...arrays import Array, Box
from ...image.pyramid import Pyramid
from ...image.sampling import interpolate
from ...image.tones import value_range
from .filters import LEVELS, MARGIN, SHARP, SMOOTH, feature_channels, filter_bank

_HELD_VALUES = 12 * 2**20  # the most responses on a level that is kept: 1 MP of grey
_TILE_VALUES = 2 * 2**20
_PATCH = 128  # pixels, the side of the pieces in which scattered pixels are looked up
_LIMIT = 1e4  # times the image's range, so that fourth powers of a hot pixel stay finite


class Layout(NamedTuple):
    """For each column of the features, its level and its channel, which is −1 for the mean."""

    level: Array
    channel: Array

    @classmethod
    def of(cls, channels: int) -> "Layout":
        each = [feature_channels(channels, level) for level in range(LEVELS)]
        return cls(np.arange(LEVELS).repeat([len(own) for own in each]), np.concatenate(each))

    def colours(self, rows: Array) -> Array:
        """Extract the smoothed (n, channels) pixel values from (n, features) `rows`."""
        tints = np.unique(self.channel, return_index=True)[1][1:]
        return rows[:, [SMOOTH]].astype(np.float64) + (rows[:, tints] if len(tints) else 0)


def held_level(shape: tuple[int, int], channels: int) -> int:
    """The pyramid level for previews: 0 if the responses fit in memory, or else a small one."""
    values = math.prod(shape) * len(feature_channels(channels, 0))
    return 0 if values <= _HELD_VALUES else math.ceil(math.log(values / _TILE_VALUES, 4))


class Tile:
    """The filter responses round one box: for each level, its part and (h, w, n) responses."""

    def __init__(self, levels: list[tuple[Box, Array]]) -> None:
        self._levels = levels
        self._firsts = np.cumsum([0, *(responses.shape[2] for _, responses in levels)])

    def rows(self, ys: Array, xs: Array) -> Array:
        """The float32 (n, features) of pixels, given in the whole image's coordinates."""
        rows = np.empty((len(ys), self._firsts[-1]), np.float32)
        for level, (box, responses) in enumerate(self._levels):
            scale = 0.5**level
            down = (ys + 0.5) * scale - (box.top + 0.5)
            across = (xs + 0.5) * scale - (box.left + 0.5)
            interpolate(responses, down, across, rows, self._firsts[level])
        # Coarse brightness counts against the next finer level's, which cancels uneven light.
        for level in range(LEVELS - 1, 1, -1):
            rows[:, self._firsts[level]] -= rows[:, self._firsts[level - 1]]
        return rows

    def brightness(self, box: Box) -> Array:
        """The channels' mean in `box`."""
        (top, left, _, _), responses = self._levels[0]
        return responses[
            box.top - top : box.bottom - top, box.left - left : box.right - left, SHARP
        ]


class PixelFeatures:
    """The features of some `channels` of an image, from the pyramid's level `base` up.

    Values are divided by `unit`, which keeps any range within float32. The responses of small
    levels are kept, and `is_held` if all are. Those of large levels are computed for each tile.
    """

    def __init__(self, pyramid: Pyramid, channels: tuple[int, ...], base: int) -> None:
        self._pyramid, self._chosen = pyramid, list(channels)
        self.channels, self.base = len(channels), base
        image = pyramid.level(base)
        self.shape, self.layout = (image.shape[0], image.shape[1]), Layout.of(len(channels))
        self.unit = 2.0 ** round(math.log2(np.abs(value_range(image))[:, self._chosen].max()))
        self._width = np.count_nonzero(self.layout.level == 0)
        values = math.prod(self.shape) / 4 ** np.arange(LEVELS) * np.bincount(self.layout.level)
        self._held = {
            level: self._responses(Box(0, 0, *self.shape), level)
            for level in np.flatnonzero(values <= _HELD_VALUES).tolist()
        }
        self.is_held = 0 in self._held

    def boxes(self, step: int = 1) -> Iterator[Box]:
        """Tiles that cover the image, and begin at multiples of `step`."""
        side = max(self.shape) if self.is_held else math.isqrt(_TILE_VALUES // self._width)
        side += -side % step
        for top in range(0, self.shape[0], side):
            for left in range(0, self.shape[1], side):
                yield Box(top, left, top + side, left + side).grown(0, self.shape)

    def rows(self, ys: Array, xs: Array) -> Array:
        """The (n, features) of pixels anywhere."""
        if self.is_held:
            return self.tile(Box(0, 0, *self.shape)).rows(ys, xs)
        rows = np.empty((len(ys), len(self.layout.level)), np.float32)
        patches = ys // _PATCH * self.shape[1] + xs // _PATCH
        for patch in np.unique(patches):
            y, x = ys[here := patches == patch], xs[here]
            rows[here] = self.tile(Box(y.min(), x.min(), y.max() + 1, x.max() + 1)).rows(y, x)
        return rows

    def along(self, axis: Array, box: Box, step: int) -> Array:
        """Every `step`th pixel of `box`, projected on an `axis` among the channels."""
        values = self._pyramid.level(self.base)[box.slices][::step, ::step, self._chosen]
        return (values @ (axis / self.unit)).clip(-_LIMIT, _LIMIT).astype(np.float32)

    def tile(self, box: Box) -> Tile:
        return Tile([self._held.get(n) or self._responses(box, n) for n in range(LEVELS)])

    def _responses(self, box: Box, level: int) -> tuple[Box, Array]:
        """The part of a level that covers `box` with a margin, and its (h, w, n) responses."""
        image = self._pyramid.level(self.base + level)
        part = box.reduced(1 << level).grown(MARGIN, image.shape)
        values = np.moveaxis(image[part.slices], 2, 0)[self._chosen] / self.unit
        channels = np.ascontiguousarray(values.clip(-_LIMIT, _LIMIT), np.float32)
        return part, filter_bank(channels, level)
