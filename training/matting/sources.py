"""The photos, masked objects and true mattes that composites are made from."""

from pathlib import Path
from typing import NamedTuple, TypeVar

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from PIL import Image

from scribblecut.core.arrays import Bytes, Doubles, Floats
from scribblecut.core.cutout.features import sides

_Level = TypeVar("_Level", np.uint8, np.float32)
FOLDS = 2
_PHOTO_SETS = "instances/coco", "instances/balloons", "instances/windows"
_LONGEST = 900  # larger photos are reduced to this side


class Matte(NamedTuple):
    """A photo with its true alpha. Colours are (H, W, 3), and all values run from 0 to 1."""

    pixels: Floats
    front: Floats  # the object's own colours
    alpha: Floats


class Sources(NamedTuple):
    photos: list[Bytes]
    objects: list[Bytes]  # RGBA photos whose last channel is a mask, which is no true alpha
    mattes: list[Matte]  # matte n is in fold n % FOLDS


def load_sources(data: Path) -> Sources:
    """Read them from the data folder. The benchmark has the other half of `masked` to itself."""
    paths = sorted((data / "masked/images").iterdir())[::2]
    paths += sorted((data / "scribbled/images").iterdir())
    objects = [
        np.dstack([_read(path, "RGB"), _read(path.parents[1] / f"truth/{path.stem}.png", "L")])
        for path in paths
    ]
    paths += [path for name in _PHOTO_SETS for path in sorted((data / name / "images").iterdir())]
    mattes = [load_matte(path) for path in sorted((data / "mattes/images").iterdir())]
    return Sources([_read(path, "RGB") for path in paths], objects, mattes)


def load_matte(path: Path) -> Matte:
    """Read a photo of `mattes`, and unmix the object's colours with its true alpha."""
    pixels = _read(path, "RGB") / np.float32(255)
    alpha = _read(path.parents[1] / "alpha" / path.name, "L") / np.float32(255)
    front, back = (np.moveaxis(side, 0, 2) for side in sides(np.moveaxis(pixels, 2, 0), alpha))
    share = alpha[..., None]
    rest = pixels - share * front - (1 - share) * back
    return Matte(pixels, (front + rest * share / (share**2 + (1 - share) ** 2)).clip(0, 1), alpha)


def _read(path: Path, mode: str) -> Bytes:
    with Image.open(path) as image:
        converted = image.convert(mode)
    converted.thumbnail((_LONGEST, _LONGEST))
    return np.asarray(converted)


def placement(shape: tuple[int, ...], side: int, scale: float, rng: Generator) -> Doubles:
    """Return an affine map of a random place in a picture onto a square, turned and mirrored."""
    room = np.maximum(np.array(shape[1::-1]) - side / scale, 0)
    middle = np.array(shape[1::-1]) / 2 + rng.uniform(-0.5, 0.5, 2) * room
    angle = rng.uniform(0, 360) if rng.random() < 0.4 else 0
    matrix = cv2.getRotationMatrix2D(tuple(middle), angle, scale)
    matrix[0] *= rng.choice([-1, 1])
    matrix[:, 2] = np.rint(side / 2 - matrix[:, :2] @ middle)
    return matrix


def warped(picture: NDArray[_Level], matrix: Doubles, side: int) -> NDArray[_Level]:
    return cv2.warpAffine(picture, matrix, (side, side), borderMode=cv2.BORDER_REFLECT)


def noise(side: int, grain: float, rng: Generator) -> Floats:
    """Return a smooth square field of about unit variance, with features `grain` pixels wide."""
    cells = rng.standard_normal((int(side / grain) + 2,) * 2, np.float32)
    return cv2.resize(cells, (side, side), interpolation=cv2.INTER_CUBIC)


def blurred(picture: Floats, sigma: float) -> Floats:
    return cv2.GaussianBlur(picture, (0, 0), sigma)


def spread(low: float, high: float, rng: Generator) -> float:
    """Return a number between the two whose logarithm is uniform."""
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))
