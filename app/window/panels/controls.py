"""Small controls, made the same way throughout the window."""

import html
from typing import TypeVar

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import (
    QCheckBox,
    QHBoxLayout,
    QLabel,
    QPushButton,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

Widget = TypeVar("Widget", bound=QWidget)

# A click leaves the focus on the canvas, so that Space goes on panning.
BY_KEYBOARD = Qt.FocusPolicy.TabFocus


def text_label(text: str = "", style: str = "", *, wrap: bool = False) -> QLabel:
    """Return a label of plain text, since a name may look like markup. `style` is the theme's."""
    label = QLabel(wordWrap=wrap, textFormat=Qt.TextFormat.PlainText)
    label.setObjectName(style)
    label.setText(text)
    return label


def as_tooltip(text: str) -> str:
    """Escape text for a tooltip, which Qt would take for markup whenever it looks like some."""
    return f"<nobr>{html.escape(text)}</nobr>"


def tipped(widget: Widget, tip: str) -> Widget:
    widget.setToolTip(tip)
    return widget


def control(widget: Widget, tip: str) -> Widget:
    """Give a widget a tooltip, and let only the keyboard move the focus to it."""
    widget.setFocusPolicy(BY_KEYBOARD)
    return tipped(widget, tip)


def action_button(action: QAction, *, text: bool = False) -> QToolButton:
    button = QToolButton()
    button.setFocusPolicy(BY_KEYBOARD)
    button.setAccessibleName(action.iconText())
    button.setDefaultAction(action)
    if text:
        button.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
    return button


def action_push_button(action: QAction, text: str) -> QPushButton:
    """Return a button that gives a command, and is enabled whenever that is."""
    button = control(QPushButton(text), action.toolTip())
    button.clicked.connect(action.trigger)
    action.enabledChanged.connect(button.setEnabled)
    return button


def action_checkbox(action: QAction, text: str = "") -> QCheckBox:
    box = QCheckBox(text or action.iconText().capitalize())
    box.setFocusPolicy(BY_KEYBOARD)
    box.setToolTip(action.toolTip())
    box.clicked.connect(action.trigger)
    action.toggled.connect(box.setChecked)
    action.enabledChanged.connect(box.setEnabled)
    return box


def row(*parts: QWidget | None) -> QWidget:
    """Return a widget that holds the `parts` side by side. Each None is a gap that stretches."""
    holder = QWidget()
    layout = QHBoxLayout(holder)
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(4)
    for part in parts:
        if part is None:
            layout.addStretch()
        else:
            layout.addWidget(part)
    return holder


class Section(QWidget):
    """A heading, with small buttons beside it and controls under it."""

    def __init__(self, title: str, *buttons: QAction) -> None:
        super().__init__()
        self._column = QVBoxLayout(self)
        self._column.setContentsMargins(0, 0, 0, 0)
        self._column.setSpacing(5)
        self.heading = text_label(title, "heading")
        self.add(row(self.heading, None, *map(action_button, buttons)))

    def add(self, *parts: QWidget) -> None:
        for part in parts:
            self._column.addWidget(part)
