import numpy as np
import pytest
from skimage.data import coffee

from scribblecut.core import BACKGROUND, InputError, segment
from scribblecut.core.settings import DEFAULT_METHOD, MAX_WEIGHT, METHODS

OTHERS = [name for name in METHODS if name != DEFAULT_METHOD]
COLOURS = np.array([(60, 90, 150), (220, 60, 50), (240, 220, 80)])


def scene(objects):
    truth, strokes = np.zeros((90, 150), int), np.zeros((90, 150), np.int16)
    for label in range(1, objects + 1):
        left = 65 * label - 45
        truth[25:70, left : left + 45] = label
        strokes[44:48, left + 8 : left + 36] = label
    strokes[6:10, 10:140] = strokes[80:84, 10:140] = BACKGROUND
    noise = np.random.default_rng(0).normal(0, 4, (*truth.shape, 3))
    return (COLOURS[truth] + noise).clip(0, 255).astype(np.uint8), strokes, truth


@pytest.mark.parametrize("method", OTHERS)
@pytest.mark.parametrize("objects", [1, 2])
@pytest.mark.parametrize("elementwise", [False, True])
def test_each_method_finds_plain_objects(method, objects, elementwise):
    pixels, strokes, truth = scene(objects)
    mask = segment(pixels, strokes, method=method, elementwise=elementwise)
    assert np.mean(mask == truth) > 0.99


@pytest.mark.parametrize("method", OTHERS)
@pytest.mark.parametrize("shape", [(1, 2), (1, 3), (2, 2), (3, 7), (40, 50)])
def test_each_method_obeys_any_strokes_and_repeats(method, shape):
    rng = np.random.default_rng(shape)
    for beta, levels in ((None, 256), (0, 1), (MAX_WEIGHT, 256), (None, 1)):
        pixels = rng.integers(levels, size=(*shape, 3), dtype=np.uint8)
        strokes = np.zeros(shape, np.int16)
        places = rng.permutation(strokes.size)[: min(max(strokes.size - 1, 2), 8)]
        strokes.flat[places] = np.resize([BACKGROUND, 1, 2, 5], len(places))
        mask = segment(pixels, strokes, method=method, beta=beta)
        assert (mask == strokes.clip(0))[strokes != 0].all()
        assert (mask == segment(pixels, strokes, method=method, beta=beta)).all()


def test_removing_one_kind_of_link_from_sncut_gives_the_other_kinds_method():
    pixels = coffee()[::3, ::3]
    strokes = np.zeros(pixels.shape[:2], np.int16)
    strokes[40:43, 80:110], strokes[120:123, 5:40] = 1, BACKGROUND
    must = segment(pixels, strokes, method="sncut", beta=1, beta_ant=0)
    cannot = segment(pixels, strokes, method="sncut", beta=0, beta_ant=1)
    assert (must == segment(pixels, strokes, method="ml-ncut", beta=1)).all()
    assert (cannot == segment(pixels, strokes, method="cl-ncut", beta=1)).all()
    assert (must != cannot).any()


def test_a_twin_that_no_stroke_touches_is_selected_only_everywhere():
    pixels, strokes, truth = scene(2)
    pixels[truth == 2], strokes[strokes == 2] = pixels[truth == 1], 0
    for everywhere in (False, True):
        mask = segment(pixels, strokes, method="kernel-cut", gamma=0.01, everywhere=everywhere)
        assert mask[truth == 2].mean() == pytest.approx(int(everywhere), abs=0.05)


def test_a_weight_beyond_the_arithmetic_is_refused():
    with pytest.raises(InputError, match="beta_ant must be at most"):
        segment(*scene(1)[:2], method="ssncut", beta_ant=1e300)
