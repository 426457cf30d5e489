"""Controls for how things look. None of them alters the image's data."""

from PySide6.QtCore import Signal
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QCheckBox, QComboBox, QSizePolicy

from scribblecut.core.image.channels import COLOURS, Levels, channel_titles, is_photo
from scribblecut.core.image.palette import Colour
from scribblecut.core.settings import Range

from ..commands import Actions
from ..editor import Editor
from .channels import ChannelBoxes, channel_swatch
from .controls import Section, control, row
from .slider import LabelledSlider

_OPACITY = Range(40.0, 0, 100)
_BELOW, _ABOVE = 0.5, 1.5  # how far the sliders reach beyond the levels, in shares of their range
_ANY_LEVEL = -1e15, 1e15
_KEEP_TIP = (
    "<p>Keep each channel's levels from page to page and from image to image, so that their "
    "brightness can be compared. Untick it to stretch each one by itself.</p>"
)


class ViewSection(Section):
    """Sets the opacity of the result's tint. It is hidden while there is no tint to see."""

    changed = Signal()

    def __init__(self, editor: Editor, actions: Actions) -> None:
        super().__init__("View")
        self._editor, self._cutout = editor, actions["cutout"]
        tip = "How strongly the result tints the image, in per cent. V hides it."
        self.slider = LabelledSlider("Tint opacity", tip, _OPACITY)
        self.slider.changed.connect(self.changed)
        self.add(self.slider)
        editor.stepped.connect(self._refresh)
        self._cutout.toggled.connect(self._refresh)

    @property
    def opacity(self) -> float:
        return self.slider.value / 100

    def _refresh(self) -> None:
        page = self._editor.page
        self.setHidden(page is None or page.is_blank or self._cutout.isChecked())


class ImageSection(Section):
    """Chooses the channels that are shown, and the colour and levels of each.

    It appears by itself for anything but a plain 8-bit picture. A photo has only the levels.
    """

    changed = Signal()

    def __init__(self, editor: Editor, actions: Actions) -> None:
        super().__init__("Image")
        self._editor, self._looks, self._switch = editor, editor.looks, actions["adjust"]
        self._pinned = False
        self.channels = ChannelBoxes("Show this channel")
        self.channel = _choice("Channel", "The channel whose colour and levels are set here")
        self.colour = _choice("Colour", "This channel's colour, in the following images too")
        tip = "The value that is shown as {}. The data is not changed."
        self.black, self.white = (
            LabelledSlider(title, tip.format(look), _OPACITY, typed=_ANY_LEVEL)
            for title, look in (("Black level", "black"), ("White level", "full brightness"))
        )
        self.keep = control(QCheckBox("Same levels in every image"), _KEEP_TIP)
        self.keep.setChecked(self._looks.keeps_levels)
        self._choices = row(self.channel, self.colour)
        self.add(self.channels, self._choices, self.black, self.white, self.keep)
        self.hide()
        self.channels.chosen.connect(self._choose_channels)
        self.channel.activated.connect(self._show_levels)
        self.channel.activated.connect(self._show_colours)
        self.colour.activated.connect(self._set_colour)
        self.black.changed.connect(self._set_levels)
        self.white.changed.connect(self._set_levels)
        self.keep.clicked.connect(self._set_keeping)
        self._switch.toggled.connect(self.setVisible)
        self._switch.triggered.connect(self._pin)
        editor.opened.connect(self._start)
        editor.turned.connect(self._show_picture)
        editor.stepped.connect(self._show_colours)

    def _pin(self) -> None:
        self._pinned = self._switch.isChecked()

    def _start(self) -> None:
        if (image := self._editor.image) is None:
            return
        picture = image.shown.picture
        plain = picture.pixels.itemsize == 1 and (picture.is_colour or picture.channels == 1)
        self._switch.setChecked(self._pinned or not plain)
        self._show_picture()

    def _show_picture(self) -> None:
        """List the page's channels. The chosen one stays chosen if the page has it."""
        if (image := self._editor.image) is None:
            return
        picture, chosen = image.shown.picture, self.channel.currentText()
        self.channel.clear()
        self.channel.addItems(channel_titles(picture))
        self.channel.setCurrentText(chosen)
        self.channel.setVisible(picture.channels > 1)
        self._choices.setVisible(not is_photo(picture))
        self.keep.setVisible(not is_photo(picture))
        self._show_levels()

    def _show_levels(self) -> None:
        """Show the chosen channel's levels. A slider's reset goes to this page's own level."""
        channel = self.channel.currentIndex()
        own, now = self._looks.automatic[channel], self._looks.levels(channel)
        low, high = min(*own, *now), max(*own, *now)
        below, above = low - _BELOW * (high - low), high + _ABOVE * (high - low)
        self.black.set_span(Range(own.black, below, high))
        self.white.set_span(Range(own.white, low, above))
        self.black.set_value(now.black)
        self.white.set_value(now.white)

    def _show_colours(self) -> None:
        if (image := self._editor.image) is None:
            return
        shown = image.document.work.channels
        colours = self._looks.colours(shown)
        self.channels.show_channels(image.shown.picture, shown, colours)
        if colours and (colour := colours[self.channel.currentIndex()]) != self._listed_colour:
            self.colour.clear()
            for name, each in (COLOURS | {"The file's": colour}).items():
                if self.colour.findData(QColor(*each)) < 0:
                    self.colour.addItem(channel_swatch(each), name, QColor(*each))
            self.colour.setCurrentIndex(self.colour.findData(QColor(*colour)))

    @property
    def _listed_colour(self) -> Colour | None:
        colour: QColor | None = self.colour.currentData()
        return None if colour is None else (colour.red(), colour.green(), colour.blue())

    def _set_colour(self) -> None:
        if colour := self._listed_colour:
            self._looks.set_colour(self.channel.currentIndex(), colour)
            self._show_colours()
            self.changed.emit()

    def _set_levels(self) -> None:
        levels = Levels(self.black.value, self.white.value)
        self._looks.set_levels(self.channel.currentIndex(), levels)
        self.changed.emit()

    def _set_keeping(self) -> None:
        self._looks.keeps_levels = self.keep.isChecked()
        if image := self._editor.image:
            self._looks.turn_to(image.shown.picture, image.shown.contrast)
            self._show_levels()
            self.changed.emit()

    def _choose_channels(self, channels: tuple[int, ...] | None) -> None:
        with self._editor.editing() as document:
            document.set_channels(channels)


def _choice(name: str, tip: str) -> QComboBox:
    """Return a list box that shares its row evenly, however long its entries are."""
    box = control(QComboBox(), tip)
    box.setAccessibleName(name)
    box.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
    return box
