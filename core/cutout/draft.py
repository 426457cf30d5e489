"""The coarse network's matte, which it makes from the whole object at a reduced size."""

import math
from typing import NamedTuple

import numpy as np
from PIL import Image
from scipy import ndimage

from ..arrays import Bools, Box, Bytes, Floats
from ..masks.runs import Runs
from . import network
from .features import coarse_features, foreign
from .planes import dilated, dot, enlarged, eroded, filled, reduced

# Lengths are in the reduced picture's pixels.
_SIDE = 560  # about how large the object is there
_CONTEXT = 40  # round the mask and the brush, so strands are followed this far at most
_ALL_ROUND = 16  # each side of the outline, which soft edges treat as brushed
_OUTLINE = 20  # how deep into the mask the brush is held back
_HELD = 0.75  # and by how much
_UNLIKE = 0.06  # unless its colour is this near to the background's
_RIM = 3  # each side of the outline, within which any edge may move
_STRETCH = 32  # the σ over which the outline is judged to be hairy
_HAIRY = 0.19, 0.25  # mean changes of alpha in the rim, over which it goes from plain to hairy
_FAINT = 0.1  # alpha that connects nothing


class Draft(NamedTuple):
    """The colours, mask and alpha of a `box` of the image, `zoom` times smaller."""

    box: Box
    zoom: int
    colours: Floats
    mask: Floats
    alpha: Floats
    doubted: Bools  # under the refine brush, or along a soft outline


def draft(pixels: Bytes, mask: Runs, brushed: Runs, *, soft: bool) -> Draft:
    """Run the network. It distrusts the mask where that is `brushed`, and all round if `soft`."""
    extent = mask.over(brushed).box
    zoom = max(round(math.sqrt(math.prod(extent.shape)) / _SIDE), 1)
    box = extent.grown(_CONTEXT * zoom, mask.shape)
    colours = shrunk(pixels[box.slices][..., :3], zoom)
    (inside,) = shrunk(255 * mask.crop(box, dtype=np.uint8), zoom)
    (doubted,) = shrunk(255 * brushed.crop(box, dtype=np.uint8), zoom)
    if soft:
        doubted[dilated(inside > 0, _ALL_ROUND) & dilated(inside < 1, _ALL_ROUND)] = 1
    if doubted.any():
        doubted *= 1 - _HELD * _own_colours(colours, inside)
    # The network overlooks a brushed part of a colour that is new to it, unless the mask holds it.
    seeds = (doubted == 1) & foreign(colours, inside, doubted) if brushed else False
    features = coarse_features(colours, np.maximum(inside, seeds), doubted)
    output = network.network("coarse", network.WEIGHTS_FILE)(features[:, None])[:, 0]
    alpha = network.coarse_alpha(features, output).clip(0, 1)
    alpha = np.maximum(alpha, _solid(alpha, inside) * (doubted == 0))
    # Flecks that hang on nothing, and holes that open to nowhere, are kept only under the brush.
    alpha *= _attached(alpha, (inside > 0) | (doubted > 0))
    alpha[~_attached(1 - alpha, (inside < 1) | (doubted > 0))] = 1
    return Draft(box, zoom, colours, inside, alpha, doubted > 0)


def shrunk(picture: Bytes, zoom: int) -> Floats:
    """Return a picture's channels as planes from 0 to 1, reduced and padded for the network."""
    planes = np.array(Image.fromarray(picture).reduce(zoom).split())
    padding = [(0, 0), *((0, -side % network.GRID) for side in planes.shape[1:])]
    return np.pad(planes, padding, "edge") / np.float32(255)


def _own_colours(colours: Floats, mask: Floats) -> Floats:
    """Return 1 where the mask's outer part has other colours than the background beside it.

    The mask keeps a say there, or the brush would take hair that is like some farther background.
    """
    unlike = colours - filled(colours, eroded(1 - mask, _RIM))
    return mask * dilated(mask < 1, _OUTLINE) * dilated(dot(unlike, unlike) > _UNLIKE**2, 1)


def _solid(alpha: Floats, mask: Floats) -> Floats:
    """Return the least alpha that each pixel may have: 1 behind a plain outline, and 0 in hair.

    Without it, a highlight or a stripe in the background's colour would become a crack.
    """
    core = eroded(mask, _RIM)
    rim = dilated(mask, _RIM) - core
    sums = reduced(np.stack([np.abs(alpha - mask) * rim, rim]), 8)
    change, area = ndimage.gaussian_filter(sums, _STRETCH / 8, axes=(1, 2))
    (nearest,) = filled((change / (area + 1e-6))[None], sums[1])
    return core * enlarged(np.interp(nearest, _HAIRY, (1, 0)).astype(np.float32), 8)


def _attached(alpha: Floats, anchors: Bools) -> Bools:
    """Return the surroundings of those parts of `alpha` that hold one of the `anchors`."""
    labels, count = ndimage.label(dilated(alpha > _FAINT, 2))
    kept = np.zeros(count + 1, bool)
    kept[labels[anchors & (alpha > _FAINT)]] = True
    return kept.take(labels)
