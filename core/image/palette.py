"""The colours of objects and classes on screen and in exported pictures."""

import colorsys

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

# The ranges over which one class's shades spread. Wider ones would pass for another class.
_HUES, _LIGHTNESSES = 0.09, 0.5
_STRIDES = 0.7549, 0.5698  # the R2 sequence, whose neighbouring terms lie far apart


def object_colour(label: int) -> Colour:
    """The colour of an object's or a class's id, from 1. After nine they repeat."""
    return _OBJECT_COLOURS[(label - 1) % len(_OBJECT_COLOURS)]


def instance_shade(colour: Colour, label: int) -> Colour:
    """A variant of a class's colour, by which its objects can be told apart."""
    hue, lightness, saturation = colorsys.rgb_to_hls(*(level / 255 for level in colour))
    turn, step = (((label - 1) * stride + 0.5) % 1 - 0.5 for stride in _STRIDES)
    middle = min(max(lightness, 0.42), 0.6)  # leaves room to go both ways
    shade = colorsys.hls_to_rgb(hue + _HUES * turn, middle + _LIGHTNESSES * step, saturation)
    red, green, blue = (round(255 * level) for level in shade)
    return red, green, blue


def png_palette(colours: dict[int, Colour] | None = None) -> bytes:
    """All 256 entries, since Pillow changes the values of a picture whose palette is shorter.

    No two are equal, so that the labels survive a program that expands the palette.
    """
    entries: list[Colour] = [(0, 0, 0)]
    for label in range(1, 256):
        red, green, blue = (colours or {}).get(label) or object_colour(label)
        while (red, green, blue) in entries:
            blue = (blue + 1) % 256
        entries.append((red, green, blue))
    return bytes(value for entry in entries for value in entry)
