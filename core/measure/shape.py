"""The size and shape of regions, as scikit-image's `regionprops` defines them.

All regions are measured together, from their runs: regionprops takes them one by one, and tests
each pixel against each side of the convex hull.
"""

from typing import NamedTuple

import numpy as np

from ..arrays import Doubles, Integers, ranges
from ..image.pixel_size import PixelSize
from ..masks.runs import Runs

_Numbers = Integers | Doubles
_ON_THE_HULL = 1e-7  # pixels of rounding


class Shapes(NamedTuple):
    """Each measure for every region, in ascending order of label. Lengths are in real units."""

    centroid_x: Doubles
    centroid_y: Doubles
    equivalent_diameter: Doubles
    feret_diameter: Doubles
    major_axis: Doubles
    minor_axis: Doubles
    solidity: Doubles


class _Spans(NamedTuple):
    """Pieces of rows, sorted by region and then in reading order."""

    region: Integers  # numbered from 0, without gaps
    row: Integers
    first: _Numbers  # column
    last: _Numbers


def region_shapes(regions: Runs, scale: PixelSize) -> Shapes:
    """Return the shape of each label but 0. `regions` must not be empty."""
    order = np.argsort(regions.spans[3], kind="stable")
    rows, lefts, rights, labels = (column[order] for column in regions.spans)
    spans = _Spans(np.unique(labels, return_inverse=True)[1], rows, lefts, rights - 1)
    hulls = _convex_hulls(spans)
    area, hull_area = (np.bincount(s.region, s.last - s.first + 1) for s in (spans, hulls))
    spacing = np.array([scale.width, scale.height])
    centroid, covariance = _moments(spans, area)
    variances = np.linalg.eigvalsh(covariance * np.outer(spacing, spacing))
    minor, major = 4 * np.sqrt(variances.clip(0)).T
    diameter = np.sqrt(4 * area * scale.area / np.pi)
    feret = _feret_diameters(hulls, scale)
    x, y = (centroid * spacing).T
    return Shapes(x, y, diameter, feret, major, minor, area / hull_area)


def _moments(spans: _Spans, area: _Numbers) -> tuple[Doubles, Doubles]:
    """Return the (regions, 2) means and (regions, 2, 2) covariances of the pixels' x and y."""
    length = spans.last - spans.first + 1

    def mean(values: _Numbers) -> Doubles:
        return np.bincount(spans.region, length * values) / area

    middles = np.column_stack([(spans.first + spans.last) / 2, spans.row])
    centroid = np.column_stack([mean(column) for column in middles.T])
    x, y = (middles - centroid[spans.region]).T
    xx, xy, yy = mean(x * x + (length**2 - 1) / 12), mean(x * y), mean(y * y)
    return centroid, np.column_stack([xx, xy, xy, yy]).reshape(-1, 2, 2)


def _convex_hulls(spans: _Spans) -> _Spans:
    """Return regionprops' `image_convex` of each region, as one span a row.

    That is the pixels whose centres lie in the hull round the middles of the region's pixel edges.
    """
    starts, ends = _group_ends(spans.region)
    tops, heights = spans.row[starts], spans.row[ends] - spans.row[starts] + 1
    # The regions' rows are laid end to end, so that one interpolation serves them all.
    offsets = heights.cumsum() - heights - tops
    lines = spans.row + offsets[spans.region]
    firsts, lasts = _group_ends(lines)
    region = np.arange(len(tops)).repeat(heights)
    every = np.arange(len(region))
    bounds = lines[starts][region], lines[ends][region]

    def left_edge(x: _Numbers) -> Doubles:
        corners = _lower_hull(spans.region[firsts], lines[firsts], x)
        above, level, below = (
            np.interp((every + step).clip(*bounds), lines[firsts][corners], x[corners])
            for step in (-0.5, 0, 0.5)
        )
        return np.ceil(np.min([above, level - 0.5, below], axis=0) - _ON_THE_HULL)

    left, right = left_edge(spans.first[firsts]), -left_edge(-spans.last[lasts])
    return _Spans(region, every - offsets[region], left, right)


def _feret_diameters(hulls: _Spans, scale: PixelSize) -> Doubles:
    """Return the greatest distance between the middles of two pixel edges in each hull."""
    left, right = (_lower_hull(hulls.region, hulls.row, x) for x in (hulls.first, -hulls.last))
    # Pair each corner on a hull's left with every corner on its right.
    counts, region = np.bincount(hulls.region[right]), hulls.region[left]
    right = right[ranges((counts.cumsum() - counts)[region], counts[region])]
    left = left.repeat(counts[region])
    down = np.abs(hulls.row[left] - hulls.row[right]) * scale.height
    across = np.abs(hulls.first[left] - hulls.last[right]) * scale.width
    tall, wide = np.hypot(down + scale.height, across), np.hypot(down, across + scale.width)
    return np.maximum.reduceat(np.maximum(tall, wide), _group_ends(hulls.region[left])[0])


def _lower_hull(group: Integers, position: Integers, value: _Numbers) -> Integers:
    """Return the indices of the corners of each group's lower hull. `position` rises in each."""
    kept = np.arange(len(group))
    while True:
        run, rise = np.diff(position[kept]), np.diff(value[kept])
        is_inner = group[kept[:-2]] == group[kept[2:]]
        dents = np.flatnonzero(is_inner & (rise[:-1] * run[1:] >= rise[1:] * run[:-1]))
        if not len(dents):
            return kept
        kept = np.delete(kept, dents + 1)


def _group_ends(keys: Integers) -> tuple[Integers, Integers]:
    """Return the first and the last index of each run of equal keys."""
    breaks = np.flatnonzero(np.diff(keys))
    return np.append(0, breaks + 1), np.append(breaks, len(keys) - 1)
