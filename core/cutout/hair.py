"""Telling the places where no curve, however blurred, describes the edge: hair, fur and fringes."""

import numpy as np

from ..arrays import Array
from .contour import Contour
from .edge_fit import Edge
from .ribbon import across, colours_at

# Chosen on the tuning set of tests/benchmarks/matting.py, and checked on photos.
_INSIDE, _NEAR, _FAR = (-5, -3), (1.5, 2.5, 4, 6), (16, 22, 28, 34)  # pixels from the edge
_FAINT = 400.0  # a squared contrast that is too low for strands to be seen
_RAGGED = 0.048  # the product of the curve's misfit, the mask's lumps and the ratio of streaks
_STRANDS = 3.0, 0.02  # streaks beside the edge: times those further off, and the least


def hairy(pixels: Array, contour: Contour, edge: Edge, scale: float) -> Array:
    """For each point, whether its edge is ragged or has strands against a plain background."""
    wider = round(np.log2(scale))

    def pooled(values: Array, levels: int) -> Array:
        return contour.pooled(values, levels + wider)

    line = pooled(edge.points, 3)
    normals, offsets = contour.normals(pooled(line, 3)), np.array([*_INSIDE, *_NEAR, *_FAR]) * scale
    places = across(line, normals, offsets + 2 * np.sign(offsets) * edge.blur[:, None])
    inner, outer = np.split(colours_at(pixels, places), [len(_INSIDE)], 2)
    # Streaks: how much the background flickers towards the object's colour, along the edge.
    way = pooled(inner.mean(axis=2), 3)[..., None] - pooled(outer, 4)
    flicker = np.abs(np.einsum("nct,nct->nt", outer - pooled(outer, 2), way))
    flicker /= np.einsum("nct,nct->nt", way, way) + _FAINT
    near, far = np.split(pooled(flicker.clip(max=0.3), 6), [len(_NEAR)], 1)
    near, far = near.mean(axis=1), np.sort(far)[:, :2].mean(axis=1)  # long hair reaches some

    misfit = (np.abs(edge.misfit) / (scale + edge.blur)).clip(max=1.5)
    lumps = np.abs(((contour.points - pooled(contour.points, 3)) * normals.conj()).real)
    lumps = (lumps / scale - 0.5).clip(0, 1)  # a staircase keeps within half a pixel
    ragged = (pooled(misfit, 6) + 0.1) * (pooled(lumps, 6) + 0.02) * (near + 0.01) / (far + 0.01)
    signs = (ragged > _RAGGED) | (near > _STRANDS[0] * far + _STRANDS[1])
    return pooled(signs.astype(np.float32), 7) > 0.5  # a few lumps are no hair
