"""Removing, splitting and joining regions by hand. No other region changes by a pixel."""

import numpy as np
from scipy.spatial import KDTree

from ..arrays import Array
from ..masks.raster import cover
from ..masks.regions import connected_regions, region_labels, regions_under
from ..masks.runs import Runs
from ..masks.stroke import Stroke
from .region_options import EditKind, RegionEdit

_BANK = 2.2  # pixels from a path: the thinnest line's radius and one diagonal step


def edited(regions: Runs, mask: Runs, edit: RegionEdit) -> Runs:
    """`regions` after one edit. `mask` holds each pixel's object."""
    if edit.kind == EditKind.REMOVE:
        return _removed(regions, np.array(edit.points).reshape(-1, 2))
    line = cover(Stroke(1, 0, edit.points), regions.shape)
    if edit.kind == EditKind.JOIN:
        return _joined(regions, mask, regions_under(regions, line))
    banks = cover(Stroke(1, _BANK, edit.points), regions.shape)
    for number in regions_under(regions, line).tolist():
        regions = _split(regions, number, line, banks)
    return regions


def _removed(regions: Runs, points: Array) -> Runs:
    height, width = regions.shape
    x, y = points[((points >= 0) & (points < (width, height))).all(axis=1)].astype(np.int64).T
    return regions.without(*regions.at(y * width + x).tolist())


def _joined(regions: Runs, mask: Runs, chosen: Array) -> Runs:
    """Each object's `chosen` regions take the lowest of their numbers."""
    objects = region_labels(regions, mask)
    _, first, group = np.unique(objects[chosen], return_index=True, return_inverse=True)
    numbers = np.arange(len(objects))
    numbers[chosen] = chosen[first][group]
    return regions.mapped(lambda old: numbers[old])


def _split(regions: Runs, number: int, line: Runs, banks: Runs) -> Runs:
    """Cut region `number` along `line`. `banks` is the same path, drawn wider.

    Each piece that `banks` touches becomes a region, and the other pixels go to the nearest of
    those.
    """
    region = regions.only(number)
    pieces = connected_regions(region.unless(line))
    beside = pieces.where(banks)
    if len(beside.areas) < 2:
        return regions
    numbers = np.zeros(pieces.values.max() + 1, np.int32)
    numbers[list(beside.areas)] = regions.values.max() + np.arange(len(beside.areas))
    numbers[min(beside.areas)] = number
    points, owners = _pixels(beside)
    tree, owners = KDTree(points), numbers[owners]
    # A joined region may have parts that lie away from the line.
    rows, lefts, _, piece = pieces.spans
    away = numbers[piece] == 0
    numbers[piece[away]] = owners[tree.query(np.column_stack([rows, lefts])[away])[1]]
    under, _ = _pixels(region.where(line))
    rows, columns = under.T
    seam = Runs.from_spans(regions.shape, rows, columns, columns + 1, owners[tree.query(under)[1]])
    return seam.over(pieces.mapped(lambda old: numbers[old])).over(regions)


def _pixels(picture: Runs) -> tuple[Array, Array]:
    """The (n, 2) rows and columns of the pixels that are not 0, and their labels."""
    rows, lefts, rights, values = picture.spans
    lengths = rights - lefts
    columns = np.arange(lengths.sum()) + (rights - lengths.cumsum()).repeat(lengths)
    return np.column_stack([rows.repeat(lengths), columns]), values.repeat(lengths)
