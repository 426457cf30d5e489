"""A working copy: some part of the image, at a scale that the solver can afford."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..arrays import Bools, Box, Doubles, Floats, Int32s, Int64s, Integers
from ..image.blur import blur
from ..kernel import kernel
from ..masks.runs import Runs
from ..memo import Memo
from ..settings import K
from ..superpixels.edges import SortedEdges, sorted_edges
from ..superpixels.partition import merge_regions
from .nodes import NodeGraph

_SIGMA = 0.45
_COMPACTNESS = 0.05  # in lightness units: below any visible edge
_K_TO_LAB = 0.15  # these five gave the best attainable masks for their number of nodes
_LARGEST_SHARE = 1 / 700  # of the view that a node may cover at the default k
_LARGEST_FLOOR = 50  # pixels, below which a node's mean colour is mostly noise
_SIZE_RANGE = 10  # largest node over smallest
_K_POWER = 0.6  # how the largest node follows k
_FINE_THICKNESS = 2.5  # working pixels
_FINE_LENGTH = 0.3  # of the view's side; a longer stroke fits in no closer view
_GRAPHS = 4  # kept for a view: those of the k slider's stop, of the two beside it, and one spare


class Frame(NamedTuple):
    """A crop and a scale: `box` is in the pixels of the pyramid's `level`."""

    level: int
    box: Box

    @property
    def step(self) -> int:
        """How many full-size pixels one of the level's spans."""
        return 1 << self.level

    @property
    def extent(self) -> Box:
        """The box in full-size pixels. It may overhang the image by less than a step."""
        return self.box.scaled(self.step)

    @property
    def side(self) -> float:
        """The square root of the extent's area."""
        return math.sqrt(math.prod(self.extent.shape))

    def too_fine(self, thickness: Doubles | float, length: Doubles | float) -> Bools:
        """Tell whether strokes of this full-size `thickness` and `length` need a closer frame."""
        thin = np.less(thickness, _FINE_THICKNESS * self.step)
        return thin & (length < _FINE_LENGTH * self.side) & (self.step > 1)


class View:
    """The colours of one frame, and its graphs for the last few values of k."""

    def __init__(self, frame: Frame, colours: Floats, shape: tuple[int, int]) -> None:
        """Take the (C, h, w) `colours` of the frame, within an image of the given `shape`."""
        self.frame, self.shape = frame, shape
        self._level_shape = Box(0, 0, *shape).reduced(frame.step).shape
        self._sharp, self._smooth = colours, blur(colours, _SIGMA)
        self._graphs: Memo[NodeGraph] = Memo(_GRAPHS)
        self._shares: Memo[Doubles] = Memo(2)

    @cached_property
    def _edges(self) -> SortedEdges:
        return sorted_edges(self._smooth, diagonals=False, compactness=_COMPACTNESS)

    def graph(self, k: float) -> NodeGraph:
        """Return the graph of EGBIS superpixels at scale `k`, which also bounds their sizes."""
        return self._graphs(k, lambda: self._partition(k))

    def _partition(self, k: float) -> NodeGraph:
        pixels = math.prod(self._edges.shape)
        largest = max(pixels * _LARGEST_SHARE, min(_LARGEST_FLOOR, pixels / 100))
        largest *= np.clip((k / K.default) ** _K_POWER, 1 / 3, 20)
        regions = merge_regions(self._edges, k * _K_TO_LAB, largest / _SIZE_RANGE, largest)
        return NodeGraph(regions, self._sharp, self._smooth)

    def cover(self, graph: NodeGraph, picture: Runs, amounts: Doubles) -> Doubles:
        """Return the (nodes, m) means of m quantities over the nodes.

        `amounts` gives their (spans, m) values on the spans of the full-size `picture`. Elsewhere
        they are 0.
        """
        rows, lefts, rights, _ = picture.spans
        top, left = self.frame.extent[:2]
        sums = np.zeros((graph.count, amounts.shape[1]))
        spans = rows - top, lefts - left, rights - left
        _add_spans(sums, graph.regions, self.frame.level, *spans, amounts)
        return sums / (graph.stats.area[:, None] * self.frame.step**2)

    def share(self, graph: NodeGraph, picture: Runs) -> Doubles:
        """Return the share of each node in which the full-size `picture` is not 0."""
        return self.cover(graph, picture, np.ones((len(picture.spans[0]), 1)))[:, 0]

    def lasting_share(self, graph: NodeGraph, picture: Runs) -> Doubles:
        """Return the `share` of a picture that stays the same through a drag. Do not change it."""
        return self._shares((graph, picture), lambda: self.share(graph, picture))

    def paint(self, graph: NodeGraph, labels: Integers | Bools) -> Runs:
        """Paint (nodes,) `labels` into a picture of the whole image, at this view's level."""
        return graph.outlines.mapped(labels.take).placed(self._level_shape, self.frame.box)

    def placed(self, labels: Integers | Bools) -> Runs:
        """Place (h, w) `labels` in a picture of the whole image, at this view's level."""
        return Runs.from_dense(labels).placed(self._level_shape, self.frame.box)


@kernel
def _add_spans(
    sums: Doubles,
    regions: Int32s,
    level: int,
    rows: Int64s,
    lefts: Int64s,
    rights: Int64s,
    amounts: Doubles,
) -> None:
    """Add each span's `amounts` to the `sums` of the nodes under it, once for each pixel."""
    height, width = regions.shape
    for i in range(len(rows)):
        left, right = max(lefts[i], 0), min(rights[i], width << level)
        if not 0 <= rows[i] < height << level:
            continue
        row = regions[rows[i] >> level]
        while left < right:
            x = left >> level
            node = row[x]
            while x << level < right and row[x] == node:
                x += 1
            for column in range(amounts.shape[1]):
                sums[node, column] += (min(x << level, right) - left) * amounts[i, column]
            left = x << level
