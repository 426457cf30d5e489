"""The folder's images as a list of thumbnails, names and states."""

from pathlib import Path

from PySide6.QtCore import (
    QModelIndex,
    QPersistentModelIndex,
    QPoint,
    QRect,
    QSize,
    QStringListModel,
    Qt,
)
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QListView, QStyle, QStyledItemDelegate, QStyleOptionViewItem

from scribblecut.core.document.work import Status

from ..background.thumbnails import Thumbnails
from ..background.worker import Failed
from ..icons import ICON_SIZE, icon
from .controls import BY_KEYBOARD

Index = QModelIndex | QPersistentModelIndex

_PICTURE, _PADDING = QSize(60, 45), 4
_WIDTH = 200
_ROW_PANEL = QStyle.PrimitiveElement.PE_PanelItemViewItem
_STATES = {
    Status.NEW: "",
    Status.STARTED: "Started",
    Status.DONE: "Done",
    Status.APPLIED: "Not reviewed",
    Status.PROPAGATED: "Not reviewed",
    Status.DOUBTFUL: "Doubtful",
}


class ImageList(QListView):
    """The model is Qt's own, since one in Python would be asked about every row at each layout."""

    def __init__(self, failed: Failed) -> None:
        super().__init__(uniformItemSizes=True)
        self.setObjectName("list")
        self.setFocusPolicy(BY_KEYBOARD)
        self.setToolTip("The folder's images. A and D move between them")
        self.setAccessibleName("Images")
        self.setEditTriggers(QListView.EditTrigger.NoEditTriggers)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.images: list[Path] = []
        self.statuses: dict[int, Status] = {}
        self.thumbnails = Thumbnails(self, self._on_screen, failed)
        self.thumbnails.arrived.connect(self.viewport().update)
        self._names = QStringListModel(self)
        self.setModel(self._names)
        self.setItemDelegate(_Row(self))

    def sizeHint(self) -> QSize:
        return QSize(_WIDTH, super().sizeHint().height())

    def fill(self, images: list[Path], names: list[str]) -> None:
        self.images, self.statuses = images, {}
        self.thumbnails.clear()
        self._names.setStringList(names)

    def select(self, row: int) -> None:
        self.setCurrentIndex(self._names.index(row))

    def _on_screen(self) -> list[Path]:
        first = max(self.indexAt(QPoint(_PADDING, 0)).row(), 0)
        return self.images[first : first + self.height() // _PICTURE.height() + 1]


class _Row(QStyledItemDelegate):
    def __init__(self, view: ImageList) -> None:
        super().__init__(view)
        self._view = view

    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        return _PICTURE + QSize(2 * _PADDING, 2 * _PADDING)

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        view, palette = self._view, self._view.palette()
        path, status = view.images[index.row()], view.statuses.get(index.row(), Status.NEW)
        view.style().drawPrimitive(_ROW_PANEL, option, painter, view)
        area = view.visualRect(index).adjusted(_PADDING, _PADDING, -_PADDING, -_PADDING)
        frame, picture = QRect(area.topLeft(), _PICTURE), view.thumbnails.get(path)
        painter.save()
        if picture.isNull():
            painter.fillRect(frame, palette.dark())
        else:
            target = QRect(
                QPoint(), picture.size().scaled(_PICTURE, Qt.AspectRatioMode.KeepAspectRatio)
            )
            target.moveCenter(frame.center())
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            painter.drawImage(target, picture)
        text = area.adjusted(_PICTURE.width() + 2 * _PADDING, 2, 0, -2)
        state = "Cannot be read" if path in view.thumbnails.unreadable else _STATES[status]
        name = view.fontMetrics().elidedText(
            index.data(), Qt.TextElideMode.ElideMiddle, text.width()
        )
        painter.setPen(palette.text().color())
        painter.drawText(
            text, Qt.AlignmentFlag.AlignTop if state else Qt.AlignmentFlag.AlignVCenter, name
        )
        if status == Status.DONE:
            corner = QPoint(text.left() - 2, text.bottom() - ICON_SIZE + 1)
            icon("done").paint(painter, QRect(corner, QSize(ICON_SIZE, ICON_SIZE)))
            text.setLeft(text.left() + ICON_SIZE)
        else:
            painter.setPen(palette.placeholderText().color())
        painter.drawText(text, Qt.AlignmentFlag.AlignBottom, state)
        painter.restore()
