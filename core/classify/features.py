"""The features of any pixel of an image, read from the filter bank's pyramid."""

import math
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import numpy as np

from ..arrays import Bools, Box, Doubles, Floats, Integers, Pixels
from ..image.pyramid import Pyramid
from ..image.sampling import interpolate
from ..image.tones import value_range
from .filters import LEVELS, MARGIN, SHARP, SMOOTH, feature_names, filter_bank

_HELD_VALUES = 12 * 2**20  # the most responses on a level that is kept: 1 MP of grey
_TILE_VALUES = 2 * 2**20
_FIRST_BAND = 2  # the finest level whose brightness and colour count against a finer one's
_PATCH = 128  # pixels, the side of the pieces in which scattered pixels are looked up
_LIMIT = 1e4  # times the image's range, so that fourth powers of a hot pixel stay finite


class FeatureLayout(NamedTuple):
    """The pyramid level and image channel of each feature. Channel −1 is the channels' mean.

    `absolute` marks the brightness and colour themselves; all other features are contrasts.
    `bright` marks those of them that are not tints. `bands` pairs each coarse brightness or colour,
    from the coarsest, with the finer one that it counts against, which cancels uneven light.
    """

    level: Integers
    channel: Integers
    absolute: Bools
    bright: Bools
    bands: list[tuple[int, int]]

    @staticmethod
    @cache
    def of(channels: int) -> "FeatureLayout":
        """Return the layout of the features of an image with this many `channels`."""
        names = [(n, *name) for n in range(LEVELS) for name in feature_names(channels, n)]
        bands, finer = [], dict[tuple[int, str], int]()
        for index, (level, channel, kind) in enumerate(names):
            if kind != "contrast" and level >= _FIRST_BAND:
                bands.append((index, finer[channel, kind]))
            finer[channel, kind] = index
        levels, owners, kinds = map(np.array, zip(*names, strict=True))
        absolute = (kinds != "contrast") & (levels < _FIRST_BAND)
        return FeatureLayout(levels, owners, absolute, absolute & (kinds != "tint"), bands[::-1])

    def colours(self, rows: Floats) -> Doubles:
        """Extract the smoothed (n, channels) pixel values from (n, features) `rows`."""
        tints = np.unique(self.channel, return_index=True)[1][1:]
        return (rows.T[[SMOOTH]].astype(np.float64) + (rows.T[tints] if len(tints) else 0)).T


def held_level(shape: tuple[int, int], channels: int) -> int:
    """Return the pyramid level for previews: 0 if the responses fit in memory, or a small one."""
    values = math.prod(shape) * len(feature_names(channels, 0))
    return 0 if values <= _HELD_VALUES else math.ceil(math.log(values / _TILE_VALUES, 4))


class Responses:
    """The filter responses round one box of an image, from which its pixels' features are read.

    For each pyramid level it holds the box that was filtered, and the (n, h, w) responses there.
    """

    def __init__(self, levels: list[tuple[Box, Floats]], layout: FeatureLayout) -> None:
        self._levels, self._bands = levels, layout.bands
        self._firsts = np.cumsum([0, *(len(responses) for _, responses in levels)])

    def rows(self, ys: Integers, xs: Integers) -> Floats:
        """Return the (n, features) of pixels, which are given in the whole image's coordinates.

        Each feature's values lie together in memory, as the trees read them.
        """
        firsts, ((box, finest), *coarser) = self._firsts, self._levels
        columns = np.empty((firsts[-1], len(ys)), np.float32)
        flat = (ys - box.top) * box.shape[1] + (xs - box.left)
        finest.reshape(len(finest), -1).take(flat, 1, columns[: firsts[1]], "clip")
        middle_ys, middle_xs = ys + 0.5, xs + 0.5
        for level, (box, responses) in enumerate(coarser, 1):
            scale = 0.5**level
            down, across = middle_ys * scale - (box.top + 0.5), middle_xs * scale - (box.left + 0.5)
            interpolate(responses, down, across, columns[firsts[level] : firsts[level + 1]])
        for coarse, fine in self._bands:
            columns[coarse] -= columns[fine]
        return columns.T

    def brightness(self, box: Box) -> Floats:
        """Return the mean of the channels at each pixel of `box`."""
        (top, left, _, _), responses = self._levels[0]
        return responses[
            SHARP, box.top - top : box.bottom - top, box.left - left : box.right - left
        ]


class PixelFeatures:
    """The features of some `channels` of an image, from the pyramid's level `base` up.

    Values are scaled to about 1, which keeps any range within float32. The responses of small
    levels are kept, and those of large ones computed for each tile. `is_held` says if all are kept.
    """

    def __init__(self, pyramid: Pyramid, channels: tuple[int, ...], base: int) -> None:
        self._pyramid, self._chosen = pyramid, list(channels)
        self.channels, self.base = len(channels), base
        image = pyramid.level(base)
        self.shape, self.layout = (image.shape[0], image.shape[1]), FeatureLayout.of(len(channels))
        self._unit = 2.0 ** round(math.log2(np.abs(value_range(image))[:, self._chosen].max()))
        self._width = np.count_nonzero(self.layout.level == 0)
        values = math.prod(self.shape) / 4 ** np.arange(LEVELS) * np.bincount(self.layout.level)
        self._held = {
            level: self._filtered(Box(0, 0, *self.shape), level)
            for level in np.flatnonzero(values <= _HELD_VALUES).tolist()
        }
        self.is_held = 0 in self._held

    def boxes(self, step: int = 1) -> Iterator[Box]:
        """Yield tiles that cover the image, and begin at multiples of `step`."""
        side = max(self.shape) if self.is_held else math.isqrt(_TILE_VALUES // self._width)
        side += -side % step
        for top in range(0, self.shape[0], side):
            for left in range(0, self.shape[1], side):
                yield Box(top, left, top + side, left + side).grown(0, self.shape)

    def rows(self, ys: Integers, xs: Integers) -> Floats:
        """Return the (n, features) of pixels that may lie anywhere in the image."""
        if self.is_held:
            return self.responses(Box(0, 0, *self.shape)).rows(ys, xs)
        rows = np.empty((len(ys), len(self.layout.level)), np.float32)
        patches = ys // _PATCH * self.shape[1] + xs // _PATCH
        for patch in np.unique(patches):
            y, x = ys[here := patches == patch], xs[here]
            rows[here] = self.responses(Box(y.min(), x.min(), y.max() + 1, x.max() + 1)).rows(y, x)
        return rows

    def along(self, axis: Doubles, box: Box, step: int) -> Floats:
        """Project every `step`th pixel of `box` on an `axis` among the channels."""
        planes = self._planes(self._pyramid.level(self.base)[box.slices][::step, ::step])
        return np.einsum("c,chw->hw", axis.astype(np.float32), planes)

    def responses(self, box: Box) -> Responses:
        """Return the responses round `box`, filtering those levels that are not kept."""
        levels = [self._held.get(n) or self._filtered(box, n) for n in range(LEVELS)]
        return Responses(levels, self.layout)

    def _filtered(self, box: Box, level: int) -> tuple[Box, Floats]:
        """Filter the part of a level that covers `box`, and return it with its responses."""
        image = self._pyramid.level(self.base + level)
        part = box.reduced(1 << level).grown(MARGIN, image.shape)
        return part, filter_bank(self._planes(image[part.slices]), level)

    def _planes(self, pixels: Pixels) -> Floats:
        """Return the chosen channels of (h, w, C) `pixels`, scaled, as (channels, h, w)."""
        kind = np.float32 if pixels.itemsize <= 2 else np.float64  # which holds any range
        planes = np.empty((self.channels, *pixels.shape[:2]), kind)
        for plane, channel in zip(planes, self._chosen, strict=True):
            plane[:] = pixels[..., channel]
        planes /= self._unit
        return planes.clip(-_LIMIT, _LIMIT, out=planes).astype(np.float32, copy=False)
