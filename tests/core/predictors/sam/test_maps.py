import numpy as np
import pytest

from scribblecut.core import segment
from scribblecut.core.classify.probe import Probe, map_rows
from scribblecut.core.image.picture import Picture
from scribblecut.core.predictors.hub import model_folder
from scribblecut.core.predictors.models import DEFAULT_MODEL
from scribblecut.core.predictors.sam.sam import SamPredictor
from tests.scenes import overlap

pytestmark = pytest.mark.model
ROWS, COLUMNS = np.indices((120, 200))
DISCS = np.hypot(ROWS % 60 - 30, COLUMNS % 67 - 30) < 18
NOISE = np.random.default_rng(0).normal(size=(*DISCS.shape, 2))
PIXELS = np.uint16(500 + 20 * NOISE + np.dstack([300 * DISCS, ROWS]))


def test_the_maps_lie_over_the_image():
    maps = SamPredictor(Picture.of(PIXELS[..., 0]), model_folder(DEFAULT_MODEL)).feature_maps((0,))
    rows = map_rows(maps, ROWS.ravel(), COLUMNS.ravel(), DISCS.shape)
    left = np.flatnonzero(COLUMNS < 130)[::7]
    probe = Probe.fit(
        rows[left], np.eye(2)[DISCS.flat[left] * 1], np.full(len(left), 1 / len(left))
    )
    found = map_rows([probe.scores(maps)], ROWS.ravel(), COLUMNS.ravel(), DISCS.shape)
    assert overlap(found.argmax(axis=1).reshape(DISCS.shape)[:, 130:], DISCS[:, 130:]) > 0.85


def test_the_maps_follow_the_choice_of_channels_and_not_their_order():
    one, other = (
        SamPredictor(Picture.of(pixels), model_folder(DEFAULT_MODEL))
        for pixels in (PIXELS, PIXELS[..., ::-1])
    )
    both = one.feature_maps((0, 1))[0]
    assert np.array_equal(both, other.feature_maps((0, 1))[0])
    assert not np.allclose(both, one.feature_maps((1,))[0])


def test_assist_has_a_say_in_everywhere():
    strokes = np.zeros(DISCS.shape, np.int16)
    strokes[28:32, 22:38], strokes[58:62, 5:120] = 1, -1
    noisy = 500 + 20 * NOISE[..., 0] + 40 * DISCS
    plain, assisted = (segment(noisy, strokes, everywhere=True, assist=on) for on in (False, True))
    assert not np.array_equal(plain, assisted)
    assert overlap(assisted, DISCS) > 0.8
