"""Fit the two networks that blend SAM's masks with the built-in prediction. Needs the extra.

    python -m tests.benchmarks.fit.assist DATA FOLDS OUT --cache EMBEDDINGS

FOLDS is the folder that `tests.benchmarks.fit` writes: each photo is played with built-in weights
that never saw it. OUT receives `fold0.npz` to `fold2.npz`, each fitted without its fold's photos,
and `blend.npz`, fitted on all, which ships as `core/assist/blend.npz`. It also keeps the recorded
sequences, and a second run starts from those.
"""

import argparse
import multiprocessing
import pickle
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import torch

from scribblecut.core import Segmenter
from scribblecut.core.evaluation.metrics import OBJECT, jaccard
from scribblecut.core.evaluation.scribbles import STYLES, generate_strokes
from scribblecut.core.masks.runs import Runs
from scribblecut.core.predictors.network.layers import load_weights
from scribblecut.core.predictors.network.learned import LearnedPredictor
from scribblecut.core.predictors.sam.dialogue import WHOLE, Dialogue
from scribblecut.core.predictors.sam.sam import BLEND, CHAINS, MEND, SamPredictor
from scribblecut.core.settings import Settings
from tests.benchmarks.corrections import dab, varied

from .__main__ import kept
from .embeddings import decoder_for
from .episodes import Recorder, flawed
from .photos import FOLDS, NEVER_SCORED, Photo, load_photos
from .scenes import crowd_scene
from .training import Network, fit_nodes

SEQUENCES = "sequences.pickle"
CORRECTIONS = 4  # in each sequence
OTHER_OPENINGS = 3
STYLE_ODDS = 0.4, 0.15, 0.15, 0.1, 0.2
PART_TRIES = 4
CROWDS, THINGS_PER_CROWD = 48, 2
GOOD_ENOUGH = 0.985
DRAWN_WEIGHT = 3  # of a sequence from a person's strokes, against one from generated strokes
WIDTH, RATE = 16, 0.008
STEPS = {BLEND: 5000, MEND: 3000}


class AssistRecorder(Recorder):
    """Plays without the network for `task`, and records the cues that it would have had."""

    def __init__(self, task, weights, photo, decoder):
        super().__init__(weights, photo)
        self._assistant = SamPredictor(blend={}, built_in=weights)
        self._assistant.dialogue = Dialogue(decoder)
        self.cues, self.judge = self._assistant.cues, partial(self._assistant.judge, task)
        self.trace, self.can_trace = self._assistant.trace, self._assistant.can_trace
        self._task = task

    def predict(self, prompt):
        recorded = self._assistant.task(prompt) == self._task
        return (super() if recorded else self._assistant).predict(prompt)


class Blend(Network):
    def __call__(self, cues, chains):
        own = torch.from_numpy(cues[..., 0]).float()
        return own + super().__call__(cues, [chains[index] for index in CHAINS])


def with_part(photo, decoder, rng):
    """The photo with a part of its object as the truth, as SAM outlines it, or None.

    The data sets hold only whole objects, and a blend fitted on them would ignore the strokes of
    someone who wants a shirt or a wheel.
    """
    whole = photo.truth == OBJECT
    least, most = max(0.02 * whole.sum(), 300), 0.7 * whole.sum()
    for point in rng.choice(np.argwhere(whole), PART_TRIES):
        logits, scores = decoder((point[None] + 0.5) / whole.shape, np.ones(1), None)
        for index in np.argsort(-scores):
            part = cv2.resize(logits[index], whole.shape[::-1]) > 0
            if scores[index] > 0.5 and least < part.sum() < most:
                return photo._replace(truth=np.uint8(OBJECT) * part, strokes=None)
    return None


def opening(photo, rng):
    return generate_strokes(photo.truth, rng.choice(STYLES, p=STYLE_ODDS), rng)


def play(recorder, rng, prior=None, other_openings=0):
    photo = recorder.photo
    segmenter = Segmenter(photo.pixels, predictor=recorder)
    for _ in range(other_openings):
        segmenter.preview(Runs.from_dense(opening(photo, rng)), Settings())
        recorder.begin()
    if prior is not None:
        strokes = np.zeros(prior.shape, np.int16)
    else:
        strokes = opening(photo, rng) if photo.strokes is None else photo.strokes
    mask = segmenter.segment(strokes, prior=prior)
    for _ in range(CORRECTIONS):
        if jaccard(mask, photo.truth) > GOOD_ENOUGH:
            break
        strokes = (dab if rng.random() < 0.7 else varied)(strokes, mask, photo.truth, rng)
        recorder.turn += 1
        mask = segmenter.segment(strokes, prior=prior)
    episodes = [episode for episode in recorder.episodes.values() if episode.inside.any()]
    return episodes * (DRAWN_WEIGHT if prior is None and photo.strokes is not None else 1)


def deaf(decoder, photo, rng):
    """A decoder that ignores every prompt: it has the object, some place, or nothing in mind.

    SAM seldom fails so on photos, but it does on other images, and strokes must then decide.
    """
    kind = rng.choice(["object", "place", "nothing"], p=[0.5, 0.3, 0.2])
    places = np.argwhere((photo.truth == OBJECT) | (kind != "object"))
    logits, scores = decoder((rng.choice(places, 2) + 0.5) / photo.truth.shape, np.ones(2), None)
    logits = np.minimum(logits[[WHOLE] * len(scores)], -8 if kind == "nothing" else np.inf)
    return lambda *prompt: (logits, scores)


def record(folds, cache, photo):
    """Each network's sequences: for the object, for a part of it, and against a deaf SAM."""
    rng = np.random.default_rng(list(photo.name.encode()))
    weights = load_weights(folds / f"fold{max(photo.fold, 0)}.npz")
    decoder = decoder_for(photo, cache)
    part, unstroked = with_part(photo, decoder, rng), photo._replace(strokes=None)

    def played(task, target, sam, **options):
        return play(AssistRecorder(task, weights, target, sam), rng, **options)

    blend = played(BLEND, photo, decoder, other_openings=OTHER_OPENINGS)
    if part and rng.random() < 0.7:
        blend += played(BLEND, part, decoder)
    if rng.random() < 0.5:
        target = part if part and rng.random() < 0.6 else unstroked
        blend += played(BLEND, target, deaf(decoder, photo, rng))
    own = Segmenter(photo.pixels, predictor=LearnedPredictor(weights)).segment(opening(photo, rng))
    mend = played(MEND, photo, decoder, prior=own)
    target = part if part and rng.random() < 0.3 else photo
    sam = deaf(decoder, photo, rng) if rng.random() < 0.2 else decoder
    mend += played(MEND, target, sam, prior=flawed(target.truth, rng))
    return {BLEND: blend, MEND: mend}


def record_crowd(folds, cache, number):
    """The same for some things in a generated crowd. Photos have few that are small and alike."""
    rng = np.random.default_rng(number)
    pixels, labels = crowd_scene(rng)
    scene = Photo("crowd", str(number), NEVER_SCORED, pixels, None, None)
    weights, decoder = load_weights(folds / "fold0.npz"), decoder_for(scene, cache)
    sequences = {BLEND: [], MEND: []}
    for label in rng.choice(labels[labels > 0], THINGS_PER_CROWD):
        target = scene._replace(truth=np.uint8(OBJECT) * (labels == label))
        sequences[BLEND] += play(AssistRecorder(BLEND, weights, target, decoder), rng, None, 2)
    return sequences


def record_all(pool, args):
    photos = pool.map(partial(record, args.folds, args.cache), load_photos(args.data), 1)
    return photos + pool.map(partial(record_crowd, args.folds, args.cache), range(CROWDS), 1)


def fit(out, name):
    """Write the weights that are called `name`, which have not seen the fold of that name."""
    weights, records = {}, pickle.loads((out / SEQUENCES).read_bytes())
    for task, steps in STEPS.items():
        seen = [e for record in records for e in record[task] if f"fold{e.fold}" != name]
        sample = np.concatenate([cues[::40] for episode in seen for cues in episode.cues])
        torch.manual_seed(0)
        network = Blend(task, sample, len(CHAINS), WIDTH)
        weights |= fit_nodes(network, seen, steps, np.random.default_rng(1), RATE)
    np.savez(out / name, **weights)


def use_one_core():
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    cv2.setNumThreads(1)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    for name in ("data", "folds", "out"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--cache", type=Path, required=True, help="a folder for 6 GB of embeddings")
    args = parser.parse_args()
    args.out.mkdir(parents=True, exist_ok=True)
    with multiprocessing.get_context("spawn").Pool(initializer=use_one_core) as pool:
        kept(args.out / SEQUENCES, partial(record_all, pool, args))
        pool.map(partial(fit, args.out), [*(f"fold{fold}" for fold in range(FOLDS)), "blend"], 1)


if __name__ == "__main__":
    main()
