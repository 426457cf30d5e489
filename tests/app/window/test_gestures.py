"""One gesture for each object."""

import numpy as np
import pytest

from scribblecut.core import Document
from tests import scenes
from tests.app.window.driver import CTRL, SHIFT

FIRST, SECOND = (60, 80), (170, 80)


@pytest.fixture
def spilt(user, photo, truth):
    """A user whose one object has spilt over both discs."""
    document = Document.open(photo)
    document.set_mask((truth > 0).astype(int))
    document.save()
    user.open(photo)
    return user


def test_ctrl_drag_starts_a_new_object_even_on_another(spilt, truth):
    spilt.draw((160, 80), (180, 80), keys=CTRL)
    assert scenes.overlap(spilt.mask == 2, truth == 2) > 0.9
    assert scenes.overlap(spilt.mask == 1, truth == 1) > 0.9
    assert spilt.page.strokes[-1].points[0] == pytest.approx((160, 80), abs=0.3)
    spilt.key("Ctrl+Z")
    assert np.array_equal(spilt.mask, truth > 0)


def test_shift_drag_adds_to_the_selected_object(drawn, truth):
    drawn.draw((160, 80), (180, 80), keys=SHIFT)
    assert scenes.overlap(drawn.mask == 1, truth > 0) > 0.9


def test_asking_for_a_new_object_changes_no_work_until_it_is_drawn(drawn):
    work = drawn.work
    for _ in range(3):
        drawn.key("N")
    assert (drawn.listed(), drawn.work) == (["Object 1", "Object 2"], work)
    assert "object 2" in drawn.window.status.hint.text()
    drawn.key("Del")
    assert (drawn.listed(), drawn.work) == (["Object 1"], work)
