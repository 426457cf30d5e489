"""Passing the mouse and the pen on to the tool in hand, and moving the view."""

from collections.abc import Callable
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

from ..toolbox.painting import Eraser
from ..toolbox.select import ADD, PICK, Select
from ..toolbox.tool import Desk, Tool
from .viewport import Point

_NOTCH = 120  # Qt's wheel units in one click
_NEUTRAL = (255, 255, 255)
_PRESSES = QEvent.Type.MouseButtonPress, QEvent.Type.MouseButtonDblClick, QEvent.Type.TabletPress
_MOVES = QEvent.Type.MouseMove, QEvent.Type.TabletMove
_RELEASES = QEvent.Type.MouseButtonRelease, QEvent.Type.TabletRelease


class Pointer(QObject):
    """Watches the canvas's events. `gesture` is the use of a tool that is under way, if any."""

    changed = Signal()  # `hovered` or `drawing` may have

    def __init__(self, desk: Desk) -> None:
        super().__init__(desk.canvas)
        self._desk, self._canvas, self._tools = desk, desk.canvas, desk.tools
        self.colours: dict[int, Colour] = {}  # of the ring, by the label that it would paint
        self.gesture: Tool | None = None
        self._grip: tuple[Qt.MouseButton, QPointF] | None = None
        self._position: QPointF | None = None
        self._space = False
        self._canvas.installEventFilter(self)
        self._tools.changed.connect(self._follow_tools)
        desk.editor.interrupted.connect(self.abandon)

    @property
    def drawing(self) -> bool:
        return self.gesture is not None and not isinstance(self.gesture, Select)

    @property
    def hovered(self) -> Point | None:
        """Where the pointer is in the image, unless it is drawing, panning or elsewhere."""
        if self._position is None or self.drawing or self._grip:
            return None
        return self._canvas.to_image(self._position)

    def abandon(self) -> None:
        """Ignore the rest of the gesture under way."""
        if self.gesture is not None:
            self.gesture = None
            self._canvas.set_guide(())
            self.changed.emit()

    def refresh(self) -> None:
        """Show the cursor and the ring that suit the tool."""
        gesture, tools = self.gesture, self._tools
        tool = type(gesture) if gesture else tools.tool
        shape = tool.cursor
        if self._grip or self._space:
            shape = Qt.CursorShape.ClosedHandCursor if self._grip else Qt.CursorShape.OpenHandCursor
        if self._canvas.cursor().shape() != shape:
            self._canvas.setCursor(shape)
        if self._position is None or shape != Qt.CursorShape.CrossCursor:
            self._canvas.set_ring(None)
            return
        radius, label = (
            (gesture.radius, gesture.label) if gesture else (tools.size / 2, tools.label())
        )
        colour = self.colours.get(label, _NEUTRAL) if tool.paints else _NEUTRAL
        self._canvas.set_ring((self._position, radius if tool.has_size else 0, colour))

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
        elif isinstance(event, QKeyEvent) and self.gesture and self.gesture.wants_key(event):
            if kind == QEvent.Type.KeyPress:  # accepting it beforehand holds back its command
                self._pass_on(lambda gesture: gesture.type(event))
        elif kind in (QEvent.Type.Leave, QEvent.Type.FocusOut):
            self._lose(kind)
            return False
        else:
            return False
        self.refresh()
        self.changed.emit()
        event.accept()  # a pen's event left unaccepted would come again as a mouse's
        return True

    def _pass_on(self, answer: Callable[[Tool], Tool | None]) -> None:
        """Let the gesture answer an event, and go on with the gesture that it returns."""
        if (gesture := self.gesture) is not None:
            following = answer(gesture)
            if self.gesture is gesture:  # or else it was abandoned meanwhile
                self.gesture = following

    def _press(self, event: QSinglePointEvent) -> None:
        self._canvas.setFocus()
        self._position, button, keys = event.position(), event.button(), event.modifiers()
        if self._grip or (self.gesture and self.gesture.held):
            return
        if button == Qt.MouseButton.MiddleButton or self._space:
            self._grip = button, event.position()
        elif button in (Qt.MouseButton.LeftButton, Qt.MouseButton.RightButton):
            erasing = event.pointerType() == QPointingDevice.PointerType.Eraser
            tool = Select if keys & (PICK | ADD) else Eraser if erasing else self._tools.tool
            self.gesture = self.gesture or tool(self._desk, button, keys)
            self._pass_on(lambda gesture: gesture.press(event.position(), button))

    def _move(self, event: QSinglePointEvent) -> None:
        self._position = event.position()
        if self._grip:
            self._canvas.pan(event.position() - self._grip[1])
            self._grip = self._grip[0], event.position()
        else:
            self._pass_on(lambda gesture: gesture.move(event.position()))

    def _release(self, event: QSinglePointEvent) -> None:
        if self._grip and self._grip[0] == event.button():
            self._grip = None
        elif self.gesture and self.gesture.held and self.gesture.button == event.button():
            self._end(lambda gesture: gesture.release(event.position()))

    def _end(self, answer: Callable[[Tool], Tool | None]) -> None:
        """Pass on an event that may end the gesture, and so open a dialog that takes the focus."""
        gesture, self.gesture = self.gesture, None
        if gesture is not None:
            self.gesture = answer(gesture)

    def _follow_tools(self) -> None:
        """A gesture that is between two clicks is dropped when its tool is put down."""
        if self.gesture and not self.gesture.held and type(self.gesture) is not self._tools.tool:
            self._desk.editor.interrupt()
        self.refresh()

    def _lose(self, kind: QEvent.Type) -> None:
        if kind == QEvent.Type.Leave:
            self._position = None
        else:
            self._space, self._grip = False, None
            self._end(lambda gesture: gesture.lose_focus())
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
