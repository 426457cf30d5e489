"""Labelling a whole image for "everywhere": a classifier scores its pixels, and a cut decides."""

import math
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, partial

import numpy as np

from ..arrays import Box, Floats, Int32s, Integers, Pixels, Reals
from ..cut.pixels import best_labels, cut_pixels
from ..errors import Cancelled, InputError, Stop, never
from ..graph.seeds import FREE
from ..image.pixels import as_image
from ..image.pyramid import Pyramid
from ..masks.no_data import no_data
from ..masks.regions import connected_regions
from ..masks.runs import Runs
from ..memo import Memo
from ..refine.levels import obeying
from ..settings import Settings
from ..workers import worker_count
from .classifier import Classifier, fit
from .examples import Examples
from .features import PixelFeatures, held_level
from .scores import ClassScores, ImageFeatures

__all__ = ["Classifier", "Examples", "ImageLabeller", "fit"]

Channels = tuple[int, ...] | None
Maps = Callable[[tuple[int, ...]], Sequence[Floats]]
_PREVIEW_PIXELS = 100_000
_MOST_THREADS = 4  # for the tiles of a large image; more would only wait for the GIL
_OVERLAP = 8  # pixels that a tile sees beyond itself; 24 changes one label in 2,500, for no gain
_SMOOTHNESS = 36  # the Potts weight, against the scores, for each unit of γ / β
_EDGE = 1  # the step in the guide at which that weight halves, which is that of a typical border
_SPECK, _SPECK_SHARE = 8, 0.02  # pixels, and of the region that a typical pixel lies in
_MOST_RATIO = 2 / 3  # of γ to β, the end of γ's slider; far beyond it a cut takes seconds


class ImageLabeller:
    """Takes examples from one image, and labels it. Use it from one thread at a time.

    Nothing is computed until it is needed.

    Parameters
    ----------
    pixels : (H, W) or (H, W, C) array
    alpha : bool
        Whether the last channel is opacity.
    maps : callable, optional
        An assistant's `feature_maps`.
    """

    def __init__(self, pixels: Pixels, alpha: bool = False, maps: Maps | None = None) -> None:
        self._pixels, self._alpha, self._maps = pixels, alpha, maps
        height, width, channels = np.atleast_3d(pixels).shape
        self.shape, self._count = (height, width), channels - alpha
        self._images: Memo[ImageFeatures] = Memo(2)
        self._encoded: Memo[Sequence[Floats]] = Memo(1)
        self._classifiers: Memo[Classifier] = Memo(4)

    @cached_property
    def _transparent(self) -> Runs:
        return no_data(self._pixels, self._alpha)

    @cached_property
    def _pyramid(self) -> Pyramid:
        image = as_image(self._pixels)
        if self._alpha:  # colours under full transparency are arbitrary
            image = image[..., :-1] * (image[..., -1:] != 0)
        return Pyramid(image)

    def fitted(self, marks: Runs, channels: Channels, refined: bool) -> Classifier:
        """Return the classifier that this image's own `marks` teach.

        The last few are kept, so that moving a slider needs no new fit.
        """

        def learn() -> Classifier:
            return fit([self.examples(marks, channels, refined=refined)], refined=refined)

        return self._classifiers((marks, channels, refined), learn)

    def examples(self, marks: Runs, channels: Channels = None, *, refined: bool = True) -> Examples:
        """Return what `fit` learns from this image's `marks`, on these `channels` or on all.

        If not `refined`, a large image is measured on a reduced copy, to follow a drag.
        """
        chosen = self._chosen(channels)
        base = 0 if refined else held_level(self.shape, len(chosen))
        return self._image(chosen, base).examples(marks)

    def labels(
        self,
        classifier: Classifier,
        marks: Runs,
        settings: Settings,
        refined: bool = True,
        cancelled: Stop = never,
        channels: Channels = None,
    ) -> Runs:
        """Return the mask that `classifier` gives. It obeys `marks` and omits transparent pixels.

        `channels` are those that the examples were taken on. If not `refined`, the mask is on a
        coarser grid and is not cut.
        """
        mask = Runs.empty(self.shape)
        if len(classifier.labels) == 1:
            mask = mask.mapped(lambda zero: zero + classifier.labels[0])
        elif refined:
            mask = self._cut(classifier, marks, settings, cancelled, channels)
            mask = _without_specks(mask) if 0 in classifier.labels else mask
        else:
            scores, step = self._coarse_scores(classifier, channels)
            coarse = Runs.from_dense(classifier.labels[best_labels(scores)[0]])
            mask = coarse.enlarged(step, self.shape)
        return obeying(mask, marks).unless(self._transparent)

    def links(
        self, classifier: Classifier, settings: Settings, channels: Channels = None
    ) -> tuple[Int32s, Reals, int]:
        """Compute the links on a coarse grid, for display.

        Returns each pixel's (h, w) label and strength from 0 to 1, and the grid's step in pixels.
        """
        if len(classifier.labels) == 1:
            return classifier.labels[None], np.zeros((1, 1), np.float32), max(self.shape)
        scores, step = self._coarse_scores(classifier, channels)
        classes, lead = best_labels(scores)
        beta = settings.must_link_weight
        strength = np.minimum(lead, 1) * (beta / (1 + beta))
        return classifier.labels[classes], strength, step

    def _coarse_scores(self, classifier: Classifier, channels: Channels) -> tuple[Floats, int]:
        """Return the (classes, h, w) scores on a grid for previews, and the grid's step."""
        image = self._image_for(classifier, channels)
        shape = image.features.shape
        step = math.ceil(math.sqrt(math.prod(shape) / _PREVIEW_PIXELS))
        scores = np.empty(
            (len(classifier.labels), *Box(0, 0, *shape).reduced(step).shape), np.float32
        )
        prediction = ClassScores(image, classifier)
        for box in image.features.boxes(step):
            scores[:, *box.reduced(step).slices] = prediction.scores(box, step, False)[0]
        return scores, step << classifier.base

    def _cut(
        self,
        classifier: Classifier,
        marks: Runs,
        settings: Settings,
        cancelled: Stop,
        channels: Channels,
    ) -> Runs:
        """Return the full-size labels, from a min-cut on each tile."""
        image, labels = self._image_for(classifier, channels), classifier.labels
        prediction, shape = ClassScores(image, classifier), image.features.shape
        seeds = marks.reduced(1 << classifier.base).mapped(lambda marked: _seeds(marked, labels))
        beta, gamma = settings.must_link_weight, settings.potts_weight
        smoothness = (
            _SMOOTHNESS * min(gamma / beta if beta else np.inf, _MOST_RATIO) if gamma else 0
        )

        def spans_in(box: Box) -> Int32s:
            if cancelled():
                raise Cancelled
            wider = box.grown(_OVERLAP, shape)
            scores, guide = prediction.scores(wider, 1, True)
            classes = cut_pixels(scores, guide, seeds.crop(wider) + FREE, smoothness, _EDGE)
            top, left = box.top - wider.top, box.left - wider.left
            own = classes[top : top + box.shape[0], left : left + box.shape[1]]
            rows, lefts, rights, values = Runs.from_dense(labels[own]).spans
            return np.array([rows + box.top, lefts + box.left, rights + box.left, values], np.int32)

        with ThreadPoolExecutor(worker_count(_MOST_THREADS)) as pool:
            spans = list(pool.map(spans_in, image.features.boxes()))
        joined = np.concatenate(spans, axis=1)
        mask = Runs.from_spans(shape, *joined[:, np.argsort(joined[0], kind="stable")])
        return mask.enlarged(1 << classifier.base, self.shape)

    def _chosen(self, channels: Channels) -> tuple[int, ...]:
        """Return the indices of `channels`, or of all, or raise if the image lacks one."""
        chosen = tuple(range(self._count)) if channels is None else channels
        if not chosen or not all(0 <= channel < self._count for channel in chosen):
            raise InputError(f"choose one or more of the image's {self._count} channels")
        return chosen

    def _image_for(self, classifier: Classifier, channels: Channels) -> ImageFeatures:
        """Return the features that `classifier` reads, or raise if their channels differ."""
        chosen = self._chosen(channels)
        if len(chosen) != classifier.channels:
            raise InputError(
                f"the strokes were drawn on {classifier.channels} channels, "
                f"but this image has {len(chosen)}"
            )
        return self._image(chosen, classifier.base)

    def _image(self, channels: tuple[int, ...], base: int) -> ImageFeatures:
        def make() -> ImageFeatures:
            maps = self._encoded(channels, partial(self._maps, channels)) if self._maps else ()
            return ImageFeatures(
                PixelFeatures(self._pyramid, channels, base), maps, self._transparent
            )

        return self._images((channels, base), make)


def _without_specks(mask: Runs) -> Runs:
    """Remove stray pixels, which would count as regions, unless all regions are tiny."""
    regions = connected_regions(mask, diagonal=False)
    areas = np.bincount(regions.values, regions.lengths * (regions.values > 0))
    least = min(_SPECK, _SPECK_SHARE * (areas @ areas) / max(areas.sum(), 1))
    specks = regions.mapped(lambda region: (areas < least)[region] & (region > 0))
    # Pieces of a thin slanting line meet only at their corners.
    lines = connected_regions(specks)
    lengths = np.bincount(lines.values, lines.lengths)
    return mask.unless(lines.mapped(lambda line: (lengths < least)[line] & (line > 0)))


def _seeds(marked: Integers, labels: Integers) -> Integers:
    """Return for each mark 1 + its index in `labels`, or 0 if it is not among them."""
    wanted = marked.clip(0)
    return (np.searchsorted(labels, wanted) + 1) * (np.isin(wanted, labels) & (marked != 0))
