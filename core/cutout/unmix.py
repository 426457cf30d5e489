"""Alpha pixel by pixel, for hair and under the refine brush.

Each unsure pixel is taken for a mix of the nearest sure colours of both sides. Its share of the
object's counts as far as those are distinct and plain, and the closed-form matte fills in the rest.
"""

import numpy as np
from scipy import ndimage

from ..arrays import Array
from .closed_form import closed_form
from .planes import dilated, dot, filled
from .trimap import Tile, Trimap, trimap

# Chosen on the tuning set of tests/benchmarks/matting.py, and checked on photos.
_DOUBT = 12.0  # how far texture outweighs contrast, in trusting the mask over a pixel's colour
_MISFIT = 1.5  # the weight, against texture, of a colour that is no mix of the two sides
_NOISE = 10.0  # the variance of a flat colour
_FAR = 4.0  # pixels from the mask's edge at which doubt has doubled
_PULL = 0.1  # of the estimate on the closed-form matte, where it has no trust
_HAZE = 0.1, 0.97  # alpha beyond these is 0 and 1
_ALIKE = 20, 45  # contrasts between which an unbrushed pixel goes from the fitted edge to unmixing
_OWN = 20  # levels by which a colour must miss every mix to count as the object's own
_CORE = 0.75  # the share of the squared contrast that the middle of a line has at least


def unmixed(tile: Tile, fitted: Array) -> Array:
    """(4, H, W) RGBA from 0 to 255, which is valid in the zone. `fitted` is the same without it."""
    colours, sure, prior = tile.colours, trimap(tile), fitted[3] / np.float32(255)
    front, back = _sides(tile, sure)
    seen, span, plain = colours - back, front - back, filled(colours, sure.back, 32)
    share = (dot(seen, span) / (dot(span, span) + 1e-3)).clip(0, 1)
    misfit = dot(seen - share * span, seen - share * span)
    # What the mask holds, and is no mix of the two sides, has a colour of its own.
    solid = sure.front | (prior == 1) & ~tile.brushed & ~sure.back & (misfit > _OWN**2)
    unknown = tile.zone & ~solid & ~sure.back
    alpha = np.where(tile.zone, solid, prior)
    if unknown.any():
        trust = _trust(tile, sure, colours - plain, dot(span, span), misfit, share)[unknown]
        alpha[unknown] = prior[unknown] + trust * (share - prior)[unknown]
        solved = closed_form(colours, alpha, unknown, _PULL + trust)
        alpha[unknown] = np.interp(solved, _HAZE, (0, 1))
    own = front + alpha * (seen - alpha * span)
    contrast = front - plain
    say = np.interp(np.sqrt(dot(contrast, contrast)), _ALIKE, (0, 1)).astype(np.float32)
    say[tile.brushed] = 1
    alpha = say * alpha + (1 - say) * prior
    own += (1 - say) * prior / (alpha + 1e-6) * (fitted[:3] - own)
    return np.concatenate([own, 255 * alpha[None]])


def _sides(tile: Tile, sure: Trimap) -> tuple[Array, Array]:
    """The colours of the object and of the background at each pixel."""
    colours, front = tile.colours, sure.front_colours
    back = filled(colours, sure.back, 2)
    if sure.lines.any():  # the middle of a line shows its colour, which the mask may lack
        apart = dot(colours - back, colours - back)
        core = sure.lines & (apart > _CORE * dilated(apart, 2))
        front = np.where(dilated(sure.lines, 2), filled(colours, core | sure.front, 2), front)
    return front, back


def _trust(
    tile: Tile, sure: Trimap, detail: Array, contrast: Array, misfit: Array, share: Array
) -> Array:
    """From 0 to 1. `contrast` and `misfit` are squared distances between colours."""
    texture = filled(dot(detail, detail)[None], sure.back, 16)[0]
    depth = ndimage.distance_transform_cdt(~sure.rim).clip(0).astype(np.float32) * ~tile.brushed
    doubt = (1 - share / 2) * texture + _MISFIT * misfit + _NOISE
    doubt *= _DOUBT * (1 + depth / (_FAR * tile.scale))
    return np.where(dilated(sure.lines, 2), 1, contrast / (contrast + doubt))
