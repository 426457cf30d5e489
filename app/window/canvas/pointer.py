"""Turning the mouse, the pen, the wheel and the touchpad into strokes and moves of the view."""

import math
from dataclasses import dataclass
from typing import cast

from PySide6.QtCore import QEvent, QObject, QPointF, Qt, Signal
from PySide6.QtGui import (
    QKeyEvent,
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
_CLICK_PIXELS = 5  # on screen, by which a hand may slip while it clicks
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
    points: tuple[Point, ...]


class Pointer(QObject):
    """`drawn` carries the whole stroke so far, between a `began` and an `ended`."""

    began = Signal(int, object)
    drawn = Signal(object)
    ended = Signal()
    measured = Signal(object, object)
    traced = Signal(object)  # with the regions tool: the points, or just one for a click

    def __init__(self, canvas: Canvas, tools: Tools) -> None:
        super().__init__(canvas)
        self._canvas, self._tools = canvas, tools
        self.colours: dict[int, Colour] = {}
        self._drag: _Drag | None = None
        self._grip: tuple[Qt.MouseButton, QPointF] | None = None
        self._position: QPointF | None = None
        self._space = False
        canvas.installEventFilter(self)
        tools.changed.connect(self.refresh)

    @property
    def drawing(self) -> bool:
        return self._drag is not None

    def abandon(self) -> None:
        """Ignore the rest of the drag under way."""
        self._drag = None
        self._canvas.set_guide(())

    def refresh(self) -> None:
        drag, tools = self._drag, self._tools
        tool = drag.tool if drag else tools.tool
        if self._grip or self._space:
            shape = Qt.CursorShape.ClosedHandCursor if self._grip else Qt.CursorShape.OpenHandCursor
        else:
            shape = Qt.CursorShape.CrossCursor
        if self._canvas.cursor().shape() != shape:
            self._canvas.setCursor(shape)
        if self._position is None or shape != Qt.CursorShape.CrossCursor:
            self._canvas.set_ring(None)
            return
        radius = 0 if tool in (*Guide, Tool.LASSO) else drag.radius if drag else tools.size / 2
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
        elif kind in (QEvent.Type.Leave, QEvent.Type.FocusOut):
            self._lose(kind)
            return False
        else:
            return False
        self.refresh()
        event.accept()  # a pen's event left unaccepted would come again as a mouse's
        return True

    def _press(self, event: QSinglePointEvent) -> None:
        self._canvas.setFocus()
        self._position, button = event.position(), event.button()
        if self._drag or self._grip:
            return
        if button == Qt.MouseButton.MiddleButton or self._space:
            self._grip = button, event.position()
        elif button in (Qt.MouseButton.LeftButton, Qt.MouseButton.RightButton):
            tools = self._tools
            erasing = event.pointerType() == QPointingDevice.PointerType.Eraser
            tool = Tool.ERASER if erasing else tools.tool
            label = tools.label(other_button=button == Qt.MouseButton.RightButton)
            self._drag = _Drag(button, tool, label, tools.size / 2, ())
            if isinstance(tool, Tool):
                self.began.emit(label, tool)
            self._extend(event.position())

    def _move(self, event: QSinglePointEvent) -> None:
        self._position = event.position()
        if self._grip:
            self._canvas.pan(event.position() - self._grip[1])
            self._grip = self._grip[0], event.position()
        else:
            self._extend(event.position())

    def _release(self, event: QSinglePointEvent) -> None:
        if self._grip and self._grip[0] == event.button():
            self._grip = None
        elif self._drag and self._drag.button == event.button():
            self._extend(event.position())
            self._finish()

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
        if isinstance(drag.tool, Guide):
            self._canvas.set_guide(drag.points)
        elif drag.tool == Tool.LASSO:
            self._canvas.set_guide((*drag.points, drag.points[0]))
        else:
            self.drawn.emit(Stroke(drag.label, drag.radius, drag.points, drag.tool))

    def _finish(self) -> None:
        drag, self._drag = self._drag, None
        if drag is None:
            return
        if drag.tool == Guide.RULER and len(drag.points) == 2:
            self.measured.emit(*drag.points)
        elif drag.tool == Guide.REGIONS:
            moved = max(math.dist(point, drag.points[0]) for point in drag.points)
            is_click = moved * self._canvas.viewport.scale < _CLICK_PIXELS
            self.traced.emit(drag.points[:1] if is_click else drag.points)
        elif drag.tool == Tool.LASSO and len(drag.points) > 2:
            self.drawn.emit(Stroke(drag.label, drag.radius, drag.points, Tool.LASSO))
        self._canvas.set_guide(())
        if isinstance(drag.tool, Tool):
            self.ended.emit()

    def _lose(self, kind: QEvent.Type) -> None:
        """Releases go elsewhere once the focus has, so a drag ends with it."""
        if kind == QEvent.Type.FocusOut:
            self._space, self._grip = False, None
            self._finish()
        else:
            self._position = None
        self.refresh()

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
