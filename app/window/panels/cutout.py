"""The cut-out's options, and its matted preview."""

from functools import partial

from PySide6.QtCore import QTimer, Signal
from PySide6.QtWidgets import QCheckBox, QComboBox, QPushButton

from scribblecut.core.document.page import Page
from scribblecut.core.document.regions import final_labels
from scribblecut.core.image.picture import Picture
from scribblecut.core.masks.edges import EdgeOptions
from scribblecut.core.measure.region_options import RegionOptions
from scribblecut.core.settings import Range

from ..background.worker import Failed, Worker
from ..canvas.scene import Backdrop, Photo
from ..commands import Actions
from ..editor import Editor
from ..open_image import PageCache
from .controls import BY_KEYBOARD, Section, control, row, text_label
from .slider import LabelledSlider

Masked = tuple[Page, RegionOptions]

_GROWTH = Range(0, -50, 50)
_REST_MS = 120  # matting cannot be cancelled, so it waits for a pause between edits


class CutoutSection(Section):
    """`matte` is the soft-edged cut-out of exactly the current mask, once it has been made."""

    changed = Signal()

    def __init__(self, editor: Editor, actions: Actions, failed: Failed) -> None:
        super().__init__("Cut-out")
        self._editor, self._switch = editor, actions["cutout"]
        self._worker = Worker(self, "matte", failed)
        self.matte: Photo | None = None
        self._wanted: tuple[PageCache, Masked, int] | None = None
        self.backdrops = QComboBox()
        self.backdrops.setFocusPolicy(BY_KEYBOARD)
        self.backdrops.setAccessibleName("Backdrop")
        self.backdrops.setToolTip("What to preview the cut-out on. The export is transparent")
        self.backdrops.addItems([backdrop.capitalize() for backdrop in Backdrop])
        tip = "Move the edge outwards by this many pixels, or inwards if it is negative."
        self.growth = LabelledSlider("Grow or shrink", tip, _GROWTH)
        self.growth.field.setDecimals(0)
        self.crop = QCheckBox("Crop to the object")
        self.crop.setFocusPolicy(BY_KEYBOARD)
        self.crop.setToolTip("Export only the rectangle that holds the object")
        buttons = []
        for name, text in (("export_cutout", "Export…"), ("copy", "Copy")):
            buttons.append(control(QPushButton(text), actions[name].toolTip()))
            buttons[-1].clicked.connect(actions[name].trigger)
        self.add(
            row(text_label("Preview on"), self.backdrops), self.growth, self.crop, row(*buttons)
        )
        self.hide()
        self._rest = QTimer(self, singleShot=True, interval=_REST_MS)
        self._rest.timeout.connect(self._make)
        self.backdrops.currentIndexChanged.connect(self.changed)
        self._switch.toggled.connect(self.setVisible)
        for signal in (editor.changed, self.growth.changed, self._switch.toggled):
            signal.connect(self._review)

    @property
    def backdrop(self) -> Backdrop:
        return list(Backdrop)[self.backdrops.currentIndex()]

    @property
    def grow(self) -> int:
        return round(self.growth.value)

    def _review(self) -> None:
        image, wanted = self._editor.image, None
        if image and self._switch.isChecked() and (page := image.page).solved and page.masks:
            wanted = image.shown, (page, image.document.work.regions), self.grow
        if wanted == self._wanted:
            return
        if not (wanted and self._wanted and wanted[:2] == self._wanted[:2]):
            self.matte = None  # while only the growth changes, the last matte is the best stand-in
        self._wanted = wanted
        self._rest.start()
        self.heading.setText("Cut-out (softening the edge…)" if wanted else "Cut-out")
        self.changed.emit()

    def _make(self) -> None:
        if self._wanted is not None:
            self._worker.replace(partial(_matted, *self._wanted), partial(self._take, self._wanted))

    def _take(self, made_for: tuple[PageCache, Masked, int], matte: Photo) -> None:
        if self._wanted and made_for[:2] == self._wanted[:2]:
            self.matte = matte
            if made_for == self._wanted:
                self.heading.setText("Cut-out")
            self.changed.emit()


def _matted(source: PageCache, masked: Masked, grow: int) -> Photo:
    from scribblecut.core.cutout.cutout import cut_out

    picture = Picture.of(
        cut_out(source.picture, final_labels(*masked), EdgeOptions(grow=grow)), alpha=True
    )
    cache = PageCache(picture, reduce=source.pyramid is not None)
    return Photo(cache.picture, cache.contrast, None, cache.pyramid)
