"""Turning the classifier's probabilities into scores that also heed each pixel's surroundings."""

import numpy as np
from PIL import Image

from ..arrays import Doubles, Floats, Reals
from ..image.blur import blur

_REDUCTION = 4  # the guided filter's coefficients are smooth, so they are found on a reduced copy
_GUIDED_SIGMA = 8.0  # pixels
_GUIDED_EPSILON = 0.05  # of the image's variance: fainter edges are smoothed over
# These two weigh against the pixel's own probability, and were tuned on the sets of
# docs/everywhere.md.
_GUIDED_WEIGHT = 1.2
_PRIOR_WEIGHT = 0.13
_LEAST_SHARE = 1e-3


def class_prior(sample: Reals) -> Floats:
    """Return each class's log-prior, from (classes, n) probabilities of a `sample` of the image.

    Trees learn the classes in equal numbers, so without it a rare class would take too much.
    """
    shares = np.bincount(sample.argmax(axis=0), minlength=len(sample)) / sample.shape[1]
    return (_PRIOR_WEIGHT * np.log(shares + _LEAST_SHARE)).astype(np.float32)


def separating_axis(colours: Doubles, shares: Reals) -> Doubles:
    """Find the direction among the channels in which the classes' mean colours differ most.

    It takes (n, channels) `colours` and (n, classes) probabilities. Brightness alone would miss an
    edge between two hues.
    """
    offsets = shares.T @ (colours - colours.mean(axis=0))
    offsets /= np.sqrt(shares.sum(axis=0) + 1)[:, None]
    return np.asarray(np.linalg.svd(offsets, full_matrices=False)[2][0])


def in_context(probability: Floats, guide: Floats, prior: Floats, step: int) -> Floats:
    """Return scores: the (classes, h, w) `probability`, its guided filtering and `prior`, added.

    `guide` is the standardised (h, w) image on the same grid, whose pixels are `step` apart.
    """
    return probability + _GUIDED_WEIGHT * _guided(probability, guide, step) + prior[:, None, None]


def _guided(planes: Floats, guide: Floats, step: int) -> Floats:
    """Smooth `planes` up to the edges of `guide`, by the guided filter of He, Sun and Tang."""
    factor = max(_REDUCTION // step, 1)
    sigma = _GUIDED_SIGMA / (factor * step)
    products = guide, guide * guide, *planes, *(planes * guide)
    reduced = [np.asarray(Image.fromarray(each).reduce(factor)) for each in products]
    means = blur(np.stack(reduced), sigma)
    level, power, mean, cross = means[0], means[1], *np.split(means[2:], 2)
    slope = (cross - level * mean) / (np.maximum(power - level * level, 0) + _GUIDED_EPSILON)
    size, corners = guide.shape[::-1], (0, 0, guide.shape[1] / factor, guide.shape[0] / factor)
    enlarged = [
        np.asarray(Image.fromarray(each).resize(size, Image.Resampling.BILINEAR, corners))
        for each in blur(np.concatenate([slope, mean - slope * level]), sigma)
    ]
    return np.stack(
        [a * guide + b for a, b in zip(enlarged, enlarged[len(planes) :], strict=False)]
    )
