"""From pixels of any depth to the 8 bits of a screen. The data is never altered."""

from typing import NamedTuple

import numpy as np

from ..arrays import Array
from .picture import Picture
from .tones import opaque_value, value_range

# Green and magenta come first because colour-blind viewers can tell them apart.
_TINTS = np.array([(0, 1, 0), (1, 0, 1), (0, 0.5, 1), (1, 0.6, 0), (0, 1, 1), (1, 0, 0)], "f4")


class Contrast(NamedTuple):
    """For each channel, the values that are shown as black and as full brightness."""

    low: tuple[float, ...]
    high: tuple[float, ...]

    def within(self, black: float, white: float) -> "Contrast":
        """The part of this range from `black` to `white`, on a scale where all of it is 0 to 1."""
        low, span = np.array(self.low), np.subtract(self.high, self.low)
        return Contrast(tuple((low + black * span).tolist()), tuple((low + white * span).tolist()))


def auto_contrast(picture: Picture) -> Contrast:
    """The display range: full scale for a photo, and percentiles for data that fills less."""
    count, pixels = picture.channels, picture.pixels
    full = picture.white or opaque_value(pixels)
    whole = Contrast((0.0,) * count, (float(full),) * count)
    if (pixels.dtype == np.uint8 or picture.white == 255) and (picture.is_colour or count == 1):
        return whole
    low, high = (np.asarray(ends, float)[:count] for ends in value_range(pixels))
    if picture.is_colour:
        if low.min() >= 0 and full / 4 < high.max() <= full:
            return whole
        low[:], high[:] = min(low.min(), 0), high.max()  # one range, or the hues would shift
    return Contrast(tuple(low.tolist()), tuple(np.where(high > low, high, low + 1).tolist()))


def to_display(
    picture: Picture,
    part: Array | None = None,
    contrast: Contrast | None = None,
    channels: tuple[int, ...] | None = None,
) -> Array:
    """Contiguous uint8 RGB, or RGBA if the picture has alpha.

    `part` is a crop or a reduced copy of the picture's pixels, or else all of them. One channel
    alone is grey, and several that are no colours are tinted and added.
    """
    part = np.atleast_3d(picture.pixels if part is None else part)
    contrast = contrast or auto_contrast(picture)
    every = tuple(range(picture.channels))
    chosen = tuple(c for c in every if c in (channels or every)) or every
    unchanged = part.dtype == np.uint8 and {*contrast.low} == {0} and {*contrast.high} == {255}
    if unchanged and picture.is_colour and chosen == every:
        return np.ascontiguousarray(part)
    shown = np.zeros((*part.shape[:2], 3 + picture.has_alpha), np.uint8)
    for channel in chosen:
        level = _levels(part[..., channel], contrast.low[channel], contrast.high[channel])
        tint = np.eye(3)[channel] if picture.is_colour else _TINTS[channel % len(_TINTS)]
        for primary, share in enumerate(tint if len(chosen) > 1 else (1, 1, 1)):
            if share:
                added = level if share == 1 else (level * np.float32(share)).astype(np.uint8)
                shown[..., primary] += np.minimum(added, ~shown[..., primary])
    if picture.has_alpha:
        shown[..., 3] = _levels(part[..., -1], 0, opaque_value(part))
    return shown


def _levels(values: Array, low: float, high: float) -> Array:
    """`values` as uint8, with `low` at 0 and `high` at 255."""
    if values.dtype == np.uint8 and (low, high) == (0, 255):
        return values
    scaled = np.subtract(values, low, dtype=np.result_type(values, np.float32))
    scaled *= 255 / ((high - low) or 1)
    scaled += 0.5
    levels: Array = np.fmin(np.fmax(scaled, 0, out=scaled), 255, out=scaled).astype(np.uint8)
    return levels  # fmax makes NaN black
