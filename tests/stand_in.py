"""A model that needs no download, for finding flat shapes on a plain ground, and its pictures."""

import numpy as np
from PIL import Image
from scipy import ndimage

from scribblecut.core.predictors import models
from scribblecut.core.predictors.family import Family
from scribblecut.core.predictors.network.learned import LearnedPredictor
from scribblecut.core.predictors.proposer import SIDE, Proposer

RED, BLUE, GROUND = (220, 40, 40), (40, 60, 220), (120, 170, 120)


class StandIn(LearnedPredictor):
    """Its features are colours, and its mask at a point is the patch of that point's colour."""

    def __init__(self, picture, folder=None, cancelled=None):
        super().__init__()
        self.pixels, self.crops = picture.pixels, []

    def proposer(self, crop, cancelled=None):
        self.crops.append(crop)
        shown = Image.fromarray(self.pixels[crop.slices])
        cells = np.asarray(shown.resize((SIDE, SIDE), Image.Resampling.NEAREST))

        def masks_at(place, window):
            point = (place * SIDE).astype(int)
            patches, _ = ndimage.label((cells[window.slices] == cells[*point]).all(axis=2))
            mask = patches == patches[*(point - window[:2])]
            return np.where(mask, 8, -8).astype(np.float32)[None], np.array([0.95], np.float32)

        return Proposer([cells.astype(np.float32) - 100], masks_at)


FAMILY = Family(
    "Stand-in", "tests", (), {}, lambda: StandIn, lambda folder: folder.name == "stand-in"
)


def use_stand_in(monkeypatch, parent):
    """Add the stand-in to the table of models, and return the name by which assist loads it."""
    monkeypatch.setattr(models, "FAMILIES", [*models.FAMILIES, FAMILY])
    (parent / "stand-in").mkdir(exist_ok=True)
    return str(parent / "stand-in")


def discs(colours, *, radius=12, shape=(256, 256), seed=0):
    """Return a picture with a separate disc of each of the `colours`, and their labels from 1."""
    step = 3 * radius + 4
    places = np.argwhere(np.ones(np.floor_divide(shape, step))) * step + step // 2 - radius
    disc = np.hypot(*np.mgrid[-radius : radius + 1, -radius : radius + 1]) <= radius
    labels, order = np.zeros(shape, np.int32), np.random.default_rng(seed).permutation(places)
    for label, (top, left) in enumerate(order[: len(colours)], 1):
        labels[top : top + len(disc), left : left + len(disc)] = label * disc
    return np.array([GROUND, *colours], np.uint8)[labels], labels
