"""Finding in one image the channels that a classifier or a search was taught on in another."""

import re
from collections.abc import Sequence
from dataclasses import replace

from ..errors import InputError
from ..image.picture import Picture

# ImageJ makes up labels such as "c:1/3 - cells.nd2" and "C1-cells.tif", which name no stain.
_MADE_UP = re.compile(r"[czt]:\d+/\d+|C\d+-")


def names_of(picture: Picture, channels: Sequence[int] | None = None) -> tuple[str, ...]:
    """Return the names of some of a picture's channels or of all, or () if the file gives none."""
    known = dict(enumerate(picture.channel_names))
    names = tuple(known.get(channel, "") for channel in channels or known)
    return names if any(names) and not any(map(_MADE_UP.match, names)) else ()


def channels_named(picture: Picture, names: Sequence[str]) -> tuple[int, ...] | None:
    """Return the picture's channel for each of `names`, or None unless both sides have names.

    Capitals do not count. A name that the picture lacks raises InputError.
    """
    if not (names and (own := names_of(picture))):
        return None
    unused, found = dict(enumerate(name.casefold() for name in own)), []
    for name in names:
        channel = next((n for n, other in unused.items() if other == name.casefold()), None)
        if channel is None:
            raise InputError(
                f"{picture.path}: it has no channel “{name}”, which your work was done on; "
                f"its channels are {', '.join(own)}"
            )
        found.append(channel)
        del unused[channel]
    return tuple(found)


def with_channels(picture: Picture, names: Sequence[str]) -> Picture:
    """Return the picture with just the channels that `channels_named` finds, in that order."""
    channels = channels_named(picture, names)
    if channels is None or channels == tuple(range(picture.channels)):
        return picture
    kept = [*channels, picture.channels] if picture.has_alpha else list(channels)
    pixels = picture.pixels[..., kept if len(kept) > 1 else kept[0]]
    return replace(
        picture, pixels=pixels, channels=len(channels), is_colour=False, channel_names=tuple(names)
    )
