"""The name, the colour and the levels with which each channel is shown. The data is not changed."""

import math
import re
from collections.abc import Hashable
from typing import NamedTuple

import numpy as np

from .display import TINTS, Contrast
from .palette import Colour
from .picture import Picture

GREY: Colour = (255, 255, 255)
_GREEN, _MAGENTA, _BLUE, _ORANGE, _CYAN, _RED = TINTS
COLOURS = {
    "Grey": GREY,
    "Blue": _BLUE,
    "Cyan": _CYAN,
    "Green": _GREEN,
    "Yellow": (255, 255, 0),
    "Orange": _ORANGE,
    "Red": _RED,
    "Magenta": _MAGENTA,
}
# The customary colours of common dyes, of their laser lines and of transmitted light.
_CUSTOMARY = {
    r"dapi|hoechst|405|blue": _BLUE,
    r"cfp|cyan": _CYAN,
    r"gfp|fitc|488|green": _GREEN,
    r"yfp|yellow": COLOURS["Yellow"],
    r"cy5|633|64[07]|far.?red|magenta": _MAGENTA,
    r"rfp|cherry|tomato|tritc|cy3|555|56[18]|594|(\b|ds)red\b": _RED,
    r"bright|phase|transm|\b(bf|dic)\b": GREY,
}
_PRIMARIES = "Red", "Green", "Blue"
_LEVEL_DIGITS = 3  # significant ones of the range; finer steps than that cannot be seen
_HUGE = 1e300  # untagged gaps hold the ends of float64's range, whose difference would overflow


class Levels(NamedTuple):
    """The stored values that are shown as black and at full brightness."""

    black: float
    white: float


def channel_titles(picture: Picture) -> list[str]:
    """Return each channel's name in the file, or else its primary colour or its number."""
    names = picture.channel_names or (_PRIMARIES if picture.is_colour else ())
    names += ("",) * picture.channels
    return [names[index] or f"Ch. {index + 1}" for index in range(picture.channels)]


def is_photo(picture: Picture) -> bool:
    """Tell whether a picture is meant to be seen as it is, and so has no channels to colour."""
    is_grey = picture.channels == 1 and picture.pixels.itemsize == 1
    return picture.is_colour or (is_grey and picture.format != "TIFF")


def usual_colours(picture: Picture, *, alone: bool = False) -> tuple[Colour, ...]:
    """Return each channel's colour in the file, or else the one that is customary for its name.

    Channels that have neither take the unused colours in turn, or are grey if shown `alone`.
    A picture's only channel is grey whatever its name, since grey shows the most detail.
    """
    known: dict[int, Colour] = {}
    for index, stated in enumerate(picture.channel_colours):
        # Some programs write white or black for every channel, which tells none from another.
        if stated and any(stated) and picture.channel_colours.count(stated) == 1:
            known[index] = stated
    for index, name in enumerate(picture.channel_names if picture.channels > 1 else ()):
        customary = (c for words, c in _CUSTOMARY.items() if re.search(words, name, re.IGNORECASE))
        if (colour := next(customary, None)) and colour not in known.values():
            known.setdefault(index, colour)
    spare = [tint for tint in TINTS if tint not in known.values()] or TINTS
    others = [index for index in range(picture.channels) if index not in known]
    for turn, index in enumerate(others):
        known[index] = GREY if alone or picture.channels == 1 else spare[turn % len(spare)]
    return tuple(known[index] for index in range(picture.channels))


class ChannelLooks:
    """Remembers each channel's colour and levels from one picture to the next.

    A channel is recognised by its type of pixel and its name, or without a name by its place.
    While `keeps_levels` is true, equal values look equal in all pictures: levels that the user set
    stay, and the others only widen, so that a brighter picture does not saturate. A photo has one
    pair of levels for all its primaries, which does not carry on.
    """

    def __init__(self) -> None:
        self.keeps_levels = True
        self._colours: dict[Hashable, Colour] = {}
        self._chosen: dict[Hashable, Levels] = {}
        self._widest: dict[Hashable, Levels] = {}
        self.turn_to(Picture.of(np.zeros((1, 1), np.uint8)), Contrast((0,), (255,)))

    def turn_to(self, picture: Picture, automatic: Contrast) -> None:
        """Take up another page or image, whose own display range is `automatic`."""
        folder = picture.path and picture.path.parent
        self.automatic = [
            _rounded(*ends) for ends in zip(automatic.low, automatic.high, strict=True)
        ]
        self._is_photo, self._keys = is_photo(picture), _keys(picture)
        self._usual = {alone: usual_colours(picture, alone=alone) for alone in (False, True)}
        self._in_folder = [(folder, key) for key in self._keys]
        if not self.keeps_levels and not self._is_photo:
            self._chosen.clear()
        if not self.keeps_levels or self._is_photo:
            for key in self._in_folder:
                self._widest.pop(key, None)
        for key, own in zip(self._in_folder, self.automatic, strict=True):
            black, white = self._widest.get(key, own)
            self._widest[key] = Levels(min(black, own.black), max(white, own.white))

    def levels(self, channel: int) -> Levels:
        return self._chosen.get(self._keys[channel]) or self._widest[self._in_folder[channel]]

    def set_levels(self, channel: int, levels: Levels) -> None:
        self._chosen[self._keys[channel]] = levels

    def set_colour(self, channel: int, colour: Colour) -> None:
        self._colours[self._keys[channel]] = colour

    def colours(self, shown: tuple[int, ...] | None) -> tuple[Colour, ...]:
        """Return every channel's colour while those in `shown` are shown. A photo has none."""
        if self._is_photo:
            return ()
        usual = list(self._usual[False])
        if shown and len(shown) == 1 and shown[0] < len(usual):
            usual[shown[0]] = self._usual[True][shown[0]]
        return tuple(self._colours.get(*pair) for pair in zip(self._keys, usual, strict=True))

    def contrast(self, shown: tuple[int, ...] | None) -> Contrast:
        """Return the levels and colours for `to_display`. White always lies above black."""
        lows, highs = [], []
        for channel, own in enumerate(self.automatic):
            black, white = self.levels(channel)
            lows.append(black)
            highs.append(white if white > black else black + (own.white - own.black) / 100)
        return Contrast(tuple(lows), tuple(highs), self.colours(shown))


def _keys(picture: Picture) -> list[Hashable]:
    """Return, for each channel, what it is recognised by in another picture."""
    if is_photo(picture):
        return [picture.path] * picture.channels
    names = picture.channel_names or ("",) * picture.channels
    return [
        (picture.pixels.dtype, name if name and names.count(name) == 1 else (index, len(names)))
        for index, name in enumerate(names)
    ]


def _rounded(low: float, high: float) -> Levels:
    """Return a range without the digits that would only clutter a number field."""
    low, high = max(low, -_HUGE), min(high, _HUGE)
    digits = max(_LEVEL_DIGITS - 1 - math.floor(math.log10(abs(high - low))), 0)
    return Levels(round(low, digits), round(high, digits))
