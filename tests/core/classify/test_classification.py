import pickle

import numpy as np
import pytest
from scipy import ndimage
from skimage import data

from scribblecut.core.classify import features
from scribblecut.core.classify.classification import ImageLabeller, fit
from scribblecut.core.errors import Cancelled, InputError
from scribblecut.core.masks.regions import connected_regions
from scribblecut.core.masks.runs import Runs
from scribblecut.core.masks.stroke import BACKGROUND
from scribblecut.core.settings import Settings
from tests.scenes import overlap

SHAPE = 161, 230
ROWS, COLUMNS = np.indices(SHAPE)
DISCS = np.hypot(ROWS % 54 - 27, COLUMNS % 58 - 29) < 17


def noise(seed=0, shape=SHAPE):
    return np.random.default_rng(seed).normal(size=shape)


def strokes(truth=DISCS):
    """Three lines across the left half, each pixel with its true label."""
    drawn = np.isin(ROWS, (26, 27, 80, 81, 100, 101)) & (COLUMNS < 120)
    return np.where(truth, truth, BACKGROUND) * drawn


def solved(pixels, marks, channels=None, refined=True, maps=None, alpha=False, **settings):
    image, marks = ImageLabeller(pixels, alpha, maps), Runs.from_dense(marks)
    classifier = fit([image.examples(marks, channels, refined=refined)], refined=refined)
    return image.labels(classifier, marks, Settings(**settings), refined, channels=channels).dense()


def test_texture_is_told_apart_at_equal_brightness():
    assert overlap(solved(100 + noise() * np.where(DISCS, 20, 4), strokes()), DISCS) > 0.8


def test_discs_are_found_under_light_that_no_threshold_fits():
    assert overlap(solved(COLUMNS * 0.6 + 40 * DISCS + 3 * noise(), strokes()), DISCS) > 0.9


def test_lines_one_pixel_wide_are_decided_on_pixels():
    lines = (COLUMNS + ROWS // 3) % 23 == 0
    assert overlap(solved(100 - 40 * lines + 3 * noise(), strokes(lines)), lines) > 0.9


def test_a_diagonal_line_beside_large_objects_is_not_taken_for_specks():
    line = COLUMNS == ROWS + 40
    truth = line | (DISCS & (COLUMNS < 58))
    assert solved(20 + 80 * truth + 4 * noise(), strokes(truth))[line].mean() > 0.9


def test_one_class_needs_no_background_stroke():
    assert overlap(solved(60 * DISCS + 5 * noise(), strokes().clip(0)), DISCS) > 0.85


def test_several_classes_and_no_background_fill_the_image():
    truth = np.where(DISCS, 300, 7)
    mask = solved(60 * DISCS + 5 * noise(), strokes(truth))
    assert set(np.unique(mask)) == {7, 300}
    assert overlap(mask == 300, DISCS) > 0.95


@pytest.mark.parametrize("count", [2, 3, 12])
@pytest.mark.parametrize("lowest", [BACKGROUND, 0])
def test_the_order_of_channels_does_not_matter(count, lowest):
    pixels = 900 + 40 * noise(shape=(*SHAPE, count)) + DISCS[..., None] * np.arange(count) * 9
    pixels, marks = pixels.astype(np.uint16), strokes().clip(lowest)
    assert np.array_equal(solved(pixels, marks), solved(np.roll(pixels, 1, axis=2), marks))


def test_only_the_chosen_channels_count():
    pixels = np.dstack([1e4 * noise(1), DISCS + noise() / 3])
    assert np.array_equal(solved(pixels, strokes(), (1,)), solved(pixels[..., 1], strokes()))
    with pytest.raises(InputError, match="2 channels"):
        solved(pixels, strokes(), (2,))


def test_a_faint_channel_is_heard_beside_a_loud_one():
    pixels = np.dstack([1e4 * noise(1), DISCS + noise() / 3])
    assert overlap(solved(pixels, strokes()), DISCS) > 0.75


def applied(examples, pixels):
    classifier = pickle.loads(pickle.dumps(fit(pickle.loads(pickle.dumps(examples)))))
    return ImageLabeller(pixels).labels(classifier, Runs.empty(SHAPE), Settings()).dense()


def test_what_was_learnt_labels_the_next_image_and_finds_nothing_in_an_empty_one():
    examples = [ImageLabeller(20 + 60 * DISCS + 5 * noise()).examples(Runs.from_dense(strokes()))]
    moved = np.roll(DISCS, 20, axis=1)
    assert overlap(applied(examples, 25 + 75 * moved + 5 * noise(1)), moved) > 0.9
    assert overlap(applied(examples, 256 * (20 + 60 * moved + 5 * noise(1))), moved) > 0.9
    assert not applied(examples, 20 + 5 * noise(2)).any()
    with pytest.raises(InputError, match="1 channels, but this image has 3"):
        applied(examples, noise(shape=(*SHAPE, 3)))


def test_a_correction_on_a_second_image_improves_a_third():
    debris = DISCS & (ROWS // 54 == 1)
    first = ImageLabeller(60 * DISCS + 5 * noise()).examples(Runs.from_dense(strokes()))
    second, third = (60 * DISCS + noise(n) * np.where(debris, 25, 5) for n in (1, 2))
    marks = Runs.from_dense(strokes().clip(0) * debris * BACKGROUND)
    assert applied([first], third)[debris].mean() > 0.5
    better = applied([first, ImageLabeller(second).examples(marks)], third)
    assert better[debris].mean() < 0.3
    assert better[DISCS & ~debris].mean() > 0.9


@pytest.mark.parametrize("refined", [True, False])
def test_strokes_are_obeyed_and_what_is_transparent_is_left_out(refined):
    marks, clear = strokes(), COLUMNS > 200
    marks[0, :3], marks[27, 145] = 1, BACKGROUND
    pixels = np.dstack([60 * DISCS + 5 * noise(), ~clear])
    mask = solved(pixels, marks, refined=refined, alpha=True)
    assert np.array_equal(mask[marks != 0], marks[marks != 0].clip(0))
    assert not mask[clear].any()
    pixels[clear, 0] = 1e6
    assert np.array_equal(solved(pixels, marks, refined=refined, alpha=True), mask)


def test_gamma_smooths_and_beta_weighs_the_links_against_it():
    def mask(**settings):
        return solved(DISCS + 2 * noise(), strokes(), **settings)

    gentle = mask(gamma=0.05, beta=4)
    assert np.count_nonzero(np.diff(mask(gamma=0))) > np.count_nonzero(np.diff(gentle))
    assert np.array_equal(mask(gamma=0.0125, beta=1), gentle)
    assert not np.array_equal(mask(gamma=0.05, beta=0.25), gentle)


def test_tiles_give_the_mask_of_the_whole_and_a_preview_comes_near_it(monkeypatch):
    pixels = 60 * DISCS + 12 * noise()
    whole = solved(pixels, strokes())
    monkeypatch.setattr(features, "_HELD_VALUES", 10**5)
    monkeypatch.setattr(features, "_TILE_VALUES", 11 * 10**4)
    assert overlap(solved(pixels, strokes()), whole) > 0.99
    assert overlap(solved(pixels, strokes(), refined=False), whole) > 0.85


def test_feature_maps_tell_apart_what_the_pixels_cannot():
    pixels, truth = 60 * DISCS + 5 * noise(), DISCS & (COLUMNS // 58 % 2 == 0)
    truth[108:] = DISCS[108:] & ~truth[108:]
    grids = [ndimage.zoom(truth * 1.0, np.divide(side, SHAPE), order=1) for side in (32, 64)]
    maps = [np.float32(grid[..., None] + noise(1, (*grid.shape, 8)) / 4) for grid in grids]
    mask = solved(pixels, strokes(truth), maps=lambda channels: maps)
    assert overlap(mask, truth) > 0.7 > overlap(solved(pixels, strokes(truth)), truth)


@pytest.mark.parametrize(
    "convert",
    [
        lambda a: a > 30,
        lambda a: (a - 50).astype(np.int8),
        lambda a: (a + 50).astype(">u2"),
        lambda a: a.astype(np.float16),
        lambda a: a * 1e-30,
        lambda a: a * 1e100,
        lambda a: np.where(noise(3) > 2, np.nan, a),
        lambda a: np.where((ROWS == 3) & (COLUMNS == 3), -3e38, a).astype(np.float32),
        lambda a: (a + 50).astype(np.uint8)[..., None].repeat(512, 2),
    ],
)
def test_any_kind_of_values(convert):
    assert overlap(solved(convert(60 * DISCS + 5 * noise()), strokes()), DISCS) > 0.9


@pytest.mark.parametrize("shape", [(1, 1), (1, 9), (9, 1), (2, 2), (5, 7, 3)])
@pytest.mark.parametrize("last", [BACKGROUND, 0, 2])
@pytest.mark.parametrize("contrast", [0, 1])
def test_tiny_and_flat_images(shape, last, contrast):
    marks = np.zeros(shape[:2], int)
    marks[-1, -1], marks[0, 0] = last, 1
    for refined in (True, False):
        mask = solved(contrast * noise(shape=shape), marks, refined=refined)
        assert np.array_equal(mask[marks != 0], marks[marks != 0].clip(0))


def test_without_an_object_stroke_nothing_is_selected():
    assert not solved(noise(), strokes() * 0).any()
    assert not solved(noise(), strokes().clip(None, 0)).any()


def test_links_pull_towards_the_classes_and_a_solve_can_be_cancelled():
    image, marks = ImageLabeller(60 * DISCS + 5 * noise()), Runs.from_dense(strokes())
    classifier = fit([image.examples(marks)])
    labels, strength, step = image.links(classifier, Settings(beta=1))
    assert overlap(labels, DISCS[::step, ::step]) > 0.9
    assert 0.4 < strength.mean() <= strength.max() <= 0.5
    with pytest.raises(Cancelled):
        image.labels(classifier, marks, Settings(), cancelled=lambda: True)


def test_dabs_on_the_middles_of_bright_things_take_their_dim_kin_whole():
    rows, columns = np.indices((120, 240))
    truth = np.hypot(rows % 40 - 20, columns % 40 - 20) < 12
    pixels = 20 + truth * (180 - 0.3 * columns) + np.random.default_rng(0).normal(0, 4, truth.shape)
    strokes = np.zeros(truth.shape, np.int16)
    strokes[18:23, 18:23], strokes[58:63, 58:63], strokes[:3, :200] = 1, 1, -1
    image, marks = ImageLabeller(pixels), Runs.from_dense(strokes)
    mask = image.labels(fit([image.examples(marks)]), marks, Settings()).dense()
    assert np.mean(mask[:, 200:][truth[:, 200:]]) > 0.9
    assert np.mean(mask[~truth]) < 0.03


def test_stray_pixels_are_not_counted_as_coins():
    strokes = np.zeros((303, 384), np.int16)
    for y, x in (55, 28), (44, 318), (265, 96), (193, 197):
        strokes[y - 3 : y + 4, x : x + 32] = 1
    strokes[87:94, 15:370] = strokes[227:234, 15:370] = strokes[9:16, 10:250] = -1
    image, marks = ImageLabeller(data.coins()), Runs.from_dense(strokes)
    mask = image.labels(fit([image.examples(marks)]), marks, Settings())
    assert min(connected_regions(mask, diagonal=False).areas.values()) >= 8
