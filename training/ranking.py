"""Fits the weights with which assist ranks SAM's candidates.

    python -m training.ranking DATA OUT --cache CACHE

This writes OUT/ranking.json, which has weights fitted without each kind of picture, and with all.
It prints the last, for `core/predictors/sam/ranking.py`.
"""

import argparse
import json
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from scribblecut.core import read_image
from scribblecut.core.arrays import Box, Bytes, Doubles
from scribblecut.core.evaluation.metrics import OBJECT
from scribblecut.core.image.picture import Picture
from scribblecut.core.masks.raster import cover
from scribblecut.core.masks.runs import Runs
from scribblecut.core.predictors.sam.answers import STROKE_MARGIN
from scribblecut.core.predictors.sam.candidates import window_round
from scribblecut.core.predictors.sam.model import Sam
from scribblecut.core.predictors.sam.photo import as_photo
from scribblecut.core.predictors.sam.query import WHOLE, object_query, samples
from scribblecut.core.predictors.sam.ranking import WEIGHTS, cues

from . import user
from .cached_sam import CachedSam
from .crowds import KINDS, crowds
from .photos import load_photos

ALL = "all"
_SOFTNESS = 0.03  # a difference in Jaccard that makes a candidate e times as good a choice
_CROSS_ENTROPY = 0.05  # its weight beside the expected Jaccard
_RIDGE = 1e-3


class Example(NamedTuple):
    """SAM's four candidates for one stroke or click, with their cues and their true Jaccards."""

    kind: str
    gesture: str
    cues: Doubles
    jaccards: Doubles


def examples(data: Path, sam: Sam) -> Iterator[Example]:
    """Yield examples from the crowded pictures, `scribbled` and half of `masked`."""
    for kind in KINDS:
        for crowd in crowds(data, kind, most=8, seed=1):
            truths = [crowd.truth(number) for number in crowd.chosen]
            yield from _on_picture(sam, kind, read_image(crowd.path), truths, None, crowd.rng)
    rng = np.random.default_rng(0)
    for photo in load_photos(data, ["scribbled"]) + load_photos(data, ["masked"])[::2]:
        drawn = None if photo.strokes is None else Runs.from_dense(1 * (photo.strokes > 0))
        yield from _on_picture(sam, photo.set, Picture.of(photo.pixels), [photo.truth], drawn, rng)


def _on_picture(
    sam: Sam, kind: str, picture: Picture, truths: list[Bytes], drawn: Runs | None, rng: Generator
) -> Iterator[Example]:
    """Yield a stroke and a click for each of the `truths`. A `drawn` stroke is a person's."""
    crop = Box(0, 0, *picture.shape)
    features = sam.encode(as_photo(picture, crop))
    for truth in truths:
        inside = truth == OBJECT
        cells = cv2.resize(inside.astype(np.float32), WHOLE.shape, interpolation=cv2.INTER_AREA)
        stroke = drawn or cover(user.object_stroke(truth, rng), picture.shape)
        click = cover(user.correction(1, user.depth_of(inside), "dot", rng), picture.shape)
        for marks in (stroke, click):
            query, own = object_query(marks, crop).opening(), samples(marks, crop)
            for window in (window_round(own, STROKE_MARGIN), WHOLE):
                found, seen = sam.candidates(features, query, window), cells[window.slices]
                shared = (found.masks * seen).sum(axis=(1, 2))
                jaccards = shared / (seen.sum() + found.areas - shared)
                gesture = "click" if len(query.points) == 1 else "stroke"
                yield Example(kind, gesture, cues(found, own), jaccards)
                if not found.cut_off[jaccards.argmax()]:
                    break


def fit(chosen: list[Example]) -> list[float]:
    """Return the weights of the cues that choose best among candidates. Kinds count equally."""
    values, jaccards = np.array([e.cues for e in chosen]), np.array([e.jaccards for e in chosen])
    _, kind, counts = np.unique([e.kind for e in chosen], return_inverse=True, return_counts=True)
    shares, spread = 1 / counts[kind] / len(counts), values.std(axis=(0, 1))
    wanted = softmax(jaccards / _SOFTNESS, axis=1)

    def loss(weights: Doubles) -> float:
        logs = log_softmax(values @ (weights / spread), axis=1)
        gain = (np.exp(logs) * jaccards + _CROSS_ENTROPY * wanted * logs).sum(axis=1)
        return _RIDGE * weights @ weights - shares @ gain

    return (minimize(loss, np.zeros(len(spread))).x / spread).round(2).tolist()


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--cache", type=Path, required=True, help="a folder for the encodings")
    args = parser.parse_args()
    found = list(examples(args.data, CachedSam(args.cache)))
    folds = {
        left_out: {
            gesture: fit([e for e in found if e.gesture == gesture and e.kind != left_out])
            for gesture in WEIGHTS
        }
        for left_out in (*KINDS, "scribbled", "masked", ALL)
    }
    args.out.mkdir(parents=True, exist_ok=True)
    (args.out / "ranking.json").write_text(json.dumps(folds))
    print(f"WEIGHTS = {folds[ALL]}")


if __name__ == "__main__":
    main()
