"""The bar under a stack, with a row for each of its axes, on which pages with work are marked."""

from collections.abc import Mapping
from functools import partial

import numpy as np
from PySide6.QtCore import QRectF, QSignalBlocker, Qt, Signal
from PySide6.QtGui import QColor, QKeySequence, QMouseEvent, QPainter, QPaintEvent, QShortcut
from PySide6.QtWidgets import QAbstractSlider, QGridLayout, QHBoxLayout, QWidget

from scribblecut.core.document.work import Status

from ..commands import Actions
from ..editor import Editor
from .controls import action_button, control, text_label
from .number_field import NumberField

_AXES = {"T": "Time", "Z": "Slice", "I": "Page"}
_HEIGHT, _NARROWEST_MARK = 20, 3
_ELSEWHERE_OPACITY = 0.3
_COLOURS = {
    Status.STARTED: QColor(0, 114, 178),
    Status.DONE: QColor(0, 158, 115),
    Status.PROPAGATED: QColor(150, 205, 240),
    Status.APPLIED: QColor(150, 205, 240),
    Status.BOXED: QColor(150, 150, 150),
    Status.DOUBTFUL: QColor(230, 159, 0),
}
_LEGEND = (
    "<p>Dark blue is your own work, and green is done. Light blue was filled in, and orange was "
    "filled in but looks doubtful. Grey has work in the other row.</p>"
)
KEYS = "previous_slice", "next_slice", "previous_time", "next_time"
_WORK_KEYS = "previous_labelled", "next_labelled"
_IMAGE_KEYS = {"previous": ("Left", "Up"), "next": ("Right", "Down")}  # with no pages to turn


class PageStrip(QAbstractSlider):
    """A slider that is drawn as a cell for each page or frame, in the colour of its status.

    `marks` gives the status of each position that has work. It is None where the work lies at
    another position of the stack's other axis.
    """

    def __init__(self) -> None:
        super().__init__(orientation=Qt.Orientation.Horizontal)
        self.setFixedHeight(_HEIGHT)
        self.marks: Mapping[int, Status | None] = {}

    def paintEvent(self, event: QPaintEvent) -> None:
        palette = self.palette()
        with QPainter(self) as painter:
            painter.fillRect(QRectF(0, 5, self.width(), _HEIGHT - 10), palette.dark())
            for position, status in self.marks.items():
                if status != Status.NEW:
                    colour = _COLOURS[status] if status else palette.placeholderText().color()
                    painter.setOpacity(1 if status else _ELSEWHERE_OPACITY)
                    painter.fillRect(self._cell(position).adjusted(0, 5, 0, -5), colour)
            painter.setOpacity(1)
            painter.setPen((palette.accent() if self.hasFocus() else palette.text()).color())
            painter.drawRect(self._cell(self.value()).adjusted(0, 1, -1, -2))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.setValue(int(event.position().x() / self.width() * (self.maximum() + 1)))

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self.mousePressEvent(event)

    def _cell(self, position: int) -> QRectF:
        count = self.maximum() + 1
        width = max(self.width() / count - 1, _NARROWEST_MARK)
        return QRectF(position * (self.width() - width) / max(count - 1, 1), 0, width, _HEIGHT)


class _Row:
    def __init__(self, grid: QGridLayout, number: int) -> None:
        self.name, self.count = text_label(), text_label(style="faint")
        self.strip, self.field = control(PageStrip(), _LEGEND), NumberField()
        self.field.setDecimals(0)
        self.field.setToolTip("Type a number to go there")
        self.parts = self.name, self.strip, self.field, self.count
        for column, part in enumerate(self.parts):
            grid.addWidget(part, number, column)


class FrameBar(QWidget):
    """The bar under a folder whose frames have been propagated through: a `PageStrip` and Play."""

    def __init__(self, actions: Actions) -> None:
        super().__init__()
        self.strip = control(PageStrip(), _LEGEND)
        self.strip.setAccessibleName("Frame")
        line = QHBoxLayout(self)
        line.setContentsMargins(10, 4, 10, 4)
        line.addWidget(text_label("Frame"))
        line.addWidget(self.strip, 1)
        line.addWidget(action_button(actions["play"]))
        self.hide()

    def show_frames(self, marks: Mapping[int, Status], count: int, current: int) -> None:
        self.strip.marks = marks
        with QSignalBlocker(self.strip):
            self.strip.setMaximum(max(count - 1, 0))
            self.strip.setValue(current)
        self.strip.update()


class PageBar(QWidget):
    """Turns the pages of the stack on screen, by its strips, its fields and the arrow keys."""

    refused = Signal(str)  # a typed number, and why

    def __init__(self, editor: Editor, actions: Actions, canvas: QWidget) -> None:
        super().__init__()
        self._editor, self._actions, self._canvas = editor, actions, canvas
        self._axes: tuple[tuple[str, int], ...] = ()
        self.rows: list[_Row] = []
        self._grid = QGridLayout(self)
        self._grid.setContentsMargins(10, 4, 10, 4)
        self._grid.setVerticalSpacing(2)
        self._grid.setColumnStretch(1, 1)
        self._grid.addWidget(action_button(actions["done"], text=True), 0, 5)
        self._grid.addWidget(action_button(actions["play"]), 0, 4)
        self.hide()
        for name in (*KEYS, *_WORK_KEYS):  # lists and sliders keep the arrow keys while focused
            actions[name].setShortcutContext(Qt.ShortcutContext.WidgetShortcut)
            canvas.addAction(actions[name])
        self._image_keys = []
        for name, keys in _IMAGE_KEYS.items():
            shortcut = QShortcut(canvas)
            shortcut.setContext(Qt.ShortcutContext.WidgetShortcut)
            shortcut.setKeys([QKeySequence(key) for key in keys])
            shortcut.activated.connect(actions[name].trigger)
            self._image_keys.append(shortcut)
        actions.serve(
            previous_slice=partial(self._step, "Z", -1),
            next_slice=partial(self._step, "Z", 1),
            previous_time=partial(self._step, "T", -1),
            next_time=partial(self._step, "T", 1),
            previous_labelled=partial(self._to_work, -1),
            next_labelled=partial(self._to_work, 1),
        )
        editor.opened.connect(self._start)
        editor.stepped.connect(self._refresh)

    @property
    def at_end(self) -> bool:
        """Whether the last moment is shown, or the last page of a stack that has no time."""
        axis = self._axis("T")
        return self._position[axis] == self._sizes[axis] - 1

    def advance(self) -> None:
        self._step("T", 1)

    def rewind(self) -> None:
        self._go(self._axis("T"), 0)

    @property
    def _sizes(self) -> list[int]:
        return [size for _, size in self._axes]

    @property
    def _position(self) -> list[int]:
        return [int(n) for n in np.unravel_index(self._editor.wanted_page, self._sizes)]

    def _start(self) -> None:
        image = self._editor.image
        self._axes = image.shown.picture.axes if image else ()
        while len(self.rows) < len(self._axes):
            axis, row = len(self.rows), _Row(self._grid, len(self.rows))
            row.strip.valueChanged.connect(partial(self._go, axis))
            row.field.valueChanged.connect(lambda value, axis=axis: self._go(axis, int(value) - 1))
            row.field.entered.connect(self._canvas.setFocus)
            row.field.refused.connect(self.refused)
            self.rows.append(row)
        for number, row in enumerate(self.rows):
            for part in row.parts:
                part.setVisible(number < len(self._axes))
        for row, (name, size) in zip(self.rows, self._axes, strict=False):
            row.name.setText(_AXES[name])
            row.count.setText(f"of {size:,}")
            with QSignalBlocker(row.strip), QSignalBlocker(row.field):
                row.strip.setMaximum(size - 1)
                row.field.setRange(1, size)
            for part in (row.strip, row.field):
                part.setAccessibleName(_AXES[name])
        self.setVisible(bool(self._axes))
        for shortcut in self._image_keys:
            shortcut.setEnabled(not self._axes)

    def _refresh(self) -> None:
        self._actions.enable(bool(self._axes), *KEYS, *_WORK_KEYS)
        if not self._axes or (work := self._editor.work) is None:
            return
        here, pages = self._position, list(work.pages)
        places = np.array(np.unravel_index(np.array(pages, int), self._sizes))
        agree = places == np.array(here)[:, None]
        for axis, row in enumerate(self.rows[: len(here)]):
            on_row = np.delete(agree, axis, axis=0).all(axis=0)
            row.strip.marks = dict.fromkeys(places[axis].tolist()) | {
                int(places[axis, n]): work.status_of(pages[n]) for n in np.flatnonzero(on_row)
            }
            with QSignalBlocker(row.strip), QSignalBlocker(row.field):
                row.strip.setValue(here[axis])
                if not row.field.is_being_typed_in:
                    row.field.setValue(here[axis] + 1)
            row.strip.update()

    def _go(self, axis: int, value: int) -> None:
        position = self._position
        position[axis] = value
        self._editor.turn_to(int(np.ravel_multi_index(position, self._sizes, mode="clip")))
        self._refresh()

    def _axis(self, name: str) -> int:
        """Return the number of the axis called `name`, or of the one that stands in for it."""
        names = [axis for axis, _ in self._axes]
        return names.index(name) if name in names else 0 if name == "T" else len(names) - 1

    def _step(self, name: str, by: int) -> None:
        axis = self._axis(name)
        self._go(axis, self._position[axis] + by)

    def _to_work(self, by: int) -> None:
        work, here = self._editor.work, self._editor.wanted_page
        if work and (ahead := [index for index in work.pages if (index - here) * by > 0]):
            self._editor.turn_to(min(ahead, key=lambda index: index * by))
            self._refresh()
