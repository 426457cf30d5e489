"""Propagation through clips and stacks, beside its rivals. These need torch and transformers.

uv run python -m tests.benchmarks.propagation DATA [long] [clips] [largest] [fifth] [--cache FOLDER]
uv run python -m tests.benchmarks.propagation DATA speed
"""

import argparse
import time
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from scribblecut.core.predictors.models import DEFAULT_MODEL
from scribblecut.core.track.propagation import propagate
from scribblecut.core.track.sam import model as sam
from tests.benchmarks import propagation_cases as rivals
from tests.sequences import objects

BAD_FRAME, BAD_SLICE = 0.5, 0.7  # the Jaccard indices below which a page should be doubtful
FOLDERS = {"long": "long-clips", "clips": "clips", "speed": "clips"}
SPEED_FRAMES = 10
DEFAULTS = "transformers"
SIZES = {DEFAULTS: (1024, 7), "side-512": (512, 3)}  # the side and the memories of Sam2VideoModel


class Result(NamedTuple):
    masks: np.ndarray
    seconds: float
    doubtful: np.ndarray | None = None


def ours(case, keys, model=None):
    masks, doubtful = case.truth.copy(), np.zeros(len(case.truth), bool)
    for start, end in pairwise(sorted({0, *keys, len(masks) - 1})):
        pictures = case.pictures[start : end + 1]
        ends = [objects(case.truth[at]) if at in keys else None for at in (start, end)]
        options = {"slices": case.slices, "model": model}
        for page in propagate(pictures.__getitem__, len(pictures), *ends, **options):
            masks[start + page.position] = page.masks[1].dense(bool) if page.masks else False
            doubtful[start + page.position] = page.doubtful
    return masks, doubtful


OURS = {"no-model": ours, "assist": partial(ours, model=DEFAULT_MODEL)}
METHODS = OURS | {
    DEFAULTS: rivals.transformers_masks,
    "side-512": partial(rivals.transformers_masks, side=512, memories=3),
    "flow-and-strokes": rivals.flow_and_strokes,
    "signed-distances": rivals.signed_distances,
}
RIVALS = {
    "long": ["side-512"],
    "clips": ["flow-and-strokes", DEFAULTS],
    "speed": [DEFAULTS],
    "largest": ["side-512"],
    "fifth": ["signed-distances"],
}


def key_pages(task, case):
    if task == "largest":
        return [int(case.truth.sum(axis=(1, 2)).argmax())]
    if task == "fifth":
        return sorted({*range(0, len(case.truth), 5), len(case.truth) - 1})
    return [0]


def jaccard(masks, truth, axis=None):
    """1 where both are empty."""
    either = (masks | truth).sum(axis)
    return ((masks & truth).sum(axis) + (either == 0)) / np.maximum(either, 1)


def score(task, case, masks):
    """The mean over a clip's frames, and else in 3-D. Only "largest" counts its key page."""
    filled = ~np.isin(range(len(masks)), key_pages(task, case)) | (task == "largest")
    per_page = (1, 2) if task in FOLDERS else None
    return np.mean(jaccard(masks[filled], case.truth[filled], per_page))


def shortened(case, frames):
    return case._replace(pictures=case.pictures[:frames], truth=case.truth[:frames])


def result(task, name, case, options):
    """A rival's masks and time are kept in the cache, except for the comparison of speed."""
    cached = options.cache and name not in OURS and task != "speed"
    path = cached and options.cache / f"{name} {task} {case.name} {len(case.truth)}.npz"
    if path and path.exists():
        with np.load(path) as saved:
            return Result(saved["masks"], float(saved["seconds"]))
    clock = time.process_time if options.one_thread else time.perf_counter
    start = clock()
    found = METHODS[name](case, key_pages(task, case))
    if name in OURS:
        return Result(found[0], clock() - start, found[1])
    found = Result(found, clock() - start)
    if path:
        path.parent.mkdir(parents=True, exist_ok=True)
        np.savez_compressed(path, masks=found.masks, seconds=found.seconds)
    return found


def report(task, name, cases, options):
    if name in OURS:  # compiles kernels and loads the model
        OURS[name](shortened(next(case for case in cases if case.truth[0].any()), 2), [0])
    elif name in SIZES:
        rivals.video_model(*SIZES[name])
    results = [result(task, name, case, options) for case in cases]
    scores = np.array([score(task, c, r.masks) for c, r in zip(cases, results, strict=True)])
    groups = np.array([case.group for case in cases])
    by_group = ", ".join(f"{g} {scores[groups == g].mean():.3f}" for g in dict.fromkeys(groups))
    pages = sum(len(case.truth) - len(key_pages(task, case)) for case in cases)
    seconds = sum(found.seconds for found in results) / pages
    print(f"  {name:17}{scores.mean():.3f}  {seconds:.3f} s a page, {pages} pages  ({by_group})")
    if name in OURS:
        print(" " * 18, doubts(task, cases, results), flush=True)
    return seconds


def doubts(task, cases, results):
    """Of all filled frames of clips, and of the pages of stacks that hold the object or a mask."""
    pages, least = [], BAD_FRAME if task in FOLDERS else BAD_SLICE
    for case, (masks, _, doubtful) in zip(cases, results, strict=True):
        counted = (masks | case.truth).any(axis=(1, 2)) | (task in FOLDERS)
        counted[key_pages(task, case)] = False
        pages.append(np.stack([jaccard(masks, case.truth, (1, 2)) < least, doubtful])[:, counted])
    bad, flagged = np.hstack(pages)
    return (
        f"doubtful: {(bad & flagged).sum()} of {bad.sum()} bad pages, "
        f"{(~bad & flagged).sum()} of {(~bad).sum()} good ones"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument(
        "tasks", nargs="*", default=["long", "clips", "largest", "fifth"], help=", ".join(RIVALS)
    )
    parser.add_argument("--cache", type=Path, help="a folder that keeps the rivals' results")
    parser.add_argument("--only", nargs="+", choices=METHODS, default=METHODS, help="these methods")
    parser.add_argument("--clips", nargs="+", help="only these clips")
    parser.add_argument("--frames", type=int, help="only so many frames of each clip")
    parser.add_argument("--one-thread", action="store_true", help="and time the processor's work")
    options = parser.parse_args()
    if options.one_thread:
        sam.load = partial(sam.load, threads=1)
        if {*SIZES} & {*options.only}:
            import torch

            torch.set_num_threads(1)
    for task in options.tasks:
        if task in ("largest", "fifth"):
            cases = list(rivals.stacks(options.data))
        else:
            cases = list(rivals.clips(options.data, FOLDERS[task]))
            cases = [case for case in cases if case.name in (options.clips or [case.name])]
            cases = [shortened(case, options.frames) for case in cases]
        if task == "speed":
            cases = [shortened(cases[0], options.frames or SPEED_FRAMES)]
        print(f"{task}: {len(cases)} objects", flush=True)
        names = [name for name in (*OURS, *RIVALS[task]) if name in options.only]
        seconds = {name: report(task, name, cases, options) for name in names}
        for name in SIZES:
            if {"assist", name} <= {*seconds}:
                print(
                    f"  assist is {seconds[name] / seconds['assist']:.1f} times as fast as {name}"
                )


if __name__ == "__main__":
    main()
