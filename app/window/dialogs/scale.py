"""Asking for the real length of a line, or of a pixel."""

import math
from enum import IntEnum

from PySide6.QtWidgets import QCheckBox, QComboBox, QDialogButtonBox, QWidget

from scribblecut.core.image.pixel_size import PixelSize

from ..canvas.viewport import Point
from ..panels.controls import row, text_label, tipped
from ..panels.number_field import NumberField
from .form import Form

_UNITS = ("nm", "µm", "mm", "cm", "m", "in")
_LENGTHS = 1e-6, 1e9


class Scope(IntEnum):
    """Which images get a pixel size. Each step is one more box that the user has ticked."""

    IMAGE = 0
    UNCALIBRATED_IMAGES = 1
    ALL_IMAGES = 2


def ask_scale(
    parent: QWidget, start: Point, end: Point, old: PixelSize | None, *, offer_folder: bool
) -> tuple[PixelSize, Scope] | None:
    pixels = math.dist(start, end)
    form = Form(parent, "Set Scale", f"The line is {pixels:.1f} pixels long.", "Set scale")
    answer = _ask_length(form, "Real length", pixels, old, 10, offer_folder)
    return (PixelSize.from_line(start, end, *answer[:2]), answer[2]) if answer else None


def ask_pixel_size(
    parent: QWidget, old: PixelSize | None, *, offer_folder: bool
) -> tuple[PixelSize, Scope] | None:
    form = Form(parent, "Pixel Size", "", "Set size")
    answer = _ask_length(form, "One pixel is", 1, old, 1, offer_folder)
    return (PixelSize(answer[0], *answer[:2]), answer[2]) if answer else None


def _ask_length(
    form: Form, name: str, pixels: float, old: PixelSize | None, default: float, offer_folder: bool
) -> tuple[float, str, Scope] | None:
    length = NumberField()
    length.setToolTip("In the real world")
    length.setRange(*_LENGTHS)
    length.setValue(float(f"{pixels * old.width:.6g}") if old else default)
    unit = tipped(QComboBox(editable=True, minimumContentsLength=5), "The unit of that length")
    unit.addItems(_UNITS)
    unit.setCurrentText(old.unit if old else "mm")
    form.fields.addRow(name, row(length, unit))
    whole = tipped(
        QCheckBox("For every image in this folder whose file states no size"),
        "Unless you have given one a scale of its own",
    )
    overrule = tipped(
        QCheckBox("Overrule the sizes that files state, too"),
        "Calibrated files, as from a microscope, are then measured with this size",
    )
    whole.setEnabled(offer_folder)
    overrule.setEnabled(False)
    whole.toggled.connect(overrule.setEnabled)
    form.fields.addRow(whole)
    form.fields.addRow(overrule)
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
    scope = Scope(whole.isChecked() * (1 + overrule.isChecked()))
    return length.value(), unit.currentText().strip() or "unit", scope
