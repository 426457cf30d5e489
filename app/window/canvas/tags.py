"""Objects' names, and the boxes round objects."""

import math
from collections.abc import Iterator
from functools import lru_cache

import numpy as np
from PySide6.QtCore import QPointF, QRect, QRectF, QSizeF, Qt
from PySide6.QtGui import QColor, QFont, QPainter, QPen, QRegion

from scribblecut.core.arrays import Box, Int64s
from scribblecut.core.masks.neighbours import label_boxes
from scribblecut.core.masks.objects import PageMasks
from scribblecut.core.masks.runs import Runs
from scribblecut.core.project.colouring import Colouring

from .scene import Scene
from .viewport import Point, Viewport

_TEXT_HEIGHT, _PADDING, _WIDEST = 12, 5, 180  # in pixels of a display without scaling
PLATE, _TEXT = QColor(20, 22, 25, 215), QColor(255, 255, 255)  # swapped for a selected object
_MOST_COVERED = 0.05  # the share of an object that names may lie on
_SIDES = (0, 0), (0, -1), (0, 1), (1, 0), (-1, 0)  # on an object, above, below, right and left
_SMALLEST_BOX = 6  # line widths. A box round less would only hide its object.
_BOX_SHADOW = QColor(0, 0, 0, 140)

_Tag = tuple[str, QRectF]  # a text, and its plate on the screen


def draw_tags(painter: QPainter, scene: Scene, viewport: Viewport, ratio: float) -> None:
    """Write each name on its object if that is large on screen, and else beside it.

    No name covers another name, or much of any object. Where there is no room it shrinks to its
    number, or is left out. The first names have the most room. `ratio` is the display's scale.
    """
    if not scene.named or scene.mask is None:
        return
    font = QFont()
    font.setPixelSize(round(_TEXT_HEIGHT * ratio))
    painter.setFont(font)
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    metrics, padding, visible = painter.fontMetrics(), _PADDING * ratio, viewport.visible
    taken, selected = QRegion(), {instance.label for instance in scene.selected}
    for label, title, mask, colour in scene.named:
        whole = visible.joined(mask.box) == visible  # then panning finds it in the cache
        if not (anchors := _anchors(mask, mask.box if whole else visible)):
            continue
        title = metrics.elidedText(title, Qt.TextElideMode.ElideRight, round(_WIDEST * ratio))
        options = [
            (text, plate)
            for text in (title, str(label))
            for size in [QSizeF(metrics.horizontalAdvance(text) + 2 * padding, metrics.height())]
            for plate in _places(size, anchors, viewport)
        ]
        free = [option for option in options if not taken.intersects(option[1].toRect())]
        # The object under the pointer is always named, if need be over its neighbours.
        last_resort = options[1] if label == scene.pointed else None
        if chosen := _clearest(free, label, scene.mask, viewport) or last_resort:
            text, plate = chosen
            taken += plate.toRect()
            painter.setPen(QPen(QColor(*colour), 1.5 * ratio))
            painter.setBrush(_TEXT if label in selected else PLATE)
            painter.drawRoundedRect(plate, padding, padding)
            painter.setPen(PLATE if label in selected else _TEXT)
            painter.drawText(plate, Qt.AlignmentFlag.AlignCenter, text)


def draw_boxes(
    painter: QPainter, masks: PageMasks, colours: Colouring, viewport: Viewport, line: int
) -> None:
    """Draw the bounds of each object's whole mask in its colour, `line` screen pixels wide."""
    ids, boxes = _suggested_boxes(masks.behind)
    ids = np.append(ids, np.fromiter(masks.front, np.int64))
    boxes = np.vstack([boxes, *(mask.box for mask in masks.front.values())])
    sides = np.rint(boxes * viewport.scale + (viewport.y, viewport.x) * 2).astype(np.int64)
    starts, ends = sides[:, :2], sides[:, 2:]
    on_screen = (ends >= 0).all(axis=1) & (starts <= (viewport.height, viewport.width)).all(axis=1)
    shown = on_screen & ((ends - starts).max(axis=1) >= _SMALLEST_BOX * line)
    for (top, left, bottom, right), colour in zip(
        sides[shown].tolist(), colours.colours(ids[shown]).tolist(), strict=True
    ):
        for paint, out in ((_BOX_SHADOW, 2 * line), (QColor(*colour), line)):
            painter.setPen(QPen(paint, line))
            size = right - left + 2 * out - line, bottom - top + 2 * out - line
            painter.drawRect(QRect(left - out + line // 2, top - out + line // 2, *size))


def _places(size: QSizeF, anchors: list[Point], viewport: Viewport) -> Iterator[QRectF]:
    """Yield a plate on the screen for each of an object's `anchors`: on it, and then against it."""
    for anchor, (across, down) in zip(anchors, _SIDES, strict=True):
        plate, (x, y) = QRectF(QPointF(), size), viewport.to_screen(anchor)
        x, y = x + across * (size.width() / 2 + 2), y + down * (size.height() / 2 + 2)
        plate.moveCenter(QPointF(x, y))
        plate.moveLeft(max(min(plate.left(), viewport.width - plate.width()), 0))
        plate.moveTop(max(min(plate.top(), viewport.height - plate.height()), 0))
        yield plate


def _clearest(options: list[_Tag], label: int, labels: Runs, viewport: Viewport) -> _Tag | None:
    """Return the first tag that hides little of any object, and if possible is not on another."""
    on_another = None
    for text, plate in options:
        screen = plate.toRect()
        under = viewport.under(Box(screen.top(), screen.left(), screen.bottom(), screen.right()))
        covered = labels.clipped(under).areas
        if all(area <= _MOST_COVERED * labels.areas[other] for other, area in covered.items()):
            if 2 * (sum(covered.values()) - covered.get(label, 0)) <= math.prod(under.shape):
                return text, plate
            on_another = on_another or (text, plate)
    return on_another


@lru_cache(maxsize=2)
def _suggested_boxes(labels: Runs) -> tuple[Int64s, Int64s]:
    return label_boxes(labels)


@lru_cache(maxsize=1024)
def _anchors(mask: Runs, box: Box) -> list[Point]:
    """Return points of the mask within `box`: one in its middle, and its ends in `_SIDES` order."""
    rows, lefts, rights, _ = mask.clipped(box).spans
    if not len(rows):
        return []
    widths, middles = rights - lefts, (lefts + rights) / 2
    median_row = np.quantile(rows, 0.5, weights=widths, method="inverted_cdf")
    widest, right, left = np.argmax(widths * (rows == median_row)), rights.argmax(), lefts.argmin()
    xs = middles[widest], middles[0], middles[-1], rights[right], lefts[left]
    ys = rows[widest] + 0.5, rows[0], rows[-1] + 1, rows[right] + 0.5, rows[left] + 0.5
    return [(float(x), float(y)) for x, y in zip(xs, ys, strict=True)]
