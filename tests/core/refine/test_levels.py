import numpy as np
import pytest
from scipy import ndimage

from scribblecut.core.errors import Cancelled
from scribblecut.core.graph.views import Views
from scribblecut.core.masks.runs import Runs
from scribblecut.core.refine import levels
from scribblecut.core.refine.band import list_band, near_boundaries
from tests import scenes


def test_the_band_holds_every_pixel_near_a_boundary_with_its_distance():
    labels = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(60, 70)), 6) > 0
    depth = sum(ndimage.distance_transform_cdt(side, "taxicab") for side in (labels, ~labels)) - 1
    runs = Runs.from_dense(labels)
    band = list_band(runs, near_boundaries(runs, 4), 4)
    assert np.isin(np.flatnonzero(depth < 4), band.flat).all()
    assert np.array_equal(band.depth, np.minimum(depth, 4).ravel()[band.flat])
    assert (band.rival != band.label)[band.depth < 4].all()


@pytest.mark.parametrize("strip", [700, 24_000])
def test_a_coarse_shifted_outline_finds_the_true_one_without_seams(monkeypatch, strip):
    monkeypatch.setattr(levels, "_STRIP", strip)
    truth, _ = scenes.blob((401, 603))
    coarse = Runs.from_dense(np.roll(truth, 6, axis=1)[::4, ::4])
    views = Views(scenes.render(truth))
    refined = levels.refine(views, coarse, 2, Runs.empty(truth.shape), lambda: False)
    assert scenes.overlap(refined.dense(), truth) > 0.99


def test_refinement_can_be_cancelled():
    truth, strokes = map(Runs.from_dense, scenes.blob((90, 120)))
    with pytest.raises(Cancelled):
        levels.refine(Views(scenes.render(truth.dense())), truth, 0, strokes, lambda: True)
