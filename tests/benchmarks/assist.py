"""Assist beside SAM 2.1 alone: accuracy, simulated corrections and the time of an update.

    python -m tests.benchmarks.assist DATA --cache EMBEDDINGS --folds FOLDS --blends BLENDS

FOLDS and BLENDS are the folders that `tests.benchmarks.fit` and `tests.benchmarks.fit.assist`
write. With them, each photo is scored by weights that never saw it. Without them, the shipped
weights are used, which is fair only on other photos.
"""

import argparse
import time
from collections import defaultdict
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import torch
from scipy.special import softmax

from scribblecut.core import Segmenter
from scribblecut.core.evaluation.scribbles import STYLES, generate_strokes
from scribblecut.core.masks.runs import Runs
from scribblecut.core.predictors.network.layers import load_weights
from scribblecut.core.predictors.network.learned import LearnedPredictor
from scribblecut.core.predictors.sam.cues import merit
from scribblecut.core.predictors.sam.dialogue import Dialogue
from scribblecut.core.predictors.sam.points import choose_points
from scribblecut.core.predictors.sam.sam import SamPredictor
from scribblecut.core.predictors.sam.things import Things
from scribblecut.core.settings import Settings

from .accuracy import row
from .corrections import dab, simulate, varied
from .fit.embeddings import decoder_for, embeddings, sam
from .fit.episodes import flawed
from .fit.photos import NEVER_SCORED, load_photos

TIMED_PHOTOS, TIMED_DABS, TIMED_ENCODINGS = 12, 3, 3


class UsualSam:
    """Three points along the object's stroke, and the candidate that SAM scores highest.

    Each correction is one more click, given with the logits of the last mask.
    """

    def __init__(self, decoder):
        self.decoder, self.strokes = decoder, None

    def __call__(self, strokes):
        if self.strokes is None:
            self.logits = self.choose(*self.open(choose_points(Runs.from_dense(strokes))), strokes)
        elif (new := np.argwhere(strokes != self.strokes)).size:
            click = new[np.square(new - new.mean(axis=0)).sum(axis=1).argmin()]
            self.points.append((*(click + 0.5) / strokes.shape, strokes[tuple(click)] > 0))
            self.logits = self.choose(*self.ask(self.logits), strokes)
        self.strokes = strokes
        return cv2.resize(self.logits, strokes.shape[::-1]) > 0

    def ask(self, earlier):
        table = np.array(self.points)
        return self.decoder(table[:, :2], table[:, 2], earlier)

    def open(self, points):
        self.points = [point for point in points.strokes if point.inside]
        return self.ask(None)

    def choose(self, logits, scores, strokes):
        return logits[scores.argmax()]


class TunedSam(UsualSam):
    """The best prompting that we found, which is the one that assist uses: three questions, and
    candidates weighed by their scores and the strokes."""

    def open(self, points):
        self.points = [*points.strokes, *points.touch_ups]
        return Dialogue(self.decoder).about(points).latest

    def choose(self, logits, scores, strokes):
        missed = np.zeros(len(scores))
        for side in (strokes > 0, strokes < 0):
            rows, columns = ((np.argwhere(side) + 0.5) * logits.shape[1:] / side.shape).T
            wrong = (logits[:, rows.astype(int), columns.astype(int)] > 0) != (strokes[side] > 0)
            missed += wrong.sum(axis=1) / max(side.sum(), 1)
        return np.tensordot(softmax(merit(scores, missed)), logits, 1)


class SeparateSam:
    """One `TunedSam` for each thing, with the strokes grouped as assist groups them."""

    def __init__(self, decoder):
        self.things, self.sams = Things(Dialogue(decoder)), defaultdict(partial(TunedSam, decoder))

    def __call__(self, strokes):
        masks = []
        for own in self.things.separate(Runs.from_dense(strokes.clip(min=0))):
            sam = self.sams[choose_points(own).ends]
            masks.append(sam(strokes.clip(max=0) + own.dense(np.int16)))
        return np.any(masks, axis=0)


def segmenter_for(photo, args, decoder=None):
    built_in, blend = (
        load_weights(folder / f"fold{photo.fold}.npz") if folder else None
        for folder in (args.folds, args.blends)
    )
    segmenter = Segmenter(photo.pixels, predictor=LearnedPredictor(built_in))
    if decoder:
        segmenter.assistant = SamPredictor(blend=blend, built_in=built_in)
        segmenter.assistant.dialogue = Dialogue(decoder)
    return segmenter


TOOLS = {
    "assist": lambda photo, args, decoder: segmenter_for(photo, args, decoder).segment,
    "tuned-sam": lambda photo, args, decoder: TunedSam(decoder),
    "separate-sam": lambda photo, args, decoder: SeparateSam(decoder),
    "usual-sam": lambda photo, args, decoder: UsualSam(decoder),
    "built-in": lambda photo, args, decoder: segmenter_for(photo, args).segment,
}


def play(tool, photo, args):
    """A sequence, and the share of its masks that disobeyed a stroked pixel.

    The strokes are then painted over each mask, so that SAM is not charged for them twice.
    """
    rng, disobeyed = np.random.default_rng(list(photo.name.encode())), []
    drawn = args.style is None and photo.strokes is not None
    first = photo.strokes if drawn else generate_strokes(photo.truth, args.style or STYLES[0], rng)

    if args.prior:
        tool, first = partial(tool, prior=flawed(photo.truth, rng)), 0 * first

    def update(strokes):
        mask = tool(strokes) > 0
        painted = np.where(strokes != 0, strokes > 0, mask)
        disobeyed.append((painted != mask).any())
        return painted

    correct = varied if args.varied else dab
    return simulate(update, first, photo.truth, correct, args.dabs, rng), np.mean(disobeyed)


def timed(function, *args, **options):
    start = time.process_time()
    result = function(*args, **options)
    return time.process_time() - start, result


def update_times(photo, args):
    """(work, our time, that of one decoder call in transformers), after a preview as in a drag."""
    stored = embeddings(photo, args.cache)
    points = sam().side * torch.tensor([[[[0.4, 0.5], [0.5, 0.5], [0.6, 0.5]]]]).to(sam().device)
    segmenter = segmenter_for(photo, args, decoder_for(photo, args.cache))
    strokes, mask = photo.strokes, None
    for turn in range(1 + TIMED_DABS):
        strokes = dab(strokes, mask, photo.truth) if turn else strokes
        segmenter.preview(Runs.from_dense(strokes), Settings())
        ours, mask = timed(segmenter.segment, strokes)
        call, _ = timed(sam().network, image_embeddings=stored, input_points=points)
        yield "a dab" if turn else "the first strokes", ours, call
    yield "a slider", timed(segmenter.segment, strokes, gamma=0.2)[0], call


def report_times(photos, args):
    times = defaultdict(list)
    for photo in photos[:TIMED_PHOTOS]:
        for work, ours, call in update_times(photo, args):
            times[f"Update after {work}, in decoder calls"].append((ours / call, ours, call))
    batch = torch.zeros(1, 3, sam().side, sam().side, device=sam().device)
    for photo in photos[:TIMED_ENCODINGS]:
        ours, _ = timed(sam().embeddings, photo.pixels)
        call, _ = timed(sam().network.get_image_embeddings, batch)
        times["Encoding, in encoder calls"].append((ours / call, ours, call))
    for work, taken in times.items():
        ratio, ours, call = np.median(taken, axis=0)
        print(f"{work}: {ratio:.2f} ({1000 * ours:.0f} ms against {1000 * call:.0f} ms)")


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("--cache", type=Path, required=True, help="a folder for the embeddings")
    parser.add_argument("--folds", type=Path)
    parser.add_argument("--blends", type=Path)
    parser.add_argument("--set", default="scribbled")
    parser.add_argument("--tools", nargs="*", choices=TOOLS, default=TOOLS)
    parser.add_argument("--style", choices=STYLES, help="generate the first strokes")
    parser.add_argument("--dabs", type=int, default=20)
    parser.add_argument("--varied", action="store_true", help="correct with lines of any size too")
    parser.add_argument("--prior", action="store_true", help="our tools correct a flawed truth")
    args = parser.parse_args()
    if args.prior:
        args.tools = [name for name in args.tools if not name.endswith("sam")]
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    photos = [photo for photo in load_photos(args.data, [args.set]) if photo.fold != NEVER_SCORED]
    print(
        f"| {len(photos)} photos | Jaccard | To 0.90 | Harmful | Breaking | At the end | Obeyed |"
    )
    for name in args.tools:
        tools = (TOOLS[name](photo, args, decoder_for(photo, args.cache)) for photo in photos)
        results = [play(tool, photo, args) for tool, photo in zip(tools, photos, strict=True)]
        sequences, disobeyed = zip(*results, strict=True)
        print(f"| {name} | {row(sequences)} | {1 - np.mean(disobeyed):.0%} |", flush=True)
    if photos[0].strokes is not None and not (args.style or args.prior):
        report_times(photos, args)


if __name__ == "__main__":
    main()
