"""Sequences of strokes and corrections, recorded as the predictor sees them."""

from typing import NamedTuple

import cv2
import numpy as np

from scribblecut.core import Segmenter
from scribblecut.core.evaluation.metrics import OBJECT, jaccard
from scribblecut.core.evaluation.scribbles import STYLES, generate_strokes
from scribblecut.core.masks.runs import Runs
from scribblecut.core.predictors.network.cues import node_cues
from scribblecut.core.predictors.network.learned import LearnedPredictor
from scribblecut.core.settings import Settings
from tests.benchmarks.corrections import dab, errors, varied

from .photos import NEVER_SCORED, Photo, vary
from .scenes import random_scene

_STYLE_ODDS = np.array([5, 2, 0.7, 1, 2]) / 10.7  # of STYLES
_OTHER_OPENINGS = 3


class Episode(NamedTuple):
    """The states seen in one view. `follows[i]` is whether state i corrects state i - 1."""

    fold: int
    chains: list
    inside: np.ndarray  # each node's pixels of object
    outside: np.ndarray  # and of background
    cues: list
    follows: list


class Recorder(LearnedPredictor):
    """Before the node network exists, it predicts by the nearer stroke along paths."""

    def __init__(self, weights, photo):
        super().__init__(weights)
        self.photo, self.episodes = photo, {}
        self.turn, self._last_turn = 0, {}

    def cues(self, prompt):
        return node_cues(prompt, self.prepare(prompt.graph))

    def predict(self, prompt):
        view, graph, terrain = prompt.view, prompt.graph, self.prepare(prompt.graph)
        if view.frame not in self.episodes:
            inside, outside = (
                view.share(graph, Runs.from_dense(self.photo.truth == value)) * graph.stats.area
                for value in (OBJECT, 0)
            )
            self.episodes[view.frame] = Episode(
                self.photo.fold, terrain.chains, inside, outside, [], []
            )
        episode, cues = self.episodes[view.frame], self.cues(prompt)
        episode.cues.append(cues.astype(np.float16))
        episode.follows.append(self._last_turn.get(view.frame) == self.turn - 1)
        self._last_turn[view.frame] = self.turn
        if "node.last.weight" in self.weights:
            return self.judge(cues, terrain)
        ours, theirs = terrain.reach(prompt.inside), terrain.reach(prompt.outside + graph.stats.rim)
        return np.log((theirs.path + 0.3) / ((ours.path if ours else theirs.path) + 0.3))

    def begin(self):
        """What comes next does not follow from what came before."""
        self.turn += 2


def draw_photo(photos, rng):
    """A varied photo or a generated scene. Photos with drawn strokes count double."""
    while True:
        if rng.random() < 0.16:
            photo = Photo("generated", "", NEVER_SCORED, *random_scene(rng), None)
        else:
            odds = np.array([1 + (photo.strokes is not None) for photo in photos])
            photo = vary(photos[rng.choice(len(photos), p=odds / odds.sum())], rng)
        if np.count_nonzero(photo.truth == OBJECT) > 12 and (photo.truth == 0).mean() > 0.05:
            return photo


def record(photo, weights, rng):
    """Play one sequence with the current weights, and a few other openings."""
    recorder = Recorder(weights, photo)
    segmenter = Segmenter(photo.pixels, predictor=recorder)
    for _ in range(_OTHER_OPENINGS):
        recorder.begin()
        segmenter.preview(Runs.from_dense(_opening(photo, rng)), Settings())
    drawn = photo.strokes is not None and rng.random() < 0.7
    strokes = photo.strokes if drawn else _opening(photo, rng)
    recorder.begin()
    mask = segmenter.segment(strokes)
    kind = rng.random()
    if kind < 0.86:
        _correct(recorder, segmenter, strokes, mask, None, rng.choice([4, 6, 8, 14]), rng)
    episodes = list(recorder.episodes.values())
    for _ in range(2 if photo.set == "generated" else int(kind > 0.75)):
        episodes += _record_prior(photo, mask, weights, rng)
    return [episode for episode in episodes if episode.inside.any()]


def _opening(photo, rng):
    return generate_strokes(photo.truth, rng.choice(STYLES, p=_STYLE_ODDS), rng)


def _correct(recorder, segmenter, strokes, mask, prior, count, rng):
    share_of_dabs = rng.choice([1, 0.6, 0]) if prior is not None else rng.choice([1, 1, 0.5, 0])
    for _ in range(count):
        if jaccard(mask, recorder.photo.truth) > 0.995:
            return
        correct = dab if rng.random() < share_of_dabs else varied
        strokes = correct(strokes, mask, recorder.photo.truth, rng)
        recorder.turn += 1
        mask = segmenter.segment(strokes, prior=prior)


def flawed(truth, rng):
    """The truth without its thin parts or its gaps, or with a patch added or taken away."""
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


def _record_prior(photo, prior, weights, rng):
    """Correct our own first mask or a flawed truth, perhaps from close by."""
    if rng.random() < 0.55 or photo.set == "generated":
        prior = flawed(photo.truth, rng)
    wrong = np.argwhere(np.logical_or(*errors(prior, photo.truth)))
    if len(wrong) and rng.random() < 0.4:
        half = rng.integers(50, 150, 2)
        top, left = np.maximum(wrong[rng.integers(len(wrong))] - half, 0)
        window = np.s_[top : top + 2 * half[0], left : left + 2 * half[1]]
        photo = photo._replace(pixels=photo.pixels[window], truth=photo.truth[window])
        prior = prior[window]
    if not prior.any():
        return []
    recorder = Recorder(weights, photo)
    segmenter = Segmenter(photo.pixels, predictor=recorder)
    _correct(recorder, segmenter, np.zeros(prior.shape, np.int16), prior, prior, 4, rng)
    return list(recorder.episodes.values())
