"""A mask's matte: a fitted curve all round, and the networks' alpha wherever that is not enough."""

import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import reduce

import numpy as np

from ..arrays import Bools, Box, Bytes
from ..masks.components import Parts
from ..masks.edges import EdgeKind
from ..masks.runs import Runs
from .contour import Contour, contours
from .draft import draft
from .edge_fit import fit_edge
from .edge_matte import Outline, around, draw, outline
from .marks import Marks
from .planes import dilated, eroded, words
from .refiner import refine
from .ribbon import across, nearest
from .thin_parts import thin_parts
from .threads import Threads

_SIDE = 1200  # lengths grow with the side of an image that is larger than this
_SMALL = 32  # pixels across; the networks never saw smaller objects, and swell or dissolve them
_PINNED = 6  # how far a settled edge keeps the networks away
_OWN_EDGE = 6  # how near the source's own transparency leaves an edge as it is


def matte(
    pixels: Bytes, mask: Runs, kind: EdgeKind, marks: Marks, check: Callable[[], None]
) -> Bytes:
    """Return RGBA from RGB or RGBA `pixels`, and a mask of 0 and 1. `check` raises to cancel."""
    threads, hard = Threads(check), kind == EdgeKind.HARD
    whole = Runs.rectangle(mask.shape, Box(0, 0, *mask.shape))
    is_plain = hard or Parts(mask).area.max(initial=0) < _SMALL**2
    # This is where the networks may change the matte.
    zone = (marks.brushed if is_plain else whole).unless(marks.plain)
    if not zone:
        return _curved(pixels, mask, marks.settled, hard, threads)[0]
    seeded = mask
    if marks.brushed and (scale := _scale(mask)) > 1:
        seeded = mask.over(thin_parts(pixels, marks.brushed, scale, threads))
    with ThreadPoolExecutor(1) as beside:
        coarse = beside.submit(draft, pixels, seeded, marks.brushed, soft=kind == EdgeKind.SOFT)
        result, kept = _curved(pixels, mask, marks.settled, hard, threads)
    refine(result, pixels, seeded, coarse.result(), zone.unless(kept), threads)
    return result


def _scale(mask: Runs) -> float:
    """Return the factor by which lengths grow in a large image, which is at least 1."""
    return max(math.sqrt(mask.shape[0] * mask.shape[1]) / _SIDE, 1)


def _curved(
    pixels: Bytes, mask: Runs, settled: Runs, hard: bool, threads: Threads
) -> tuple[Bytes, Runs]:
    """Return the matte whose edge is a fitted curve, and the pixels that must stay as they are.

    Those lie beside a `settled` edge, or beside an edge that the source has of its own.
    """
    scale = _scale(mask)
    inside, exact = mask.dense(bool), settled.dense(bool)
    result = _masked(pixels, inside, mask.box)

    def fit(contour: Contour) -> tuple[Outline, Runs, Runs]:
        pinned = nearest(exact, across(contour.points, contour.axes, np.array([-0.5, 0.5]))).max(1)
        edge = fit_edge(pixels, inside, contour, pinned, scale)
        if hard:
            edge = edge._replace(blur=np.zeros_like(edge.blur))
        own = _beside_transparency(pixels, contour)
        fitted = ~_framed(contour, mask.shape) & ~own
        return (
            outline(pixels, contour, edge).chosen(fitted),
            around(contour.points[own], 2 * _OWN_EDGE, mask.shape),
            around(contour.points[pinned], _PINNED * scale, mask.shape),
        )

    outlines, own_edges, pinned_edges = zip(*threads.map(fit, contours(mask)), strict=True)
    if own_edge := reduce(Runs.over, own_edges):
        source = pixels[own_edge.box.slices]
        faint = own_edge.crop(own_edge.box, dtype=bool) & (source[..., 3] % 255 > 0)
        result[own_edge.box.slices][faint] = source[faint]
    draw(result, pixels, Outline(*map(np.concatenate, zip(*outlines, strict=True))), threads)
    if settled:
        box = settled.box.grown(1, mask.shape).slices
        _settle(result[box], pixels[box], inside[box], exact[box])
    return result, reduce(Runs.over, pinned_edges, own_edge)


def _masked(pixels: Bytes, inside: Bools, box: Box) -> Bytes:
    """Return RGBA that is opaque on the mask, whose bounds are `box`, and 0 elsewhere."""
    result = np.zeros((*inside.shape, 4), np.uint8)
    part = result[box.slices]
    for channel in range(3):
        part[..., channel] = pixels[box.slices][..., channel]
    part[..., 3] = 255
    words(part)[:] *= inside[box.slices]
    return result


def _framed(contour: Contour, shape: tuple[int, int]) -> Bools:
    """Return the points on the image's border, where the object is cut off and has no edge."""
    beyond = contour.points + contour.axes / 2
    x, y = beyond.real, beyond.imag
    return (x < 0) | (y < 0) | (x >= shape[1]) | (y >= shape[0])


def _beside_transparency(pixels: Bytes, contour: Contour) -> Bools:
    """Return the points at which the source is cut out already, so its own edge is the true one."""
    if pixels.shape[2] == 3:
        return np.zeros(len(contour.points), bool)
    places = across(contour.points, contour.axes, np.arange(0.5, 2 * _OWN_EDGE))
    return (nearest(pixels[..., 3], places) == 0).any(axis=1)


def _settle(result: Bytes, pixels: Bytes, inside: Bools, settled: Bools) -> None:
    """Give the `settled` pixels the mask's value, but for the one each side that smooths it."""
    words(result)[settled & ~dilated(inside, 1)] = 0
    solid = settled & eroded(inside, 1) & (result[..., 3] < 255)
    result[solid, :3], result[solid, 3] = pixels[solid, :3], 255
