"""The outline of a set of pixels: as rings, or as one polygon.

A ring or a polygon is an (N, 2) array of rows and columns, whose last point joins its first.
"""

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree
from skimage.measure import find_contours

from ..arrays import Bools, Doubles, Int32s

_MOST_MOVED = 0.1  # the largest tolerance, as a share of a ring's shorter side


def pixel_rings(inside: Bools) -> list[Int32s]:
    """Return a ring through the edge pixels of each part and of each hole, as OpenCV fills it."""
    return [np.rint(ring).astype(np.int32) for ring in _contours(inside, 0.99)]


def corner_rings(inside: Bools) -> list[list[Int32s]]:
    """Return the rings of each separate part along its pixels' borders, as pycocotools fills them.

    Pixel (0, 0) lies between the corners (0, 0) and (1, 1).
    """
    labels, _ = ndimage.label(inside, np.ones((3, 3)))
    parts = []
    for label, (rows, columns) in enumerate(ndimage.find_objects(labels), 1):
        rings = []
        for contour in _contours(labels[rows, columns] == label, 0.5):
            # A contour passes the middle of each border, and a corner lies between two of those.
            here = contour + np.array([rows.start, columns.start]) + 0.5
            after = np.roll(here, -1, 0)
            rings.append(np.rint(np.where(here % 1, (here + 3 * after) / 4, here)).astype(np.int32))
        parts.append(rings)
    return parts


def simplified(ring: Int32s, tolerance: float) -> Int32s:
    """Return the points of a ring that Douglas and Peucker's method keeps at a `tolerance`.

    A small ring gets a smaller tolerance, and one that would collapse to a line stays as it is.
    """
    from skimage.measure import approximate_polygon  # loads scipy.signal, which takes a second

    tolerance = min(tolerance, _MOST_MOVED * int(np.ptp(ring, axis=0).min()))
    ring = _corners(ring)
    kept: Int32s = approximate_polygon(np.concatenate([ring, ring[:1]]), tolerance)[:-1]
    return kept if len(kept) > 2 else ring


def joined(rings: list[Int32s]) -> Int32s:
    """Return several rings as one polygon, in which holes and parts hang on zero-width bridges."""
    if len(rings) == 1:
        return _corners(rings[0])
    rings = sorted(rings, key=lambda ring: (ring[:, 0].min(), -len(ring)))
    points = np.concatenate(rings)
    ends = np.cumsum([len(ring) for ring in rings])
    tree = KDTree(points)
    # A linked list of points. A bridge repeats its two ends, to come back the way it went.
    source, following = list(range(len(points))), list(range(1, len(points) + 1))
    following[ends[0] - 1] = 0
    for start, end in zip(ends[:-1].tolist(), ends[1:].tolist(), strict=True):
        following[end - 1] = start
        above = points[_nearest_before(tree, points[start], start)]
        near = start + int(np.hypot(*(points[start:end] - above).T).argmin())
        far = _nearest_before(tree, points[near], start)
        spare = len(source)
        source += [near, far]
        following += [following[near], following[far]]
        # far, a copy of near, round the ring to near, a copy of far, and on as before
        following[far], following[near] = spare, spare + 1
    order, at = [], 0
    for _ in source:
        order.append(source[at])
        at = following[at]
    return _corners(points[order])


def _contours(inside: Bools, level: float) -> list[Doubles]:
    """Return the contours at `level`, with no last point repeated. Diagonal neighbours connect."""
    found = find_contours(np.pad(inside, 1), level, fully_connected="high")
    return [ring[:-1] - 1 for ring in found]


def _nearest_before(tree: KDTree, point: Int32s, limit: int) -> int:
    """Return the index of the nearest of the tree's first `limit` points."""
    count = 64
    while not (earlier := (found := tree.query(point, count)[1]) < limit).any():
        count *= 4
    return int(found[earlier][0])


def _corners(ring: Int32s) -> Int32s:
    """Return the points at which the direction changes, but never fewer than three."""
    moved = ring[(ring != np.roll(ring, 1, 0)).any(axis=1)]
    corners = moved[(moved - np.roll(moved, 1, 0) != np.roll(moved, -1, 0) - moved).any(axis=1)]
    return np.resize(corners if len(corners) else ring[:1], (max(len(corners), 3), 2))
