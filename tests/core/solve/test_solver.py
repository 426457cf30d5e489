import numpy as np
import pytest
from skimage import data

from scribblecut.core import BACKGROUND, Segmenter, segment
from tests import scenes

LARGE = 1800, 2400


def test_touching_objects_stay_apart():
    truth, strokes = scenes.discs((240, 320), [(90, 130), (160, 130), (230, 130), (160, 60)], 40)
    assert scenes.overlap(segment(scenes.render(truth), strokes), truth) > 0.97


def test_two_objects_of_one_colour_share_it_out():
    truth, strokes = scenes.discs((240, 320), [(115, 130), (205, 130)], 52)
    mask = segment(scenes.render(truth.clip(0, 1)), strokes)
    assert scenes.overlap(mask > 0, truth > 0) > 0.97
    assert scenes.overlap(mask, truth) > 0.85


def test_an_object_elsewhere_leaves_an_earlier_one_as_it_was():
    segmenter, strokes = Segmenter(data.coins()), np.zeros(data.coins().shape, np.int16)
    scenes.line(strokes, (10, 90), (370, 90), BACKGROUND, 3)
    alone = segmenter.segment(scenes.line(strokes, (325, 45), (345, 45), 1, 5))
    both = segmenter.segment(scenes.line(strokes, (35, 260), (55, 260), 2, 5))
    assert 1500 < np.sum(both == 2) < 3500
    assert np.array_equal(both == 1, alone)


def test_edges_of_a_large_image_are_exact():
    truth, strokes = scenes.blob(LARGE)
    outline = np.sum(np.diff(truth, axis=0) != 0)  # no longer than the true outline
    assert np.sum(segment(scenes.render(truth), strokes) != truth) < outline


@pytest.mark.parametrize("background", [True, False])
def test_a_small_object_in_a_large_image_is_found(background):
    truth, strokes = scenes.small_object(LARGE)
    strokes = strokes if background else strokes.clip(0)
    assert scenes.overlap(segment(scenes.render(truth), strokes), truth) > 0.95


def test_a_fine_correction_brings_back_a_thin_part():
    truth, _, corrected, part = scenes.thin_part((1800, 3200))
    mask = segment(scenes.render(truth), corrected)
    assert scenes.overlap(mask[part], truth[part]) > 0.9
    assert scenes.overlap(mask, truth) > 0.99


def test_everywhere_selects_regions_that_touch_no_stroke():
    centres = [(x, y) for x in range(30, 300, 50) for y in (50, 110, 170)]
    truth, strokes = scenes.discs((210, 320), centres, 14)
    truth, strokes = truth.clip(0, 1), strokes * (strokes < 2)
    segmenter = Segmenter(scenes.render(truth))
    assert scenes.overlap(segmenter.segment(strokes), truth) < 0.1
    assert scenes.overlap(segmenter.segment(strokes, everywhere=True), truth) > 0.95


@pytest.fixture(params=[1, 4])
def flawed(request):
    """Two discs, and a prior with a bite out of the first and a ragged second."""
    n = request.param
    truth, _ = scenes.discs((240 * n, 400 * n), [(100 * n, 120 * n), (300 * n, 120 * n)], 70 * n)
    prior = truth.copy()
    prior[: 95 * n, : 200 * n] = 0
    prior[100 * n : 140 * n, 360 * n : 395 * n] = 2
    return Segmenter(scenes.render(truth)), truth, prior, n


def test_a_prior_stays_without_strokes_that_disagree(flawed):
    segmenter, truth, prior, n = flawed
    strokes = np.zeros(truth.shape, np.int16)
    assert np.array_equal(segmenter.segment(strokes, prior=prior), prior)
    scenes.line(strokes, (90 * n, 130 * n), (110 * n, 150 * n), 1, 5)
    assert np.array_equal(segmenter.segment(strokes, prior=prior), prior)


@pytest.mark.parametrize("method", ["sncut-mrf", "sncut-mrf-plain"])
def test_a_correction_mends_its_own_flaw_and_no_other(flawed, method):
    segmenter, truth, prior, n = flawed
    strokes = scenes.line(
        np.zeros(truth.shape, np.int16), (85 * n, 75 * n), (115 * n, 75 * n), 1, 6 * n
    )
    mask = segmenter.segment(strokes, prior=prior, method=method)
    left, right = np.s_[:, : 200 * n], np.s_[:, 200 * n :]
    assert scenes.overlap(mask[left], truth[left]) > 0.98
    assert np.array_equal(mask[right], prior[right])


def test_a_background_dab_removes_a_surplus(flawed):
    segmenter, truth, prior, n = flawed
    spot = 383 * n, 120 * n
    mask = segmenter.segment(
        scenes.line(np.zeros(truth.shape, np.int16), spot, spot, BACKGROUND, 8), prior=prior
    )
    assert scenes.overlap(mask == 2, truth == 2) > 0.99
    assert np.array_equal(mask == 1, prior == 1)
