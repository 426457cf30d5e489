import numpy as np

from scribblecut.core.find.deciding import decide

APART = np.eye(12, dtype=bool)


def two_groups():
    """Six candidates like an example, six like a deleted one, and then those two."""
    points = np.repeat([[0.0], [3.0], [0.0], [3.0]], [6, 6, 1, 1], axis=0).astype(np.float32)
    return points, np.repeat([[1.0], [-1.0]], 6, axis=0), np.array([1, 0])


def test_a_doubtful_candidate_follows_those_that_it_is_like():
    points, odds, known = two_groups()
    odds[0], odds[6] = -0.1, 0.1
    assert decide(points, odds, APART, known).tolist() == [1] * 6 + [0] * 6


def test_a_candidate_that_is_like_no_other_follows_its_odds():
    points, odds, known = two_groups()
    points[0], points[6], odds[0], odds[6] = 10, 20, -1, 1
    assert decide(points, odds, APART, known).tolist() == [0] + [1] * 6 + [0] * 5
