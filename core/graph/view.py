"""A working copy: some part of the image, at a scale that the solver can afford."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..arrays import Array, Box
from ..image.blur import blur
from ..kernel import kernel
from ..runs import Runs
from ..settings import K
from ..superpixels.edges import SortedEdges, sorted_edges
from ..superpixels.partition import merge_regions
from .nodes import NodeGraph

_SIGMA = 0.6
_COMPACTNESS = 0.05  # in lightness units: below any visible edge
_K_TO_LAB = 0.4  # k is in 0-255 units and lightness runs to 100
_LARGEST_SHARE = 1 / 800  # of the view that a node may cover at the default k: about 1,500 nodes
_LARGEST_FLOOR = 40  # pixels, below which a node's mean colour is mostly noise
_SIZE_RANGE = 8  # largest node over smallest
_K_POWER = 0.6  # how the largest node follows k


class Frame(NamedTuple):
    """A box in the pixels of a pyramid level."""

    level: int
    box: Box

    @property
    def step(self) -> int:
        return 1 << self.level

    @property
    def extent(self) -> Box:
        """The box in full-size pixels. It may overhang the image by less than a step."""
        return self.box.scaled(self.step)


class View:
    def __init__(self, frame: Frame, colours: Array, shape: tuple[int, int]) -> None:
        """`colours` are the (C, h, w) planes of the frame, and `shape` is the whole image's."""
        self.frame, self.shape = frame, shape
        self._sharp, self._smooth = colours, blur(colours, _SIGMA)
        self._graph: tuple[float, NodeGraph] | None = None

    @cached_property
    def _edges(self) -> SortedEdges:
        return sorted_edges(self._smooth, diagonals=False, compactness=_COMPACTNESS)

    def graph(self, k: float) -> NodeGraph:
        if self._graph is None or self._graph[0] != k:
            pixels = self._edges.nodes
            largest = max(pixels * _LARGEST_SHARE, min(_LARGEST_FLOOR, pixels / 100))
            largest *= np.clip((k / K.default) ** _K_POWER, 1 / 3, 20)
            regions = merge_regions(self._edges, k * _K_TO_LAB, largest / _SIZE_RANGE, largest)
            regions = regions.reshape(self.frame.box.shape)
            self._graph = k, NodeGraph(regions, self._sharp, self._smooth)
        return self._graph[1]

    def cover(self, graph: NodeGraph, picture: Runs, columns: Array, count: int) -> Array:
        """(nodes, count): the share of each node under the spans of `picture`.

        Span i adds to the column `columns[i]`.
        """
        rows, lefts, rights, _ = picture.spans
        top, left = self.frame.extent[:2]
        covered = np.zeros((graph.count, count))
        _add_spans(
            covered,
            graph.regions,
            self.frame.level,
            rows - top,
            lefts - left,
            rights - left,
            columns.astype(np.int64),
        )
        return covered / (graph.stats.area[:, None] * self.frame.step**2)

    def share(self, graph: NodeGraph, picture: Runs) -> Array:
        """The share of each node where `picture` is not 0."""
        return self.cover(graph, picture, np.zeros(len(picture.spans[0])), 1)[:, 0]

    def paint(self, graph: NodeGraph, labels: Array) -> Runs:
        """A label for each node, as a picture of the whole image at this view's level."""
        shape = Box(0, 0, *self.shape).reduced(self.frame.step).shape
        return Runs.from_crop(shape, labels.astype(np.int16).take(graph.regions), self.frame.box)


@kernel
def _add_spans(
    covered: Array,
    regions: Array,
    level: int,
    rows: Array,
    lefts: Array,
    rights: Array,
    columns: Array,
) -> None:
    height, width = regions.shape
    for i in range(len(rows)):
        left, right = max(lefts[i], 0), min(rights[i], width << level)
        if 0 <= rows[i] < height << level and left < right:
            for x in range(left >> level, ((right - 1) >> level) + 1):
                overlap = min(right, (x + 1) << level) - max(left, x << level)
                covered[regions[rows[i] >> level, x], columns[i]] += overlap
