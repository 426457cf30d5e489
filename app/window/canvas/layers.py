"""Label pictures as translucent layers, at the cost of the screen's size and not the image's."""

from collections.abc import Sequence
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray
from PySide6.QtGui import QImage, QPainter

from scribblecut.core.arrays import Bools, Box, Doubles, Integers
from scribblecut.core.image.palette import Colour
from scribblecut.core.masks.runs import Runs
from scribblecut.core.masks.stroke import BACKGROUND
from scribblecut.core.project.colouring import Colouring

from .scene import Grid
from .viewport import Viewport

PREMULTIPLIED = QImage.Format.Format_ARGB32_Premultiplied

# A light line with a dark one beside it shows on any photo. Any whiter, and its hue would be lost.
_OUTLINE_WHITENESS = 0.2
_HALO = (0, 0, 0), 0.55
_GRID_LINE, _GRID_HALO = ((255, 255, 255), 0.6), ((0, 0, 0), 0.3)
CASING = 255, 255, 255  # keeps a stroke visible on a photo of its own colour
_STRONGEST_LINK = 0.85
_LINK_SHADES = 32
_DASH = 3  # screen pixels

Words = NDArray[np.uint32]
Value = TypeVar("Value", bound=np.generic)


class Layer(NamedTuple):
    """Premultiplied ARGB words for a box of the screen."""

    words: Words
    box: Box

    def draw(self, painter: QPainter) -> None:
        height, width = self.words.shape
        if height and width:
            image = QImage(self.words.data, width, height, 4 * width, PREMULTIPLIED)
            painter.drawImage(self.box.left, self.box.top, image)


def tint(
    mask: Runs,
    viewport: Viewport,
    colours: Colouring | Colour,
    opacity: float,
    line: int,
    dashed: Runs | None = None,
) -> Layer:
    """Return each object in its colour, with an outline `line` screen pixels wide.

    The outlines of the objects whose ids occur in `dashed` are broken.
    """
    ids = _ids(mask)
    table = np.array([colours] * len(ids) if isinstance(colours, tuple) else colours.colours(ids))
    table = table.reshape(-1, 3).astype(np.float64)
    index, box = _sample_runs(_indexed(mask, ids), viewport, margin=line + 1)
    words = _words(_vivid(table), opacity, first=0).take(index)
    pale = table + (255 - table) * _OUTLINE_WHITENESS
    edge = np.flatnonzero(np.logical_or(*_edges(index, line)))
    if dashed:
        rows, columns = np.divmod(edge, max(index.shape[1], 1))
        is_dashed = np.append(False, np.isin(ids, _ids(dashed)))
        in_gap = (rows // (_DASH * line) + columns // (_DASH * line)) % 2 == 0
        edge = edge[~(in_gap & is_dashed[index.ravel()[edge]])]
    words.ravel()[edge] = _words(pale, 1, first=_word(*_HALO))[index.ravel()[edge]]
    return Layer(words, box)


def stencil(mask: Runs, viewport: Viewport) -> Layer:
    """Return a layer that is opaque on the mask."""
    inside, box = _sample_runs(mask.mapped(np.sign), viewport, margin=0)
    return Layer((inside != 0) * np.uint32(0xFFFFFFFF), box)


def superpixel_lines(grid: Grid, viewport: Viewport, line: int) -> Layer:
    regions, box = _sample(grid.labels, grid.step, Box(0, 0, *viewport.shape), viewport)
    before, after = _edges(regions, line)
    return Layer(np.where(after, _word(*_GRID_LINE), before * _word(*_GRID_HALO)), box)


def link_shades(grid: Grid, viewport: Viewport, colours: dict[int, Colour]) -> Layer:
    """Shade each place in the colour of the label that pulls it, as strongly as it pulls."""
    assert grid.strength is not None
    index = _indices(np.where(grid.labels == 0, BACKGROUND, grid.labels), list(colours))
    opacities = np.linspace(0, _STRONGEST_LINK, _LINK_SHADES)
    table = np.stack([_words(_colour_table(colours), each, first=0) for each in opacities])
    shade = (np.clip(grid.strength, 0, 1) * (_LINK_SHADES - 1)).astype(np.intp)
    return Layer(*_sample(table[shade, index], grid.step, Box(0, 0, *viewport.shape), viewport))


def marks(picture: Runs, viewport: Viewport, colours: dict[int, Colour]) -> Layer:
    """Return a layer of the marked pixels in their labels' solid colours, with a white rim."""
    index, box = _sample_runs(_indexed(picture, list(colours)), viewport, margin=2)
    words = _words(_colour_table(colours), 1, first=0).take(index)
    words[np.logical_or(*_edges(index, 1)) & (index == 0)] = _word(CASING, 1)
    return Layer(words, box)


def _ids(picture: Runs) -> Integers:
    return np.flatnonzero(np.bincount(picture.values)[1:]) + 1


def _indexed(picture: Runs, ids: Sequence[int] | Integers) -> Runs:
    return picture.mapped(lambda labels: _indices(labels, ids))


def _indices(labels: Integers, ids: Sequence[int] | Integers) -> Integers:
    """Return each label's last place in `ids`, counting from 1, or 0 if it has none."""
    rows = np.zeros(max(labels.max(), np.max(ids, initial=0)) + 2, np.int32)  # -1 is BACKGROUND's
    rows[ids] = np.arange(1, len(ids) + 1)
    return rows.take(labels)


def _colour_table(colours: dict[int, Colour]) -> Doubles:
    return np.array(list(colours.values()), float).reshape(-1, 3)


def _vivid(table: Doubles) -> Doubles:
    """Saturate (n, 3) colours, since a pale tint over its opposite colour would mix to grey."""
    low, high = table.min(axis=1, keepdims=True), table.max(axis=1, keepdims=True)
    vivid: Doubles = table - low * (high - table) / np.maximum(high - low, low + 1)
    return vivid


def _word(colour: Doubles | Colour, opacity: float) -> Words:
    channels = (np.asarray(colour) * opacity).astype(np.uint32)
    red, green, blue = np.moveaxis(channels, -1, 0)
    return np.asarray(np.uint32(int(255 * opacity) << 24) | red << 16 | green << 8 | blue)


def _words(table: Doubles, opacity: float, first: Words | int) -> Words:
    """Return the premultiplied words of a table's colours, after a `first` word for label 0."""
    return np.append(np.uint32(first), _word(table, opacity))


def _sample_runs(picture: Runs, viewport: Viewport, margin: int) -> tuple[Integers, Box]:
    """Return the labels under the screen's pixels, and the box of the screen that they fill.

    That box reaches only `margin` screen pixels beyond the labels that are not 0.
    """
    wanted = picture.box.grown(int(margin / viewport.scale) + 1, picture.shape)
    visible = viewport.visible
    box = Box(*map(max, wanted[:2], visible[:2]), *map(min, wanted[2:], visible[2:]))
    if min(box.shape) <= 0:
        return np.zeros((0, 0), np.uint16), box
    step = max(round(1 / viewport.scale), 1)
    # On one lattice, or outlines would shimmer as the box grows.
    box = box._replace(top=box.top // step * step, left=box.left // step * step)
    narrow = np.uint16 if picture.values.max() < 2**16 else np.uint32
    return _sample(picture.crop(box, step, narrow), step, box, viewport)


def _sample(
    values: NDArray[Value], step: int, box: Box, viewport: Viewport
) -> tuple[NDArray[Value], Box]:
    """Resample `values` to the screen's pixels, and return them with their box on the screen.

    `values` covers the image's `box`, with each value standing for a square of `step` pixels.
    """
    screen = viewport.on_screen(box)

    def under(first: int, last: int, origin: float, start: int) -> Integers:
        image = (np.arange(first, last) + 0.5 - origin) / viewport.scale
        return ((image - start) / step).astype(np.intp)

    rows = under(screen.top, screen.bottom, viewport.y, box.top)
    columns = under(screen.left, screen.right, viewport.x, box.left)
    if len(rows) < len(values):
        return values.take(rows, 0, mode="clip").take(columns, 1, mode="clip"), screen
    return values.take(columns, 1, mode="clip").take(rows, 0, mode="clip"), screen


def _edges(labels: Integers, width: int) -> tuple[Bools, Bools]:
    """Mark the pixels within `width` before a change of label, and those as far after one."""
    before, after = np.zeros(labels.shape, bool), np.zeros(labels.shape, bool)
    for near, far in ((np.s_[:-width], np.s_[width:]), (np.s_[:, :-width], np.s_[:, width:])):
        differs = labels[near] != labels[far]
        before[near] |= differs
        after[far] |= differs
    return before, after
