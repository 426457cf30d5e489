"""The measurements of the page on screen, under the picture. A row selects its object."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, Qt
from PySide6.QtWidgets import QTableView

from scribblecut.core.image.picture import Picture
from scribblecut.core.io.datasets.imagej import volume_pages
from scribblecut.core.io.datasets.sample import Sample

from ..canvas.canvas import Canvas
from ..commands import Actions
from ..editor import Editor
from ..tools import Tools
from .image_list import Index

if TYPE_CHECKING:
    from scribblecut.core.measure.table import Row

_LANE = "table"
_HEIGHT = 190
_OBVIOUS = ("file", "page")  # the window says them already
_TOP = QModelIndex()


class _Rows(QAbstractTableModel):
    def __init__(self, parent: QTableView) -> None:
        super().__init__(parent)
        self.rows: list[Row] = []
        self.columns: list[str] = []
        self._order = "", False

    def fill(self, rows: "list[Row]") -> None:
        self.beginResetModel()
        self.columns = [name for name in (rows[0] if rows else ()) if name not in _OBVIOUS]
        name, falling = self._order
        self.rows = rows
        if name in self.columns:
            rows.sort(key=lambda row: (row[name] is None, row[name] or 0), reverse=falling)
        self.endResetModel()

    def sort(self, column: int, order: Qt.SortOrder = Qt.SortOrder.AscendingOrder) -> None:
        if 0 <= column < len(self.columns):
            self._order = self.columns[column], order == Qt.SortOrder.DescendingOrder
            self.fill(self.rows)

    def rowCount(self, parent: Index = _TOP) -> int:
        return len(self.rows)

    def columnCount(self, parent: Index = _TOP) -> int:
        return len(self.columns)

    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        if role != Qt.ItemDataRole.DisplayRole:
            return None
        value = self.rows[index.row()][self.columns[index.column()]]
        return f"{value:.6g}" if isinstance(value, float) else value

    def headerData(
        self, section: int, orientation: Qt.Orientation, role: int = Qt.ItemDataRole.DisplayRole
    ) -> Any:
        named = role == Qt.ItemDataRole.DisplayRole and orientation == Qt.Orientation.Horizontal
        return self.columns[section] if named else None


class MeasurementTable(QTableView):
    """Measures the page again whenever its finished work has changed."""

    def __init__(self, editor: Editor, tools: Tools, canvas: Canvas, actions: Actions) -> None:
        super().__init__()
        self._editor, self._tools, self._canvas = editor, tools, canvas
        self._switch = actions["table"]
        self._wanted: object = None
        self.rows = _Rows(self)
        self.setModel(self.rows)
        self.setObjectName("list")
        self.setAccessibleName("Measurements")
        self.setToolTip("Click a row to select its object, or a heading to sort")
        self.setFixedHeight(_HEIGHT)
        self.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        self.horizontalHeader().setSortIndicator(-1, Qt.SortOrder.AscendingOrder)
        self.setSortingEnabled(True)
        self.setTabKeyNavigation(False)
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 6)
        self.horizontalHeader().setResizeContentsPrecision(20)
        self.hide()
        self.selectionModel().currentRowChanged.connect(self._choose)
        self._switch.toggled.connect(self._review)
        editor.stepped.connect(self._review)

    def _review(self) -> None:
        image = self._editor.image if self._switch.isChecked() else None
        if image is None and self.hasFocus():  # Qt would pass it to a button, for Space to press
            self._canvas.setFocus()
        self.setVisible(image is not None)
        wanted = None
        if image is not None and image.page.solved:
            work, classes = image.document.work, image.document.store.classes
            wanted = image.page, work.objects, image.scale, classes.all
        if wanted == self._wanted:
            return
        self._wanted = wanted
        if image is None or wanted is None:
            self._editor.runner.cancel(_LANE)
            self.rows.fill([])
        else:
            picture, document, work = image.shown.picture, image.document, image.document.work
            pages = {**work.pages, image.index: image.page}
            solved = [n for n in volume_pages(picture) if n in pages and pages[n].solved]
            shown = document.sample(image.index, image.page, work)
            samples = [replace(shown, page=index, content=pages[index]) for index in solved]
            self._editor.runner.replace(_LANE, lambda _: _measured(samples, picture), self._take)

    def _take(self, rows: "list[Row]") -> None:
        self.rows.fill(rows)
        self.resizeColumnsToContents()

    def _choose(self, current: QModelIndex) -> None:
        label = int(self.rows.rows[current.row()]["object"] or 0) if current.isValid() else 0
        if label in self._editor.masks:
            self._tools.select(label)
            self._canvas.bring_into_view(self._editor.masks[label].box)


def _measured(samples: list[Sample], picture: Picture) -> "list[Row]":
    """Return the rows of the page in `picture`. The other pages count only towards volumes."""
    from scribblecut.core.measure.table import table_rows

    return table_rows(samples, None if picture.profile else picture, picture.page)
