"""Cutting a mask into pieces along a line, without losing a pixel."""

import numpy as np
from scipy.spatial import KDTree

from ..arrays import Int32s, Int64s, ranges
from .raster import cover
from .regions import connected_regions
from .runs import Runs
from .stroke import Points, Stroke

_BANK = 2.2  # pixels from a path: the thinnest line's radius and one diagonal step


def line_through(points: Points, shape: tuple[int, int]) -> Runs:
    """Return 1 on the thinnest unbroken line through (x, y) `points`."""
    return cover(Stroke(1, 0, points), shape)


def cut_along(mask: Runs, points: Points) -> Runs | None:
    """Return the pieces of `mask` numbered from 1, or None unless the line goes right through it.

    Each part that borders on the line becomes a piece. The pixels under the line, and any parts
    that lie away from it, go to the nearest piece.
    """
    line = line_through(points, mask.shape)
    parts = connected_regions(mask.unless(line))
    beside = parts.where(cover(Stroke(1, _BANK, points), mask.shape))
    if len(beside.areas) < 2:
        return None
    piece_of = np.zeros(parts.values.max() + 1, np.int32)
    piece_of[list(beside.areas)] = np.arange(len(beside.areas)) + 1
    pixels, owners = _pixels(beside)
    tree, owners = KDTree(pixels), piece_of[owners]
    rows, lefts, _, part = parts.spans
    away = piece_of[part] == 0
    piece_of[part[away]] = owners[tree.query(np.column_stack([rows, lefts])[away])[1]]
    under, _ = _pixels(mask.where(line))
    rows, columns = under.T
    seam = Runs.from_spans(mask.shape, rows, columns, columns + 1, owners[tree.query(under)[1]])
    return seam.over(parts.mapped(lambda old: piece_of[old]))


def _pixels(picture: Runs) -> tuple[Int64s, Int32s]:
    """Return the (n, 2) rows and columns of the pixels that are not 0, and their labels."""
    rows, lefts, rights, values = picture.spans
    widths = rights - lefts
    return np.column_stack([rows.repeat(widths), ranges(lefts, widths)]), values.repeat(widths)
