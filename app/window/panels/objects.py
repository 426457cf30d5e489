"""The list of objects, with each one's class and live area."""

from itertools import groupby

from PySide6.QtCore import QItemSelection, QItemSelectionModel, QSize, Qt, QTimer
from PySide6.QtWidgets import QComboBox, QHeaderView, QPushButton, QSizePolicy, QTableView

from ..colours import ObjectColours
from ..commands import Actions
from ..dialogs.classes import ClassDialog
from ..editor import Editor
from ..icons import swatch
from ..selection import Selection
from ..toolbox.select import Select
from ..tools import Tools
from .controls import BY_KEYBOARD, Section, control, row
from .object_rows import AREA, NAME, STATE, ObjectRows

_AREA_EVERY_MS = 100  # digits that change faster cannot be read
_FEWEST_ROWS = 5  # to which a long list shrinks before the panel scrolls
_SELECT = QItemSelectionModel.SelectionFlag


class _List(QTableView):
    """A list that is as tall as its rows, so far as the panel has room."""

    def __init__(self, colours: ObjectColours) -> None:
        super().__init__(showGrid=False, wordWrap=False)
        self.setTabKeyNavigation(False)
        self.rows = ObjectRows(self, colours)
        self.setModel(self.rows)
        self.setObjectName("list")
        self.setAccessibleName("Objects")
        self.setToolTip("The objects and their areas. Right-click to merge or split")
        self.setFocusPolicy(BY_KEYBOARD)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Maximum)
        self.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        columns, rows = self.horizontalHeader(), self.verticalHeader()
        for header in (columns, rows):
            header.hide()
            header.setMinimumSectionSize(0)
        rows.setDefaultSectionSize(self.fontMetrics().height() + 4)
        columns.setSectionResizeMode(NAME, QHeaderView.ResizeMode.Stretch)
        columns.resizeSection(STATE, 22)
        columns.resizeSection(AREA, self.fontMetrics().horizontalAdvance("0,000,000 mm²"))
        self.rows.modelReset.connect(self.updateGeometry)

    @property
    def marked(self) -> list[int]:
        """The rows that are selected."""
        selection = self.selectionModel().selection()
        spans = map(selection.at, range(selection.count()))
        return sorted(n for span in spans for n in range(span.top(), span.bottom() + 1))

    def mark(self, current: int, rows: list[int]) -> None:
        """Select the ascending `rows`, and bring the `current` one into view."""
        selection, index = QItemSelection(), self.rows.index
        for _, neighbours in groupby(enumerate(rows), lambda pair: pair[1] - pair[0]):
            run = [row for _, row in neighbours]
            selection.select(index(run[0], NAME), index(run[-1], AREA))
        self.selectionModel().setCurrentIndex(index(current, NAME), _SELECT.NoUpdate)
        self.selectionModel().select(selection, _SELECT.ClearAndSelect)

    def sizeHint(self) -> QSize:
        return self._size(min(self.rows.rowCount(), 1000))  # more than any screen has room for

    def minimumSizeHint(self) -> QSize:
        return self._size(min(self.rows.rowCount(), _FEWEST_ROWS))

    def _size(self, rows: int) -> QSize:
        return QSize(0, rows * self.verticalHeader().defaultSectionSize() + 2 * self.frameWidth())


class ObjectSection(Section):
    """Lists the user's own objects of every page, and the suggestions of the page on screen.

    An object that has yet to be drawn has a row only just after the user has asked for a new one.
    """

    def __init__(
        self, editor: Editor, tools: Tools, selection: Selection, actions: Actions
    ) -> None:
        names = "hide_object", "lock_object", "delete_object", "new_object"
        super().__init__("Objects", *(actions[name] for name in names))
        self._editor, self._tools, self._actions = editor, tools, actions
        self._selection = selection
        self._listed_classes: object = None
        self._filling = False  # so that the list's own changes are not taken for the user's

        self.list = _List(editor.colours)
        self.list.customContextMenuRequested.connect(
            lambda position: selection.show_menu(self.list.mapToGlobal(position))
        )
        self.list.selectionModel().selectionChanged.connect(self._choose)

        self.class_box = control(QComboBox(), actions["choose_class"].toolTip())
        self.class_box.setAccessibleName("Class")
        self.class_box.setSizeAdjustPolicy(
            QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
        )
        self.class_box.setMinimumContentsLength(9)
        self.class_box.setMaxVisibleItems(20)
        self.class_box.activated.connect(lambda n: selection.set_class(self.class_box.itemData(n)))
        edit_classes = control(QPushButton("Classes…"), actions["classes"].toolTip())
        edit_classes.clicked.connect(actions["classes"].trigger)
        self._class_row = row(self.class_box, edit_classes)
        self.class_box.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        self.add(self.list, self._class_row)

        self._area_timer = QTimer(self, singleShot=True, interval=_AREA_EVERY_MS)
        self._area_timer.timeout.connect(self._show_areas)
        editor.changed.connect(lambda: self._area_timer.isActive() or self._area_timer.start())
        editor.colours.changed.connect(self.list.viewport().update)
        editor.stepped.connect(self._refresh)
        tools.changed.connect(self._refresh)
        actions.serve(classes=self._edit_classes, choose_class=self.class_box.showPopup)

    def _refresh(self) -> None:
        image, tools, rows = self._editor.image, self._tools, self.list.rows
        if image is None:
            rows.show(None, [], [], 1)
            return
        work, page = image.document.work, image.page
        labels = {*page.classification.classes, tools.stroke_label} if page.classification else ()
        own = {label for each in work.pages.values() for label in each.own}
        chosen = set(tools.selected if tools.starting else filter(work.holds, tools.selected))
        ids = sorted({*page.suggested.areas, *own, *chosen})
        self._filling = True
        rows.show(image, sorted(labels), ids, tools.class_id)
        if tools.teaching and labels:
            wanted = [rows.stroke_labels.index(tools.stroke_label)]
        else:
            wanted = [rows.row_of(label) for label in tools.selected if label in chosen]
        if not wanted:
            self.list.clearSelection()
        elif self.list.marked != sorted(wanted):
            self.list.mark(wanted[0], sorted(wanted))
        self._filling = False
        self.list.setVisible(rows.rowCount() > 0)
        count = len(page.objects)
        self.heading.setText(f"{count:,} objects" if count > 1 else "Objects")
        self._show_classes()
        self._show_areas()

    def _show_classes(self) -> None:
        """Show the choice of class if there are several, and in a folder the button to add some."""
        assert self._editor.image is not None
        classes = self._editor.image.document.store.classes
        entries = classes.all
        self._actions.enable(len(entries) > 1, "choose_class")
        self.class_box.setVisible(len(entries) > 1)
        self._class_row.setVisible(len(entries) > 1 or self._editor.project.folder is not None)
        if entries != self._listed_classes:
            self._listed_classes = entries
            self.class_box.clear()
            for entry in entries:
                self.class_box.addItem(swatch(entry.colour), entry.name, entry.id)
        chosen = classes[self._selection.class_id].id
        self.class_box.setCurrentIndex(self.class_box.findData(chosen))

    def _show_areas(self) -> None:
        self.list.rows.show_areas(self._editor.masks.areas)
        self.list.viewport().update()

    def _choose(self) -> None:
        if self._filling:
            return
        tools, rows, marked = self._tools, self.list.rows, self.list.marked
        labels = len(rows.stroke_labels)
        ids = [rows.ids[row - labels] for row in marked if row >= labels]
        first = tools.object if tools.object in ids or not ids else ids[0]
        # Later, since choosing may rebuild the list that is calling.
        if marked and not ids:
            label = rows.stroke_labels[marked[0]]
            QTimer.singleShot(0, self, lambda: tools.teach(label))
        elif len(ids) > 1 or tools.tool is Select:
            QTimer.singleShot(0, self, lambda: tools.select(first, *ids))
        else:
            QTimer.singleShot(0, self, lambda: tools.choose(first))

    def _edit_classes(self) -> None:
        if (image := self._editor.image) is None:
            return
        classes = image.document.store.classes
        ClassDialog(self, self._editor.project, classes).ask()
        self._selection.recall_class()
        self._editor.show_result()
        self._tools.changed.emit()
