"""From pixels of any depth to the 8 bits of a screen. The data is never altered."""

from typing import NamedTuple

import numpy as np

from ..arrays import Bytes, Pixels
from .palette import Colour
from .picture import Picture
from .tones import opaque_value, value_range

# Green and magenta come first because colour-blind viewers can tell them apart.
TINTS: tuple[Colour, ...] = (
    (0, 255, 0),
    (255, 0, 255),
    (0, 128, 255),
    (255, 153, 0),
    (0, 255, 255),
    (255, 0, 0),
)
_PRIMARIES: tuple[Colour, ...] = (255, 0, 0), (0, 255, 0), (0, 0, 255)


class Contrast(NamedTuple):
    """For each channel, the values that are shown as black and as full brightness.

    `colours` holds the colour of each channel's full brightness, if those have been chosen.
    """

    low: tuple[float, ...]
    high: tuple[float, ...]
    colours: tuple[Colour, ...] = ()


def auto_contrast(picture: Picture) -> Contrast:
    """Return the display range: full scale for a photo, and percentiles for other data."""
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
    part: Pixels | None = None,
    contrast: Contrast | None = None,
    channels: tuple[int, ...] | None = None,
) -> Bytes:
    """Return contiguous (H, W, 3) RGB, or (H, W, 4) RGBA if the picture has alpha.

    `part` is a crop or a reduced copy of the picture's pixels, or else all of them. The given
    `channels`, or else all, are tinted and added. Unless `contrast` has colours, one channel alone
    is grey. The file's own colours are never used unasked, since models see this picture too.
    """
    part = np.atleast_3d(picture.pixels if part is None else part)
    contrast = contrast or auto_contrast(picture)
    every = tuple(range(picture.channels))
    chosen = tuple(c for c in every if c in (channels or every)) or every
    unchanged = part.dtype == np.uint8 and {*contrast.low} == {0} and {*contrast.high} == {255}
    if unchanged and picture.is_colour and chosen == every:
        return np.ascontiguousarray(part)
    shown = np.zeros((*part.shape[:2], 3 + picture.has_alpha), np.uint8)
    usual = _PRIMARIES if picture.is_colour else TINTS
    colours = contrast.colours or (usual if len(chosen) > 1 else ((255, 255, 255),))
    for channel in chosen:
        level = _levels(part[..., channel], contrast.low[channel], contrast.high[channel])
        for primary, full in enumerate(colours[channel % len(colours)]):
            if full:
                added = level if full == 255 else (level * np.float32(full / 255)).astype(np.uint8)
                shown[..., primary] += np.minimum(added, ~shown[..., primary])
    if picture.has_alpha:
        shown[..., 3] = _levels(part[..., -1], 0, opaque_value(part))
    return shown


def _levels(values: Pixels, low: float, high: float) -> Bytes:
    """Return `values` as 8 bits, with `low` at 0 and `high` at 255."""
    if values.dtype == np.uint8 and (low, high) == (0, 255):
        return values
    scaled = np.subtract(values, low, dtype=np.result_type(values, np.float32))
    scaled *= 255 / ((high - low) or 1)
    scaled += 0.5
    levels: Bytes = np.fmin(np.fmax(scaled, 0, out=scaled), 255, out=scaled).astype(np.uint8)
    return levels  # fmax makes NaN black
