"""The choices that narrow the folder's list to one status and one class."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QComboBox, QVBoxLayout, QWidget

from scribblecut.core.document.work import Status
from scribblecut.core.project.class_list import ObjectClass

from ..icons import swatch
from .controls import control
from .image_list import STATES

_LEAST_SURE = "Least sure first"
_STATUSES = {
    "All images": set(Status),
    "Not done": set(Status) - {Status.DONE},
    "Not started": {Status.NEW},
    **{
        text: {status for status in Status if STATES[status] == text}
        for text in STATES.values()
        if text
    },
    _LEAST_SURE: {Status.APPLIED, Status.PROPAGATED, Status.DOUBTFUL},
}


class ImageFilter(QWidget):
    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.status_box = control(QComboBox(), "List only the images in this state")
        self.status_box.setAccessibleName("Status filter")
        self.status_box.addItems(list(_STATUSES))
        self.class_box = control(QComboBox(), "List only the images with an object of this class")
        self.class_box.setAccessibleName("Class filter")
        self.class_box.setSizeAdjustPolicy(
            QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
        )
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(4)
        for box in (self.status_box, self.class_box):
            column.addWidget(box)
            box.activated.connect(self.changed)
        self._classes: list[ObjectClass] | None = None

    @property
    def statuses(self) -> set[Status]:
        return _STATUSES[self.status_box.currentText()]

    @property
    def by_sureness(self) -> bool:
        """Whether the images that await review are to be listed with the least sure first."""
        return self.status_box.currentText() == _LEAST_SURE

    @property
    def class_id(self) -> int | None:
        return self.class_box.currentData()

    @property
    def is_set(self) -> bool:
        return self.status_box.currentIndex() > 0 or self.class_id is not None

    def reset(self) -> None:
        self.status_box.setCurrentIndex(0)
        self.class_box.setCurrentIndex(0)

    def show_classes(self, classes: list[ObjectClass]) -> bool:
        """Offer these `classes`, and tell whether they differ from those offered before."""
        if classes == self._classes:
            return False
        self._classes, chosen = classes, self.class_id
        self.class_box.clear()
        self.class_box.addItem("Any class")
        for entry in classes:
            self.class_box.addItem(swatch(entry.colour), entry.name, entry.id)
        self.class_box.setCurrentIndex(max(self.class_box.findData(chosen), 0))
        self.class_box.setVisible(len(classes) > 1)
        return True
