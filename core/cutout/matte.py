"""A mask's matte: a fitted edge all round, and alpha pixel by pixel where that is not enough."""

import math
from collections.abc import Callable
from functools import reduce

import numpy as np
from scipy import ndimage

from ..arrays import Array, Box
from ..masks.edges import EdgeKind
from ..masks.runs import Runs
from .contour import Contour, contours
from .edge_fit import fit_edge
from .edge_matte import Outline, around, draw, outline
from .hair import hairy
from .marks import Marks
from .palette import Palette
from .planes import dilated, eroded, tiles, within, words
from .ribbon import across, nearest
from .threads import Threads
from .trimap import Tile
from .unmix import unmixed

# Lengths are pixels in an image up to this size, and grow with the side of a larger one.
_SIDE = 1200
_HAIR = 22  # how far each side of a hairy edge alpha is estimated
_OWN_EDGE = 6  # how near the source's own transparency leaves an edge as it is
_TILE, _HALO, _CONTEXT = 128, 16, 200
_LONG = 30  # a brushed part that hangs on nothing stays if it is this long
_FAINT = 25  # alpha that connects nothing


def matte(
    pixels: Array, mask: Runs, kind: EdgeKind, marks: Marks, check: Callable[[], None]
) -> Array:
    """RGBA from RGB or RGBA `pixels`, and a mask of 0 and 1. `check` is called between steps."""
    scale = max(math.sqrt(mask.shape[0] * mask.shape[1]) / _SIDE, 1)
    inside = mask.dense(bool)
    result = _masked(pixels, inside, mask.box)
    settled, threads = marks.settled.dense(bool), Threads(check)

    def fit(contour: Contour) -> tuple[list[Array], Runs]:
        pinned = nearest(settled, across(contour.points, contour.axes, np.array([-0.5, 0.5])))
        edge = fit_edge(pixels, inside, contour, pinned[:, 0] | pinned[:, 1], scale)
        hair = Runs.empty(mask.shape)
        fitted = ~_framed(contour, mask.shape) & ~_keep_own_edge(result, pixels, contour)
        if kind == EdgeKind.HARD:
            edge = edge._replace(blur=np.zeros_like(edge.blur))
        else:
            soft = kind == EdgeKind.SOFT or hairy(pixels, contour, edge, scale)
            hair = around(edge.points[fitted & soft][::3], _HAIR * scale, mask.shape)
        return [column[fitted] for column in outline(pixels, contour, edge)], hair

    outlines, hairs = zip(*threads.map(fit, contours(mask)), strict=True)
    draw(result, pixels, Outline(*map(np.concatenate, zip(*outlines, strict=True))), threads)
    if marks.settled:
        box = marks.settled.box.grown(1, mask.shape).slices
        _settle(result[box], pixels[box], inside[box], settled[box])
    zone = reduce(Runs.over, hairs, marks.brushed).unless(marks.plain)
    if zone:
        levels = zone.dense(np.uint8) + marks.brushed.dense(np.uint8)
        _unmix(result, pixels, inside, levels, zone, scale, threads)
        box = zone.box.grown(1, mask.shape).slices
        _drop_strays(result[box], inside[box], levels[box], scale)
    return result


def _masked(pixels: Array, inside: Array, box: Box) -> Array:
    result = np.zeros((*inside.shape, 4), np.uint8)
    part = result[box.slices]
    for channel in range(3):
        part[..., channel] = pixels[box.slices][..., channel]
    part[..., 3] = 255
    words(part)[:] *= inside[box.slices]
    return result


def _framed(contour: Contour, shape: tuple[int, int]) -> Array:
    """The points on the image's border, where the object is cut off and has no edge."""
    beyond = contour.points + contour.axes / 2
    x, y = beyond.real, beyond.imag
    return (x < 0) | (y < 0) | (x >= shape[1]) | (y >= shape[0])


def _keep_own_edge(result: Array, pixels: Array, contour: Contour) -> Array:
    """Beside transparency, the source's edge is the true one. Returns the points that have it."""
    if pixels.shape[2] == 3:
        return np.zeros(len(contour.points), bool)
    places = across(contour.points, contour.axes, np.arange(0.5, 2 * _OWN_EDGE))
    own = (nearest(pixels[..., 3], places) == 0).any(axis=1)
    if not own.any():
        return own
    band = around(contour.points[own], 2 * _OWN_EDGE, pixels.shape)
    source = pixels[band.box.slices]
    faint = band.crop(band.box, dtype=bool) & (source[..., 3] > 0) & (source[..., 3] < 255)
    result[band.box.slices][faint] = source[faint]
    return own


def _settle(result: Array, pixels: Array, inside: Array, settled: Array) -> None:
    """Give the `settled` pixels the mask's value, but for the one each side that smooths it."""
    words(result)[settled & ~dilated(inside, 1)] = 0
    solid = settled & eroded(inside, 1) & (result[..., 3] < 255)
    result[solid, :3], result[solid, 3] = pixels[solid, :3], 255


def _unmix(
    result: Array,
    pixels: Array,
    inside: Array,
    levels: Array,
    zone: Runs,
    scale: float,
    threads: Threads,
) -> None:
    """`levels` is 1 in the `zone`, and 2 where that is brushed."""
    context = zone.box.grown(round(_CONTEXT * scale), zone.shape)
    palette = Palette(pixels, inside, levels, context, scale)

    def solve(core: Box) -> Array:
        box = core.grown(round(_HALO * scale), zone.shape)
        level, odds = levels[box.slices], palette.odds(pixels, box)
        colours = np.moveaxis(pixels[box.slices], 2, 0)[:3].astype(np.float32, "C")
        tile = Tile(colours, inside[box.slices], level > 0, level > 1, odds, scale)
        rgba = unmixed(tile, np.ascontiguousarray(np.moveaxis(result[box.slices], 2, 0)))
        return np.dstack(list(np.rint(rgba[:, *within(core, box)]).clip(0, 255).astype(np.uint8)))

    cores = [zone.clipped(square).box for square in tiles(zone.box, round(_TILE * scale))]
    cores = [core for core in cores if core.bottom]
    for core, rgba in zip(cores, threads.map(solve, cores), strict=True):
        np.copyto(words(result[core.slices]), words(rgba), where=levels[core.slices] > 0)


def _drop_strays(result: Array, inside: Array, levels: Array, scale: float) -> None:
    """Clear what was found in the zone, but hangs on no part of the mask."""
    labels, count = ndimage.label(dilated(result[..., 3] > _FAINT, 1))
    kept = np.zeros(count + 1, bool)
    if (brushed := levels > 1).any():
        sides = [max(s.stop - s.start for s in box) for box in ndimage.find_objects(labels)]
        kept[labels[brushed]] = True
        kept[1:] &= np.array(sides) > _LONG * scale
    kept[labels[inside & (result[..., 3] > _FAINT)]] = True
    kept[0] = False
    words(result)[:] *= kept.take(labels) | (levels == 0)
