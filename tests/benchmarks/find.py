"""How well and how fast a search finds objects, beside the cosine of SAM's pooled features.

    python -m tests.benchmarks.find DATA FOLDS GRIDS [--pictures 8] [--examples 2] [--transformers]

FOLDS is the output of `training.find`: each kind is scored with weights that never saw it. GRIDS
keeps the rival's candidates for a second run. Times are those of the processor, over all threads.
"""

import argparse
import time
from collections import defaultdict
from functools import cache
from pathlib import Path
from unittest import mock

import numpy as np

from scribblecut.core.arrays import Box
from scribblecut.core.find.examples import Example
from scribblecut.core.find.lesson import Lesson
from scribblecut.core.find.looks import cells_of, membership, unit
from scribblecut.core.find.search import Search
from scribblecut.core.io.images.reader import read_image
from scribblecut.core.predictors.hub import model_folder
from scribblecut.core.predictors.models import DEFAULT_MODEL, load_predictor
from scribblecut.core.predictors.proposer import SIDE
from training.find import ALONE, CROWDS, TEACHERS, cases

GRID = (np.argwhere(np.ones((32, 32))) + 0.5) / 32
COSINES = np.arange(0.5, 1, 0.01)
FLOORS = 0, 0.5, 0.7, 0.8, 0.9  # of SAM's score, with which the rival is stronger than as defined
EAGERNESS = np.linspace(0.2, 0.8, 7)


def counts(jaccard, ignored):
    """Right, wrong and missed objects, from the (found, true) Jaccard indices."""
    right = (jaccard >= 0.5).any(axis=0).sum()
    excused = (ignored & (jaccard.max(axis=1, initial=0) < 0.5)).sum()
    return right, len(jaccard) - excused - right, jaccard.shape[1] - right


def scored(found, truth, case):
    jaccard = np.zeros((len(found), len(truth)))
    for row, (mask, *_) in enumerate(found):
        for column, true in enumerate(truth):
            if mask.box.overlaps(true.box):
                shared = mask.where(true).area
                jaccard[row, column] = shared / (mask.area + true.area - shared)
    ignored = [2 * each.mask.where(case.ignored).area > each.mask.area for each in found]
    return counts(jaccard, np.array(ignored, bool))


def without_cut(points, odds, overlapping, known):
    return np.column_stack([np.zeros(len(odds)), odds]).argmax(axis=1)


def ours(search, case, drawn=None):
    """Each variant's counts, with a row for each threshold that it may choose from."""
    truth = [mask for mask in case.objects if mask is not drawn]
    given = [drawn] if drawn else []
    with mock.patch("scribblecut.core.find.tiles.decide", without_cut):
        uncut = scored(search.found(given), truth, case)
    each = [scored(search.found(given, eagerness), truth, case) for eagerness in EAGERNESS]
    best = max(each, key=f1)
    return {"find": [each[3]], "without SNCut": [uncut], "best slider each": [best]}, each


def pooled(proposer, masks, shape):
    cells = [cells_of(mask, Box(0, 0, *shape)) for mask in masks]
    return unit(membership(cells, 64) @ proposer.maps[0].reshape(64 * 64, -1))


class Rival:
    """SAM's three masks for each point of the full grid, without duplicates, on SAM's own cells."""

    def __init__(self, case, proposer, kept):
        whole = Box(0, 0, *case.ignored.shape)
        if not kept.exists():
            answers = (proposer.masks_at(place, Box(0, 0, SIDE, SIDE)) for place in GRID)
            masks, scores = zip(*((np.packbits(m > 0), s) for m, s in answers), strict=True)
            np.savez_compressed(kept, masks=np.reshape(masks, (3072, -1)), scores=np.ravel(scores))
        with np.load(kept) as saved:
            bits, scores, chosen = saved["masks"].view(np.uint64), saved["scores"], []
        areas = np.bitwise_count(bits).sum(axis=1).astype(int)
        for n in np.argsort(-scores):
            like = np.array(chosen, int)
            like = like[(areas[like] > 0.8 * areas[n]) & (areas[n] > 0.8 * areas[like])]
            shared = np.bitwise_count(bits[like] & bits[n]).sum(axis=1)
            if areas[n] and not (shared > 0.8 * (areas[like] + areas[n] - shared)).any():
                chosen.append(n)
        cells = [np.flatnonzero(np.unpackbits(bits[n].view(np.uint8))) for n in chosen]
        masks, truth = membership(cells), membership([cells_of(m, whole) for m in case.objects])
        self.scores, self.areas = scores[chosen], areas[chosen]
        self.features = unit(membership(cells, 64) @ proposer.maps[0].reshape(64 * 64, -1))
        self.shared, self.on_truth = (masks @ masks.T).toarray(), (masks @ truth.T).toarray()
        self.true_areas = truth.sum(axis=1)
        self.jaccard = self.on_truth / (self.areas[:, None] + self.true_areas - self.on_truth)
        self.ignored = 2 * masks[:, cells_of(case.ignored, whole)].sum(axis=1) > self.areas

    def counts(self, examples, drawn=None):
        """As `ours`. It may compare with the nearest of the `examples`, or with their mean."""
        ways = (self.features @ examples.T).max(axis=1), self.features @ unit(examples.mean(axis=0))
        truth = [n for n in range(len(self.true_areas)) if n != drawn]
        rows = defaultdict(list)
        for floor in FLOORS:
            for cosines in ways:
                taken = self._best_first(np.where(self.scores >= floor, cosines, 0), drawn)
                for found in (taken[cosines[taken] >= least] for least in COSINES):
                    rows[floor].append(counts(self.jaccard[found][:, truth], self.ignored[found]))
        return {"rival": rows[0], "rival, score floor": np.vstack(list(rows.values()))}

    def _best_first(self, cosines, drawn):
        """Take candidates by the rules for overlaps that the search has."""
        covered, swallows, taken = np.zeros(len(cosines)), np.zeros(len(cosines), bool), []
        if drawn is not None:
            covered += self.on_truth[:, drawn]
            swallows = covered > 0.5 * self.true_areas[drawn]
        for n in np.argsort(-cosines)[: np.count_nonzero(cosines >= COSINES[0])]:
            if not swallows[n] and covered[n] <= 0.3 * self.areas[n]:
                taken.append(n)
                covered += self.shared[n]
                swallows |= self.shared[n] > 0.5 * self.areas[n]
        return np.array(taken, int)


def f1(found):
    right, wrong, missed = np.moveaxis(found, -1, 0)
    return 2 * right / np.maximum(2 * right + wrong + missed, 1)


def report(title, table):
    """Print each variant at its best one threshold. Every kind counts the same."""
    print(f"\n{title}: F1 by kind, its mean, and the objects to add or delete over all objects")
    for name, kinds in table.items():
        scores = np.array([f1(np.array(each)).mean(axis=0) for each in kinds.values()])
        best = scores.mean(axis=0).argmax()
        right, wrong, missed = np.array([np.sum(each, axis=0)[best] for each in kinds.values()]).T
        print(
            f"{name:20}{scores[:, best].round(2)} {scores[:, best].mean():.3f}  "
            f"{np.mean((wrong + missed) / (right + missed)):.2f} by kind, "
            f"{(wrong + missed).sum() / (right + missed).sum():.2f} pooled, threshold {best}"
        )
    print("cases:", {Path(kind).name: len(each) for kind, each in table["find"].items()})


def searched(predictor, shape, weights, examples=(), taught=None):
    start, search = time.process_time(), Search(shape, predictor, taught, weights)
    search.learn([Example(mask, 1) for mask in examples])
    search.finish()
    search.found(examples)
    return search, time.process_time() - start


def measure(kind, options, tables, seconds, sureness):
    weights = dict(np.load(options.folds / f"{Path(kind).name}.npz"))
    every = list(cases(options.data, kind))
    chosen = every[:: 2 if len(every) > 8 else 1][: options.pictures]

    @cache
    def encoded(case_path):
        picture, start = read_image(case_path), time.process_time()
        predictor = load_predictor(picture, DEFAULT_MODEL)
        seconds["encoding"].append(time.process_time() - start)
        return predictor, picture.shape

    @cache
    def taught_by(case_path):
        objects = next(case.objects for case in every if case.path == case_path)
        predictor, shape = encoded(case_path)
        lesson = searched(predictor, shape, weights, objects)[0].finished_lesson(objects)
        return lesson, pooled(predictor.proposer(Box(0, 0, *shape)), objects, shape)

    def note(title, variants, by_eagerness):
        for name, rows in (variants | {"best one eagerness": by_eagerness}).items():
            tables[title][name][kind].append(rows)

    for number, case in enumerate(chosen):
        predictor, shape = encoded(case.path)
        proposer = predictor.proposer(Box(0, 0, *shape))
        rival = Rival(case, proposer, options.grids / f"{Path(kind).name}-{case.path.stem}.npz")
        for drawn in case.examples(seed=1)[: options.examples]:
            example = case.objects[drawn]
            search, took = searched(predictor, shape, weights, [example])
            if len(case.objects) <= 50:
                seconds["search" if len(search.tiles) == 1 else "search in tiles"].append(took)
            variants, each = ours(search, case, example)
            note(
                "From one example",
                variants | rival.counts(pooled(proposer, [example], shape), drawn),
                each,
            )
        pool = chosen[number + 1 :] + chosen[:number] + every
        others = list({c.path: 0 for c in pool if c.name == case.name and c is not case})
        if len(others) >= TEACHERS:
            lessons, features = zip(*map(taught_by, others[:TEACHERS]), strict=True)
            search, took = searched(predictor, shape, weights, taught=Lesson.joined(lessons))
            seconds["search from finished images"].append(took)
            variants, each = ours(search, case)
            note("From four finished images", variants | rival.counts(np.vstack(features)), each)
            sureness.append((search.sureness(), f1(variants["find"][0])))


def left_alone(options):
    """Print how many suggestions the photos of one object get."""
    weights, found = dict(np.load(options.folds / f"{ALONE}.npz")), []
    for case in list(cases(options.data, ALONE))[1::3]:
        picture = read_image(case.path)
        predictor = load_predictor(picture, DEFAULT_MODEL)
        search, _ = searched(predictor, picture.shape, weights, case.objects)
        found.append(len(search.found(case.objects)))
    print(f"\nSuggestions on {len(found)} photos of one object: {sorted(found)}")


def transformers_grid():
    """Print the seconds that transformers takes for a new image's grid, without post-processing."""
    import torch
    from transformers import Sam2Model

    model = Sam2Model.from_pretrained(model_folder(DEFAULT_MODEL)).eval()
    with torch.inference_mode():
        start = time.process_time()
        encoding = model.get_image_embeddings(torch.rand(1, 3, 1024, 1024))
        encoded = time.process_time() - start
        for batch in (1, 4, 16, 64):  # 64 of the points are timed, since each takes the same
            start = time.process_time()
            for points in torch.tensor(GRID[::16] * 1024).float().split(batch):
                model(image_embeddings=encoding, input_points=points[None, :, None])
            print(
                f"transformers, batch {batch}: {encoded + 16 * (time.process_time() - start):.1f} s"
            )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("data", "folds", "grids"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--pictures", type=int, default=8)
    parser.add_argument("--examples", type=int, default=2)
    parser.add_argument("--transformers", action="store_true")
    options = parser.parse_args()
    options.grids.mkdir(parents=True, exist_ok=True)
    tables = defaultdict(lambda: defaultdict(lambda: defaultdict(list)))
    seconds, sureness = defaultdict(list), []
    for kind in CROWDS:
        measure(kind, options, tables, seconds, sureness)
    for title, table in tables.items():
        report(title, table)
    print(f"\nCorrelation of sureness with F1: {np.corrcoef(np.transpose(sureness))[0, 1]:.2f}")
    for name, times in seconds.items():
        median, mean, most = np.median(times), np.mean(times), max(times)
        print(f"{name}: median {median:.2f} s, mean {mean:.2f}, most {most:.2f}, of {len(times)}")
    left_alone(options)
    if options.transformers:
        transformers_grid()


if __name__ == "__main__":
    main()
