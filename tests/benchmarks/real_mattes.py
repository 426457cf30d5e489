"""Real photos with true alpha, masked and brushed by a simulated user."""

import pickle
import zlib
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image

from scribblecut.core import Document, read_image
from scribblecut.core.masks.stroke import Stroke
from scribblecut.core.predictors.sam.sam import SamPredictor
from training import user
from training.cached_sam import CachedSam

CORRECTIONS = 3
NOTICED = 5  # pixels: a shallower error is left to the matte
BRUSH = 20  # the refine brush's radius


class Photo(NamedTuple):
    path: Path
    pixels: np.ndarray
    alpha: np.ndarray
    mask: np.ndarray
    drawn: tuple  # the strokes that made the mask


def masked_photos(folder, cache):
    """Yield the photos of a set. Their masks are kept in `cache`, since SAM takes seconds."""
    for path in sorted((folder / "images").iterdir()):
        alpha = np.asarray(Image.open(folder / "alpha" / path.name).convert("L")) / 255
        if not (kept := cache / f"{path.stem}.mask").exists():
            made = assisted(path, alpha, CachedSam(cache))
            kept.write_bytes(pickle.dumps(made))
        yield Photo(path, read_image(path).pixels, alpha, *pickle.loads(kept.read_bytes()))


def assisted(path, alpha, sam):
    """Return the mask after one stroke and the corrections that helped, and those strokes."""
    rng, truth = (
        np.random.default_rng(zlib.crc32(path.name.encode())),
        np.uint8(255) * (alpha > 0.5),
    )
    document = Document.open(path, predictor=SamPredictor(read_image(path), sam))
    stroke = user.object_stroke(truth, rng)
    document.draw(stroke.points, 1, stroke.radius)
    for _ in range(CORRECTIONS):
        before = document.mask() > 0
        worst = user.worst_error(before, truth)
        if worst and worst[1].max() >= NOTICED:
            stroke = user.correction(*worst, "line", rng)
            document.draw(stroke.points, stroke.label, stroke.radius)
            if np.abs((document.mask() > 0) - alpha).sum() > np.abs(before - alpha).sum():
                document.undo()
    return document.mask() > 0, document.page(0).cutout_edges.drawn


def trimap(photo):
    """Return the set's own trimap: 0, 0.5 where alpha is unknown, and 1."""
    grey = np.asarray(Image.open(photo.path.parents[1] / "trimaps" / photo.path.name).convert("L"))
    return np.rint(grey / 127.5) / 2


def hair(photo):
    """Return the pixels of alpha 0.1 to 0.9, where they fill a third of their surroundings."""
    partial = (np.abs(photo.alpha - 0.5) < 0.4).astype(np.float32)
    return (partial > 0) & (cv2.blur(partial, (BRUSH, BRUSH)) > 1 / 3)


def brushed_over(region):
    """Return dabs of the refine brush that cover a region, and spill over it as a hand does."""
    left, dabs = region.astype(np.uint8), []
    for y, x in np.random.default_rng(0).permutation(np.argwhere(region)).tolist():
        if left[y, x]:
            dabs.append(Stroke(1, BRUSH, ((x + 0.5, y + 0.5),)))
            cv2.circle(left, (x, y), BRUSH * 3 // 4, 0, -1)
    return tuple(dabs)
