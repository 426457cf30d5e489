"""What every tool has: its entry in the menus, and its answers to the pointer."""

import math
from typing import TYPE_CHECKING, ClassVar, NamedTuple

from PySide6.QtCore import QLineF, QPointF, Qt
from PySide6.QtGui import QKeyEvent

from scribblecut.core.masks.stroke import Points, Stroke

from ..canvas.viewport import Point

if TYPE_CHECKING:  # these import the table of tools
    from ..canvas.canvas import Canvas
    from ..editor import Editor
    from ..panels.notices import Notices
    from ..scales import Scales
    from ..selection import Selection
    from ..tools import Tools

_SHORTEST_STEP = 1.5  # screen pixels; closer points only make the saved file longer
_DECIMALS = 2
_SLIP = 5  # pixels on screen, by which a hand may move while it clicks


class Desk(NamedTuple):
    """The parts of the window that a tool may work with."""

    editor: "Editor"
    tools: "Tools"
    canvas: "Canvas"
    notices: "Notices"
    selection: "Selection"
    scales: "Scales"


class Tool:
    """The base of all tools. Each subclass is a tool, and each instance one gesture with it.

    By default a gesture collects the pointer's path from press to release, shows it as a line, and
    then calls `finish`. Each answer to the pointer returns the gesture that goes on, or None.

    Attributes
    ----------
    name, text, tip, key, icon
        The tool's command. A tool with an icon is also in the toolbar.
    hint
        What the status bar says while the tool is in hand.
    has_size
        Whether the brush size applies, and so the pointer shows a ring.
    paints
        Whether it draws for the chosen object or the background, in that one's colour.
    view
        The view in which alone the tool is offered, if any.
    points
        The path so far, as (x, y) in the image.
    """

    name: ClassVar[str]
    text: ClassVar[str]
    tip: ClassVar[str]
    key: ClassVar[str]
    icon: ClassVar[str] = ""
    hint: ClassVar[str] = ""
    has_size: ClassVar[bool] = False
    paints: ClassVar[bool] = False
    view: ClassVar[str] = ""
    cursor: ClassVar[Qt.CursorShape] = Qt.CursorShape.CrossCursor

    def __init__(self, desk: Desk, button: Qt.MouseButton, keys: Qt.KeyboardModifier) -> None:
        self.desk, self.button, self.keys = desk, button, keys
        self.is_right_button = button == Qt.MouseButton.RightButton
        self.label = desk.tools.label(other_button=self.is_right_button)
        self.radius = desk.tools.size / 2
        self.points: Points = ()
        self.held = True  # a gesture of several clicks sets this false between them

    @classmethod
    def new_object_click(cls, desk: Desk, point: Point) -> Stroke | None:
        """Return the stroke of a click at `point`, if that would find a new object there."""
        return None

    def press(self, position: QPointF, button: Qt.MouseButton) -> "Tool | None":
        return self.move(position)

    def move(self, position: QPointF) -> "Tool | None":
        point = self.point_at(position)
        shortest = _SHORTEST_STEP / self.desk.canvas.viewport.scale
        if not self.points or math.dist(point, self.points[-1]) >= shortest:
            self.points = (*self.points, point)
            self.follow()
        return self

    def release(self, position: QPointF) -> "Tool | None":
        self.move(position)
        return self.end()

    def lose_focus(self) -> "Tool | None":
        """End the gesture, since its release will go to whatever has taken the focus."""
        return self.end()

    def wants_key(self, event: QKeyEvent) -> bool:
        """Tell whether a key is for the gesture, which then gets it in place of its command."""
        return False

    def type(self, event: QKeyEvent) -> "Tool | None":
        return self

    def follow(self) -> None:
        """Show the path, which has just grown."""
        self.desk.canvas.set_guide(self.points, self.radius if self.has_size else 0)

    def finish(self) -> None:
        """Act on the whole path."""

    def end(self) -> "Tool | None":
        self.desk.canvas.set_guide(())
        self.finish()
        return None

    def point_at(self, position: QPointF) -> Point:
        return image_point(self.desk.canvas.to_image(position))

    def is_at(self, position: QPointF, point: Point) -> bool:
        """Tell whether a position in the widget is as good as at a point of the image."""
        return QLineF(position, self.desk.canvas.to_widget(point)).length() < _SLIP

    @property
    def is_click(self) -> bool:
        first = self.desk.canvas.to_widget(self.points[0])
        return all(self.is_at(first, point) for point in self.points)


def image_point(point: Point) -> Point:
    """Return a point as strokes hold it."""
    return round(point[0], _DECIMALS), round(point[1], _DECIMALS)
