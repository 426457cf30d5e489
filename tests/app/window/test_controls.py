"""Number fields, the wheel, and how long problems stay on show."""

import pytest
from PIL import Image
from PySide6.QtCore import QLocale, QPoint, Qt
from PySide6.QtGui import QInputDevice, QPointingDevice, QWheelEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from scribblecut.app.window.panels import notices
from scribblecut.app.window.panels.number_field import NumberField
from scribblecut.app.window.panels.slider import LabelledSlider
from scribblecut.core.settings import Range
from tests.app.window.driver import NO_BUTTON, NO_KEYS, pause, wait_until
from tests.app.window.test_jobs import in_dialog


def type_in(field, text, then=Qt.Key.Key_Return):
    field.setFocus()
    field.selectAll()
    QTest.keyClicks(field, text)
    if then:
        QTest.keyClick(field, then)


@pytest.fixture
def slider(qtbot):
    made = LabelledSlider("Size", "", Range(3, 0, 2000))
    qtbot.addWidget(made)
    with qtbot.waitActive(made):
        made.show()
    made.refusals = []
    made.refused.connect(made.refusals.append)
    return made


@pytest.mark.parametrize("then", [Qt.Key.Key_Return, Qt.Key.Key_Tab])
@pytest.mark.parametrize(
    ("language", "text", "wanted"),
    [
        *[("en", text, 0.5) for text in ("0.5", "0,5", " .5", "5e-1", "0,500")],
        *[("de", text, 0.5) for text in ("0.5", "0,5")],
        ("en", "0.000000001", 1e-9),
        ("en", "1.250", 1.25),
        *[("en", text, None) for text in ("2001", "-1", "1,250", "1x2", "nan", "1.2.3")],
        ("de", "1.250", None),
    ],
)
def test_a_typed_number_is_taken_as_it_is_or_refused_aloud(slider, language, text, wanted, then):
    slider.field.setLocale(QLocale(language))
    type_in(slider.field, text, then)
    assert slider.value == slider.field.valueFromText(slider.field.text()) == (wanted or 3)
    assert bool(slider.refusals) == (wanted is None)
    assert all(text in refusal for refusal in slider.refusals)


def test_a_fraction_is_refused_where_only_whole_numbers_count(slider):
    slider.field.setDecimals(0)
    type_in(slider.field, "1.5")
    assert slider.value == 3
    assert "whole number" in slider.refusals[0]


def test_a_refresh_does_not_disturb_typing(slider):
    type_in(slider.field, "1", None)
    slider.set_value(3)
    QTest.keyClicks(slider.field, "0\r")
    assert slider.value == 10


def test_ten_can_be_typed_for_beta_and_nonsense_gets_a_notice(drawn):
    beta = drawn.window.sidebar.parameters.sliders["beta"]
    type_in(beta.field, "-4")
    assert "“-4” is not a number" in drawn.notices
    type_in(beta.field, "10")
    drawn.settle()
    assert (beta.value, beta.field.text(), drawn.notices) == (10, "10", "")


def test_the_scale_dialog_stays_open_on_a_length_that_it_cannot_take(drawn):
    seen = []

    def fill(dialog):
        type_in(dialog.findChild(NumberField), "5 mm")
        seen.append(dialog.isVisible())
        type_in(dialog.findChild(NumberField), "0,5", None)

    drawn.key("M")
    in_dialog(fill)
    drawn.draw((20, 20), (120, 20))
    assert seen == [True]
    assert drawn.work.scale.width == pytest.approx(0.005, rel=0.01)


def test_a_wheel_zooms_though_wayland_calls_it_a_touchpad(drawn):
    kind, pointer = QInputDevice.DeviceType.TouchPad, QPointingDevice.PointerType.Finger
    device = QPointingDevice("touchpad", 7, kind, pointer, QInputDevice.Capability.Scroll, 1, 3)
    at, before = drawn.canvas.to_widget((60, 40)), drawn.canvas.viewport.scale
    turn = QPoint(), QPoint(0, 120), NO_BUTTON, NO_KEYS, Qt.ScrollPhase.NoScrollPhase, False
    event = QWheelEvent(at, at, *turn, Qt.MouseEventSource.MouseEventNotSynthesized, device)
    assert event.deviceType() == kind
    QApplication.sendEvent(drawn.canvas, event)
    assert drawn.canvas.viewport.scale > before


@pytest.mark.parametrize("next_step", ["import", "stroke", "open"])
def test_a_failed_import_is_not_on_show_after_the_next_step(drawn, photo, tmp_path, next_step):
    drawn.bring_in("import_mask", tmp_path / "mask.png")
    drawn.settle()
    assert "mask.png" in drawn.notices
    Image.new("L", (240, 160), 255).save(tmp_path / "mask.png")
    if next_step == "import":
        drawn.bring_in("import_mask", tmp_path / "mask.png")
    elif next_step == "stroke":
        drawn.draw((60, 70), (60, 90))
    else:
        drawn.open(tmp_path / "mask.png")
    drawn.settle()
    assert "cannot be read" not in drawn.notices


def test_failures_do_not_pile_up_and_an_exports_waits_to_be_read(drawn, tmp_path, monkeypatch):
    drawn.bring_in("import_mask", tmp_path / "mask.png")
    drawn.settle()
    drawn.export("export_mask", tmp_path / "missing" / "out.png")
    drawn.open(tmp_path / "gone.png")
    drawn.draw((60, 70), (60, 90))
    drawn.settle()
    (left,) = drawn.notices.split(" | ")
    assert "out.png" in left
    monkeypatch.setattr(notices, "_READING_MS", 0)
    drawn.key("F")
    wait_until(lambda: not drawn.notices, 3)


def test_a_table_replaces_the_file_that_the_save_dialog_asked_about(drawn, tmp_path):
    (tmp_path / "tables").mkdir()
    (table := tmp_path / "tables/areas.csv").write_text("mine")
    drawn.export("export_table", table)
    drawn.settle()
    assert table.read_text().startswith("file,object")
    assert list(table.parent.iterdir()) == [table]


def test_escape_drops_a_half_typed_number_and_gives_the_keys_back(drawn):
    slider = drawn.window.sidebar.view.slider
    slider.field.setFocus()
    slider.field.selectAll()
    QTest.keyClicks(slider.field, "7")
    drawn.key("Esc")
    assert drawn.canvas.hasFocus()
    assert (slider.value, slider.field.text(), drawn.notices.count("number")) == (40, "40", 0)


def test_closing_the_table_gives_the_keys_back(drawn):
    drawn.key("Shift+M")
    drawn.window.table.setFocus()
    drawn.key("Shift+M")
    assert drawn.canvas.hasFocus()


def test_the_brush_slider_gives_way_in_a_narrow_window(drawn):
    toolbar = drawn.window.toolbar
    drawn.window.resize(toolbar.sizeHint().width() - 30, 600)
    pause(0.05)
    assert toolbar.widgetForAction(toolbar.actions()[-1]).isVisible()
