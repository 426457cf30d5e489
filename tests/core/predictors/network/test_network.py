import numpy as np
import pytest
from scipy import ndimage
from scipy.sparse import random_array

from scribblecut.core import InputError, Segmenter
from scribblecut.core.predictors.network.layers import _affine, load_weights
from scribblecut.core.predictors.network.learned import LearnedPredictor
from scribblecut.core.predictors.network.mixers import Mixer, grid, mix
from tests import scenes


def test_a_mixer_takes_the_weighted_means_of_a_sparse_matrix():
    matrix = random_array((30, 50), density=0.5, format="csr", rng=0)
    state = np.random.default_rng(0).random((50, 32), np.float32)
    expected = matrix @ state / matrix.sum(axis=1)[:, None]
    assert np.allclose(mix(*Mixer.from_sparse(matrix), state), expected, atol=1e-5)


@pytest.mark.parametrize("rows", [0, 1, 6, 47])
@pytest.mark.parametrize("width", [1, 16, 40])
def test_a_dense_layer_of_any_shape_is_numpys(rows, width):
    shapes = (rows, 21), (21, width), width, (rows, width)
    inputs, weight, bias, added = map(np.random.default_rng(0).standard_normal, shapes, ["f4"] * 4)
    plain, rectified = inputs @ weight + bias, np.maximum(inputs @ weight + bias + added, 0)
    np.testing.assert_allclose(_affine(inputs, weight, bias, -np.inf, None), plain, atol=1e-5)
    np.testing.assert_allclose(_affine(inputs, weight, bias, 0, added), rectified, atol=1e-5)


def test_the_grid_windows_make_a_convolution():
    rng, mixer = np.random.default_rng(0), grid(np.zeros((1, 2)), np.ones(1))["windows"]
    side = int(np.sqrt(mixer.height // 9))
    cells, taps = rng.random((side, side), np.float32), rng.random((3, 3))
    convolved = mix(*mixer, cells.reshape(-1, 1)).reshape(side, side, 9) @ taps.ravel()
    assert np.allclose(convolved, ndimage.correlate(cells, taps, mode="constant"), atol=1e-5)


def test_weights_that_were_fitted_on_other_features_are_refused():
    weights = dict(load_weights())
    weights["strokes.features"] = np.array(["shoe size", *weights["strokes.features"][1:]])
    truth, strokes = scenes.blob((60, 80))
    with pytest.raises(InputError, match="other features: area, shoe size"):
        Segmenter(scenes.render(truth), predictor=LearnedPredictor(weights)).segment(strokes)
