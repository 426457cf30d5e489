"""The toolbar."""

from PySide6.QtCore import QSize, Qt
from PySide6.QtWidgets import QMenu, QSizePolicy, QSlider, QToolBar, QToolButton, QWidget

from scribblecut.core.image.palette import BACKGROUND_COLOUR, object_colour
from scribblecut.core.settings import Range

from ..colours import example_colours
from ..commands import Actions
from ..editor import Editor
from ..icons import ICON_SIZE, icon, swatch
from ..toolbox.table import TOOLS
from ..tools import MAX_SIZE, MIN_SIZE, Tools
from .controls import BY_KEYBOARD, text_label
from .slider import STEPS, Scale

_SIZES = Scale(Range(MIN_SIZE, MIN_SIZE, MAX_SIZE), logarithmic=True)
_NAMED = ("paint_object", "paint_background", "refine", "cutout")
_EXPORTS = (
    "export_mask",
    "export_cutout",
    "copy",
    "export_overlay",
    "export_table",
    "export_folder",
)


class Toolbar(QToolBar):
    def __init__(self, editor: Editor, tools: Tools, actions: Actions) -> None:
        super().__init__("Tools", movable=False)
        self.setObjectName("tools")
        self._editor, self._tools, self._actions = editor, tools, actions
        self.setIconSize(QSize(ICON_SIZE, ICON_SIZE))
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.PreventContextMenu)
        tip = "Brush size, in image pixels ([ and ], or Shift+wheel)"
        self._size = QSlider(Qt.Orientation.Horizontal)
        self._size.setMaximum(STEPS)
        self._size.setToolTip(tip)
        self._size.setAccessibleName("Brush size")
        self._size.setFocusPolicy(BY_KEYBOARD)
        self._size.setSingleStep(STEPS // 40)
        self._size.setMinimumWidth(40)  # it gives way before Export drops off the end
        self._size.valueChanged.connect(self._resize_brush)
        self._size_label = text_label()
        self._size_label.setToolTip(tip)
        self._size_label.setMinimumWidth(self.fontMetrics().horizontalAdvance(f"{MAX_SIZE} px "))
        self._export = QToolButton()
        self._export.setText("Export")
        self._export.setFocusPolicy(BY_KEYBOARD)
        self._export.setToolTip("Export the mask, the cut-out or measurements")
        self._export.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self._export.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
        menu = QMenu(self._export, toolTipsVisible=True)
        menu.addActions([actions[name] for name in _EXPORTS])
        self._export.setMenu(menu)
        gap = QWidget()
        gap.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)

        self._add("open", "open_folder", "-", "undo", "redo", "-")
        self._add("paint_object", "paint_background", "-")
        self._add(*(name for name, tool in TOOLS.items() if tool.icon), "-")
        for part in (self._size, self._size_label, gap):
            self.addWidget(part)
        self._add("fit", "overlay", "cutout", "-")
        self.addWidget(self._export)
        tools.changed.connect(self._refresh)
        editor.stepped.connect(self._refresh)
        editor.colours.changed.connect(self._refresh)
        actions["paint_background"].setIcon(swatch(BACKGROUND_COLOUR))
        self._colour = object_colour(1)
        actions["paint_object"].setIcon(swatch(self._colour))

    def refresh_icons(self) -> None:
        self._export.setIcon(icon("export"))

    def _add(self, *names: str) -> None:
        for name in names:
            if name == "-":
                self.addSeparator()
                continue
            self.addAction(self._actions[name])
            button = self.widgetForAction(self._actions[name])
            if name in _NAMED and isinstance(button, QToolButton):
                button.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
            button.setFocusPolicy(BY_KEYBOARD)

    def _resize_brush(self, position: int) -> None:
        self._tools.set_size(_SIZES.value(position / STEPS))

    def _refresh(self) -> None:
        image, tools = self._editor.image, self._tools
        for part in (self._size, self._size_label, self._export):
            part.setEnabled(image is not None)
        self._size_label.setText(f"{tools.size} px" if image else "")
        if image is None:
            return
        if not self._size.isSliderDown():
            self._size.blockSignals(True)
            self._size.setValue(round(_SIZES.travel(tools.size) * STEPS))
            self._size.blockSignals(False)
        if tools.teaching:
            colour = example_colours(image, tools.stroke_label, tools.class_id)[tools.stroke_label]
        else:
            colour = self._editor.colours.of_object(image, tools.object, tools.class_id)
        if colour != self._colour:
            self._colour = colour
            self._actions["paint_object"].setIcon(swatch(colour))
