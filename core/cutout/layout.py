"""How cut-outs are written: the background, the margin, the canvas and the files."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from ..arrays import Box, Bytes
from ..errors import InputError
from ..image.palette import Colour
from ..io.atomic import require_suffix
from ..masks.edges import EdgeOptions
from ..masks.runs import Runs

CUTOUT_SUFFIXES = (".png", ".webp", ".jpg", ".jpeg")
WHITE = (255, 255, 255)
MAX_SIDE, MAX_MARGIN = 10_000, 2_000


@dataclass(frozen=True)
class Layout:
    """The background and the size of a cut-out. By default it is transparent, and not cropped.

    Attributes
    ----------
    background
        Red, green and blue from 0 to 255, or None for transparency.
    crop
        Keep only the rectangle that holds the object. A margin or a canvas implies this.
    margin
        Pixels of background on each side of the object.
    canvas
        The width and height of the result. The object is centred, and reduced if it does not fit
        inside the margin.
    """

    background: Colour | None = None
    crop: bool = False
    margin: int = 0
    canvas: tuple[int, int] | None = None

    def __post_init__(self) -> None:
        if self.background is not None and not _whole(self.background, 3, 0, 255):
            raise InputError(f"a background is three levels from 0 to 255, not {self.background}")
        if not _whole((self.margin,), 1, 0, MAX_MARGIN):
            raise InputError(f"a margin is 0 to {MAX_MARGIN} whole pixels, not {self.margin}")
        if self.canvas is not None:
            if not _whole(self.canvas, 2, 1, MAX_SIDE):
                raise InputError(f"each side of a canvas is 1 to {MAX_SIDE} whole pixels")
            if min(self.canvas) <= 2 * self.margin:
                raise InputError(f"a margin of {self.margin} pixels leaves no room on the canvas")

    @property
    def crops(self) -> bool:
        """Whether the result is framed round the objects, and not as the image is."""
        return bool(self.crop or self.margin or self.canvas)

    def applied(self, cutout: Bytes) -> Bytes:
        """Lay out an (H, W, 4) cut-out. The result is RGB if there is a background, else RGBA."""
        if not cutout[..., 3].any():
            raise InputError("nothing is left of the cut-out after shrinking or refining it")
        if self.crops:
            cutout = self._framed(cutout)
        if self.background is None:
            return cutout
        front = Image.fromarray(cutout)
        page = Image.new("RGB", front.size, tuple(self.background))
        page.paste(front, mask=front)
        return np.asarray(page)

    def frame(self, bounds: Box) -> Box:
        """Return the rectangle of the image that a cropped result shows, for objects in `bounds`.

        It reaches beyond the image wherever the margin or the canvas does.
        """
        (height, width), place = self._placed(bounds.shape)
        down, across = np.divide(bounds.shape, place.shape)
        return Box(
            bounds.top - round(place.top * down),
            bounds.left - round(place.left * across),
            bounds.bottom + round((height - place.bottom) * down),
            bounds.right + round((width - place.right) * across),
        )

    def _placed(self, shape: tuple[int, int]) -> tuple[tuple[int, int], Box]:
        """Return the result's height and width, and where objects of this `shape` lie in it."""
        margins = 2 * self.margin
        width, height = self.canvas or (shape[1] + margins, shape[0] + margins)
        scale = min((height - margins) / shape[0], (width - margins) / shape[1], 1)
        rows, columns = (max(round(side * scale), 1) for side in shape)
        top, left = (height - rows) // 2, (width - columns) // 2
        return (height, width), Box(top, left, top + rows, left + columns)

    def _framed(self, cutout: Bytes) -> Bytes:
        """Return the objects' rectangle, centred within the margin or on the canvas."""
        bounds = cutout_bounds(cutout)
        shape, place = self._placed(bounds.shape)
        objects = Image.fromarray(cutout[bounds.slices])
        page = np.zeros((*shape, 4), np.uint8)
        page[place.slices] = np.asarray(objects.resize(place.shape[::-1], Image.Resampling.LANCZOS))
        return page


def cutout_bounds(cutout: Bytes) -> Box:
    """Return the bounds of all that is not fully transparent in an (H, W, 4) cut-out."""
    return Runs.from_dense(cutout[..., 3] > 0).box


@dataclass(frozen=True)
class CutoutOptions:
    """All that the user chooses about cut-out files.

    `edges` overrules some fields of each page's saved `EdgeOptions`. `suffix` gives the type of
    the files in a folder's export, where the user types no file name.
    """

    layout: Layout = field(default_factory=Layout)
    each_object: bool = False
    suffix: str = ".png"
    edges: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        require_suffix(Path(f"NAME{self.suffix}"), "cut-out", CUTOUT_SUFFIXES)
        EdgeOptions(**self.edges)

    @property
    def set_name(self) -> str:
        """A name for the set of files with this look, such as `cutouts-jpg-on-white-2000x2000`.

        An export replaces only a set of the same name. The edge is a correction, and no new look.
        """
        layout, parts = self.layout, ["cutouts"]
        if self.suffix != ".png":
            parts.append(self.suffix[1:])
        if self.each_object:
            parts.append("each-object")
        if colour := layout.background:
            parts.append("on-white" if colour == WHITE else f"on-{bytes(colour).hex()}")
        if layout.canvas:
            parts.append("{}x{}".format(*layout.canvas))
        elif layout.crop or layout.margin:
            parts.append("cropped")
        if layout.margin:
            parts.append(f"margin-{layout.margin}")
        return "-".join(parts)


def _whole(values: tuple[int, ...], count: int, low: int, high: int) -> bool:
    """Tell whether `values` are exactly `count` whole numbers from `low` to `high`."""
    return len(values) == count and all(
        isinstance(v, Integral) and low <= v <= high for v in values
    )
