import numpy as np
from scipy import ndimage
from skimage import data

from scribblecut.core.arrays import Box
from scribblecut.core.image.picture import Picture
from scribblecut.core.masks.runs import Runs
from scribblecut.core.track.motion.flow import optical_flow, warped
from scribblecut.core.track.motion.matching import Template
from scribblecut.core.track.pages import PagePixels, Window
from tests.sequences import disc


def test_a_known_smooth_flow_is_recovered_to_a_fraction_of_a_pixel():
    before = ndimage.gaussian_filter(data.gravel()[:150, :170] / np.float32(2.55), 1)
    places = np.indices(before.shape, np.float32)
    flow = np.stack([5 * np.sin(places[1] / 50), 3 - places[0] / 25])
    now = ndimage.map_coordinates(before, places + flow, order=1, mode="nearest")
    np.testing.assert_allclose(warped(before[None], flow)[0], now, atol=0.05)
    found = optical_flow(now[None], before[None], np.zeros(2))
    assert np.hypot(*(found - flow))[10:-10, 10:-10].mean() < 0.2


def test_a_template_is_found_where_it_has_moved():
    pixels = data.astronaut()[::2, ::2]
    template = Template(
        page := PagePixels(Picture.of(pixels)), Runs.from_dense(disc((256, 256), 60, 110, 22))
    )
    moved = PagePixels(Picture.of(np.roll(pixels, (14, -20), (0, 1))), page)
    match = template.find(moved, np.zeros(2), 1, 2)
    assert match.shift.tolist() == [14, -20]
    assert match.unexplained < 0.01


def test_a_mask_comes_back_from_a_window_that_overhangs_the_page():
    mask = Runs.from_dense(disc((201, 303), 180, 30, 60))
    for shape in ((90, 70), (400, 500)):
        window = Window(Box(101, -23, 260, 110), shape)
        back = window.thresholded(window.share(mask) - 0.5, mask.shape)
        assert (back.dense() != mask.dense()).sum() < 0.005 * mask.areas[1]
