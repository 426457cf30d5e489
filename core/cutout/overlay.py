"""A picture for a report: the image, with each object tinted and outlined."""

from pathlib import Path

import numpy as np

from ..arrays import Bools
from ..image.backdrop import flattened
from ..image.display import to_display
from ..image.palette import Colour, object_colour
from ..image.picture import Picture
from ..io.atomic import require_suffix
from ..io.images.encoding import picture_file
from ..masks.regions import each_label
from ..masks.runs import Runs

OVERLAY_SUFFIXES = (".png", ".jpg", ".jpeg", ".webp")
TINT = 0.35
_SIDE_PER_OUTLINE = 500  # so that the line is still seen when the picture is shrunk to a page


def overlay_file(
    path: Path, picture: Picture, mask: Runs, colours: dict[int, Colour] | None = None
) -> bytes:
    """Return an overlay as the bytes of a file. `colours` overrules the objects' own, by id."""
    require_suffix(path, "overlay", OVERLAY_SUFFIXES)
    shown = flattened(to_display(picture)).copy()
    width = max(round(max(mask.shape) / _SIDE_PER_OUTLINE), 1)
    for label, box, inside in each_label(mask):
        colour, core = (colours or {}).get(label) or object_colour(label), _eroded(inside, width)
        for plane, level in zip(np.moveaxis(shown[box.slices], 2, 0), colour, strict=True):
            tinted = np.rint(np.arange(256) * (1 - TINT) + level * TINT).astype(np.uint8)
            np.copyto(plane, tinted[plane], where=core)
            plane[inside & ~core] = level
    return picture_file(path, shown, dpi=picture.dpi)


def _eroded(inside: Bools, width: int) -> Bools:
    core = np.pad(inside, 1)
    for _ in range(width):
        core[1:-1, 1:-1] &= core[:-2, 1:-1] & core[2:, 1:-1] & core[1:-1, :-2] & core[1:-1, 2:]
    return core[1:-1, 1:-1]
