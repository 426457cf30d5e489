"""Controls for how things look. None of them alters the image's data."""

from PySide6.QtCore import QSignalBlocker, Signal
from PySide6.QtWidgets import QCheckBox, QGridLayout, QWidget

from scribblecut.core.image.display import Contrast
from scribblecut.core.image.picture import Picture
from scribblecut.core.settings import Range

from ..commands import Actions
from ..editor import Editor
from ..open_image import PageCache
from .controls import BY_KEYBOARD, Section
from .slider import LabelledSlider

_OPACITY = Range(40.0, 0, 100)
_BLACK, _WHITE = Range(0, -50, 99), Range(100, 1, 250)
_COLOUR_NAMES = "Red", "Green", "Blue"
_BOXES_IN_ROW = 3


class ViewSection(Section):
    changed = Signal()

    def __init__(self) -> None:
        super().__init__("View")
        tip = "How strongly the result tints the image, in per cent. V hides it."
        self.slider = LabelledSlider("Tint opacity", tip, _OPACITY)
        self.slider.changed.connect(self.changed)
        self.add(self.slider)

    @property
    def opacity(self) -> float:
        return self.slider.value / 100


class ImageSection(Section):
    """Comes out by itself for anything but a plain 8-bit picture."""

    changed = Signal()

    def __init__(self, editor: Editor, actions: Actions) -> None:
        super().__init__("Image")
        self._editor, self._switch = editor, actions["adjust"]
        tip = "The level shown as {}, in per cent of the image's range. The data is not changed."
        self.black = LabelledSlider("Black level", tip.format("black"), _BLACK)
        self.white = LabelledSlider("White level", tip.format("white"), _WHITE)
        self._channels = QWidget()
        self._grid = QGridLayout(self._channels)
        self._grid.setContentsMargins(0, 0, 0, 0)
        self.boxes: list[QCheckBox] = []
        self.add(self._channels, self.black, self.white)
        self.hide()
        self.black.changed.connect(self.changed)
        self.white.changed.connect(self.changed)
        self._switch.toggled.connect(self.setVisible)
        self._switch.triggered.connect(self._pin)
        self._pinned = False
        editor.opened.connect(self._start)
        editor.stepped.connect(self._refresh)

    def contrast(self, cache: PageCache) -> Contrast:
        black, white = self.black.value, max(self.white.value, self.black.value + 1)
        return cache.contrast.within(black / 100, white / 100)

    def _pin(self) -> None:
        self._pinned = self._switch.isChecked()

    def _start(self) -> None:
        if (image := self._editor.image) is None:
            return
        picture = image.shown.picture
        plain = picture.pixels.itemsize == 1 and (picture.is_colour or picture.channels == 1)
        self._switch.setChecked(self._pinned or not plain)
        self.black.set_value(_BLACK.default)
        self.white.set_value(_WHITE.default)
        self._list_channels(picture)

    def _list_channels(self, picture: Picture) -> None:
        while len(self.boxes) < picture.channels:
            box = QCheckBox()
            box.setFocusPolicy(BY_KEYBOARD)
            box.setToolTip("Show this channel. The solver always sees them all")
            box.clicked.connect(self._choose_channels)
            self._grid.addWidget(box, *divmod(len(self.boxes), _BOXES_IN_ROW))
            self.boxes.append(box)
        for index, box in enumerate(self.boxes):
            box.setVisible(index < picture.channels)
            named = picture.is_colour and index < len(_COLOUR_NAMES)
            box.setText(_COLOUR_NAMES[index] if named else f"Ch. {index + 1}")
        self._channels.setVisible(picture.channels > 1)

    def _refresh(self) -> None:
        if (work := self._editor.work) is not None:
            for index, box in enumerate(self.boxes):
                with QSignalBlocker(box):
                    box.setChecked(work.channels is None or index in work.channels)

    def _choose_channels(self) -> None:
        """Unticking the last one shows them all again."""
        offered = [box for box in self.boxes if not box.isHidden()]
        chosen = tuple(index for index, box in enumerate(offered) if box.isChecked())
        with self._editor.editing() as document:
            document.set_channels(chosen if 0 < len(chosen) < len(offered) else None)
