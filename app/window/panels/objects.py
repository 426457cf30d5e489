"""The list of objects, with each one's class and live area."""

from PySide6.QtCore import QItemSelectionModel, QSignalBlocker, QSize, Qt, QTimer
from PySide6.QtWidgets import (
    QComboBox,
    QHeaderView,
    QPushButton,
    QSizePolicy,
    QTreeWidget,
    QTreeWidgetItem,
)

from scribblecut.core.document.work import Item
from scribblecut.core.image.pixel_size import PixelSize

from ..commands import Actions
from ..dialogs.classes import ClassDialog
from ..editor import Editor
from ..icons import icon, swatch
from ..open_image import OpenImage
from ..selection import Selection
from ..tools import Guide, Tools
from .controls import BY_KEYBOARD, Section, control, row

_NAME, _STATE, _AREA = range(3)
_ONLY = QItemSelectionModel.SelectionFlag.ClearAndSelect
_AREA_EVERY_MS = 100  # digits that change faster cannot be read
_FEWEST_ROWS = 3  # to which a long list shrinks before the panel scrolls


class _List(QTreeWidget):
    """As tall as its rows, so far as the panel has room."""

    def sizeHint(self) -> QSize:
        return self._size(self.topLevelItemCount())

    def minimumSizeHint(self) -> QSize:
        return self._size(min(self.topLevelItemCount(), _FEWEST_ROWS))

    def _size(self, rows: int) -> QSize:
        return QSize(0, rows * self.sizeHintForRow(0) + 2 * self.frameWidth())


class ObjectSection(Section):
    def __init__(
        self, editor: Editor, tools: Tools, selection: Selection, actions: Actions
    ) -> None:
        names = "hide_object", "lock_object", "delete_object", "new_object"
        super().__init__("Objects", *(actions[name] for name in names))
        self._editor, self._tools, self._actions = editor, tools, actions
        self._selection = selection
        self._listed: object = None
        self._items: list[Item] = []
        self._rows: list[QTreeWidgetItem] = []
        self._written: dict[int, tuple[int, PixelSize | None]] = {}  # the area in each row
        self.list = _List(columnCount=3)
        self.list.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Maximum)
        self.list.setSelectionMode(QTreeWidget.SelectionMode.ExtendedSelection)
        self.list.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.list.customContextMenuRequested.connect(
            lambda position: selection.show_menu(self.list.mapToGlobal(position))
        )
        self.list.setObjectName("list")
        self.list.setHeaderHidden(True)
        self.list.setToolTip("The objects and their areas. Right-click to merge or split")
        self.list.setAccessibleName("Objects")
        self.list.setRootIsDecorated(False)
        self.list.setUniformRowHeights(True)
        self.list.setFocusPolicy(BY_KEYBOARD)
        self.list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        header = self.list.header()
        header.setStretchLastSection(False)
        header.setMinimumSectionSize(0)
        header.setSectionResizeMode(_NAME, QHeaderView.ResizeMode.Stretch)
        header.resizeSection(_STATE, 22)
        header.resizeSection(_AREA, self.fontMetrics().horizontalAdvance("0,000,000 mm²"))
        self.list.itemSelectionChanged.connect(self._choose)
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
        self._labelling = False
        self._counted: dict[int, int] | None = None
        self._area_timer = QTimer(self, singleShot=True, interval=_AREA_EVERY_MS)
        self._area_timer.timeout.connect(self._show_areas)
        editor.changed.connect(lambda: self._area_timer.isActive() or self._area_timer.start())
        editor.stepped.connect(self._refresh)
        tools.changed.connect(self._refresh)
        actions.serve(classes=self._edit_classes, choose_class=self.class_box.showPopup)

    def set_labelling(self, labelling: bool) -> None:
        """Classes stay out of sight of someone who wants one mask."""
        self._labelling = labelling

    def show_areas(self, areas: dict[int, int] | None) -> None:
        """Show these in place of the mask's own, unless they are None."""
        self._counted = areas
        self._show_areas()

    def refresh_icons(self) -> None:
        self._listed = None
        self._refresh()

    def _refresh(self) -> None:
        if (image := self._editor.image) is None:
            self._listed = None
            return
        work, tools, classes = image.document.work, self._tools, image.store.classes
        entries = classes.all if classes else []
        chosen = work.item(tools.object) or Item(tools.object, tools.class_id)
        items = sorted({*work.objects, chosen}, key=lambda item: item.id)
        self._actions.enable(classes is not None, "classes")
        self._actions.enable(len(entries) > 1, "choose_class")
        self._class_row.setVisible(len(entries) > (0 if self._labelling else 1))
        with QSignalBlocker(self.list):
            if entries != self._listed:
                self._listed, self._items, self._rows = entries, [], []
                self.list.clear()
                self.class_box.clear()
                for entry in entries:
                    self.class_box.addItem(swatch(entry.colour), entry.name, entry.id)
            if items != self._items:
                self._fill(image, items)
            if self._marked != set(tools.selected):
                self.list.setCurrentItem(self._rows[items.index(chosen)], 0, _ONLY)
                for line, item in zip(self._rows, items, strict=True):
                    line.setSelected(item.id in tools.selected)
        if classes is not None:
            self.class_box.setCurrentIndex(self.class_box.findData(classes[chosen.class_id].id))
        self._show_areas()

    @property
    def _marked(self) -> set[int]:
        """The objects whose rows are selected."""
        return {self._items[row.row()].id for row in self.list.selectionModel().selectedRows()}

    def _fill(self, image: OpenImage, items: list[Item]) -> None:
        """Rows whose objects are unchanged stay, since remaking hundreds would stall a stroke."""
        rows = dict(zip(self._items, self._rows, strict=True))
        for item in rows.keys() - items:
            self.list.takeTopLevelItem(self.list.indexOfTopLevelItem(rows[item]))
        for place, item in enumerate(items):
            if item not in rows:
                rows[item] = _row(image, item)
                self.list.insertTopLevelItem(place, rows[item])
                self._written.pop(item.id, None)
        self._items, self._rows = items, [rows[item] for item in items]
        self.list.updateGeometry()

    def _show_areas(self) -> None:
        if (image := self._editor.image) is None or self._listed is None:
            return
        areas, scale = self._counted, image.scale
        if areas is None:
            areas = {label: mask.area for label, mask in self._editor.masks.items()}
        for line, item in zip(self._rows, self._items, strict=True):
            if self._written.get(item.id) != (area := (areas.get(item.id, 0), scale)):
                self._written[item.id] = area
                line.setText(_AREA, area_text(*area))

    def _choose(self) -> None:
        marked, tools = self._marked or {self._tools.object}, self._tools
        first = tools.object if tools.object in marked else min(marked)
        # Later, since choosing may rebuild the list that is calling.
        if len(marked) > 1 or tools.tool == Guide.SELECT:
            QTimer.singleShot(0, self, lambda: tools.select(first, *marked))
        else:
            QTimer.singleShot(0, self, lambda: tools.choose(first))

    def _edit_classes(self) -> None:
        image = self._editor.image
        if image is not None and (classes := image.store.classes) is not None:
            ClassDialog(self, classes).ask()
            self._selection.recall_class()
            objects = image.document.work.objects
            # One that is not drawn yet may have lost its class.
            if orphans := [o.id for o in objects if classes[o.class_id] not in classes.all]:
                with self._editor.editing() as document:
                    document.set_object(*orphans, class_id=self._tools.class_id)
            self._tools.changed.emit()


def _row(image: OpenImage, item: Item) -> QTreeWidgetItem:
    line = QTreeWidgetItem()
    line.setText(_NAME, image.title(item))
    line.setIcon(_NAME, swatch(image.colour(item.id, item.class_id)))
    if item.hidden or item.locked:
        line.setIcon(_STATE, icon("hidden" if item.hidden else "locked"))
    line.setTextAlignment(_AREA, Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
    return line


def area_text(pixels: int, scale: PixelSize | None) -> str:
    if not pixels:
        return ""
    if scale is None:
        return f"{pixels:,} px"
    area = pixels * scale.area
    return f"{area:,.0f} {scale.unit}²" if area >= 1000 else f"{area:.4g} {scale.unit}²"
