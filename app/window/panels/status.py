"""The status bar: what to do next, and how things stand."""

from PySide6.QtWidgets import QSizePolicy, QStatusBar

from scribblecut.core.document.classes import Classes
from scribblecut.core.document.page import Page
from scribblecut.core.masks.stroke import Tool

from ..autosaver import Autosaver
from ..canvas.canvas import Canvas
from ..commands import Actions, with_platform_keys
from ..editor import Editor
from ..tools import Guide, Tools
from .controls import text_label

_TOOL_HINTS = {
    Tool.ERASER: "Drag over strokes to rub them out.",
    Tool.EXACT: "Sets just the pixels under the brush. Left adds, right removes.",
    Tool.LASSO: "Draw round an area, or click its corners and press Enter. Left adds, right "
    "removes.",
    Guide.SELECT: "Click an object, or Shift+click several. Right-click to merge, split or delete.",
    Guide.REFINE: "Paint over hair, spokes or other thin parts to bring them back. Right-drag "
    "rubs out what should not have come.",
    Guide.REGIONS: "Click a region to remove it, draw across one to split it, or drag from one "
    "into another to join them.",
    Guide.RULER: "Drag along something whose length you know, such as a ruler or a scale bar.",
}
_LINKS_HINT = "Each place has the colour that the last stroke pulls it towards."
_INSTANCES_HINT = (
    "Ctrl+click selects. Ctrl+drag adds to the object it starts on, or makes a new one. "
    "Right-drag removes."
)


class StatusBar(QStatusBar):
    def __init__(
        self, editor: Editor, tools: Tools, canvas: Canvas, autosaver: Autosaver, actions: Actions
    ) -> None:
        super().__init__(sizeGripEnabled=False)
        self._editor, self._tools, self._canvas = editor, tools, canvas
        self._autosaver, self._links = autosaver, actions["links"]
        self.hint, self.state, self._size, self._zoom = (text_label() for _ in range(4))
        self.hint.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self._zoom.setMinimumWidth(self.fontMetrics().horizontalAdvance("6400%") + 16)
        self.addPermanentWidget(self.hint, 1)
        for label in (self.state, self._size, self._zoom):
            self.addPermanentWidget(label)
        for signal in (editor.stepped, tools.changed, autosaver.changed, self._links.toggled):
            signal.connect(self._refresh)
        canvas.moved.connect(self._show_zoom)

    def _refresh(self) -> None:
        self._show_zoom()
        if (image := self._editor.image) is None:
            for label in (self.hint, self.state, self._size):
                label.clear()
            return
        work, page, store = image.document.committed, image.page, image.store
        size = f"{page.shape[1]} × {page.shape[0]} px"
        if scale := image.scale:
            size += f", {scale.width:.4g} {scale.unit} per pixel"
        self._size.setText(size)
        unreviewed = page.is_automatic and image.index not in work.done
        self.hint.setText(self._hint(page, store.classes, unreviewed))
        if image in self._autosaver.unsaved:
            self.state.setText("Not saved")
        elif self._editor.stuck:
            self.state.setText("The mask is out of date")
        elif unreviewed:
            self.state.setText("Not reviewed")
        elif store.work is None:
            self.state.clear()
        elif work.unsolved or store.work != work:
            self.state.setText("Working…")
        else:
            self.state.setText("Saved in your data folder" if store.in_data_folder else "Saved")

    def _hint(self, page: Page, classes: Classes | None, unreviewed: bool) -> str:
        if self._tools.tool in _TOOL_HINTS:
            return _TOOL_HINTS[self._tools.tool]
        if self._links.isChecked():
            return _LINKS_HINT
        if self._tools.swapped:
            return "Draw over what to leave out. The right button marks the object."
        if unreviewed:
            return "Correct the result with strokes, or press W if it is right."
        if page.all_at_once and page.settings.everywhere:
            return "Draw on a few examples. Right-drag on each kind of background."
        labelling = classes is not None and len(classes.all) > 1
        if len(page.masks) > (0 if labelling else 1) and not page.all_at_once:
            return with_platform_keys(_INSTANCES_HINT)
        if not page.edits:
            return "Draw over the object that you want to keep."
        return "Draw over anything that is missing. Right-drag over anything to leave out."

    def _show_zoom(self) -> None:
        self._zoom.setText(f"{self._canvas.viewport.scale:.0%}" if self._editor.image else "")
