"""Training examples, recorded while a simulated user draws strokes and corrections."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from scribblecut.core import Segmenter
from scribblecut.core.arrays import Bools, Bytes, Floats, Int16s, Reals
from scribblecut.core.evaluation.metrics import OBJECT, jaccard
from scribblecut.core.evaluation.scribbles import STYLES, generate_strokes
from scribblecut.core.graph.views import Views
from scribblecut.core.masks.runs import Runs
from scribblecut.core.predictors.contract import Prediction, Prompt
from scribblecut.core.predictors.network.contours import border_features
from scribblecut.core.predictors.network.graph_features import GraphFeatures
from scribblecut.core.predictors.network.layers import Features, Weights, feature_matrix
from scribblecut.core.predictors.network.learned import LearnedPredictor
from scribblecut.core.predictors.network.mixers import Mixer
from scribblecut.core.settings import K, Settings

from . import user
from .photos import GENERATED, Photo

_BACKGROUND_WEIGHT = 0.25  # of a border: the background is full of other objects' outlines
_OUTLINE_WEIGHT = 3  # outlines are rare
_BORDERS = 1500  # kept of each photo
_GOOD_ENOUGH = 0.99  # the Jaccard at which the user stops


class Example(NamedTuple):
    """One input of a network, and the weights of its targets.

    A row is a border or a node. For nodes, areas are shares of the true object's area.
    """

    names: tuple[str, ...]
    features: NDArray[np.float16]  # (rows, names)
    mixers: dict[str, Mixer]
    gain: Floats  # what answering yes would put right
    harm: Floats  # and what it would put wrong
    before: Bools | None = None  # strokes: the previous answer, if they correct that
    stroked: Bools | None = None  # edit: the nodes from which a change may spread
    error: float = 0  # edit: all that is wrong with the mask


def _example(features: Features, mixers: dict[str, Mixer], gain: Reals, harm: Reals) -> Example:
    matrix = feature_matrix(features, len(gain)).astype(np.float16)
    return Example(tuple(features), matrix, mixers, np.float32(gain), np.float32(harm))


class Recorder(LearnedPredictor):
    """A predictor that keeps every input of one network as an `Example`.

    Until that network has weights, it predicts that a stroke changes nothing.
    """

    def __init__(self, weights: Weights, network: str, truth: Bytes) -> None:
        super().__init__(weights)
        self.examples: list[Example] = []
        self.before: Runs | None = None  # the mask that the next strokes correct
        self._network = network
        self._inside, self._outside = (Runs.from_dense(truth == value) for value in (OBJECT, 0))

    def judge(
        self, network: str, features: Features, prompt: Prompt, graph: GraphFeatures
    ) -> Prediction:
        if network == self._network:
            self._record(features, prompt, graph)
        if f"{network}.features" not in self.weights:
            return Prediction(np.full(prompt.graph.count, -prompt.sign))
        return super().judge(network, features, prompt, graph)

    def _record(self, features: Features, prompt: Prompt, graph: GraphFeatures) -> None:
        def areas(picture: Runs) -> Reals:
            return prompt.view.share(prompt.graph, picture) * prompt.graph.stats.area

        inside, outside, mask = self._inside, self._outside, prompt.mask
        if not (total := areas(inside).sum()):
            return
        if mask is None:
            example = _example(
                features, graph.mixers, areas(inside) / total, areas(outside) / total
            )
            if self.before:
                example = example._replace(
                    before=prompt.view.share(prompt.graph, self.before) > 0.5
                )
        else:
            missed, surplus = areas(inside.unless(mask)), areas(outside.where(mask))
            gain, harm = missed, areas(outside.unless(mask))
            if prompt.sign < 0:
                gain, harm = surplus, areas(inside.where(mask))
            example = _example(features, graph.mixers, gain / total, harm / total)._replace(
                stroked=features["stroke: touches"], error=(missed + surplus).sum() / total
            )
        self.examples.append(example)


def border_examples(photo: Photo, weights: Weights, rng: Generator) -> list[Example]:
    """Return a sample of the borders between a photo's nodes.

    The target is the object's outline.
    """
    view = Views(photo.pixels).whole
    graph = view.graph(K.default)
    share = view.share(graph, Runs.from_dense(photo.truth == OBJECT))
    a, b, length = share[graph.stats.first], share[graph.stats.second], graph.stats.length
    size = np.sqrt(length / length.mean())
    harm = (np.minimum(a, b) > 0.9) + _BACKGROUND_WEIGHT * (np.maximum(a, b) < 0.1)
    gain = _OUTLINE_WEIGHT * (np.abs(a - b) > 0.6)
    example = _example(border_features(graph), {}, gain * size, harm * size)
    some = rng.integers(len(length), size=_BORDERS)
    names, features, mixers, gain, harm, *_ = example
    return [Example(names, features[some], mixers, gain[some], harm[some])]


def strokes_examples(photo: Photo, weights: Weights, rng: Generator) -> list[Example]:
    """Return examples from four sets of first strokes, and from corrections to the last set."""
    recorder, truth = Recorder(weights, "strokes", photo.truth), photo.truth
    segmenter = Segmenter(photo.pixels, predictor=recorder)
    for alone in (True, True, False, rng.random() < 0.2):
        strokes = _first_strokes(photo, alone, rng)
        mask = segmenter.preview(Runs.from_dense(strokes), Settings())
    dabs = rng.choice([1, 1, 0.5, 0])
    for _ in range(rng.choice([0, 0, 1, 2, 4, 9])):
        stroke = _correction(mask, truth, "dab" if rng.random() < dabs else None, rng)
        if not stroke:
            break
        recorder.before, strokes = mask, stroke.over(Runs.from_dense(strokes)).dense()
        mask = segmenter.preview(Runs.from_dense(strokes), Settings())
    return recorder.examples


def edit_examples(photo: Photo, weights: Weights, rng: Generator) -> list[Example]:
    """Return examples of corrections to the mask of a first stroke or to a flawed truth."""
    start = None
    if rng.random() < (0.85 if photo.set == GENERATED else 0.14):
        photo, start = (_twinned if rng.random() < 0.25 else _flawed_nearby)(photo, rng)
    truth = photo.truth
    recorder, settings = Recorder(weights, "edit", truth), Settings()
    segmenter = Segmenter(photo.pixels, predictor=recorder)
    if start is None:
        earlier = Runs.from_dense(_first_strokes(photo, rng.random() < 0.85, rng))
        mask, count = segmenter.finish(earlier, settings), rng.choice([4, 7, 10])
        if rng.random() < 0.15:  # a stroke that strays over the outline corrects nothing
            stray = generate_strokes(truth, "sloppy", rng)
            stray = Runs.from_dense(stray * (stray == rng.choice([-1, 1])))
            segmenter.edit(mask, stray, earlier, settings, refined=False)
    else:
        mask, earlier, count = Runs.from_dense(start), Runs.empty(truth.shape), 3
        if (right := truth * start).any() and rng.random() < 0.6:
            earlier = Runs.from_dense(
                user.painted((user.object_stroke(right, rng),), truth) * start
            )
    for _ in range(count):
        if not (stroke := _correction(mask, truth, None, rng, crossing=rng.random() < 0.2)):
            break
        changes = segmenter.edit(mask, stroke, earlier, settings)
        mask = changes.over(mask) if stroke.values.max() > 0 else mask.unless(changes)
        earlier = stroke.over(earlier)
    return recorder.examples


def _twinned(photo: Photo, rng: Generator) -> tuple[Photo, Bytes]:
    """Return the photo beside its mirror image, with both objects wanted and only one masked."""
    axis = int(rng.random() < 0.7)
    end = np.flatnonzero(photo.truth.any(axis=1 - axis))[-1] + rng.integers(2, 40)
    pixels, truth = (np.split(p, [end], axis)[0] for p in (photo.pixels, photo.truth))
    mask = np.concatenate([truth == OBJECT, np.zeros_like(truth)], axis)
    pixels, truth = (np.concatenate([p, np.flip(p, axis)], axis) for p in (pixels, truth))
    return photo._replace(pixels=pixels, truth=truth), mask


def _flawed_nearby(photo: Photo, rng: Generator) -> tuple[Photo, Bytes]:
    """Return a flawed truth, and perhaps only the part of the photo that a close view holds."""
    mask = flawed(photo.truth, rng)
    wrong = np.argwhere(np.logical_or(*user.errors(mask, photo.truth)))
    if not len(wrong) or rng.random() < 0.5:
        return photo, mask
    half = rng.integers(50, 150, 2)
    top, left = np.maximum(wrong[rng.integers(len(wrong))] - half, 0)
    window = np.s_[top : top + 2 * half[0], left : left + 2 * half[1]]
    return photo._replace(pixels=photo.pixels[window], truth=photo.truth[window]), mask[window]


def _first_strokes(photo: Photo, alone: bool, rng: Generator) -> Int16s:
    """Return an (H, W) array of first strokes, drawn or simulated.

    `alone` omits the background's.
    """
    kind = rng.random()
    if photo.strokes is not None and kind < 0.45:
        strokes = photo.strokes
    elif kind < 0.78:
        drawn = ((first := user.object_stroke(photo.truth, rng)),)
        around = () if alone else user.background_strokes(photo.truth, first.radius, rng)
        strokes = user.painted(around + drawn, photo.truth)
    else:
        strokes = generate_strokes(photo.truth, rng.choice(STYLES[:-1]), rng)
    return strokes.clip(0) if alone else strokes


def _correction(
    mask: Runs, truth: Bytes, shape: str | None, rng: Generator, crossing: bool = False
) -> Runs | None:
    """Return a stroke of this `shape` or of any, unless the mask is good enough.

    A `crossing` one may run on where the mask is right already.
    """
    dense = mask.dense(np.uint8)
    if jaccard(dense, truth) > _GOOD_ENOUGH or not (worst := user.worst_error(dense, truth)):
        return None
    bounds = user.depth_of(truth == OBJECT * (worst[0] > 0)) if crossing else None
    stroke = user.correction(*worst, shape or rng.choice(user.SHAPES), rng, bounds)
    return Runs.from_dense(user.painted((stroke,), truth))


def flawed(truth: Bytes, rng: Generator) -> Bytes:
    """Return the truth without its thin parts or its gaps, or with a patch added or taken away."""
    prior = (truth == OBJECT).astype(np.uint8)
    side = np.sqrt(prior.sum())
    disc = cv2.getStructuringElement(
        cv2.MORPH_ELLIPSE, (int(side * rng.uniform(0.08, 0.4)) | 1,) * 2
    )
    kind = rng.random()
    if kind < 0.6:
        prior = cv2.morphologyEx(prior, cv2.MORPH_OPEN, disc)
    if kind < 0.2:
        prior = cv2.morphologyEx(prior, cv2.MORPH_CLOSE, disc)
    outline = np.argwhere(cv2.Laplacian(prior, cv2.CV_16S))
    for _ in range(rng.integers(1, 3) if kind > 0.4 and len(outline) else 0):
        centre = outline[rng.integers(len(outline)), ::-1].tolist()
        patch = centre, (side * rng.uniform(0.2, 1.1, 2)).tolist(), rng.uniform(0, 180)
        if rng.random() < 0.5:
            cv2.ellipse(prior, patch, int(rng.integers(2)), -1)
        else:
            cv2.fillPoly(prior, [cv2.boxPoints(patch).astype(np.int32)], int(rng.integers(2)))
    return prior
