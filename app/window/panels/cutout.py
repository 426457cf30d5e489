"""The cut-out's options, and its matted preview."""

from functools import partial
from typing import NamedTuple

from PySide6.QtCore import QTimer, Signal
from PySide6.QtWidgets import QComboBox, QPushButton

from scribblecut.core.arrays import Box
from scribblecut.core.cutout.layout import CutoutOptions, cutout_bounds
from scribblecut.core.cutout.objects import PageObjects
from scribblecut.core.document.page import Page
from scribblecut.core.errors import Stop
from scribblecut.core.image.palette import Colour
from scribblecut.core.image.picture import Picture
from scribblecut.core.masks.edges import MAX_FEATHER, MAX_GROWTH, EdgeKind, EdgeOptions
from scribblecut.core.project.open_image import PageCache
from scribblecut.core.settings import Range

from ..canvas.scene import Backdrop, Photo
from ..commands import Actions
from ..dialogs.cutout import ask_cutout_options, described
from ..editor import Editor
from ..preferences import Preferences
from ..tools import Tools
from .controls import Section, control, row, text_label
from .slider import LabelledSlider

_LANE = "matte"
_OUTPUT = "cutout_output"  # among the preferences
_REST_MS = 60  # a slider's drag starts no matte for each of its movements
_KINDS = (
    "<p>Automatic tells a hard edge from hair or blur, place by place. Hard draws a crisp "
    "outline all round, and Soft looks for hair all round.</p>"
)
_SLIDERS = {
    "feather": ("Feather", "Blur the edge over this many pixels.", Range(0, 0, 50), (MAX_FEATHER,)),
    "grow": (
        "Grow or shrink",
        "Move the edge outwards by this many pixels, or inwards if it is negative.",
        Range(0, -50, 50),
        (-MAX_GROWTH, MAX_GROWTH),
    ),
}


class Subject(NamedTuple):
    """All that a matte depends on. `alone` is the id of the one object to cut out, if not all."""

    source: PageCache
    page: Page
    hidden: frozenset[int]
    alone: int | None

    def has_masks_of(self, other: "Subject") -> bool:
        return self._replace(page=other.page) == other and self.page.objects == other.page.objects


class CutoutSection(Section):
    """Sets the cut-out's options, and makes `matte`, the cut-out as it is exported.

    The edge's options belong to the page. `output` is for every export, and is remembered between
    launches. If it crops each object into a file of its own, the selected object is previewed.
    """

    changed = Signal()

    def __init__(
        self, editor: Editor, tools: Tools, actions: Actions, preferences: Preferences
    ) -> None:
        super().__init__("Cut-out")
        self._editor, self._switch = editor, actions["cutout"]
        self._tools, self._preferences = tools, preferences
        self.matte: Photo | None = None
        self._bounds: Box | None = None  # of the matte
        self.output = preferences.get_record(_OUTPUT, CutoutOptions())
        self._wanted: Subject | None = None
        self.kinds = control(QComboBox(), _KINDS)
        self.kinds.setAccessibleName("Edges")
        self.kinds.addItems([kind.capitalize() for kind in EdgeKind])
        self.kinds.activated.connect(lambda index: self._set("kind", list(EdgeKind)[index]))
        self.add(row(text_label("Edges"), self.kinds))
        self.sliders: dict[str, LabelledSlider] = {}
        for name, (title, tip, span, typed) in _SLIDERS.items():
            slider = self.sliders[name] = LabelledSlider(title, tip, span, typed=typed)
            slider.field.setDecimals(0)
            slider.pressed.connect(editor.begin_drag)
            slider.released.connect(editor.end_drag)
            slider.changed.connect(lambda value, name=name: self._set(name, round(value)))
            self.add(slider)
        tip = "What to check the edge on. This does not change the export"
        self.backdrops = control(QComboBox(), tip)
        self.backdrops.setAccessibleName("Backdrop")
        self.backdrops.addItems(["As exported", *(backdrop.capitalize() for backdrop in Backdrop)])
        self._summary = text_label(described(self.output), "faint", wrap=True)
        buttons = [control(QPushButton("Output…"), "Choose the background, the size and the files")]
        buttons[0].clicked.connect(self._ask_output)
        for name, text in (("export_cutout", "Export…"), ("copy", "Copy")):
            buttons.append(control(QPushButton(text), actions[name].toolTip()))
            buttons[-1].clicked.connect(actions[name].trigger)
        self.add(row(text_label("Preview on"), self.backdrops), self._summary, row(*buttons))
        self.hide()
        self._rest = QTimer(self, singleShot=True, interval=_REST_MS)
        self._rest.timeout.connect(self._make)
        self.backdrops.currentIndexChanged.connect(self.changed)
        self._switch.toggled.connect(self.setVisible)
        for signal in (editor.changed, tools.changed, self._switch.toggled):
            signal.connect(self._review)

    @property
    def backdrop(self) -> Backdrop | Colour:
        exported = self.output.layout.background or Backdrop.CHECKERBOARD
        return (exported, *Backdrop)[self.backdrops.currentIndex()]

    @property
    def frame(self) -> Box | None:
        """The rectangle of the image that a cropped export shows, once the matte has been made."""
        layout, bounds = self.output.layout, self._bounds
        return layout.frame(bounds) if self.matte and bounds and layout.crops else None

    def set_output(self, output: CutoutOptions) -> None:
        self._preferences.set_record(_OUTPUT, output)
        self._preview(output)

    def _preview(self, output: CutoutOptions) -> None:
        self.output = output
        self._summary.setText(described(output))
        self.backdrops.setCurrentIndex(0)
        self._review()
        self.changed.emit()

    def _ask_output(self) -> None:
        before = self.output
        self.set_output(ask_cutout_options(self, before, self._preview) or before)

    def _set(self, name: str, value: object) -> None:
        self._editor.drag(lambda document: document.set_edges(self._editor.index, **{name: value}))

    def _review(self) -> None:
        image, wanted = self._editor.image, None
        if image and self._switch.isChecked():
            page, work = image.page, image.document.work
            self._show_edges(page.edges, enabled=image.index in work.pages)
            if page.solved and (visible := page.objects.without(work.hidden)):
                chosen = self._tools.object if self._tools.object in visible else min(visible)
                is_alone = self.output.each_object and self.output.layout.crops
                wanted = Subject(image.shown, page, work.hidden, chosen if is_alone else None)
        if wanted == self._wanted:
            return
        if not (wanted and self._wanted and wanted.has_masks_of(self._wanted)):
            self.matte = None  # while only the edge changes, the last matte is the best stand-in
        self._wanted = wanted
        self._editor.runner.cancel(_LANE)
        self._rest.start()
        self.heading.setText("Cut-out (refining the edge…)" if wanted else "Cut-out")
        self.changed.emit()

    def _show_edges(self, edges: EdgeOptions, *, enabled: bool) -> None:
        self.kinds.setCurrentIndex(list(EdgeKind).index(edges.kind))
        self.kinds.setEnabled(enabled)
        for name, slider in self.sliders.items():
            slider.set_value(getattr(edges, name))
            slider.setEnabled(enabled)

    def _make(self) -> None:
        if (wanted := self._wanted) is not None:
            make = partial(_matted, wanted, wanted.source.pyramid is not None)
            self._editor.runner.replace(_LANE, lambda job: make(job.cancelled), self._take)

    def _take(self, made: tuple[Photo, Box | None]) -> None:
        self.matte, self._bounds = made
        alone = self._wanted and self._wanted.alone
        self.heading.setText(f"Cut-out of object {alone}" if alone else "Cut-out")
        self.changed.emit()


def _matted(subject: Subject, reduce: bool, cancelled: Stop) -> tuple[Photo, Box | None]:
    """Return the cut-out as the canvas shows it, and its bounds unless nothing is left of it."""
    from scribblecut.core.cutout.cutout import cut_out

    objects = PageObjects(subject.source.picture, subject.page, subject.hidden)
    if subject.alone is None:
        mask, edges = objects.subject()
    else:
        mask, edges = next((m, e) for label, m, e in objects.each() if label == subject.alone)
    pixels = cut_out(objects.picture, mask, edges, cancelled=cancelled)
    cache, bounds = PageCache(Picture.of(pixels, alpha=True), reduce=reduce), cutout_bounds(pixels)
    photo = Photo(cache.picture, cache.contrast, None, cache.pyramid)
    return photo, bounds if min(bounds.shape) else None
