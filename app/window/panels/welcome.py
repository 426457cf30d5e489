"""What the window shows while it has no image."""

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QPalette
from PySide6.QtWidgets import QLabel, QPushButton, QVBoxLayout, QWidget

from ..commands import Actions
from ..icons import logo
from .controls import row, text_label

_LOGO_SIZE = 88


class Welcome(QWidget):
    def __init__(self, actions: Actions) -> None:
        super().__init__()
        self.setAutoFillBackground(True)
        self.setBackgroundRole(QPalette.ColorRole.Window)
        picture = QLabel()
        size = QSize(_LOGO_SIZE, _LOGO_SIZE)
        picture.setPixmap(logo(_LOGO_SIZE).pixmap(size, self.devicePixelRatioF()))
        buttons = []
        for name, text in (
            ("open", "Open an image…"),
            ("open_folder", "Open a folder…"),
            ("sample", "Try a sample photo"),
        ):
            button = QPushButton(text, autoDefault=True)
            button.setToolTip(actions[name].toolTip())
            button.setMinimumSize(150, 34)
            button.clicked.connect(actions[name].trigger)
            buttons.append(button)
        buttons[0].setObjectName("primary")
        self.setFocusProxy(buttons[0])

        column = QVBoxLayout(self)
        column.setSpacing(12)
        column.addStretch(3)
        for part in (
            picture,
            text_label("Cut out anything with a few strokes", "title"),
            text_label("Open an image, scribble on what you want to keep, and the mask follows."),
            QWidget(),
            row(*buttons),
            text_label("You can also drop an image here, or paste one.", "faint"),
        ):
            column.addWidget(part, alignment=Qt.AlignmentFlag.AlignHCenter)
        column.addStretch(4)
