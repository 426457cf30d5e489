"""Alpha and the object's own colour in the pixels along a fitted edge."""

from typing import NamedTuple

import numpy as np
from scipy import special
from scipy.spatial import KDTree

from ..arrays import (
    Bools,
    Bytes,
    Complexes,
    Floats,
    Int64s,
    Reals,
    ranges,
)
from ..masks.runs import Runs
from .contour import Contour
from .edge_fit import Edge
from .ribbon import across, colours_at
from .threads import Threads

_DOUBT = 400.0  # how far texture outweighs contrast, in trusting the curve over a pixel's colour
_NOISE = 5.0  # the variance of a flat colour
_TAILS = 2.6  # σ beyond which a blurred edge is within a level of 0 or 255
_SPILL = 2.0  # pixels inside a sharp edge from which on colours are left alone
_CHUNK = 50_000  # pixels


class Outline(NamedTuple):
    """What is needed to draw each point of an edge."""

    points: Complexes
    normals: Complexes
    blur: Reals
    reach: Reals  # pixels further off than this keep the mask's value
    front: Floats  # the colour just inside
    back: Floats  # and just outside
    trust: Reals  # 0 to 1: whether the two are so plain that a pixel's colour tells its alpha

    def chosen(self, which: Bools) -> "Outline":
        return Outline._make(column[which] for column in self)


def outline(pixels: Bytes, contour: Contour, edge: Edge) -> Outline:
    """Return a fitted edge together with the colours on both of its sides."""
    depths = (1.5 + 2 * edge.blur)[:, None] + np.arange(2)
    sides, texture = [], np.full(len(depths), _NOISE)
    for sign, room in ((-1, edge.inner), (1, edge.outer)):
        offsets = sign * np.minimum(depths, room[:, None] / 2)
        side = colours_at(pixels, across(edge.points, edge.normals, offsets))
        sides.append(contour.pooled(side[..., 0], 1))
        side -= contour.pooled(side[..., 1], 2)[..., None]
        texture += contour.pooled(np.einsum("nct,nct->n", side, side) / 2, 3)
    contrast = ((sides[0] - sides[1]) ** 2).sum(axis=1)
    trust = contrast / (contrast + _DOUBT * texture)
    reach = np.maximum(np.abs(edge.points - contour.points), _TAILS * edge.blur) + 2
    return Outline(edge.points, edge.normals, edge.blur, reach, sides[0], sides[1], trust)


def draw(result: Bytes, pixels: Bytes, edge: Outline, threads: Threads) -> None:
    """Put the edge into `result`, an RGBA image of the hard mask."""
    tree = KDTree(edge.points.view(float).reshape(-1, 2), balanced_tree=False, compact_nodes=False)
    band = around(edge.points, edge.reach, result.shape[:2])
    flat = ranges(band.starts, band.lengths * band.values)

    def paint(part: Int64s) -> None:
        y, x = np.divmod(part, result.shape[1])
        distance, point = tree.query(np.column_stack([x, y]))
        near = distance < edge.reach[point]
        x, y, distance, point = x[near], y[near], distance[near], point[near]
        offset = (edge.points[point] - (x + 1j * y)) * edge.normals[point].conj()
        # Beyond a corner, the nearest point is no longer straight ahead.
        depth = np.copysign(np.hypot(offset.real, (np.abs(offset.imag) - 0.6).clip(0)), offset.real)
        result[y, x] = _mixed(pixels[y, x, :3], depth.astype(np.float32), edge, point)

    threads.map(paint, np.array_split(flat, len(flat) // _CHUNK + 1))


def around(points: Complexes, reach: Reals | float, shape: tuple[int, ...]) -> Runs:
    """Return a mask of the squares that extend `reach` each way from the points."""
    tops, bottoms, lefts, rights = (
        np.ceil(middle + sign * reach).clip(0, limit).astype(np.int64)
        for middle, limit in ((points.imag, shape[0]), (points.real, shape[1]))
        for sign in (-1, 1)
    )
    heights = bottoms - tops
    rows = ranges(tops, heights) * shape[1]
    starts, ends = rows + lefts.repeat(heights), rows + rights.repeat(heights)
    return Runs.from_intervals((shape[0], shape[1]), starts, ends)


def _mixed(colours: Bytes, depth: Floats, edge: Outline, point: Int64s) -> Reals:
    """Return (n, 4) own colours and alpha for pixels `depth` inside the edge at its `point`."""
    front, back = edge.front.take(point, 0), edge.back.take(point, 0)
    blur, span, seen = edge.blur[point].astype(np.float32), front - back, colours - back
    alpha = _coverage(depth, blur)
    unmixed = np.einsum("nc,nc->n", seen, span) / (np.einsum("nc,nc->n", span, span) + 1e-3)
    near = (2 - np.abs(depth) / (0.5 + blur)).clip(0, 1)
    alpha += edge.trust[point] * near * (unmixed.clip(0, 1) - alpha)
    # Sharpening, fuzz and JPEG leave some of the background in the outermost opaque pixels.
    spill = (alpha - unmixed.clip(0, 1)).clip(0) * (_SPILL - depth / (1 + blur)).clip(0, 1)
    own = front + alpha[:, None] * (seen - (alpha - spill)[:, None] * span)
    return np.rint(np.column_stack([own, 255 * alpha])).clip(0, 255)


def _coverage(depth: Floats, blur: Reals) -> Floats:
    """Return the share of a pixel that lies inside an edge with a Gaussian `blur`."""
    alpha, soft = (depth + 0.5).clip(0, 1), blur > 0
    alpha[soft] += (blur[soft] / 0.4).clip(max=1) * (
        special.ndtr(depth[soft] / np.sqrt(blur[soft] ** 2 + 1 / 12)) - alpha[soft]
    )
    return alpha
