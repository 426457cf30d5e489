"""What the built-in predictor knows of a graph before there is any stroke."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from ...arrays import Bools, Doubles, Floats, Int32s, Int64s, Integers, Numbers
from ...graph.nodes import NodeGraph
from ...graph.paths import shortest_paths
from ...memo import Memo
from .contours import border_features, hierarchy
from .distances import kmeans, seed_distances
from .layers import Features, Weights, evaluate
from .mixers import Mixer, beside, grid, pooling

DISTANCES = (
    "distance",
    "unlikeness",
    "distance and unlikeness",
    "density of its shade",
    "density of its hue",
    "geodesic by outlines",
    "geodesic by colour",
    "highest barrier",
)
# All but the last go in as logarithms, after adding the least that they can resolve.
_RESOLUTION = np.array([1e-4, 0.02, 0.05, 1e-3, 1e-3, 0.1, 0.2], np.float32)[:, None]
_REGIONS = {"fine": 300, "medium": 70, "coarse": 16}
_CLUSTERS = 32
_STEP_FLOOR = 0.03  # the least cost of a path's step, so that flat areas are not free to cross
_MOST_SEEDS = 200  # the most seeds that a node is compared with; more add only time
_REMEMBERED = 16  # sets of seeds: a drag changes one, and the others are reused


class SeedDistances(NamedTuple):
    """The distances from every node to one set of seed nodes."""

    features: Floats  # (DISTANCES, nodes)
    nearest: Int32s  # the nearest seed in space
    origin: Integers  # the nearest seed along paths
    geodesic: Floats  # and the cost of that path


class GraphFeatures:
    """The node features, path costs and mixers of one graph.

    It holds no reference to the graph, so it can be cached under a weak reference to that.
    """

    def __init__(self, graph: NodeGraph, weights: Weights) -> None:
        stats, self._touching = graph.stats, graph.touching
        self._appearance = np.ascontiguousarray(graph.features.T)
        self.position = np.ascontiguousarray(graph.position.T, np.float32)
        outline = evaluate(weights, "border", border_features(graph), len(stats.first), {})
        groups, closure = hierarchy(graph, outline.astype(np.float64), tuple(_REGIONS.values()))
        chance = expit(outline)
        stride = np.hypot(*(self.position[:, stats.first] - self.position[:, stats.second]))
        self._costs = [
            cost.astype(np.float32)[self._touching.pair]
            for cost in (
                4 * chance**2 + 6 * closure**3 + 25 * _STEP_FLOOR * stride,
                graph.contrast**2 + _STEP_FLOOR,
                closure,
            )
        ]
        self._distances: Memo[SeedDistances] = Memo(_REMEMBERED)
        self.nodes = _node_features(graph, chance, closure)
        within = self._touching.matrix(stats.length * ((1 - chance) ** 3 + 0.005))
        self.mixers = {
            "within": Mixer.from_sparse(within),
            "alike": Mixer.from_sparse(graph.affinity),
            **pooling("colours", kmeans(graph.features, _CLUSTERS), stats.area),
            **grid(stats.centre / graph.regions.shape, stats.area),
        }
        for name, group in zip(_REGIONS, groups, strict=True):
            self.mixers |= pooling(name, group, stats.area)
            self.mixers[f"{name} beside"] = beside(group, stats.first, stats.second, stats.length)

    def distances(self, mass: Numbers | Bools) -> SeedDistances | None:
        """Return the distances to the nodes whose `mass` is not 0, or None if there are none."""
        seeds = np.flatnonzero(mass)
        if not len(seeds):
            return None
        mass = mass[seeds].astype(np.float32)
        return self._distances((seeds.tobytes(), mass.tobytes()), lambda: self._from(seeds, mass))

    def geodesic_within(self, seeds: Bools, passable: Bools) -> Floats:
        """Return each node's geodesic distance from the `seeds`, through `passable` nodes only."""
        costs = np.where(passable[self._touching.neighbours], self._costs[0], np.float32(np.inf))
        return shortest_paths(self._touching, costs, np.flatnonzero(seeds))[0]

    def _from(self, seeds: Int64s, mass: Floats) -> SeedDistances:
        some = slice(None, None, -(-len(seeds) // _MOST_SEEDS))
        rows, nearest = seed_distances(
            self._appearance, self.position, seeds[some].copy(), mass[some] / mass[some].sum()
        )
        geodesic, origin = shortest_paths(self._touching, self._costs[0], seeds)
        by_colour, _ = shortest_paths(self._touching, self._costs[1], seeds)
        barrier, _ = shortest_paths(self._touching, self._costs[2], seeds, summed=False)
        logs = np.log(np.vstack([rows, geodesic, by_colour]) + _RESOLUTION)
        return SeedDistances(np.vstack([logs, 4 * barrier]), nearest, origin, geodesic)


def _node_features(graph: NodeGraph, chance: Floats, closure: Doubles) -> Features:
    """Return the features of the nodes that do not depend on strokes.

    `chance` is each border's probability of being an outline, and `closure` its level in the
    hierarchy.
    """
    stats = graph.stats
    far_corner = np.array(graph.regions.shape) / graph.side
    margin = np.minimum(graph.position, far_corner - graph.position).min(axis=1)
    perimeter = graph.touching.totals(stats.length) + stats.rim
    is_lab = stats.colour.shape[1] == 3
    return {
        "area": np.log(stats.area / stats.area.mean()),
        "margin": np.log(margin + 0.02),
        "on the border": stats.rim > 0,
        "off centre": np.hypot(*(graph.position - far_corner / 2).T),
        "row": 2 * graph.position[:, 0] / far_corner[0],
        "texture": np.log(stats.texture.mean(axis=1) + 0.3),
        "texture's slant": np.log((stats.texture[:, 0] + 0.3) / (stats.texture[:, 1] + 0.3)),
        "colour spread": np.log(stats.spread + 0.5),
        "raggedness": np.log(perimeter / np.sqrt(stats.area)),
        "rarity": np.log(np.linalg.norm(graph.features, axis=1) + 0.2),
        "outline round it": graph.touching.totals(chance * stats.length) / perimeter,
        "closure round it": graph.touching.totals(closure * stats.length) / perimeter,
        "lightness": stats.colour[:, 0] / 40,
        "redness": np.arcsinh(stats.colour[:, 1] / 15) if is_lab else 0,
        "yellowness": np.arcsinh(stats.colour[:, 2] / 15) if is_lab else 0,
    }
