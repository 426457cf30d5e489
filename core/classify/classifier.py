"""Learning the classes from the examples of one image or many."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, Int32s, Integers, Reals
from ..errors import InputError
from ..masks.stroke import BACKGROUND
from .colours import ColourModel
from .examples import Examples, Scaling
from .features import FeatureLayout
from .probe import Probe
from .trees import Trees

_TREES, _QUICK_TREES = 32, 8
_ROWS = 2000  # that each tree is grown on, with the classes in equal numbers
_LEAST_ROWS = 100  # of a class, however many there are
_TRIES = 0.25  # splits tried at a node, for each feature
# The coarsest level that each pair of trees may use. Few strokes are few samples of a coarse
# feature, so trees that all saw those would learn the strokes' places by heart.
_REACH = (2, 3, 4, 5)


@dataclass(frozen=True, eq=False)
class Classifier:
    """A fitted forest of trees, with a probe and a colour model where those apply.

    Even trees have their thresholds in the first row of a `Scaling`, and odd trees in the second.
    `channels` and `base` are those of the `Examples` that taught it.
    """

    labels: Int32s  # of each class, ascending, with 0 for the background
    trees: Trees
    probe: Probe | None  # if every image came with an assist model's maps
    channels: int
    base: int
    colours: ColourModel | None = None  # of the one image that taught it
    sources: Sequence[tuple[Scaling, int]] = ()  # of each image that taught it, with its rows

    def training_share(self, scaling: Scaling) -> float:
        """Return the share of the examples that came from the image with this `scaling`."""
        own = sum(rows for its, rows in self.sources if np.array_equal(its.centre, scaling.centre))
        return own / sum(rows for _, rows in self.sources)

    def trees_for(self, scaling: Scaling) -> Trees:
        """Return the trees, with their thresholds in the units of the image with `scaling`."""
        if not self.training_share(scaling):
            scaling = scaling.guarded(max(self.sources, key=lambda source: source[1])[0])
        way = np.arange(len(self.trees.feature))[:, None] % 2, self.trees.feature
        threshold = self.trees.threshold * scaling.spread[way] + scaling.centre[way]
        with np.errstate(over="ignore"):
            return self.trees._replace(threshold=threshold.astype(np.float32))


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
    labels, classes = np.unique(np.concatenate([e.labels for e in images]), return_inverse=True)
    weights = np.concatenate([_weights(each.labels) for each in images])
    weights /= np.bincount(classes, weights)[classes] * len(labels)
    probe = None
    if (
        len({each.rows.embedding.shape[1] for each in images}) == 1
        and images[0].rows.embedding.size
    ):
        embedding = np.concatenate([each.rows.embedding for each in images])
        probe = Probe.fit(embedding, np.eye(len(labels))[classes], weights)
    trees = _grown(images, classes, weights, _TREES if refined else _QUICK_TREES)
    labels = np.where(labels == BACKGROUND, 0, labels).astype(np.int32)
    sources = [(each.scaling, len(each.labels)) for each in images]
    first, colours = images[0], None
    if len(images) == 1:
        own, sample = (
            FeatureLayout.of(first.channels).colours(r.features) for r in (first.rows, first.sample)
        )
        colours = ColourModel.fit(own, classes, weights, sample)
    return Classifier(labels, trees, probe, first.channels, first.base, colours, sources)


def _weights(labels: Integers) -> Reals:
    """Weigh one image's rows so that each class totals √rows, and a short correction counts."""
    _, index, counts = np.unique(labels, return_inverse=True, return_counts=True)
    return counts[index] ** -0.5


def _grown(images: Sequence[Examples], classes: Integers, weights: Reals, count: int) -> Trees:
    """Grow `count` trees, each on a bootstrap sample drawn by `weights`."""
    scaled = np.concatenate(
        [(e.rows.features - e.scaling.centre[:, None]) / e.scaling.spread[:, None] for e in images],
        axis=1,
    )
    # Trees are grown in float32, whatever the range of the file's values.
    units = np.array([1 / images[0].scaling.spread[0, 0], 1])
    scaled = (scaled / units[:, None, None]).astype(np.float32)
    layout, random = FeatureLayout.of(images[0].channels), np.random.default_rng(0)
    order, by_class = _column_order(layout, scaled[0]), np.argsort(classes, kind="stable")
    scaled, classes = scaled[:, by_class][:, :, order], classes[by_class]
    size, shares = max(_ROWS, _LEAST_ROWS * (classes[-1] + 1)), weights[by_class].cumsum()
    trees = Trees.blank(count, size)
    for index in range(count):
        drawn = np.searchsorted(shares[:-1], np.sort(random.random(size)))
        usable = np.count_nonzero(layout.level <= _REACH[index // 2 % len(_REACH)])
        columns = np.ascontiguousarray(scaled[index % 2, drawn, :usable].T)
        trees.grow(
            index, columns, classes[drawn], round(_TRIES * usable), random.random(4 * size + 1)
        )
    used = np.s_[:, : trees.child.max() + 1]
    threshold = trees.threshold[used] * units[np.arange(count) % 2, None]
    feature = order.astype(np.uint32)[trees.feature[used]]
    return Trees(feature, threshold, trees.child[used].copy(), trees.label[used].copy())


def _column_order(layout: FeatureLayout, rows: Floats) -> Integers:
    """Return an order of the features, by level, that is the same for any order of channels."""
    own = layout.channel >= 0
    totals = np.abs(rows[:, own]).sum(axis=0, dtype=np.float64)
    key = np.append(np.bincount(layout.channel[own], totals), -1)
    return np.lexsort((layout.channel, key[layout.channel], layout.level))
