"""Jaccard and simulated corrections, beside the classical tools.

    python -m tests.benchmarks.accuracy DATA --folds FOLDS --plot docs/images/dabs.png

FOLDS is the folder that `python -m training` writes. With it, each photo is scored by weights
that never saw it. Without it, the shipped weights are used, which is fair only on other photos.
"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from itertools import product
from pathlib import Path

import cv2
import numpy as np
from matplotlib.figure import Figure

from scribblecut.core import Segmenter
from scribblecut.core.evaluation.scribbles import STYLES, generate_strokes
from scribblecut.core.predictors.network.layers import load_weights
from scribblecut.core.predictors.network.learned import LearnedPredictor
from training.photos import load_photos

from .corrections import TARGET, dab, simulate, varied
from .rivals import RIVALS

OURS = "ScribbleCut"
# The first strokes, the kind of correction and the number of corrections, for each row.
TRIALS = [("drawn", dab, 20), ("drawn", varied, 20), ("drawn, foreground", dab, 0)]
TRIALS += [(style, dab, 0) for style in STYLES]


def predictor_for(photo, folds):
    return LearnedPredictor(load_weights(folds / f"fold{photo.fold}.npz") if folds else None)


def tool_for(name, photo, folds):
    if name != OURS:
        return RIVALS[name](photo.pixels)
    return Segmenter(photo.pixels, predictor=predictor_for(photo, folds)).segment


def play(name, photo, style, correct, count, folds):
    cv2.setNumThreads(1)
    rng = np.random.default_rng(list(photo.name.encode()))
    if style == "drawn":
        strokes = photo.strokes
    elif style == "drawn, foreground":
        strokes = np.maximum(photo.strokes, 0)
    else:
        strokes = generate_strokes(photo.truth, style, rng)
    return simulate(tool_for(name, photo, folds), strokes, photo.truth, correct, count, rng)


def row(sequences):
    jaccards = np.mean([sequence.jaccards for sequence in sequences], axis=0)
    if len(jaccards) == 1:
        return f"{jaccards[0]:.3f} | | | |"
    needed, harmful, breaking = np.mean(
        [(s.needed, s.harmful, s.breaking) for s in sequences], axis=0
    )
    return f"{jaccards[0]:.3f} | {needed:.2f} | {harmful:.1%} | {breaking:.1%} | {jaccards[-1]:.3f}"


def plot(curves, path):
    figure = Figure(figsize=(6.4, 3.6), layout="constrained")
    axes = figure.subplots()
    for (name, curve), marker in zip(curves.items(), "os^d", strict=False):
        axes.plot(curve, marker=marker, markersize=3, label=name)
    axes.axhline(TARGET, color="grey", linewidth=0.6)
    axes.set(xlabel="Correcting dabs", ylabel="Mean Jaccard", xticks=range(0, 21, 2), xlim=(0, 20))
    axes.legend(loc="lower right", frameon=False)
    figure.savefig(path, dpi=110)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("--folds", type=Path)
    parser.add_argument("--tools", nargs="+", default=[OURS, *RIVALS])
    parser.add_argument("--quick", action="store_true", help="give the slow rivals fewer trials")
    parser.add_argument("--plot", type=Path)
    parser.add_argument("--jobs", type=int)
    args = parser.parse_args()
    print("Strokes | Corrections | Tool | Jaccard | To 0.90 | Harmful | Breaking | After 20")
    photos, curves = load_photos(args.data, ["scribbled"]), {}
    with ProcessPoolExecutor(args.jobs) as pool:
        for trial, tool in product(TRIALS, args.tools):
            if args.quick and tool in ("grabCut", "random_walker") and trial != TRIALS[0]:
                continue
            jobs = [pool.submit(play, tool, photo, *trial, args.folds) for photo in photos]
            sequences, (style, correct, count) = [job.result() for job in jobs], trial
            kind = correct.__name__ if count else ""
            print(style, kind, tool, row(sequences), sep=" | ", flush=True)
            if trial == TRIALS[0]:
                curves[tool] = np.mean([sequence.jaccards for sequence in sequences], axis=0)
    if args.plot:
        plot(curves, args.plot)


if __name__ == "__main__":
    main()
