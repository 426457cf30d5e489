import numpy as np
import pytest
from scipy import ndimage

from scribblecut.core.document import objects
from scribblecut.core.document.page import Page
from scribblecut.core.document.regions import divided
from scribblecut.core.document.suggestions import Classification, RegionOptions
from scribblecut.core.document.work import Work
from scribblecut.core.errors import InputError
from scribblecut.core.masks.runs import Runs
from scribblecut.core.settings import Settings

ROWS, COLUMNS = np.indices((100, 200))


def disc(row, column, radius):
    return np.hypot(ROWS - row, COLUMNS - column) <= radius


SMALL, LARGE, OTHER = disc(20, 20, 4), disc(25, 60, 15), disc(25, 100, 10)
PAIR = disc(70, 60, 15) | disc(70, 86, 15)
MASK = (SMALL | LARGE | PAIR) + 2 * OTHER


def found(mask=MASK, **options):
    """Work whose one page has the regions of `mask` as suggestions."""
    labels = Runs.from_dense(mask)
    classification = Classification(Settings(everywhere=True), classes={1: 1, 2: 2}, labels=labels)
    page = Page(mask.shape, classification=classification)
    return Work().with_regions(0, divided(page, RegionOptions(**options)))


def ids(work):
    return work.pages[0].labels.dense()


def regions(**options):
    return ids(found(**options))


def cut(work, *line):
    return objects.cut(work, line, 0)[0]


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


def test_deleting_a_region_leaves_the_others_their_ids():
    after = objects.deleted(found(), [regions()[25, 60]], 0)
    assert np.array_equal(ids(after), regions() * ~LARGE)


@pytest.mark.parametrize("line", [((73.5, 50), (73.5, 90)), ((53, 50), (93, 90))])
def test_a_line_splits_what_it_crosses_and_loses_no_pixel(line):
    before, after = regions(), ids(cut(found(), *line))
    assert np.array_equal(after[~PAIR], before[~PAIR])
    numbers, areas = np.unique(after[PAIR], return_counts=True)
    assert numbers.tolist() == [4, 5]
    assert areas == pytest.approx([PAIR.sum() / 2] * 2, rel=0.05)


def test_a_line_that_ends_inside_splits_nothing():
    assert np.array_equal(ids(cut(found(), (60, 0), (60, 25))), regions())


def test_merged_regions_are_one_object_and_a_line_parts_them_again():
    before = regions()
    joined = objects.merged(found(), [before[25, 60], before[20, 20]], 0)
    assert len(np.unique(ids(joined)[SMALL | LARGE])) == 1
    assert np.array_equal(ids(joined)[~SMALL], before[~SMALL])
    parted = ids(cut(joined, (60, 0), (60, 45)))
    assert set(parted[SMALL]) == {parted[25, 50]} != {parted[25, 70]}
    assert np.array_equal(parted > 0, MASK > 0)


def test_one_piece_of_a_cut_region_can_be_deleted():
    halves = cut(found(), (73.5, 50), (73.5, 90))
    left = ids(objects.deleted(halves, [ids(halves)[70, 60]], 0))
    assert (left[70, [60, 86]] > 0).tolist() == [False, True]


def test_a_class_that_is_not_counted_is_one_object_of_any_size():
    after = regions(uncounted=frozenset({1}), split=0.5, max_pixels=OTHER.sum())
    assert np.array_equal(after == after[20, 20], MASK == 1)
    assert np.array_equal(after == after[25, 100], OTHER)


def test_an_empty_mask_has_no_regions():
    assert not divided(
        Page(MASK.shape, classification=Classification(Settings())), RegionOptions(1)
    ).objects


@pytest.mark.parametrize("options", [{"split": 1.5}, {"split": np.nan}, {"min_pixels": -1}])
def test_impossible_options_are_refused(options):
    with pytest.raises(InputError):
        RegionOptions(**options)
