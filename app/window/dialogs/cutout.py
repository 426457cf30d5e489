"""Asking what goes into a cut-out's file: which objects, on what background and at what size."""

from collections.abc import Callable
from dataclasses import replace

from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QColorDialog, QComboBox, QSpinBox, QWidget

from scribblecut.core.cutout.layout import MAX_MARGIN, MAX_SIDE, WHITE, CutoutOptions, Layout
from scribblecut.core.image.palette import Colour

from ..panels.controls import row, text_label, tipped
from .form import Form

_TRANSPARENT, _WHITE, _CHOSEN = range(3)
_WHOLE, _CROPPED, _CANVAS = range(3)
_USUAL_CANVAS = 2000, 2000
_TYPES = {"PNG": ".png", "WebP": ".webp", "JPEG": ".jpg"}


class CutoutFields(QObject):
    """Adds the rows for a cut-out's options to a form.

    The row for the `file_type` is for a folder's export. For one file, the save dialog asks that.
    """

    changed = Signal()

    def __init__(self, form: Form, options: CutoutOptions, *, file_type: bool) -> None:
        super().__init__(form)
        self._form, self._is_shown = form, True
        layout = options.layout
        self._colour = layout.background or WHITE
        self.types = _choice("A JPEG cannot be transparent, so it is white then", *_TYPES)
        self.types.setCurrentIndex(list(_TYPES.values()).index(options.suffix))
        tip = "Hidden objects are left out. A file for each has the object's number in its name"
        self.objects = _choice(tip, "Visible objects together", "A file for each visible object")
        self.objects.setCurrentIndex(options.each_object)
        self.backgrounds = _choice(
            "What lies behind the objects", "Transparent", "White", "Colour…"
        )
        known = {None: _TRANSPARENT, WHITE: _WHITE}
        self._show_background(known.get(layout.background, _CHOSEN))
        tip = "On a canvas the object is centred, and reduced if it does not fit"
        self.sizes = _choice(tip, "As the image", "Cropped to the object", "Centred on a canvas")
        self.sizes.setCurrentIndex(_CANVAS if layout.canvas else layout.crops)
        self.sides = [_pixels(f"The canvas's {side}", 16, MAX_SIDE) for side in ("width", "height")]
        self.margin = _pixels("The least background on each side of the object", 0, MAX_MARGIN)
        self._canvas = row(self.sides[0], text_label("×"), self.sides[1], None)
        for field, value in zip(self.sides, layout.canvas or _USUAL_CANVAS, strict=True):
            field.setValue(value)
        self.margin.setValue(layout.margin)
        self._rows: dict[str, QWidget] = {"File type": self.types} if file_type else {}
        self._rows |= {"Objects": self.objects, "Background": self.backgrounds, "Size": self.sizes}
        self._rows |= {"Canvas": self._canvas, "Margin": self.margin}
        for name, part in self._rows.items():
            form.fields.addRow(name, part)
        self.backgrounds.activated.connect(self._choose_colour)
        for signal in (self.sizes.currentIndexChanged, *(side.valueChanged for side in self.sides)):
            signal.connect(self._review)
        for box in (self.types, self.objects, self.backgrounds):
            box.currentIndexChanged.connect(self.changed)
        self.margin.valueChanged.connect(self.changed)
        self._review()

    @property
    def options(self) -> CutoutOptions:
        size, (width, height) = self.sizes.currentIndex(), (side.value() for side in self.sides)
        layout = Layout((None, WHITE, self._colour)[self.backgrounds.currentIndex()])
        if size != _WHOLE:
            canvas = (width, height) if size == _CANVAS else None
            layout = replace(layout, crop=True, margin=self.margin.value(), canvas=canvas)
        suffix = _TYPES[self.types.currentText()]
        return CutoutOptions(layout, bool(self.objects.currentIndex()), suffix)

    def show(self, shown: bool) -> None:
        """Show or hide the rows. Those of the canvas and the margin show only where they apply."""
        self._is_shown, size = shown, self.sizes.currentIndex()
        applies = {"Canvas": size == _CANVAS, "Margin": size != _WHOLE}
        for name, part in self._rows.items():
            self._form.fields.setRowVisible(part, shown and applies.get(name, True))

    def _review(self) -> None:
        size, shorter = self.sizes.currentIndex(), min(side.value() for side in self.sides)
        self.show(self._is_shown)
        room = (shorter - 1) // 2 if size == _CANVAS else MAX_MARGIN
        self.margin.setMaximum(min(room, MAX_MARGIN))
        self.changed.emit()

    def _choose_colour(self, index: int) -> None:
        if index == _CHOSEN:
            colour = QColorDialog.getColor(QColor(*self._colour), self._form, "Background")
            if colour.isValid():
                self._colour = colour.red(), colour.green(), colour.blue()
            self._show_background(_WHITE if self._colour == WHITE else _CHOSEN)
            self.changed.emit()

    def _show_background(self, index: int) -> None:
        self.backgrounds.setCurrentIndex(index)
        if index == _CHOSEN:
            self.backgrounds.setItemText(index, f"Colour {_name(self._colour)}…")


def ask_cutout_options(
    parent: QWidget, options: CutoutOptions, preview: Callable[[CutoutOptions], object]
) -> CutoutOptions | None:
    """Return the options that the user accepts, if any. `preview` gets each choice meanwhile."""
    form = Form(parent, "Cut-out Output", "For every cut-out that you export or copy.", "OK")
    fields = CutoutFields(form, options, file_type=False)
    fields.changed.connect(lambda: preview(fields.options))
    return fields.options if form.ask() else None


def described(options: CutoutOptions) -> str:
    """Return the options in a few words, such as "On white, 2000 × 2000, margin 100"."""
    layout = options.layout
    parts = [f"On {_name(layout.background)}" if layout.background else "Transparent"]
    size = "cropped" if layout.crops else "as large as the image"
    parts.append("{} × {}".format(*layout.canvas) if layout.canvas else size)
    parts += [f"margin {layout.margin}"] * bool(layout.margin)
    return ", ".join(parts + ["a file for each object"] * options.each_object)


def _name(colour: Colour) -> str:
    return "white" if colour == WHITE else QColor(*colour).name()


def _choice(tip: str, *items: str) -> QComboBox:
    box = tipped(QComboBox(), tip)
    box.addItems(items)
    return box


def _pixels(tip: str, low: int, high: int) -> QSpinBox:
    field = QSpinBox(suffix=" px", minimum=low, maximum=high, singleStep=10)
    field.setKeyboardTracking(False)  # or a side's first digits would cut the margin down
    return tipped(field, tip)
