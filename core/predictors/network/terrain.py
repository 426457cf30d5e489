"""What the built-in predictor knows of a graph before there is any stroke."""

from collections.abc import Callable
from functools import reduce
from operator import matmul
from typing import NamedTuple

import numpy as np
from scipy.sparse import csc_array, csr_array
from scipy.special import expit

from ...arrays import Array
from ...graph.nodes import NodeGraph
from ...graph.paths import shortest_paths
from ...memo import Memo
from .contours import border_cues, hierarchy
from .distances import likeness, look_alikes
from .layers import Weights, forward

_REGION_COUNTS = (300, 70, 16)
_CLUSTERS = 32
_STEP_FLOOR = 0.03  # of a path's step, so that flat areas are not free to cross
_MOST_SOURCES = 400  # compared in looks; more add time and no information
_REMEMBERED = 16  # sets of sources: a drag changes one, and the others are reused
# Each distance goes in as a logarithm, after adding the least that it can resolve.
_RESOLUTION = np.array([1e-4, 0.02, 0.05, 1e-3, 1e-3, 0.1, 0.2], np.float32)[:, None]
CUES_PER_SET = len(_RESOLUTION) + 1


class Reach(NamedTuple):
    """Every node against one set of source nodes."""

    cues: Array  # (CUES_PER_SET, nodes)
    nearest: Array  # the nearest source in space
    origin: Array  # the nearest source along paths
    path: Array  # and the cost of that path


class Terrain:
    """It holds no reference to the graph, so that it can be cached for as long as that lives."""

    def __init__(self, graph: NodeGraph, weights: Weights) -> None:
        stats, self._touching = graph.stats, graph.touching
        self._features = np.ascontiguousarray(graph.features.T)
        self._position = np.ascontiguousarray(graph.position.T, np.float32)
        outline = forward(weights, "border", border_cues(graph)).astype(np.float64)
        groups, closure = hierarchy(graph, outline, _REGION_COUNTS)
        chance = expit(outline)
        stride = np.hypot(*(self._position[:, stats.first] - self._position[:, stats.second]))
        self._costs = [
            cost.astype(np.float32)[self._touching.pair]
            for cost in (
                4 * chance**2 + 6 * closure**3 + 25 * _STEP_FLOOR * stride,
                graph.contrast**2 + _STEP_FLOOR,
                closure,
            )
        ]
        self._reaches: Memo[Reach] = Memo(_REMEMBERED)
        self.cues = _node_cues(graph, chance, closure)
        within = (self._touching.averaging(stats.length * ((1 - chance) ** 3 + 0.005)),)
        pairs, areas = graph.alike
        fine, medium, coarse = (_pooling(group, stats.area) for group in groups)
        colours = _pooling(look_alikes(self._features, _CLUSTERS), stats.area)
        alike, around = (pairs.averaging(areas),), (graph.surround,)
        # Each is a chain of sparse matrices, applied first to last.
        self.chains = [within, medium, colours, fine, coarse, alike, around * 2, within]

    @property
    def mixers(self) -> list[Callable[[Array], Array]]:
        return [_applying(chain) for chain in self.chains]

    def reach(self, mass: Array) -> Reach | None:
        """From the nodes with any `mass`, or None if there are none."""
        sources = np.flatnonzero(mass).astype(np.int32)
        if not len(sources):
            return None
        mass = mass[sources].astype(np.float32)
        return self._reaches(
            (sources.tobytes(), mass.tobytes()), lambda: self._reach(sources, mass)
        )

    def _reach(self, sources: Array, mass: Array) -> Reach:
        some = slice(None, None, -(-len(sources) // _MOST_SOURCES))
        rows, nearest = likeness(
            self._features, self._position, sources[some].copy(), mass[some] / mass[some].sum()
        )
        layout = self._touching.starts, self._touching.neighbours
        path, origin = shortest_paths(*layout, self._costs[0], sources, True)
        colour_path, _ = shortest_paths(*layout, self._costs[1], sources, True)
        barrier, _ = shortest_paths(*layout, self._costs[2], sources, False)
        logs = np.log(np.vstack([rows, path, colour_path]) + _RESOLUTION)
        return Reach(np.vstack([logs, 4 * barrier]), nearest, origin, path)


def _node_cues(graph: NodeGraph, chance: Array, closure: Array) -> Array:
    stats = graph.stats
    far_corner = np.array(graph.regions.shape) / graph.side
    margin = np.minimum(graph.position, far_corner - graph.position).min(axis=1)
    perimeter = graph.touching.totals(stats.length) + stats.rim
    rows = [
        np.log(stats.area / stats.area.mean()),
        np.log(margin + 0.02),
        stats.rim > 0,
        np.hypot(*(graph.position - far_corner / 2).T),
        np.log(stats.texture.mean(axis=1) + 0.3),
        np.log(stats.spread + 0.5),
        np.log(perimeter / np.sqrt(stats.area)),
        np.log(np.linalg.norm(graph.features, axis=1) + 0.2),
        graph.touching.totals(chance * stats.length) / perimeter,
        graph.touching.totals(closure * stats.length) / perimeter,
    ]
    return np.array(rows, np.float32)


def _pooling(group: Array, area: Array) -> tuple[csc_array, csr_array]:
    """Matrices that average the nodes of each group, and hand the mean back to each."""
    totals = np.bincount(group, area)
    each = np.arange(len(group) + 1, dtype=np.int32)
    share = (area / totals[group]).astype(np.float32)
    return (
        csc_array((share, group, each), (len(totals), len(group))),
        csr_array((np.ones_like(share), group, each), (len(group), len(totals))),
    )


def _applying(chain: tuple[csr_array, ...]) -> Callable[[Array], Array]:
    return lambda state: reduce(lambda mixed, matrix: matmul(matrix, mixed), chain, state)
