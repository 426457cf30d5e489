import numpy as np
import pytest
from skimage import data

from scribblecut.core import BACKGROUND, InputError, Segmenter, segment
from scribblecut.core.masks.runs import Runs
from scribblecut.core.settings import DEFAULT_METHOD, METHODS, K, Settings
from tests import scenes

TRUTH, STROKES = scenes.blob((180, 240))
PIXELS = scenes.render(TRUTH)
GREY = PIXELS[..., 0]


def spoilt(pixels, value):
    return np.where(np.random.default_rng(0).random(pixels.shape) < 0.002, value, pixels)


FORMS = {
    "colour": PIXELS,
    "grey": GREY,
    "one channel": GREY[..., None],
    "opaque alpha": np.dstack([PIXELS, np.full_like(GREY, 255)]),
    "seventh channel only": np.dstack([scenes.render(0 * TRUTH, seed=s) for s in (1, 2)] + [GREY]),
    "twelve bits, hot pixels": spoilt(GREY.astype(np.uint16) * 16, 65535),
    "big-endian colour": (PIXELS.astype(np.uint16) * 257).astype(">u2"),
    "signed": GREY.astype(np.int32) - 1000,
    "float with NaN": spoilt(PIXELS / 255, np.nan),
    "half": GREY.astype(np.float16),
    "tiny values": GREY * 1e-12,
    "boolean": TRUTH > 0,
    "column-major": np.asfortranarray(PIXELS),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_kind_of_array_is_segmented(form):
    assert scenes.overlap(segment(FORMS[form], STROKES), TRUTH) > 0.97


def test_foreground_strokes_alone_are_enough():
    assert scenes.overlap(segment(PIXELS, np.maximum(STROKES, 0)), TRUTH) > 0.97


@pytest.mark.parametrize("strokes", [0 * STROKES, np.minimum(STROKES, 0)])
@pytest.mark.parametrize("everywhere", [False, True])
def test_without_an_object_stroke_the_mask_is_empty(strokes, everywhere):
    mask = segment(PIXELS, strokes, everywhere=everywhere)
    assert mask.shape == TRUTH.shape
    assert not mask.any()


def random_case(seed):
    rng = np.random.default_rng(seed)
    shape = tuple(rng.choice([1, 2, 5, 40, 130, 700], 2))
    pixels = np.resize(data.coffee(), (1400, 600, 3)).repeat(2, 1)[: shape[0], : shape[1]]
    strokes = np.zeros(shape, np.int16)
    for label in rng.choice([BACKGROUND, 1, 2, 7, 300], rng.integers(1, 9)):
        start = rng.uniform(0, shape[::-1])
        scenes.line(
            strokes, start, start + rng.normal(0, rng.choice([1, 50]), 2), label, rng.integers(1, 9)
        )
    if seed % 7 == 0:
        strokes = rng.integers(-1, 3, shape, np.int16) * (rng.random(shape) < 20 / strokes.size)
    options = {
        "k": rng.uniform(K.low, K.high),
        "beta": rng.choice([0, 1, 20]),
        "gamma": rng.choice([0, 0.05, 5]),
        "everywhere": seed % 5 == 0,
        "prior": rng.choice([1, 7]) * (pixels[..., 0] > 120) if seed % 3 == 0 else None,
        "method": rng.choice(list(METHODS)) if seed % 4 == 0 else DEFAULT_METHOD,
    }
    return pixels, strokes, options


@pytest.mark.parametrize("seed", range(60))
def test_strokes_are_obeyed_and_results_repeat_whatever_came_before(seed):
    pixels, strokes, options = random_case(seed)
    mask = segment(pixels, strokes, **options)
    assert np.array_equal(mask[strokes != 0], np.maximum(strokes, 0)[strokes != 0])
    used = Segmenter(pixels)
    used.segment(strokes[::-1], k=300)
    used.segment(strokes * (strokes != 2), **options)
    assert np.array_equal(used.segment(strokes, **options), mask)


def test_two_labels_inside_one_superpixel_both_hold():
    strokes = np.zeros((200, 200), np.int16)
    strokes[100, 100:103] = 1, BACKGROUND, 2
    assert segment(np.zeros(strokes.shape), strokes)[100, 100:103].tolist() == [1, 0, 2]


@pytest.mark.parametrize("everywhere", [False, True])
def test_a_dark_object_ends_where_the_data_does_and_keeps_its_dead_pixels(everywhere):
    # Not quite flat, or rounding alone would decide which of its equal borders is the weakest.
    pixels = spoilt(np.where(TRUTH, GREY / 10, GREY) / 255, np.nan)
    pixels[:65] = np.nan
    mask = segment(pixels, STROKES, everywhere=everywhere)
    assert not mask[:65].any()
    assert scenes.overlap(mask[65:], TRUTH[65:]) > 0.97
    assert mask[66:][np.isnan(pixels[66:]) & (TRUTH[66:] > 0)].mean() > 0.8


def test_transparent_pixels_are_background():
    alpha = np.full_like(GREY, 255)
    alpha[:65] = 0
    mask = segment(np.dstack([PIXELS, alpha]), STROKES, alpha=True)
    assert not mask[:65].any()
    assert scenes.overlap(mask[65:], TRUTH[65:]) > 0.97


@pytest.fixture(scope="module")
def astronaut():
    strokes = np.zeros((512, 512), np.int16)
    scenes.line(strokes, (220, 100), (170, 400), 1, 9)
    scenes.line(strokes, (330, 30), (480, 250), BACKGROUND, 9)
    scenes.line(strokes, (40, 30), (30, 200), BACKGROUND, 9)
    return Segmenter(data.astronaut()), strokes


@pytest.mark.parametrize("name", ["k", "beta", "gamma"])
def test_each_slider_changes_the_mask_in_both_halves_of_its_range(astronaut, name):
    segmenter, strokes = astronaut
    slider = K if name == "k" else getattr(METHODS[DEFAULT_METHOD], name)
    values = slider.low, slider.high / 10, slider.high  # sliders are logarithmic
    nothing, stroke = Runs.empty(strokes.shape), Runs.from_dense(strokes.clip(0))
    low, middle, high = (
        segmenter.edit(nothing, stroke, nothing, Settings(**{name: value})).dense()
        for value in values
    )
    assert min(np.sum(low != middle), np.sum(high != middle)) > 50
    assert np.sum(low != high) > 1000


@pytest.mark.parametrize(
    ("name", "values"), [("k", (20, 900)), ("beta", (0, 5)), ("gamma", (0, 1))]
)
def test_each_setting_reaches_all_strokes_at_once(astronaut, name, values):
    segmenter, strokes = astronaut
    low, high = (segmenter.segment(strokes, **{name: value}) for value in values)
    assert np.sum(low != high) > 50


def test_the_preview_and_the_links_agree_with_the_mask(astronaut):
    segmenter, strokes = astronaut
    mask, marks = segmenter.segment(strokes), Runs.from_dense(strokes)
    assert scenes.overlap(segmenter.preview(marks, Settings()).dense(), mask) > 0.95
    label, strength, step = segmenter.links(marks, Settings())
    assert step == 1
    assert scenes.overlap(label, mask) > 0.85
    assert 0 <= strength.min() < strength[strokes != 0].mean() <= strength.max() <= 1


@pytest.mark.parametrize(
    ("pixels", "strokes", "options", "message"),
    [
        (GREY[0], STROKES, {}, r"shape \(H, W\) or \(H, W, C\), not \(240,\)"),
        (GREY[:0], STROKES, {}, "shape"),
        (GREY.astype(complex), STROKES, {}, "real numbers"),
        (GREY, STROKES.T, {}, r"\(180, 240\), not \(240, 180\)"),
        (GREY, STROKES / 2, {}, "integers"),
        (GREY, STROKES * 2, {}, "from -1 to 32767, not -2"),
        (GREY, STROKES.clip(0).astype(np.int64) << 32, {}, "to 32767"),
        (GREY, STROKES, {"prior": STROKES}, "prior must hold labels from 0"),
        (GREY, STROKES, {"k": 0}, "k must be"),
        (GREY, STROKES, {"beta": np.nan}, "beta must be"),
        (GREY, STROKES, {"gamma": "1"}, "gamma must be"),
        (GREY, STROKES, {"method": "grabcut"}, "sncut-mrf"),
    ],
)
def test_bad_input_says_what_was_expected(pixels, strokes, options, message):
    with pytest.raises(InputError, match=message):
        segment(pixels, strokes, **options)
