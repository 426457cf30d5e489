import cv2
import numpy as np
import pytest

from scribblecut.core import BACKGROUND
from scribblecut.core.masks.runs import Runs
from scribblecut.core.predictors.sam.points import choose_points
from tests import scenes

SHAPE = 300, 400


def pixels_of(points):
    return [(int(point.row * SHAPE[0]), int(point.column * SHAPE[1])) for point in points]


@pytest.mark.parametrize("seed", range(10))
def test_every_point_lies_on_paint_of_its_own_side(seed):
    rng, strokes = np.random.default_rng(seed), np.zeros(SHAPE, np.int16)
    cv2.circle(strokes, (200, 150), 120, BACKGROUND, 3)  # its middle is not on it
    for label in [*rng.choice([BACKGROUND, 1], 12), 1]:
        start = rng.uniform(0, SHAPE[::-1])
        end = start + rng.normal(0, rng.choice([1, 60]), 2)
        scenes.line(strokes, start, end, label, rng.integers(1, 9))
    points = [point for group in choose_points(Runs.from_dense(strokes)) for point in group]
    assert [strokes[at] for at in pixels_of(points)] == [1 if p.inside else -1 for p in points]


def test_the_first_question_has_the_ends_of_the_longest_stroke():
    strokes = scenes.line(np.zeros(SHAPE, np.int16), (100, 200), (300, 100), 1, 5)
    scenes.line(strokes, (50, 20), (150, 20), 1, 5)
    ends = pixels_of(choose_points(Runs.from_dense(strokes)).ends)
    assert np.abs(np.subtract(sorted(ends), [(100, 300), (200, 100)])).max() < 12


def test_a_dab_is_one_point_at_its_centre_and_changes_no_other():
    strokes = scenes.blob(SHAPE)[1]
    before = choose_points(Runs.from_dense(strokes))
    after = choose_points(Runs.from_dense(cv2.circle(strokes, (250, 60), 6, BACKGROUND, -1)))
    assert after[:2] == before[:2]
    assert pixels_of(after.touch_ups) == [(60, 250)]


def test_hundreds_of_strokes_make_a_short_prompt():
    strokes = scenes.blob(SHAPE)[1]
    for row in range(0, 300, 12):
        for column in range(60, 150, 12):
            strokes[row : row + 6, column : column + 6] = BACKGROUND
    points = choose_points(Runs.from_dense(strokes))
    assert 10 < len(points.strokes + points.touch_ups) < 40
