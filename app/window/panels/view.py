"""Controls for how things look. None of them alters the image's data."""

from PySide6.QtCore import Signal

from scribblecut.core.image.display import Contrast
from scribblecut.core.project.open_image import PageCache
from scribblecut.core.settings import Range

from ..commands import Actions
from ..editor import Editor
from .channels import ChannelBoxes
from .controls import Section
from .slider import LabelledSlider

_OPACITY = Range(40.0, 0, 100)
_BLACK, _WHITE = Range(0, -50, 99), Range(100, 1, 250)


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
        self.channels = ChannelBoxes("Show this channel")
        self.channels.chosen.connect(self._choose_channels)
        self.add(self.channels, self.black, self.white)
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

    def _refresh(self) -> None:
        if (image := self._editor.image) is not None:
            self.channels.show_channels(image.shown.picture, image.document.work.channels)

    def _choose_channels(self, channels: tuple[int, ...] | None) -> None:
        with self._editor.editing() as document:
            document.set_channels(channels)
