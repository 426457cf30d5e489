"""What the window shows while it has no image."""

from pathlib import Path

from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtGui import QPalette, QShortcut, QShowEvent
from PySide6.QtWidgets import (
    QLabel,
    QPushButton,
    QTreeWidget,
    QTreeWidgetItem,
    QVBoxLayout,
    QWidget,
)

from scribblecut.core.io.listing import IMAGE_SUFFIXES

from ..commands import Actions
from ..icons import icon, logo
from ..preferences import Preferences
from .controls import row, text_label

_LOGO_SIZE = 88
_LISTED, _LIST_WIDTH, _ROW_HEIGHT = 6, 520, 28


class Welcome(QWidget):
    chosen = Signal(object)  # the path of some recent work

    def __init__(self, actions: Actions, preferences: Preferences) -> None:
        super().__init__()
        self._preferences = preferences
        self.recent = QTreeWidget(columnCount=2)
        self.recent.setObjectName("list")
        self.recent.setAccessibleName("Recent work")
        self.recent.setToolTip("Go on where you stopped")
        self.recent.setHeaderHidden(True)
        self.recent.setRootIsDecorated(False)
        self.recent.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.recent.setCursor(Qt.CursorShape.PointingHandCursor)
        self.recent.setColumnWidth(0, _LIST_WIDTH // 2)
        self.recent.itemClicked.connect(self._choose)
        enter = QShortcut(Qt.Key.Key_Return, self.recent)
        enter.setContext(Qt.ShortcutContext.WidgetShortcut)
        enter.activated.connect(lambda: self._choose(self.recent.currentItem()))
        self._heading = text_label("Recent work", "heading")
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
            QWidget(),
            self._heading,
            self.recent,
        ):
            column.addWidget(part, alignment=Qt.AlignmentFlag.AlignHCenter)
        column.addStretch(4)

    def refresh(self) -> None:
        paths = self._preferences.recent[:_LISTED]
        self.recent.clear()
        for path in paths:
            line = QTreeWidgetItem(self.recent, [path.name or str(path), str(path.parent)])
            line.setIcon(0, icon("open" if path.suffix.lower() in IMAGE_SUFFIXES else "folder"))
            line.setForeground(1, self.palette().placeholderText())
            line.setSizeHint(0, QSize(0, _ROW_HEIGHT))
            line.setData(0, Qt.ItemDataRole.UserRole, str(path))
        self.recent.setFixedSize(
            _LIST_WIDTH, len(paths) * _ROW_HEIGHT + 2 * self.recent.frameWidth()
        )
        self.recent.setVisible(bool(paths))
        self._heading.setVisible(bool(paths))

    def showEvent(self, event: QShowEvent) -> None:
        self.refresh()

    def _choose(self, line: QTreeWidgetItem | None) -> None:
        if line is not None:
            self.chosen.emit(Path(line.data(0, Qt.ItemDataRole.UserRole)))
