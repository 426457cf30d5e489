"""Assist beside transformers for speed, and beside SAM 2.1 as published for accuracy.

    uv run --group training python -m tests.benchmarks.assist DATA --only speed memory
    uv run python -m tests.benchmarks.assist DATA --cache CACHE --folds FOLDS --only accuracy

FOLDS is the folder that `python -m training.ranking` writes. With it, each set is scored by weights
that never saw that set. Without it, the shipped weights are used.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
import zlib
from collections import defaultdict
from contextlib import ExitStack
from functools import cache, partial
from pathlib import Path
from unittest.mock import patch

import cv2
import numpy as np
from PIL import Image

from scribblecut.core import Document, Segmenter
from scribblecut.core.arrays import Box
from scribblecut.core.document.edits import Drawn
from scribblecut.core.document.page import Page
from scribblecut.core.document.solving import solve
from scribblecut.core.document.suggestions import RegionOptions
from scribblecut.core.evaluation.metrics import jaccard
from scribblecut.core.evaluation.scribbles import generate_strokes
from scribblecut.core.image.picture import Picture
from scribblecut.core.masks.stroke import Stroke
from scribblecut.core.predictors.contract import Prediction, Predictor
from scribblecut.core.predictors.hub import model_folder
from scribblecut.core.predictors.models import DEFAULT_MODEL
from scribblecut.core.predictors.sam import answers, model, sam
from scribblecut.core.predictors.sam.photo import SIDE
from scribblecut.core.predictors.sam.sam import SamPredictor
from training import user
from training.cached_sam import CachedSam
from training.photos import SETS, load_photos

from .corrections import HARM, spoilt
from .crowds import leaving_out
from .edits import CORRECTIONS, path_of
from .published_sam import PromptedSam

TIMED_PHOTOS = 5
LARGE = 3000, 4000


class Assisted:
    """All strokes at once through `Segmenter`, and one by one through `Document`."""

    def __init__(self, loaded, photo, data):
        self._photo, self._path = photo, data / photo.set / "images" / photo.name
        self._predictor = SamPredictor(Picture.of(photo.pixels), loaded)

    def segment(self, strokes):
        return Segmenter(self._photo.pixels, predictor=self._predictor).segment(strokes)

    def open(self):
        return Document.open(self._path, predictor=self._predictor)


loaded = cache(CachedSam)


def chosen(args, name):
    return [photo for photo in all_photos(args.data) if photo.set == name][:: args.every]


all_photos = cache(load_photos)


def first_strokes(photo):
    rng = np.random.default_rng(list(photo.name.encode()))
    drawn = photo.strokes is not None
    return photo.strokes if drawn else generate_strokes(photo.truth, "scribbles", rng)


def corrections(tool, photo):
    """Jaccard after the object's stroke alone, three corrections and all, and the share of them
    that break something."""
    rng, truth = np.random.default_rng(zlib.crc32(photo.name.encode())), photo.truth
    if isinstance(tool, Assisted):
        document, (points, radius) = tool.open(), path_of(photo.strokes > 0)
        document.draw(points, 1, radius)
        mask = document.mask() > 0
    else:
        mask = tool.start(photo.strokes.clip(min=0))
    jaccards, broke = [jaccard(mask, truth)], []
    while len(broke) < CORRECTIONS and (worst := user.worst_error(mask, truth)):
        stroke, before = user.correction(*worst, rng.choice(user.SHAPES), rng), mask
        if isinstance(tool, Assisted):
            document.draw(stroke.points, stroke.label, stroke.radius)
            mask = document.mask() > 0
        elif (painted := user.painted((stroke,), truth)).any():
            mask = tool.correct(painted)
        broke.append(spoilt(before, mask, truth) > HARM)
        jaccards.append(jaccard(mask, truth))
    return jaccards[0], jaccards[:4][-1], jaccards[-1], np.mean(broke)


def assisted(args, photo):
    return Assisted(loaded(args.cache, args.model), photo, args.data)


def published(args, photo):
    return PromptedSam(loaded(args.cache, args.model), Picture.of(photo.pixels), whole_first=True)


def at_once(args, make, photos):
    """The mean Jaccard from all of each photo's first strokes."""
    with leaving_out(args.folds, photos[0].set):
        return np.mean([jaccard(make(args, p).segment(first_strokes(p)), p.truth) for p in photos])


def report_accuracy(args):
    print("Tool", *args.sets, f"One stroke | After 3 | After {CORRECTIONS} | Breaking", sep=" | ")
    for name, make in (("assist", assisted), ("SAM as published", published)):
        row = [name, *(f"{at_once(args, make, chosen(args, each)):.3f}" for each in args.sets)]
        with leaving_out(args.folds, "scribbled"):
            results = [corrections(make(args, photo), photo) for photo in chosen(args, "scribbled")]
        *jaccards, broke = np.mean(results, axis=0)
        print(*row, *(f"{value:.3f}" for value in jaccards), f"{broke:.1%}", sep=" | ", flush=True)


def on_nodes(predict):
    return lambda self, *asked: Prediction(predict(self, *asked).odds)


ABLATIONS = {
    "nothing": (),
    "the second query": ((answers, "_ONE_STROKE", 99), (answers, "_STRAYED", 9)),
    "grouping": ((SamPredictor, "separate", Predictor.separate),),
    "the fallback": ((sam, "_HEEDED", 0),),
    "tracing": ((SamPredictor, "predict", on_nodes(SamPredictor.predict)),),
}


def report_ablation(args):
    """All strokes at once, on `scribbled` and on every fourth photo of `masked`."""
    sets = chosen(args, "scribbled"), chosen(args, "masked")[::4]
    for stage in args.stages:
        with ExitStack() as stack:
            for replacement in ABLATIONS[stage]:
                stack.enter_context(patch.object(*replacement))
            scores = [at_once(args, assisted, photos) for photos in sets]
        print(f"Without {stage}", *(f"{score:.3f}" for score in scores), sep=" | ", flush=True)


def mosaic(photo, others, rng):
    """A 12 MP picture tiled with `others`, with `photo` at its own size somewhere, and that box."""
    tiles = [cv2.resize(others[i].pixels, (500, 375)) for i in rng.choice(len(others), 64)]
    pixels = np.vstack([np.hstack(tiles[row::8]) for row in range(8)])
    corner = rng.integers(np.subtract(LARGE, photo.truth.shape))
    box = Box(*corner, *corner + photo.truth.shape)
    pixels[box.slices] = photo.pixels
    return pixels, box


def report_small_things(args):
    """Each photo is a sixtieth of a large picture, and is given its object's stroke alone."""
    others, scores = [p for p in chosen(args, "masked") if p.pixels.ndim == 3], defaultdict(list)
    for index, photo in list(enumerate(chosen(args, "scribbled")))[::4]:
        pixels, box = mosaic(photo, others, np.random.default_rng(index))
        strokes, truth = np.zeros(LARGE, np.int16), np.zeros(LARGE, np.uint8)
        strokes[box.slices], truth[box.slices] = photo.strokes.clip(min=0), photo.truth
        segmenter, closer = (
            Segmenter(pixels),
            SamPredictor(Picture.of(pixels), loaded(args.cache, args.model)),
        )
        for name, assistant in (
            ("built-in predictor", None),
            ("the whole picture's encoding", closer.for_previews()),
            ("closer encodings", closer),
        ):
            segmenter.assistant = assistant
            with leaving_out(args.folds, photo.set):
                scores[name].append(jaccard(segmenter.segment(strokes), truth))
    for name, values in scores.items():
        print(f"Small things, {name}: {np.mean(values):.3f} on {len(values)} pictures", flush=True)


def drag_times(page, segmenter, points, label, radius, timed):
    """The time of each update, as the window makes it, while a stroke grows to its `points`, and
    the page after the stroke."""
    times = []
    for end in np.linspace(1, len(points), 8).round().astype(int):
        path = tuple(map(tuple, points[:end]))  # no two updates are alike
        drawn = page.plus(Drawn(Stroke(label, radius + 0.01 * len(times), path)))
        update = partial(solve, drawn, segmenter, RegionOptions(), refined=False)
        times.append(timed(lambda update=update: update().labels))
    return times, solve(drawn, segmenter, RegionOptions())


def report_speed(args):
    import torch
    from transformers import Sam2Model

    torch.set_num_threads(args.threads)
    torch.set_grad_enabled(False)
    clock = time.process_time if args.threads == 1 else time.perf_counter

    def timed(function):
        start = clock()
        function()
        return clock() - start

    folder, times = model_folder(args.model), defaultdict(list)
    theirs = Sam2Model.from_pretrained(folder).eval()
    ours = model.Sam(folder, threads=args.threads)
    batch, dots = torch.zeros(1, 3, SIDE, SIDE), SIDE * torch.rand(1, 1, 3, 2)
    decode = partial(theirs, image_embeddings=theirs.get_image_embeddings(batch), input_points=dots)
    for photo in chosen(args, "scribbled")[:TIMED_PHOTOS]:
        picture = Picture.of(photo.pixels)
        segmenter, prepare = Segmenter(picture), partial(SamPredictor, picture, ours)
        times["encoder"].append(timed(partial(theirs.get_image_embeddings, batch)))
        times["decoder"] += [timed(decode) for _ in range(5)]
        times["Encoding"].append(timed(prepare))
        segmenter.assistant = prepare()
        points, radius = path_of(photo.strokes > 0)
        first, page = drag_times(Page(picture.shape, ""), segmenter, points, 1, radius, timed)
        times["Update, first stroke"] += first
        across = np.linspace(points[0], np.add(points[0], (40, 25)), 8)
        times["Update, correction"] += drag_times(page, segmenter, across, -1, radius, timed)[0]
    medians = {name: 1000 * np.median(values) for name, values in times.items()}
    print(f"On {args.threads} threads | Ours | transformers | Times as fast")
    for name in list(medians)[2:]:
        rival = medians["encoder" if name == "Encoding" else "decoder"]
        print(f"{name} | {medians[name]:.0f} ms | {rival:.0f} ms | {rival / medians[name]:.1f}")


WINDOW = """
import pathlib, resource, sys
from scribblecut.app.window.launch import start_application
application = start_application()
from tests.app.window.driver import Driver, wait_until
folder = pathlib.Path(sys.argv[1])
user = Driver(folder / "settings.ini", assist=True)
user.open(folder)
wait_until(lambda: user.editor.image and user.editor.image.shown.assistants, 600)
user.draw((1500, 1400), (2500, 1600))
for x in range(300, 4000, 700):
    user.settle()
    user.draw((x, 300), (x + 40, 320))
user.settle()
assert all(edit.predictor for edit in user.page.edits)
user.close()
unit = 1 if sys.platform == "darwin" else 1024
print(unit * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
"""


def report_memory(args):
    """The window on a folder of two 12 MP photos, with a long stroke and six on small things."""
    photos = [photo for photo in chosen(args, "masked") if photo.pixels.ndim == 3]
    with tempfile.TemporaryDirectory() as folder:
        for seed in range(2):
            pixels, _ = mosaic(photos[0], photos, np.random.default_rng(seed))
            Image.fromarray(pixels).save(Path(folder, f"{seed}.jpg"))
        environment = os.environ | {"QT_QPA_PLATFORM": "offscreen"}
        peak = subprocess.check_output([sys.executable, "-c", WINDOW, folder], env=environment)
    print(f"Peak memory of the window at 12 MP: {int(peak) / 1e9:.2f} GB")


REPORTS = {
    "memory": report_memory,  # first, as a child's peak starts from its parent's size
    "speed": report_speed,
    "accuracy": report_accuracy,
    "small": report_small_things,
    "ablation": report_ablation,
}


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", nargs="+", choices=REPORTS, default=list(REPORTS))
    parser.add_argument("--cache", type=Path, help="a folder that keeps encodings between runs")
    parser.add_argument("--folds", type=Path)
    parser.add_argument("--sets", nargs="+", choices=SETS, default=SETS)
    parser.add_argument("--model", default=DEFAULT_MODEL)
    parser.add_argument("--stages", nargs="+", choices=ABLATIONS, default=list(ABLATIONS))
    parser.add_argument("--every", type=int, default=1, help="take every nth photo")
    parser.add_argument(
        "--threads", type=int, default=os.cpu_count(), help="with 1, processor time is measured"
    )
    args = parser.parse_args()
    cv2.setNumThreads(1)
    with tempfile.TemporaryDirectory() as scratch:
        args.cache = args.cache or Path(scratch)
        for name in (name for name in REPORTS if name in args.only):
            REPORTS[name](args)


if __name__ == "__main__":
    main()
