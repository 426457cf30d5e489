"""One gesture for each object."""

import numpy as np
import pytest

from scribblecut.core import Document
from tests import scenes
from tests.app.window.driver import CTRL, RIGHT, SHIFT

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


def box_round(centre):
    return np.subtract(centre, 32), np.add(centre, 32)


def test_each_box_is_a_new_object_and_one_undo_step(user, photo, truth):
    user.open(photo)
    user.key("O")
    user.draw(*box_round(FIRST))
    user.draw(*box_round(SECOND)[::-1])
    for label in (1, 2):
        assert scenes.overlap(user.mask == label, truth == label) > 0.9
    user.key("Ctrl+Z")
    assert (user.listed(), user.mask.max()) == (["Object 1"], 1)
    user.key("Ctrl+Z")
    assert not user.mask.any()
    assert not user.window.commands["undo"].isEnabled()


def test_a_box_fills_the_empty_object_that_is_selected(drawn, truth):
    drawn.key("O")
    drawn.key("7")
    drawn.draw(*box_round(SECOND))
    assert scenes.overlap(drawn.mask == 7, truth == 2) > 0.9


@pytest.mark.parametrize("corners", [[SECOND], box_round(SECOND)], ids=["click", "box"])
def test_the_box_tool_takes_a_thing_out_of_the_object_that_has_spilt(spilt, truth, corners):
    spilt.key("O")
    spilt.draw(*corners)
    for label in (1, 2):
        assert scenes.overlap(spilt.mask == label, truth == label) > 0.9


def test_with_the_box_tool_shift_adds_and_the_right_button_removes(drawn, truth):
    drawn.key("O")
    drawn.draw((160, 80), (180, 80), keys=SHIFT)
    assert scenes.overlap(drawn.mask == 1, truth > 0) > 0.9
    drawn.draw((45, 90), (75, 90), button=RIGHT)
    assert not drawn.mask[90, 60]
    assert drawn.listed() == ["Object 1"]


def test_a_box_that_is_cancelled_flat_or_off_the_image_makes_nothing(drawn):
    work = drawn.work
    drawn.key("O")
    drawn.press((130, 40))
    drawn.move((210, 120))
    drawn.key("Esc")
    drawn.release((210, 120))
    for corners in [(-3, 80)], [(-30, 10), (-2, 90)], [(130, 80), (210, 80)]:
        drawn.draw(*corners)
    assert (drawn.work, drawn.window.tools.selected) == (work, [1])


def test_a_box_among_examples_makes_an_object_and_no_example(drawn):
    drawn.do("everywhere")
    examples = drawn.page.classification.strokes
    drawn.key("O")
    drawn.draw((100, 10), (130, 40))
    drawn.settle()
    assert drawn.page.classification.strokes == examples
    assert drawn.page.masks[drawn.window.tools.object].box.top >= 10


def test_keys_step_one_object_smaller_and_larger_and_undo_takes_each_back(drawn):
    def area():
        return np.count_nonzero(drawn.mask)

    whole, beta = area(), drawn.page.settings.must_link_weight
    drawn.key("-")
    part = area()
    assert part < 0.9 * whole
    assert drawn.window.sidebar.parameters.sliders["beta"].value < beta
    assert drawn.page.settings.must_link_weight == beta  # that of new objects
    drawn.key("=")
    assert area() > 1.1 * part
    drawn.key("Ctrl+Z")
    assert area() == part
    drawn.key("Ctrl+Z")
    assert area() == whole


def test_quick_presses_all_count_and_the_last_mask_is_named_as_such(user, photo):
    user.open(photo)
    user.draw((45, 80), (75, 80))
    for _ in range(8):
        user.key("-")
    user.settle()
    assert "Object 1 has no smaller mask" in user.notices
    assert user.mask[80, 60] == 1
