"""What "everywhere" adds to the side panel: its regions, their count, and the channels it sees."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QPushButton

from scribblecut.core.document.page import Page
from scribblecut.core.document.regions import final_labels, gesture, page_regions
from scribblecut.core.masks.runs import Runs
from scribblecut.core.measure.region_options import DEFAULT_SPLIT, RegionEdit, RegionOptions
from scribblecut.core.settings import Range

from ..background.worker import Failed, Worker
from ..canvas.viewport import Point
from ..commands import Actions
from ..editor import Editor
from .channels import ChannelBoxes
from .controls import Section, action_button, action_checkbox, control
from .slider import LabelledSlider

_MOST_OUTLINED = 2**16 - 2  # the canvas numbers what it outlines in 16 bits
_SIZES, _LARGEST = Range(0, 0, 100_000), 2**31
_SLIDERS = {
    "split": ("Eagerness", "How readily a clump is split, in per cent."),
    "min_pixels": ("Smallest", "Regions with fewer pixels are left out."),
    "max_pixels": ("Largest", "Regions with more pixels are left out. 0 is no limit."),
}


class Counted(NamedTuple):
    regions: Runs
    owners: dict[int, int]  # each region's object
    areas: dict[int, int]  # each object's, in the regions that are left


class RegionSection(Section):
    changed = Signal()

    def __init__(self, editor: Editor, actions: Actions, failed: Failed) -> None:
        super().__init__("Regions")
        self._editor = editor
        self._worker = Worker(self, "regions", failed)
        self._wanted: tuple[Page, RegionOptions] | None = None
        self._counted: Counted | None = None
        self.heading.parentWidget().layout().addWidget(action_button(actions["regions"]))  # type: ignore[union-attr]
        self.add(action_checkbox(actions["split"]))
        self.sliders: dict[str, LabelledSlider] = {}
        for name, (title, tip) in _SLIDERS.items():
            if name == "split":
                slider = LabelledSlider(title, tip, Range(100 * DEFAULT_SPLIT, 0, 100))
            else:
                slider = LabelledSlider(title, tip, _SIZES, logarithmic=True, typed=(_LARGEST,))
                slider.field.setDecimals(0)
            slider.pressed.connect(editor.begin_drag)
            slider.released.connect(editor.end_drag)
            slider.changed.connect(partial(self._set, name))
            self.sliders[name] = slider
        self.channels = ChannelBoxes("Segment on this channel", "Segment on")
        self.channels.chosen.connect(self._choose_channels)
        apply = control(QPushButton("Apply to the others"), actions["apply"].toolTip())
        apply.clicked.connect(actions["apply"].trigger)
        actions["apply"].enabledChanged.connect(apply.setVisible)
        self.add(*self.sliders.values(), self.channels, apply)
        self.hide()
        editor.changed.connect(self._review)
        editor.stepped.connect(self._refresh)

    @property
    def pieces(self) -> tuple[Runs, dict[int, int]] | None:
        """The mask on screen as numbered regions, with each one's object, once they are counted."""
        counted = self._counted
        return counted[:2] if counted and len(counted.owners) <= _MOST_OUTLINED else None

    @property
    def areas(self) -> dict[int, int] | None:
        return self._counted.areas if self._counted else None

    def edit(self, points: tuple[Point, ...]) -> None:
        """Take a click or a line as an edit of the regions, unless it would change nothing."""
        image, index = self._editor.image, self._editor.index

        def keep(edit: RegionEdit | None) -> None:
            if edit is not None and image is not None:
                self._editor.amend(image, lambda document: document.edit_regions(index, edit))

        if self._wanted is not None:
            self._worker.add(partial(_effective_edit, *self._wanted, points), keep)

    def _set(self, name: str, value: float) -> None:
        size = round(value) or (None if name == "max_pixels" else 0)
        option = {name: value / 100 if name == "split" else size}
        self._editor.drag(lambda document: document.set_regions(**option))

    def _choose_channels(self, channels: tuple[int, ...] | None) -> None:
        with self._editor.editing() as document:
            document.configure(self._editor.index, {"channels": channels})

    def _refresh(self) -> None:
        image = self._editor.image
        self.setVisible(image is not None and image.page.settings.everywhere)
        if image is not None and image.page.settings.everywhere:
            options = image.document.work.regions
            self.sliders["split"].setVisible(options.split is not None)
            self.sliders["split"].set_value(round(100 * (options.split or 0), 6))
            self.sliders["min_pixels"].set_value(options.min_pixels)
            self.sliders["max_pixels"].set_value(options.max_pixels or 0)
            self.channels.show_channels(image.shown.picture, image.page.settings.channels)

    def _review(self) -> None:
        work, page, old = self._editor.work, self._editor.page, self._wanted
        counting = work and page and page.settings.everywhere and page.solved
        self._wanted = wanted = (page, work.regions) if counting and work and page else None
        if wanted == old:
            return
        if not (wanted and old and wanted[0].masks == old[0].masks):
            self._counted = None  # otherwise the last count is the best stand-in
            self.changed.emit()
        if wanted is not None:
            self._worker.replace(partial(_count, *wanted), partial(self._take, wanted[0]))

    def _take(self, page: Page, counted: Counted) -> None:
        if self._wanted and page.masks == self._wanted[0].masks:
            self._counted, count = counted, len(counted.owners)
            self.heading.setText("1 region" if count == 1 else f"{count:,} regions")
            self.changed.emit()


def _count(page: Page, options: RegionOptions) -> Counted:
    from scribblecut.core.masks.regions import region_labels

    regions = page_regions(page, options)
    assert regions is not None
    objects = region_labels(regions, page.labels)
    owners = {region: int(objects[region]) for region in regions.areas}
    return Counted(regions, owners, final_labels(page, options).areas)


def _effective_edit(
    page: Page, options: RegionOptions, points: tuple[Point, ...]
) -> RegionEdit | None:
    regions = page_regions(page, options)
    assert regions is not None
    edit = gesture(regions, points)
    edited = replace(page, region_edits=(*page.region_edits, edit))
    return edit if page_regions(edited, options) != regions else None
