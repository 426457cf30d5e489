import numpy as np
import pytest
from scipy import ndimage
from skimage import measure

from scribblecut.core.masks.cleanup import fill_holes, remove_specks
from scribblecut.core.masks.regions import connected_regions, each_label
from scribblecut.core.masks.runs import Runs


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("diagonal", [False, True])
def test_regions_are_scikit_images(seed, diagonal):
    labels = np.random.default_rng(seed).integers(0, 3, (17, 23))
    regions = connected_regions(Runs.from_dense(labels), diagonal=diagonal)
    wanted = measure.label(labels, connectivity=1 + diagonal)
    assert np.array_equal(regions.dense(), wanted)
    for (_, box, inside), region in zip(
        each_label(regions), measure.regionprops(wanted), strict=True
    ):
        assert box == region.bbox
        assert np.array_equal(inside, region.image)


@pytest.mark.parametrize("seed", range(10))
def test_filled_holes_are_scipys(seed):
    inside = np.random.default_rng(seed).random((20, 30)) < 0.6
    filled = fill_holes(Runs.from_dense(inside), Runs.empty(inside.shape))
    assert np.array_equal(filled.dense(), ndimage.binary_fill_holes(inside))


def test_cleanup_overrules_no_stroke_and_fills_no_gap_between_objects():
    mask, marks = np.zeros((2, 40, 60), int)
    mask[5:35, 5:20], mask[5:35, 20:35] = 1, 2
    mask[8, 50] = mask[20, 50] = marks[20, 50] = 1
    mask[10, 10] = mask[20, 10] = mask[15, 19:21] = 0
    marks[20, 10] = -1
    spared = Runs.from_dense(marks)
    found = fill_holes(remove_specks(Runs.from_dense(mask), spared), spared)
    mask[8, 50], mask[10, 10] = 0, 1
    assert np.array_equal(found.dense(), mask)
