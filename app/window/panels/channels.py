"""A check box for each channel of an image, under the name that its file gives it."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QCheckBox, QGridLayout, QWidget

from scribblecut.core.image.picture import Picture

from .controls import as_tooltip, control, text_label

_COLOUR_NAMES = "Red", "Green", "Blue"
_IN_ROW, _LONGEST_NAME = 3, 9


class ChannelBoxes(QWidget):
    """`chosen` gives the ticked channels, or None for all. Unticking the last ticks them all."""

    chosen = Signal(object)

    def __init__(self, tip: str, title: str = "") -> None:
        super().__init__()
        self._tip, self._count = tip, 0
        self.boxes: list[QCheckBox] = []
        self._grid = QGridLayout(self)
        self._grid.setContentsMargins(0, 0, 0, 0)
        if title:
            self._grid.addWidget(text_label(title), 0, 0, 1, _IN_ROW)

    def show_channels(self, picture: Picture, ticked: tuple[int, ...] | None) -> None:
        self._count = picture.channels
        while len(self.boxes) < picture.channels:
            row, column = divmod(len(self.boxes), _IN_ROW)
            self.boxes.append(control(QCheckBox(), self._tip))
            self.boxes[-1].clicked.connect(self._choose)
            self._grid.addWidget(self.boxes[-1], row + 1, column)
        names = picture.channel_names or (_COLOUR_NAMES if picture.is_colour else ())
        for index, box in enumerate(self.boxes):
            name = (names[index] if index < len(names) else "") or f"Ch. {index + 1}"
            short = name if len(name) <= _LONGEST_NAME else f"{name[: _LONGEST_NAME - 1]}…"
            box.setText(short.replace("&", "&&"))
            box.setToolTip(as_tooltip(f"{name}: {self._tip}"))
            box.setVisible(index < picture.channels)
            box.setChecked(ticked is None or index in ticked)
        self.setVisible(picture.channels > 1)

    def _choose(self) -> None:
        ticked = tuple(n for n, box in enumerate(self.boxes[: self._count]) if box.isChecked())
        self.chosen.emit(ticked if 0 < len(ticked) < self._count else None)
