"""The rows of the list of objects. Only those on screen are made, so thousands cost nothing."""

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QObject, Qt
from PySide6.QtGui import QFont

from scribblecut.core.document.work import ObjectInfo
from scribblecut.core.image.pixel_size import PixelSize
from scribblecut.core.project.colouring import class_colour
from scribblecut.core.project.open_image import OpenImage

from ..colours import ObjectColours, title
from ..icons import icon, swatch
from .image_list import Index

NAME, STATE, AREA = range(3)
_ROLE = Qt.ItemDataRole
_TOP = QModelIndex()
_SUGGESTED = "Suggested by the program. It becomes your own when you edit it or mark the page done."
_EXAMPLES = "While this row is chosen, your strokes are examples of what to find everywhere."


class ObjectRows(QAbstractTableModel):
    """A row for each stroke label of "everywhere", and then one for each object by rising id."""

    def __init__(self, parent: QObject, colours: ObjectColours) -> None:
        super().__init__(parent)
        self._colours = colours
        self.stroke_labels: list[int] = []
        self.ids: Sequence[int] = []
        self._image: OpenImage | None = None
        self._areas: Mapping[int, int] = {}
        self._new_class = 1

    def show(
        self, image: OpenImage | None, stroke_labels: list[int], ids: list[int], new_class: int
    ) -> None:
        """List these of an image. Any that has yet to be drawn is shown with `new_class`."""
        self._image, self._new_class = image, new_class
        if (stroke_labels, ids) != (self.stroke_labels, self.ids):
            self.beginResetModel()
            self.stroke_labels, self.ids = stroke_labels, ids
            self.endResetModel()

    def show_areas(self, areas: Mapping[int, int]) -> None:
        self._areas = areas

    def row_of(self, label: int) -> int:
        """Return the row of an object that is listed."""
        return len(self.stroke_labels) + bisect_left(self.ids, label)

    def rowCount(self, parent: Index = _TOP) -> int:
        return len(self.stroke_labels) + len(self.ids)

    def columnCount(self, parent: Index = _TOP) -> int:
        return 3

    def data(self, index: Index, role: int = _ROLE.DisplayRole) -> Any:
        if self._image is None:
            return None
        if (index.column(), role) == (AREA, _ROLE.TextAlignmentRole):
            return Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
        place = index.row() - len(self.stroke_labels)
        if place < 0:
            return self._label_cell(self._image, self.stroke_labels[place], index.column(), role)
        return self._object_cell(self._image, self.ids[place], index.column(), role)

    def _label_cell(self, image: OpenImage, label: int, column: int, role: int) -> Any:
        classes = image.document.store.classes
        entry = classes[image.document.work.label_classes.get(label, self._new_class)]
        match column, role:
            case 0, _ROLE.DisplayRole:
                return f"Examples {label}" if entry.is_default else f"Examples of {entry.name}"
            case 0, _ROLE.DecorationRole:
                return swatch(class_colour(classes, entry.id, label))
            case 0, _ROLE.FontRole:
                return _font(bold=True)
            case 2, _ROLE.DisplayRole:
                groups = (group for group in image.page.suggestions if group.label == label)
                count = sum(len(group.ids) for group in groups)
                return f"{count:,} found" if count else ""
        return _EXAMPLES if role == _ROLE.ToolTipRole else None

    def _object_cell(self, image: OpenImage, label: int, column: int, role: int) -> Any:
        work, classes = image.document.work, image.document.store.classes
        suggested = work.is_suggestion(label, image.index)
        match column, role:
            case 0, _ROLE.DisplayRole:
                return title(classes, work.info(label) or ObjectInfo(label, self._new_class))
            case 0, _ROLE.DecorationRole:
                colour = self._colours.of_object(image, label, self._new_class)
                return swatch(colour, hollow=suggested)
            case 1, _ROLE.DecorationRole if label in work.hidden or label in work.locked:
                return icon("hidden" if label in work.hidden else "locked")
            case 2, _ROLE.DisplayRole:
                return area_text(self._areas.get(label, 0), image.scale)
            case _, _ROLE.FontRole if suggested:
                return _font(italic=True)
        return _SUGGESTED if suggested and role == _ROLE.ToolTipRole else None


def area_text(pixels: int, scale: PixelSize | None) -> str:
    if not pixels:
        return ""
    if scale is None:
        return f"{pixels:,} px"
    area = pixels * scale.area
    return f"{area:,.0f} {scale.unit}²" if area >= 1000 else f"{area:.4g} {scale.unit}²"


def _font(*, bold: bool = False, italic: bool = False) -> QFont:
    font = QFont()
    font.setBold(bold)
    font.setItalic(italic)
    return font
