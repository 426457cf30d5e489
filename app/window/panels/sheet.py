"""A view of rows of numbers, which can be sorted, and copied into a spreadsheet."""

from collections.abc import Sequence
from itertools import chain
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import (
    QAbstractTableModel,
    QEvent,
    QItemSelectionModel,
    QModelIndex,
    QObject,
    Qt,
    Signal,
)
from PySide6.QtGui import QGuiApplication, QKeyEvent, QKeySequence
from PySide6.QtWidgets import QTableView

from scribblecut.core.io.spreadsheet import csv_text
from scribblecut.core.project.runner import Runner

from .image_list import Index

if TYPE_CHECKING:
    from scribblecut.core.measure.rows import Row

_LANE = "clipboard"
_TOP = QModelIndex()
_COPY, _SELECT_ALL = QKeySequence.StandardKey.Copy, QKeySequence.StandardKey.SelectAll
_ROWS_FOR_WIDTH = 20  # that are looked at to fit a column to its numbers


class _Rows(QAbstractTableModel):
    """Keeps `rows` in the order of the column by which the user last sorted."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.rows: list[Row] = []
        self.columns: list[str] = []
        self._order = "", False

    def fill(self, rows: "list[Row]", columns: list[str]) -> None:
        self.beginResetModel()
        self.rows, self.columns, (name, falling) = rows, columns, self._order
        if name in columns:
            held = [row for row in rows if row.get(name) is not None]
            held.sort(key=lambda row: row[name], reverse=falling)
            self.rows = held + [row for row in rows if row.get(name) is None]
        self.endResetModel()

    def sort(self, column: int, order: Qt.SortOrder = Qt.SortOrder.AscendingOrder) -> None:
        if 0 <= column < len(self.columns):
            self._order = self.columns[column], order == Qt.SortOrder.DescendingOrder
            self.fill(self.rows, self.columns)

    def rowCount(self, parent: Index = _TOP) -> int:
        return len(self.rows)

    def columnCount(self, parent: Index = _TOP) -> int:
        return len(self.columns)

    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        if role != Qt.ItemDataRole.DisplayRole:
            return None
        value = self.rows[index.row()].get(self.columns[index.column()])
        return f"{value:.6g}" if isinstance(value, float) else value

    def headerData(
        self, section: int, orientation: Qt.Orientation, role: int = Qt.ItemDataRole.DisplayRole
    ) -> Any:
        named = role == Qt.ItemDataRole.DisplayRole and orientation == Qt.Orientation.Horizontal
        return self.columns[section] if named else None


class SheetView(QTableView):
    """While it has the focus, the keys for Copy and Select All act on its rows.

    `copied` gives the number of rows that have been put on the clipboard.
    """

    copied = Signal(int)

    def __init__(self, name: str, runner: Runner) -> None:
        super().__init__()
        self._runner = runner
        self.rows = _Rows(self)
        self._given: list[Row] = []
        self.setModel(self.rows)
        self.setObjectName("list")
        self.setAccessibleName(name)
        self.setToolTip("Click a row to select its object, or a heading to sort")
        self.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.horizontalHeader().setSortIndicator(-1, Qt.SortOrder.AscendingOrder)
        self.horizontalHeader().setResizeContentsPrecision(_ROWS_FOR_WIDTH)
        # Or the headings would ask about every selected cell whenever they are painted.
        self.horizontalHeader().setSelectionModel(QItemSelectionModel(self.rows, self))
        self.setSortingEnabled(True)
        self.setTabKeyNavigation(False)
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 6)

    def fill(self, rows: "list[Row]", columns: list[str]) -> None:
        """Show these `columns` of the rows. If nothing has changed, the selection stays."""
        if (rows, columns) != (self._given, self.rows.columns):
            self._given = rows
            self.rows.fill(rows, columns)
            self.resizeColumnsToContents()

    def copy(self, rows: "Sequence[Row]") -> None:
        """Put some rows on the clipboard under their headings, with tabs between the cells.

        The text is made in the background, since tens of thousands of rows would stall the window.
        """
        columns, point = self.rows.columns, self.locale().decimalPoint()

        def as_text(_: object) -> str:
            cells = ([row.get(name) for name in columns] for row in rows)
            return csv_text(chain([columns], cells), "\t", point)

        def take(text: str) -> None:
            QGuiApplication.clipboard().setText(text)
            self.copied.emit(len(rows))

        if rows:
            self._runner.replace(_LANE, as_text, take)

    def event(self, event: QEvent) -> bool:
        is_ours = isinstance(event, QKeyEvent) and any(map(event.matches, (_COPY, _SELECT_ALL)))
        if is_ours and event.type() == QEvent.Type.ShortcutOverride:
            event.accept()  # so that the window's command for these keys is not given
            return True
        return super().event(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if not event.matches(_COPY):
            super().keyPressEvent(event)
            return
        selection, rows = self.selectionModel().selection(), self.rows.rows
        spans = map(selection.at, range(selection.count()))
        chosen = {n for span in spans for n in range(span.top(), span.bottom() + 1)}
        self.copy([rows[n] for n in sorted(chosen)] or rows)
