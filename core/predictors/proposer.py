"""What a model offers for finding objects in one crop of an image: features, and masks."""

from collections.abc import Callable
from typing import NamedTuple

from ..arrays import Box, Doubles, Floats

SIDE = 256  # cells along each side of the crop, whatever its shape in pixels
WINDOW_STEP = 8  # cells: the corners of a window are multiples of this


class Proposer(NamedTuple):
    """One encoded crop.

    Attributes
    ----------
    maps
        Square (n, n, channels) feature maps whose n divides SIDE. The first says most about what
        a thing is, and the last about its colour and texture.
    masks_at
        Takes a row and a column as shares of the crop's sides, and a window of cells round them.
        Returns the (masks, h, w) logits in that window of the things that may be meant, and the
        Jaccard index that the model expects of each. A small window is quicker.
    """

    maps: list[Floats]
    masks_at: Callable[[Doubles, Box], tuple[Floats, Floats]]
