"""Where the object's edge really lies and how blurred it is, from the colours across the mask's.

The slope of the colours along each normal is matched with Gaussians of several widths and places.
A spline then weighs the places that were found against the mask's own outline.
"""

from functools import reduce
from typing import NamedTuple

import numpy as np

from ..arrays import (
    Bools,
    Bytes,
    Complexes,
    Doubles,
    Floats,
    Int64s,
    Reals,
    serial_matmul,
)
from .contour import Contour
from .ribbon import across, colours_at, nearest

# The constants were chosen on the tuning set of tests/benchmarks/matting.py. Lengths are pixels.
_BLURS = np.array([0, 0.6, 1, 1.5, 2.2, 3.2, 4.6])  # the σ that are tried
_LEVELS = np.arange(len(_BLURS))
_BLURRIER = 2, 0.3  # a place's blur is at most so many times its ring's, and so much more
_WIDTHS = np.sqrt(_BLURS**2 + 0.38)  # as they look after pixels and interpolation have added theirs
_PROBE = 2  # the blur at which the colours of the two sides are told apart
_SHARP = 0.6, 0.9  # a blur under the first is none, and one over the second counts in full
_SEARCH = 3  # how far the edge may lie from the mask's
_LUMA = np.array([0.299, 0.587, 0.114], np.float32)
_CHROMA = 0.4  # the weight of hue in judging blur, since JPEG blurs it by itself
_ROUNDS = 2
_NOISE = 8.0  # the variance of a slope where the image is flat
_FAINT = 20.0  # an edge whose energy is this many times the clutter's has half a say on the blur
_CLEAR = 0.15, 0.33  # the mean say between which a place's own blur takes over from the ring's
_CLUTTER = 3.5  # from clutter over an edge's energy to the variance of its place
_PRECISION = 0.2  # of an edge's place, at best
_STAIRS = 0.25  # how far an exact mask seems to stray, being made of whole pixels
_STIFFNESS = 2000.0  # of the spline
_PINNED = 2.5  # a pinned point has the room of a part this thin, so it moves half a pixel at most
_CORNER = 0.05  # the curvature at which the spline gives way


class Edge(NamedTuple):
    """The fitted edge, with one value in each array for each point of a contour."""

    points: Complexes
    normals: Complexes
    blur: Reals  # Gaussian σ
    inner: Reals  # the thickness of the object behind the point, if it is thin
    outer: Reals  # the same for the gap before it


def fit_edge(pixels: Bytes, inside: Bools, contour: Contour, pinned: Bools, scale: float) -> Edge:
    """Return the edge that the colours of uint8 `pixels` show near the outline of a mask.

    `inside` is the mask, and `scale` widens the search in a large image. At the `pinned` points the
    edge is the mask's own, and sharp.
    """
    search = round(_SEARCH * scale)
    steps, offsets = np.arange(-search - 7, search + 8), np.arange(-search - 1, search + 2)
    between = steps[1:] - 0.5
    templates = np.exp(-(((between - offsets[:, None]) / _WIDTHS[:, None, None]) ** 2) / 2)
    templates = (templates / np.linalg.norm(templates, axis=2, keepdims=True)).astype(np.float32)
    points, stray = contour.spline(contour.points, 1, 4), search / 2
    inner, outer = _room(inside, points, contour.normals(points), steps[-1])
    own = (between > -0.75 * inner[:, None] - 0.5) & (between < 0.75 * outer[:, None] + 0.5)
    for _ in range(_ROUNDS):
        normals = contour.normals(points)
        ribbon = colours_at(pixels, across(points, normals, steps))
        slopes = contour.pooled(np.diff(ribbon) * own[:, None], 1)
        energies = np.sort(np.einsum("nct,nct->nt", slopes, slopes))
        clutter = contour.pooled(energies[:, len(between) * 3 // 5], 2) + _NOISE
        level = _blur_level(contour, slopes, clutter, templates[:, search : search + 3], scale)
        best = np.rint(level).astype(int)
        masked = _outwards(contour.points - points, normals)
        prior = 1 / (1 + ((offsets - masked[:, None]) / (stray + 1)) ** 2)
        found, energy = _strongest(slopes, templates, best, prior)
        found += offsets[0]
        variance = _PRECISION**2 + _CLUTTER * clutter * _WIDTHS[best] ** 2 / energy
        stray = _stray(contour, found - masked, 1 / variance)
        weights = 1 / variance / (1 + ((found - masked) / (2 * stray + 0.5)) ** 4)
        seen = np.where(pinned, contour.points, points + normals * found)
        room = np.minimum(np.minimum(inner, outer), np.where(pinned, _PINNED, np.inf))
        points = _snake(contour, points, seen, np.where(pinned, 1, weights), stray, room)
    blur = contour.pooled(np.interp(level, _LEVELS, _BLURS), 3) * ~pinned
    blur *= np.interp(blur, _SHARP, (0, 1))
    normals = contour.normals(points)
    return Edge(points, normals, blur, inner, outer)


def _outwards(moves: Complexes, normals: Complexes) -> Doubles:
    """Return how far each move goes along its normal."""
    return (moves * normals.conj()).real


def _room(inside: Bools, points: Complexes, normals: Complexes, reach: int) -> list[Doubles]:
    """Return how far the mask stays the same inwards and outwards, or infinity beyond `reach`."""
    room = []
    for sign in (-1, 1):
        same = nearest(inside, across(points, normals, sign * np.arange(1.5, reach))) == (sign < 0)
        room.append(np.where(same.all(axis=1), np.inf, same.argmin(axis=1) + 1))
    return room


def _blur_level(
    contour: Contour, slopes: Floats, clutter: Reals, templates: Floats, scale: float
) -> Doubles:
    """Return how blurred the edge is at each point, as a fractional index into `_BLURS`.

    The slopes are first averaged along the outline, which cancels out the texture on both sides.
    """
    luma = np.einsum("nct,c->nt", slopes, _LUMA)[:, None]
    slopes = luma + _CHROMA * (slopes - luma)
    step = contour.pooled(_matched(slopes, templates[_PROBE, 1]), 3)
    energy = np.einsum("nc,nc->n", step, step)
    weights = 1 / (energy + _FAINT * clutter)
    profile = np.einsum("nct,nc->nt", slopes, step * weights[:, None])
    near = reduce(np.maximum, contour.pooled(_matched(profile, templates), 6).T).T
    levels = []
    for matches in (near, contour.pooled(near, 9)):
        scores = np.pad(np.log(matches.clip(1e-9)), ((0, 0), (1, 1)), "reflect")
        levels.append(_peak(scores, matches.argmax(axis=1) + 1) - 1)
    # Where the edge is faint, the rest of the ring speaks for it.
    say = np.interp(contour.pooled(energy * weights, 6), _CLEAR, (0, 1))
    # A wide slope on a ring that is sharp elsewhere is shading.
    most = _BLURRIER[0] * np.interp(levels[1], _LEVELS, _BLURS) + _BLURRIER[1] * scale
    most = np.interp(most, _BLURS, _LEVELS)
    return np.minimum(levels[1] + say * (levels[0] - levels[1]), most)


def _strongest(
    slopes: Floats, templates: Floats, blurs: Int64s, prior: Reals
) -> tuple[Reals, Reals]:
    """Return the fractional index of the place that matches best, and the energy of that match."""
    energy = np.empty(prior.shape, np.float32)
    for blur in np.unique(blurs):
        responses = _matched(slopes[blurs == blur], templates[blur])
        energy[blurs == blur] = np.einsum("nct,nct->nt", responses, responses) + 1e-3
    place = (energy * prior)[:, 1:-1].argmax(axis=1) + 1
    return _peak(np.log(energy), place), energy[np.arange(len(place)), place]


def _matched(rows: Floats, templates: Floats) -> Floats:
    """Return each row's scalar product with each template, without waking BLAS's threads."""
    length = rows.shape[-1]
    products = serial_matmul(rows.reshape(-1, length), templates.reshape(-1, length).T.copy())
    return products.reshape(rows.shape[:-1] + templates.shape[:-1])


def _peak(values: Reals, index: Int64s) -> Doubles:
    """Return the top of the parabola through each row's value at `index` and its two neighbours."""
    low, middle, high = (values[np.arange(len(index)), index + n] for n in (-1, 0, 1))
    return index + ((high - low) / (2 * np.maximum(2 * middle - low - high, 1e-6))).clip(-0.5, 0.5)


def _stray(contour: Contour, gaps: Reals, weights: Reals) -> float:
    """Return the mask's standard error in pixels, from its `gaps` to the edges that can be seen."""
    gaps = np.abs(contour.pooled(gaps * weights, 2) / contour.pooled(weights, 2))
    median = np.quantile(gaps, 0.5, weights=weights, method="inverted_cdf")
    return max(1.5 * float(median) - _STAIRS, 0)


def _snake(
    contour: Contour, points: Complexes, seen: Complexes, weights: Reals, stray: float, room: Reals
) -> Complexes:
    """Return a smooth curve between the mask's outline and the places where the edge was `seen`.

    The further the mask is known to `stray`, the less its outline counts. The spline is fitted
    twice, so that it can give way at corners and ignore what was seen far from it.
    """
    belief, lumpy = 1 / (0.36 + 8 * stray**2), min(stray, 1)
    for _ in range(2):
        bends = contour.bends(points)
        # A bump is no corner.
        bends = np.minimum(np.abs(bends), 2 * np.abs(contour.pooled(bends, 3)))
        bends /= _CORNER * (1 + lumpy)
        stiffness = _STIFFNESS / (1 + bends**2) ** 2
        trust = weights / (1 + _outwards(seen - points, contour.normals(points)) ** 2 / 0.5)
        targets = (trust * seen + belief * contour.points) / (trust + belief)
        points = contour.spline(targets, trust + belief, stiffness)
    # Thin parts and gaps stay open, since each side gives up a third at most.
    normals = contour.normals(points)
    slack = contour.pooled(room.clip(max=16) - 1, 3) / 3
    moved = _outwards(points - contour.points, normals)
    return points + normals * (moved.clip(-slack, slack) - moved)
