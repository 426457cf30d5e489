"""Fit the weights with which a search scores its candidates.

    python -m training.find DATA OUT

OUT receives `weights.npz`, which ships as `core/find/weights.npz`, and a file for each kind of
picture, fitted without that kind. It also keeps each picture's candidates for a second run.
"""

import argparse
import json
import pickle
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image
from scipy.special import expit

from scribblecut.core.arrays import Doubles
from scribblecut.core.find.candidates import Candidate
from scribblecut.core.find.examples import NO_CLASS, Example
from scribblecut.core.find.lesson import DRAWN, FINISHED, Lesson
from scribblecut.core.find.looks import Looks, unit
from scribblecut.core.find.overlaps import MaskIndex
from scribblecut.core.find.search import Search
from scribblecut.core.io.images.reader import read_image
from scribblecut.core.masks.objects import split
from scribblecut.core.masks.runs import Runs
from scribblecut.core.predictors.models import DEFAULT_MODEL, load_predictor

CROWDS = (
    *(f"instances/{kind}" for kind in ("coco", "pennfudan", "balloons", "droplets", "windows")),
    *(f"series/nuclei-{kind}" for kind in ("fluo", "histology")),
)
ALONE = "scribbled"  # photos of one object, which teach that there may be nothing to find
MIXED = CROWDS[0], ALONE  # the kinds whose pictures do not share a class
TEACHERS = 4

_ALONE_STEP = 3  # every third of those photos is enough
_SITUATIONS = 6  # of each sort, for each picture
_WRONG, _RIGHT = 0.4, 0.7  # the Jaccard indices between which a candidate's target rises
_RIDGE, _STEPS = 0.01, 10  # on standardised cues, beside a total weight of 1; and Newton's steps


class Case(NamedTuple):
    """A picture with its true `objects` of one class, and the pixels that are not scored."""

    kind: str
    path: Path
    objects: list[Runs]
    ignored: Runs
    name: str = ""  # of the class, if a kind has several

    def examples(self, seed: int) -> list[int]:
        """Return the indices of the objects but for the smallest third, in a random order."""
        by_area = np.argsort([mask.area for mask in self.objects], kind="stable")
        return np.random.default_rng(seed).permutation(by_area[len(by_area) // 3 :]).tolist()


class _Searched(NamedTuple):
    """A picture's candidates with their (candidates, objects) Jaccard, and its objects' lessons."""

    case: Case
    candidates: list[Candidate]
    looks: Looks
    jaccard: Doubles
    lessons: list[Lesson]
    finished: Lesson


class _Rows(NamedTuple):
    kind: str
    cues: Doubles
    targets: Doubles
    weight: float


def cases(data: Path, kind: str) -> Iterator[Case]:
    """Yield the pictures of one `kind`. In COCO's, only the commonest class is wanted."""
    folder = data / kind
    for path in sorted((folder / "images").iterdir()):
        truth, ignored = _labels(folder / "truth", path), _labels(folder / "ignore", path)
        assert truth is not None
        commonest = ""
        if kind == ALONE:
            truth = truth.only(255)
        elif (listed := folder / "classes.json").exists():
            names = json.loads(listed.read_bytes())[path.name]
            found = [names[str(label)] for label in truth.areas]
            commonest = max(sorted(set(found)), key=found.count)
            truth = truth.only(*(n for n in truth.areas if names[str(n)] == commonest))
        objects = list(split(truth).values())
        yield Case(kind, path, objects, ignored or Runs.empty(truth.shape), commonest)


def _labels(folder: Path, image: Path) -> Runs | None:
    path = folder / f"{image.stem}.png"
    return Runs.from_dense(np.asarray(Image.open(path))) if path.exists() else None


def _searched(case: Case) -> _Searched:
    """Search a picture from one example. Its candidates then serve for other examples too."""
    picture, order = read_image(case.path), case.examples(seed=0)
    predictor = load_predictor(picture, DEFAULT_MODEL)
    search, lessons = Search(picture.shape, predictor, weights={DRAWN: np.zeros(0)}), []
    for index in order[:_SITUATIONS]:
        search.learn([Example(case.objects[index], 1)])
        search.finish()
        lessons.append(search.lesson)
    search.learn([Example(mask, 1) for mask in case.objects])
    tiles = [tile for tile in search.tiles if tile.candidates]
    masks = [tile.mask(each) for tile in tiles for each in tile.candidates]
    # The first columns are the examples in turn, and the last is the best of all the objects.
    columns = [
        *(MaskIndex([case.objects[n]]) for n in order[:_SITUATIONS]),
        MaskIndex(case.objects),
    ]
    return _Searched(
        case,
        [each for tile in tiles for each in tile.candidates],
        Looks.joined([tile.looks for tile in tiles]),
        np.array([[placed.jaccard(mask) for placed in columns] for mask in masks]),
        lessons,
        search.finished_lesson(case.objects),
    )


def _situations(
    searched: _Searched, others: Sequence[_Searched], random: np.random.Generator
) -> Iterator[tuple[str, _Rows]]:
    """Yield a picture's rows for what a user may have done, each with the weights that it fits."""
    case, candidates, looks, jaccard, lessons, _ = searched
    targets = ((jaccard[:, -1] - _WRONG) / (_RIGHT - _WRONG)).clip(0, 1)

    def rows(lesson: Lesson, drawn: Sequence[int] = (), deleted: Sequence[int] = ()) -> _Rows:
        free = jaccard[:, list(drawn)].max(axis=1, initial=0) < 0.1
        free[list(deleted)] = False
        cues = lesson.cues(candidates, looks, 1)
        return _Rows(case.kind, cues[free], targets[free], 1 / (len(case.objects) + 3))

    for turn in range(_SITUATIONS):
        first = turn % len(lessons)
        yield DRAWN, rows(lessons[first], [first])
        if turn % 2:  # more objects are drawn, and some wrong ones that look right are deleted
            drawn = random.permutation(len(lessons))[: random.integers(1, 5)].tolist()
            likeness = unit(looks.contrast) @ unit(lessons[drawn[0]].looks.contrast[0])
            wrong = [n for n in np.argsort(-likeness) if jaccard[n, -1] < 0.1][:turn]
            unwanted = Lesson(looks.rows(np.array(wrong, int)), np.full(len(wrong), NO_CLASS))
            yield DRAWN, rows(Lesson.joined([*(lessons[n] for n in drawn), unwanted]), drawn, wrong)
        if case.kind not in MIXED:
            teachers = random.permutation(len(others))[: min(1 + turn, TEACHERS)]
            yield FINISHED, rows(Lesson.joined([others[n].finished for n in teachers]))
            if not turn:
                yield DRAWN, rows(others[teachers[0]].lessons[0])


def _fitted(groups: Sequence[_Rows]) -> Doubles:
    """Return the weights of a logistic regression in which each kind of picture counts the same."""
    kinds = [group.kind for group in groups]
    cues, targets = np.vstack([g.cues for g in groups]), np.hstack([g.targets for g in groups])
    shares = np.hstack([np.full(len(g.cues), g.weight / kinds.count(g.kind)) for g in groups])
    shares /= shares.sum()
    penalty, weights = np.diag(_RIDGE * cues.var(axis=0) + 1e-9), np.zeros(cues.shape[1])
    for _ in range(_STEPS):
        guesses = expit(cues @ weights)
        slope = cues.T @ (shares * (guesses - targets)) + penalty @ weights
        weights -= np.linalg.solve(
            (cues.T * shares * guesses * (1 - guesses)) @ cues + penalty, slope
        )
    return weights


def fit_all(data: Path, out: Path) -> None:
    """Write the weights into `out`: those from all kinds, and those without each kind."""
    out.mkdir(parents=True, exist_ok=True)
    random = np.random.default_rng(0)
    groups: dict[str, list[_Rows]] = {DRAWN: [], FINISHED: []}
    for kind in (*CROWDS, ALONE):
        if not (kept := out / f"{Path(kind).name}.pickle").exists():
            chosen = list(cases(data, kind))[:: _ALONE_STEP if kind == ALONE else 1]
            kept.write_bytes(pickle.dumps([_searched(case) for case in chosen]))
        pictures: list[_Searched] = pickle.loads(kept.read_bytes())
        for searched in pictures:
            others = [other for other in pictures if other is not searched]
            for name, rows in _situations(searched, others, random):
                groups[name].append(rows)
        print(f"{kind}: {len(pictures)} pictures", flush=True)
    for left_out in (*CROWDS, ALONE, "weights"):
        weights = {
            n: _fitted([g for g in rows if g.kind != left_out]) for n, rows in groups.items()
        }
        np.savez(out / f"{Path(left_out).name}.npz", allow_pickle=False, **weights)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    args = parser.parse_args()
    fit_all(args.data, args.out)


if __name__ == "__main__":
    main()
