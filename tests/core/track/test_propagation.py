import gc
import weakref

import numpy as np
import pytest
from skimage import data

from scribblecut.core import InputError
from scribblecut.core.errors import Cancelled
from scribblecut.core.image.picture import Picture
from scribblecut.core.masks.runs import Runs
from scribblecut.core.track.overlaps import resolve_overlaps
from scribblecut.core.track.propagation import propagate
from tests import sequences
from tests.sequences import balls, cells, disc, filled, jaccard, noisy, objects, passing, twins

either_axis = pytest.mark.parametrize("slices", [False, True])


def reader(pages):
    return lambda position: Picture.of(pages[position])


@either_axis
def test_an_object_is_followed_forwards_and_backwards_with_its_label(slices):
    pages, truth = passing(8)
    for keys in ((truth[0], None), (None, truth[-1]), (truth[0], truth[-1])):
        masks, doubtful = filled(pages, *keys, slices=slices)
        assert jaccard(masks, truth) > 0.93
        assert not doubtful.any()


@pytest.mark.parametrize(
    ("count", "keys", "expected"),
    [
        (4, (0, None), [1, 2, 3]),
        (4, (None, 3), [2, 1, 0]),
        (5, (0, 4), [1, 2, 3, 3, 1, 2, 3]),
        (2, (0, 1), []),
        (1, (0, None), []),
    ],
)
def test_every_page_but_the_key_pages_is_yielded(count, keys, expected):
    pages, truth = passing(count)
    keys = [None if key is None else objects(truth[key]) for key in keys]
    found = propagate(reader(pages), count, *keys, slices=False)
    assert [page.position for page in found] == expected


def test_dozens_of_like_cells_keep_their_labels():
    pages, truth = cells()
    masks, _ = filled(pages, truth[0])
    assert min(jaccard(masks[-1] == n, truth[-1] == n) for n in range(300, 348)) > 0.75


def test_cells_under_one_label_move_and_vanish_one_by_one():
    shape = 60, 200
    truth = np.array(
        [
            disc(shape, 30, 50 - 6 * page, 10)
            | disc(shape, 30, 130 + 9 * page, 10)
            | disc(shape, 30, 90, 10 * (page < 2))
            for page in range(5)
        ],
        int,
    )
    masks, _ = filled(noisy(30 + 150 * truth), truth[0])
    assert jaccard(masks, truth) > 0.9


@either_axis
def test_an_object_that_vanishes_does_not_become_its_twin(slices):
    pages, truth = twins()
    masks, doubtful = filled(pages, truth[0], slices=slices)
    assert jaccard(masks, truth) > 0.9
    assert not masks[3:].any()
    assert doubtful.nonzero()[0].tolist() == ([3] if slices else [3, 4, 5, 6])


def test_a_fast_object_and_one_that_recedes_are_kept():
    pages, truth = passing()
    assert jaccard(filled(pages[::3], truth[0])[0], truth[::3]) > 0.9
    truth = np.array([disc((140, 140), 70, 70, 60 * 0.87**page) for page in range(15)], int)
    assert jaccard(filled(noisy(40 + 120 * truth), truth[0])[0][-1], truth[-1]) > 0.8


def test_specks_that_move_further_than_their_size_each_frame_are_kept():
    ones, twos = (
        np.array([disc((200, 280), row, start + speed * page, 6) for page in range(10)])
        for row, start, speed in ((90, 60, 15), (116, 214, -15))
    )
    truth = ones + 2 * twos
    masks, _ = filled(sequences.filmed(truth, (40, 30, 25), 0), truth[0])
    assert jaccard(masks, truth) > 0.9


def test_a_part_that_comes_out_beyond_an_occluder_is_taken_back():
    pages, truth = sequences.long_thing_behind_a_post()
    masks, _ = filled(pages, truth[0])
    assert jaccard(masks[-1, :, 220:], truth[-1, :, 220:]) > 0.85


def test_a_ball_that_leaves_is_found_again_and_the_frames_without_it_are_doubtful():
    pages, truth = sequences.returning()
    masks, doubtful = filled(pages, truth[0])
    assert jaccard(masks[-3:], truth[-3:]) > 0.85
    assert doubtful[3:7].all()
    assert not doubtful[[1, -1]].any()


def test_a_mask_that_dwindles_in_the_open_is_doubtful():
    truth = np.array([disc((140, 140), 70, 70, 50 * 0.9**page) for page in range(8)], int)
    _, doubtful = filled(noisy(40 + 120 * truth), truth[0])
    assert not doubtful[:4].any()
    assert doubtful[5:].all()


def test_an_object_that_leaves_the_page_is_gone():
    pages, truth = passing()
    masks, _ = filled(pages[..., :130, :], truth[0, :, :130])
    assert jaccard(masks, truth[..., :130]) > 0.88
    assert not masks[10:].any()


def test_a_hidden_object_is_not_painted_on_what_hides_it_and_is_found_beyond_it():
    pages, truth = passing(wall=70)
    masks, _ = filled(pages, truth[0])
    assert ((masks > 0) & (truth == 0)).sum(axis=(1, 2)).max() < 0.1 * (truth[0] > 0).sum()
    assert jaccard(masks[-3:], truth[-3:]) > 0.85
    masks, _ = filled(pages, truth[0], truth[-1])
    assert jaccard(masks, truth) > 0.88


@pytest.mark.parametrize("other", [0, data.coffee()[200:320, :280]], ids=["blank", "cut"])
def test_an_object_is_found_again_after_a_frame_of_something_else(other):
    pages, truth = passing(7)
    pages[3], truth[3] = other, 0
    masks, _ = filled(pages, truth[0])
    assert not masks[3].any()
    assert jaccard(masks, truth) > 0.9


def test_a_ball_ends_where_the_next_begins_unless_a_key_page_says_that_it_goes_on():
    pages, truth = balls()
    masks, _ = filled(pages, truth[0], slices=True)
    assert jaccard(masks, truth) > 0.75
    assert not masks[14:].any()
    both = (pages > 90).astype(int)[:20]
    masks, _ = filled(pages[:20], both[0], both[-1], slices=True)
    assert jaccard(masks, both) > 0.88


def test_a_tube_with_a_neck_does_not_end_there():
    truth = np.array([disc((60, 60), 30, 30, 14 + 5 * np.cos(z / 2)) for z in range(16)], int)
    masks, _ = filled(noisy(40 + 120 * truth), truth[0], slices=True)
    assert jaccard(masks, truth) > 0.9


def test_a_section_without_the_object_makes_it_narrow_towards_there():
    rod = disc((60, 60), 30, 30, 15).astype(int)
    masks, doubtful = filled(noisy([40 + 120 * rod] * 8), rod, 0 * rod, slices=True)
    areas = masks.sum(axis=(1, 2))
    assert np.all(np.diff(areas) <= 0)
    assert areas[1] > 0.9 * areas[0] > 5 * areas[-2]
    assert doubtful[1:-1].all()


def test_a_moment_without_the_object_ends_it_where_it_changed():
    truth = np.array([disc((80, 80), 40, 40, 18 if page < 4 else 11) for page in range(9)], int)
    pages = noisy(40 + 120 * truth)
    assert filled(pages, truth[0])[0][-1].any()
    masks, _ = filled(pages, truth[0], 0 * truth[0])
    assert masks.any(axis=(1, 2)).tolist() == [True] * 4 + [False] * 5


@either_axis
def test_empty_key_pages_give_empty_pages(slices):
    pages, truth = twins()
    assert not filled(pages, 0 * truth[0], 0 * truth[0], slices=slices)[0].any()


@pytest.mark.parametrize(
    "stored",
    [
        lambda pages: pages[..., 0].astype(np.uint16) * 12 + 30_000,
        lambda pages: np.where(np.arange(280) == 3, np.nan, pages[..., 0] / 1e6),
        lambda pages: pages[..., [0, 2]].astype(np.int16) - 100,
        lambda pages: pages[..., [0, 1, 2] * 3].astype(">f4"),
        lambda pages: [pages[0], pages[1].astype(np.uint16) * 257, *pages[2:]],
    ],
    ids=["12 bits", "tiny floats and NaN", "two channels", "nine channels", "mixed depths"],
)
def test_any_depth_and_channels(stored):
    pages, truth = passing(4)
    assert jaccard(filled(stored(pages), truth[0])[0], truth) > 0.88


def test_a_grey_frame_among_colour_ones():
    pages, truth = twins()
    pages = [page if n == 1 else np.dstack([page] * 3) for n, page in enumerate(pages)]
    assert jaccard(filled(pages, truth[0])[0], truth) > 0.9


def test_transparent_pixels_are_never_taken():
    pages, truth = passing(4)
    opacity = np.full(truth.shape, 255, np.uint8)
    opacity[1:, 64:66] = 0
    masks, _ = filled(np.concatenate([pages, opacity[..., None]], axis=3), truth[0], alpha=True)
    assert not masks[opacity == 0].any()
    assert jaccard(masks, truth) > 0.85


@either_axis
@pytest.mark.parametrize("shape", [(1, 1), (1, 40), (3, 2), (50, 70)])
def test_a_whole_page_and_a_single_pixel_stay_where_they_are(shape, slices):
    whole, dot = np.ones(shape, int), np.zeros(shape, int)
    dot[0, 0] = 1
    assert filled(noisy([100 * whole] * 4), whole, whole, slices=slices)[0].all()
    masks, _ = filled(noisy([200 * dot] * 4), dot, dot, slices=slices)
    assert not masks[:, 2:].any()
    assert not masks[..., 2:].any()


def test_a_large_object_is_exact_at_full_size():
    truth = np.array([disc((1200, 1600), 600, 700 + 45 * page, 400) for page in range(3)])
    masks, _ = filled(np.uint8(40 + 150 * truth), truth[0].astype(int))
    assert jaccard(masks, truth) > 0.999


def test_a_page_of_another_size_is_refused():
    pages, truth = twins()
    with pytest.raises(InputError, match="120 × 90 and of 120 × 80 pixels"):
        filled([pages[0], pages[1], pages[2, :80]], truth[0])


def test_stopping_takes_effect_within_a_page():
    (pages, truth), asked = cells(2), iter(range(100))
    with pytest.raises(Cancelled):
        filled(pages, truth[0], cancelled=lambda: next(asked) > 60)


def test_only_the_key_page_and_the_last_one_are_held():
    (pages, truth), alive = twins(), weakref.WeakSet()

    def read(position):
        alive.add(picture := Picture.of(pages[position % 3]))
        return picture

    key = objects(truth[0])
    for _ in propagate(read, 10, key, key, slices=False):
        gc.collect(0)
        assert len(alive) <= 2


def test_contested_pixels_go_to_the_nearer_object_and_none_to_an_intruder():
    columns = np.arange(20)[None].repeat(5, axis=0)
    masks = [columns < 12, columns >= 8, (columns > 1) & (columns < 5)]
    kept = resolve_overlaps([Runs.from_dense(mask) for mask in masks], [1, 2, 3], ())
    assert np.array_equal(
        [mask.dense() for mask in kept], [columns < 10, columns >= 10, 0 * columns]
    )


@pytest.mark.parametrize("both_ends", [False, True])
def test_objects_that_overlap_on_a_key_page_stay_whole_and_in_their_order(both_ends):
    plate, spot = (
        np.array([disc((90, 120), 45, 45 + 4 * n, r) for n in range(5)]) for r in (30, 12)
    )
    keys = [{7: Runs.from_dense(plate[n]), 2: Runs.from_dense(spot[n])} for n in (0, 4)]
    read = reader(noisy(30 + 90 * plate + 100 * spot))
    for page in propagate(read, 5, keys[0], keys[1] if both_ends else None, slices=False):
        assert list(page.masks) == [7, 2]
        assert jaccard(page.masks[7].dense(bool), plate[page.position]) > 0.95
        assert jaccard(page.masks[2].dense(bool), spot[page.position]) > 0.9
