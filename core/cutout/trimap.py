"""Which pixels of a tile are surely the object's, which surely the background's, and which thin."""

from typing import NamedTuple

import numpy as np

from ..arrays import Array
from .planes import attached, dilated, dot, eroded, filled
from .thin_parts import lines, ridges

# Chosen on the tuning set of tests/benchmarks/matting.py, and checked on photos.
_SURE = 4.0  # log odds with which a colour alone overrules the mask
_LIKELY = 1.0  # those that do for a wide or matching brushed patch, or for keeping a thin part
_LINE = 0.32, 0.13  # the least score of a line in a colour of the background, and in any other
_SAME = 40  # levels within which a likely colour is that of the background beside it
_RIM, _PATCH, _THICK = 2, 7, 4  # half widths in pixels: of the unsure rim, a patch, a thick part
_STRAND = 1.5, 3.0  # a strand's least height: times the background's ridges, and in levels
_IN_ZONE = 0.03  # how much the zone's ridges, which may be strands, count as the background's


class Tile(NamedTuple):
    colours: Array  # (3, H, W) float32, from 0 to 255
    inside: Array  # the mask
    zone: Array  # where alpha is to be estimated
    brushed: Array  # the part of it that is under the refine brush
    odds: Array  # from the palette
    scale: float


class Trimap(NamedTuple):
    front: Array
    back: Array
    lines: Array  # thin parts that have colours of their own
    rim: Array  # along the mask's edge
    front_colours: Array  # (3, H, W): those of `front`, carried on to all other pixels


def trimap(tile: Tile) -> Trimap:
    colours, inside, zone, brushed, odds, scale = tile
    band = round(_RIM * np.sqrt(scale))
    rim = dilated(inside, band) & ~eroded(inside, band)
    holes = _holes(tile)
    front, thick = inside & ~rim & ~dilated(holes, 1), round(_THICK * scale)
    front &= dilated(eroded(front, thick), thick) | (odds > _LIKELY) | ~zone
    front |= inside & (odds > _SURE) & ~dilated(front, 4 * band)  # a part that is all rim
    front_colours, ridge = filled(colours, front, 4), ridges(colours.astype(np.uint8), scale)
    outside = ~inside & ~rim
    strands = _strands(tile, ridge, front_colours, outside) & (~brushed | (odds > 0))
    found = np.zeros_like(inside)
    if brushed.any():
        found = lines(ridge, scale) > np.interp(odds, (-_SURE, -_LIKELY), _LINE)
        found &= brushed & ~eroded(front | rim & inside, 1)
    doubtful = zone & dilated(found | strands | (odds > _SURE), 1)
    back = (outside | eroded(holes | ~inside & (odds < -_SURE / 2), 1)) & ~doubtful & ~front
    return Trimap(front, back, found, rim, front_colours)


def _holes(tile: Tile) -> Array:
    """The background that the mask has taken in. Unbrushed, it must be open to the outside."""
    colours, inside, zone, brushed, odds, scale = tile
    holes = inside & zone & (odds < -_SURE)
    holes &= brushed | attached(dilated(holes, 1) | ~inside, ~inside)
    if (likely := brushed & inside & (odds < -_LIKELY / 2)).any():
        wide = round(_PATCH * scale)
        holes |= likely & dilated(eroded(likely, wide), wide + 2)
        apart = colours - filled(colours, holes | ~inside & (odds < 0), 4)
        holes |= likely & (dot(apart, apart) < _SAME**2)
    return holes


def _strands(tile: Tile, ridge: Array, front_colours: Array, outside: Array) -> Array:
    """Ridges that lean towards the object's colour, and stand out of the background's own."""
    weights = outside * np.where(tile.zone, np.float32(_IN_ZONE), 1)
    usual = filled(np.sqrt(dot(ridge, ridge))[None], weights, 64)[0]
    way = front_colours - tile.colours + ridge
    return dot(ridge, way) > (_STRAND[0] * usual + _STRAND[1]) * np.sqrt(dot(way, way) + 1)
