"""One gesture for each object in crowded pictures, through `Document`, beside SAM as published.

    python -m tests.benchmarks.crowds DATA --cache CACHE --folds FOLDS
    python -m tests.benchmarks.crowds DATA --only release

FOLDS is the folder that `python -m training.ranking` writes. With it, each kind of picture is
scored by weights that never saw that kind. Without it, the shipped weights are used.
"""

import argparse
import json
import tempfile
import time
from collections import defaultdict
from contextlib import nullcontext
from pathlib import Path
from unittest.mock import patch

import cv2
import numpy as np

from scribblecut.core import Document, read_image
from scribblecut.core.document import effects
from scribblecut.core.masks.raster import cover
from scribblecut.core.masks.runs import Runs
from scribblecut.core.predictors.contract import Neighbours
from scribblecut.core.predictors.hub import model_folder
from scribblecut.core.predictors.models import DEFAULT_MODEL
from scribblecut.core.predictors.sam import ranking
from scribblecut.core.predictors.sam.model import Sam
from scribblecut.core.predictors.sam.sam import SamPredictor
from scribblecut.core.solve import nodes
from scribblecut.core.solve.coarse import CoarseMask
from training import user
from training.cached_sam import CachedSam
from training.crowds import KINDS, crowds

from .published_sam import PromptedSam

SMALL_KINDS = "droplets", "windows"
LOOSENESS = 0.05  # of a box's sides: the spread of a hasty user's corners
WITHOUT = {
    "nothing": nullcontext,
    # Each node then takes its likelier label.
    "SNCut&MRF": lambda: patch.object(nodes, "minimise", lambda graph, potts, start, *_: start),
    # What is predicted is then only trimmed to what the neighbours leave.
    "cannot-links": lambda: patch.object(effects, "_spread", trimmed(effects._spread)),
    "refinement": lambda: patch.object(CoarseMask, "refined", lambda self, *_: self.enlarged),
}


def trimmed(spread):
    def blind(solving, before, label, stroke, neighbours):
        change, box = spread(solving, before, label, stroke, Neighbours.none(stroke.shape))
        return effects._cut_back(change, neighbours.spared, stroke), box

    return blind


def leaving_out(folds, kind):
    """A context in which SAM's candidates are ranked by weights that never saw `kind`."""
    weights = json.loads((folds / "ranking.json").read_text()).get(kind, {}) if folds else {}
    return patch.dict(ranking.WEIGHTS, weights)


def overlap(mask, truth):
    return np.count_nonzero(mask & truth) / np.count_nonzero(mask | truth)


class Labeller:
    """Tries gestures on one picture. Each is undone once it is scored."""

    def __init__(self, path, predictor):
        self.document = Document.open(path, predictor=predictor)

    def score(self, truth, label=1):
        score = overlap(self.document.mask() == label, truth)
        self.document.undo()
        return score

    def draw(self, stroke, label=1):
        self.document.draw(stroke.points, label, stroke.radius)

    def stroke(self, stroke, truth):
        self.draw(stroke)
        return self.score(truth)

    def stepped(self, stroke, truth):
        """The Jaccard of a stroke, and the best of that and of one step either way."""
        self.draw(stroke)
        steps = [self.score(truth) for up in (True, False) if self.document.step(1, larger=up)]
        return (first := self.score(truth)), max([first, *steps])

    def box(self, box, truth):
        self.document.box(box)
        return self.score(truth)


def objects(crowd):
    """Each chosen object's number, mask and stroke."""
    for number in crowd.chosen:
        truth = crowd.truth(number)
        yield number, truth > 0, user.object_stroke(truth, crowd.rng)


def gestures(crowd, sam):
    picture = read_image(crowd.path)
    assisted, plain = (Labeller(crowd.path, p) for p in (SamPredictor(picture, sam), None))
    rival = PromptedSam(sam, picture, whole_first=False)
    for _, truth, stroke in list(objects(crowd)):
        marks, box = cover(stroke, truth.shape).dense(np.int16), Runs.from_dense(truth).box
        corners = np.array([box.left, box.top, box.right, box.bottom])
        loose = corners + crowd.rng.normal(0, LOOSENESS, 4) * np.tile(box.shape[::-1], 2)
        click = user.correction(1, user.depth_of(truth), "dot", crowd.rng)
        first, stepped = assisted.stepped(stroke, truth)
        yield "one stroke", first
        yield "one stroke, share below 0.5", first < 0.5
        yield "one stroke, and at most one step", stepped
        yield "one click", assisted.stroke(click, truth)
        yield "a box", assisted.box(corners, truth)
        yield "a hasty box", assisted.box(loose, truth)
        yield "SAM: one stroke", (theirs := overlap(rival.start(marks) > 0, truth))
        yield "SAM: one stroke, share below 0.5", theirs < 0.5
        yield "SAM: its best candidate", max(overlap(m, truth) for m in rival.candidates(marks))
        yield "SAM: a box", overlap(rival.box(box), truth)
        yield "no assist: one stroke", plain.stroke(stroke, truth)
        yield "no assist: a box", plain.box(corners, truth)


def ablation(crowd, sam):
    """One stroke for each object, on a page where all the others are finished."""
    picture, found = read_image(crowd.path), list(objects(crowd))
    for stage, without in WITHOUT.items():
        for name, predictor in (("assist", SamPredictor(picture, sam)), ("no assist", None)):
            labeller = Labeller(crowd.path, predictor)
            for number, truth, stroke in found:
                labeller.document.set_mask(crowd.instances.without(number).dense())
                with without():
                    labeller.draw(stroke, number)
                yield f"{name}, without {stage}", labeller.score(truth, number)


def report(args, measure):
    sam, scores = CachedSam(args.cache), defaultdict(lambda: defaultdict(list))
    for kind in KINDS:
        with leaving_out(args.folds, kind):
            for crowd in crowds(args.data, kind, args.most, args.seed):
                for name, score in measure(crowd, sam):
                    scores[name][kind].append(score)
    counts = [len(values) for values in next(iter(scores.values())).values()]
    print("Jaccard", *map("{} ({})".format, KINDS, counts), "Mean", sep=" | ")
    for name, by_kind in scores.items():
        means = [np.mean(by_kind[kind]) for kind in KINDS]
        print(name, *(f"{mean:.3f}" for mean in (*means, np.mean(means))), sep=" | ", flush=True)


def report_release(args):
    """From a stroke to its finished mask with no preview before it, and nothing kept on disk."""
    sam = Sam(model_folder(DEFAULT_MODEL), threads=args.threads)
    for kind in SMALL_KINDS:
        times = []
        for crowd in list(crowds(args.data, kind, args.most, args.seed))[::3]:
            labeller = Labeller(crowd.path, SamPredictor(read_image(crowd.path), sam))
            for number, _, stroke in objects(crowd):
                start = time.perf_counter(), time.process_time()
                labeller.draw(stroke, number)
                times.append(np.subtract((time.perf_counter(), time.process_time()), start))
        wall, processor = np.median(times, axis=0)
        print(f"Release to finished mask, {kind}: {wall:.3f} s, and {processor:.3f} s of CPU")


REPORTS = {
    "gestures": lambda args: report(args, gestures),
    "ablation": lambda args: report(args, ablation),
    "release": report_release,
}


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", nargs="+", choices=REPORTS, default=list(REPORTS))
    parser.add_argument("--cache", type=Path, help="a folder that keeps encodings between runs")
    parser.add_argument("--folds", type=Path)
    parser.add_argument("--most", type=int, default=4, help="objects in each picture")
    parser.add_argument("--seed", type=int, default=2, help="0 and 1 served for tuning and fitting")
    parser.add_argument("--threads", type=int, default=0, help="0 is one for each core")
    args = parser.parse_args()
    cv2.setNumThreads(1)
    with tempfile.TemporaryDirectory() as scratch:
        args.cache = args.cache or Path(scratch)
        for name in args.only:
            REPORTS[name](args)


if __name__ == "__main__":
    main()
