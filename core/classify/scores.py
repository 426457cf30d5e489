"""Taking examples from one image at one scale, and scoring each class at its pixels."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from ..arrays import Box, Floats, Integers
from ..masks.runs import Runs
from .classifier import Classifier
from .context import class_prior, guide_axis, in_context
from .examples import Examples, FeatureRows, marked_pixels
from .features import PixelFeatures, Responses
from .probe import map_rows
from .scaling import Scaling

_SAMPLE = 1536  # pairs of pixels, at most, that stand for the whole image
_PAIR_DISTANCE = 4  # pixels between the two of a pair, enough to span a blurred edge
_SAMPLE_PATCHES = 8  # along each side of a large image, whose features are not at hand
_SAMPLE_PATCH = 96  # pixels
_CHUNK = 4000  # pixels whose features fit in a processor's cache; at a power of 2 they collide
_AGREEMENT = 0.35  # neighbours whose probabilities differ by less settle the pixels between them
_GRAINS = 4  # times the image's median fine detail, by which a pixel stands out
_PROBE_SHARE = 0.5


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
        """The features of random pixels that hold data, and then of one close to each of them."""
        random, shape = np.random.default_rng(0), np.array(self.features.shape)[:, None]
        places = random.random((2, 4 * _SAMPLE)) * shape
        if not self.features.is_held:
            pitch = shape / _SAMPLE_PATCHES
            middles = (places // pitch + 0.5) * pitch
            places = middles + (places - middles) * np.minimum(_SAMPLE_PATCH / pitch, 1)
        ys, xs = places.astype(np.int64)
        hidden = self._transparent.at((ys * self._transparent.shape[1] + xs) << self.features.base)
        chosen = np.flatnonzero(hidden == hidden.min())[:_SAMPLE]
        pixels = np.array([ys[chosen], xs[chosen]])
        angles = random.uniform(0, 2 * np.pi, len(chosen))
        moves = np.rint(_PAIR_DISTANCE * np.array([np.sin(angles), np.cos(angles)]))
        return self._rows(
            *np.hstack([pixels, (pixels + moves.astype(np.int64)).clip(0, shape - 1)])
        )

    @cached_property
    def scaling(self) -> Scaling:
        """The ranges of the features over this image."""
        return Scaling.of(self.sample.features)

    def _rows(self, ys: Integers, xs: Integers) -> FeatureRows:
        return FeatureRows(
            self.features.rows(ys, xs), map_rows(self.maps, ys, xs, self.features.shape)
        )


class ClassScores:
    """Applies one classifier to one image."""

    def __init__(self, image: ImageFeatures, classifier: Classifier) -> None:
        self._image, self._classes = image, len(classifier.labels)
        self._trees, self._colours = classifier.adapted(image.scaling)
        self._probe = classifier.probe if image.maps else None
        self._scores = [self._probe.scores(image.maps)] if self._probe else []
        features, embedding = image.sample
        shares = self._shares(features)
        if self._probe:
            shares = _mixed(shares, embedding @ self._probe.weights + self._probe.bias)
        # On an image unlike those that taught them, the trees under-select rare classes already.
        self._prior = class_prior(shares) * classifier.familiarity(image.scaling)
        colours = image.features.layout.colours(features)
        self._axis = guide_axis(*(np.subtract(*np.split(each, 2)) for each in (colours, shares)))
        self._level = float(colours.mean(axis=0) @ self._axis)

    def scores(self, box: Box, step: int, refined: bool) -> tuple[Floats, Floats]:
        """Score every `step`th pixel of `box`, with the borders placed exactly if `refined`.

        Returns the (classes, h, w) scores and the (h, w) guide for their smoothing, which is a sum
        of the channels that steps by about 1 where the class changes.
        """
        responses, grain = self._image.features.responses(box), self._image.scaling.grain
        brightness = np.ascontiguousarray(responses.brightness(box)[::step, ::step])
        guide = self._image.features.along(self._axis, box, step) - self._level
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
        return in_context(probability, guide, self._prior, step, refined), guide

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


def _mixed(shares: Floats, scores: Floats) -> Floats:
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
