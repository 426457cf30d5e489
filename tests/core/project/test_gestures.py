"""One gesture for each object in a crowd: boxes, clicks, steps, and what neighbours keep."""

import cv2
import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

from scribblecut.core import BACKGROUND, Document, InputError, Segmenter
from scribblecut.core.masks.stroke import Stroke
from scribblecut.core.predictors.contract import Prediction, Predictor
from scribblecut.core.settings import Settings
from tests import scenes

SHAPE = 200, 300
DISCS = scenes.discs(SHAPE, [(70, 100), (200, 90)], 40)[0]
BOXES = {1: (30, 60, 111, 141), 2: (160, 50, 241, 131)}
HORSE, RIDER = np.zeros((2, *SHAPE), np.uint8)
HORSE[110:180, 40:260], RIDER[30:110, 130:170] = 1, 1


class Sees(Predictor):
    """Answers with the pixels of one mask, whatever it is asked."""

    def __init__(self, mask):
        self.mask = mask

    def predict(self, prompt, cancelled=None):
        pixel_odds = 16.0 * self.mask[prompt.view.frame.box.slices] - 8
        graph = prompt.graph
        return Prediction(ndimage.mean(pixel_odds, graph.regions, range(graph.count)), pixel_odds)


@pytest.fixture
def opened(tmp_path):
    def open_with(pixels, predictor=None):
        Image.fromarray(pixels).save(tmp_path / "scene.png")
        return Document.open(tmp_path / "scene.png", predictor=predictor)

    return open_with


@pytest.fixture
def discs(opened):
    return opened(scenes.render(DISCS))


def test_each_box_gives_the_object_that_fills_it_as_one_step_that_is_saved(discs, tmp_path):
    for label, box in BOXES.items():
        discs.box(box, label)
    assert scenes.overlap(discs.mask(), DISCS) > 0.95
    discs.save()
    assert np.array_equal(Document.open(tmp_path / "scene.png").mask(), discs.mask())
    discs.undo()
    assert scenes.overlap(discs.mask(), DISCS % 2) > 0.95


def test_a_box_adds_nothing_outside_itself_or_under_a_background_stroke(discs):
    discs.draw([(60, 80), (60, 90)], BACKGROUND, 2)
    discs.box((-50, 60, 90, 141))
    mask = discs.mask()
    assert mask[100, 70]
    assert not mask[:, 90:].any()
    assert not mask[80:90, 60].any()


def test_a_box_on_nothing_gives_a_mask_that_can_be_corrected(opened):
    document = opened(np.zeros(SHAPE, np.uint8))
    document.box((10, 10, 11, 11))
    assert np.argwhere(document.mask()).tolist() == [[10, 10]]


def test_erasing_a_part_of_a_box_takes_it_back(discs):
    discs.box(BOXES[1])
    discs.draw([(30, 100)], radius=3, tool="eraser")
    assert not discs.mask().any()


def test_a_box_still_marks_its_object_for_the_methods_of_the_paper(discs):
    discs.box(BOXES[1])
    discs.configure(0, {"method": "kernel-cut"})
    assert scenes.overlap(discs.mask(), DISCS % 2) > 0.8


@pytest.mark.parametrize(
    "box", [(1, 2, 3), "box", (0, 0, np.nan, 9), (50, 10, 20, 40), (5, 5, 5, 9), (400, 0, 500, 50)]
)
def test_a_box_that_holds_no_pixel_is_refused(discs, box):
    with pytest.raises(InputError, match="box"):
        discs.box(box)
    assert not discs.work.pages


def test_the_mask_under_the_pointer_is_the_one_that_a_click_makes(discs):
    discs.box(BOXES[1])
    segmenter, click = Segmenter(scenes.render(DISCS)), Stroke(2, 4, ((200.0, 90.0),))
    shown = segmenter.under_pointer(click, Settings(), discs.labels(0)).dense()
    discs.draw(click.points, 2, click.radius)
    assert scenes.overlap(shown, DISCS // 2) > 0.9
    assert scenes.overlap(shown, discs.mask() // 2) > 0.9


def test_a_step_changes_one_object_and_not_those_that_follow(discs):
    discs.draw([(60, 100), (80, 100)], 1)
    whole = discs.mask()
    assert not discs.step(1)
    assert discs.step(1, larger=False)
    assert 0.5 * whole.sum() < discs.mask().sum() < 0.9 * whole.sum()
    discs.draw([(190, 90), (210, 90)], 2)
    assert scenes.overlap(discs.mask() // 2, DISCS // 2) > 0.95
    assert discs.step(1)
    assert scenes.overlap(discs.mask() % 2, whole) > 0.95


@pytest.mark.parametrize("gesture", ["stroke", "box", "background"])
def test_taking_a_rider_from_a_horse_leaves_no_crumbs_on_the_horse(opened, gesture):
    spilt = HORSE | cv2.dilate(RIDER, np.ones((3, 3)))
    spilt[24:29, 140:145] = 1  # a tuft that only the rider joins to the horse
    seen = HORSE | (spilt - RIDER) if gesture == "background" else RIDER
    document = opened(scenes.render(HORSE + 2 * RIDER), Sees(seen))
    document.set_mask(spilt)
    if gesture == "box":
        document.box((130, 30, 170, 110), 2)
    else:
        document.draw([(150, 50), (150, 80)], 2 if gesture == "stroke" else BACKGROUND)
    mask = document.mask()
    assert not (mask[:105] == 1).any()
    assert (mask[112:180, 40:260] == 1).all()
    assert gesture == "background" or scenes.overlap(mask // 2, RIDER) > 0.9


def test_a_crumb_that_the_user_has_marked_stays(opened):
    document = opened(scenes.render(HORSE + 2 * RIDER), Sees(RIDER))
    document.set_mask(HORSE | RIDER)
    document.draw([(142, 28)], 1, 2, tool="exact")
    document.draw([(150, 50), (150, 80)], 2)
    assert document.mask()[27, 142] == 1


@pytest.mark.parametrize("gesture", ["stroke", "box"])
def test_a_new_object_never_swallows_the_one_that_it_starts_on(opened, gesture):
    document = opened(scenes.render(HORSE | RIDER), Sees(HORSE | RIDER))
    document.set_mask(HORSE | RIDER)
    if gesture == "box":
        document.box((40, 30, 260, 180), 2)
    else:
        document.draw([(150, 50), (150, 80)], 2)
    assert (document.mask()[HORSE > 0] == 1).mean() > 0.95


def test_a_neighbour_that_the_stroke_does_not_touch_keeps_every_pixel(opened):
    document = opened(scenes.render(HORSE | RIDER), Sees(HORSE | RIDER))
    document.set_mask(HORSE)
    document.draw([(150, 50), (150, 80)], 2)
    assert scenes.overlap(document.mask(), HORSE + 2 * RIDER) > 0.97
    assert np.array_equal(document.mask() == 1, HORSE)
