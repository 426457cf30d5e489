"""SAM's feature maps of a whole image, for the classifier. Importing this loads ONNX Runtime."""

import numpy as np

from ...arrays import Array, Box
from ...image.picture import Picture
from ...image.pixels import as_image
from ...image.pyramid import Pyramid
from ...image.tones import value_range
from ..sam.decoder import row_of_cell
from ..sam.photo import SIDE, as_photo
from ..sam.sam import SamPredictor

_CELLS = 2, 4, 8  # of each map, along one of the encoder's tiles


def feature_maps(assistant: SamPredictor, channels: tuple[int, ...]) -> list[Array]:
    """Three (h, w, n) maps, coarsest first.

    The assistant's own encoding serves for a grey image or a whole colour photo. Other channels
    are encoded afresh in grey, since the tints that the window gives them follow their order.
    """
    picture = assistant._picture
    if len(channels) == picture.channels and (picture.channels == 1 or picture.is_colour):
        tiles, *maps = assistant._features(assistant._whole)
    else:
        grey = _grey(picture, channels)
        tiles, *maps = assistant._sam.encode(as_photo(grey, Box(0, 0, *grey.shape)))
    return [rows[row_of_cell(tiles, cells)] for rows, cells in zip(maps, _CELLS, strict=True)]


def _grey(picture: Picture, channels: tuple[int, ...]) -> Picture:
    """The mean of `channels`, each stretched to its range, at no more than twice SAM's size."""
    level = max((min(picture.shape) // SIDE).bit_length() - 1, 0)
    image = Pyramid(as_image(picture.pixels)).level(level)
    low, high = value_range(image)
    total = np.zeros(image.shape[:2])
    for channel in channels:
        total += ((image[..., channel] - low[channel]) / (high[channel] - low[channel])).clip(0, 1)
    if picture.has_alpha:
        total *= image[..., -1] != 0
    return Picture.of(np.rint(total * (255 / len(channels))).astype(np.uint8))
