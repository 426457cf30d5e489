"""The photos that the predictor is fitted on, their folds, and random variations of them."""

from typing import NamedTuple

import cv2
import numpy as np

from scribblecut.core.evaluation.cases import list_cases
from scribblecut.core.evaluation.metrics import OBJECT

SETS = ("scribbled", "masked", "grey")
FOLDS = 3
NEVER_SCORED = -1


class Photo(NamedTuple):
    set: str
    name: str
    fold: int
    pixels: np.ndarray
    truth: np.ndarray
    strokes: np.ndarray | None  # only if a person drew them


def load_photos(data, sets=SETS):
    """Every fourth photo without drawn strokes fits the border network, and so is never scored."""
    photos = []
    for name in sets:
        for index, case in enumerate(list_cases(data / name)):
            example = case.load()
            drawn = example.strokes if case.strokes is not None else None
            fold = NEVER_SCORED if drawn is None and index % 4 == 3 else index % FOLDS
            photos.append(
                Photo(name, example.name, fold, example.picture.pixels, example.truth, drawn)
            )
    return photos


def vary(photo, rng):
    """The photo cropped, resized, turned and recoloured, perhaps with one part as its object."""
    pixels, truth = photo.pixels, photo.truth
    strokes = np.zeros(truth.shape, np.int16) if photo.strokes is None else photo.strokes
    if photo.strokes is None and rng.random() < 0.6:
        count, part, stats, _ = cv2.connectedComponentsWithStats((truth == OBJECT).view(np.uint8))
        area = stats[1:, cv2.CC_STAT_AREA]
        truth = np.uint8(OBJECT) * (part == 1 + rng.choice(count - 1, p=area / area.sum()))
    kept = (truth == OBJECT) | (strokes != 0)
    x, y, width, height = cv2.boundingRect(kept.view(np.uint8))
    cut = rng.random(4) ** 3 * [y, x, truth.shape[0] - y - height, truth.shape[1] - x - width]
    top, left, bottom, right = cut.astype(int)
    window = np.s_[top : truth.shape[0] - bottom, left : truth.shape[1] - right]
    scale = rng.uniform(0.8, 1.15) * np.exp(rng.normal(0, 0.07, 2))
    size = np.rint(scale * truth[window].shape[::-1]).astype(int)
    pixels = cv2.resize(pixels[window], size, interpolation=cv2.INTER_CUBIC)
    truth, strokes = (
        cv2.resize(p[window], size, interpolation=cv2.INTER_NEAREST_EXACT) for p in (truth, strokes)
    )
    turns = rng.integers(4)
    pixels, truth, strokes = (
        np.ascontiguousarray(np.rot90(p, turns)) for p in (_recolour(pixels, rng), truth, strokes)
    )
    return photo._replace(
        pixels=pixels, truth=truth, strokes=None if photo.strokes is None else strokes
    )


def _recolour(pixels, rng):
    if pixels.ndim == 3:
        pixels = pixels[..., :3]
        if rng.random() < 0.06:
            pixels = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
        elif rng.random() < 0.3:
            pixels = pixels[..., rng.permutation(3)]
    curve = rng.uniform(0.8, 1) * 255 * np.linspace(0, 1, 256) ** np.exp(rng.normal(0, 0.2))
    return curve.round().astype(np.uint8)[pixels]
