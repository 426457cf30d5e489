"""Asking for the real length of a line."""

import math

from PySide6.QtWidgets import QComboBox, QDialogButtonBox, QWidget

from scribblecut.core.image.pixel_size import PixelSize

from ..canvas.viewport import Point
from ..panels.controls import row, text_label, tipped
from ..panels.number_field import NumberField
from .form import Form

_UNITS = ("nm", "µm", "mm", "cm", "m", "in")
_LENGTHS = 1e-6, 1e9


def ask_scale(parent: QWidget, start: Point, end: Point, old: PixelSize | None) -> PixelSize | None:
    pixels = math.dist(start, end)
    form = Form(parent, "Set Scale", f"The line is {pixels:.1f} pixels long.", "Set scale")
    length = NumberField()
    length.setToolTip("The line's length in the real world")
    length.setRange(*_LENGTHS)
    length.setValue(float(f"{pixels * old.width:.4g}") if old else 10)
    unit = tipped(QComboBox(editable=True, minimumContentsLength=5), "The unit of that length")
    unit.addItems(_UNITS)
    unit.setCurrentText(old.unit if old else "mm")
    form.fields.addRow("Real length", row(length, unit))
    fault = text_label(wrap=True)
    form.fields.addRow(fault)

    def check(text: str) -> None:
        fault.setText(length.fault(text) if text else "")
        form.buttons.button(QDialogButtonBox.StandardButton.Ok).setEnabled(not length.fault(text))

    def take_back(why: str) -> None:
        check(length.textFromValue(length.value()))
        fault.setText(why)

    length.lineEdit().textEdited.connect(check)
    length.refused.connect(take_back)
    length.setFocus()
    length.selectAll()
    if not form.ask():
        return None
    length.interpretText()
    return PixelSize.from_line(start, end, length.value(), unit.currentText().strip() or "unit")
