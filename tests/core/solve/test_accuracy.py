"""Floors on accuracy, on collages of scikit-image's pictures that no weights were fitted on."""

from itertools import permutations

import numpy as np
import pytest
from scipy import ndimage
from skimage import data
from skimage.transform import resize

from scribblecut.core import Segmenter
from scribblecut.core.evaluation.scribbles import generate_strokes
from scribblecut.core.masks.runs import Runs
from scribblecut.core.predictors.network.layers import load_weights
from scribblecut.core.predictors.network.learned import LearnedPredictor
from scribblecut.core.settings import Settings
from tests import scenes

SHAPE = 240, 320
# Mean Jaccard, about 0.03 under what the shipped weights reach.
FLOORS = {"all strokes at once": 0.75, "one stroke": 0.62, "three corrections": 0.75}


@pytest.fixture(scope="module")
def collages():
    """A horse cut out of one photo and laid on another, so that colour alone cannot find it."""
    photos = (data.astronaut(), data.chelsea(), data.coffee(), data.rocket())
    photos = [np.uint8(resize(photo, SHAPE, preserve_range=True)) for photo in photos]
    truth = np.pad(resize(~data.horse(), (180, 220), order=0), ((30, 30), (50, 50)))
    return [
        (
            np.where(truth[..., None], front, back),
            truth,
            generate_strokes(truth * np.uint8(255), "scribbles", np.random.default_rng(seed)),
        )
        for seed, (front, back) in enumerate(permutations(photos, 2))
    ]


def corrected(segmenter, mask, stroke):
    runs = map(Runs.from_dense, (mask, stroke, np.zeros_like(stroke)))
    return mask ^ segmenter.edit(*runs, Settings()).dense(bool)


def dab(mask, truth):
    """A disc at the deepest point of the error: 1 to add, or −1 to remove."""
    depths = [ndimage.distance_transform_edt(error) for error in (truth & ~mask, mask & ~truth)]
    side, y, x = np.unravel_index(np.argmax(depths), (2, *SHAPE))
    rows, columns = np.indices(SHAPE)
    return (np.hypot(rows - y, columns - x) < min(depths[side][y, x], 5)) * (1 - 2 * side)


def scores(collages, weights):
    rows = []
    for pixels, truth, strokes in collages:
        segmenter = Segmenter(pixels, predictor=LearnedPredictor(weights))
        mask = first = corrected(segmenter, np.zeros(SHAPE, bool), strokes.clip(0))
        for _ in range(3):
            mask = corrected(segmenter, mask, dab(mask, truth))
        rows.append([scenes.overlap(m, truth) for m in (segmenter.segment(strokes), first, mask)])
    return dict(zip(FLOORS, np.mean(rows, axis=0), strict=True))


def below_floor(reached):
    return {name: score for name, score in reached.items() if score < FLOORS[name]}


def test_the_shipped_weights_reach_every_floor(collages):
    assert below_floor(scores(collages, load_weights())) == {}


@pytest.mark.parametrize("network", ["border", "strokes", "edit"])
def test_a_scrambled_network_misses_a_floor(collages, network):
    weights, name = dict(load_weights()), f"{network}.first.weight"
    weights[name] = np.random.default_rng(0).permutation(weights[name])
    assert below_floor(scores(collages, weights))
