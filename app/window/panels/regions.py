"""What "everywhere" adds to the side panel: how its pixels become objects, and what it sees."""

from functools import partial

from msgspec.structs import replace
from PySide6.QtCore import Qt

from scribblecut.core.document.suggestions import DEFAULT_SPLIT, RegionOptions
from scribblecut.core.settings import MAX_COUNT, Range

from ..commands import Actions
from ..editor import Editor
from ..tools import Tools
from .channels import ChannelBoxes
from .controls import Section, action_checkbox
from .object_rows import area_text
from .slider import LabelledSlider

_SIZES = Range(0, 0, 100_000)
_SLIDERS = {
    "split": ("Fewer or more cuts", "How readily a clump is split, in per cent."),
    "min_pixels": ("Smallest", "Regions with fewer pixels are left out."),
    "max_pixels": ("Largest", "Regions with more pixels are left out. 0 is no limit."),
}


class RegionSection(Section):
    """The controls for splitting and size limits, which hold for the whole folder.

    While a slider is dragged, only the image on screen follows it.
    """

    def __init__(self, editor: Editor, tools: Tools, actions: Actions) -> None:
        super().__init__("Regions, in the whole folder")
        self._editor, self._tools, self._actions = editor, tools, actions
        self._tried: RegionOptions | None = None  # in the drag under way
        self._split = action_checkbox(actions["split"])
        self.add(action_checkbox(actions["counted"]), self._split)
        self.sliders: dict[str, LabelledSlider] = {}
        for name, (title, tip) in _SLIDERS.items():
            if name == "split":
                slider = LabelledSlider(title, tip, Range(100 * DEFAULT_SPLIT, 0, 100))
            else:
                slider = LabelledSlider(title, tip, _SIZES, logarithmic=True, typed=(MAX_COUNT,))
                slider.field.setDecimals(0)
                slider.label.setTextFormat(Qt.TextFormat.PlainText)  # it holds the user's unit
            slider.pressed.connect(editor.begin_drag)
            slider.released.connect(editor.end_drag)
            slider.changed.connect(partial(self._slide, name))
            self.sliders[name] = slider
        self.channels = ChannelBoxes("Segment on this channel", "Segment on")
        self.channels.chosen.connect(self._choose_channels)
        self.add(*self.sliders.values(), self.channels)
        actions.serve(split=self._toggle_split, counted=self._toggle_counted)
        editor.stepped.connect(self._refresh)
        tools.changed.connect(self._refresh)

    @property
    def _options(self) -> RegionOptions:
        return self._editor.image.document.regions if self._editor.image else RegionOptions()

    @property
    def _class_id(self) -> int:
        """The class of the stroke label that is chosen."""
        work, tools = self._editor.work, self._tools
        return (work.label_classes if work else {}).get(tools.stroke_label, tools.class_id)

    def _slide(self, name: str, value: float) -> None:
        size = round(value) or (None if name == "max_pixels" else 0)
        if name != "split":
            self._show_limit(name, size or 0)
        self._set(replace(self._options, **{name: value / 100 if name == "split" else size}))

    def _show_limit(self, name: str, pixels: int) -> None:
        """Show a size limit in pixels and, on an image with a scale, as an area too."""
        scale = self._editor.image.scale if self._editor.image else None
        area = f" ({area_text(pixels, scale)})" if scale and pixels else ""
        self.sliders[name].label.setText(f"{_SLIDERS[name][0]}, px{area}")
        self.sliders[name].set_value(pixels)

    def _toggle_split(self) -> None:
        self._set(self._options.splitting(self._actions["split"].isChecked()))

    def _toggle_counted(self) -> None:
        self._set(replace(self._options, uncounted=self._options.uncounted ^ {self._class_id}))

    def _set(self, options: RegionOptions) -> None:
        """Try `options` on this image during a drag. The next step gives them to the folder."""
        self._tried = options
        if self._editor.dragging:
            self._editor.drag(lambda document: document.use_regions(options))
        else:
            self._editor.stepped.emit()

    def _commit(self) -> None:
        """Give the options that were last tried to the whole folder, as one undoable step."""
        options, self._tried = self._tried, None
        if options is not None and (image := self._editor.image) is not None:
            classes = image.document.store.classes
            try:
                self._editor.project.set_regions(classes, options, image.document.committed.regions)
            finally:
                image.document.use_regions(classes.regions)
                self._editor.stepped.emit()

    def _choose_channels(self, channels: tuple[int, ...] | None) -> None:
        with self._editor.editing() as document:
            document.configure(self._editor.index, {"channels": channels})

    def _refresh(self) -> None:
        if not self._editor.dragging:
            self._commit()
        image, options = self._editor.image, self._options
        found = image.page.classification if image else None
        self._actions.enable(found is not None, "split", "counted")
        counted = self._class_id not in options.uncounted
        self._actions["counted"].setChecked(counted)
        self._actions["split"].setChecked(options.split is not None)
        self.setVisible(found is not None)
        if image is not None and found is not None:
            self._split.setVisible(counted)
            for name, slider in self.sliders.items():
                slider.setVisible(counted and (name != "split" or options.split is not None))
            self.sliders["split"].set_value(round(100 * (options.split or 0), 6))
            self._show_limit("min_pixels", options.min_pixels)
            self._show_limit("max_pixels", options.max_pixels or 0)
            self.channels.show_channels(image.shown.picture, found.settings.channels)
