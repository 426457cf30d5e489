"""Objects' names, written on their masks."""

from functools import lru_cache

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFont, QPainter, QPen, QRegion

from scribblecut.core.arrays import Box
from scribblecut.core.masks.runs import Runs

from .scene import Scene
from .viewport import Point, Viewport

_TEXT_HEIGHT, _PADDING, _WIDEST = 12, 5, 180  # in pixels of a display without scaling
PLATE, _TEXT = QColor(20, 22, 25, 215), QColor(255, 255, 255)  # swapped for a selected object


def draw_tags(painter: QPainter, scene: Scene, viewport: Viewport, ratio: float) -> None:
    """Each on the part of its object that is on screen, and in a crowd as its number alone.

    The first have the most room and lie on top. `ratio` is the display's scale.
    """
    if not scene.named:
        return
    font = QFont()
    font.setPixelSize(round(_TEXT_HEIGHT * ratio))
    painter.setFont(font)
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    metrics, padding, visible = painter.fontMetrics(), _PADDING * ratio, viewport.visible
    taken, placed = QRegion(), []
    for label, title, mask, colour in scene.named:
        whole = visible.joined(mask.box) == visible  # then panning finds it in the cache
        if (middle := _middle(mask, mask.box if whole else visible)) is None:
            continue
        title = metrics.elidedText(title, Qt.TextElideMode.ElideRight, round(_WIDEST * ratio))
        for text in (title, str(label)):
            plate = QRectF(0, 0, metrics.horizontalAdvance(text) + 2 * padding, metrics.height())
            plate.moveCenter(QPointF(*viewport.to_screen(middle)))
            plate.moveLeft(max(min(plate.left(), viewport.width - plate.width()), 0))
            plate.moveTop(max(min(plate.top(), viewport.height - plate.height()), 0))
            if not taken.intersects(plate.toRect()):
                break
        taken += plate.toRect()
        placed.append((label, text, plate, colour))
    selected = {instance.label for instance in scene.selected}
    for label, text, plate, colour in reversed(placed):
        painter.setPen(QPen(QColor(*colour), ratio))
        painter.setBrush(_TEXT if label in selected else PLATE)
        painter.drawRoundedRect(plate, padding, padding)
        painter.setPen(PLATE if label in selected else _TEXT)
        painter.drawText(plate, Qt.AlignmentFlag.AlignCenter, text)


@lru_cache(maxsize=1024)
def _middle(mask: Runs, box: Box) -> Point | None:
    """A point on the mask within `box`, which its centroid need not be."""
    rows, lefts, rights, _ = mask.clipped(box).spans
    if not len(rows):
        return None
    widths = rights - lefts
    median_row = np.quantile(rows, 0.5, weights=widths, method="inverted_cdf")
    widest = np.argmax(widths * (rows == median_row))
    return float(lefts[widest] + rights[widest]) / 2, float(rows[widest]) + 0.5
