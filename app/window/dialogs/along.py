"""Asking along which axes of a stack its objects are to be followed."""

from functools import partial

from PySide6.QtWidgets import QDialogButtonBox, QPushButton, QWidget

from .form import Form


def ask_along(parent: QWidget) -> str | None:
    """Ask which axes of a hyperstack to propagate along. None means that the user cancelled."""
    choices = {"both": "Slices, then time", "slices": "Slices only", "time": "Time only"}
    text = "This stack has both slices and time points. Which should objects be followed through?"
    return _ask(parent, "Propagate", text, choices)


def ask_meaning(parent: QWidget, title: str, *, or_unrelated: bool = False) -> str | None:
    """Ask what the pages of a stack that names no axis are, for the command called `title`.

    Returns "slices" or "time", or None if the user cancels. With `or_unrelated` the user may also
    say that the pages are separate pictures, which returns "both", the value that names no axis.
    """
    choices = {"slices": "Slices of a volume", "time": "Frames in time"}
    if or_unrelated:
        choices["both"] = "Separate pictures"
    return _ask(parent, title, "The file does not say what its pages are. Which are they?", choices)


def _ask(parent: QWidget, title: str, text: str, choices: dict[str, str]) -> str | None:
    """Show a button for each value of `choices`, and return the key of the one that is pressed.

    The focus starts on Cancel, since a wrong answer silently turns volumes into tracks.
    """
    form, pressed = Form(parent, title, text), list[str]()
    for name, label in choices.items():
        button = QPushButton(label)
        button.clicked.connect(partial(pressed.append, name))
        button.clicked.connect(form.accept)
        form.fields.addRow(button)
    cancel = form.buttons.button(QDialogButtonBox.StandardButton.Close)
    cancel.setText("Cancel")
    cancel.setFocus()
    form.ask()
    return pressed[0] if pressed else None
