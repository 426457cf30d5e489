"""Asking along which axes of a hyperstack to propagate."""

from PySide6.QtWidgets import QComboBox, QWidget

from ..panels.controls import tipped
from .form import Form

_CHOICES = {"both": "Slices, then time", "slices": "Slices only", "time": "Time only"}


def ask_along(parent: QWidget) -> str | None:
    form = Form(parent, "Propagate", "This stack has both slices and time points.", "Propagate")
    choices = tipped(QComboBox(), "Where to carry the objects")
    for name, text in _CHOICES.items():
        choices.addItem(text, name)
    form.fields.addRow("Through", choices)
    return choices.currentData() if form.ask() else None
