"""Telling the places where no curve, however blurred, describes the edge: hair, fur and fringes."""

import numpy as np

from ..arrays import Array
from .contour import Contour
from .edge_fit import Edge
from .ribbon import across, colours_at

# Chosen on the tuning set of tests/benchmarks/matting.py, and checked on photos.
_INSIDE, _NEAR, _FAR = (-5, -3), (1.5, 2.5, 4, 6), (16, 22, 28, 34)  # pixels from the edge
_LEVELS = 6  # evidence is pooled over 2**6 points each way
_FAINT = 400.0  # a squared contrast that is too low for strands to be seen
_RAGGED = 0.045  # the product of the curve's misfit and the mask's lumps, in pixels
_STRANDS = 3.0, 0.02  # streaks beside the edge: times those further off, and the least


def hairy(pixels: Array, contour: Contour, edge: Edge, scale: float) -> Array:
    """For each point, whether its edge is ragged or has strands against a plain background."""
    line = contour.pooled(edge.points, 3)
    normals = contour.normals(contour.pooled(line, 3))
    near, far = _streaks(pixels, contour, line, normals, edge.blur, scale)
    misfit = (np.abs(edge.misfit) / (1 + edge.blur)).clip(max=1.5)
    lumps = (contour.points - contour.pooled(contour.points, 3)) * normals.conj()
    lumps = (np.abs(lumps.real) - 0.5).clip(0, 1)  # a staircase keeps within half a pixel
    ragged = (contour.pooled(misfit, _LEVELS) + 0.1) * (contour.pooled(lumps, _LEVELS) + 0.02)
    ragged *= np.sqrt((near + 0.01) / (far + 0.01))
    signs = (ragged > _RAGGED) | (near > _STRANDS[0] * far + _STRANDS[1])
    return contour.pooled(signs.astype(np.float32), _LEVELS + 1) > 0.5  # a few lumps are no hair


def _streaks(
    pixels: Array, contour: Contour, line: Array, normals: Array, blur: Array, scale: float
) -> tuple[Array, Array]:
    """How much the background flickers towards the object's colour, near the edge and far off."""
    offsets = np.array([*_INSIDE, *_NEAR, *_FAR]) * scale
    offsets = offsets + 2 * np.sign(offsets) * blur[:, None]
    inner, outer = np.split(colours_at(pixels, across(line, normals, offsets)), [len(_INSIDE)], 2)
    way = contour.pooled(inner.mean(axis=2), 3)[..., None] - contour.pooled(outer, 4)
    flicker = np.abs(np.einsum("nct,nct->nt", outer - contour.pooled(outer, 2), way))
    flicker /= np.einsum("nct,nct->nt", way, way) + _FAINT
    near, far = np.split(contour.pooled(flicker.clip(max=0.3), _LEVELS), [len(_NEAR)], 1)
    return near.mean(axis=1), np.sort(far)[:, :2].mean(axis=1)  # long hair reaches some of these
