import numpy as np
import pytest
from scipy.ndimage import convolve, gaussian_filter
from skimage.color import rgb2lab

from scribblecut.core.image.blur import blur
from scribblecut.core.image.colour import ColourSpace
from scribblecut.core.image.pixels import as_image
from scribblecut.core.image.pyramid import Pyramid
from scribblecut.core.image.tones import value_range


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize(("shape", "sigma"), [((2, 20, 31), 0.8), ((1, 3, 2), 2.5), ((1, 1, 1), 1)])
def test_blur_equals_scipys(rng, shape, sigma):
    planes = rng.random(shape, np.float32)
    np.testing.assert_allclose(
        blur(planes, sigma), gaussian_filter(planes, (0, sigma, sigma)), atol=1e-5
    )


def test_colours_are_cielab_with_stronger_chroma(rng):
    pixels = rng.integers(0, 256, (40, 40, 3), np.uint8)
    colours = np.moveaxis(ColourSpace(pixels)(pixels), 0, -1)
    np.testing.assert_allclose(colours / (1, 1.5, 1.5), rgb2lab(pixels), atol=0.5)


@pytest.mark.parametrize("shape", [(9, 14), (10, 13, 3), (7, 7, 5)])
def test_a_level_is_the_mean_of_four_pixels(rng, shape):
    pixels = rng.integers(0, 256, shape, np.uint8)
    even = np.pad(pixels, [(0, shape[0] % 2), (0, shape[1] % 2), (0, 0)][: len(shape)], "edge")
    mean = sum(even[y::2, x::2].astype(float) for y in (0, 1) for x in (0, 1)) / 4
    assert np.array_equal(Pyramid(pixels).level(1), np.floor(mean + 0.5))


def test_a_gap_takes_the_mean_of_its_neighbours_or_else_the_lowest_value(rng):
    pixels = rng.random((20, 30, 2))
    pixels[rng.random(pixels.shape) < 0.2], pixels[5:12, :9], pixels[0, -1] = np.nan, np.nan, np.inf
    known = np.isfinite(pixels)
    total, count = (
        convolve(each, np.ones((3, 3, 1)), mode="constant")
        for each in (np.where(known, pixels, 0), known * 1.0)
    )
    guessed = np.where(count, total / count.clip(1), pixels[known].min())
    np.testing.assert_allclose(as_image(pixels), np.where(known, pixels, guessed))


def test_the_range_ignores_a_saturated_patch_and_nan():
    ramp = np.tile(np.arange(4096, dtype=np.uint16), (50, 1))
    holed = np.where(ramp % 7, ramp, np.nan)
    ramp[:10, :2000] = 65535
    for pixels in (ramp, holed):
        np.testing.assert_allclose(np.ravel(value_range(pixels)), (0, 4095), atol=50)
