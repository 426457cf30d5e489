from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from skimage import color, data

from scribblecut.core.image.display import Contrast, auto_contrast, to_display
from scribblecut.core.image.palette import BACKGROUND_COLOUR, object_colour
from scribblecut.core.image.picture import Picture

RAMP = np.tile(np.linspace(0, 1, 200), (100, 1))
PHOTO = data.astronaut()[::4, ::4]


@pytest.mark.parametrize(
    ("pixels", "spoiled"),
    [
        ((RAMP * 4095).astype(np.uint16), 65535),
        ((RAMP * 3000 - 1000).astype(np.int16), 32767),
        ((RAMP * 1e-6).astype(np.float32), np.nan),
    ],
)
def test_deep_data_fills_the_screens_range_and_is_not_altered(pixels, spoiled):
    pixels[:10, :40] = spoiled
    before = pixels.copy()
    shown = to_display(Picture.of(pixels))
    assert np.abs(shown[10:, :, 0] - RAMP[10:] * 255).max() < 6
    assert np.array_equal(pixels, before, equal_nan=True)


@pytest.mark.parametrize(
    "pixels", [PHOTO, PHOTO * np.uint16(257), PHOTO / 255, PHOTO * np.uint16(16)]
)
def test_a_photo_looks_the_same_at_any_depth(pixels):
    assert np.abs(to_display(Picture.of(pixels)).astype(int) - PHOTO).max() <= 2


def test_contrast_and_channels_choose_what_is_shown():
    picture = Picture.of(PHOTO)
    assert np.array_equal(to_display(picture, channels=(2,)), PHOTO[..., [2, 2, 2]])
    assert np.array_equal(to_display(picture, channels=(0, 2)), PHOTO * (1, 0, 1))
    brighter = to_display(picture, contrast=Contrast((0,) * 3, (127.5,) * 3))
    assert np.array_equal(brighter, np.minimum(PHOTO * 2.0, 255))
    stains = replace(Picture.of(PHOTO[..., :2]), channels=2, has_alpha=False)
    tinted = to_display(stains, contrast=auto_contrast(picture))
    assert np.array_equal(tinted, PHOTO[..., [1, 0, 1]])


# Machado, Oliveira and Fernandes 2009, at full severity: protanopia and deuteranopia.
@pytest.mark.parametrize(
    "eye",
    [
        [(0.152, 1.053, -0.205), (0.115, 0.786, 0.099), (-0.004, -0.048, 1.052)],
        [(0.367, 0.861, -0.228), (0.280, 0.673, 0.047), (-0.012, 0.043, 0.969)],
    ],
)
def test_the_first_colours_stay_apart_for_colour_blind_users(eye):
    linear = (np.array([BACKGROUND_COLOUR, *map(object_colour, range(1, 5))]) / 255) ** 2.2
    seen = color.rgb2lab(np.clip(linear @ np.transpose(eye), 0, 1) ** (1 / 2.2))
    assert min(np.linalg.norm(a - b) for a, b in combinations(seen, 2)) > 15
