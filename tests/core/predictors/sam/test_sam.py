"""The predictor round a scripted model. `test_model.py` has the real one."""

import cv2
import numpy as np
import pytest
from skimage import data

from scribblecut.core import BACKGROUND, Segmenter
from scribblecut.core.arrays import Box
from scribblecut.core.errors import Cancelled
from scribblecut.core.image.picture import Picture
from scribblecut.core.masks.runs import Runs
from scribblecut.core.predictors.contract import Neighbours
from scribblecut.core.predictors.sam.candidates import CandidateMasks
from scribblecut.core.predictors.sam.query import MASK_SIDE, OWN, TOP_LEFT
from scribblecut.core.predictors.sam.sam import SamPredictor
from scribblecut.core.settings import Settings
from tests import scenes

SHAPE = 300, 400
TRUTH, STROKES = scenes.blob(SHAPE)
# The truth has nothing to do with these pixels, so only the model can know it.
UNRELATED = data.coffee()[:300, :400]


class Scripted:
    """Takes each grey level but 0 of its photo for a thing, and answers with those under the
    points. As SAM does, it takes the ground too when they lie on things far apart."""

    def __init__(self):
        self.encodings = self.calls = 0

    def encode(self, photo, cancelled):
        if cancelled():
            raise Cancelled
        self.encodings += 1
        return np.rint(photo[..., 0] / 40).astype(int)

    def candidates(self, things, query, window):
        self.calls += 1
        points = query.points[query.kinds == OWN]
        if TOP_LEFT in query.kinds:
            points = query.points[:2].mean(axis=0, keepdims=True)
        under = things[*(points * things.shape).astype(int).T]
        mask = np.isin(things, under[under > 0]) | (len(set(under)) > 1 and np.ptp(points) > 0.5)
        return CandidateMasks(np.stack([on_cells(mask)[window.slices]] * 4), np.ones(4), window)


def on_cells(mask):
    return 20 * cv2.resize(np.float32(mask), (MASK_SIDE,) * 2, interpolation=cv2.INTER_AREA) - 10


def assisted(pixels, things):
    segmenter, model = Segmenter(pixels), Scripted()
    segmenter.assistant = SamPredictor(Picture.of(np.uint8(40 * things)), model)
    return segmenter, model


def edited(segmenter, mask, stroke, settings=None, **options):
    """The pixels that a stroke changes."""
    mask, stroke = Runs.from_dense(mask), Runs.from_dense(stroke)
    return segmenter.edit(
        mask, stroke, Runs.empty(mask.shape), settings or Settings(), **options
    ).dense()


def answering(model, logits, scores=(1, 1, 1, 1)):
    """Give the model these four candidates, whatever it is asked."""
    model.candidates = lambda things, query, window: CandidateMasks(
        np.stack(logits)[:, *window.slices], np.array(scores), window
    )


def test_the_mask_follows_sam_where_colours_say_nothing():
    assert scenes.overlap(Segmenter(UNRELATED).segment(STROKES), TRUTH) < 0.85
    assert scenes.overlap(assisted(UNRELATED, TRUTH)[0].segment(STROKES), TRUTH) > 0.93


def test_the_links_on_view_are_those_that_made_the_mask():
    label, _, _ = assisted(UNRELATED, TRUTH)[0].links(Runs.from_dense(STROKES), Settings())
    assert scenes.overlap(label, TRUTH) > 0.9


def test_the_outline_runs_inside_the_nodes():
    segmenter = assisted(np.zeros(SHAPE, np.uint8), TRUTH)[0]
    regions, _ = segmenter.superpixels(Settings())
    best = np.bincount(regions.ravel(), TRUTH.ravel()) / np.bincount(regions.ravel()) > 0.5
    assert np.sum(segmenter.segment(STROKES) != TRUTH) < np.sum(best[regions] != TRUTH) / 2


@pytest.mark.parametrize("seed", range(6))
def test_strokes_are_obeyed_whatever_sam_says(seed):
    rng = np.random.default_rng(seed)
    shape = [(1, 1), (2, 50), (40, 40), SHAPE, (700, 900), (9, 3000)][seed]
    strokes = np.zeros(shape, np.int16)
    for label in rng.choice([BACKGROUND, 1, 2, 300], 8):
        scenes.line(strokes, *rng.uniform(0, shape[::-1], (2, 2)), label, rng.integers(1, 6))
    things = cv2.resize(rng.integers(0, 3, (5, 5), np.uint8), shape[::-1])
    segmenter = assisted(cv2.resize(UNRELATED, shape[::-1]), things)[0]
    for prior in (None, things):
        mask = segmenter.segment(strokes, prior=prior)
        assert np.array_equal(mask[strokes != 0], strokes[strokes != 0].clip(min=0))


def test_a_stroke_that_sam_ignores_still_finds_its_object():
    segmenter = assisted(scenes.render(TRUTH), 0 * TRUTH)[0]
    assert scenes.overlap(segmenter.segment(STROKES), TRUTH) > 0.9
    assert scenes.overlap(edited(segmenter, 0 * TRUTH, STROKES.clip(min=0)), TRUTH) > 0.9


def test_a_background_stroke_removes_a_neighbour_that_sam_keeps():
    truth, strokes = scenes.discs(SHAPE, [(140, 150), (255, 150)], 60)
    both = truth.clip(max=1)
    segmenter = assisted(scenes.render(truth), both)[0]
    removed = edited(segmenter, both, -1 * (strokes == 2))
    assert scenes.overlap(removed, truth // 2) > 0.9
    strokes[strokes == 2] = BACKGROUND
    assert scenes.overlap(segmenter.segment(strokes), truth % 2) > 0.9


def test_doubtful_specks_go_and_a_sure_hole_stays():
    segmenter, model = assisted(np.zeros(SHAPE, np.uint8), TRUTH)
    logits = on_cells(TRUTH)
    logits[104:110, 120:126], logits[144:150, 120:126] = -1.5, -10
    answering(model, [logits] * 4)
    mask = edited(segmenter, 0 * TRUTH, STROKES.clip(min=0), Settings(gamma=0))
    assert (mask[125, 192], mask[172, 192]) == (1, 0)


def test_separate_things_with_one_label_are_asked_about_apart():
    truth, strokes = scenes.discs(SHAPE, [(70, 150), (200, 150), (330, 150)], 40)
    strokes[strokes == 2] = 0
    mask = assisted(UNRELATED, truth)[0].segment(strokes.clip(max=1))
    assert scenes.overlap(mask, truth % 2) > 0.9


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


def test_an_update_is_one_call_a_release_two_and_a_slider_none():
    (segmenter, model), stroke = assisted(UNRELATED, TRUTH), STROKES.clip(min=0)
    preview = edited(segmenter, 0 * TRUTH, stroke, refined=False)
    assert model.calls == 1
    assert scenes.overlap(preview, edited(segmenter, 0 * TRUTH, stroke)) > 0.95
    assert model.calls == 3
    calls = model.calls
    for settings in (Settings(k=1000), Settings(beta=2.9), Settings(gamma=2)):
        edited(segmenter, 0 * TRUTH, stroke, settings)
    assert model.calls == calls


def test_a_dab_on_a_prior_mask_adds_the_part_that_sam_sees_and_nothing_else():
    prior = TRUTH.copy()
    prior[:, 230:] = 0
    prior[10:30, 10:30] = 1
    strokes = cv2.circle(0 * STROKES, (255, 150), 6, 1, -1)
    mask = assisted(scenes.render(TRUTH), TRUTH)[0].segment(strokes, prior=prior)
    assert scenes.overlap(mask[:, 230:], TRUTH[:, 230:]) > 0.9
    assert np.array_equal(mask[:, :200], prior[:, :200])


@pytest.fixture
def star():
    """Too small for the whole image's encoding, on pixels that say nothing."""
    truth = np.zeros((2400, 3200), np.uint8)
    for angle in np.arange(5) * np.pi / 5:
        reach = 45 * np.array([np.cos(angle), np.sin(angle)])
        scenes.line(truth, np.add((2000, 900), reach), np.add((2000, 900), -reach), 1, 7)
    cv2.circle(truth, (2000, 900), 20, 1, -1)
    return truth, scenes.line(np.zeros(truth.shape, np.int16), (1988, 900), (2012, 900), 1, 8)


def test_a_small_thing_gets_a_closer_encoding_but_never_during_a_drag(star):
    truth, stroke = star
    segmenter, model = assisted(0 * truth, truth)
    assert scenes.overlap(edited(segmenter, 0 * truth, stroke, refined=False), truth) < 0.8
    assert model.encodings == 1
    finished = edited(segmenter, 0 * truth, stroke)
    assert scenes.overlap(finished, truth) > 0.9
    assert np.array_equal(finished, edited(assisted(0 * truth, truth)[0], 0 * truth, stroke))
    later = edited(segmenter, 0 * truth, np.roll(stroke, 1, 0), refined=False)
    assert scenes.overlap(later, truth) > 0.9


def test_a_closer_encoding_can_be_cancelled(star):
    truth, stroke = star
    (segmenter, model), stops = assisted(0 * truth, truth), []
    encode = model.encode
    model.encode = lambda photo, cancelled: stops.append(1) or encode(photo, cancelled)
    with pytest.raises(Cancelled):
        edited(segmenter, 0 * truth, stroke, cancelled=lambda: bool(stops))
    assert model.encodings == 1


def disc(radius, centre=(200, 150)):
    return cv2.circle(np.zeros(SHAPE, np.uint8), centre, radius, 1, -1)


@pytest.fixture
def nested():
    """A segmenter whose model sees a part, an object and a whole, and likes the object best."""
    (segmenter, model), masks = assisted(np.zeros(SHAPE), TRUTH), [disc(n) for n in (20, 45, 120)]
    answering(model, [on_cells(masks[n]) for n in (1, 2, 0, 1)], (0.9, 0.1, 0.5, 0.5))
    return segmenter, masks


def test_beta_runs_through_the_nested_candidates(nested):
    segmenter, (part, thing, whole) = nested
    for beta, wanted in ((2.5, part), (3, thing), (3.5, whole), (5, whole)):
        mask = edited(segmenter, 0 * TRUTH, disc(3), Settings(beta=beta))
        assert scenes.overlap(mask, wanted) > 0.9
    assert edited(segmenter, 0 * TRUTH, disc(3), Settings(beta=1)).sum() < 0.8 * part.sum()


def test_a_candidate_that_covers_a_neighbour_gives_way_to_one_that_does_not(nested):
    segmenter, (part, thing, _) = nested
    neighbours = Neighbours(Runs.from_dense(thing & (1 - disc(28))), Runs.empty(SHAPE))
    mask = edited(segmenter, 0 * TRUTH, disc(3), neighbours=neighbours)
    assert scenes.overlap(mask, part) > 0.9


@pytest.mark.parametrize("refined", [False, True])
def test_a_mask_never_ends_at_the_window_that_it_was_decoded_in(refined):
    bar = np.zeros(SHAPE, np.uint8)
    bar[130:170, 10:390] = 1
    segmenter = assisted(scenes.render(bar), bar)[0]
    first = edited(segmenter, 0 * bar, disc(3), refined=refined)
    assert scenes.overlap(first, bar) > 0.9
    prior = bar * (np.arange(400) < 100)
    added = edited(segmenter, prior, disc(4, (115, 150)), refined=refined)
    assert scenes.overlap(added, bar - prior) > 0.85


def test_a_box_takes_the_thing_that_sam_sees_in_it():
    box = Runs.from_dense(TRUTH).box
    found = assisted(UNRELATED, TRUTH)[0].box(box, Settings())
    assert scenes.overlap(found.dense(), TRUTH) > 0.93
    half = Box(box.top, box.left, box.bottom, 220)
    assert assisted(UNRELATED, TRUTH)[0].box(half, Settings()).box.right == 220


def test_a_small_thing_in_a_picture_of_two_megapixels_needs_no_closer_encoding():
    truth = cv2.circle(np.zeros((1200, 1600), np.uint8), (700, 500), 20, 1, -1)
    segmenter, model = assisted(0 * truth, truth)
    stroke = cv2.circle(0 * truth, (700, 500), 3, 1, -1)
    assert scenes.overlap(edited(segmenter, 0 * truth, stroke), truth) > 0.85
    assert model.encodings == 1
