"""A field for a number, which takes what was typed or else says why not."""

import re

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QKeyEvent, QValidator
from PySide6.QtWidgets import QDoubleSpinBox

_DECIMALS = 100  # so that Qt rounds nothing
_THOUSANDS = re.compile(r"[+-]?[1-9][0-9]{0,2}([.,])[0-9]{3}")


class NumberField(QDoubleSpinBox):
    """A spin box in which any text can be typed.

    Qt's own drops each key that would make the text invalid, so that 10 becomes 1. Here, if the
    text is no number in range, the value stays and `refused` says why.
    """

    entered = Signal()
    refused = Signal(str)

    def __init__(self) -> None:
        super().__init__()
        self.setDecimals(_DECIMALS)
        self.setKeyboardTracking(False)
        self.lineEdit().returnPressed.connect(self.entered)

    @property
    def is_being_typed_in(self) -> bool:
        return self.hasFocus() and self.lineEdit().isModified()

    def fault(self, text: str) -> str:
        """Return the reason why `text` cannot be taken, or "" if it can."""
        text, point = text.strip(), self.locale().decimalPoint()
        if (grouped := _THOUSANDS.fullmatch(text)) and grouped[1] != point:
            whole, fraction = text.replace(grouped[1], ""), text.replace(grouped[1], point)
            return f"“{text}” could mean {whole} or {fraction}. Type one of those."
        number, low, high = self.valueFromText(text), self.minimum(), self.maximum()
        if low <= number <= high and round(number, self.decimals()) == number:
            return ""
        kind = "number" if self.decimals() else "whole number"
        ends = " to ".join(map(self.textFromValue, (low, high)))
        return f"“{text}” is not a {kind} from {ends}."

    def valueFromText(self, text: str) -> float:
        """Return the number, or NaN if it is none. A point and a comma are both decimal marks."""
        for mark in (",", self.locale().decimalPoint()):
            text = text.replace(mark, ".")
        try:
            return float(text.replace("\N{MINUS SIGN}", "-"))
        except ValueError:
            return float("nan")

    def textFromValue(self, value: float) -> str:
        return f"{value:.15g}".replace(".", self.locale().decimalPoint())

    def validate(self, text: str, position: int) -> tuple[QValidator.State, str, int]:
        state = QValidator.State.Intermediate if self.fault(text) else QValidator.State.Acceptable
        return state, text, position

    def fixup(self, text: str) -> str:
        """Report a refusal. Qt calls this as it gives up on a text, and then shows the value."""
        self.refused.emit(self.fault(text))
        return text

    def keyPressEvent(self, event: QKeyEvent) -> None:
        entering = event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter)
        if entering and self.fault(self.text()):  # a dialog must not close on the old value
            self.interpretText()
            self.selectAll()
        else:
            super().keyPressEvent(event)


class OptionalNumberField(NumberField):
    """A field for a number up to `largest`, which may be left empty. Its value is then 0."""

    def __init__(self, largest: float) -> None:
        super().__init__()
        self.setMaximum(largest)

    def fault(self, text: str) -> str:
        if text.strip() and not 0 < self.valueFromText(text) <= self.maximum():
            return f"“{text.strip()}” is not a number above 0 and up to {self.maximum():,.0f}."
        return super().fault(text)

    def valueFromText(self, text: str) -> float:
        return super().valueFromText(text) if text.strip() else 0

    def textFromValue(self, value: float) -> str:
        return super().textFromValue(value) if value else ""
