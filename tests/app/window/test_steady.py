import numpy as np

from scribblecut.app.window.background.steady import Anchor
from scribblecut.core.masks.runs import Runs

SHAPE = 400, 400


def block(*slices):
    picture = np.zeros(SHAPE, int)
    picture[slices] = 1
    return picture


def steadied(old, refined, new, painted=None):
    anchor = Anchor(Runs.from_dense(old), Runs.from_dense(refined))
    painted = Runs.empty(SHAPE) if painted is None else Runs.from_dense(painted)
    return anchor.steady(Runs.from_dense(new), painted).dense()


def test_growing_on_one_side_leaves_no_crack_there_and_keeps_the_other_side_refined():
    rows = slice(100, 200)
    old, refined, new = (block(rows, slice(*ends)) for ends in ((50, 150), (52, 148), (50, 250)))
    assert np.array_equal(steadied(old, refined, new), block(rows, slice(52, 250)))


def test_a_large_refined_part_stays_beside_a_change_but_yields_to_paint():
    columns = slice(50, 150)
    old, refined = block(slice(100, 200), columns), block(slice(100, 300), columns)
    beside, paint = block(slice(200, 300), slice(150, 170)), block(slice(250, 260), slice(60, 70))
    assert np.array_equal(steadied(old, refined, old + beside, paint), refined + beside - paint)
