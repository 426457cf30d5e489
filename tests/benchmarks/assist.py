"""Assist beside transformers for speed, and beside SAM 2.1 as published for accuracy.

    uv run --group training python -m tests.benchmarks.assist DATA --only speed memory
    uv run python -m tests.benchmarks.assist DATA --cache CACHE --adapters ADAPTERS --only accuracy

ADAPTERS is the folder that `python -m training.sam` writes. With it, each photo is scored by an
adapter that never saw it. Without it, the shipped one is used, which is fair only on other photos.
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
from scipy.special import softmax

from scribblecut.core import Document, Segmenter
from scribblecut.core.arrays import Box
from scribblecut.core.document.solving import solve
from scribblecut.core.evaluation.metrics import jaccard
from scribblecut.core.evaluation.scribbles import generate_strokes
from scribblecut.core.image.picture import Picture
from scribblecut.core.masks.runs import Runs
from scribblecut.core.predictors.contract import Prediction, Predictor
from scribblecut.core.predictors.hub import model_folder
from scribblecut.core.predictors.models import DEFAULT_MODEL
from scribblecut.core.predictors.sam import model, sam
from scribblecut.core.predictors.sam.photo import SIDE, as_photo
from scribblecut.core.predictors.sam.query import object_query
from scribblecut.core.predictors.sam.sam import SamPredictor
from scribblecut.core.predictors.sam.things import separate
from scribblecut.core.project.store import Store
from training import user
from training.photos import SETS, load_photos
from training.sam.cached import FOLDS, CachedSam

from .corrections import HARM, spoilt
from .edits import CORRECTIONS, path_of

TIMED_PHOTOS = 5
LARGE = 3000, 4000
DISOBEDIENCE = 0.4  # off a candidate's score, for missing all the strokes of one side


class PromptedSam:
    """SAM as published, with the best prompts that we found: three queries for each thing.

    The first has the ends of the longest stroke, and the others have points of all strokes and the
    last answer. Candidates are weighed by their scores and by the strokes that they miss. A
    correction adds its points to the last query. The strokes are painted over each mask.
    """

    def __init__(self, published, photo):
        self._box = Box(0, 0, *photo.truth.shape)
        features = published.encode(as_photo(Picture.of(photo.pixels), self._box))
        self._ask = partial(published.candidates, features)
        self._answer = lambda marks: published.answer(features, object_query(marks, self._box))

    def segment(self, strokes):
        things = separate(Runs.from_dense(strokes.clip(min=0)), self._answer)
        masks = [self.start(strokes.clip(max=0) + own.dense(np.int16)) for own in things]
        return np.any(masks, axis=0)

    def start(self, strokes):
        self._strokes, self._query = strokes, object_query(Runs.from_dense(strokes), self._box)
        self._logits = self._ask(self._query.opening())[0][1]
        self._again()
        return self._again()

    def correct(self, stroke):
        self._strokes = np.where(stroke, stroke, self._strokes)
        self._query = self._query.corrected_by(Runs.from_dense(stroke), self._box)
        return self._again()

    def _again(self):
        strokes = self._strokes
        logits, scores = self._ask(self._query._replace(mask=self._logits))
        for side in (strokes > 0, strokes < 0):
            cells = ((np.argwhere(side) + 0.5) * logits.shape[1:] / side.shape).astype(int)
            wrong = (logits[:, *cells.T] > 0) != (strokes[side] > 0)
            scores = scores - DISOBEDIENCE * wrong.sum(axis=1) / max(side.sum(), 1)
        weights = softmax((scores + model.WHOLE_BONUS) / model.SCORE_SCALE)
        self._logits = np.tensordot(weights, logits, 1).astype(np.float32)
        return np.where(strokes, strokes > 0, cv2.resize(self._logits, strokes.shape[::-1]) > 0)


class Assisted:
    """All strokes at once through `Segmenter`, and one by one through `Document`."""

    def __init__(self, loaded, photo, data):
        self._photo, self._path = photo, data / photo.set / "images" / photo.name
        self._predictor = SamPredictor(Picture.of(photo.pixels), loaded)

    def segment(self, strokes):
        return Segmenter(self._photo.pixels, predictor=self._predictor).segment(strokes)

    def open(self):
        return Document.open(self._path, predictor=self._predictor)


@cache
def loaded(folder, adapter_file, name):
    return CachedSam(folder, adapter_file and dict(np.load(adapter_file)), name)


def adapted(args, index):
    file = args.adapters / f"fold{index % FOLDS}.npz" if args.adapters else model.ADAPTER_FILE
    return loaded(args.cache, file, args.model)


def published(args, index=None):
    return loaded(args.cache, None, args.model)


def chosen(args, name):
    """The photos of one set, each with its number among all, which decides its fold."""
    return [pair for pair in enumerate(all_photos(args.data)) if pair[1].set == name][:: args.every]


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


def assisted(args, which, index, photo):
    return Assisted(which(args, index), photo, args.data)


def at_once(make, photos):
    """The mean Jaccard from all of each photo's first strokes."""
    return np.mean([jaccard(make(i, p).segment(first_strokes(p)), p.truth) for i, p in photos])


def print_row(name, args, make):
    row = [name, *(f"{at_once(make, chosen(args, each)):.3f}" for each in SETS)]
    results = [corrections(make(*pair), pair[1]) for pair in chosen(args, SETS[0])]
    *jaccards, broke = np.mean(results, axis=0)
    print(*row, *(f"{value:.3f}" for value in jaccards), f"{broke:.1%}", sep=" | ", flush=True)


def report_accuracy(args):
    print("Tool", *SETS, f"One stroke | After 3 | After {CORRECTIONS} | Breaking", sep=" | ")
    print_row("assist", args, partial(assisted, args, adapted))
    print_row("SAM as published", args, lambda _, photo: PromptedSam(published(args), photo))


def on_nodes(predict):
    return lambda self, *asked: Prediction(predict(self, *asked).odds)


ABLATIONS = {
    "nothing": (),
    "the adapter": (),
    "the third query": ((model, "_ROUNDS", 1),),
    "the second and third": ((model, "_ROUNDS", 0),),
    "grouping": ((SamPredictor, "separate", Predictor.separate),),
    "the fallback": ((sam, "_HEEDED", 0),),
    "tracing": ((SamPredictor, "predict", on_nodes(SamPredictor.predict)),),
}


def report_ablation(args):
    """All strokes at once, on `scribbled` and on every fourth photo of `masked`."""
    sets = chosen(args, "scribbled"), chosen(args, "masked")[::4]
    for stage in args.stages:
        which = published if stage == "the adapter" else adapted
        with ExitStack() as stack:
            for replacement in ABLATIONS[stage]:
                stack.enter_context(patch.object(*replacement))
            scores = [at_once(partial(assisted, args, which), photos) for photos in sets]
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
    others, scores = [p for _, p in chosen(args, "masked") if p.pixels.ndim == 3], defaultdict(list)
    for index, photo in chosen(args, "scribbled")[::4]:
        pixels, box = mosaic(photo, others, np.random.default_rng(index))
        strokes, truth = np.zeros(LARGE, np.int16), np.zeros(LARGE, np.uint8)
        strokes[box.slices], truth[box.slices] = photo.strokes.clip(min=0), photo.truth
        segmenter, closer = (
            Segmenter(pixels),
            SamPredictor(Picture.of(pixels), adapted(args, index)),
        )
        for name, assistant in (
            ("built-in predictor", None),
            ("the whole picture's encoding", closer.for_previews()),
            ("closer encodings", closer),
        ):
            segmenter.assistant = assistant
            scores[name].append(jaccard(segmenter.segment(strokes), truth))
    for name, values in scores.items():
        print(f"Small things, {name}: {np.mean(values):.3f} on {len(values)} pictures", flush=True)


def drag_times(document, segmenter, points, label, radius, timed):
    """The time of each update, as the window makes it, while a stroke grows to its `points`."""
    times = []
    document.begin()
    for end in np.linspace(1, len(points), 8).round().astype(int):
        document.draw(points[:end], label, radius + 0.01 * len(times))  # no two updates alike
        page = document.page(0, document.work)
        times.append(timed(lambda page=page: solve(page, segmenter, refined=False).labels))
    document.end()
    document.accept(0, page := document.page(0), solve(page, segmenter))
    return times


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
    ours = model.Sam(folder, dict(np.load(model.ADAPTER_FILE)), threads=args.threads)
    batch, dots = torch.zeros(1, 3, SIDE, SIDE), SIDE * torch.rand(1, 1, 3, 2)
    decode = partial(theirs, image_embeddings=theirs.get_image_embeddings(batch), input_points=dots)
    for _, photo in chosen(args, "scribbled")[:TIMED_PHOTOS]:
        document = Document(Store(args.data / photo.set / "images" / photo.name), deferred=True)
        segmenter = Segmenter(document.picture(0))
        prepare = partial(SamPredictor, document.picture(0), ours)
        times["encoder"].append(timed(partial(theirs.get_image_embeddings, batch)))
        times["decoder"] += [timed(decode) for _ in range(5)]
        times["Encoding"].append(timed(prepare))
        segmenter.assistant = prepare()
        points, radius = path_of(photo.strokes > 0)
        times["Update, first stroke"] += drag_times(document, segmenter, points, 1, radius, timed)
        across = np.linspace(points[0], np.add(points[0], (40, 25)), 8)
        times["Update, correction"] += drag_times(document, segmenter, across, -1, radius, timed)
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
    photos = [photo for _, photo in chosen(args, "masked") if photo.pixels.ndim == 3]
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
    parser.add_argument("--adapters", type=Path)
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
