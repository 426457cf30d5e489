import numpy as np
import pytest
from scipy.ndimage import gaussian_filter
from skimage.segmentation import felzenszwalb

from scribblecut.core import InputError, egbis


@pytest.mark.parametrize("channels", [(), (3,)])
@pytest.mark.parametrize(("k", "sigma", "min_size"), [(100, 0.8, 20), (15, 0, 1), (40, 1.5, 5)])
@pytest.mark.parametrize("seed", range(3))
def test_the_partition_is_scikit_images(channels, k, sigma, min_size, seed):
    noise = np.random.default_rng(seed).random((41, 50, *channels))
    pixels = 3 * gaussian_filter(noise, 1, axes=(0, 1)) - 1
    expected = felzenszwalb(pixels, k, sigma, min_size)
    assert expected.max() > 2
    assert np.array_equal(egbis(pixels, k, sigma, min_size), expected)


def test_sixteen_bits_span_the_same_range_as_floats():
    pixels = np.random.default_rng(0).integers(0, 65536, (30, 40, 3), np.uint16)
    assert np.array_equal(egbis(pixels), felzenszwalb(pixels, 100, 0.8, 20))


@pytest.mark.parametrize("shape", [(1, 1), (1, 7), (7, 1, 3)])
def test_a_flat_sliver_is_one_region(shape):
    assert np.array_equal(egbis(np.zeros(shape, np.uint8)), np.zeros(shape[:2]))


@pytest.mark.parametrize("name", ["k", "sigma", "min_size"])
def test_a_negative_parameter_is_named(name):
    with pytest.raises(InputError, match=f"{name} must be"):
        egbis(np.zeros((4, 4)), **{name: -1})
