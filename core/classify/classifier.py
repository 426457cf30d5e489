"""Learning the classes from the examples of one image or many."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..arrays import Bools, Doubles, Floats, Int32s, Int64s, Integers
from ..errors import InputError
from ..masks.stroke import BACKGROUND
from .colours import ColourModel
from .examples import Examples
from .features import FeatureLayout
from .filters import SMOOTH
from .probe import Probe
from .scaling import Scaling
from .trees import Trees


class _View(NamedTuple):
    """What a tree may see: features up to a pyramid `level`, with the `absolute` ones or not."""

    level: int
    absolute: bool


# The view of each pair of trees in turn. Few strokes are few samples of a coarse feature, or of
# the light, so trees that all saw those would learn the strokes' places by heart.
# Those blind to the light are few, since they take a large object's inside for ground.
_VIEWS = (_View(1, False), *(_View(level, True) for level in (2, 3, 5, 1, 2, 4, 5)))
_TREES, _QUICK_TREES = 32, 8
_ROWS = 2000  # that each tree is grown on, with the classes in equal numbers
_LEAST_ROWS = 100  # of a class, however many there are
_TRIES = 0.25  # splits tried at a node, for each feature
_FLAT_WEIGHT = 0.1  # of a background pixel's copy without contrast, against the pixel itself


@dataclass(frozen=True, eq=False)
class Classifier:
    """A fitted forest of trees, a model of colour, and a probe if assist gave its maps.

    `labels` holds each class's label, ascending, with 0 for the background. `channels` and `base`
    are those of the `Examples` that taught it. `sources` has the scaling and the number of rows of
    each image that taught it, and the trees' thresholds are in the units of the first.
    """

    labels: Int32s
    trees: Trees
    probe: Probe | None
    channels: int
    base: int
    colours: ColourModel | None = None
    sources: Sequence[tuple[Scaling, int]] = ()

    def familiarity(self, scaling: Scaling) -> float:
        """Return the share of the examples that came from images like the one with `scaling`."""
        alike = sum(rows * scaling.likeness(source) for source, rows in self.sources)
        return alike / sum(rows for _, rows in self.sources)

    def adapted(self, scaling: Scaling) -> tuple[Trees, ColourModel | None]:
        """Return the trees and the colour model in the units of the image with `scaling`.

        Colour alone is too frail a guide for an unfamiliar image, so it loses its vote there.
        """
        gains, offsets = scaling.relative_to(self.sources[0][0], FeatureLayout.of(self.channels))
        estimate = np.arange(len(self.trees.feature))[:, None] % 2, self.trees.feature
        threshold = self.trees.threshold * gains[estimate] + offsets[estimate]
        trees = self.trees._replace(threshold=threshold.astype(np.float32))
        if self.colours is None:
            return trees, None
        means, deviations, share = self.colours
        gain, offset = gains[1, SMOOTH], offsets[1, SMOOTH]
        share *= self.familiarity(scaling)
        return trees, ColourModel(gain * means + offset, gain * deviations, share)


def fit(examples: Sequence[Examples], *, refined: bool = True) -> Classifier:
    """Fit a classifier to the examples of one or more images. The result is deterministic.

    If not `refined` it has fewer trees, to follow a drag. The first examples set the pyramid's
    level, and those from another level are left out.
    """
    if len({each.channels for each in examples if len(each.labels)}) > 1:
        raise InputError("the images with strokes differ in their number of channels")
    images = [each for each in examples if len(each.labels) and each.base == examples[0].base]
    if not any(each.labels.max() > 0 for each in images):
        return Classifier(np.zeros(1, np.int32), Trees.blank(0, 1), None, 0, 0)
    if len(np.unique(np.concatenate([each.labels for each in images]))) == 1:
        images = [each.with_background() for each in images]
    # The first image sets the units, so it must not be an empty one.
    images.sort(key=lambda each: -np.count_nonzero(each.labels > 0))
    labels, classes = np.unique(np.concatenate([e.labels for e in images]), return_inverse=True)
    weights = _balanced(classes, np.concatenate([_weights(each.labels) for each in images]))
    probe, first = None, images[0]
    if len({each.rows.embedding.shape[1] for each in images}) == 1 and first.rows.embedding.size:
        embedding = np.concatenate([each.rows.embedding for each in images])
        probe = Probe.fit(embedding, np.eye(len(labels))[classes], weights)
    layout = FeatureLayout.of(first.channels)
    rows = np.concatenate([_in_units_of(first, each, layout) for each in images], axis=1)
    sample = layout.colours(first.sample.features)
    colours = ColourModel.fit(layout.colours(rows[0]), classes, weights, sample)
    if labels[0] == BACKGROUND:
        rows, classes, weights = _with_flat_background(rows, classes, weights, layout.absolute)
    trees = _grown(rows, classes, weights, layout, _TREES if refined else _QUICK_TREES)
    labels = np.where(labels == BACKGROUND, 0, labels).astype(np.int32)
    sources = [(each.scaling, len(each.labels)) for each in images]
    return Classifier(labels, trees, probe, first.channels, first.base, colours, sources)


def _weights(labels: Integers) -> Doubles:
    """Weigh one image's rows so that each class totals √rows, and a short correction counts."""
    _, index, counts = np.unique(labels, return_inverse=True, return_counts=True)
    return 1 / np.sqrt(counts[index])


def _balanced(classes: Integers, weights: Doubles) -> Doubles:
    """Scale `weights` to add up to 1, with the same total in each of the `classes`."""
    totals = np.bincount(classes, weights)
    return weights / (totals[classes] * len(totals))


def _in_units_of(first: Examples, image: Examples, layout: FeatureLayout) -> Floats:
    """Return two estimates of `image`'s rows in the units of `first`, as (2, n, features)."""
    estimates = image.scaling.relative_to(first.scaling, layout)
    gains, offsets = np.array(estimates, np.float32)[:, :, None]
    return np.asarray((image.rows.features - offsets) / gains)


def _with_flat_background(
    rows: Floats, classes: Int64s, weights: Doubles, absolute: Bools
) -> tuple[Floats, Int64s, Doubles]:
    """Add a copy of each row of class 0 without contrast, as it would be in an empty image.

    In a crowded image every background stroke has objects near it, so the trees would otherwise
    never learn what an empty field is.
    """
    ground = classes == 0
    rows = np.concatenate([rows, rows[:, ground] * absolute], axis=1)
    classes = np.append(classes, classes[ground])
    return rows, classes, _balanced(classes, np.append(weights, _FLAT_WEIGHT * weights[ground]))


def _grown(
    rows: Floats, classes: Integers, weights: Doubles, layout: FeatureLayout, count: int
) -> Trees:
    """Grow `count` trees, each on a bootstrap sample that is drawn by `weights`.

    Even trees learn from the first estimate of the (2, n, features) `rows`, odd ones the second.
    """
    random, order = np.random.default_rng(0), _column_order(layout, rows[0])
    by_class = np.argsort(classes, kind="stable")
    size, shares = max(_ROWS, _LEAST_ROWS * (classes.max() + 1)), weights[by_class].cumsum()
    trees, columns = Trees.blank(count, size), rows.transpose(0, 2, 1).copy()
    for index in range(count):
        view = _VIEWS[index // 2 % len(_VIEWS)]
        seen = order[((layout.level <= view.level) & (view.absolute | ~layout.absolute))[order]]
        drawn = by_class[np.searchsorted(shares[:-1], np.sort(random.random(size)))]
        own, tries = columns[index % 2, seen].take(drawn, axis=1), round(_TRIES * len(seen))
        trees.grow(index, own, classes[drawn], tries, random.random(4 * size + 1))
        trees.feature[index] = seen[trees.feature[index]]
    return Trees._make(part[:, : trees.child.max() + 1].copy() for part in trees)


def _column_order(layout: FeatureLayout, rows: Floats) -> Integers:
    """Return an order of the features of `rows` that is the same for any order of the channels."""
    own = layout.channel >= 0
    totals = np.abs(rows[:, own]).sum(axis=0, dtype=np.float64)
    key = np.append(np.bincount(layout.channel[own], totals), -1)
    return np.lexsort((layout.channel, key[layout.channel]))
