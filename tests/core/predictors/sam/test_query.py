import cv2
import numpy as np
import pytest

from scribblecut.core.arrays import Box
from scribblecut.core.masks.runs import Runs
from scribblecut.core.predictors.sam import query
from scribblecut.core.predictors.sam.crops import crops_round
from tests import scenes

SHAPE = 300, 400
WHOLE = Box(0, 0, *SHAPE)


def under(picture, asked, box=WHOLE):
    return picture[*(asked.points * box.shape + box[:2]).astype(int).T]


@pytest.mark.parametrize("box", [WHOLE, Box(40, 90, 280, 330)])
def test_points_lie_on_their_strokes_even_on_curved_ones(box):
    strokes = np.zeros(SHAPE, np.int16)
    cv2.ellipse(strokes, (200, 150), (70, 60), 0, 0, 300, 1, 3)
    cv2.circle(strokes, (200, 150), 120, -1, 2)
    cv2.circle(strokes, (200, 150), 5, 1, -1)
    asked = query.object_query(Runs.from_dense(strokes), box)
    assert asked.kinds[:4].tolist() == [query.OWN] * 4  # three on the arc and one on the dot
    assert np.array_equal(under(strokes, asked, box), np.where(asked.kinds == query.OWN, 1, -1))


def test_the_first_two_points_are_near_the_ends_of_the_longest_stroke():
    strokes = scenes.line(np.zeros(SHAPE, np.int16), (50, 100), (350, 200), 1, 5)
    scenes.line(strokes, (20, 20), (80, 20), 1, 5)
    ends = query.object_query(Runs.from_dense(strokes), WHOLE).points[:2] * SHAPE
    np.testing.assert_allclose(ends, [(100, 50), (200, 350)], atol=15)


def test_hundreds_of_strokes_give_few_points():
    strokes = np.zeros((256, 256), np.int16)
    strokes[2::16, 2::16], strokes[10::16, 10::16] = 1, -1
    assert len(query.object_query(Runs.from_dense(strokes), Box(0, 0, 256, 256)).points) <= 12


def test_a_mask_without_strokes_is_stood_for_by_a_point_deep_inside_it():
    ring = cv2.circle(np.zeros(SHAPE, np.uint8), (200, 150), 90, 1, 40)
    stroke = -scenes.line(np.zeros(SHAPE, np.int16), (110, 120), (110, 180), 1, 5)
    before = query.mask_query(Runs.from_dense(ring), Runs.empty(SHAPE), WHOLE)
    asked = before.corrected_by(Runs.from_dense(stroke), WHOLE)
    assert asked.kinds.tolist() == [query.OWN, query.AGAINST, query.AGAINST]
    assert under(cv2.erode(ring, np.ones((20, 20))), before).all()
    assert scenes.overlap(cv2.resize(asked.mask, SHAPE[::-1]) > 0, ring) > 0.97


@pytest.mark.parametrize("shape", [(375, 500), (3000, 4000), (400, 30_000), (1, 1)])
def test_every_crop_lies_in_the_image_and_holds_the_box(shape):
    rng = np.random.default_rng(0)
    for corner in rng.integers(shape, size=(200, 2)):
        box = Box(*corner, *np.minimum(corner + rng.integers(1, 200), shape))
        crops = list(crops_round(box, shape))
        assert all(crop.joined(box) == crop == crop.grown(0, shape) for crop in crops)
        assert (len(crops) > 2) == (np.prod(shape) > 1e7)
