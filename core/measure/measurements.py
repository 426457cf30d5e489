"""Areas, perimeters and intensities."""

from typing import NamedTuple

import numpy as np

from ..arrays import Array, Box
from ..image.picture import Picture
from ..image.pixel_size import UNSCALED, PixelSize
from ..io.datasets.sample import Counting
from ..masks.outline import perimeter
from ..masks.regions import each_label, region_labels
from ..masks.runs import Runs
from .instances import measured_regions


class Measurement(NamedTuple):
    object: int
    region: int  # its value in the label TIFF
    pixels: int
    area: float  # in `unit` squared
    unit: str
    perimeter: float
    means: tuple[float, ...]  # of each channel, leaving out NaN and transparent pixels

    @property
    def mean(self) -> float:
        """Over the channels that hold any data here."""
        return _mean(np.array(self.means))


def measure(
    picture: Picture,
    mask: Runs,
    *,
    scale: PixelSize | None = None,
    counting: Counting = Counting.OBJECTS,
) -> list[Measurement]:
    """Read `picture` with `raw=True`, so that the means are those of the stored values."""
    scale = scale or picture.pixel_size or UNSCALED
    regions = measured_regions(mask, counting)
    objects = region_labels(regions, mask)
    return [
        Measurement(
            int(objects[region]),
            region,
            regions.areas[region],
            regions.areas[region] * scale.area,
            scale.unit,
            perimeter(inside, (scale.height, scale.width)),
            _means(picture, box, inside),
        )
        for region, box, inside in each_label(regions)
    ]


def _means(picture: Picture, box: Box, inside: Array) -> tuple[float, ...]:
    if picture.has_alpha:  # what lies under full transparency is no data
        inside = inside & (picture.pixels[box.slices][..., -1] > 0)
    return tuple(_mean(plane[inside]) for plane in np.moveaxis(picture.values[box.slices], 2, 0))


def _mean(values: Array) -> float:
    if values.dtype.kind == "f":
        values = values[np.isfinite(values)]
    return float(values.mean(dtype=np.float64)) if len(values) else np.nan
