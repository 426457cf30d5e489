"""Taking examples from one image at one scale, and scoring each class at its pixels."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from ..arrays import Box, Doubles, Floats, Integers, Reals
from ..masks.runs import Runs
from .classifier import Classifier
from .context import class_prior, in_context, separating_axis
from .examples import Examples, FeatureRows, Scaling, marked_pixels
from .features import PixelFeatures, Responses
from .filters import SHARP, SMOOTH
from .probe import map_rows

_SAMPLE = 2048  # pixels, at most, that stand for the whole image
_SAMPLE_PATCHES = 8  # along each side of a large image, whose features are not at hand
_SAMPLE_PATCH = 96  # pixels
_CHUNK = 4000  # pixels whose features fit in a processor's cache; at a power of 2 they collide
_AGREEMENT = 0.35  # neighbours whose probabilities differ by less settle the pixels between them
_GRAINS = 4  # times the image's median fine detail, by which a pixel stands out
_PROBE_SHARE = 0.5
_FLAT = 1e-6  # of the image's range: the rounding of float32


class ImageFeatures:
    """What the classifier sees of one image: filter responses, and any assist model's `maps`."""

    def __init__(self, features: PixelFeatures, maps: Sequence[Floats], transparent: Runs) -> None:
        self.features, self.maps, self._transparent = features, maps, transparent

    def examples(self, marks: Runs) -> Examples:
        """Return training examples from the pixels under full-size `marks`."""
        ys, xs, labels = marked_pixels(marks.unless(self._transparent))
        base = self.features.base
        rows = self._rows(ys >> base, xs >> base)
        return Examples(rows, labels, self.scaling, self.sample, self.features.channels, base)

    @cached_property
    def sample(self) -> FeatureRows:
        """The features of a random sample of the pixels that hold data."""
        random, shape = np.random.default_rng(0), np.array(self.features.shape)[:, None]
        places = random.random((2, 4 * _SAMPLE)) * shape
        if not self.features.is_held:
            pitch = shape / _SAMPLE_PATCHES
            middles = (places // pitch + 0.5) * pitch
            places = middles + (places - middles) * np.minimum(_SAMPLE_PATCH / pitch, 1)
        ys, xs = places.astype(np.int64)
        hidden = self._transparent.at((ys * self._transparent.shape[1] + xs) << self.features.base)
        chosen = np.flatnonzero(hidden == hidden.min())[:_SAMPLE]
        return self._rows(ys[chosen], xs[chosen])

    @cached_property
    def scaling(self) -> Scaling:
        return Scaling.of(self.sample.features, self.features.unit)

    def _rows(self, ys: Integers, xs: Integers) -> FeatureRows:
        return FeatureRows(
            self.features.rows(ys, xs), map_rows(self.maps, ys, xs, self.features.shape)
        )


class ClassScores:
    """Applies one classifier to one image."""

    def __init__(self, image: ImageFeatures, classifier: Classifier) -> None:
        self._image, self._classes = image, len(classifier.labels)
        self._trees = classifier.trees_for(image.scaling)
        self._probe = classifier.probe if image.maps else None
        self._scores = [self._probe.scores(image.maps)] if self._probe else []
        self._colours = classifier.colours if classifier.training_share(image.scaling) else None
        features, embedding = image.sample
        shares = self._shares(features)
        if self._probe:
            shares = _mixed(shares, embedding @ self._probe.weights + self._probe.bias)
        # On an image that they were not taught on, the trees under-select rare classes already.
        self._prior = class_prior(shares.T) * classifier.training_share(image.scaling)
        self._axis: Doubles | None = None
        self._levels = features[:, SMOOTH]
        if image.features.channels > 1:
            colours = image.features.layout.colours(features)
            self._axis = separating_axis(colours, shares)
            self._levels = (colours @ self._axis).astype(np.float32)

    def scores(self, box: Box, step: int) -> tuple[Floats, Floats]:
        """Score every `step`th pixel of `box`.

        Returns the (classes, h, w) scores and the (h, w) guide for their smoothing, which is the
        image projected on the colour axis that separates the classes, and standardised.
        """
        responses, levels = self._image.features.responses(box), self._image.sample.features
        brightness = np.ascontiguousarray(responses.brightness(box)[::step, ::step])
        features, axis = self._image.features, self._axis
        guide = brightness if axis is None else features.along(axis, box, step)
        guide = (guide - self._levels.mean()) / (self._levels.std() + _FLAT)
        grain = np.median(np.abs(levels[:, SHARP] - levels[:, SMOOTH]))
        # Every second pixel is classified. So are those between whose neighbours disagree, or
        # which stand out from them, as a line one pixel wide does.
        ys, xs = np.arange(box.top, box.bottom, step), np.arange(box.left, box.right, step)
        down, across = ys[::2], xs[::2]
        coarse = self._at(responses, down.repeat(len(across)), np.tile(across, len(down)))
        least, most = _bounds(coarse.T.reshape(-1, len(down), len(across)), guide.shape)
        (darkest,), (brightest,) = _bounds(brightness[None, ::2, ::2], guide.shape)
        standing_out = np.maximum(darkest - brightness, brightness - brightest) > _GRAINS * grain
        doubtful = standing_out | ((most - least).max(axis=0) > _AGREEMENT)
        rows, columns = np.divmod(np.flatnonzero(doubtful), len(xs))
        probability = (least + most) / 2
        probability[:, rows, columns] = self._at(responses, ys[rows], xs[columns]).T
        return in_context(probability, guide, self._prior, step), guide

    def _shares(self, rows: Floats) -> Floats:
        """Return the (n, classes) votes of the trees and the colour model on (n, features) rows."""
        shares, model = self._trees.shares(rows, self._classes), self._colours
        if model and model.share:
            by_colour = model.probabilities(self._image.features.layout.colours(rows))
            shares += model.share * (by_colour - shares)
        return shares

    def _at(self, responses: Responses, ys: Integers, xs: Integers) -> Floats:
        """Return the (n, classes) probabilities of pixels that lie within `responses`."""
        shares = np.empty((self._classes, len(ys)), np.float32).T
        for start in range(0, len(ys), _CHUNK):
            part = slice(start, start + _CHUNK)
            shares[part] = self._shares(responses.rows(ys[part], xs[part]))
        if self._probe:
            shares = _mixed(shares, map_rows(self._scores, ys, xs, self._image.features.shape))
        return shares


def _mixed(shares: Floats, scores: Reals) -> Reals:
    """Blend the trees' `shares` of the vote with the probe's `scores`."""
    return (1 - _PROBE_SHARE) * shares + _PROBE_SHARE * scores.clip(0, 1)


def _bounds(planes: Floats, shape: tuple[int, ...]) -> list[Floats]:
    """Return the minimum and maximum of each pixel's nearest samples, as two (n, *shape) arrays.

    The samples are (n, h, w) `planes` of every second pixel of every second row.
    """
    count, height, width = planes.shape
    planes, bounds = np.pad(planes, ((0, 0), (0, 1), (0, 1)), "edge"), []
    for choose in (np.minimum, np.maximum):
        bound = np.empty((count, 2 * height + 1, 2 * width + 1), planes.dtype)
        bound[:, ::2, ::2] = planes
        bound[:, ::2, 1::2] = choose(planes[:, :, :-1], planes[:, :, 1:])
        choose(bound[:, :-2:2], bound[:, 2::2], out=bound[:, 1::2])
        bounds.append(bound[:, : shape[0], : shape[1]])
    return bounds
