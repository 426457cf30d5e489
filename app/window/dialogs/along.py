"""Asking along which axes of a stack its objects are to be followed."""

from PySide6.QtWidgets import QComboBox, QWidget

from ..panels.controls import tipped
from .form import Form


def ask_along(parent: QWidget) -> str | None:
    """Ask which axes of a hyperstack to propagate along. None means that the user cancelled."""
    choices = {"both": "Slices, then time", "slices": "Slices only", "time": "Time only"}
    return _ask(parent, "Propagate", "This stack has both slices and time points.", choices)


def ask_meaning(parent: QWidget, title: str, *, or_unrelated: bool = False) -> str | None:
    """Ask what the pages of a stack that names no axis are, for the command called `title`.

    With `or_unrelated` they may be neither, which gives "both" as if nothing had been said.
    """
    choices = {"time": "Time: the frames of a clip", "slices": "Slices of a volume"}
    if or_unrelated:
        choices["both"] = "Neither: separate pictures"
    return _ask(parent, title, "The file does not say what its pages are.", choices)


def _ask(parent: QWidget, title: str, text: str, choices: dict[str, str]) -> str | None:
    form = Form(parent, title, text, title)
    box = tipped(QComboBox(), "Where to follow the objects")
    for name, label in choices.items():
        box.addItem(label, name)
    form.fields.addRow("Through", box)
    return box.currentData() if form.ask() else None
