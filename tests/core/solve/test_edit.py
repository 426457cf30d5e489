from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import settings as examples
from hypothesis import strategies as st
from scipy import ndimage
from skimage import data

from scribblecut.core import BACKGROUND, Segmenter
from scribblecut.core.errors import Cancelled
from scribblecut.core.masks.runs import Runs
from scribblecut.core.predictors.contract import Prediction, Predictor
from scribblecut.core.settings import METHODS, Settings
from tests import scenes

LARGE = 1800, 2400


class Erratic(Predictor):
    """Any answer at all, but the same one for the same view."""

    def __init__(self, traced):
        self.traced = traced

    def predict(self, prompt, cancelled=None):
        rng = np.random.default_rng(prompt.graph.count)
        odds = rng.normal(rng.choice([-9, 0, 3, 900]), 9, prompt.graph.count)
        pixel_odds = rng.normal(1, 3, prompt.graph.regions.shape)
        return Prediction(odds, pixel_odds if self.traced else None)


class Certain(Predictor):
    """Knows the truth of an image that is not reduced, and has no doubt."""

    def __init__(self, truth, traced):
        self.truth, self.traced = truth, traced

    def predict(self, prompt, cancelled=None):
        share = prompt.view.share(prompt.graph, Runs.from_dense(self.truth))
        pixel_odds = 60.0 * self.truth[prompt.view.frame.box.slices] - 30
        return Prediction(np.where(share > 0.5, 30.0, -30.0), pixel_odds if self.traced else None)


PREDICTORS = {"built-in": None, "erratic": Erratic(False), "erratic pixels": Erratic(True)}


@cache
def picture(shape):
    """RGBA, with a transparent bar."""
    pixels = np.tile(data.coffee(), (3, 2, 1))[: shape[0], : shape[1]]
    alpha = np.full(shape, 255, np.uint8)
    alpha[:, shape[1] // 2 : shape[1] * 5 // 9] = 0
    return np.dstack([pixels, alpha])


@cache
def segmenter_for(shape, predictor):
    return Segmenter(picture(shape), alpha=True, predictor=PREDICTORS[predictor])


def lines(shape, rng, labels, thickest):
    drawn = np.zeros(shape, np.int16)
    for label in labels:
        start = rng.uniform(0, shape[::-1])
        end = start + rng.normal(0, rng.choice([0.01, 0.2]) * max(shape), 2)
        scenes.line(drawn, start, end, label, rng.integers(1, thickest))
    return drawn


def edit(segmenter, mask, stroke, earlier=None, settings=None, **options):
    pictures = mask, stroke, 0 * stroke if earlier is None else earlier
    changes = segmenter.edit(*map(Runs.from_dense, pictures), settings or Settings(), **options)
    return changes.dense()


@examples(max_examples=120, deadline=None, derandomize=True)
@given(
    shape=st.sampled_from([(1, 1), (3, 90), (150, 200), (150, 200), (701, 903)]),
    predictor=st.sampled_from(list(PREDICTORS)),
    seed=st.integers(0, 2**32),
    sign=st.sampled_from([1, BACKGROUND]),
    refined=st.booleans(),
    settings=st.builds(
        Settings,
        method=st.sampled_from(["sncut-mrf"] * 20 + list(METHODS)),
        k=st.sampled_from([100, 100, 600]),
        beta=st.sampled_from([0, 0.4, 3, 5]),
        gamma=st.sampled_from([0, 0.05, 2]),
    ),
)
def test_an_edit_keeps_its_guarantees(shape, predictor, seed, sign, refined, settings):
    rng = np.random.default_rng(seed)
    mask = lines(shape, rng, [1] * rng.integers(5), max(shape) // 2 + 2)
    earlier = np.abs(lines(shape, rng, [1] * rng.integers(6), 9)) * (2 * mask - 1)
    stroke = lines(shape, rng, [sign], 14)
    arguments = mask, stroke, earlier, settings
    changes = edit(segmenter_for(shape, predictor), *arguments, refined=refined)
    assert set(np.unique(changes)) <= {0, 1}
    changed, changeable = changes > 0, mask != (sign > 0)
    assert not (changed & ~changeable).any()
    assert changed[(stroke != 0) & changeable].all()
    barred = (earlier == -sign) | ((picture(shape)[..., 3] == 0) & (sign > 0))
    assert not changed[barred & (stroke == 0)].any()
    parts, count = ndimage.label(changed, np.ones((3, 3)))
    assert len(np.unique(parts[changed & (stroke != 0)])) == count
    if seed % 4 == 0:
        fresh = Segmenter(picture(shape), alpha=True, predictor=PREDICTORS[predictor])
        assert np.array_equal(edit(fresh, *arguments, refined=refined), changes)


@pytest.mark.parametrize("refined", [False, True])
@pytest.mark.parametrize("shape", [(300, 400), LARGE])
def test_a_first_stroke_selects_a_large_or_a_small_object(shape, refined):
    for truth, strokes in (scenes.blob(shape), scenes.small_object(shape)):
        mask = edit(Segmenter(scenes.render(truth)), 0 * truth, strokes.clip(0), refined=refined)
        assert scenes.overlap(mask, truth) > 0.93


@pytest.mark.parametrize("refined", [False, True])
def test_a_fine_stroke_adds_a_whole_whisker(refined):
    truth, strokes, corrected, part = scenes.thin_part((1800, 3200))
    mask = scenes.blob(truth.shape)[0]
    changes = edit(
        Segmenter(scenes.render(truth)), mask, corrected - strokes, strokes, refined=refined
    )
    assert scenes.overlap(changes[part], truth[part]) > (0.9 if refined else 0.75)


@pytest.mark.parametrize("x", [175, 240, 430])
def test_a_stroke_on_another_thing_selects_that_thing(x):
    truth, strokes = scenes.discs((300, 500), [(80, 150), (x, 150)], 40)
    segmenter = Segmenter(scenes.render(truth.clip(0, 1)))
    changes = edit(segmenter, 1 * (truth == 1), 1 * (strokes == 2), 1 * (strokes == 1))
    assert scenes.overlap(changes, truth == 2) > 0.95


@pytest.mark.parametrize("traced", [False, True])
def test_beta_is_the_reach_even_of_a_certain_predictor(traced):
    truth, strokes = scenes.blob((300, 400))
    segmenter = Segmenter(scenes.render(truth), predictor=Certain(truth, traced))
    masks = [
        edit(segmenter, 0 * truth, strokes.clip(0), None, Settings(beta=beta), refined=False)
        for beta in (0, 0.25, 0.5, 1, 2, 3)
    ]
    regions, _ = segmenter.superpixels(Settings())
    assert np.array_equal(masks[0], np.isin(regions, regions[strokes > 0]))
    steps = np.diff([mask.sum() for mask in masks]) / truth.sum()
    assert steps.min() > 0.01
    assert steps.max() < 0.5
    assert scenes.overlap(masks[-1], truth) > 0.97


@pytest.mark.parametrize("refined", [False, True])
@pytest.mark.parametrize("traced", [False, True])
def test_gamma_shortens_a_ragged_outline_and_keeps_the_area(traced, refined):
    y, x = np.mgrid[-150:150, -200:200]
    truth = np.uint8(np.hypot(x, y) < 100 + 4 * np.sin(40 * np.arctan2(y, x)))
    segmenter = Segmenter(scenes.render(truth), predictor=Certain(truth, traced))
    stroke = scenes.line(np.zeros(truth.shape, np.int16), (150, 150), (250, 150), 1, 6)
    rough, smooth = (
        edit(segmenter, 0 * truth, stroke, None, Settings(gamma=gamma), refined=refined)
        for gamma in (0, 0.5)
    )
    lengths = [sum(np.abs(np.diff(m, axis=a)).sum() for a in (0, 1)) for m in (rough, smooth)]
    assert lengths[1] < 0.9 * lengths[0]
    assert smooth.sum() == pytest.approx(rough.sum(), rel=0.02)


@pytest.mark.parametrize("shape", [(300, 400), LARGE])
def test_the_links_show_what_an_edit_takes(shape):
    truth, strokes = scenes.small_object(shape)
    arguments = *map(Runs.from_dense, (0 * truth, strokes.clip(0), 0 * truth)), Settings()
    labels, strength, step = Segmenter(scenes.render(truth)).edit_links(*arguments)
    assert scenes.overlap(labels, truth[::step, ::step]) > 0.85
    assert 0 <= strength.min() < strength.max() <= 1


def test_an_edit_can_be_cancelled():
    truth, strokes = scenes.blob((120, 160))
    with pytest.raises(Cancelled):
        edit(Segmenter(scenes.render(truth)), 0 * truth, strokes.clip(0), cancelled=lambda: True)


@pytest.mark.parametrize("gesture", ["first stroke", "correction", "box"])
@pytest.mark.parametrize("traced", [False, True])
def test_the_cut_overrules_a_weak_prediction_that_the_image_contradicts(gesture, traced):
    """Only SNCut&MRF can mend a doubtful spot amid a flat object, since no band reaches it."""
    truth, strokes = scenes.blob((300, 400))
    segmenter = Segmenter(scenes.render(truth), predictor=(predictor := Certain(truth, traced)))
    spot, sure = np.s_[118:132, 170:184], predictor.predict
    assert truth[spot].all()

    def doubtful(prompt, cancelled=None):
        odds, pixel_odds, _ = sure(prompt)
        weak = np.arange(len(odds)) == prompt.graph.regions[125, 177]
        return Prediction(
            np.where(weak, -0.02, odds),
            np.where(weak[prompt.graph.regions], -0.02, pixel_odds) if traced else None,
        )

    predictor.predict = doubtful
    if gesture == "box":
        mask = segmenter.box(Runs.from_dense(truth).box, Settings(), refined=False).dense()
    else:
        before = truth * (np.arange(400) > 230) * (gesture == "correction")
        mask = edit(segmenter, before, strokes.clip(0), refined=False)
    assert mask[spot].all()


def test_a_change_that_stops_just_short_of_its_view_is_solved_in_a_wider_one():
    truth = np.zeros(LARGE, np.uint8)
    truth[700:1100, 900:1500] = 1

    class Shy(Predictor):
        def predict(self, prompt, cancelled=None):
            frame = prompt.view.frame
            seen = Runs.from_dense(truth).reduced(frame.step).crop(frame.box)
            pixel_odds = np.pad(20.0 * seen[2:-2, 2:-2], 2) - 10
            return Prediction(
                ndimage.mean(pixel_odds, prompt.graph.regions, range(prompt.graph.count)),
                pixel_odds,
            )

    stroke = scenes.line(np.zeros(LARGE, np.int16), (1195, 900), (1205, 900), 1, 2)
    mask = edit(Segmenter(scenes.render(truth), predictor=Shy()), 0 * truth, stroke)
    assert scenes.overlap(mask, truth) > 0.97
