"""The photos that the predictor is fitted on, their folds, and random variations of them."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from scribblecut.core.arrays import Bytes, Doubles, Int16s, Integers
from scribblecut.core.evaluation.cases import list_cases
from scribblecut.core.evaluation.metrics import OBJECT

from .scenes import crowd_scene, random_scene

SETS = ("scribbled", "masked", "grey")
FOLDS = 3
NEVER_SCORED = -1
GENERATED = "generated"


class Photo(NamedTuple):
    set: str
    name: str
    fold: int
    pixels: Bytes
    truth: Bytes
    strokes: Int16s | None  # only if a person drew them


def load_photos(data: Path, sets: Sequence[str] = SETS) -> list[Photo]:
    """Return every photo of these `sets`.

    Those with drawn strokes get a fold, others NEVER_SCORED.
    """
    photos = []
    for name in sets:
        for index, case in enumerate(list_cases(data / name)):
            example = case.load()
            drawn = example.strokes if case.strokes is not None else None
            fold = NEVER_SCORED if drawn is None else index % FOLDS
            photos.append(
                Photo(name, example.name, fold, example.picture.pixels, example.truth, drawn)
            )
    return photos


def draw_photo(photos: Sequence[Photo], rng: Generator, generated: float, crowds: float) -> Photo:
    """Return a random, augmented photo, or a generated scene or crowd with the chances given."""
    while True:
        if photos and crowds and rng.random() < crowds:
            pattern = photos[rng.integers(len(photos))].pixels
            photo = Photo(GENERATED, "", NEVER_SCORED, *_textured_crowd(pattern, rng), None)
        elif not photos or rng.random() < generated:
            photo = Photo(GENERATED, "", NEVER_SCORED, *_scene(rng), None)
        else:
            photo = photos[rng.integers(len(photos))]
            if photo.strokes is None:
                photo = _cluttered(_one_part(photo, rng), photos, rng)
            photo = _varied(photo, rng)
        if np.count_nonzero(photo.truth == OBJECT) > 12 and (photo.truth == 0).mean() > 0.05:
            return photo


def _scene(rng: Generator) -> tuple[Bytes, Bytes]:
    if rng.random() < 0.85:
        return random_scene(rng)
    pixels, labels = crowd_scene(rng)
    return pixels, np.uint8(OBJECT) * (labels == rng.integers(1, labels.max() + 2))


def _textured_crowd(pattern: Bytes, rng: Generator) -> tuple[Bytes, Bytes]:
    """Return the pixels and truth of one thing in a `crowd_scene`, textured with `pattern`."""
    pixels, labels = crowd_scene(rng)
    pattern = cv2.resize(pattern, labels.shape[::-1]).astype(np.float32)
    detail = np.atleast_3d(pattern - cv2.GaussianBlur(pattern, (0, 0), 4)).mean(2, keepdims=True)
    strength = np.where(labels > 0, rng.uniform(0, 1.5), rng.uniform(0, 0.6))[..., None]
    pixels = (pixels + strength * detail).clip(0, 255).astype(np.uint8)
    if rng.random() < 0.5:
        pixels = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    return pixels, np.uint8(OBJECT) * (labels == rng.integers(1, labels.max() + 2))


def _one_part(photo: Photo, rng: Generator) -> Photo:
    """Seven times in ten, keep only one connected part of the truth, chosen by area."""
    if rng.random() < 0.3:
        return photo
    count, part, stats, _ = cv2.connectedComponentsWithStats((photo.truth == OBJECT).view(np.uint8))
    area = stats[1:, cv2.CC_STAT_AREA]
    chosen = part == 1 + rng.choice(count - 1, p=area / area.sum())
    return photo._replace(truth=np.uint8(OBJECT) * chosen)


def _cluttered(photo: Photo, photos: Sequence[Photo], rng: Generator) -> Photo:
    """Sometimes put other things behind the object, or the object on another photo.

    Most of these photos show one salient thing, and people's often do not.
    """
    kind = rng.random()
    if kind < 0.5 or photo.pixels.ndim == 2:
        return photo
    pixels, truth = photo.pixels[..., :3], photo.truth
    others = [other for other in photos if other.pixels.ndim == 3]
    if kind < 0.72:
        pixels = others[rng.integers(len(others))].pixels[..., :3]
        ours, truth = _moved(photo, truth.shape, rng.uniform(0.35, 0.9), None, rng)
        pixels = cv2.resize(pixels, truth.shape[::-1])
    else:
        ours = pixels
        for _ in range(rng.integers(1, 3)):
            beside = np.argwhere(truth[::8, ::8] == OBJECT).mean(axis=0) * 8 if truth.any() else 0
            other = others[rng.integers(len(others))]
            thing, where = _moved(other, truth.shape, rng.uniform(0.4, 1), beside, rng)
            pixels = _pasted(thing, where, pixels)
    return photo._replace(pixels=_pasted(ours, truth, pixels), truth=truth)


def _moved(
    photo: Photo, shape: tuple[int, ...], scale: float, beside: Doubles | None, rng: Generator
) -> tuple[Bytes, Bytes]:
    """Return the pixels and truth, scaled into `shape`, near its middle or else `beside` it."""
    spread = np.array(shape) * (0.12 if beside is None else (0.12, 0.3))
    place = rng.normal(np.array(shape) / 2 if beside is None else beside, spread)
    y, x = place - scale * np.array(photo.truth.shape) / 2
    matrix = np.array([[scale, 0, x], [0, scale, y]])
    return (
        cv2.warpAffine(photo.pixels[..., :3], matrix, shape[::-1], borderMode=cv2.BORDER_REPLICATE),
        cv2.warpAffine(photo.truth, matrix, shape[::-1], flags=cv2.INTER_NEAREST),
    )


def _pasted(thing: Bytes, truth: Bytes, below: Bytes) -> Bytes:
    opacity = cv2.GaussianBlur((truth == OBJECT).astype(np.float32), (0, 0), 0.8)
    return cv2.blendLinear(thing, np.ascontiguousarray(below), opacity, 1 - opacity)


def _varied(photo: Photo, rng: Generator) -> Photo:
    """Return the photo cropped, resized, tilted, mirrored, recoloured, and rarely on its side."""
    truth = photo.truth
    strokes = np.zeros(truth.shape, np.int16) if photo.strokes is None else photo.strokes
    x, y, width, height = cv2.boundingRect(((truth == OBJECT) | (strokes != 0)).view(np.uint8))
    cut = rng.random(4) ** 4 * [y, x, truth.shape[0] - y - height, truth.shape[1] - x - width]
    top, left, bottom, right = cut.astype(int)
    window = np.s_[top : truth.shape[0] - bottom, left : truth.shape[1] - right]
    scale = rng.uniform(0.8, 1.15) * np.exp(rng.normal(0, 0.08, 2))
    extent = np.array(truth[window].shape[::-1])
    size, tilt = np.rint(scale * extent).astype(int).clip(1), rng.normal(0, 0.08)
    linear = np.array([[1, tilt], [-tilt, 1]]) * scale * (rng.choice([-1, 1]), 1)
    matrix = np.column_stack([linear, (size - 1) / 2 - linear @ (extent - 1) / 2])
    turns = rng.integers(4) * (rng.random() < 0.1)

    def moved(picture: Integers, how: int) -> Integers:
        picture = cv2.warpAffine(picture[window], matrix, size, None, how, cv2.BORDER_REFLECT)
        return np.ascontiguousarray(np.rot90(picture, turns))

    return photo._replace(
        pixels=np.ascontiguousarray(_recoloured(moved(photo.pixels, cv2.INTER_CUBIC), rng)),
        truth=moved(truth, cv2.INTER_NEAREST),
        strokes=None if photo.strokes is None else moved(strokes, cv2.INTER_NEAREST),
    )


def _recoloured(pixels: Bytes, rng: Generator) -> Bytes:
    if pixels.ndim == 3:
        mixing = np.diag(np.exp(rng.normal(0, 0.05, 3)))
        mixing += rng.uniform(-0.25, 0.35) * (1 / 3 - np.eye(3))  # saturation
        pixels = cv2.transform(
            pixels[..., :3], rng.permutation(mixing) if rng.random() < 0.2 else mixing
        )
        if rng.random() < 0.04:
            pixels = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    curve = rng.uniform(0.8, 1) * 255 * np.linspace(0, 1, 256) ** np.exp(rng.normal(0, 0.2))
    return cv2.LUT(pixels, curve.round().astype(np.uint8))
