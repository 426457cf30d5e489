"""Asking for the real size of a line or a pixel, and for a stack's spacing and frame interval."""

import math
from collections.abc import Sequence
from enum import IntEnum

from PySide6.QtWidgets import QCheckBox, QComboBox, QCompleter, QDialogButtonBox, QWidget

from scribblecut.core.errors import InputError
from scribblecut.core.image.calibration import Calibration
from scribblecut.core.image.pixel_size import PixelSize
from scribblecut.core.image.units import MICRON, SECONDS, converted
from scribblecut.core.project.open_image import OpenImage

from ..canvas.viewport import Point
from ..panels.controls import row, text_label, tipped
from ..panels.number_field import OptionalNumberField
from .form import Form

_LENGTH_UNITS = ("Å", "nm", MICRON, "mm", "cm", "m", "in")
_TIME_UNITS = ("ms", "s", "min", "h")
_LARGEST = 1e9


class Scope(IntEnum):
    """Which images get a pixel size. Each step is one more box that the user has ticked."""

    IMAGE = 0
    UNCALIBRATED_IMAGES = 1
    ALL_IMAGES = 2


Answer = tuple[Calibration, Scope] | None  # None is Cancel


def ask_scale(parent: QWidget, image: OpenImage, start: Point, end: Point) -> Answer:
    """Ask for the real length of the line between two points of `image`."""
    pixels = math.dist(start, end)
    form = Form(parent, "Set Scale", f"The line is {pixels:.1f} pixels long.", "Set scale")
    return _ScaleFields(form, image, "Real length", pixels).ask()


def ask_pixel_size(parent: QWidget, image: OpenImage) -> Answer:
    return _ScaleFields(Form(parent, "Pixel Size", "", "Set size"), image, "One pixel is", 1).ask()


class _AmountRow:
    """A row of a form with a number, which may be left empty, and its unit."""

    def __init__(self, form: Form, name: str, tip: str, units: Sequence[str], unit: str) -> None:
        self.number = tipped(OptionalNumberField(_LARGEST), tip)
        self.number.setAccessibleName(name)
        self.units = tipped(QComboBox(editable=True, minimumContentsLength=5), "The number’s unit")
        self.units.setCompleter(QCompleter(self.units))  # the usual one turns "m" into "mm"
        self.units.addItems(units)
        self.units.setCurrentText(unit)
        self.row = row(self.number, self.units)
        form.fields.addRow(name, self.row)

    def show(self, value: float | None, stated: float | None = None) -> None:
        """Fill in the `value` in use, unless it is just what the file has `stated`."""
        hint = f"{stated:.6g} {self.unit} in the file" if stated else "not known"
        self.number.lineEdit().setPlaceholderText(hint)
        self.number.setValue(value if value and value != stated else 0)

    @property
    def unit(self) -> str:
        return self.units.currentText().strip() or "unit"

    def read(self) -> float | None:
        """Return the number as it is typed so far, or None for none. A fault raises InputError."""
        if fault := self.number.fault(self.number.text()):
            raise InputError(fault)
        return self.number.valueFromText(self.number.text()) or None


class _ScaleFields:
    """The fields of both dialogs. The first, called `name`, is the real length of some `pixels`."""

    def __init__(self, form: Form, image: OpenImage, name: str, pixels: float) -> None:
        self._form, self._pixels, picture = form, pixels, image.shown.picture
        self._old, spacing, interval = image.calibration
        self._stated = Calibration.of(picture)
        unit = self._old.unit if self._old else "mm"
        self._length = _AmountRow(form, name, "In the real world", _LENGTH_UNITS, unit)
        self._length.show(float(f"{pixels * self._old.width:.6g}") if self._old else None)
        self._first_shown = self._length.read(), unit
        self._spacing = _AmountRow(
            form, "Slice spacing", "From slice to slice", _LENGTH_UNITS, unit
        )
        self._spacing.show(spacing, Calibration(self._old).over(self._stated).slice_spacing)
        self._interval = _AmountRow(form, "Frame interval", "From frame to frame", _TIME_UNITS, "s")
        self._interval.show(interval, picture.frame_interval)
        axes = {axis for axis, _ in picture.axes}
        form.fields.setRowVisible(self._spacing.row, bool(axes - {"T"}))
        form.fields.setRowVisible(self._interval.row, bool(axes - {"Z"}))
        self._whole = tipped(
            QCheckBox("For every image in this folder, where its file states none"),
            "Unless you have given one a scale of its own",
        )
        self._overrule = tipped(
            QCheckBox("Overrule the sizes that files state, too"),
            "Calibrated files, as from a microscope, are then measured with this size",
        )
        self._whole.setEnabled(picture.path is not None)
        self._message = text_label(wrap=True)
        for part in (self._whole, self._overrule, self._message):
            form.fields.addRow(part)
        self._overrule.hide()
        self._whole.toggled.connect(self._overrule.setVisible)
        for box in (self._whole, self._overrule):
            box.toggled.connect(self._check)
        for amount in (self._length, self._spacing, self._interval):
            amount.number.lineEdit().textChanged.connect(self._check)
            amount.number.refused.connect(self._message.setText)
            amount.units.currentTextChanged.connect(self._check)
        self._length.units.currentTextChanged.connect(self._follow_unit)

    def ask(self) -> Answer:
        self._length.number.setFocus()
        self._length.number.selectAll()
        return (self._values(), self._scope) if self._form.ask() else None

    @property
    def _scope(self) -> Scope:
        return Scope(self._whole.isChecked() * (1 + self._overrule.isChecked()))

    def _values(self) -> Calibration:
        """Return what the fields say, or raise InputError with the reason why it cannot be used."""
        length, spacing, interval = self._length.read(), self._spacing.read(), self._interval.read()
        unit, size = self._length.unit, self._old  # which need not be square
        if (length, unit) != self._first_shown:
            size = PixelSize(length / self._pixels, length / self._pixels, unit) if length else None
        if size is None and (spacing or self._scope == Scope.ALL_IMAGES):
            raise InputError("Type the size of a pixel too.")
        if spacing and not (spacing := converted(spacing, self._spacing.unit, unit)):
            raise InputError(f"The slice spacing cannot be converted to “{unit}”.")
        if interval and not (interval := converted(interval, self._interval.unit, "s", SECONDS)):
            raise InputError(f"“{self._interval.unit}” is no unit of time. Use ms, s, min or h.")
        return Calibration(size, spacing, interval)

    def _follow_unit(self, unit: str) -> None:
        """Offer the pixel's unit for a spacing that has yet to be typed."""
        if not self._spacing.number.text():
            self._spacing.units.setCurrentText(unit)

    def _check(self) -> None:
        accept = self._form.buttons.button(QDialogButtonBox.StandardButton.Ok)
        try:
            spacing = self._values().over(self._stated).slice_spacing
        except InputError as error:
            accept.setEnabled(False)
            self._message.setText(str(error))
        else:
            accept.setEnabled(True)
            is_lost = self._stated.slice_spacing and not spacing
            lost = (
                f"The file’s slice spacing cannot be converted to “{self._length.unit}”. "
                "Type the spacing too, or there will be no volumes."
            )
            self._message.setText(lost if is_lost else "")
