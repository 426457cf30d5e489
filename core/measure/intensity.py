"""Statistics of the image's values under each region."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..arrays import Bools, Doubles
from ..image.picture import Picture
from ..masks.runs import Runs


class Intensities(NamedTuple):
    """Each statistic for every region, in ascending order of label.

    A region with no usable pixel has NaN. `std` divides by the number of pixels, as regionprops
    does.
    """

    pixels: Doubles
    mean: Doubles
    sum: Doubles
    min: Doubles
    max: Doubles
    std: Doubles


def channel_intensities(regions: Runs, picture: Picture) -> list[Intensities]:
    """Return the statistics of each channel of `picture`. `regions` must not be empty.

    NaN and transparent pixels are left out, although regionprops would count them.
    """
    box, (_, lefts, rights, labels) = regions.box, regions.spans
    inside, lengths = regions.crop(box, dtype=bool), rights - lefts
    order, region = labels.argsort(kind="stable"), regions.labels.searchsorted(labels)
    firsts = labels[order].searchsorted(regions.labels)
    opaque = picture.pixels[box.slices][..., -1][inside] > 0 if picture.has_alpha else True

    def reduced(function: np.ufunc, values: Doubles | Bools) -> Doubles:
        """Reduce the pixels of each span, and then the spans of each region."""
        by_span = function.reduceat(values, lengths.cumsum() - lengths, dtype=np.float64)
        return function.reduceat(by_span[order], firsts)

    channels = []
    for plane in np.moveaxis(picture.values[box.slices], 2, 0):
        values = plane[inside].astype(np.float64)
        usable = np.isfinite(values) & opaque
        values[~usable] = np.nan
        count = reduced(np.add, usable)
        total = np.where(count, reduced(np.add, np.nan_to_num(values)), np.nan)
        low, high, mean = reduced(np.fmin, values), reduced(np.fmax, values), total / count
        values -= mean[region].repeat(lengths)
        spread = np.where(count, reduced(np.add, np.nan_to_num(values) ** 2), np.nan) / count
        channels.append(Intensities(count, mean, total, low, high, np.sqrt(spread)))
    return channels


def pooled(channels: Sequence[Intensities]) -> Intensities:
    """Return the statistics of all the channels together. `mean` is the mean of their means."""
    counts, means, sums, lows, highs, deviations = np.swapaxes(channels, 0, 1)
    count = counts.sum(0)

    def total(values: Doubles) -> Doubles:
        return np.where(count, np.nansum(values, 0), np.nan)

    spread = total(counts * (deviations**2 + (means - total(sums) / count) ** 2)) / count
    mean = total(means) / (counts > 0).sum(0)
    low, high = np.fmin.reduce(lows), np.fmax.reduce(highs)
    return Intensities(count, mean, total(sums), low, high, np.sqrt(spread))
