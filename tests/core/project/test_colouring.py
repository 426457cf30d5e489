import numpy as np
import pytest
from msgspec.structs import replace
from scipy.ndimage import distance_transform_edt, find_objects
from skimage.color import deltaE_ciede2000, rgb2lab

from scribblecut.core.document.page import Page
from scribblecut.core.document.suggestions import Classification, Origin, Suggestions
from scribblecut.core.image.display import auto_contrast
from scribblecut.core.image.palette import INSTANCE_COLOURS
from scribblecut.core.image.picture import Picture
from scribblecut.core.masks.neighbours import label_boxes, neighbouring_pairs
from scribblecut.core.masks.runs import Runs
from scribblecut.core.project.colouring import Colouring, by_instance
from scribblecut.core.settings import Settings

GRASS = 60, 130, 50
CLEAR = 15  # CIEDE2000, which the colouring does not use


def cells(count, side=300):
    """Touching cells that fill a picture, with ids in no order."""
    seeds = np.zeros((side, side), np.int32)
    seeds.flat[np.random.default_rng(0).choice(seeds.size, count, False)] = range(1, count + 1)
    return seeds[
        tuple(distance_transform_edt(seeds == 0, return_distances=False, return_indices=True))
    ]


def touching(labels):
    sides = (labels[1:], labels[:-1]), (labels[:, 1:], labels[:, :-1])
    pairs = np.vstack([np.column_stack([one.ravel(), other.ravel()]) for one, other in sides])
    return np.unique(np.sort(pairs[(np.ptp(pairs, axis=1) > 0) & pairs.all(axis=1)]), axis=0)


def drawn(labels):
    return Page(labels.shape).plus_labels(Runs.from_dense(labels), ())


def classified(labels):
    found = Suggestions(Origin.CLASSIFIER, 1, Runs.from_dense(labels), label=1)
    return replace(
        Page(labels.shape, suggestions=(found,)), classification=Classification(Settings())
    )


def coloured(page, photo=GRASS, earlier=None):
    picture = Picture.of(np.full((*page.shape, 3), photo, np.uint8))
    return by_instance(page, picture, auto_contrast(picture), earlier or Colouring())


def difference(one, other):
    return deltaE_ciede2000(rgb2lab(np.uint8(one)), rgb2lab(np.uint8(other)))


def test_neighbours_and_boxes_are_those_of_the_dense_picture():
    labels = cells(200, 80)
    labels[labels % 5 == 0] = 0
    assert np.array_equal(neighbouring_pairs(Runs.from_dense(labels), [1]), touching(labels))
    ids, boxes = label_boxes(Runs.from_dense(labels))
    wanted = [[y.start, x.start, y.stop, x.stop] for y, x in filter(None, find_objects(labels))]
    assert (ids.tolist(), boxes.tolist()) == (np.unique(labels)[1:].tolist(), wanted)


def test_thousands_of_touching_regions_all_differ_from_their_neighbours():
    labels = cells(3000)
    colours = coloured(classified(labels))
    assert difference(*map(colours.colours, touching(labels).T)).min() > CLEAR


@pytest.mark.parametrize("photo", [GRASS, (245, 140, 20), *INSTANCE_COLOURS[:3]])
@pytest.mark.parametrize("where", ["under", "round"])
def test_no_object_has_the_colour_of_the_photo(photo, where):
    labels = np.kron(np.arange(1, 17).reshape(4, 4), np.pad(np.ones((10, 10), int), 10))
    pixels = np.full((*labels.shape, 3), 40, np.uint8)
    pixels[(labels > 0) == (where == "under")] = photo
    picture = Picture.of(pixels)
    colours = by_instance(drawn(labels), picture, auto_contrast(picture), Colouring())
    assert difference(colours.colours(np.arange(1, 17)), [photo] * 16).min() > CLEAR


def test_objects_keep_their_colours_as_others_come_and_go():
    labels, colours, seen = cells(40, 120), Colouring(), {}
    for shown in [*(labels <= n for n in range(1, 41)), labels % 2 == 0, labels > 0]:
        colours = coloured(page := drawn(labels * shown), earlier=colours)
        seen = colours.of(page.masks) | seen
        assert colours.of(seen) == seen


def test_only_the_later_of_two_like_objects_changes_when_they_come_to_touch():
    labels = np.zeros((20, 400), np.int32)
    labels[:, :10], labels[:, -10:] = 1, 13
    apart = coloured(drawn(labels))
    assert apart[1] == apart[13]
    labels[:, 10:] = 13
    together = coloured(drawn(labels), earlier=apart)
    assert together[1] == apart[1]
    assert difference(together[1], together[13]) > CLEAR


def test_regions_keep_their_colours_when_the_classifier_numbers_them_afresh():
    labels = cells(300)
    before = coloured(classified(labels))
    after = coloured(classified(labels - 1), earlier=before)
    assert np.array_equal(after.colours(np.arange(1, 300)), before.colours(np.arange(2, 301)))


def test_neighbours_differ_as_they_look_when_tinted():
    labels = np.repeat([[1] * 20 + [2] * 20], 20, axis=0)
    photo = np.array([(235, 200, 60), (110, 170, 220)], np.uint8)  # their first choices, swapped
    picture = Picture.of(photo[labels - 1])
    colours = by_instance(drawn(labels), picture, auto_contrast(picture), Colouring())
    assert difference(*(0.6 * photo + 0.4 * colours.colours(np.array([1, 2])))) > CLEAR
