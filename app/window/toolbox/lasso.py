"""The lasso, whose outline is dragged, or else clicked corner by corner."""

from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QKeyEvent, QKeySequence

from scribblecut.core.masks import stroke

from .painting import Painting
from .tool import Tool

_CLOSING = Qt.Key.Key_Return, Qt.Key.Key_Enter


class Lasso(Painting):
    name, text, key, icon = "lasso", "&Lasso", "L", "lasso"
    tip = "Lasso: set just the pixels inside an outline, drawn or clicked corner by corner"
    hint = "Draw round an area, or click its corners and press Enter. Left adds, right removes."
    kind = stroke.StrokeKind.LASSO
    _is_polygon = False

    def press(self, position: QPointF, button: Qt.MouseButton) -> Tool | None:
        """Add a corner, or close the polygon on a click at its first corner or its last."""
        if not self._is_polygon:
            return super().press(position, button)
        if any(self.is_at(position, self.points[end]) for end in (0, -1)):
            return self.end() if len(self.points) > 2 else self
        self.held, self.button = True, button
        return self.move(position)

    def move(self, position: QPointF) -> Tool | None:
        if not self.held:
            self.desk.canvas.set_guide((*self.points, self.point_at(position), self.points[0]))
        elif not (self._is_polygon and self.is_at(position, self.points[-1])):
            super().move(position)
        return self

    def release(self, position: QPointF) -> Tool | None:
        if not self._is_polygon and self.is_click:
            self._is_polygon, self.points = True, self.points[:1]
        self.held = not self._is_polygon
        return self if self._is_polygon else super().release(position)

    def lose_focus(self) -> Tool | None:
        """End a dragged outline. A polygon stays open until the user comes back."""
        self.held = not self._is_polygon
        return self if self._is_polygon else self.end()

    def wants_key(self, event: QKeyEvent) -> bool:
        return self._is_polygon and (event.key() in _CLOSING or _takes_back(event))

    def type(self, event: QKeyEvent) -> Tool | None:
        if not (_takes_back(event) and len(self.points) > 1):
            return self.end()
        self.points = self.points[:-1]
        self.follow()
        return self

    def follow(self) -> None:
        self.desk.canvas.set_guide((*self.points, self.points[0]))

    def finish(self) -> None:
        if len(self.points) > 2:
            self.draw()
        super().finish()


def _takes_back(event: QKeyEvent) -> bool:
    """Tell whether a key removes a polygon's last corner."""
    deletes = event.key() in (Qt.Key.Key_Backspace, Qt.Key.Key_Delete)
    return deletes or event.matches(QKeySequence.StandardKey.Undo)
