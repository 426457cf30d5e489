"""The folder's images as a list of thumbnails, names and states."""

import os
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

from PySide6.QtCore import (
    QModelIndex,
    QPersistentModelIndex,
    QPoint,
    QRect,
    QSignalBlocker,
    QSize,
    QStringListModel,
    Qt,
    Signal,
)
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QListView, QStyle, QStyledItemDelegate, QStyleOptionViewItem

from scribblecut.core.document.work import Status
from scribblecut.core.project.runner import Runner

from ..canvas.tags import PLATE
from ..icons import ICON_SIZE, icon
from .controls import BY_KEYBOARD
from .thumbnails import SmallMasks, Thumbnails, small_picture

Index = QModelIndex | QPersistentModelIndex

_PICTURE, _PADDING = QSize(76, 57), 4
_WIDTH = 210
_ROW_PANEL = QStyle.PrimitiveElement.PE_PanelItemViewItem
STATES = {
    Status.NEW: "",
    Status.STARTED: "Started",
    Status.DONE: "Done",
    Status.APPLIED: "Not reviewed",
    Status.PROPAGATED: "Not reviewed",
    Status.DOUBTFUL: "Doubtful",
    Status.BOXED: "Boxes to fill",
}


class ImageList(QListView):
    """Shows a row for each of `shown`, which are indices into `images`.

    All methods take and give such indices, unless they speak of rows. The model is Qt's own, since
    one in Python would be asked about every row at each layout.
    """

    chosen = Signal(int)  # by the user

    def __init__(self, masks: Callable[[Path], Callable[[], SmallMasks]], runner: Runner) -> None:
        super().__init__(uniformItemSizes=True)
        self.setObjectName("list")
        self.setFocusPolicy(BY_KEYBOARD)
        self.setToolTip("The images, with their masks and how many. A and D move between them")
        self.setAccessibleName("Images")
        self.setEditTriggers(QListView.EditTrigger.NoEditTriggers)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.images: list[Path] = []
        self.names: list[str] = []
        self.shown: list[int] = []
        self._ranks: dict[int, float] = {}
        self.statuses: dict[int, Status] = {}
        self.thumbnails = Thumbnails(
            self, lambda path: partial(small_picture, path), self._on_screen, runner
        )
        self.masks = Thumbnails(self, masks, self._on_screen, runner)
        self.thumbnails.arrived.connect(self.viewport().update)
        self.masks.arrived.connect(self.viewport().update)
        self._model = QStringListModel(self)
        self.setModel(self._model)
        self.setItemDelegate(_RowDelegate(self))
        self.selectionModel().currentChanged.connect(self._announce)

    def sizeHint(self) -> QSize:
        return QSize(_WIDTH, super().sizeHint().height())

    def fill(self, images: list[Path], names: list[str]) -> None:
        """List the `images`. The rows leave out the subfolders that all `names` begin with."""
        if shared := os.path.commonprefix(names).rfind("/") + 1:  # noqa: RUF071 - cut at a slash
            names = [name[shared:] for name in names]
        self.images, self.names, self.statuses = images, names, {}
        self.thumbnails.clear()
        self.masks.clear()
        self.shown, self._ranks = list(range(len(images))), {}
        self._model.setStringList(names)

    def show_only(self, ranks: Mapping[int, float]) -> None:
        """List these images, by rising rank. Those of one rank keep the folder's order."""
        self._ranks = dict(ranks)
        self.shown = sorted(ranks, key=self._order)
        self._model.setStringList([self.names[index] for index in self.shown])

    def rows_round(self, index: int) -> tuple[int, int]:
        """Return the rows just before and just after an image's place, listed or not."""
        place = self._order(index)
        before = bisect_left(self.shown, place, key=self._order) - 1
        return before, bisect_right(self.shown, place, key=self._order)

    def _order(self, index: int) -> tuple[float, int]:
        return self._ranks.get(index, 0), index

    def include(self, index: int, rank: float) -> None:
        """Show one more image, and leave the other rows and the scrolling as they are."""
        self._ranks[index] = rank
        row = self.rows_round(index)[1]
        self.shown.insert(row, index)
        self._model.insertRow(row)
        self._model.setData(self._model.index(row), self.names[index])

    def highlight(self, index: int) -> None:
        """Make an image's row the current one, or none if it is not shown."""
        row = self.rows_round(index)[0] + 1
        row = row if row < len(self.shown) and self.shown[row] == index else -1
        with QSignalBlocker(self):
            self.setCurrentIndex(self._model.index(row))

    def _announce(self, current: QModelIndex) -> None:
        if current.isValid():
            self.chosen.emit(self.shown[current.row()])

    def _on_screen(self) -> list[Path]:
        first = max(self.indexAt(QPoint(_PADDING, 0)).row(), 0)
        rows = slice(first, first + self.height() // _PICTURE.height() + 1)
        return [self.images[index] for index in self.shown[rows]]


class _RowDelegate(QStyledItemDelegate):
    def __init__(self, view: ImageList) -> None:
        super().__init__(view)
        self._view = view

    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        return _PICTURE + QSize(2 * _PADDING, 2 * _PADDING)

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        view, palette = self._view, self._view.palette()
        number = view.shown[index.row()]
        path, status = view.images[number], view.statuses.get(number, Status.NEW)
        view.style().drawPrimitive(_ROW_PANEL, option, painter, view)
        area = view.visualRect(index).adjusted(_PADDING, _PADDING, -_PADDING, -_PADDING)
        painter.save()
        self._paint_picture(painter, QRect(area.topLeft(), _PICTURE), path)
        text = area.adjusted(_PICTURE.width() + 2 * _PADDING, 2, 0, -2)
        state = "Cannot be read" if path in view.thumbnails.unreadable else STATES[status]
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

    def _paint_picture(self, painter: QPainter, frame: QRect, path: Path) -> None:
        picture, masks = self._view.thumbnails.get(path), self._view.masks.get(path)
        if picture is None or picture.isNull():
            painter.fillRect(frame, self._view.palette().dark())
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
        for layer in (picture, masks.picture if masks else None):
            if layer is not None and not layer.isNull():
                size = layer.size().scaled(_PICTURE, Qt.AspectRatioMode.KeepAspectRatio)
                target = QRect(QPoint(), size)
                target.moveCenter(frame.center())
                painter.drawImage(target, layer)
        if masks and masks.objects:
            count = str(masks.objects)
            badge = QRect(QPoint(), painter.fontMetrics().size(0, count) + QSize(2 * _PADDING, 0))
            badge.moveBottomRight(frame.bottomRight())
            painter.fillRect(badge, PLATE)
            painter.setPen(Qt.GlobalColor.white)
            painter.drawText(badge, Qt.AlignmentFlag.AlignCenter, count)
