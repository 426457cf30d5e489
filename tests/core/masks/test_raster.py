import numpy as np
import pytest
from skimage.measure import label, points_in_poly

from scribblecut.core import BACKGROUND
from scribblecut.core.masks.components import Parts
from scribblecut.core.masks.raster import rasterise
from scribblecut.core.masks.runs import Runs
from scribblecut.core.masks.stroke import Stroke, StrokeKind

SHAPE = 37, 53
CENTRES = np.indices(SHAPE)[::-1].reshape(2, -1).T + 0.5


def random_path(rng):
    return tuple(map(tuple, rng.uniform(-10, 60, (rng.integers(1, 7), 2))))


def within(path, radius):
    points, near = np.array(path), np.zeros(len(CENTRES), bool)
    for a, b in zip(points, [*points[1:], points[-1]], strict=True):
        along = ((CENTRES - a) @ (b - a) / max((b - a) @ (b - a), 1e-12)).clip(0, 1)
        near |= np.linalg.norm(CENTRES - a - along[:, None] * (b - a), axis=1) <= radius
    return near.reshape(SHAPE)


@pytest.mark.parametrize("seed", range(20))
def test_strokes_paint_and_erase_in_order_the_pixels_within_their_radius(seed):
    rng = np.random.default_rng(seed)
    strokes, expected = (), np.zeros(SHAPE, int)
    for value in rng.choice([BACKGROUND, 0, 1, 2], 7).tolist():
        stroke = Stroke(
            value,
            rng.uniform(1, 9),
            random_path(rng),
            StrokeKind.BRUSH if value else StrokeKind.ERASER,
        )
        strokes += (stroke,)
        expected[within(stroke.points, stroke.radius)] = value
        assert np.array_equal(rasterise(strokes, SHAPE)[0].dense(), expected)


@pytest.mark.parametrize("seed", range(20))
def test_a_lasso_sets_the_pixels_inside_it_and_gives_the_solver_nothing(seed):
    path = tuple(map(tuple, np.random.default_rng(seed).uniform(-10, 60, (6, 2))))
    marks, exact = rasterise((Stroke(3, 1, path, StrokeKind.LASSO),), SHAPE)
    assert not marks
    assert np.array_equal(exact.dense(), 3 * points_in_poly(CENTRES, path).reshape(SHAPE))


def test_the_finest_dab_marks_a_pixel():
    assert rasterise((Stroke(1, 0.1, ((5.0, 5.0),)),), SHAPE)[0]


@pytest.mark.parametrize("seed", range(5))
def test_parts_are_scikit_images_connected_regions(seed):
    picture = np.random.default_rng(seed).choice([0, 0, 1, -1], SHAPE)
    parts, expected = Parts(Runs.from_dense(picture)), label(picture, connectivity=2)
    assert parts.area.tolist() == np.bincount(expected.ravel())[1:].tolist()
    assert parts.box(np.arange(len(parts.area)) == 3) == Runs.from_dense(expected == 4).box
