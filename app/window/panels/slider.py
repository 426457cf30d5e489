"""A labelled slider with a number that can be typed, and a reset."""

import math

import numpy as np
from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtWidgets import (
    QAbstractSpinBox,
    QGridLayout,
    QLabel,
    QSlider,
    QToolButton,
    QWidget,
)

from scribblecut.core.settings import Range

from ..icons import icon
from .number_field import NumberField

STEPS = 200
_FEWEST_VALUES = 50  # along a linear slider; one that has fewer whole numbers takes fractions
_ZERO_DECADES = 1.5  # how far below its default a slider that starts at 0 stays logarithmic


class Scale:
    """Converts between a slider's travel, from 0 to 1, and its value."""

    def __init__(self, span: Range, *, logarithmic: bool) -> None:
        self.span = span
        self._logarithmic = logarithmic
        self._shift = 0.0 if span.low > 0 else (span.default or span.high / 10) / 10**_ZERO_DECADES

    def value(self, travel: float) -> float:
        """Return the value at a place, rounded to about the digits that one step changes."""
        low, high = self.span.low, self.span.high
        if not self._logarithmic:
            digits = max(math.ceil(math.log10(_FEWEST_VALUES / (high - low))), 0)
            return round(low + travel * (high - low), digits)
        value = (low + self._shift) * self._ratio(high) ** travel - self._shift
        return min(max(float(f"{value:.2g}"), low), high)

    def travel(self, value: float) -> float:
        low, high = self.span.low, self.span.high
        value = min(max(value, low), high)
        if not self._logarithmic:
            return (value - low) / (high - low)
        return math.log(self._ratio(value), self._ratio(high))

    def _ratio(self, value: float) -> float:
        return (value + self._shift) / (self.span.low + self._shift)


class Stops:
    """A scale that has only the given rising values, evenly spaced along the slider."""

    def __init__(self, span: Range, values: tuple[float, ...]) -> None:
        self.span, self._values = span, values

    def value(self, travel: float) -> float:
        return self._values[round(travel * (len(self._values) - 1))]

    def travel(self, value: float) -> float:
        return float(np.interp(value, self._values, np.linspace(0, 1, len(self._values))))


class LabelledSlider(QWidget):
    """A slider with a name, a number field and a reset.

    `changed` is sent only for the user's changes, and `pressed` and `released` bracket a drag.
    `typed` is the range of numbers that can be typed, where that is wider than the slider's.
    With `stops` the slider gives only those values, while any other can still be typed.
    """

    changed = Signal(float)
    pressed = Signal()
    released = Signal()
    refused = Signal(str)

    def __init__(
        self,
        name: str,
        tip: str,
        span: Range,
        *,
        logarithmic: bool = False,
        typed: tuple[float, ...] = (),
        stops: tuple[float, ...] = (),
    ) -> None:
        super().__init__()
        self._logarithmic, self._typed, self._stops = logarithmic, typed, stops
        self.value = span.default
        self.slider = QSlider(Qt.Orientation.Horizontal)
        self.slider.setMaximum(STEPS)
        self.slider.setPageStep(STEPS // 10)
        self.field = NumberField()
        self.field.setButtonSymbols(QAbstractSpinBox.ButtonSymbols.NoButtons)
        self.field.setAlignment(Qt.AlignmentFlag.AlignRight)
        self.field.setFixedWidth(self.fontMetrics().horizontalAdvance("0") * 7 + 12)
        self.reset = QToolButton()
        self.reset.setObjectName("small")
        self.reset.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        policy = self.reset.sizePolicy()
        policy.setRetainSizeWhenHidden(True)
        self.reset.setSizePolicy(policy)
        self.slider.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.slider.setSingleStep(STEPS // (len(stops) - 1 if stops else 50))
        self.label = QLabel(name)
        for part in (self.label, self.slider, self.field):
            part.setToolTip(f"<p>{tip}</p>")  # rich text wraps
            part.setAccessibleName(name)

        grid = QGridLayout(self)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setSpacing(2)
        grid.addWidget(self.label, 0, 0)
        grid.addWidget(self.field, 0, 1)
        grid.addWidget(self.reset, 0, 2)
        grid.addWidget(self.slider, 1, 0, 1, 3)

        self.set_span(span)
        self.slider.valueChanged.connect(self._slide)
        self.slider.sliderPressed.connect(self.pressed)
        self.slider.sliderReleased.connect(self.released)
        self.field.valueChanged.connect(self._choose)
        self.field.refused.connect(lambda why: self.refused.emit(f"{name} is unchanged: {why}"))
        self.reset.clicked.connect(self._reset)

    def set_span(self, span: Range) -> None:
        stops, logarithmic = self._stops, self._logarithmic
        self._scale = Stops(span, stops) if stops else Scale(span, logarithmic=logarithmic)
        self.reset.setToolTip(f"Reset to {span.default:g}")
        self.set_value(self.value)

    def set_value(self, value: float) -> None:
        typing = value == self.value and self.field.is_being_typed_in
        self.value = value
        with QSignalBlocker(self.slider), QSignalBlocker(self.field):
            if not self.slider.isSliderDown():
                self.slider.setValue(round(self._scale.travel(value) * STEPS))
            if not typing:  # or the rest of the number would be added to the old one
                # Saved work may hold a value from beyond the slider's ends.
                ends = self._scale.span.low, self._scale.span.high, value, *self._typed
                self.field.setRange(min(ends), max(ends))
                self.field.setValue(value)
        self.reset.setVisible(value != self._scale.span.default)

    def refresh_icons(self) -> None:
        self.reset.setIcon(icon("reset"))

    def _slide(self, position: int) -> None:
        if (value := self._scale.value(position / STEPS)) != self.value:
            self._choose(value)

    def _reset(self) -> None:
        self._choose(self._scale.span.default)

    def _choose(self, value: float) -> None:
        self.set_value(value)
        self.changed.emit(value)
