import numpy as np
import pytest
from scipy import ndimage
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import Ridge

from scribblecut.core.classify import features
from scribblecut.core.classify.examples import marked_pixels
from scribblecut.core.classify.probe import Probe, map_rows
from scribblecut.core.classify.trees import Trees
from scribblecut.core.image.pyramid import Pyramid
from scribblecut.core.masks.runs import Runs


def points(count, seed):
    rows = np.random.default_rng(seed).normal(size=(count, 6)).astype(np.float32)
    classes = (rows[:, 0] * rows[:, 1] > 0) * (1 + (rows[:, 2] > 0.5))
    return rows[np.argsort(classes)], np.sort(classes)


def test_the_trees_learn_as_well_as_scikit_learns():
    (rows, classes), (new, truth) = points(600, 0), points(3000, 1)
    trees, random = Trees.blank(40, len(rows)), np.random.default_rng(0)
    for index in range(40):
        trees.grow(index, np.ascontiguousarray(rows.T), classes, 3, random.random(2401))
    theirs = ExtraTreesClassifier(40, max_features=3, random_state=0).fit(rows, classes)
    shares = trees.shares(new, 3)
    assert np.mean(shares.argmax(axis=1) == truth) > theirs.score(new, truth) - 0.02
    assert np.mean(trees.shares(rows, 3).argmax(axis=1) == classes) == 1


def test_the_probe_is_ridge_regression_on_standardised_channels():
    rows, classes = points(200, 0)
    probe = Probe.fit(rows, np.eye(3)[classes], np.full(200, 1 / 200))
    standard = rows / rows.std(axis=0)
    wanted = Ridge(200).fit(standard, np.eye(3)[classes]).predict(standard)
    assert rows @ probe.weights + probe.bias == pytest.approx(wanted, abs=1e-4)


@pytest.mark.parametrize(("height", "width"), [(5, 7), (1, 7), (5, 1)])
def test_maps_are_stretched_as_scipy_does(height, width):
    grid = np.random.default_rng(0).random((height, width, 2), np.float32)
    wanted = ndimage.zoom(
        grid, (20 / height, 21 / width, 1), order=1, grid_mode=True, mode="nearest"
    )
    rows = map_rows([grid], *np.indices((20, 21)).reshape(2, -1), (20, 21))
    assert rows == pytest.approx(wanted.reshape(-1, 2), abs=1e-6)


def test_a_pixel_has_the_same_features_in_a_tile_as_in_the_whole_image(monkeypatch):
    random = np.random.default_rng(0)
    pyramid = Pyramid(random.integers(0, 255, (301, 333, 2), np.uint8))
    ys, xs = random.integers(0, (301, 333), (20, 2)).T
    whole = features.PixelFeatures(pyramid, (0, 1), 0).rows(ys, xs)
    monkeypatch.setattr(features, "_HELD_VALUES", 0)
    assert features.PixelFeatures(pyramid, (0, 1), 0).rows(ys, xs) == pytest.approx(whole, abs=1e-4)


def test_a_broad_stroke_is_sampled_and_a_dab_is_kept_whole():
    marks = np.zeros((200, 200), int)
    marks[20:150, 30:], marks[160, 3:6] = -1, 4
    ys, xs, labels = marked_pixels(Runs.from_dense(marks))
    assert np.array_equal(marks[ys, xs], labels)
    assert xs[labels == 4].tolist() == [3, 4, 5]
    assert len(set(ys)) == 131
    assert len(labels) < 2000
