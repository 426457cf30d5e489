"""The widget that shows the newest frame, with the brush's ring on top."""

from dataclasses import replace
from functools import partial

from PySide6.QtCore import QEvent, QPointF, QRect, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QPen, QResizeEvent
from PySide6.QtWidgets import QWidget

from scribblecut.core.arrays import Box
from scribblecut.core.image.palette import Colour
from scribblecut.core.project.runner import Runner

from .frames import Composer, Rendering
from .scene import Scene
from .viewport import Point, Viewport

ZOOM_STEP = 1.25
_RING_SHADOW = QColor(0, 0, 0, 170)
_SWATH = QColor(150, 90, 255, 80)


class Canvas(QWidget):
    """Shows a scene, whose frames are composed on another thread.

    While a frame is being composed, the last one is moved and scaled to stand in for it.
    """

    moved = Signal()
    painted = Signal()

    def __init__(self, runner: Runner) -> None:
        super().__init__()
        self.setMouseTracking(True)
        self.setTabletTracking(True)
        self.setAccessibleName("Image")
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.PreventContextMenu)
        self.setMinimumSize(320, 240)
        self.viewport = Viewport((1, 1), 1, 1)
        self.frame: Rendering | None = None
        self._scene: Scene | None = None
        self._composer = Composer()
        self._runner = runner
        self._showing = object()  # stands for the image, so that no frame of an earlier one shows
        self._ring: tuple[QPointF, float, Colour] | None = None
        self._guide: tuple[Point, ...] = ()
        self._guide_radius = 0.0

    def start(self, shape: tuple[int, int] | None) -> None:
        """Turn to another image, or to none. The old frame stays until the new one is ready."""
        self._showing, self._scene = object(), None
        self._runner.start("frames", lambda _: self._composer.forget())
        if shape is None:
            self.frame = None
        else:
            self.look(Viewport(shape, *self._device_size).fitted())

    def show_scene(self, scene: Scene) -> None:
        if scene != self._scene:
            self._scene = scene
            self._compose()

    def look(self, viewport: Viewport) -> None:
        self.viewport = viewport
        self._compose()
        self.update()
        self.moved.emit()

    def include(self, frame: Box | None, *, refit: bool) -> None:
        """Have fitting show a `frame` too. With `refit` it does so now, unless zoomed in."""
        old, new = self.viewport, replace(self.viewport, frame=frame)
        if new.extent != old.extent:
            self.look(new.fitted() if refit and old.visible.shape == old.shape else new)

    def fit(self) -> None:
        self.look(self.viewport.fitted())

    def zoom_to(self, scale: float, about: QPointF | None = None) -> None:
        """Zoom to `scale` about a point of the widget, or else the pointer, or else the middle."""
        about = self._ring[0] if about is None and self._ring else about
        centre = self.viewport.centre if about is None else self.to_device(about)
        self.look(self.viewport.zoomed(scale, centre))

    def zoom_by(self, steps: float, about: QPointF | None = None) -> None:
        self.zoom_to(self.viewport.scale * ZOOM_STEP**steps, about)

    def bring_into_view(self, box: Box) -> None:
        """Centre an image's `box`, unless all of it is on screen."""
        view = self.viewport
        if view.visible.joined(box) != view.visible:
            x, y = view.to_screen(((box.left + box.right) / 2, (box.top + box.bottom) / 2))
            self.look(view.panned(view.centre[0] - x, view.centre[1] - y))

    def pan(self, by: QPointF) -> None:
        self.look(self.viewport.panned(*self.to_device(by)))

    def to_device(self, position: QPointF) -> Point:
        return position.x() * self.devicePixelRatioF(), position.y() * self.devicePixelRatioF()

    def to_image(self, position: QPointF) -> Point:
        return self.viewport.to_image(self.to_device(position))

    def to_widget(self, point: Point) -> QPointF:
        return QPointF(*self.viewport.to_screen(point)) * (1 / self.devicePixelRatioF())

    def set_ring(self, ring: tuple[QPointF, float, Colour] | None) -> None:
        """Show the brush's ring: its centre in the widget, radius in image pixels, and colour."""
        self.update(self._ring_area)
        self._ring = ring
        self.update(self._ring_area)

    def set_guide(self, points: tuple[Point, ...], radius: float = 0) -> None:
        """Show a line through image points. With a `radius` in image pixels, it is a swath."""
        if points != self._guide:
            self._guide, self._guide_radius = points, radius
            self.update()

    def event(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.DevicePixelRatioChange:
            self.look(self.viewport.resized(*self._device_size))
        elif event.type() == QEvent.Type.PaletteChange:
            self._compose()
        return super().event(event)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.look(self.viewport.resized(*self._device_size))

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            self._paint_frame(painter, event.rect())
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            guide = [self.to_widget(point) for point in self._guide]
            colour = QColor(*self._ring[2]) if self._ring else QColor("white")
            if self._guide_radius and guide:
                self._paint_swath(painter, guide)
                guide = []
            for pen in (QPen(_RING_SHADOW, 3), QPen(colour.lighter(130), 1.5)):
                painter.setPen(pen)
                if guide:
                    painter.drawPolyline(guide)
                if self._ring is not None and self._ring[1]:
                    painter.drawEllipse(self._ring[0], self._ring_radius, self._ring_radius)
        self.painted.emit()

    def _paint_swath(self, painter: QPainter, points: list[QPointF]) -> None:
        width = 2 * self._guide_radius * self.viewport.scale / self.devicePixelRatioF()
        cap, join = Qt.PenCapStyle.RoundCap, Qt.PenJoinStyle.RoundJoin
        painter.setPen(QPen(_SWATH, width, Qt.PenStyle.SolidLine, cap, join))
        painter.drawPolyline([*points, points[-1] + QPointF(0.01, 0)])  # or a dab would not show

    def _paint_frame(self, painter: QPainter, dirty: QRect) -> None:
        frame, now = self.frame, self.viewport
        if frame is None or frame.viewport != now:
            painter.fillRect(dirty, self.palette().dark())
        if frame is not None:
            painter.save()
            painter.scale(1 / self.devicePixelRatioF(), 1 / self.devicePixelRatioF())
            if frame.viewport != now and frame.viewport.shape == now.shape:
                painter.setTransform(frame.viewport.transform.inverted()[0] * now.transform, True)
            painter.drawImage(0, 0, frame.image)
            painter.restore()

    @property
    def _device_size(self) -> tuple[int, int]:
        size = QRectF(QPointF(), self.size().toSizeF() * self.devicePixelRatioF()).toAlignedRect()
        return size.width(), size.height()

    @property
    def _ring_radius(self) -> float:
        return self._ring[1] * self.viewport.scale / self.devicePixelRatioF() if self._ring else 0

    @property
    def _ring_area(self) -> QRect:
        if self._ring is None:
            return QRect()
        reach = QPointF(self._ring_radius + 3, self._ring_radius + 3)
        return QRectF(self._ring[0] - reach, self._ring[0] + reach).toAlignedRect()

    def _compose(self) -> None:
        if self._scene is not None:
            surround, ratio = self.palette().dark().color(), self.devicePixelRatioF()
            make = partial(self._composer.frame, self._scene, self.viewport, surround, ratio)
            present = partial(self._present, self._showing)
            # Posted by the job itself, so that a frame which has been started is always shown.
            self._runner.replace("frames", lambda job: job.post(present, make()))

    def _present(self, showing: object, frame: Rendering) -> None:
        if showing is self._showing:
            self.frame = frame
            self.update()
