"""The strokes as a layer that grows by the piece just drawn."""

from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QColor, QImage, QPainter, QPen

from scribblecut.core.image.palette import Colour
from scribblecut.core.masks.runs import Runs
from scribblecut.core.masks.stroke import Stroke, StrokeKind

from .layers import CASING, PREMULTIPLIED, marks
from .scene import DrawnMarks
from .viewport import Viewport

_POINTS_AT_ONCE = 24  # QPainter holds the GIL, and a wide path that crosses itself is slow
_MOST_POINTS = 500  # drawn as paths, at 10 µs each; past that, the marked pixels are quicker


class Ink:
    """Keeps the last layer of strokes, so that a drag paints only its newest piece."""

    def __init__(self) -> None:
        self._image = QImage()
        self._setting: object = None
        self._strokes: tuple[Stroke, ...] = ()

    def layer(
        self,
        drawn: DrawnMarks,
        colours: dict[int, Colour],
        viewport: Viewport,
        *,
        may_rasterise: bool,
    ) -> QImage:
        """Return the marks in `colours`. Rasterising is quicker for many, but needs the solver."""
        setting = viewport, drawn.picture, colours
        pieces = _added(self._strokes, drawn.strokes) if setting == self._setting else None
        marked = None
        if pieces is None:
            self._image = QImage(viewport.width, viewport.height, PREMULTIPLIED)
            self._image.fill(0)
            marked, pieces = _from_scratch(drawn, viewport.shape, may_rasterise)
        with QPainter(self._image) as painter:
            if marked:
                marks(marked, viewport, colours).draw(painter)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setTransform(viewport.transform)
            for stroke in pieces:
                _draw(painter, stroke, colours.get(stroke.label), viewport.scale)
        self._setting, self._strokes = setting, drawn.strokes
        return self._image


def _from_scratch(
    drawn: DrawnMarks, shape: tuple[int, int], may_rasterise: bool
) -> tuple[Runs | None, tuple[Stroke, ...]]:
    """Return the pixels to fill, and the strokes to draw over them."""
    if not may_rasterise or sum(len(stroke.points) for stroke in drawn.strokes) <= _MOST_POINTS:
        return drawn.picture, drawn.strokes
    from scribblecut.core.masks.raster import rasterise

    return rasterise(drawn.strokes, shape, drawn.picture)[0], ()


def _added(old: tuple[Stroke, ...], new: tuple[Stroke, ...]) -> tuple[Stroke, ...] | None:
    """Return the strokes to draw over `old` to get `new`, or None if some ink must be removed."""
    if new[: len(old)] == old:
        return new[len(old) :]
    last = len(old) - 1
    if len(new) <= last or new[:last] != old[:last]:
        return None
    was, now = old[last], new[last]
    count = len(was.points)
    if was != Stroke(now.label, now.radius, now.points[:count], now.tool):
        return None
    return Stroke(now.label, now.radius, now.points[count - 1 :], now.tool), *new[last + 1 :]


def _draw(painter: QPainter, stroke: Stroke, colour: Colour | None, scale: float) -> None:
    """Paint one stroke. Exact strokes and lassos leave no ink, since the mask shows them."""
    mode, width = QPainter.CompositionMode, max(2 * stroke.radius, 1.5 / scale)
    if stroke.tool == StrokeKind.ERASER:
        coats = [(mode.CompositionMode_Clear, QColor(*CASING), width + 3 / scale)]
    elif stroke.tool == StrokeKind.BRUSH and colour is not None:
        coats = [
            (mode.CompositionMode_SourceOver, QColor(*colour), width),
            (mode.CompositionMode_DestinationOver, QColor(*CASING), width + 2 / scale),
        ]
    else:
        return
    points = [QPointF(x, y) for x, y in stroke.points]
    for composition, paint, pen_width in coats:
        painter.setCompositionMode(composition)
        pen = QPen(paint, pen_width)
        pen.setCapStyle(Qt.PenCapStyle.RoundCap)
        pen.setJoinStyle(Qt.PenJoinStyle.RoundJoin)
        painter.setPen(pen)
        if len(points) == 1:
            painter.drawPoint(points[0])
        for start in range(0, len(points) - 1, _POINTS_AT_ONCE):
            painter.drawPolyline(points[start : start + _POINTS_AT_ONCE + 1])
