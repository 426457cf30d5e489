"""Two cues that tell an object from its surroundings: how each moves, and each one's colours."""

import math

import numpy as np
from scipy import ndimage

from ...arrays import Floats, Int64s
from ...image.blur import blur
from .flow import warped

_SPARSE = np.s_[..., ::4, ::4]  # the pixels to which a motion is fitted, one for each patch
_ROUNDS = 4  # of reweighting in that fit
_NOISE = 4.0  # a squared colour difference that counts as none
_BINS, _TEXTURES = 16, 4  # along each axis of colour, and of texture
_LOWEST, _WIDTHS = (-10, -40, -40), (7.5, 5, 5)  # of the bins of lightness and the two chromas
_RARE = 1e-4  # the share of pixels that each bin starts with
_LEARNING = 0.1  # the weight of each page in the histogram of the surroundings


def common_motion(
    now: Floats, before: Floats, flow: Floats, inside: Floats, outside: Floats
) -> Floats:
    """Return (h, w) log-odds that each pixel moves with the object, and not its surroundings.

    One affine motion is fitted to the `flow` of each, with the pixels' weights `inside` and
    `outside`. The odds compare how well the two turn the (C, h, w) colours `before` into `now`,
    so they are even where the page is flat or the object is at rest.
    """
    own, other = (
        blur(((now - warped(before, _affine(flow, weights))) ** 2).sum(axis=0)[None], 1.5)[0]
        for weights in (inside, outside)
    )
    return np.log((other + _NOISE) / (own + _NOISE))


def _affine(flow: Floats, weights: Floats) -> Floats:
    """Return the affine (2, h, w) flow that most pixels of `flow` follow, ignoring the others."""
    basis = np.stack([np.ones_like(weights), *np.indices(weights.shape, np.float32) / 100])
    terms, offsets = basis[_SPARSE].reshape(3, -1), flow[_SPARSE].reshape(2, -1)
    given, fit = weights[_SPARSE].ravel().astype(np.float64) + 1e-9, np.zeros((2, 3))
    fit[:, 0] = [np.quantile(each, 0.5, weights=given, method="inverted_cdf") for each in offsets]
    for _ in range(_ROUNDS):
        weighted = terms * given / (1 + ((offsets - fit @ terms) ** 2).sum(axis=0))
        ridge = 1e-5 * weighted[0].sum() * np.diag([0, 1, 1])  # for an object of few pixels
        fit = np.linalg.solve(weighted @ terms.T + ridge, weighted @ offsets.T).T
    return np.tensordot(fit.astype(np.float32), basis, 1)


class Palette:
    """Histograms of colour and texture: the object's on the key page, and its surroundings' lately.

    The object's is never updated, so a mistake on one page cannot teach it.
    """

    def __init__(self, appearance: Floats, share: Floats) -> None:
        """Take the key page's (h, w, C + 1) colour and texture, and the object's (h, w) share."""
        self._shape = (_BINS,) * (appearance.shape[2] - 1) + (_TEXTURES,)
        bins = self._bins(appearance)
        self._object, self._around = self._counts(bins, share), self._counts(bins, 1 - share)

    def odds(self, appearance: Floats, outside: Floats) -> Floats:
        """Return (h, w) log-odds of the object, and learn the pixels that weigh as `outside` it."""
        bins = self._bins(appearance)
        around = self._counts(bins, outside)
        ratios = (self._object + _RARE) / ((self._around + around) / 2 + _RARE)
        self._around += _LEARNING * (around - self._around)
        return np.log(ratios)[bins]

    def _bins(self, appearance: Floats) -> Int64s:
        *colours, texture = np.moveaxis(appearance, 2, 0)
        axes = zip(colours, _LOWEST, _WIDTHS, strict=False)
        indices = [*((plane - low) / width for plane, low, width in axes), np.log2(1 + texture / 2)]
        return np.ravel_multi_index([each.astype(int) for each in indices], self._shape, "clip")

    def _counts(self, bins: Int64s, weights: Floats) -> Floats:
        counts = np.bincount(bins.ravel(), weights.ravel(), math.prod(self._shape))
        shares = (counts / (counts.sum() + 1e-9)).astype(np.float32).reshape(self._shape)
        return ndimage.gaussian_filter(shares, 0.5, radius=1).ravel()
