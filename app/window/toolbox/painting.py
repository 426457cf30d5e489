"""The tools whose strokes the mask follows while they are drawn."""

import math
from typing import ClassVar

from PySide6.QtCore import QPointF, Qt

from scribblecut.core.masks import stroke
from scribblecut.core.masks.stroke import BACKGROUND, Stroke

from ..canvas.viewport import Point
from .tool import Desk, Tool


class Painting(Tool):
    """A gesture that makes one stroke of some `kind`, as one undoable step."""

    kind: ClassVar[stroke.StrokeKind]
    paints = True

    def press(self, position: QPointF, button: Qt.MouseButton) -> Tool | None:
        is_for_object = self.paints and not self.desk.tools.teaching
        if not may_paint(self.desk, self.label if is_for_object else BACKGROUND):
            return None
        self.desk.editor.begin_drag()
        return self.move(position)

    def follow(self) -> None:
        self.draw()

    def finish(self) -> None:
        self.desk.editor.end_drag()

    def draw(self) -> None:
        """Put the whole stroke so far into the work, in place of its shorter self."""
        draw(self.desk, Stroke(self.label, self.radius, self.points, self.kind))


class Brush(Painting):
    name, text, key, icon = "brush", "&Brush", "B", "brush"
    tip = "Brush: draw a stroke, and the mask spreads from it"
    kind, has_size = stroke.StrokeKind.BRUSH, True

    @classmethod
    def new_object_click(cls, desk: Desk, point: Point) -> Stroke | None:
        tools = desk.tools
        return Stroke(tools.object, tools.size / 2, (point,)) if tools.starting else None


class Eraser(Painting):
    name, text, key, icon = "eraser", "&Eraser", "E", "eraser"
    tip = "Eraser: rub out strokes"
    hint = "Drag over strokes to rub them out."
    kind, has_size, paints = stroke.StrokeKind.ERASER, True, False


class ExactBrush(Painting):
    name, text, key, icon = "exact", "E&xact Brush", "P", "exact"
    tip = "Exact brush: set just the pixels under it"
    hint = "Sets just the pixels under the brush. Left adds, right removes."
    kind, has_size = stroke.StrokeKind.EXACT, True

    def point_at(self, position: QPointF) -> Point:
        """A brush of one pixel is put on the middle of the pixel under it, so that it hits."""
        if self.radius >= 1:
            return super().point_at(position)
        x, y = self.desk.canvas.to_image(position)
        return math.floor(x) + 0.5, math.floor(y) + 0.5


def may_paint(desk: Desk, label: int) -> bool:
    """Tell whether a stroke may begin for an object. If not, a notice says why."""
    desk.notices.move_on()
    desk.notices.clear("unreadable")
    info = desk.editor.work.by_id.get(label) if desk.editor.work else None
    if info is not None and (info.locked or info.hidden):
        state, key = ("locked", "K unlocks") if info.locked else ("hidden", "H shows")
        desk.notices.say(f"Object {label} is {state}. {key} it, and N starts a new object.")
        return False
    return True


def draw(desk: Desk, drawn: Stroke) -> None:
    """Put a stroke into the work on screen, as an example or for an object."""
    tools, image = desk.tools, desk.editor.image
    if image is None:
        return
    document = image.document
    if tools.teaching:
        document.add_example(drawn, image.index, tools.class_id)
    else:
        classes = document.work.label_classes if image.page.classification else {}
        class_id = classes.get(tools.stroke_label, tools.class_id)
        document.add_stroke(drawn, image.index, class_id, tools.stroke_label)
