"""What the matting networks see: colours, and the alpha that they imply.

A pixel's colour is a mix, C = αF + (1 − α)B, of the object's colour F and the background's B. A
small network cannot divide, so it is handed estimates of F and B and the α that follows from them.
Colours are (3, ...) and run from 0 to 1. The weights must be fitted again after any change here.
"""

import numpy as np
from scipy import ndimage

from ..arrays import Bools, Floats
from .planes import dot, enlarged, eroded, filled, reduced

PLANES = 16  # that each network takes
_NEAR, _FAR = 1, 3  # cells of 2 and of 4 pixels that are left out each side of the mask's edge
_DOUBTFUL = 1e-4  # the weight of other pixels, which count only where nothing better is near
_BINS = 32  # of the colour histograms, along each channel
_RARE = -0.2  # a scaled likelihood: that of one pixel in 15,000
_LINE, _STANDING_OUT = 7, 0.2  # a thin part differs by this much from the mean over this width
_FAINT = 0.02  # a difference of colours that noise could make


def coarse_features(colours: Floats, mask: Floats, brushed: Floats) -> Floats:
    """Return the (PLANES, H, W) input of the coarse network. H and W are multiples of 4.

    `mask` and `brushed` hold each pixel's share under the mask and under the refine brush.
    """
    half = reduced(np.concatenate([colours, mask[None], brushed[None]]), 2)
    quarter = reduced(half, 2)
    near_weights = _sure(half[3], _NEAR, 1)
    far_weights = _sure(quarter[3], _FAR, 1 - quarter[4])
    near_front, near_back = (enlarged(filled(half[:3], each), 2) for each in near_weights)
    far_front, far_back = (enlarged(filled(quarter[:3], each), 4) for each in far_weights)
    near_share, near_misfit, near_contrast = _unmixed(colours, near_front, near_back)
    far_share, _, far_contrast = _unmixed(colours, far_front, far_back)
    from_front, from_back = colours - far_front, colours - far_back
    depth = enlarged(ndimage.gaussian_filter(quarter[3], 4), 4)
    return np.stack(
        [
            near_share - 0.5,
            far_share - 0.5,
            near_misfit,
            _level(near_contrast),
            _level(np.sqrt(dot(from_back, from_back))),
            *from_front / (far_contrast / 2 + 0.06),
            *from_back / (far_contrast / 2 + 0.06),
            *_likelihoods(colours, near_weights * (1.01 - half[4])),
            2 * mask - 1,
            2 * depth - 1,
            brushed,
        ]
    )


def foreign(colours: Floats, mask: Floats, brushed: Floats) -> Bools:
    """Return the pixels that stand out in a colour which the unbrushed background lacks."""
    weights = reduced((1 - mask) * (1 - brushed + _DOUBTFUL), 2)
    (likelihood,) = _likelihoods(colours, weights[None])
    detail = colours - ndimage.uniform_filter(colours, _LINE, axes=(1, 2))
    return (likelihood < _RARE) & (dot(detail, detail) > _STANDING_OUT**2)


def sides(colours: Floats, alpha: Floats) -> tuple[Floats, Floats]:
    """Return the colours of the object and of the background at every pixel, given its alpha."""
    back = filled(colours, np.square((1 - 5 * alpha).clip(_DOUBTFUL)))
    own = back + (colours - back) / alpha.clip(0.1)
    return filled(own.clip(0, 1), np.square(np.square(alpha)) / 2), back


def fine_features(colours: Floats, mask: Floats, guess: Floats) -> Floats:
    """Return the (PLANES, ...) input of the fine network.

    `guess` holds the two `sides` and then the coarse network's alpha, enlarged to full size.
    """
    front, back, alpha = guess[:3], guess[3:6], guess[6]
    share, misfit, contrast = _unmixed(colours, front, back)
    from_front, from_back = colours - front, colours - back
    return np.stack(
        [
            alpha,
            share - alpha,
            4 * alpha * (1 - alpha),
            2 * share - 1,
            misfit,
            _level(contrast),
            _level(np.sqrt(dot(from_front, from_front))),
            _level(np.sqrt(dot(from_back, from_back))),
            *from_front / (contrast / 2 + 0.06),
            *from_back / (contrast / 2 + 0.06),
            2 * mask - 1,
            np.ones_like(mask),  # tells the tile from the zeros that a convolution pads it with
        ]
    )


def _sure(mask: Floats, margin: int, trust: Floats | float) -> Floats:
    """Return (2, H, W) weights of the pixels that show the object, and the background, alone."""
    both = np.stack([mask, 1 - mask])
    return eroded(both, margin) ** 2 * trust + _DOUBTFUL * both


def _unmixed(colours: Floats, front: Floats, back: Floats) -> tuple[Floats, Floats, Floats]:
    """Return the share of `front` in the nearest mix, how far off that is, and the contrast."""
    seen, span = colours - back, front - back
    squared = dot(span, span)
    share = (dot(seen, span) + _FAINT**2 / 2) / (squared + _FAINT**2)
    rest = seen - share.clip(0, 1) * span
    return share.clip(-0.5, 1.5), _level(np.sqrt(dot(rest, rest))), np.sqrt(squared)


def _level(distance: Floats) -> Floats:
    """Return a distance between colours on a logarithmic scale, from about −1 to 1."""
    return 0.5 * np.log(distance + _FAINT / 2) + 1.2


def _likelihoods(colours: Floats, weights: Floats) -> Floats:
    """Return how common each pixel's colour is on each side, as (sides, H, W) scaled logarithms.

    `weights` has a plane for each side, at half the size. Bins are finer among dark colours.
    """
    red, green, blue = (np.sqrt(colours) * (_BINS - 0.01)).astype(np.int32)
    bins = (red * _BINS + green) * _BINS + blue
    counts = np.stack([np.bincount(bins[::2, ::2].ravel(), w.ravel(), _BINS**3) for w in weights])
    shares = (counts / (counts.sum(axis=1, keepdims=True) + 1e-9)).astype(np.float32)
    shares = ndimage.gaussian_filter(shares.reshape(-1, *[_BINS] * 3), 0.6, axes=(1, 2, 3))
    return (0.25 * np.log(shares.reshape(-1, _BINS**3) + 1e-6) + 2.2).take(bins, axis=1)
