"""Alpha and colours at full size from the fine network, wherever the fitted curve falls short."""

import math

import numpy as np
from scipy import ndimage

from ..arrays import Bools, Bytes, Floats, Int64s, Pixels
from ..masks.runs import Runs
from . import network
from .draft import Draft, shrunk
from .features import fine_features, sides
from .planes import dilated, enlarged, reduced, words
from .threads import Threads

# Chosen on the tuning set of tests/benchmarks/matting.py. Lengths are in the draft's pixels.
_PLAIN = 0.25, 0.5  # mean gaps between curve and draft, over which the say passes to the networks
_BLURRED = 0.25  # how much more of a gap each partly transparent pixel of the curve allows
_STRETCH = 16  # the σ over which gaps are averaged
_STRAND = 0.3  # a gap that is a strand or a hole, if it lies clear of the curve
_HAZE = 0.02  # alpha this near to 0 or 1 is taken for it
_TILE, _HALO = 40, 4  # in the image's pixels
_BATCH = 16  # tiles, which then stay in the processor's cache


def refine(
    result: Bytes, pixels: Bytes, mask: Runs, draft: Draft, zone: Runs, threads: Threads
) -> None:
    """Blend the networks' matte into the `zone` of `result`, an RGBA image with the curve's."""
    box, zoom, alpha = draft.box, draft.zoom, draft.alpha
    target, source = result[box.slices], np.moveaxis(pixels[box.slices], 2, 0)[:3]
    (curved,) = shrunk(target[..., 3], zoom)
    say = np.maximum(_say(alpha, curved, draft.mask), draft.doubted)
    step, halo = 2 * math.ceil(_TILE / zoom / 2), math.ceil(_HALO / zoom)
    rows, columns = np.nonzero((say > 0) & (_near_edge(alpha) | (alpha != curved)))
    if not len(rows):
        return
    squares = np.unique(rows // step * alpha.shape[1] + columns // step)
    corners = step * np.column_stack(np.divmod(squares, alpha.shape[1]))
    guess = np.concatenate([*sides(draft.colours, alpha), alpha[None], say[None]])
    inside, allowed = mask.crop(box, dtype=bool), zone.crop(box, dtype=bool)

    def solve(batch: Int64s) -> Bytes:
        full = (batch - halo) * zoom, (step + 2 * halo) * zoom
        colours = _scaled(_squares(source, *full))
        planes = enlarged(_squares(guess, batch - halo, step + 2 * halo), zoom)
        found = _fine(colours, _squares(inside, *full).astype(np.float32), planes[:7])
        below = _scaled(_squares(np.moveaxis(target, 2, 0), *full))
        rgba = _blended(below, found, planes[7] * _squares(allowed, *full))
        return rgba[:, halo * zoom : -halo * zoom, halo * zoom : -halo * zoom]

    solved = threads.map(solve, np.array_split(corners, math.ceil(len(corners) / _BATCH)))
    for (top, left), tile in zip(corners * zoom, words(np.concatenate(solved)), strict=True):
        part = words(target)[top : top + len(tile), left : left + len(tile)]
        part[:] = tile[: part.shape[0], : part.shape[1]]


def _say(alpha: Floats, curved: Floats, mask: Floats) -> Floats:
    """Return how far the networks count, from 0 to 1, given the draft's `alpha` and the curve's.

    On a plain edge the two agree, and the curve is the more precise, as it sees a longer stretch.
    """
    # A draft that merely stays nearer to the mask is no evidence against the curve.
    gaps = np.abs(alpha - alpha.clip(np.minimum(curved, mask), np.maximum(curved, mask)))
    allowance = np.hypot(*np.gradient(curved)) + _BLURRED * 4 * curved * (1 - curved)
    sums = reduced(np.stack([gaps, allowance]), 4)
    wide, length = ndimage.gaussian_filter(sums, _STRETCH / 4, axes=(1, 2))
    say = np.interp(wide / (length + 1e-4), _PLAIN, (0, 1)).astype(np.float32)
    strands = reduced((gaps * ~_near_edge(curved) > _STRAND).astype(np.float32), 4) > 0
    return enlarged(np.maximum(say, dilated(strands, 1)), 4)


def _near_edge(alpha: Floats) -> Bools:
    return dilated(alpha > 0, 1) & dilated(alpha < 1, 1)


def _fine(colours: Floats, mask: Floats, guess: Floats) -> Floats:
    """Return the (4, N, H, W) colours and alpha of N tiles, from what `fine_features` takes."""
    features = fine_features(colours, mask, guess)
    output = network.network("fine", network.WEIGHTS_FILE)(features)
    alpha = ((network.fine_alpha(features, output) - _HAZE) / (1 - 2 * _HAZE)).clip(0, 1)
    alpha = np.where(_near_edge(guess[6]), alpha, guess[6])  # it has nothing to go by elsewhere
    own = network.own_colours(colours, guess[:3], guess[3:6], alpha, output).clip(0, 1)
    return np.stack([*np.where(dilated(alpha < 1, 1), own, colours), alpha])


def _blended(below: Floats, above: Floats, share: Floats) -> Bytes:
    """Return a mix of two sets of colours and alpha as (..., 4) bytes."""
    added = share * above[3]
    alpha = added + (1 - share) * below[3]
    colours = below[:3] + added / (alpha + 1e-9) * (above[:3] - below[:3])
    return np.stack([(255 * plane + 0.5).astype(np.uint8) for plane in (*colours, alpha)], axis=-1)


def _scaled(values: Bytes) -> Floats:
    return np.divide(values, 255, dtype=np.float32)


def _squares(planes: Pixels, corners: Int64s, side: int) -> Pixels:
    """Return the (..., N, side, side) squares at N corners. The planes' border is repeated."""
    rows = (corners[:, :1] + np.arange(side)).clip(0, planes.shape[-2] - 1)
    columns = (corners[:, 1:] + np.arange(side)).clip(0, planes.shape[-1] - 1)
    return np.ascontiguousarray(planes[..., rows[:, :, None], columns[:, None]])
