"""SAM's feature maps of a whole image, for the classifier."""

import numpy as np

from ...arrays import Box, Bytes, Floats
from ...image.picture import Picture
from ...image.pyramid import Pyramid
from ...image.tones import value_range
from .decoder import row_of_cell
from .encoder import Embedding
from .photo import SIDE, as_photo

_CELLS = 2, 4, 8  # of each map, along one of the encoder's tiles


def as_maps(features: Embedding) -> list[Floats]:
    """Return an embedding as three (h, w, n) maps, coarsest first."""
    tiles, *maps = features
    return [rows[row_of_cell(tiles, cells)] for rows, cells in zip(maps, _CELLS, strict=True)]


def grey_photo(picture: Picture, channels: tuple[int, ...]) -> Bytes:
    """Return the mean of `channels`, each stretched to its range, as a photo that SAM takes."""
    level = max((min(picture.shape) // SIDE).bit_length() - 1, 0)
    image = Pyramid(np.atleast_3d(picture.pixels)).level(level)
    low, high = value_range(image)
    total = np.zeros(image.shape[:2])
    for channel in channels:
        total += ((image[..., channel] - low[channel]) / (high[channel] - low[channel])).clip(0, 1)
    if picture.has_alpha:
        total *= image[..., -1] != 0
    grey = Picture.of(np.rint(total * (255 / len(channels))).astype(np.uint8))
    return as_photo(grey, Box(0, 0, *grey.shape))
