"""Turning the classifier's probabilities into scores that also heed each pixel's surroundings."""

import numpy as np
from PIL import Image

from ..arrays import Doubles, Floats
from ..cut.pixels import best_labels
from ..image.blur import blur
from .outline import border_evidence

_REDUCTION = 4  # the guided filter's coefficients are smooth, so they are found on a reduced copy
_GUIDED_SIGMA = 8.0  # pixels
_GUIDED_EPSILON = 0.05  # a variance of the guide: fainter edges are smoothed over
# These two weigh against the pixel's own vote. They were tuned as in docs/methods/everywhere.md.
_GUIDED_WEIGHT = 0.7
_PRIOR_WEIGHT = 0.17
_LEAST_SHARE = 1e-3
_RIDGE = 0.3  # of the mean variance of the steps in colour, added to that in each channel
_TINY = 1e-6  # of the image's range: the rounding of float32


def class_prior(sample: Floats) -> Floats:
    """Return each class's log-prior, from (n, classes) probabilities of a `sample` of the image.

    Trees learn the classes in equal numbers, so without it a rare class would take too much.
    """
    shares = np.bincount(sample.argmax(axis=1), minlength=sample.shape[1]) / len(sample)
    return (_PRIOR_WEIGHT * np.log(shares + _LEAST_SHARE)).astype(np.float32)


def guide_axis(steps: Doubles, changes: Floats) -> Doubles:
    """Return the weights of the channels whose sum steps by about 1 where the class changes.

    It takes the (n, channels) `steps` in colour between pairs of nearby pixels, and their
    (n, classes) `changes` in probability. The spread of the whole image would be no measure of an
    edge: uneven light or a black surround makes it many times that of a faint line.
    """
    units = np.abs(steps).mean(axis=0) + _TINY
    lengths = np.linalg.norm(steps / units, axis=1, keepdims=True)
    directions = steps / units / (lengths + np.median(lengths) + _TINY)
    scatter = directions.T @ directions
    scatter += np.eye(len(scatter)) * (_RIDGE * scatter.diagonal().mean() + _TINY)
    axis = np.linalg.solve(scatter, np.linalg.svd(changes.T @ directions, False)[2][0]) / units
    axis /= np.linalg.norm(axis)
    sizes = np.abs(steps @ axis)
    order = np.argsort(sizes)
    weights = (np.square(changes).sum(axis=1)[order] + _TINY).cumsum()
    median = sizes[order[np.searchsorted(weights, weights[-1] / 2)]]
    return np.asarray(axis / (max(median, _LEAST_SHARE * sizes.max()) + _TINY))


def in_context(
    probability: Floats, guide: Floats, prior: Floats, step: int, refined: bool
) -> Floats:
    """Return (classes, h, w) scores from each pixel's `probability`, its surroundings and `prior`.

    `guide` is the (h, w) image along `guide_axis`, on the same grid, whose pixels are `step` apart.
    Smoothing decides which regions there are. It would also shrink small and thin ones, so if
    `refined`, the evidence of `border_evidence` takes its place along their borders.
    """
    smoothed = _GUIDED_WEIGHT * _guided(probability, guide, step)
    scores = probability + smoothed + prior[:, None, None]
    if refined:
        band, evidence, nearness = border_evidence(best_labels(scores)[0], len(scores), guide)
        for own, its_evidence, its_smoothed in zip(scores, evidence, smoothed, strict=True):
            own.reshape(-1)[band] += its_evidence - nearness * its_smoothed.take(band)
    return scores


def _guided(probability: Floats, guide: Floats, step: int) -> Floats:
    """Smooth `probability` up to the edges of `guide`, by the guided filter of He, Sun and Tang."""
    factor, planes = max(_REDUCTION // step, 1), probability[1:]  # the first class has the rest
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
    others = [a * guide + b for a, b in zip(enlarged, enlarged[len(planes) :], strict=False)]
    return np.stack([1 - np.sum(others, axis=0), *others])
