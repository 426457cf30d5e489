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


def test_sure_odds_outweigh_likeness():
    points, odds, known = two_groups()
    odds[0] = -5
    assert decide(points, odds, APART, known).tolist() == [0] + [1] * 5 + [0] * 6
