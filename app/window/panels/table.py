"""The tables of measurements under the picture: of the page, its stack's objects, or the folder."""

from collections.abc import Callable
from dataclasses import replace
from enum import IntEnum
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QModelIndex
from PySide6.QtWidgets import QHBoxLayout, QPushButton, QTabBar, QVBoxLayout, QWidget

from scribblecut.core.errors import InputError
from scribblecut.core.image.picture import Picture
from scribblecut.core.io.datasets.sample import Sample
from scribblecut.core.project.folder import Folder
from scribblecut.core.project.open_image import OpenImage
from scribblecut.core.project.runner import Job

from ..canvas.canvas import Canvas
from ..commands import Actions
from ..editor import Editor
from ..tools import Tools
from .controls import control, text_label
from .sheet import SheetView

if TYPE_CHECKING:
    from scribblecut.core.measure.rows import Row
    from scribblecut.core.project.live_summary import LiveSummary

_LANE = "table"
_HEIGHT = 220


class Tab(IntEnum):
    PAGE = 0
    OBJECTS = 1
    SUMMARY = 2


_TABS = {
    Tab.PAGE: ("This page", "A row for each object on this image or page"),
    Tab.OBJECTS: ("Whole objects", "A row for each object of the stack, over all its pages"),
    Tab.SUMMARY: ("Summary", "A row for each image, page and class"),
}
_FORMATS = {Tab.PAGE: "csv", Tab.OBJECTS: "per-object", Tab.SUMMARY: "summary"}
_OBVIOUS = {Tab.PAGE: ("file", "page"), Tab.OBJECTS: ("file",), Tab.SUMMARY: ()}


class MeasurementTable(QWidget):
    """Measures again in the background whenever the finished work has changed.

    Choosing an object's row selects that object.
    """

    def __init__(self, editor: Editor, tools: Tools, canvas: Canvas, actions: Actions) -> None:
        super().__init__()
        self._editor, self._tools, self._canvas = editor, tools, canvas
        self._switch = actions["table"]
        self._wanted: object = None  # all that the rows depend on
        self._job: Job | None = None
        self.sheet = SheetView("Measurements", editor.runner)
        self.note = text_label(style="faint", wrap=True)
        self.tabs = control(QTabBar(drawBase=False, expanding=False), "Which table is shown")
        for title, tip in _TABS.values():
            self.tabs.setTabToolTip(self.tabs.addTab(title), tip)
        copy = control(QPushButton("Copy all"), "Copy this table, to paste into a spreadsheet")
        bar = QHBoxLayout()
        bar.setSpacing(8)
        bar.addWidget(self.tabs)
        bar.addWidget(self.note, 1)
        bar.addWidget(copy)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 2, 0, 0)
        layout.setSpacing(2)
        layout.addLayout(bar)
        layout.addWidget(self.sheet)
        self.setFixedHeight(_HEIGHT)
        self.setFocusProxy(self.sheet)
        self.hide()
        copy.clicked.connect(lambda: self.sheet.copy(self.sheet.rows.rows))
        self.sheet.copied.connect(lambda count: self.note.setText(f"Copied {_counted(count)}"))
        self.sheet.selectionModel().currentRowChanged.connect(self._choose)
        self.tabs.currentChanged.connect(self._start_afresh)
        self._switch.toggled.connect(self._start_afresh)
        editor.opened.connect(self._forget_image)
        editor.stepped.connect(self._review)
        editor.project.changed.add(self._follow_folder)

    @property
    def format(self) -> str:
        """The name of the export format that writes the chosen table."""
        return _FORMATS[self._tab]

    @property
    def _tab(self) -> Tab:
        return Tab(self.tabs.currentIndex())

    def _start_afresh(self) -> None:
        self._clear()
        self._review()

    def _follow_folder(self, _: object) -> None:
        if self._tab == Tab.SUMMARY:
            self._review()

    def _forget_image(self) -> None:
        if self._tab != Tab.SUMMARY or self._editor.project.folder is None:
            self._clear()

    def _clear(self) -> None:
        """Empty the table, and drop the rows that are on their way."""
        self._stop()
        self._wanted = None
        self.sheet.fill([], [])

    def _stop(self) -> None:
        if self._job is not None:
            self._job.cancel()

    def _review(self) -> None:
        image = self._editor.image if self._switch.isChecked() else None
        if image is None and self.hasFocus():  # Qt would pass it to a button, for Space to press
            self._canvas.setFocus()
        self.setVisible(image is not None)
        if image is None:
            self._clear()
            return
        self.tabs.setTabVisible(Tab.OBJECTS, image.shown.picture.pages > 1)
        self.tabs.updateGeometry()  # Qt would go on leaving room for a tab that it has hidden
        if self._tab == Tab.SUMMARY:  # any image's saved work may have changed
            summarise = partial(self._summarise, self._editor.project.folder, image.path)
            self._start(self._editor.project.start, summarise)
        else:
            self._review_image(image)

    def _review_image(self, image: OpenImage) -> None:
        document, work = image.document, image.document.work
        pages = {image.index: image.page} if self._tab == Tab.PAGE else work.pages
        wanted = pages, work.pages, work.objects, document.calibration, document.store.classes.all
        if not all(page.solved for page in pages.values()):
            self._clear()
            self.note.setText("Measuring…")
        elif wanted != self._wanted:
            self._wanted, shown = wanted, document.sample(image.index, image.page, work)
            if self._tab == Tab.PAGE:
                measure = partial(_page_rows, shown, image.shown.picture)
            else:
                samples = [replace(shown, page=n, content=pages[n]) for n in sorted(pages)]
                measure = partial(_object_rows, samples)
            self._start(self._editor.runner.start, measure)

    def _start(self, start: Callable[..., Job], measure: "Callable[[Job], list[Row]]") -> None:
        """Have `start` run `measure` in place of any earlier job, and show its rows."""

        def work(job: Job) -> "tuple[list[Row], list[str], str]":
            from scribblecut.core.measure.rows import table_columns, table_notice

            rows = measure(job)
            return rows, table_columns(rows), table_notice(rows)

        def take(table: "tuple[list[Row], list[str], str]") -> None:
            if not job.cancelled():
                rows, columns, notice = table
                self.sheet.fill(rows, [name for name in columns if name not in _OBVIOUS[self._tab]])
                self.note.setText(f"{_counted(len(rows))} {notice}")

        def fail(error: BaseException) -> None:
            if not job.cancelled():
                self.sheet.fill([], [])
                self.note.setText(str(error))
                if not isinstance(error, InputError):
                    self._editor.runner.failed(error)

        self._stop()
        self.note.setText("Measuring…")
        job = self._job = start(_LANE, work, take, fail)

    @cached_property
    def _summary(self) -> "LiveSummary":
        from scribblecut.core.project.live_summary import LiveSummary

        return LiveSummary()

    def _summarise(self, folder: Folder | None, image: Path, job: Job) -> "list[Row]":
        """Return the summary of the `folder`, or else of one `image`, on the job's thread."""
        images = folder.images if folder else [image]
        folder = folder or Folder(image.parent, subfolders=False)
        return self._summary.rows(folder, images, job.cancelled)

    def _choose(self, current: QModelIndex) -> None:
        chosen = self.sheet.rows.rows[current.row()] if current.isValid() else {}
        if (label := chosen.get("object", 0)) in self._editor.masks:
            self._tools.select(label)
            self._canvas.bring_into_view(self._editor.masks[label].box)
        elif "first_page" in chosen:
            self._tools.select(label)
            self._editor.turn_to(chosen["first_page"] - 1)


def _page_rows(sample: Sample, picture: Picture, job: Job) -> "list[Row]":
    from scribblecut.core.measure.table import table_rows  # loads SciPy

    return table_rows([sample], None if picture.profile else picture, job.cancelled)


def _object_rows(samples: list[Sample], job: Job) -> "list[Row]":
    from scribblecut.core.measure.per_object import object_rows  # loads SciPy

    return object_rows(samples, job.cancelled)


def _counted(rows: int) -> str:
    return f"{rows:,} row{'s' * (rows != 1)}."
