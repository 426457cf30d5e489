"""The tools whose strokes the mask follows while they are drawn."""

import math
from typing import ClassVar

from PySide6.QtCore import QPointF, Qt

from scribblecut.core.masks import stroke
from scribblecut.core.masks.stroke import Stroke

from ..canvas.viewport import Point
from .tool import Tool


class Painting(Tool):
    """A gesture that makes one stroke of some `kind`, as one undoable step."""

    kind: ClassVar[stroke.Tool]
    paints = True

    def press(self, position: QPointF, button: Qt.MouseButton) -> Tool | None:
        editor, tools, notices = self.desk.editor, self.desk.tools, self.desk.notices
        notices.move_on()
        notices.clear("unreadable")
        is_for_object = self.paints and not tools.teaching
        info = editor.work.info(self.label) if editor.work and is_for_object else None
        if info is not None and (info.locked or info.hidden):
            state, key = ("locked", "K unlocks") if info.locked else ("hidden", "H shows")
            notices.say(f"Object {self.label} is {state}. {key} it, and N starts a new object.")
            return None
        editor.begin_drag()
        return self.move(position)

    def follow(self) -> None:
        self.draw()

    def finish(self) -> None:
        self.desk.editor.end_drag()

    def draw(self) -> None:
        """Put the whole stroke so far into the work, in place of its shorter self."""
        tools, image = self.desk.tools, self.desk.editor.image
        if image is None:
            return
        drawn, document = Stroke(self.label, self.radius, self.points, self.kind), image.document
        if tools.teaching:
            document.add_example(drawn, image.index, tools.class_id)
        else:
            classes = document.work.label_classes if image.page.classification else {}
            class_id = classes.get(tools.stroke_label, tools.class_id)
            document.add_stroke(drawn, image.index, class_id, tools.stroke_label)


class Brush(Painting):
    name, text, key, icon = "brush", "&Brush", "B", "brush"
    tip = "Brush: draw a stroke, and the mask spreads from it"
    kind, has_size = stroke.Tool.BRUSH, True


class Eraser(Painting):
    name, text, key, icon = "eraser", "&Eraser", "E", "eraser"
    tip = "Eraser: rub out strokes"
    hint = "Drag over strokes to rub them out."
    kind, has_size, paints = stroke.Tool.ERASER, True, False


class ExactBrush(Painting):
    name, text, key, icon = "exact", "E&xact Brush", "P", "exact"
    tip = "Exact brush: set just the pixels under it"
    hint = "Sets just the pixels under the brush. Left adds, right removes."
    kind, has_size = stroke.Tool.EXACT, True

    def point_at(self, position: QPointF) -> Point:
        """A brush of one pixel is put on the middle of the pixel under it, so that it hits."""
        if self.radius >= 1:
            return super().point_at(position)
        x, y = self.desk.canvas.to_image(position)
        return math.floor(x) + 0.5, math.floor(y) + 0.5
