"""Line icons in the theme's colour, and colour swatches, sharp at any display scale."""

from collections.abc import Callable
from functools import cache, lru_cache
from importlib.resources import files
from importlib.resources.abc import Traversable

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QGuiApplication, QIcon, QPainter, QPen, QPixmap
from PySide6.QtSvg import QSvgRenderer

ICON_SIZE = 20
# Each mode is painted here, or Qt would tint the swatch of a selected row.
_OPACITIES = {QIcon.Mode.Normal: 1.0, QIcon.Mode.Selected: 1.0, QIcon.Mode.Disabled: 0.3}


def icon(name: str) -> QIcon:
    return _line_icon(name, QGuiApplication.palette().windowText().color().name())


def icon_file(name: str) -> Traversable:
    return files("scribblecut.resources") / "icons" / f"{name}.svg"


def logo(size: int) -> QIcon:
    return _painted(_renderer("scribblecut", "").render, size)


@lru_cache(maxsize=1024)
def swatch(colour: tuple[int, int, int], *, hollow: bool = False) -> QIcon:
    """Return a disc of a colour, or for a suggestion a `hollow` ring."""

    def paint(painter: QPainter, area: QRectF) -> None:
        inset = area.width() * 0.15
        if hollow:
            inset *= 1.4
            painter.setPen(QPen(QColor(*colour), area.width() * 0.12))
        else:
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(QColor(*colour))
        painter.drawEllipse(area.adjusted(inset, inset, -inset, -inset))

    return _painted(paint, ICON_SIZE)


@cache
def _line_icon(name: str, colour: str) -> QIcon:
    return _painted(_renderer(name, colour).render, ICON_SIZE)


def _renderer(name: str, colour: str) -> QSvgRenderer:
    svg = icon_file(name).read_bytes()
    return QSvgRenderer(svg.replace(b"currentColor", colour.encode()))


def _painted(paint: Callable[[QPainter, QRectF], None], size: int) -> QIcon:
    result = QIcon()
    for scale in {1.0, 2.0, *(screen.devicePixelRatio() for screen in QGuiApplication.screens())}:
        for mode, opacity in _OPACITIES.items():
            pixmap = QPixmap(round(size * scale), round(size * scale))
            pixmap.fill(Qt.GlobalColor.transparent)
            with QPainter(pixmap) as painter:
                painter.setRenderHint(QPainter.RenderHint.Antialiasing)
                painter.setOpacity(opacity)
                paint(painter, QRectF(pixmap.rect()))
            result.addPixmap(pixmap, mode)
    return result
