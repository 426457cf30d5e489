"""Composing a scene into one screen-sized picture, off the interface thread."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar, cast

from PySide6.QtCore import QRect, QRectF
from PySide6.QtGui import QBrush, QColor, QImage, QPainter

from scribblecut.core.arrays import Box, Bytes
from scribblecut.core.image.display import to_display
from scribblecut.core.image.palette import Colour
from scribblecut.core.masks.runs import Runs
from scribblecut.core.project.colouring import Colouring

from . import layers
from .ink import Ink
from .scene import Backdrop, NamedMask, Photo, Scene
from .tags import draw_boxes, draw_tags, placed_tags
from .viewport import Viewport

Part = TypeVar("Part")

_SQUARE_PIXELS_FROM = 4.0  # the zoom from which single pixels are worth seeing as squares
_BAND_PIXELS = 200_000  # QPainter holds the GIL, and scales this many in about a millisecond
_CHECKER = 8, QColor("#ffffff"), QColor("#cfcfcf")
_INK_OPACITY = 0.45  # the photo's own edges show through
_FORESEEN = (255, 255, 255), 0.3  # a colour that no object has, and its opacity
_CROPPED_AWAY = 0.12  # the opacity of the photo outside an export's frame
_UNSELECTED = 0.8  # of the tint's opacity


class Rendering(NamedTuple):
    """A finished frame, with the viewport and the scene that it shows."""

    image: QImage
    viewport: Viewport
    scene: Scene


class Composer:
    """Keeps each layer until what it shows has changed. Use it from one thread."""

    def __init__(self) -> None:
        self._kept: dict[Callable[..., object], tuple[object, object]] = {}
        self._ink, self._example_ink = Ink(), Ink()

    def frame(self, scene: Scene, viewport: Viewport, surround: QColor, ratio: float) -> Rendering:
        """Draw a scene on the `surround` colour. `ratio` is the display's scale, for lines."""
        line = max(round(ratio), 1)
        photo = self._keep(_photo_layer, scene.photo, viewport)
        image = QImage(viewport.width, viewport.height, QImage.Format.Format_RGB32)
        image.fill(surround)
        area = _rectangle(viewport.on_screen(Box(0, 0, *viewport.shape)))
        with QPainter(image) as painter:
            if scene.frame is not None:
                _draw_faintly(painter, photo, _CROPPED_AWAY, area)
            if photo.hasAlphaChannel() or scene.backdrop is not None:
                page = _rectangle(viewport.on_screen(scene.frame)) if scene.frame else area
                painter.fillRect(page, _brush(scene.backdrop, line))
            painter.setClipRect(area)
            if scene.backdrop is not None:
                _draw_faintly(painter, photo, scene.ghost, area)
                if scene.matte is not None:
                    photo = self._keep(_matte_layer, scene.matte, viewport)
                else:
                    masks = scene.mask, scene.classified
                    photo = self._keep(_cut, scene.photo, masks, viewport, photo=photo)
            painter.drawImage(0, 0, photo)
            self._draw_marks(painter, scene, viewport, line, area)
            if scene.backdrop is None:
                self._draw_masks(painter, scene, viewport, line)
            if scene.foreseen:
                layers.tint(scene.foreseen, viewport, *_FORESEEN, 2 * line).draw(painter)
            painter.setClipping(False)
            if scene.boxed and scene.objects:
                draw_boxes(painter, scene.objects, scene.colouring, viewport, line)
            if scene.named and scene.mask is not None:
                inputs = scene.named, scene.pointed, scene.mask, viewport, ratio
                selected = {instance.label for instance in scene.selected}
                draw_tags(painter, self._keep(placed_tags, *inputs), selected, ratio)
        return Rendering(image, viewport, scene)

    def _draw_marks(
        self, painter: QPainter, scene: Scene, viewport: Viewport, line: int, area: QRect
    ) -> None:
        """Draw the solver's inner views and the strokes, which lie under the outlines."""
        if scene.links is not None:
            colours = scene.label_colours if scene.links_are_of_examples else scene.colours
            self._keep(layers.link_shades, scene.links, viewport, colours).draw(painter)
        if scene.superpixels is not None:
            self._keep(layers.superpixel_lines, scene.superpixels, viewport, line).draw(painter)
        is_loaded = scene.photo.pyramid is not None
        for ink, drawn, colours in (
            (self._example_ink, scene.example_ink, scene.label_colours),
            (self._ink, scene.ink, scene.colours),
        ):
            if any(drawn):
                layer = ink.layer(drawn, colours, viewport, may_rasterise=is_loaded)
                _draw_faintly(painter, layer, _INK_OPACITY, area)

    def _draw_masks(self, painter: QPainter, scene: Scene, viewport: Viewport, line: int) -> None:
        opacity = scene.opacity * (_UNSELECTED if scene.selected else 1)
        if scene.classified:
            style = scene.label_colours, opacity, line
            self._keep(_label_tint, scene.classified, scene.mask, viewport, *style).draw(painter)
        if scene.mask:
            inputs = scene.mask, viewport, scene.colouring, opacity, line, scene.dashed
            self._keep(layers.tint, *inputs).draw(painter)
            for layer in self._keep(_standing_out, scene.selected, viewport, opacity, line):
                layer.draw(painter)

    def forget(self) -> None:
        self._kept.clear()

    def _keep(self, make: Callable[..., Part], *inputs: object, **derived: Any) -> Part:
        """Return `make(*inputs, **derived)`, from the last call if that had equal `inputs`."""
        if make not in self._kept or self._kept[make][0] != inputs:
            self._kept[make] = inputs, make(*inputs, **derived)
        return cast(Part, self._kept[make][1])


def as_qimage(pixels: Bytes) -> QImage:
    """Return a view of contiguous RGB or RGBA pixels, which must outlive it."""
    height, width, channels = pixels.shape
    kind = QImage.Format.Format_RGB888 if channels == 3 else QImage.Format.Format_RGBA8888
    return QImage(pixels.data, width, height, width * channels, kind)


def _photo_layer(photo: Photo, viewport: Viewport) -> QImage:
    """Draw the visible photo, from the smallest level that has a pixel for each of the screen's."""
    level = max(math.floor(-math.log2(viewport.scale)), 0)
    level = min(level, min(viewport.shape).bit_length() - 1)
    reduced, factor = photo.level(level), 1 << level
    kind = layers.PREMULTIPLIED if photo.picture.has_alpha else QImage.Format.Format_RGB32
    layer = QImage(viewport.width, viewport.height, kind)
    layer.fill(0)
    rows = max(_BAND_PIXELS // viewport.width, 1)
    screen = viewport.on_screen(Box(0, 0, *viewport.shape))
    for top in range(screen.top, screen.bottom, rows):
        band = screen._replace(top=top, bottom=min(top + rows, screen.bottom))
        box = viewport.under(band).reduced(factor).grown(2, reduced.shape)
        shown = to_display(photo.picture, reduced[box.slices], photo.contrast, photo.channels)
        source = as_qimage(shown).convertToFormat(kind)
        target = QRectF(_rectangle(box.scaled(factor)))
        with QPainter(layer) as painter:
            smooth = viewport.scale < _SQUARE_PIXELS_FROM
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, smooth)
            painter.setClipRect(_rectangle(band))
            painter.drawImage(viewport.transform.mapRect(target), source)
    return layer


def _matte_layer(matte: Photo, viewport: Viewport) -> QImage:
    """Draw a cut-out like a photo. The composer keeps one layer for each function."""
    return _photo_layer(matte, viewport)


def _draw_faintly(painter: QPainter, layer: QImage, opacity: float, area: QRect) -> None:
    if opacity:
        painter.setOpacity(opacity)
        painter.drawImage(area, layer, area)
        painter.setOpacity(1)


def _standing_out(
    selected: tuple[NamedMask, ...], viewport: Viewport, opacity: float, line: int
) -> list[layers.Layer]:
    """Return a second coat of each selected object's tint, with a bold outline."""
    return [layers.tint(s.mask, viewport, s.colour, opacity, 2 * line) for s in selected]


def _label_tint(
    labels: Runs,
    objects: Runs | None,
    viewport: Viewport,
    colours: dict[int, Colour],
    opacity: float,
    line: int,
) -> layers.Layer:
    """Return the tint of the stroke labels, wherever no object lies in front of them."""
    seen = labels.unless(objects) if objects else labels
    return layers.tint(seen, viewport, Colouring.listing(colours), opacity, line)


def _cut(_: Photo, masks: tuple[Runs | None, ...], viewport: Viewport, *, photo: QImage) -> QImage:
    """Return the photo's layer, made transparent outside the `masks`."""
    layer = QImage(photo.size(), layers.PREMULTIPLIED)
    layer.fill(0)
    with QPainter(layer) as painter:
        for mask in filter(None, masks):
            layers.stencil(mask, viewport).draw(painter)
        painter.setCompositionMode(QPainter.CompositionMode.CompositionMode_SourceIn)
        painter.drawImage(0, 0, photo)
    return layer


def _brush(backdrop: Backdrop | Colour | None, line: int) -> QBrush:
    if isinstance(backdrop, tuple):
        return QBrush(QColor(*backdrop))
    if backdrop in (Backdrop.WHITE, Backdrop.BLACK):
        return QBrush(QColor(backdrop.value))
    side, light, dark = _CHECKER
    side *= line
    tile = QImage(2 * side, 2 * side, QImage.Format.Format_RGB32)
    tile.fill(light)
    with QPainter(tile) as painter:
        painter.fillRect(0, 0, side, side, dark)
        painter.fillRect(side, side, side, side, dark)
    return QBrush(tile)


def _rectangle(box: Box) -> QRect:
    return QRect(box.left, box.top, max(box.shape[1], 0), max(box.shape[0], 0))
