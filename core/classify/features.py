"""The features of any pixel of an image, read from the filter bank's pyramid."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..arrays import Array, Box
from ..image.pyramid import Pyramid
from ..image.sampling import interpolate
from ..image.tones import value_range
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
        return (rows.T[[SMOOTH]].astype(np.float64) + (rows.T[tints] if len(tints) else 0)).T


def held_level(shape: tuple[int, int], channels: int) -> int:
    """The pyramid level for previews: 0 if the responses fit in memory, or else a small one."""
    values = math.prod(shape) * len(feature_channels(channels, 0))
    return 0 if values <= _HELD_VALUES else math.ceil(math.log(values / _TILE_VALUES, 4))


class Tile:
    """The filter responses round one box: for each level, its part and (n, h, w) responses."""

    def __init__(self, levels: list[tuple[Box, Array]]) -> None:
        self._levels = levels
        self._firsts = np.cumsum([0, *(len(responses) for _, responses in levels)])

    def rows(self, ys: Array, xs: Array) -> Array:
        """The float32 (n, features) of pixels, given in the whole image's coordinates.

        Each feature's values lie together in memory, as the trees read them.
        """
        firsts, ((box, finest), *coarser) = self._firsts, self._levels
        columns = np.empty((firsts[-1], len(ys)), np.float32)
        flat = (ys - box.top) * box.shape[1] + (xs - box.left)
        finest.reshape(len(finest), -1).take(flat, 1, columns[: firsts[1]], "clip")
        ys, xs = ys + 0.5, xs + 0.5
        for level, (box, responses) in enumerate(coarser, 1):
            scale = 0.5**level
            down, across = ys * scale - (box.top + 0.5), xs * scale - (box.left + 0.5)
            interpolate(responses, down, across, columns[firsts[level] : firsts[level + 1]])
        # Coarse brightness counts against the next finer level's, which cancels uneven light.
        for level in range(LEVELS - 1, 1, -1):
            columns[firsts[level]] -= columns[firsts[level - 1]]
        return columns.T

    def brightness(self, box: Box) -> Array:
        """The channels' mean in `box`."""
        (top, left, _, _), responses = self._levels[0]
        return responses[
            SHARP, box.top - top : box.bottom - top, box.left - left : box.right - left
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
        planes = self._planes(self._pyramid.level(self.base)[box.slices][::step, ::step])
        return np.einsum("c,chw->hw", axis.astype(np.float32), planes)

    def tile(self, box: Box) -> Tile:
        return Tile([self._held.get(n) or self._responses(box, n) for n in range(LEVELS)])

    def _responses(self, box: Box, level: int) -> tuple[Box, Array]:
        """The part of a level that covers `box` with a margin, and its (n, h, w) responses."""
        image = self._pyramid.level(self.base + level)
        part = box.reduced(1 << level).grown(MARGIN, image.shape)
        return part, filter_bank(self._planes(image[part.slices]), level)

    def _planes(self, pixels: Array) -> Array:
        """The chosen channels of (h, w, C) `pixels` over `unit`, as float32 (channels, h, w)."""
        kind = np.float32 if pixels.itemsize <= 2 else np.float64  # which holds any range
        planes = np.empty((self.channels, *pixels.shape[:2]), kind)
        for plane, channel in zip(planes, self._chosen, strict=True):
            plane[:] = pixels[..., channel]
        planes /= self.unit
        return planes.clip(-_LIMIT, _LIMIT, out=planes).astype(np.float32, copy=False)
