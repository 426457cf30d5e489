import numpy as np
import pytest

from scribblecut.core.masks.objects import PageMasks, after, changed, difference, flatten, split
from scribblecut.core.masks.runs import Runs

SHAPE = 13, 17


@pytest.mark.parametrize("seed", range(5))
def test_an_effect_leads_from_one_label_picture_to_another_and_back(seed):
    first, second = np.random.default_rng(seed).integers(0, 4, (2, *SHAPE)) * [[[1]], [[2]]]
    old, new = split(Runs.from_dense(first)), split(Runs.from_dense(second))
    effect = difference(old, new)
    assert np.array_equal(flatten(after(old, effect), SHAPE).dense(), second)
    assert np.array_equal(changed(new[2], effect[2], undo=True).dense(), first == 2)


@pytest.mark.parametrize("count", [0, 1, 2, 7])
def test_the_later_object_shows_where_objects_overlap(count):
    shares = np.linspace(0.99, 0.3, count)[:, None, None]  # long runs behind, and short in front
    inside = np.random.default_rng(count).random((count, *SHAPE)) < shares
    masks = {n + 1: Runs.from_dense(mask) for n, mask in enumerate(inside)}
    wanted = np.zeros(SHAPE, int)
    for n in range(count):
        wanted[inside[n]] = n + 1
    assert np.array_equal(flatten(masks, SHAPE).dense(), wanted)
    for (row, column), top in np.ndenumerate(wanted):
        found = PageMasks.of(masks, SHAPE).at((column + 0.5, row + 0.5))
        assert set(found) == set(np.flatnonzero(inside[:, row, column]) + 1)
        assert [*found, 0][0] == top
