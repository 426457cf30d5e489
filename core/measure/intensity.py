"""Statistics of the values under one region."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..arrays import Bools, Box, Pixels
from ..image.picture import Picture


class Intensity(NamedTuple):
    """NaN where there are no pixels. `std` divides by their number, as regionprops does."""

    pixels: int = 0
    mean: float = math.nan
    sum: float = math.nan
    min: float = math.nan
    max: float = math.nan
    std: float = math.nan


def channel_intensities(picture: Picture, box: Box, inside: Bools) -> list[Intensity]:
    """Return each channel's statistics over `inside`, a boolean array of the size of `box`.

    NaN and transparent pixels are left out, although regionprops would count them.
    """
    if picture.has_alpha:
        inside = inside & (picture.pixels[box.slices][..., -1] > 0)
    return [_intensity(plane[inside]) for plane in np.moveaxis(picture.values[box.slices], 2, 0)]


def pooled(channels: Sequence[Intensity]) -> Intensity:
    """Return the statistics of all the channels together. `mean` is the mean of their means."""
    if not (held := [channel for channel in channels if channel.pixels]):
        return Intensity()
    counts, means, sums, lows, highs, deviations = np.array(held).T
    spread = counts @ (deviations**2 + (means - sums.sum() / counts.sum()) ** 2) / counts.sum()
    return Intensity(
        int(counts.sum()), means.mean(), sums.sum(), lows.min(), highs.max(), math.sqrt(spread)
    )


def _intensity(values: Pixels) -> Intensity:
    if values.dtype.kind == "f":
        values = values[np.isfinite(values)]
    if not len(values):
        return Intensity()
    total, spread = float(values.sum(dtype=np.float64)), float(values.std(dtype=np.float64))
    low, high = float(values.min()), float(values.max())
    return Intensity(len(values), total / len(values), total, low, high, spread)
