import numpy as np
import pytest
from scipy import ndimage

from scribblecut.core.errors import never
from scribblecut.core.masks.overlaps import Overlaps
from scribblecut.core.masks.runs import Runs
from scribblecut.core.track.link_frames import NONE, lineage
from scribblecut.core.track.link_slices import SliceObjects, bodies

SHAPE = 90, 160
ROWS, COLUMNS = np.indices(SHAPE)
NO_IDS = np.zeros(0, np.int64)


def frame(*cells):
    """A picture of cells 1, 2 and so on, each of which is one or more (x, y, radius) discs."""
    labels = np.zeros(SHAPE, np.int32)
    for number, discs in enumerate(cells, 1):
        for x, y, radius in np.reshape(discs, (-1, 3)):
            labels[np.hypot(COLUMNS - x, ROWS - y) < radius] = number
    return labels


def links_of(*frames):
    return lineage([[Runs.from_dense(frame(*cells))] for cells in frames], never)


def bodies_of(volume, *, whole=False, eagerness=0.5):
    pictures = [Runs.from_dense(ndimage.label(section)[0]) for section in volume]
    sections = [SliceObjects(each, each.labels if whole else NO_IDS, NO_IDS) for each in pictures]
    return np.array([each.dense() for each in bodies(sections, eagerness, never)])


def test_overlaps_are_those_of_the_dense_pictures():
    one, other = np.random.default_rng(0).integers(0, 4, (2, 3, 9, 7))
    found = Overlaps.of(zip(map(Runs.from_dense, one), map(Runs.from_dense, other), strict=True))
    expected = {(a, b): ((one == a) & (other == b)).sum() for a in (1, 2, 3) for b in (1, 2, 3)}
    assert {(a, b): area for a, b, area in zip(*found, strict=True)} == expected
    assert list(found.area) == sorted(found.area, reverse=True)


def test_a_cell_that_is_missed_for_two_frames_goes_on():
    links = links_of([(20, 20, 8)], [(22, 20, 8)], [], [], [(27, 20, 8)])
    assert links.previous.tolist() == [NONE, 0, 1]


def test_a_cell_that_leaves_is_not_one_that_enters_elsewhere():
    stays = 80, 45, 8
    links = links_of([stays, (10, 20, 8)], [stays, (3, 20, 8)], [stays, (156, 70, 8)])
    assert links.previous.tolist() == [NONE, NONE, 0, 1, 2, NONE]
    assert set(links.mother) == {NONE}


def test_a_cell_that_enters_beside_another_is_not_its_daughter():
    links = links_of([(20, 40, 9)], [(20, 40, 9)], [(20, 40, 9), (1, 40, 9)])
    assert set(links.mother) == {NONE}


def test_cells_that_are_one_clump_for_a_while_keep_their_tracks():
    apart, clump = [(60, 40, 9), (80, 40, 10)], [[(62, 40, 9), (78, 40, 10)]]
    links = links_of(apart, apart, *[clump] * 5, apart[::-1])
    right, left = 9, 10
    assert links.previous[[left, right]].tolist() == [2, 8]
    assert set(links.mother) == {NONE}


@pytest.mark.parametrize("sizes", [(9, 8), (8, 9)])
def test_a_cell_that_falls_apart_for_one_frame_has_not_divided(sizes):
    halves = [(60, 40, sizes[0]), (72, 40, sizes[1])]
    links = links_of([halves], halves, [halves])
    assert links.previous[links.previous[3]] == 0
    assert sorted(links.host) == [NONE] * 3 + [links.previous[3]]
    assert set(links.mother) == {NONE}


def test_small_cells_that_never_overlap_themselves_are_followed_through_a_crossing():
    frames = [
        [(10 + 9 * t, 30 + 2 * t, 3), (130 - 9 * t, 62 - 2 * t, 3), (10 + 9 * t, 8, 3)]
        for t in range(14)
    ]
    assert links_of(*frames).previous[3:].tolist() == list(range(39))


@pytest.mark.parametrize("spacing", [1, 2, 4])
def test_touching_balls_are_two_bodies_at_any_spacing_and_angle(spacing):
    places = np.stack(np.mgrid[:64:spacing, :64, :40], axis=-1)
    for angle in np.radians([0, 45, 90]):
        offset = 11 * np.array([np.sin(angle), np.cos(angle), 0])
        distances = [np.linalg.norm(places - (32, 32, 20) - s * offset, axis=-1) for s in (-1, 1)]
        found = bodies_of(np.minimum(*distances) < 13)
        cores = [np.unique(found[distance < 9]).tolist() for distance in distances]
        assert sorted(cores) == [[1], [2]]
        assert found.max() == 2


def test_a_forked_tube_is_one_body_unless_splitting_is_eager():
    fork = [frame([(80 - max(z - 8, 0), 40, 7), (80 + max(z - 8, 0), 40, 7)]) for z in range(30)]
    assert bodies_of(np.array(fork), eagerness=0).max() == 1


def test_whole_objects_are_joined_over_a_missed_slice_but_never_within_one():
    wide, pair = frame((80, 40, 16)), frame((72, 40, 7), (88, 40, 6))
    found = bodies_of(np.array([wide, 0 * wide, wide, pair]), whole=True)
    assert found[0, 40, 80] == found[2, 40, 80] == found[3, 40, 72] != found[3, 40, 88]


def test_an_empty_volume_has_no_bodies():
    assert not bodies_of(np.zeros((3, 5, 5))).any()
