"""The tool that makes a new object with each gesture: a box round it, or a click on it."""

from PySide6.QtCore import QPointF, Qt

from scribblecut.core.masks import stroke
from scribblecut.core.masks.boxes import box_between
from scribblecut.core.masks.stroke import BACKGROUND, Stroke

from ..canvas.viewport import Point
from .painting import Brush, draw, may_paint
from .tool import Desk, Tool

_CLICK_RADIUS = 3  # pixels on screen, so that a click on a small object stays off its neighbours


class BoxTool(Tool):
    name, text, key, icon = "box", "Box or Clic&k", "O", "box"
    tip = "Box or click: drag a box round an object, or click it. Each makes a new object"
    hint = (
        "Click an object, then + or − for more or less. Or drag a box round it. Shift+drag adds, "
        "and right-drag removes."
    )
    paints = True

    @classmethod
    def new_object_click(cls, desk: Desk, point: Point) -> Stroke | None:
        radius = round(_CLICK_RADIUS / desk.canvas.viewport.scale, 2)
        return Stroke(desk.tools.object, max(min(radius, desk.tools.size / 2), 1), (point,))

    def press(self, position: QPointF, button: Qt.MouseButton) -> Tool | None:
        """Begin a box, or hand over to the brush if the button paints the background."""
        if self.label == BACKGROUND:
            return Brush(self.desk, button, self.keys).press(position, button)
        return self.move(position)

    def follow(self) -> None:
        (left, top), (right, bottom) = self.points = self.points[0], self.points[-1]
        corners = (left, top), (right, top), (right, bottom), (left, bottom), (left, top)
        self.desk.canvas.set_guide(corners)

    def finish(self) -> None:
        """Make a new object, or draw the selected one if it has nothing on this page yet."""
        desk, editor, tools = self.desk, self.desk.editor, self.desk.tools
        if editor.page is None or not self._reaches(editor.page.shape):
            return
        if tools.teaching or editor.page.holds_any([tools.object]):
            desk.selection.begin_object()
        if may_paint(desk, tools.object):
            click = self.new_object_click(desk, self.points[0]) if self.is_click else None
            draw(desk, click or Stroke(tools.object, 0, self.points, stroke.StrokeKind.BOX))

    def _reaches(self, shape: tuple[int, int]) -> bool:
        """Tell whether the click lies in the image, or the box holds some of its pixels."""
        if self.is_click:
            return self.desk.canvas.viewport.holds(self.points[0])
        return min(box_between(self.points, shape).shape) > 0
