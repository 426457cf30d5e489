"""A check box for each channel of an image, under the name that its file gives it."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QCheckBox, QGridLayout, QWidget

from scribblecut.core.image.channels import GREY, channel_titles
from scribblecut.core.image.palette import Colour
from scribblecut.core.image.picture import Picture

from ..icons import swatch
from .controls import as_tooltip, control, text_label

_MID_GREY = 170, 170, 170
_IN_ROW = 3
_ROW_LETTERS, _BOX_LETTERS = 34, 6  # the widths of a row, and of a box with its swatch


class ChannelBoxes(QWidget):
    """Sends `chosen` with the ticked channels, or None for all. Unticking the last ticks all."""

    chosen = Signal(object)

    def __init__(self, tip: str, title: str = "") -> None:
        super().__init__()
        self._tip = tip
        self._titles: list[str] = []
        self.boxes: list[QCheckBox] = []
        self._grid = QGridLayout(self)
        self._grid.setContentsMargins(0, 0, 0, 0)
        if title:
            self._grid.addWidget(text_label(title), 0, 0, 1, _IN_ROW)

    def show_channels(
        self, picture: Picture, ticked: tuple[int, ...] | None, colours: tuple[Colour, ...] = ()
    ) -> None:
        """List a picture's channels, each with a swatch if it has one of the `colours`."""
        if (titles := channel_titles(picture)) != self._titles:
            self._lay_out(titles)
        for index, box in enumerate(self.boxes[: len(titles)]):
            box.setChecked(ticked is None or index in ticked)
            box.setIcon(channel_swatch(colours[index]) if colours else QIcon())
        self.setVisible(picture.channels > 1)

    def _lay_out(self, titles: list[str]) -> None:
        """Give each title a box, with as many boxes in a row as the longest leaves room for."""
        self._titles = titles
        while len(self.boxes) < len(titles):
            self.boxes.append(control(QCheckBox(self), self._tip))
            self.boxes[-1].clicked.connect(self._choose)
        in_row = min(max(_ROW_LETTERS // (max(map(len, titles)) + _BOX_LETTERS), 1), _IN_ROW)
        room = self.fontMetrics().averageCharWidth() * (_ROW_LETTERS - _BOX_LETTERS)
        for index, box in enumerate(self.boxes):
            self._grid.removeWidget(box)
            box.setVisible(index < len(titles))
        for index, (box, title) in enumerate(zip(self.boxes, titles, strict=False)):
            short = self.fontMetrics().elidedText(title, Qt.TextElideMode.ElideMiddle, room)
            box.setText(short.replace("&", "&&"))
            box.setToolTip(as_tooltip(f"{title}: {self._tip}"))
            self._grid.addWidget(box, index // in_row + 1, index % in_row)

    def _choose(self) -> None:
        count = len(self._titles)
        ticked = tuple(n for n, box in enumerate(self.boxes[:count]) if box.isChecked())
        self.chosen.emit(ticked if 0 < len(ticked) < count else None)


def channel_swatch(colour: Colour) -> QIcon:
    """Return a disc of a channel's colour. Grey rises to white, which a light panel would hide."""
    return swatch(_MID_GREY if colour == GREY else colour)
