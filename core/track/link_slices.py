"""Joining the regions of a volume's slices into bodies, which end at necks.

The slices are divided into pieces, each with a height that says how thick the body is there. Two
pieces that touch have a saddle between them, which is the thickness of their contact. Pieces are
joined from the highest saddle down, unless the saddle is a neck: much lower than both sides.
"""

import math
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from ..arrays import Doubles, Floats, Int32s, Int64s, Integers
from ..errors import Cancelled, Stop
from ..masks.overlaps import Overlaps
from ..masks.runs import Runs
from ..masks.union_find import connected_parts

_ACROSS, _ALONG = 0.1, 0.16  # the smoothing within and between slices, in mean chords
_LEAST_PIXELS, _MOST_SLICES = 1.0, 2.5  # of smoothing: to hide the staircase, and to bound memory
_EAGERNESS_RANGE = 64  # how many times deeper a neck must be at eagerness 0 than at 1
# A neck is thinner than the bodies on both sides by this share.
_NECK = 0.02  # at eagerness 0.5
_OUTLINE_NECK = 0.25  # among whole objects, whose widths are not smoothed
_CRUMB = 0.02  # of the body that a typical voxel lies in: a smaller one joins whatever it touches


class SliceObjects(NamedTuple):
    """The objects of one kind in one slice.

    `ids` is the picture of their ids. Those in `whole` are neither cut nor joined to another of
    this slice. Those in `fixed` are whole too, and are one body just if their ids agree.
    """

    ids: Runs
    whole: Integers
    fixed: Integers


class _Pieces(NamedTuple):
    """The pieces of one slice, numbered from 1 in `picture`, and the saddles that they have.

    `height` and `source` have an entry for each piece. The source is the id of the whole object
    that the piece is, or else 0. Each of `contacts` is a number of slices back, pieces of that
    slice, pieces of this one, and the saddles between them.
    """

    picture: Runs
    height: Doubles
    source: Int64s
    contacts: list[tuple[int, Int64s, Int64s, Doubles]]


def bodies(sections: Sequence[SliceObjects], eagerness: float, cancelled: Stop) -> list[Runs]:
    """Return a picture for each slice, in which each body has one number throughout, from 1.

    `eagerness` runs from 0 to 1, as in splitting clumps.
    """
    is_cut = any(len(each.whole) < len(each.ids.labels) for each in sections)
    slices = []
    for pieces in (_basins if is_cut else _outlines)(sections):
        if cancelled():
            raise Cancelled
        slices.append(pieces)
    graph = _Graph(sections, slices)
    neck = _NECK * _EAGERNESS_RANGE ** (0.5 - eagerness) if is_cut else _OUTLINE_NECK
    graph.join_but_for_necks(neck)
    graph.join_crumbs()
    numbers = np.unique(graph.roots(), return_inverse=True)[1] + 1
    return [
        pieces.picture.mapped(np.append(0, numbers[start:end]).take)
        for pieces, (start, end) in zip(slices, pairwise(graph.starts), strict=True)
    ]


def _outlines(sections: Sequence[SliceObjects]) -> Iterator[_Pieces]:
    """Make a piece of each object, as high as the root of its area. It may skip one slice."""
    earlier: list[Runs] = []
    for ids, _, _ in sections:
        picture = ids.mapped(np.append(0, ids.labels).searchsorted)
        seen = [*earlier[:1], *(each.unless(earlier[0]) for each in earlier[1:])]
        overlaps = (Overlaps.of([(each, picture)]) for each in seen)
        contacts = [(back, a, b, np.sqrt(area)) for back, (a, b, area) in enumerate(overlaps, 1)]
        yield _Pieces(picture, np.sqrt(ids.label_areas), ids.labels.astype(np.int64), contacts)
        earlier = [picture, *earlier[:1]]


def _basins(sections: Sequence[SliceObjects]) -> Iterator[_Pieces]:
    """Make a piece of each whole object, and of the other pixels that climb to one peak."""
    height, width = sections[0].ids.shape
    pitch = width + 2  # of the arrays below, which are flat and have a margin of one pixel
    steps = np.array([0, 1, pitch, -1, -pitch], np.int32)
    earlier = np.zeros((height + 2) * pitch, np.int32), np.zeros((height + 2) * pitch, np.float32)
    for section, smooth in zip(sections, _depths([each.ids for each in sections]), strict=True):
        ids, depth = (np.pad(each, 1).ravel() for each in (section.ids.dense(), smooth))
        inside = np.flatnonzero(ids)
        source = ids[inside] * np.isin(ids[inside], section.whole)
        slope = np.zeros_like(depth)  # on which no pixel can climb out of the objects that are cut
        slope[inside] = depth[inside] * (source == 0)
        pieces = np.zeros(len(ids), np.int32)
        pieces[inside] = np.arange(len(inside))
        uphill = pieces[inside + steps[slope[inside[:, None] + steps].argmax(axis=1)]]
        whole = np.flatnonzero(source)
        _, firsts, which = np.unique(source[whole], return_index=True, return_inverse=True)
        uphill[whole] = whole[firsts[which]]
        found = connected_parts(len(inside), pieces[inside], uphill)
        pieces[inside] = found + 1
        peaks, sources = np.zeros((2, found.max(initial=-1) + 1))
        np.maximum.at(peaks, found, depth[inside].astype(np.float64))
        sources[found] = source
        here = pieces[inside], depth[inside]
        contacts = [
            (0, *_saddles(pieces[inside + 1], depth[inside + 1], *here, True)),
            (0, *_saddles(pieces[inside + pitch], depth[inside + pitch], *here, True)),
            (1, *_saddles(earlier[0][inside], earlier[1][inside], *here, False)),
        ]
        picture = Runs.from_dense(pieces.reshape(-1, pitch)[1:-1, 1:-1])
        yield _Pieces(picture, peaks, sources.astype(np.int64), contacts)
        earlier = pieces, depth


def _depths(pictures: Sequence[Runs]) -> Iterator[Floats]:
    """Yield each pixel's distance to the background of its own slice, smoothed in all directions.

    The smoothing along each axis follows the objects' mean chord along it. So it suits any spacing
    of the slices, whether or not the file states one.
    """
    area = sum(picture.area for picture in pictures)
    rows = sum(len(picture.filled(1).spans[0]) for picture in pictures)
    columns = pictures[0].area + sum(new.unless(old).area for old, new in pairwise(pictures))
    across = max(_ACROSS * area / rows, _LEAST_PIXELS)
    along = min(_ALONG * area / columns, _MOST_SLICES)
    reach = round(2.5 * along)

    @lru_cache(maxsize=2 * reach + 1)
    def flat(index: int) -> Floats:
        distance = ndimage.distance_transform_edt(pictures[index].dense(bool))
        smooth: Floats = ndimage.gaussian_filter(distance, across, output=np.float32, truncate=3)
        return smooth

    for index in range(len(pictures)):
        near = range(max(index - reach, 0), min(index + reach + 1, len(pictures)))
        weights = {other: math.exp(-0.5 * ((other - index) / along) ** 2) for other in near}
        total = sum(weights.values())
        yield np.add.reduce([flat(n) * (weight / total) for n, weight in weights.items()])


def _saddles(
    one: Int32s, its_depth: Floats, other: Int32s, depth: Floats, in_one_slice: bool
) -> tuple[Int64s, Int64s, Doubles]:
    """Return each pair of pieces among neighbouring pixels, and the deepest contact of each."""
    touch = (one > 0) & (one != other) if in_one_slice else one > 0
    keys = one[touch].astype(np.int64) << 32 | other[touch]
    starts = np.flatnonzero(np.diff(keys, prepend=0))  # which leaves far fewer to sort
    pairs, which = np.unique(keys[starts], return_inverse=True)
    saddles = np.zeros(len(pairs), np.float32)
    np.maximum.at(saddles, which, np.maximum.reduceat(np.minimum(its_depth, depth)[touch], starts))
    return pairs >> 32, pairs & 0xFFFFFFFF, saddles.astype(np.float64)


class _Graph:
    """The pieces of all slices, as disjoint sets. Slice k has those from `starts[k]` on.

    The root of each set has its greatest height, any fixed id, and as the bits of an integer the
    slices in which it has a piece, and a whole one.
    """

    def __init__(self, sections: Sequence[SliceObjects], slices: Sequence[_Pieces]) -> None:
        self.starts = np.cumsum([0, *(len(each.height) for each in slices)]).tolist()
        self._parent = list(range(self.starts[-1]))
        self._height = np.concatenate([each.height for each in slices]).tolist()
        self._present: list[int] = []
        self._whole: list[int] = []
        self._fixed: list[int] = []
        edges = [np.zeros((3, 0))]
        for index, (section, pieces) in enumerate(zip(sections, slices, strict=True)):
            bit = 1 << index
            self._present += [bit] * len(pieces.source)
            self._whole += [bit if source else 0 for source in pieces.source.tolist()]
            self._fixed += (pieces.source * np.isin(pieces.source, section.fixed)).tolist()
            for back, one, other, saddle in pieces.contacts:
                ends = one + self.starts[index - back] - 1, other + self.starts[index] - 1
                edges.append(np.array([*ends, saddle]))
        table = np.concatenate(edges, axis=1)
        table = table[:, np.argsort(-table[2], kind="stable")]
        self._pairs, self._saddles = table[:2].T.astype(np.int64), table[2]
        self._areas = np.concatenate([each.picture.label_areas for each in slices])
        firsts: dict[int, int] = {}
        for piece, label in enumerate(self._fixed):
            if label:
                self._join(firsts.setdefault(label, piece), piece)

    def roots(self) -> Int64s:
        return np.array([self._root(piece) for piece in range(len(self._parent))], np.int64)

    def join_but_for_necks(self, neck: float) -> None:
        """Join at each saddle that is not lower than both sides by the share `neck`."""
        for (one, other), saddle in zip(self._pairs.tolist(), self._saddles.tolist(), strict=True):
            one, other = self._root(one), self._root(other)
            if one != other and saddle >= (1 - neck) * min(self._height[one], self._height[other]):
                self._join(one, other)

    def join_crumbs(self) -> None:
        """Join each tiny body, such as a spur of an outline, to the one that it touches best."""
        roots = self.roots()
        sizes = np.bincount(roots, self._areas)
        least, pairs = _CRUMB * (sizes @ sizes) / max(sizes.sum(), 1), roots[self._pairs]
        for one, other in pairs[sizes[pairs].min(axis=1) < least].tolist():
            one, other = self._root(one), self._root(other)
            if min(sizes[one], sizes[other]) < least:
                self._join(one, other)
                sizes[one] += sizes[other] * (self._parent[other] != other)

    def _root(self, piece: int) -> int:
        parent = self._parent
        while parent[piece] != piece:
            parent[piece] = parent[parent[piece]]
            piece = parent[piece]
        return piece

    def _join(self, one: int, other: int) -> None:
        """Join two roots, unless their fixed ids differ or a whole piece would not be alone."""
        fixed, present, whole = self._fixed, self._present, self._whole
        is_crowded = whole[one] & present[other] or whole[other] & present[one]
        if one == other or is_crowded or (fixed[one] and fixed[other] not in (0, fixed[one])):
            return
        self._parent[other] = one
        self._height[one] = max(self._height[one], self._height[other])
        fixed[one] |= fixed[other]
        present[one] |= present[other]
        whole[one] |= whole[other]
