"""Any image, or a part of it, as the square 8-bit colour photo that SAM was trained on."""

import numpy as np
from PIL import Image

from ...arrays import Box, Bytes, Pixels
from ...image.colour import ColourSpace
from ...image.display import Contrast, to_display
from ...image.picture import Picture
from ...image.pixels import as_image
from ...image.pyramid import Pyramid
from ...image.tones import value_range

SIDE = 1024  # SAM's own; at 896, or in the photo's own aspect, Jaccard falls by 0.02 or more
_MOST_TINTS = 4  # more channels add up to white, so their main components are shown instead
_BEHIND = (128, 128, 128, 255)  # what shows through transparency: neither a light nor a dark object


def as_photo(picture: Picture, box: Box) -> Bytes:
    """Return a `box` of the picture much as the window shows it, stretched to (SIDE, SIDE, 3)."""
    image = as_image(picture.pixels)
    level = max((min(box.shape) // SIDE).bit_length() - 1, 0)
    shown = Image.fromarray(_shown(picture, Pyramid(image[box.slices]).level(level)))
    # A reduced level overhangs an odd side, and that strip must not shift the picture.
    corners = 0, 0, box.shape[1] / 2**level, box.shape[0] / 2**level
    shown = shown.resize((SIDE, SIDE), Image.Resampling.BILINEAR, corners)
    if shown.mode == "RGBA":
        shown = Image.alpha_composite(Image.new("RGBA", shown.size, _BEHIND), shown)
    return np.asarray(shown)[..., :3]


def _shown(picture: Picture, part: Pixels) -> Bytes:
    if picture.channels <= _MOST_TINTS:
        return to_display(picture, part)
    axes = np.moveaxis(ColourSpace(picture.pixels, picture.has_alpha)(part)[:3], 0, 2)
    low, high = value_range(axes)
    return to_display(Picture.of(axes), contrast=Contrast(tuple(low), tuple(high)))
