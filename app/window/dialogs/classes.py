"""Naming and colouring a folder's classes."""

from collections.abc import Callable

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtGui import QColor
from PySide6.QtWidgets import (
    QColorDialog,
    QLineEdit,
    QListWidget,
    QListWidgetItem,
    QPushButton,
    QWidget,
)

from scribblecut.core.document.classes import Classes
from scribblecut.core.errors import InputError

from ..icons import swatch
from ..panels.controls import row, text_label, tipped
from .form import Form

_ID = Qt.ItemDataRole.UserRole


class ClassDialog(Form):
    """Each change is written at once."""

    def __init__(self, parent: QWidget, classes: Classes) -> None:
        introduction = "The whole folder shares these classes. Each keeps its id when renamed."
        super().__init__(parent, "Classes", introduction)
        self._classes = classes
        self.list = tipped(QListWidget(), "Double-click a class to rename it")
        self.list.setObjectName("list")
        self.name = tipped(QLineEdit(placeholderText="New class"), "The name of a class to add")
        add = tipped(QPushButton("Add", default=True), "Add a class of that name")
        rename = tipped(QPushButton("Rename", autoDefault=False), "Rename the chosen class")
        colour = tipped(QPushButton("Colour…", autoDefault=False), "Colour the chosen class")
        self.problem = text_label(classes.problem, "faint", wrap=True)
        for part in (row(self.name, add), self.list, row(rename, colour, None), self.problem):
            self.fields.addRow(part)
        self.name.setFocus()
        add.clicked.connect(self._add)
        rename.clicked.connect(lambda: self.list.editItem(self.list.currentItem()))
        colour.clicked.connect(self._recolour)
        self.list.itemChanged.connect(self._rename)
        self._refresh()
        self.list.setCurrentRow(0)

    def _add(self) -> None:
        if self._attempt(lambda: self._classes.add(self.name.text())):
            self.name.clear()

    def _rename(self, line: QListWidgetItem) -> None:
        self._attempt(lambda: self._classes.change(line.data(_ID), name=line.text()))

    def _recolour(self) -> None:
        entry = self._classes[self.list.currentItem().data(_ID)]
        chosen = QColorDialog.getColor(QColor(*entry.colour), self, "Class Colour")
        if chosen.isValid():
            colour = chosen.red(), chosen.green(), chosen.blue()
            self._attempt(lambda: self._classes.change(entry.id, colour=colour))

    def _attempt(self, change: Callable[[], object]) -> bool:
        self.problem.clear()
        try:
            change()
        except InputError as error:
            self.problem.setText(str(error))
        self._refresh()
        return not self.problem.text()

    def _refresh(self) -> None:
        with QSignalBlocker(self.list):
            for index, entry in enumerate(self._classes.all):
                line = self.list.item(index) or QListWidgetItem(self.list)
                line.setFlags(line.flags() | Qt.ItemFlag.ItemIsEditable)
                line.setText(entry.name)
                line.setIcon(swatch(entry.colour))
                line.setData(_ID, entry.id)
                line.setToolTip(f"Class id {entry.id}")
