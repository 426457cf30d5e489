import numpy as np
import pytest

from scribblecut.core.image.picture import Picture
from scribblecut.core.predictors.classifier.probe import Probe, map_rows
from scribblecut.core.predictors.classifier.sam_maps import feature_maps
from scribblecut.core.predictors.sam.sam import SamPredictor
from tests.scenes import overlap

pytestmark = pytest.mark.model
ROWS, COLUMNS = np.indices((120, 200))
DISCS = np.hypot(ROWS % 60 - 30, COLUMNS % 67 - 30) < 18
NOISE = np.random.default_rng(0).normal(size=(*DISCS.shape, 2))
PIXELS = np.uint16(500 + 20 * NOISE + np.dstack([300 * DISCS, ROWS]))


def test_the_maps_lie_over_the_image():
    maps = feature_maps(SamPredictor(Picture.of(PIXELS[..., 0])), (0,))
    rows = map_rows(maps, ROWS.ravel(), COLUMNS.ravel(), DISCS.shape)
    left = np.flatnonzero(COLUMNS < 130)[::7]
    probe = Probe.fit(
        rows[left], np.eye(2)[DISCS.flat[left] * 1], np.full(len(left), 1 / len(left))
    )
    found = map_rows([probe.scores(maps)], ROWS.ravel(), COLUMNS.ravel(), DISCS.shape)
    assert overlap(found.argmax(axis=1).reshape(DISCS.shape)[:, 130:], DISCS[:, 130:]) > 0.85


def test_the_maps_follow_the_choice_of_channels_and_not_their_order():
    one, other = (SamPredictor(Picture.of(pixels)) for pixels in (PIXELS, PIXELS[..., ::-1]))
    both = feature_maps(one, (0, 1))[0]
    assert np.array_equal(both, feature_maps(other, (0, 1))[0])
    assert not np.allclose(both, feature_maps(one, (1,))[0])
