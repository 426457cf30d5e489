"""Turning the mouse, the pen, the wheel and the touchpad into strokes and moves of the view."""

import math
from dataclasses import dataclass, replace
from typing import cast

from PySide6.QtCore import QEvent, QLineF, QObject, QPointF, Qt, Signal
from PySide6.QtGui import (
    QKeyEvent,
    QKeySequence,
    QNativeGestureEvent,
    QPointingDevice,
    QSinglePointEvent,
    QWheelEvent,
)

from scribblecut.core.image.palette import Colour
from scribblecut.core.masks.stroke import Stroke, Tool

from ..tools import Guide, Tools
from .canvas import Canvas
from .viewport import Point

_NOTCH = 120  # Qt's wheel units in one click
_SHORTEST_STEP = 1.5  # screen pixels; closer points only make the saved file longer
_DECIMALS = 2
_SLIP = 5  # pixels on screen, by which a hand may move while it clicks
# On macOS the Control key is Qt's Meta. With it a click is a right click, which must not paint.
_PICK = Qt.KeyboardModifier.ControlModifier | Qt.KeyboardModifier.MetaModifier
_ADD = Qt.KeyboardModifier.ShiftModifier
_ROUND = Tool.BRUSH, Tool.ERASER, Tool.EXACT, Guide.REFINE  # the tools that have a size
_CLOSING = Qt.Key.Key_Return, Qt.Key.Key_Enter
_NEUTRAL = (255, 255, 255)
_PRESSES = QEvent.Type.MouseButtonPress, QEvent.Type.MouseButtonDblClick, QEvent.Type.TabletPress
_MOVES = QEvent.Type.MouseMove, QEvent.Type.TabletMove
_RELEASES = QEvent.Type.MouseButtonRelease, QEvent.Type.TabletRelease


@dataclass
class _Drag:
    button: Qt.MouseButton
    tool: Tool | Guide
    label: int
    radius: float
    keys: Qt.KeyboardModifier
    points: tuple[Point, ...] = ()
    held: bool = True  # false between the clicks of a polygon
    is_polygon: bool = False


class Pointer(QObject):
    """`drawn` carries the whole stroke so far, between a `began` and an `ended`.

    Points are (x, y) in the image.
    """

    began = Signal(int, object)
    drawn = Signal(object)
    ended = Signal()
    measured = Signal(object, object)
    traced = Signal(object)  # with the regions tool: the points, or just one for a click
    refined = Signal(object)  # a finished stroke of the refine brush, or of its eraser
    picked = Signal(object, bool)  # a point, and whether its object joins the selection
    claimed = Signal(object)  # the first point of a stroke that is for the object there
    menu_wanted = Signal(object)  # for the object at a point
    changed = Signal()  # `hovered` or `drawing` may have

    def __init__(self, canvas: Canvas, tools: Tools) -> None:
        super().__init__(canvas)
        self._canvas, self._tools = canvas, tools
        self.colours: dict[int, Colour] = {}
        self._drag: _Drag | None = None
        self._grip: tuple[Qt.MouseButton, QPointF] | None = None
        self._position: QPointF | None = None
        self._space = False
        canvas.installEventFilter(self)
        tools.changed.connect(self._follow_tools)

    @property
    def drawing(self) -> bool:
        return self._drag is not None and self._drag.tool != Guide.SELECT

    @property
    def hovered(self) -> Point | None:
        """Where the pointer is, unless it is drawing, panning or elsewhere."""
        if self._position is None or self.drawing or self._grip:
            return None
        return self._canvas.to_image(self._position)

    def abandon(self) -> None:
        """Ignore the rest of the drag under way."""
        if self._drag is not None:
            self._drag = None
            self._canvas.set_guide(())
            self.changed.emit()

    def refresh(self) -> None:
        drag, tools = self._drag, self._tools
        tool = drag.tool if drag else tools.tool
        if self._grip or self._space:
            shape = Qt.CursorShape.ClosedHandCursor if self._grip else Qt.CursorShape.OpenHandCursor
        elif tool == Guide.SELECT:
            shape = Qt.CursorShape.ArrowCursor
        else:
            shape = Qt.CursorShape.CrossCursor
        if self._canvas.cursor().shape() != shape:
            self._canvas.setCursor(shape)
        if self._position is None or shape != Qt.CursorShape.CrossCursor:
            self._canvas.set_ring(None)
            return
        radius = 0 if tool not in _ROUND else drag.radius if drag else tools.size / 2
        colour = self.colours.get(drag.label if drag else tools.label(), _NEUTRAL)
        colour = _NEUTRAL if tool in (*Guide, Tool.ERASER) else colour
        self._canvas.set_ring((self._position, radius, colour))

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        kind = event.type()
        if kind in _MOVES:
            self._move(cast(QSinglePointEvent, event))
        elif kind in _PRESSES:
            self._press(cast(QSinglePointEvent, event))
        elif kind in _RELEASES:
            self._release(cast(QSinglePointEvent, event))
        elif kind == QEvent.Type.Wheel:
            self._scroll(cast(QWheelEvent, event))
        elif kind == QEvent.Type.NativeGesture:
            self._pinch(cast(QNativeGestureEvent, event))
        elif isinstance(event, QKeyEvent) and event.key() == Qt.Key.Key_Space:
            if not event.isAutoRepeat() and kind != QEvent.Type.ShortcutOverride:
                self._space = kind == QEvent.Type.KeyPress
        elif isinstance(event, QKeyEvent) and self._drag and self._drag.is_polygon:
            if not (event.key() in _CLOSING or _takes_back(event)):
                return False
            if kind == QEvent.Type.KeyPress:  # accepting it beforehand holds back its command
                self._type(self._drag, event)
        elif kind in (QEvent.Type.Leave, QEvent.Type.FocusOut):
            self._lose(kind)
            return False
        else:
            return False
        self.refresh()
        self.changed.emit()
        event.accept()  # a pen's event left unaccepted would come again as a mouse's
        return True

    def _press(self, event: QSinglePointEvent) -> None:
        self._canvas.setFocus()
        self._position, button = event.position(), event.button()
        if self._grip or (self._drag and self._drag.held):
            return
        if button == Qt.MouseButton.MiddleButton or self._space:
            self._grip = button, event.position()
        elif self._drag:
            self._add_corner(self._drag, event)
        elif button in (Qt.MouseButton.LeftButton, Qt.MouseButton.RightButton):
            tools, keys = self._tools, event.modifiers()
            erasing = event.pointerType() == QPointingDevice.PointerType.Eraser
            tool = Guide.SELECT if keys & (_PICK | _ADD) else Tool.ERASER if erasing else tools.tool
            label = tools.label(other_button=button == Qt.MouseButton.RightButton)
            self._begin(_Drag(button, tool, label, tools.size / 2, keys), event.position())

    def _begin(self, drag: _Drag, position: QPointF) -> None:
        self._drag = drag
        if isinstance(drag.tool, Tool):
            self.began.emit(drag.label, drag.tool)
        self._extend(position)

    def _move(self, event: QSinglePointEvent) -> None:
        self._position, drag = event.position(), self._drag
        if self._grip:
            self._canvas.pan(event.position() - self._grip[1])
            self._grip = self._grip[0], event.position()
        elif drag and not drag.held:
            self._show_polygon(drag)
        elif drag and drag.tool == Guide.SELECT:
            self._start_claimed_stroke(drag, event.position())
        elif drag and not (drag.is_polygon and self._is_at(event.position(), drag.points[-1])):
            self._extend(event.position())

    def _release(self, event: QSinglePointEvent) -> None:
        if self._grip and self._grip[0] == event.button():
            self._grip = None
        elif (drag := self._drag) and drag.held and drag.button == event.button():
            if drag.tool == Tool.LASSO and not drag.is_polygon and self._is_click(drag):
                drag.is_polygon, drag.points = True, drag.points[:1]
            if drag.is_polygon:
                drag.held = False
            else:
                self._extend(event.position())
                self._finish()

    def _start_claimed_stroke(self, drag: _Drag, position: QPointF) -> None:
        """Ctrl+drag paints the object that it starts on, or a new one."""
        tools, start = self._tools, drag.points[0]
        paints = isinstance(tools.tool, Tool) and tools.tool != Tool.ERASER
        claims = paints and drag.keys & _PICK and drag.button == Qt.MouseButton.LeftButton
        if claims and not self._is_at(position, start):
            self.claimed.emit(start)
            stroke = replace(drag, tool=tools.tool, label=tools.object, points=())
            self._begin(stroke, self._canvas.to_widget(start))
            self._extend(position)

    def _add_corner(self, drag: _Drag, event: QSinglePointEvent) -> None:
        """A click on the first corner closes the polygon, as does a second one on the last."""
        if any(self._is_at(event.position(), drag.points[end]) for end in (0, -1)):
            if len(drag.points) > 2:
                self._finish()
        else:
            drag.held, drag.button = True, event.button()
            self._extend(event.position())

    def _type(self, drag: _Drag, event: QKeyEvent) -> None:
        if _takes_back(event) and len(drag.points) > 1:
            drag.points = drag.points[:-1]
            self._show_polygon(drag)
        else:
            self._finish()

    def _show_polygon(self, drag: _Drag) -> None:
        following = [] if self._position is None else [self._canvas.to_image(self._position)]
        self._canvas.set_guide((*drag.points, *following, drag.points[0]))

    def _is_at(self, position: QPointF, point: Point) -> bool:
        return QLineF(position, self._canvas.to_widget(point)).length() < _SLIP

    def _is_click(self, drag: _Drag) -> bool:
        first = self._canvas.to_widget(drag.points[0])
        return all(self._is_at(first, point) for point in drag.points)

    def _extend(self, position: QPointF) -> None:
        if (drag := self._drag) is None:
            return
        x, y = self._canvas.to_image(position)
        if drag.tool == Tool.EXACT and drag.radius < 1:  # a one-pixel brush hits the pixel under it
            x, y = math.floor(x) + 0.5, math.floor(y) + 0.5
        point = round(x, _DECIMALS), round(y, _DECIMALS)
        shortest = _SHORTEST_STEP / self._canvas.viewport.scale
        if drag.points and math.dist(point, drag.points[-1]) < shortest:
            return
        drag.points = (*(drag.points[:1] if drag.tool == Guide.RULER else drag.points), point)
        if drag.tool == Tool.LASSO:
            self._canvas.set_guide((*drag.points, drag.points[0]))
        elif isinstance(drag.tool, Tool):
            self.drawn.emit(Stroke(drag.label, drag.radius, drag.points, drag.tool))
        elif drag.tool != Guide.SELECT:
            self._canvas.set_guide(drag.points, drag.radius if drag.tool in _ROUND else 0)

    def _finish(self) -> None:
        drag, self._drag = self._drag, None
        if drag is None:
            return
        self._canvas.set_guide(())
        other_button = drag.button == Qt.MouseButton.RightButton
        if drag.tool == Guide.SELECT and other_button:
            self.menu_wanted.emit(drag.points[0])
        elif drag.tool == Guide.SELECT:
            self.picked.emit(drag.points[0], bool(drag.keys & _ADD))
        elif drag.tool == Guide.REFINE:
            tool = Tool.ERASER if other_button else Tool.BRUSH
            self.refined.emit(Stroke(1, drag.radius, drag.points, tool))
        elif drag.tool == Guide.RULER and len(drag.points) == 2:
            self.measured.emit(*drag.points)
        elif drag.tool == Guide.REGIONS:
            self.traced.emit(drag.points[:1] if self._is_click(drag) else drag.points)
        elif drag.tool == Tool.LASSO and len(drag.points) > 2:
            self.drawn.emit(Stroke(drag.label, drag.radius, drag.points, Tool.LASSO))
        if isinstance(drag.tool, Tool):
            self.ended.emit()

    def _follow_tools(self) -> None:
        if self._drag and self._drag.is_polygon and self._tools.tool != Tool.LASSO:
            self.abandon()
            self.ended.emit()
        self.refresh()

    def _lose(self, kind: QEvent.Type) -> None:
        """Releases go elsewhere once the focus has, so a drag ends with it. A polygon waits."""
        if kind == QEvent.Type.Leave:
            self._position = None
        else:
            self._space, self._grip = False, None
            if self._drag and self._drag.is_polygon:
                self._drag.held = False
            else:
                self._finish()
        self.refresh()
        self.changed.emit()

    def _scroll(self, event: QWheelEvent) -> None:
        turn, keys = event.angleDelta(), event.modifiers()
        notches = (turn.y() or turn.x()) / _NOTCH  # some systems turn Shift+wheel sideways
        # Not by the device's type: on Wayland, Qt calls every pointer a touchpad.
        touchpad = event.phase() != Qt.ScrollPhase.NoScrollPhase
        if keys & Qt.KeyboardModifier.ShiftModifier:
            self._tools.step_size(notches)
        elif keys & Qt.KeyboardModifier.ControlModifier or not (touchpad or turn.x()):
            self._canvas.zoom_by(notches, event.position())
        else:
            self._canvas.pan(QPointF(event.pixelDelta() or turn * 0.5))

    def _pinch(self, event: QNativeGestureEvent) -> None:
        if event.gestureType() == Qt.NativeGestureType.ZoomNativeGesture:
            scale = self._canvas.viewport.scale * (1 + event.value())
            self._canvas.zoom_to(scale, event.position())


def _takes_back(event: QKeyEvent) -> bool:
    """Whether the key removes a polygon's last corner."""
    deletes = event.key() in (Qt.Key.Key_Backspace, Qt.Key.Key_Delete)
    return deletes or event.matches(QKeySequence.StandardKey.Undo)
