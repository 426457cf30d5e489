"""The measurements of the page on screen, under the picture. A row picks out its region."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, Qt, Signal
from PySide6.QtWidgets import QTableView

from scribblecut.core.image.picture import Picture
from scribblecut.core.io.datasets.imagej import volume_pages
from scribblecut.core.io.datasets.sample import Sample
from scribblecut.core.masks.runs import Runs

from ..background.worker import Failed, Worker
from ..canvas.canvas import Canvas
from ..commands import Actions
from ..editor import Editor
from ..tools import Tools
from .image_list import Index

if TYPE_CHECKING:
    from scribblecut.core.measure.table import Row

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
        self.rows = sorted(
            rows, key=lambda row: (row.get(name) is None, row.get(name) or 0), reverse=falling
        )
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
    """`chosen` is 1 on the selected row's region."""

    changed = Signal()

    def __init__(
        self, editor: Editor, tools: Tools, canvas: Canvas, actions: Actions, failed: Failed
    ) -> None:
        super().__init__()
        self._editor, self._tools, self._canvas = editor, tools, canvas
        self._switch, self._worker = actions["table"], Worker(self, "table", failed)
        self.chosen: Runs | None = None
        self._wanted: object = None
        self._regions: Runs | None = None
        self.rows = _Rows(self)
        self.setModel(self.rows)
        self.setObjectName("list")
        self.setAccessibleName("Measurements")
        self.setToolTip("Click a row to see its region, or a heading to sort")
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
        self.rows.modelReset.connect(self._choose)
        self._switch.toggled.connect(self._review)
        editor.stepped.connect(self._review)

    def _review(self) -> None:
        image = self._editor.image if self._switch.isChecked() else None
        if image is None and self.hasFocus():  # Qt would pass it to a button, for Space to press
            self._canvas.setFocus()
        self.setVisible(image is not None)
        wanted = None
        if image is not None and image.page.solved:
            work, classes = image.document.work, image.store.classes
            wanted = image.page, work.regions, work.objects, image.scale, classes and classes.all
        if wanted == self._wanted:
            return
        self._wanted = wanted
        if image is None or wanted is None:
            self.rows.fill([])
        else:
            picture, document = image.shown.picture, image.document
            pages = {**document.work.pages, image.index: image.page}
            solved = [n for n in volume_pages(picture) if n in pages and pages[n].solved]
            samplers = {index: document.sampler(index, pages[index]) for index in solved}
            job = partial(_measured, samplers, picture)
            self._worker.replace(job, partial(self._take, wanted))

    def _take(self, made_for: object, measured: "tuple[Runs, list[Row]]") -> None:
        if made_for == self._wanted:
            self._regions, rows = measured
            self.rows.fill(rows)
            self.resizeColumnsToContents()

    def _choose(self) -> None:
        number, self.chosen = self.currentIndex().row(), None
        if self._regions is not None and 0 <= number < len(self.rows.rows):
            row = self.rows.rows[number]
            self.chosen = self._regions.mapped(lambda region: region == row["region"])
            self._tools.select(int(row["object"] or 1))
            self._canvas.bring_into_view(self.chosen.box)
        self.changed.emit()


def _measured(
    samplers: dict[int, Callable[[], Sample]], picture: Picture
) -> "tuple[Runs, list[Row]]":
    """The other pages count only towards volumes."""
    from scribblecut.core.measure.table import table_rows

    samples = {index: sampler() for index, sampler in samplers.items()}
    stored = None if picture.profile else picture
    return samples[picture.page].instances, table_rows(samples.values(), stored, picture.page)
