"""The status bar: what to do next, and how things stand."""

from PySide6.QtWidgets import QSizePolicy, QStatusBar

from scribblecut.core.document.page import Page
from scribblecut.core.project.classes import Classes

from ..canvas.canvas import Canvas
from ..commands import Actions, with_platform_keys
from ..editor import Editor
from ..toolbox.box import BoxTool
from ..tools import Tools
from .controls import text_label

_EXAMPLES_HINT = "Draw on a few examples. Right-drag on each kind of background."
_OBJECTS_FOUND = (
    "Draw more examples, or Ctrl+click an object to edit it. Dashed ones are suggested."
)
_SUGGESTIONS_HINT = (
    "Dashed ones are suggested. Y goes through the least sure, Del deletes one, and W accepts all."
)
_LINKS_HINT = "Each place has the colour that the last stroke pulls it towards."
_INSTANCES_HINT = (
    "Drag adds to object {}, and right-drag removes. Ctrl+drag starts a new object, and Ctrl+click "
    "selects one."
)
_LABELLING_HINT = (
    "Draw over an object. Or press O, and then click each object or drag a box round it."
)


class StatusBar(QStatusBar):
    def __init__(self, editor: Editor, tools: Tools, canvas: Canvas, actions: Actions) -> None:
        super().__init__(sizeGripEnabled=False)
        self._editor, self._tools, self._canvas = editor, tools, canvas
        self._links = actions["links"]
        self.hint, self.state, self._size, self._zoom = (text_label() for _ in range(4))
        self.hint.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self._zoom.setMinimumWidth(self.fontMetrics().horizontalAdvance("6400%") + 16)
        self.addPermanentWidget(self.hint, 1)
        for label in (self.state, self._size, self._zoom):
            self.addPermanentWidget(label)
        for signal in (editor.stepped, tools.changed, self._links.toggled):
            signal.connect(self._refresh)
        editor.project.changed.add(lambda _: None if editor.dragging else self._refresh())
        canvas.moved.connect(self._show_zoom)

    def _refresh(self) -> None:
        self._show_zoom()
        if (image := self._editor.image) is None:
            for label in (self.hint, self.state, self._size):
                label.clear()
            return
        work, page, store = image.document.committed, image.page, image.document.store
        size = f"{page.shape[1]} × {page.shape[0]} px"
        if scale := image.scale:
            size += f", {scale.width:.4g} {scale.unit} per pixel"
        self._size.setText(size)
        unreviewed = not page.is_edited and image.index not in work.done
        self.hint.setText(self._hint(page, store.classes, unreviewed))
        if image.document in self._editor.project.saver.failures:
            self.state.setText("Not saved")
        elif self._editor.stuck:
            self.state.setText("The mask is out of date")
        elif unreviewed:
            self.state.setText("Not reviewed")
        elif store.work is None:
            self.state.clear()
        elif work.unsolved or image.document.is_unsaved:
            self.state.setText("Working…")
        else:
            self.state.setText("Saved in your data folder" if store.in_data_folder else "Saved")

    def _hint(self, page: Page, classes: Classes, unreviewed: bool) -> str:
        is_done = self._editor.work and self._editor.index in self._editor.work.done
        has_suggestions = bool(page.least_sure) and not is_done
        tool = self._tools.tool
        if tool.hint and not (tool is BoxTool and has_suggestions):  # a box is how a search begins
            return tool.hint
        if self._links.isChecked():
            return _LINKS_HINT
        if self._tools.swapped:
            return "Draw over what to leave out. The right button marks the object."
        if has_suggestions:
            return _SUGGESTIONS_HINT
        if unreviewed:
            return "Correct the result with strokes, or press W if it is right."
        if self._tools.teaching:
            return with_platform_keys(_OBJECTS_FOUND if page.objects else _EXAMPLES_HINT)
        if page.classification:
            return "Strokes now change the selected object alone. Esc goes back to the examples."
        labelling, label = len(classes.all) > 1, self._tools.object
        if page.objects and not page.holds_any([label]):
            return f"Click or draw over object {label}. O takes up the tool for boxes and clicks."
        if len(page.objects) > (0 if labelling else 1) and not page.all_at_once:
            return with_platform_keys(_INSTANCES_HINT.format(label))
        if page.is_blank and labelling:
            return _LABELLING_HINT
        if page.is_blank:
            return "Draw over the object that you want to keep."
        return "Draw over anything that is missing. Right-drag over anything to leave out."

    def _show_zoom(self) -> None:
        self._zoom.setText(f"{self._canvas.viewport.scale:.0%}" if self._editor.image else "")
