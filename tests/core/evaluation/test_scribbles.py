import numpy as np
import pytest
from skimage.data import horse

from scribblecut.core.evaluation.scribbles import generate_strokes
from scribblecut.core.evaluation.styles import STYLES


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("seed", range(4))
def test_every_part_gets_a_stroke_on_the_right_side(style, seed):
    truth = np.pad(~horse(), ((30, 30), (30, 150))).astype(np.uint8) * 255
    truth[100:180, 470:540] = 255
    strokes = generate_strokes(truth, style, np.random.default_rng(seed))
    assert (strokes[:, :450] == 1).any()
    assert (strokes[:, 450:] == 1).any()
    assert (strokes == -1).any() == (style != "foreground")
    right = (strokes == 1) == (truth == 255)
    assert right[strokes != 0].mean() >= (0.85 if style == "sloppy" else 1)
    assert np.mean(strokes != 0) < 0.25
    assert (strokes == generate_strokes(truth, style, np.random.default_rng(seed))).all()


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize(
    ("shape", "part"),
    [
        ((300, 400), np.s_[:]),
        ((300, 400), np.s_[0, 0]),
        ((300, 400), np.s_[8]),
        ((1, 900), np.s_[0, 100:700]),
        ((1, 1), np.s_[:]),
    ],
)
def test_odd_objects_get_a_stroke(style, shape, part):
    truth = np.zeros(shape, np.uint8)
    truth[part] = 255
    assert (generate_strokes(truth, style, np.random.default_rng(0))[part] == 1).any()
