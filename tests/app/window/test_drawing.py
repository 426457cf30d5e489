import shutil
import threading

import numpy as np
import pytest
from PIL import Image
from PySide6.QtCore import QEvent
from PySide6.QtGui import QInputDevice, QPointingDevice, QTabletEvent
from PySide6.QtWidgets import QApplication

from scribblecut.core import BACKGROUND, Document, Segmenter
from scribblecut.core.errors import Cancelled
from scribblecut.core.masks.stroke import StrokeKind
from tests import scenes
from tests.app.window.driver import LEFT, NO_BUTTON, NO_KEYS, RIGHT, wait_until


def api_mask(photo, page, **settings):
    """The same strokes through `Document`, on a copy that has no saved work."""
    document = Document.open(shutil.copy(photo, photo.with_name("copy.png")))
    document.configure(0, settings)
    for stroke in page.strokes:
        document.draw(stroke.points, stroke.label, stroke.radius)
    return document.mask()


def test_drawing_sliding_undoing_and_exporting_match_the_api(user, photo, truth, tmp_path):
    user.open(photo)
    untinted = user.colour_at((60, 100))
    user.press((45, 80))
    user.move((75, 80))
    wait_until(lambda: user.canvas.frame.scene.mask)
    assert user.colour_at((60, 100)) != untinted
    assert user.editor.image.document.history.dragging
    user.release((75, 80))
    user.draw((120, 20), (120, 140), button=RIGHT)
    before = user.mask
    assert scenes.overlap(before, truth * (truth == 1)) > 0.9

    settings = {}
    for name, control in user.window.sidebar.parameters.sliders.items():
        default = control.value
        control.slider.setSliderDown(True)
        for position in (10, 60, 180):
            control.slider.setValue(position)
        control.slider.setSliderDown(False)
        settings[name] = control.value
        assert control.value != default
        assert np.array_equal(user.mask, api_mask(photo, user.page, **settings))

    user.draw((160, 80), (180, 80))
    user.key("Ctrl+Z")
    user.export("export_mask", tmp_path / "mask.png")
    user.settle()
    exported = np.asarray(Image.open(tmp_path / "mask.png"))
    assert np.array_equal(exported, api_mask(photo, user.page, **settings) * 255)
    for _ in settings:  # each slider's drag was one step
        user.key("Ctrl+Z")
    assert np.array_equal(user.mask, before)


def test_the_sliders_show_and_move_the_chosen_object_alone(drawn):
    beta = drawn.window.sidebar.parameters.sliders["beta"]
    drawn.key("N")
    drawn.draw((165, 80), (175, 80))
    before = drawn.mask
    beta.field.setValue(0)
    assert np.array_equal(drawn.mask == 1, before == 1)
    assert (drawn.mask == 2).sum() < (before == 2).sum() / 2
    shown = []
    for keys in ("1", "2", "N"):
        drawn.key(keys)
        shown.append(beta.value)
    assert shown == [3, 0, 0]


def test_reset_returns_a_slider_to_its_default(drawn):
    settings, control = drawn.page.settings, drawn.window.sidebar.parameters.sliders["gamma"]
    control.field.setValue(0.125)
    assert drawn.page.settings.gamma == 0.125
    control.reset.click()
    assert drawn.page.settings == settings


def test_each_method_is_the_apis_and_offers_only_its_own_sliders(drawn, photo):
    drawn.draw((120, 20), (120, 140), button=RIGHT)
    for method, offered in (("ncut", ["k"]), ("kernel-cut", ["gamma", "k"])):
        drawn.do(f"method:{method}")
        assert np.array_equal(drawn.mask, api_mask(photo, drawn.page, method=method))
        sliders = drawn.window.sidebar.parameters.sliders
        assert [name for name in sliders if sliders[name].isVisible()] == offered


def test_an_export_waits_for_its_own_strokes_after_the_user_moved_on(drawn, photo, tmp_path):
    drawn.draw((160, 80), (180, 80))
    asked_for = drawn.page
    assert not asked_for.solved
    drawn.export("export_mask", tmp_path / "mask.png")
    drawn.do("clear")
    drawn.do("sample")
    drawn.close()
    exported = np.asarray(Image.open(tmp_path / "mask.png"))
    assert np.array_equal(exported, api_mask(photo, asked_for) * 255)


def test_an_erased_stroke_is_as_if_never_drawn(drawn):
    before = drawn.mask
    drawn.draw((160, 80), (180, 80))
    assert not np.array_equal(drawn.mask, before)
    drawn.key("E")
    drawn.window.tools.set_size(30)
    drawn.draw((160, 80), (180, 80))
    assert np.array_equal(drawn.mask, before)


def test_escape_cancels_the_stroke_for_the_rest_of_the_drag(drawn):
    before = drawn.work
    drawn.press((160, 80))
    drawn.move((170, 80))
    drawn.key("Esc")
    drawn.move((180, 80))
    drawn.release((180, 80))
    assert drawn.work == before
    drawn.settle()
    assert drawn.canvas.frame.scene.mask == before.pages[0].labels


def test_keys_choose_what_each_button_paints(drawn):
    for keys, button, label in (
        ("X", LEFT, BACKGROUND),
        ("", RIGHT, 1),
        ("3", LEFT, 3),
        ("", RIGHT, BACKGROUND),
        ("0", LEFT, BACKGROUND),
    ):
        drawn.key(keys)
        drawn.draw((200, 20), button=button)
        assert drawn.page.strokes[-1].label == label
    sizes = []
    for keys in ("]", ".", "[", ","):
        drawn.key(keys)
        sizes.append(drawn.window.tools.size)
    assert sizes[0] < sizes[1] > sizes[2] > sizes[3]


@pytest.mark.parametrize(
    ("end", "tool"), [("Pen", StrokeKind.BRUSH), ("Eraser", StrokeKind.ERASER)]
)
def test_a_pen_paints_and_its_other_end_erases(drawn, end, tool):
    kind, position = QPointingDevice.PointerType[end], QInputDevice.Capability.Position
    pen = QPointingDevice("pen", 7, QInputDevice.DeviceType.Stylus, kind, position, 1, 3)
    for step, x, button, held in (
        (QEvent.Type.TabletPress, 160, LEFT, LEFT),
        (QEvent.Type.TabletMove, 170.25, NO_BUTTON, LEFT),
        (QEvent.Type.TabletRelease, 180, LEFT, NO_BUTTON),
    ):
        at = drawn.canvas.to_widget((x, 80))
        event = QTabletEvent(step, pen, at, at, 0.5, 0, 0, 0, 0, 0, NO_KEYS, button, held)
        QApplication.sendEvent(drawn.canvas, event)
        assert event.isAccepted()
    _, stroke = drawn.page.strokes
    assert (stroke.tool, stroke.points) == (tool, ((160, 80), (170.25, 80), (180, 80)))


def test_the_lasso_and_the_exact_brush_change_only_their_own_pixels(drawn):
    expected = drawn.mask
    drawn.key("L")
    drawn.draw((110, 10), (130, 10), (130, 30), (110, 30))
    expected[10:30, 110:130] = 1
    drawn.key("P")
    drawn.window.tools.set_size(1)
    drawn.draw((60.9, 95.1), button=RIGHT)
    expected[95, 60] = 0
    assert np.array_equal(drawn.mask, expected)


def test_a_locked_object_keeps_its_pixels_and_a_hidden_one_is_still_exported(drawn):
    drawn.draw((60, 70), (60, 90))
    drawn.key("K")  # before the mask is finished
    first = drawn.mask == 1
    assert drawn.work.info(1).locked
    drawn.draw((200, 20))
    assert "locked" in drawn.notices
    drawn.key("N")
    drawn.draw((50, 80), (180, 80))
    assert np.array_equal(drawn.mask == 1, first)
    tinted = drawn.colour_at((170, 100))
    drawn.key("H")
    assert drawn.colour_at((170, 100)) != tinted
    assert drawn.mask[100, 170] == 2
    drawn.key("Del")
    assert np.array_equal(drawn.mask, first)


def test_a_failure_in_the_solver_is_a_message_and_drawing_goes_on(drawn, monkeypatch, tmp_path):
    with monkeypatch.context() as broken:
        broken.setattr(Segmenter, "edit", lambda *_, **__: 1 / 0)
        drawn.draw((160, 80), (180, 80))
        drawn.export("export_mask", tmp_path / "mask.png")
        drawn.settle()
        assert "ZeroDivisionError" in drawn.notices
        assert not (tmp_path / "mask.png").exists()
    drawn.draw((170, 70))
    assert drawn.mask[80, 170] == 1


def test_a_slow_refinement_yields_to_the_next_preview(drawn, monkeypatch):
    started, edit = threading.Event(), Segmenter.edit

    def endless(*arguments, refined, cancelled, **options):
        if not refined:
            return edit(*arguments, refined=False, **options)
        started.set()
        while not cancelled():
            threading.Event().wait(0.001)
        raise Cancelled

    with monkeypatch.context() as slow:
        slow.setattr(Segmenter, "edit", endless)
        drawn.draw((200, 20))
        wait_until(started.is_set)
        drawn.press((170, 80))
        wait_until(lambda: drawn.canvas.frame.scene.mask.dense()[80, 170], 20)
    drawn.release((170, 80))


def test_a_refined_edge_stays_while_another_object_is_drawn(drawn, monkeypatch):
    refined = drawn.mask == 1
    monkeypatch.setattr("scribblecut.core.project.solver_thread._REST_SECONDS", 60)
    drawn.key("2")
    drawn.press((170, 80))
    wait_until(lambda: 2 in drawn.editor.masks)
    assert not drawn.page.solved
    assert np.array_equal(drawn.editor.masks.picture.dense() == 1, refined)
    drawn.release((170, 80))
