"""Selecting objects, which any tool also does while Ctrl or Shift is held."""

from PySide6.QtCore import QPointF, Qt

from .painting import Brush, Painting
from .tool import Tool

# On macOS the Control key is Qt's Meta. With it a click is a right click, which must not paint.
PICK = Qt.KeyboardModifier.ControlModifier | Qt.KeyboardModifier.MetaModifier
ADD = Qt.KeyboardModifier.ShiftModifier


class Select(Tool):
    name, text, key, icon = "select", "Selec&t", "Q", "select"
    tip = "Select: click an object, or Shift+click several. Ctrl+click does it with any tool"
    hint = "Click an object, or Shift+click several. Right-click to merge, split or delete."
    cursor = Qt.CursorShape.ArrowCursor

    def move(self, position: QPointF) -> Tool | None:
        """Ctrl+drag goes on as a stroke for a new object, and Shift+drag for the selected one."""
        self.points = self.points or (self.point_at(position),)
        in_hand, (start,) = self.desk.tools.tool, self.points
        paints = in_hand.paints and self.keys & (PICK | ADD) and not self.is_right_button
        if not paints or self.is_at(position, start):
            return self
        if self.keys & PICK:
            self.desk.selection.begin_object()
        kind = in_hand if issubclass(in_hand, Painting) else Brush
        stroke = kind(self.desk, self.button, self.keys)
        begun = stroke.press(self.desk.canvas.to_widget(start), self.button)
        return begun and begun.move(position)

    def release(self, position: QPointF) -> Tool | None:
        return self.end()

    def finish(self) -> None:
        if self.is_right_button:
            self.desk.selection.pick_for_menu(self.points[0])
        else:
            self.desk.selection.pick(self.points[0], adding=bool(self.keys & ADD))
