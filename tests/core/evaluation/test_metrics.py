import numpy as np
import pytest
from scipy.ndimage import gaussian_filter
from skimage.metrics import hausdorff_distance
from sklearn.metrics import f1_score, jaccard_score, zero_one_loss

from scribblecut.core import InputError
from scribblecut.core.evaluation.metrics import jaccard, score


@pytest.mark.parametrize("seed", range(5))
def test_the_measures_agree_with_scikit_learn_and_scikit_image(seed):
    first, second = gaussian_filter(np.random.default_rng(seed).normal(size=(2, 40, 60)), (0, 3, 3))
    mask = np.pad((first + second > 0.05) * 3, 5)
    truth = np.pad(np.select([first > 0.06, first > 0.03], [255, 128]), 5)
    scored = truth != 128
    pair = truth[scored] == 255, mask[scored] > 0
    distance = hausdorff_distance((mask > 0) & scored, truth == 255, method="modified")
    expected = zero_one_loss(*pair), f1_score(*pair), jaccard_score(*pair), distance
    assert score(mask, truth) == pytest.approx(expected)
    assert jaccard(mask, truth) == pytest.approx(expected[2])


def test_an_empty_mask_is_a_diagonal_away_unless_the_truth_is_empty_too():
    empty = np.zeros((30, 40), np.uint8)
    assert score(empty, empty + 255) == (1, 0, 0, 50)
    assert score(empty, empty) == (0, 1, 1, 0)


def test_a_mask_of_another_shape_is_refused():
    with pytest.raises(InputError, match="shape"):
        jaccard(np.ones((1, 4)), np.ones((4, 4)))
