"""Objects' names, and the boxes round objects."""

import math
from collections.abc import Iterator, Set
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QPointF, QRect, QRectF, QSizeF, Qt
from PySide6.QtGui import QColor, QFont, QFontMetrics, QPainter, QPen, QRegion

from scribblecut.core.arrays import Box, Doubles, Int64s
from scribblecut.core.masks.neighbours import label_boxes
from scribblecut.core.masks.objects import PageMasks
from scribblecut.core.masks.runs import Runs
from scribblecut.core.project.colouring import Colouring

from .scene import NamedMask
from .viewport import Point, Viewport

_TEXT_HEIGHT, _PADDING, _WIDEST = 12, 5, 180  # in pixels of a display without scaling
PLATE, _TEXT = QColor(20, 22, 25, 215), QColor(255, 255, 255)  # swapped for a selected object
_MOST_COVERED = 0.05  # the share of an object that names may lie on
_SIDES = (0, 0), (0, -1), (0, 1), (1, 0), (-1, 0)  # on an object, above, below, right and left
_SMALLEST_BOX = 6  # line widths. A box round less would only hide its object.
_BOX_SHADOW = QColor(0, 0, 0, 140)

_Option = tuple[str, QRectF]  # a text, and its plate on the screen


class Tag(NamedTuple):
    """An object's name as it is written, with its plate in screen pixels."""

    instance: NamedMask
    text: str
    plate: QRectF


def placed_tags(
    named: tuple[NamedMask, ...],
    pointed: int | None,
    labels: Runs,
    viewport: Viewport,
    ratio: float,
) -> list[Tag]:
    """Put each name on its object if that is large on screen, and else beside it.

    No name covers another name, or much of any object in `labels`. Where there is no room it
    shrinks to its number, or is left out. The first names have the most room, and the `pointed`
    object is always named. `ratio` is the display's scale.
    """
    metrics, visible = QFontMetrics(_font(ratio)), viewport.visible
    tags, taken = [], QRegion()
    for instance in named:
        label, title, mask, _ = instance
        whole = visible.joined(mask.box) == visible  # then panning finds it in the cache
        if not (anchors := _anchors(mask, mask.box if whole else visible)):
            continue
        title = metrics.elidedText(title, Qt.TextElideMode.ElideRight, round(_WIDEST * ratio))
        options: list[_Option] = []
        for text in (title, str(label)):
            size = QSizeF(metrics.horizontalAdvance(text) + 2 * _PADDING * ratio, metrics.height())
            options += [(text, plate) for plate in _places(size, anchors, viewport)]
        free = [option for option in options if not taken.intersects(option[1].toRect())]
        last_resort = options[1] if label == pointed else None
        if chosen := _clearest(free, label, labels, viewport) or last_resort:
            tags.append(Tag(instance, *chosen))
            taken += tags[-1].plate.toRect()
    return tags


def draw_tags(painter: QPainter, tags: list[Tag], selected: Set[int], ratio: float) -> None:
    """Write the names, those of the `selected` objects on white."""
    painter.setFont(_font(ratio))
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    for instance, text, plate in tags:
        back, front = (_TEXT, PLATE) if instance.label in selected else (PLATE, _TEXT)
        painter.setPen(QPen(QColor(*instance.colour), 1.5 * ratio))
        painter.setBrush(back)
        painter.drawRoundedRect(plate, _PADDING * ratio, _PADDING * ratio)
        painter.setPen(front)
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


def _clearest(
    options: list[_Option], label: int, labels: Runs, viewport: Viewport
) -> _Option | None:
    """Return the first option that hides little of any object, preferring one on no other."""
    on_another = None
    for text, plate in options:
        screen = plate.toRect()
        under = viewport.under(Box(screen.top(), screen.left(), screen.bottom(), screen.right()))
        covered = _areas_in(labels, under)
        if (covered <= _MOST_COVERED * labels.label_areas).all():
            if 2 * covered[labels.labels != label].sum() <= math.prod(under.shape):
                return text, plate
            on_another = on_another or (text, plate)
    return on_another


def _areas_in(labels: Runs, box: Box) -> Doubles:
    """Return how many pixels each of the picture's labels has within `box`."""
    rows, lefts, rights, _ = labels.spans
    within = slice(*rows.searchsorted((box.top, box.bottom)))
    widths = np.minimum(rights[within], box.right) - np.maximum(lefts[within], box.left)
    areas = np.bincount(_owners(labels)[within], np.maximum(widths, 0), len(labels.labels))
    return areas.astype(np.float64, copy=False)


def _font(ratio: float) -> QFont:
    font = QFont()
    font.setPixelSize(round(_TEXT_HEIGHT * ratio))
    return font


@lru_cache(maxsize=1)
def _owners(labels: Runs) -> Int64s:
    """Return, for each of the picture's spans, the place of its label among all the labels."""
    return labels.labels.searchsorted(labels.spans[3])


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
