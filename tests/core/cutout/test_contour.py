import numpy as np
import pytest
from scipy import ndimage

from scribblecut.core.cutout import contour as module
from scribblecut.core.cutout.contour import contours
from scribblecut.core.masks.runs import Runs


@pytest.mark.parametrize("share", [0.1, 0.5, 0.9, 1])
def test_every_side_between_the_mask_and_the_rest_is_one_point_of_a_ring(share, monkeypatch):
    monkeypatch.setattr(module, "_BATCH", 50)
    mask = np.random.default_rng(0).random((23, 31)) < share
    padded, found = np.pad(mask, 1), list(contours(Runs.from_dense(mask)))
    points = np.concatenate([contour.points for contour in found])
    assert len(set(points)) == len(points) == sum(np.diff(padded, axis=n).sum() for n in (0, 1))
    for contour in found:
        assert np.abs(contour.points[contour.after] - contour.points).max() <= 1
        for sign, expected in ((-1, True), (1, False)):
            place = contour.points + sign * contour.axes / 2 + (1 + 1j)
            assert (padded[place.imag.astype(int), place.real.astype(int)] == expected).all()


def test_the_spline_solves_its_least_squares_problem():
    rng = np.random.default_rng(1)
    (contour,) = contours(
        Runs.from_dense(ndimage.gaussian_filter(rng.normal(size=(20, 20)), 1) > 0)
    )
    weights, stiffness = rng.uniform(0.5, 5, (2, len(contour.points)))
    same = np.eye(len(weights))
    second = same[contour.after] + same[contour.before] - 2 * same
    matrix = np.diag(weights) + second.T @ np.diag(stiffness) @ second
    expected = np.linalg.solve(matrix, weights * contour.points)
    assert contour.spline(contour.points, weights, stiffness) == pytest.approx(expected)
