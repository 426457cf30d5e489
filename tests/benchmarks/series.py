"""Accuracy and speed of "everywhere", beside a random forest in the same run.

    python -m tests.benchmarks.series DATA [--assist] [--held-out]
    python -m tests.benchmarks.series DATA --speed
    python -m tests.benchmarks.series DATA --large

`--held-out` takes pages of the stacks, in place of the series.
`--large` needs Linux. Set OMP_NUM_THREADS=1 for times on one thread.
"""

import argparse
from pathlib import Path

import numpy as np

from scribblecut.core import BACKGROUND, read_image
from scribblecut.core.classify.classification import ImageLabeller, fit
from scribblecut.core.document.regions import regions_of
from scribblecut.core.document.suggestions import DEFAULT_SPLIT, RegionOptions
from scribblecut.core.image.picture import Picture
from scribblecut.core.masks.runs import Runs
from scribblecut.core.settings import Settings
from scribblecut.core.solve.segmenter import warm_up

from .timing import peak_megabytes, timed

COLUMNS = ("20 strokes", "5 strokes", "applied", "nuclei F1")


class Ours:
    def __init__(self, pixels, assist=False):
        maps = None
        if assist:
            from scribblecut.core.predictors.hub import model_folder
            from scribblecut.core.predictors.models import DEFAULT_MODEL
            from scribblecut.core.predictors.sam.sam import SamPredictor

            maps = SamPredictor(Picture.of(pixels), model_folder(DEFAULT_MODEL)).feature_maps
        self.image = ImageLabeller(pixels, maps=maps)

    def fit(self, strokes):
        return fit([self.image.examples(Runs.from_dense(strokes))])

    def labels(self, classifier, strokes):
        return self.image.labels(classifier, Runs.from_dense(strokes), Settings()).dense()

    @staticmethod
    def regions(labels):
        options = RegionOptions(DEFAULT_SPLIT)
        return regions_of(Runs.from_dense(labels), options, Runs.empty(labels.shape)).dense()

    def solve(self, marks, refined):
        classifier = fit([self.image.examples(marks, refined=refined)], refined=refined)
        return self.image.labels(classifier, marks, Settings(), refined)


def scores(make, cases):
    """The mean of each of `COLUMNS` over one set, or NaN where it has none."""
    from .series_cases import fewer, jaccard, matched_f1

    found, first = [[] for _ in COLUMNS], None
    for case in cases:
        method, few = make(case.pixels), fewer(case).strokes
        classifier = method.fit(case.strokes)
        labels = method.labels(classifier, case.strokes)
        found[0].append(jaccard(labels, case.truth))
        found[1].append(jaccard(method.labels(method.fit(few), few), case.truth))
        if first is None:
            first = classifier
        else:
            found[2].append(jaccard(method.labels(first, 0 * few), case.truth))
        if case.instances is not None:
            found[3].append(matched_f1(method.regions(labels), case.instances))
    return [np.mean(column) if column else np.nan for column in found]


def accuracy(sets, assist):
    from .series_cases import Forest

    methods = {"forest": Forest, "no model": Ours}
    if assist:
        methods["assist"] = lambda pixels: Ours(pixels, assist=True)
    print(f"| Set | {' | '.join(COLUMNS)} |  each: {', '.join(methods)}")
    table = []
    for name, cases in sets.items():
        table.append(np.transpose([scores(make, cases) for make in methods.values()]))
        print_row(name, table[-1])
    print_row("mean", np.nanmean(table, axis=0))


def print_row(name, cells):
    texts = ("" if np.isnan(c[0]) else ", ".join(f"{value:.3f}" for value in c) for c in cells)
    print(f"| {name} | {' | '.join(texts)} |", flush=True)


def milliseconds(function, *arguments):
    return 1000 * timed(function, *arguments)[0]


def speed(sets):
    """On each set's first two images. Both sides have their features ready, except in the last."""
    from .series_cases import Forest

    print("| Set | forest, ms | finished, ms | times faster | in a drag, ms | features, ms |")
    table = []
    for name, cases in sets.items():
        times = []
        for case in cases[:2]:
            forest, marks = Forest(case.pixels), Runs.from_dense(case.strokes)
            Ours(case.pixels).solve(marks, True)
            ours = Ours(case.pixels)
            features = milliseconds(ours.image.examples, Runs.empty(marks.shape))
            theirs = milliseconds(forest.solve, case.strokes)
            finished, drag = (milliseconds(ours.solve, marks, refined) for refined in (True, False))
            times.append((theirs, finished, drag, features))
        table.append(np.mean(times, axis=0))
        print_times(name, *table[-1])
    print_times("mean", *np.mean(table, axis=0))


def print_times(name, theirs, finished, drag, features):
    ratio = theirs / finished
    print(f"| {name} | {theirs:.0f} | {finished:.0f} | {ratio:.1f} | {drag:.0f} | {features:.0f} |")


def large(data):
    """A stained section, repeated to 12 MP, with the strokes of one copy."""
    folder = data / "series/nuclei-histology"
    small = read_image(folder / "images/1.png").pixels
    colours = read_image(folder / "strokes/1.png").pixels
    strokes = (colours[..., 1] > 127) + BACKGROUND * (colours[..., 0] > 127)
    warm_up()
    Ours(small).solve(Runs.from_dense(strokes), True)
    pixels = np.pad(small, ((0, 3000 - len(small)), (0, 4000 - small.shape[1]), (0, 0)), "wrap")
    ours, shape = Ours(pixels), pixels.shape[:2]
    marks = Runs.from_spans(shape, *Runs.from_dense(strokes).spans)
    for name, refined in (("first preview", False), ("in a drag", False), ("finished", True)):
        taken = milliseconds(ours.solve, marks, refined)
        print(f"{name}: {taken:.0f} ms, peak {peak_megabytes():.0f} MB")


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("data", type=Path)
    for flag in ("--assist", "--held-out", "--speed", "--large"):
        parser.add_argument(flag, action="store_true")
    options = parser.parse_args()
    if options.large:
        return large(options.data)
    from .series_cases import held_out, series  # scikit-learn would count towards the peak

    sets = (held_out if options.held_out else series)(options.data)
    return speed(sets) if options.speed else accuracy(sets, options.assist)


if __name__ == "__main__":
    main()
