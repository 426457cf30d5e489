"""The predictor round a scripted decoder, without torch. `test_model.py` has the real one."""

import cv2
import numpy as np
import pytest
from skimage import data

from scribblecut.core import BACKGROUND, Segmenter
from scribblecut.core.masks.runs import Runs
from scribblecut.core.predictors.sam.dialogue import Dialogue
from scribblecut.core.predictors.sam.lattice import CELLS
from scribblecut.core.predictors.sam.sam import SamPredictor
from scribblecut.core.settings import Settings
from tests import scenes

SHAPE = 300, 400
TRUTH, STROKES = scenes.blob(SHAPE)
# The truth has nothing to do with these pixels, so only the decoder can know it.
UNRELATED = data.coffee()[:300, :400]


class Scripted:
    """Answers with the objects of `picture` that lie under the points, and counts its calls."""

    def __init__(self, picture):
        self.picture, self.calls = picture, 0

    def __call__(self, points, inside, earlier):
        self.calls += 1
        under = self.picture[tuple((points[inside > 0] * self.picture.shape).astype(int).T)]
        mask = np.isin(self.picture, under[under > 0]).astype(np.float32)
        logits = 20 * cv2.resize(mask, (CELLS, CELLS), interpolation=cv2.INTER_AREA) - 10
        return np.stack([logits] * 4), np.full(4, 0.9, np.float32)


def assisted(pixels, picture):
    segmenter, decoder = Segmenter(pixels), Scripted(picture)
    segmenter.assistant = SamPredictor()
    segmenter.assistant.dialogue = Dialogue(decoder)
    return segmenter, decoder


def test_the_mask_follows_sam_where_colours_say_nothing():
    assert scenes.overlap(Segmenter(UNRELATED).segment(STROKES), TRUTH) < 0.85
    assert scenes.overlap(assisted(UNRELATED, TRUTH)[0].segment(STROKES), TRUTH) > 0.93


def test_the_links_on_view_are_those_that_made_the_mask():
    label, _, _ = assisted(UNRELATED, TRUTH)[0].links(Runs.from_dense(STROKES), Settings())
    assert scenes.overlap(label, TRUTH) > 0.9


def test_the_outline_runs_inside_the_nodes():
    flat = np.zeros(SHAPE, np.uint8)
    segmenter = assisted(flat, TRUTH)[0]
    regions, _ = segmenter.superpixels(Settings())
    best = (np.bincount(regions.ravel(), TRUTH.ravel()) / np.bincount(regions.ravel()) > 0.5)[
        regions
    ]
    assert np.sum(segmenter.segment(STROKES) != TRUTH) < np.sum(best != TRUTH) / 2


@pytest.mark.parametrize("seed", range(6))
def test_strokes_are_obeyed_whatever_sam_says(seed):
    rng = np.random.default_rng(seed)
    shape = [(1, 1), (2, 50), (40, 40), SHAPE, (700, 900), (9, 3000)][seed]
    strokes = np.zeros(shape, np.int16)
    for label in rng.choice([BACKGROUND, 1, 2, 300], 8):
        scenes.line(strokes, *rng.uniform(0, shape[::-1], (2, 2)), label, rng.integers(1, 6))
    opinion = rng.integers(0, 3, (5, 5))
    mask = assisted(cv2.resize(UNRELATED, shape[::-1]), opinion)[0].segment(strokes)
    assert np.array_equal(mask[strokes != 0], strokes[strokes != 0].clip(min=0))


def test_strokes_alone_find_an_object_that_sam_misses():
    mask = assisted(scenes.render(TRUTH), 0 * TRUTH)[0].segment(STROKES)
    assert scenes.overlap(mask, TRUTH) > 0.9


def test_a_background_stroke_removes_a_neighbour_that_sam_keeps():
    truth, strokes = scenes.discs(SHAPE, [(140, 150), (255, 150)], 60)
    strokes[strokes == 2] = BACKGROUND
    mask = assisted(scenes.render(truth), truth.clip(max=1))[0].segment(strokes)
    assert scenes.overlap(mask, truth * (truth == 1)) > 0.9


@pytest.mark.parametrize(("lean", "kept"), [(-1, 0), (1, 1)])
def test_a_part_that_only_one_candidate_has_is_kept_or_dropped_whole(lean, kept):
    part = scenes.line(0 * TRUTH, (200, 150), (200, 35), 1, 70) * (TRUTH == 0)
    small, large = Scripted(TRUTH), Scripted(TRUTH + part)

    def decoder(*question):
        logits, scores = small(*question)
        logits[1] = large(*question)[0][1]
        return logits, scores

    def wavering(task, cues, terrain):
        """Sure of the object and the background, and near even odds on the part."""
        regions, _ = segmenter.superpixels(Settings())
        noise = np.random.default_rng(0).normal(lean, 3, len(cues))[regions]
        odds = np.where(part, noise, 12.0 * TRUTH - 6)
        return np.bincount(regions.ravel(), odds.ravel()) / np.bincount(regions.ravel())

    segmenter = assisted(UNRELATED, TRUTH)[0]
    segmenter.assistant.dialogue, segmenter.assistant.judge = Dialogue(decoder), wavering
    assert segmenter.segment(STROKES)[part > 0].mean() == pytest.approx(kept, abs=0.1)


def test_separate_things_with_one_label_are_asked_about_apart():
    truth, strokes = scenes.discs(SHAPE, [(70, 150), (200, 150), (330, 150)], 40)
    strokes[strokes == 2] = 0
    segmenter, apart = assisted(UNRELATED, truth)

    def flooding(points, inside, earlier):
        """As SAM does, it takes the ground too when the points lie on several things."""
        logits, scores = apart(points, inside, earlier)
        return logits + 20 * (np.ptp(points[inside > 0, 1]) > 0.5), scores

    segmenter.assistant.dialogue = Dialogue(flooding)
    assert scenes.overlap(segmenter.segment(strokes.clip(max=1)), truth % 2) > 0.9
    calls = apart.calls
    segmenter.segment(cv2.circle(strokes.clip(max=1), (70, 175), 3, 1, -1))
    assert (calls, apart.calls) == (6, 7)


def test_strokes_on_things_that_touch_stay_together():
    truth, strokes = scenes.discs(SHAPE, [(60, 150), (220, 150), (140, 150), (350, 150)], 40)
    groups = assisted(UNRELATED, truth)[0].assistant.separate(Runs.from_dense(1 * (strokes > 0)))
    labels = sorted(np.unique(truth[group.dense() > 0]).tolist() for group in groups)
    assert labels == [[1, 2, 3], [4]]


@pytest.mark.parametrize(("x", "groups"), [(160, 1), (350, 2)])
def test_a_dab_corrects_a_thing_nearby_but_marks_one_far_away(x, groups):
    truth, strokes = scenes.discs(SHAPE, [(70, 150)], 55)
    cv2.circle(truth, (x, 150), 12, 2, -1)
    marks = Runs.from_dense(cv2.circle(strokes.clip(min=0), (x, 150), 3, 1, -1))
    assert len(assisted(UNRELATED, truth)[0].assistant.separate(marks)) == groups


def test_a_neighbour_that_touches_no_stroke_stays_out_even_across_a_narrow_gap():
    truth, strokes = scenes.discs(SHAPE, [(140, 150), (247, 150)], 50)
    mask = assisted(np.zeros(SHAPE), truth.clip(max=1))[0].segment(strokes * (strokes < 2))
    assert scenes.overlap(mask, truth % 2) > 0.9


def test_several_objects_each_get_their_own_mask():
    truth, strokes = scenes.discs(SHAPE, [(90, 150), (185, 150), (320, 200)], 50)
    assert scenes.overlap(assisted(UNRELATED, truth)[0].segment(strokes), truth) > 0.9


@pytest.mark.parametrize("option", [{"k": 1000}, {"beta": 0}, {"gamma": 2}])
def test_each_slider_acts_and_calls_no_decoder(option):
    # Where the cut and SAM agree, nodes leave no mark, so here SAM ignores a background stroke.
    segmenter, decoder = assisted(
        UNRELATED, scenes.line(TRUTH.copy(), (30, 150), (200, 150), 1, 60)
    )
    before, calls = segmenter.segment(STROKES), decoder.calls
    assert np.sum(segmenter.segment(STROKES, **option) != before) > 0.01 * TRUTH.sum()
    assert decoder.calls == calls


def test_a_release_costs_no_further_call_a_dab_one_and_a_speck_none():
    segmenter, decoder = assisted(UNRELATED, TRUTH)
    segmenter.preview(Runs.from_dense(STROKES), Settings())
    calls, strokes = [decoder.calls], STROKES.copy()
    for centre, radius in ((None, None), ((200, 30), 6), ((250, 280), 0)):
        segmenter.segment(
            cv2.circle(strokes, centre, radius, BACKGROUND, -1) if centre else strokes
        )
        calls.append(decoder.calls)
    assert np.diff([0, *calls]).tolist() == [3, 0, 1, 0]


def test_the_mask_does_not_depend_on_what_was_asked_before():
    dabbed = cv2.circle(STROKES.copy(), (200, 90), 6, BACKGROUND, -1)
    used = assisted(UNRELATED, TRUTH)[0]
    used.segment(STROKES, k=300)
    used.segment(np.maximum(dabbed, 0))
    assert np.array_equal(used.segment(dabbed), assisted(UNRELATED, TRUTH)[0].segment(dabbed))


def test_a_closer_view_reuses_the_answers_for_the_whole_image():
    truth, strokes = scenes.discs((600, 800), [(500, 400)], 35)
    segmenter, decoder = assisted(scenes.render(truth), truth)
    predict, frames = segmenter.assistant.predict, set()
    segmenter.assistant.predict = lambda prompt: frames.add(prompt.view.frame) or predict(prompt)
    assert scenes.overlap(segmenter.segment(strokes), truth) > 0.9
    assert len(frames) > 1
    assert decoder.calls == 3


def test_an_object_smaller_than_sam_can_see_keeps_exact_edges():
    truth, strokes = scenes.small_object((3000, 4000))
    mask = assisted(scenes.render(truth), truth)[0].segment(strokes)
    assert scenes.overlap(mask, truth) > 0.9


def test_a_dab_on_a_prior_mask_adds_the_part_that_sam_sees_and_nothing_else():
    prior = TRUTH.copy()
    prior[:, 230:] = 0
    prior[10:30, 10:30] = 1
    strokes = cv2.circle(0 * STROKES, (255, 150), 6, 1, -1)
    mask = assisted(UNRELATED, TRUTH)[0].segment(strokes, prior=prior)
    plain = Segmenter(UNRELATED).segment(strokes, prior=prior)
    ours, theirs = (scenes.overlap(found[:, 230:], TRUTH[:, 230:]) for found in (mask, plain))
    assert ours > theirs + 0.25
    assert np.array_equal(mask[:, :200], prior[:, :200])
