"""Any image as the square 8-bit colour photo that SAM was trained on."""

import numpy as np
from PIL import Image

from ...arrays import Array
from ...image.colour import ColourSpace
from ...image.display import Contrast, to_display
from ...image.picture import Picture
from ...image.pixels import as_image
from ...image.pyramid import Pyramid
from ...image.tones import has_alpha, value_range

_MOST_TINTS = 4  # more channels add up to white, so their main components are shown instead
_BEHIND = (128, 128, 128, 255)  # what shows through transparency: neither a light nor a dark object


def as_photo(pixels: Array, side: int) -> Array:
    """(side, side, 3) uint8: the image much as the window shows it, stretched to a square."""
    image = as_image(pixels)
    level = max((min(image.shape[:2]) // side).bit_length() - 1, 0)
    shown = Image.fromarray(_shown(image, Pyramid(image).level(level)))
    # A reduced level overhangs an odd side, and that strip must not shift the picture.
    box = 0, 0, image.shape[1] / 2**level, image.shape[0] / 2**level
    shown = shown.resize((side, side), Image.Resampling.BILINEAR, box)
    if shown.mode == "RGBA":
        shown = Image.alpha_composite(Image.new("RGBA", shown.size, _BEHIND), shown)
    return np.asarray(shown)[..., :3]


def _shown(image: Array, reduced: Array) -> Array:
    alpha = has_alpha(image)
    channels = image.shape[2] - alpha
    if channels > _MOST_TINTS:
        axes = np.moveaxis(ColourSpace(image, alpha)(reduced)[:3], 0, 2)
        low, high = value_range(axes)
        return to_display(Picture.of(axes), contrast=Contrast(tuple(low), tuple(high)))
    picture = Picture(
        shape=(image.shape[0], image.shape[1]),
        pixels=image,
        channels=channels,
        is_colour=channels == 3,
        has_alpha=alpha,
    )
    return to_display(picture, reduced)
