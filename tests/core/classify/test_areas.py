"""The areas and thin lines of "everywhere", on generated scenes whose truth is known."""

import numpy as np
import pytest
from scipy import ndimage

from scribblecut.core.masks.stroke import BACKGROUND
from tests.benchmarks.areas import applied, drawn
from tests.benchmarks.series import Ours
from tests.benchmarks.series_cases import Case, Forest, generated_strokes, jaccard
from tests.benchmarks.series_scenes import EXPOSURES, spots, vessels

KINDS = [{}, {"radii": (3, 5), "blur": 1}]


def taught(case):
    return Ours(case.pixels).fit(case.strokes)


@pytest.mark.parametrize("options", KINDS)
@pytest.mark.parametrize("exposure", EXPOSURES)
def test_spots_have_their_true_area_at_any_exposure_drawn_or_applied(exposure, options):
    case = spots(exposure, **options)
    assert drawn(Ours, case).sum() == pytest.approx(case.truth.sum(), rel=0.02)
    labels = applied(Ours, taught(spots(1, **options)), case)
    assert labels.sum() == pytest.approx(case.truth.sum(), rel=0.02)


def test_dim_and_bright_spots_are_each_outlined_at_half_their_own_height():
    case = spots()
    assert np.ptp(ndimage.mean(case.pixels, case.instances, range(1, 37))) > 300
    regions = ndimage.label(drawn(Ours, case))[0]
    for number in range(1, 37):
        true = case.instances == number
        assert np.sum(regions == np.median(regions[true])) == pytest.approx(true.sum(), rel=0.05)


def test_multiplying_an_image_changes_nothing_that_is_found_in_it():
    case = vessels(side=256)
    classifier = taught(case)
    found = [
        applied(Ours, classifier, case._replace(pixels=case.pixels * gain)) for gain in (1.0, 3.0)
    ]
    assert found[0].any()
    assert np.mean(found[0] != found[1]) < 1e-4


@pytest.mark.parametrize("options", [*KINDS, {"brightness": (30, 60)}, {"brightness": (60, 1000)}])
def test_an_empty_field_has_no_objects_at_any_exposure(options):
    classifier = taught(spots(**options))
    for exposure in EXPOSURES:
        assert not applied(Ours, classifier, spots(exposure, 1, brightness=(0, 0))).any()


def test_a_crowded_field_teaches_the_area_of_a_lone_spot():
    full, empty = spots(seed=1), spots(seed=1, brightness=(0, 0))
    corner = np.max(np.indices(full.truth.shape), axis=0) < 48
    lone = full._replace(pixels=np.where(corner, full.pixels, empty.pixels))
    found = applied(Ours, taught(spots()), lone)
    assert found.sum() == pytest.approx(full.truth[corner].sum(), rel=0.05)


def test_a_minor_phase_of_small_grains_keeps_its_share():
    rows, columns = np.indices((256, 256))
    truth = np.int16(np.hypot(rows % 128 - 64, columns % 128 - 64) < 40)
    truth[(np.hypot(rows % 32 - 16, columns % 32 - 16) < 3.5) & (abs(rows % 128 - 64) > 44)] = 2
    pixels = ndimage.gaussian_filter(np.array([150.0, 60, 110])[truth], 0.8)
    pixels += np.random.default_rng(0).normal(0, 6, truth.shape)
    labels = drawn(Ours, Case(pixels, truth, generated_strokes(truth, 5)))
    assert np.mean(truth == 2) < 0.02
    assert np.sum(labels == 2) == pytest.approx(np.sum(truth == 2), rel=0.1)


@pytest.mark.parametrize(("brush", "lead"), [(0, 0.05), (3, 0)])
def test_faint_lines_in_an_uneven_round_field_are_found_better_than_by_a_forest(brush, lead):
    case = vessels(brush=brush, side=320)
    assert set(np.unique(case.strokes)) == {BACKGROUND, 0, 1}
    ours, forest = (jaccard(drawn(make, case), case.truth) for make in (Ours, Forest))
    assert ours > forest + lead
