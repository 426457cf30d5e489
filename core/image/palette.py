"""The colours of objects and classes on screen and in exported pictures."""

import numpy as np

from ..arrays import Bytes, Doubles

Colour = tuple[int, int, int]

# Okabe and Ito's set for colour-blind readers, then Paul Tol's. The background's vermilion and the
# first object's sky blue lie at opposite ends of the axis that nearly everyone can see.
BACKGROUND_COLOUR: Colour = (213, 94, 0)
_OBJECT_COLOURS: tuple[Colour, ...] = (
    (86, 180, 233),
    (240, 228, 66),
    (0, 158, 115),
    (204, 121, 167),
    (0, 114, 178),
    (230, 159, 0),
    (136, 34, 85),
    (187, 187, 187),
    (51, 34, 136),
)

# For telling instances apart: vivid, far from each other, and none near the background's colour.
INSTANCE_COLOURS: tuple[Colour, ...] = (
    _OBJECT_COLOURS[0],
    (255, 225, 25),
    (240, 50, 230),
    (0, 200, 90),
    (50, 80, 255),
    (255, 30, 90),
    (30, 240, 230),
    (255, 165, 40),
    (150, 40, 255),
    (170, 255, 50),
    (255, 140, 200),
    (180, 150, 255),
)

_SRGB_TO_XYZ = np.array(
    [[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]]
)
_RED_GREEN = 0.7  # the weight of the axis that colour-blind viewers see poorly
_LIGHTNESS = 0.7  # the weight of lightness, most of which a tint takes from the photo
_COMPRESSION = 0.045  # DIN99's


def object_colour(label: int) -> Colour:
    """Return the colour of a class's id, or of an exported object's. After nine they repeat."""
    return _OBJECT_COLOURS[(label - 1) % len(_OBJECT_COLOURS)]


def perceptual(colours: Bytes | Doubles) -> Doubles:
    """Convert (..., 3) sRGB colours from 0 to 255 to a space whose distances are those seen.

    It is CIELAB, with chroma compressed as in DIN99, since the eye sees little between two vivid
    colours of one hue. Red against green counts for less.
    """
    levels = colours / 255
    linear = np.where(levels > 0.04045, ((levels + 0.055) / 1.055) ** 2.4, levels / 12.92)
    xyz = np.einsum("...c,ac->...a", linear, _SRGB_TO_XYZ) / _SRGB_TO_XYZ.sum(axis=1)
    x, y, z = np.moveaxis(np.where(xyz > 0.008856, np.cbrt(xyz), 7.787 * xyz + 16 / 116), -1, 0)
    a, b = _RED_GREEN * 500 * (x - y), 200 * (y - z)
    chroma = _COMPRESSION * np.hypot(a, b).clip(min=1e-6)
    shrink = np.log1p(chroma) / chroma
    return np.stack([_LIGHTNESS * (116 * y - 16), shrink * a, shrink * b], axis=-1)


def png_palette(colours: dict[int, Colour] | None = None) -> bytes:
    """Return a PNG palette in which each label has its colour from `colours`, or its usual one.

    It has all 256 entries, since Pillow changes the values of a picture whose palette is shorter.
    No two are equal, so that the labels survive a program that expands the palette.
    """
    entries: list[Colour] = [(0, 0, 0)]
    for label in range(1, 256):
        red, green, blue = (colours or {}).get(label) or object_colour(label)
        while (red, green, blue) in entries:
            blue = (blue + 1) % 256
        entries.append((red, green, blue))
    return bytes(value for entry in entries for value in entry)
