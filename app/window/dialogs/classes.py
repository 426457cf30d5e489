"""Editing a folder's class list."""

from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import Any

from PySide6.QtCore import QModelIndex, QPersistentModelIndex, QSignalBlocker, Qt
from PySide6.QtGui import QColor, QPainter
from PySide6.QtWidgets import (
    QColorDialog,
    QComboBox,
    QLineEdit,
    QListWidget,
    QListWidgetItem,
    QPushButton,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QVBoxLayout,
    QWidget,
)

from scribblecut.core.errors import InputError
from scribblecut.core.io.datasets.annotations import ImportedClass
from scribblecut.core.io.datasets.class_pictures import read_legend
from scribblecut.core.project.class_list import DEFAULT_NAME, ObjectClass
from scribblecut.core.project.classes import Classes, describe_usage
from scribblecut.core.project.folder import Folder
from scribblecut.core.project.project import Project

from ..icons import swatch
from ..panels.controls import row, text_label, tipped
from ..panels.notices import explain
from . import paths
from .form import Form

_LANE, _USAGE_LANE = "classes", "class usage"
_ID = Qt.ItemDataRole.UserRole
_MARGIN = 8


class _UsageDelegate(QStyledItemDelegate):
    """Paints how much each class is used at the right of its row, since only the name is edited."""

    usage: tuple[Counter[int], Counter[int]] | None = None  # as `Folder.class_usage` returns it

    def paint(
        self,
        painter: QPainter,
        option: Any,  # a QStyleOptionViewItem, whose fields the stubs of PySide lack
        index: QModelIndex | QPersistentModelIndex,
    ) -> None:
        counts = [counter[index.data(_ID)] for counter in self.usage or ()]
        text = describe_usage(*counts) if counts else ""
        room = option.fontMetrics.horizontalAdvance(text) + 2 * _MARGIN
        name: Any = QStyleOptionViewItem(option)
        name.rect = option.rect.adjusted(0, 0, -room, 0)
        super().paint(painter, name, index)
        painter.setPen(option.palette.placeholderText().color())
        right = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
        painter.drawText(option.rect.adjusted(0, 0, -_MARGIN, 0), right, text)


class ClassDialog(Form):
    """Edits the class list, and saves each change at once. Undo takes back a merge or deletion."""

    def __init__(self, parent: QWidget, project: Project, classes: Classes) -> None:
        introduction = "The whole folder shares these classes. Exports number them in this order."
        super().__init__(parent, "Classes", introduction)
        self._project, self._classes = project, classes
        self._is_open = True
        self.finished.connect(self._stop_counting)
        self.list = tipped(QListWidget(), "Double-click a class to rename it, or drag to move it")
        self.list.setObjectName("list")
        self.list.setDragDropMode(QListWidget.DragDropMode.InternalMove)
        self.list.setMinimumWidth(380)
        self.list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.rows = _UsageDelegate(self.list)
        self.list.setItemDelegate(self.rows)
        self.name = tipped(QLineEdit(placeholderText="New class"), "The name of a class to add")
        add = tipped(QPushButton("Add", default=True), "Add a class of that name")
        self.problem = text_label(classes.problem, "faint", wrap=True)
        self._commands = self._command_column()
        for part in (row(self.name, add), row(self.list, self._commands), self.problem):
            self.fields.addRow(part)
        self.name.setFocus()
        add.clicked.connect(self._add)
        self.list.itemChanged.connect(self._rename)
        self.list.model().rowsMoved.connect(lambda: self._reorder(self._listed_ids))
        self._refresh()
        self._show_usage()

    def _show_usage(self) -> None:
        """Count each class's objects and images in the background, once all the work is saved."""
        project, folder = self._project, self._classes.folder

        def show(usage: tuple[Counter[int], Counter[int]]) -> None:
            self.rows.usage = usage
            self.list.viewport().update()

        def count() -> None:
            if self._is_open:
                project.runner.replace(
                    _USAGE_LANE, lambda job: Folder(folder).class_usage(job.cancelled), show
                )

        project.when(lambda: project.settled, count)

    def _stop_counting(self) -> None:
        self._is_open = False
        for lane in (_LANE, _USAGE_LANE):
            self._project.runner.cancel(lane)

    def _command_column(self) -> QWidget:
        holder = QWidget()
        column = QVBoxLayout(holder)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(4)
        for text, tip, command in (
            ("Rename", "Rename the chosen class", self._edit_name),
            ("Colour…", "Colour the chosen class", self._recolour),
            ("Move Up", "Move the chosen class up", partial(self._move, -1)),
            ("Move Down", "Move the chosen class down", partial(self._move, 1)),
            ("Merge…", "Give all the chosen class's objects another class", self._merge),
            ("Delete", "Delete the chosen class. No object is deleted", self._delete),
            ("Load…", "Add the classes in a text file, which has a name on each line", self._load),
        ):
            button = tipped(QPushButton(text, autoDefault=False), tip)
            button.clicked.connect(lambda _=False, command=command: command())
            column.addWidget(button)
        column.addStretch()
        return holder

    @property
    def _chosen(self) -> ObjectClass:
        return self._classes[self.list.currentItem().data(_ID)]

    @property
    def _listed_ids(self) -> list[int]:
        return [self.list.item(index).data(_ID) for index in range(self.list.count())]

    def _add(self) -> None:
        """Add the typed class. The first replaces the default class, unless objects have that."""
        new, (first, *others) = [ImportedClass(self.name.text())], self._classes.all
        if self._attempt(lambda: self._classes.add_all(new)):
            self.name.clear()
            if first.is_default and not others:
                self._count(lambda used: self._attempt(lambda: self._classes.add_all(new, used)))

    def _edit_name(self) -> None:
        self.list.editItem(self.list.currentItem())

    def _rename(self, line: QListWidgetItem) -> None:
        self._attempt(lambda: self._classes.change(line.data(_ID), name=line.text()))

    def _recolour(self) -> None:
        entry = self._chosen
        chosen = QColorDialog.getColor(QColor(*entry.colour), self, "Class Colour")
        if chosen.isValid():
            colour = chosen.red(), chosen.green(), chosen.blue()
            self._attempt(lambda: self._classes.change(entry.id, colour=colour))

    def _move(self, by: int) -> None:
        ids, index = self._listed_ids, self.list.currentRow()
        if 0 <= index + by < len(ids):
            ids.insert(index + by, ids.pop(index))
            self.list.setCurrentRow(index + by)
            self._reorder(ids)

    def _reorder(self, ids: list[int]) -> None:
        self._attempt(lambda: self._classes.reorder(ids))

    def _merge(self) -> None:
        entry = self._chosen
        question = f"Every object of “{entry.name}” takes this class."
        self._ask_replacement(entry, "Merge", question, self._others(entry))

    def _delete(self) -> None:
        entry = self._chosen

        def counted(counts: Counter[int]) -> None:
            if not (count := counts[entry.id]):
                self._attempt(lambda: self._project.remove_class(self._classes, entry.id))
                return
            objects = f"{count:,} objects have" if count > 1 else "One object has"
            question = (
                f"{objects} the class “{entry.name}”. The masks stay, and take this class instead."
            )
            names = [name for name in (DEFAULT_NAME, *self._others(entry)) if name != entry.name]
            self._ask_replacement(entry, "Delete", question, list(dict.fromkeys(names)))

        self._count(counted)

    def _others(self, entry: ObjectClass) -> list[str]:
        return [other.name for other in self._classes.all if other.id != entry.id]

    def _ask_replacement(
        self, entry: ObjectClass, verb: str, question: str, names: list[str]
    ) -> None:
        """Ask which of `names` the objects of `entry` are to have, and merge it into that."""
        if not names:
            self.problem.setText(f"There is no other class for the objects of “{entry.name}”.")
            return
        form, box = Form(self, f"{verb} Class", question, verb), QComboBox()
        box.addItems(names)
        form.fields.addRow("Class", tipped(box, "The class that the objects will have"))
        if form.ask():
            classes, name = self._classes, box.currentText()
            self._attempt(
                lambda: self._project.remove_class(classes, entry.id, classes.add(name).id)
            )
            self._show_usage()

    def _load(self) -> None:
        kinds = "Text files (*.txt *.names)"
        if (path := paths.ask_file(self, "Load Classes", self._classes.folder, kinds)) is None:
            return

        def load(counts: Counter[int]) -> None:
            if not (names := read_legend(path).names.values()):
                raise InputError(f"{path}: it names no class")
            self._classes.add_all(map(ImportedClass, names), used=counts)

        self._count(lambda counts: self._attempt(partial(load, counts)))

    def _count(self, then: Callable[[Counter[int]], object]) -> None:
        """Count each class's objects in the background, since that reads all the folder's work."""

        def done(counts: Counter[int]) -> None:
            self._commands.setEnabled(True)
            self.problem.clear()
            then(counts)

        self._commands.setEnabled(False)
        self.problem.setText("Looking through the folder's work…")
        folder = self._classes.folder
        self._project.runner.replace(
            _LANE, lambda job: Folder(folder).class_counts(job.cancelled), done, self._fail
        )

    def _fail(self, error: BaseException) -> None:
        self._commands.setEnabled(True)
        self.problem.setText(explain(error))

    def _attempt(self, change: Callable[[], object]) -> bool:
        """Make a `change` to the classes, show any problem, and tell whether it succeeded."""
        self.problem.clear()
        try:
            change()
        except InputError as error:
            self.problem.setText(str(error))
        self._refresh()
        return not self.problem.text()

    def _refresh(self) -> None:
        """Show the classes. Rows are reused, since one may still be reporting its change."""
        entries = self._classes.all
        with QSignalBlocker(self.list):
            while self.list.count() > len(entries):
                self.list.takeItem(len(entries))
            for index, entry in enumerate(entries):
                line = self.list.item(index) or QListWidgetItem(self.list)
                line.setFlags(line.flags() | Qt.ItemFlag.ItemIsEditable)
                line.setText(entry.name)
                line.setIcon(swatch(entry.colour))
                line.setData(_ID, entry.id)
        self.list.setCurrentRow(max(self.list.currentRow(), 0))
