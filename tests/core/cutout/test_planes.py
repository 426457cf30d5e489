import numpy as np
import pytest
from scipy import ndimage
from skimage.measure import block_reduce

from scribblecut.core.cutout.planes import enlarged, filled, reduced

PLANES = np.random.default_rng(0).random((2, 12, 24), np.float32)


@pytest.mark.parametrize("factor", [1, 2, 3])
def test_resizing_agrees_with_scipy_and_scikit_image(factor):
    larger = ndimage.zoom(PLANES, (1, factor, factor), order=1, mode="nearest", grid_mode=True)
    assert enlarged(PLANES, factor) == pytest.approx(larger, abs=1e-5)
    smaller = block_reduce(PLANES, (1, factor, factor), np.mean)
    assert reduced(PLANES, factor) == pytest.approx(smaller, abs=1e-6)


def test_filling_keeps_what_is_known_and_takes_nothing_from_the_rest():
    known = np.zeros((12, 24), bool)
    known[2:5, 3:9] = True
    found = filled(np.where(known, PLANES, np.float32(99)), known.astype(np.float32))
    assert found[:, known] == pytest.approx(PLANES[:, known])
    assert 0 < found.min() < found.max() < 1
