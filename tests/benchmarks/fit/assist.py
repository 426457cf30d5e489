"""Fit the blend of SAM's masks with the built-in prediction. Needs the assist extra.

    python -m tests.benchmarks.fit.assist DATA FOLDS OUT --cache EMBEDDINGS

FOLDS is the folder that `tests.benchmarks.fit` writes: each photo is played with built-in weights
that never saw it. OUT receives `fold0.npz` to `fold2.npz`, each fitted without its fold's photos,
and `blend.npz`, fitted on all, which ships as `core/assist/blend.npz`. It also keeps the recorded
sequences, and a second run starts from those.
"""

import argparse
from pathlib import Path

import cv2
import numpy as np
import torch

from scribblecut.core import Segmenter
from scribblecut.core.assist.dialogue import WHOLE, Dialogue
from scribblecut.core.assist.sam import CHAINS, SHARPNESS, SamPredictor
from scribblecut.core.evaluation.metrics import OBJECT, jaccard
from scribblecut.core.evaluation.scribbles import STYLES, generate_strokes
from scribblecut.core.links.network import load_weights
from tests.benchmarks.corrections import dab, varied

from .__main__ import kept
from .embeddings import PHOTOS, decoder_for, some_photos
from .episodes import Recorder
from .photos import FOLDS
from .training import Network, fit_nodes

CORRECTIONS = 5  # in each sequence
STYLE_ODDS = 0.4, 0.15, 0.15, 0.1, 0.2
PART_TRIES = 4
GOOD_ENOUGH = 0.985
WIDTH, STEPS, RATE = 16, 2000, 0.008


class AssistRecorder(Recorder):
    """Plays with SAM's masks alone, and records the cues that the blend would have had."""

    def __init__(self, weights, photo, dialogue):
        super().__init__(weights, photo)
        self._assistant = SamPredictor(blend={}, built_in=weights)
        self._assistant.dialogue = dialogue
        self.cues, self.judge = self._assistant.cues, self._assistant.judge
        self.trace = self._assistant.trace

    def predict(self, prompt):
        return (super() if self._assistant.blends(prompt) else self._assistant).predict(prompt)


class Blend(Network):
    def __call__(self, cues, chains):
        own = SHARPNESS * torch.from_numpy(cues[..., 0]).float()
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


def play(photo, strokes, weights, dialogue, rng):
    recorder = AssistRecorder(weights, photo, dialogue)
    segmenter = Segmenter(photo.pixels, predictor=recorder)
    mask = segmenter.segment(strokes)
    for _ in range(CORRECTIONS):
        if jaccard(mask, photo.truth) > GOOD_ENOUGH:
            break
        strokes = (dab if rng.random() < 0.7 else varied)(strokes, mask, photo.truth, rng)
        recorder.turn += 1
        mask = segmenter.segment(strokes)
    return [episode for episode in recorder.episodes.values() if episode.inside.any()]


def deaf(decoder, photo, rng):
    """A decoder that ignores every prompt: it has the object, some place, or nothing in mind.

    SAM seldom fails so on photos, but it does on other images, and strokes must then decide.
    """
    kind = rng.choice(["object", "place", "nothing"], p=[0.5, 0.3, 0.2])
    places = np.argwhere((photo.truth == OBJECT) | (kind != "object"))
    logits, scores = decoder((rng.choice(places, 2) + 0.5) / photo.truth.shape, np.ones(2), None)
    logits = np.minimum(logits[[WHOLE] * len(scores)], -8 if kind == "nothing" else np.inf)
    return lambda *prompt: (logits, scores)


def record(photo, folds, cache, rng):
    """Sequences from the drawn strokes, from generated ones, for a part, and against a deaf SAM."""
    weights, decoder = load_weights(folds / f"fold{photo.fold}.npz"), decoder_for(photo, cache)
    part = with_part(photo, decoder, rng)
    trials = [(photo, photo.strokes, decoder), (photo, None, decoder), (part, None, decoder)]
    trials.append((part if part and rng.random() < 0.6 else photo, None, deaf(decoder, photo, rng)))
    episodes = []
    for target, strokes, sam in trials:
        if target is not None:
            if strokes is None:
                strokes = generate_strokes(target.truth, rng.choice(STYLES, p=STYLE_ODDS), rng)
            episodes += play(target, strokes, weights, Dialogue(sam), rng)
    return episodes


def fit_blend(episodes, rng):
    sample = np.concatenate([cues[::10] for episode in episodes for cues in episode.cues])
    return fit_nodes(Blend("blend", sample, len(CHAINS), WIDTH), episodes, STEPS, rng, RATE)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    for name in ("data", "folds", "out"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--cache", type=Path, required=True, help="a folder for 2 GB of embeddings")
    args = parser.parse_args()
    args.out.mkdir(parents=True, exist_ok=True)
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    torch.manual_seed(0)
    rng = np.random.default_rng(0)
    photos = [photo for name in PHOTOS for photo in some_photos(args.data, name)]
    episodes = kept(
        args.out / "sequences.pickle",
        lambda: [e for photo in photos for e in record(photo, args.folds, args.cache, rng)],
    )
    for name in [*(f"fold{fold}" for fold in range(FOLDS)), "blend"]:
        seen = [episode for episode in episodes if f"fold{episode.fold}" != name]
        np.savez(args.out / name, **fit_blend(seen, np.random.default_rng(1)))


if __name__ == "__main__":
    main()
