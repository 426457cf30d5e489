import numpy as np
import pytest
from scipy import ndimage

from scribblecut.core.errors import InputError
from scribblecut.core.masks.runs import Runs
from scribblecut.core.measure.instances import measured_regions
from scribblecut.core.measure.region_options import EditKind, RegionEdit, RegionOptions

ROWS, COLUMNS = np.indices((100, 200))


def disc(row, column, radius):
    return np.hypot(ROWS - row, COLUMNS - column) <= radius


SMALL, LARGE, OTHER = disc(20, 20, 4), disc(25, 60, 15), disc(25, 100, 10)
PAIR = disc(70, 60, 15) | disc(70, 86, 15)
MASK = (SMALL | LARGE | PAIR) + 2 * OTHER


def regions(*edits, mask=MASK, **options):
    edits = [RegionEdit(EditKind(kind), tuple(points)) for kind, *points in edits]
    return measured_regions(Runs.from_dense(mask), RegionOptions(**options), edits).dense()


def test_more_eager_splitting_cuts_shallower_necks():
    pairs = [
        disc(20 + 30 * n, 50, 13) | disc(20 + 30 * n, 50 + gap, 13)
        for n, gap in enumerate((8, 17, 25))
    ]
    counts = [regions(mask=sum(pairs), split=split).max() for split in (None, 0, 0.5)]
    assert counts == [3, 4, 5]
    blobs = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=ROWS.shape), 3) > 0
    assert regions(mask=blobs, split=1).max() > regions(mask=blobs, split=0.5).max()


def test_the_size_filter_follows_the_split_and_includes_its_ends():
    limits = {"min_pixels": OTHER.sum(), "max_pixels": LARGE.sum()}
    assert np.array_equal(regions(**limits) > 0, LARGE | OTHER)
    assert np.unique(regions(split=0.5, **limits)).tolist() == [0, 1, 2, 3, 4]


def test_a_click_removes_the_region_under_it_alone():
    assert np.array_equal(regions(("remove", (74.9, 25.5))), regions() * ~LARGE)
    for point in ((76.1, 25.5), (-140, 26), (1e9, 1e9)):
        assert np.array_equal(regions(("remove", point)), regions())


@pytest.mark.parametrize("line", [((73.5, 50), (73.5, 90)), ((53, 50), (93, 90))])
def test_a_line_splits_what_it_crosses_and_loses_no_pixel(line):
    before, after = regions(), regions(("split", *line))
    assert np.array_equal(after[~PAIR], before[~PAIR])
    numbers, areas = np.unique(after[PAIR], return_counts=True)
    assert numbers.tolist() == [4, 5]
    assert areas == pytest.approx([PAIR.sum() / 2] * 2, rel=0.05)


def test_a_line_that_ends_inside_splits_nothing():
    assert np.array_equal(regions(("split", (60, 0), (60, 25))), regions())


def test_a_drag_joins_the_regions_of_one_object_and_a_line_parts_them_again():
    join = ("join", (20, 20), (100, 25))
    before, after = regions(), regions(join)
    assert len(np.unique(after[SMALL | LARGE])) == 1
    assert np.array_equal(after[~SMALL], before[~SMALL])
    parted = regions(join, ("split", (60, 0), (60, 45)))
    assert set(parted[SMALL]) == {parted[25, 50]} != {parted[25, 70]}
    assert np.array_equal(parted > 0, MASK > 0)


def test_edits_apply_in_order_whatever_was_asked_before():
    split, remove = ("split", (73.5, 50), (73.5, 90)), ("remove", (60, 70))
    for _ in range(2):
        assert regions(split)[70, [60, 86]].all()
        assert (regions(split, remove)[70, [60, 86]] > 0).tolist() == [False, True]
        assert not regions(remove, split)[PAIR].any()


def test_an_empty_mask_has_no_regions():
    edits = [(kind, (5, 5), (50, 50)) for kind in EditKind]
    assert not regions(*edits, mask=MASK * 0, split=1).any()


@pytest.mark.parametrize("options", [{"split": 1.5}, {"split": np.nan}, {"min_pixels": -1}])
def test_impossible_options_are_refused(options):
    with pytest.raises(InputError):
        RegionOptions(**options)
