"""The graph over an image's superpixels: features, affinities W and Potts weights."""

from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from ..arrays import Array
from ..masks.runs import Runs
from ..masks.union_find import connected_parts
from .adjacency import Adjacency
from .neighbours import nearest_pairs
from .potts import Potts
from .statistics import measure

_NEIGHBOURS = 10
_POSITION_WEIGHT = 3  # against features, when looking for neighbours
_LEAST_SPREAD = 3  # of a colour axis, so that the noise of a grey photo's chroma is not magnified
_TEXTURE_WEIGHT = 0.6
_SURROUND_WEIGHT = 0.5
_NEAR_BORDER = 25  # per cent of the border, nearest the strokes, that the object may reach


class NodeGraph:
    """Everything about the nodes that does not depend on the strokes."""

    def __init__(self, regions: Array, sharp: Array, smooth: Array) -> None:
        self.regions, self.outlines = regions, Runs.from_dense(regions)
        self.stats = stats = measure(regions, sharp, smooth)
        self.count = len(stats.area)
        self.side = float(np.sqrt(regions.size))
        self.position = stats.centre / self.side
        self.touching = Adjacency(self.count, stats.first, stats.second)
        self.potts = Potts(stats.first, stats.second, stats.potts / self.side)
        self.surround = self.touching.averaging(stats.length)
        self.features = self._features()
        self.points = np.hstack([self.features, _POSITION_WEIGHT * self.position])

    def _features(self) -> Array:
        """(nodes, D): colour, texture, and both again over the touching nodes."""
        colour = self.stats.colour - self.stats.colour.mean(axis=0)
        colour /= np.maximum(colour.std(axis=0), _LEAST_SPREAD)
        texture = np.log(self.stats.texture.mean(axis=1) + 0.3)
        texture = _TEXTURE_WEIGHT * (texture - texture.mean()) / max(texture.std(), 0.3)
        own = np.column_stack([colour, texture]).astype(np.float32)
        return np.hstack([own, _SURROUND_WEIGHT * (self.surround @ own)])

    @cached_property
    def contrast(self) -> Array:
        """The feature distance between each pair of touching nodes, over its mean."""
        difference = self.features[self.stats.first] - self.features[self.stats.second]
        distance = np.sqrt(np.einsum("md,md->m", difference, difference))
        return distance / max(distance.sum() / max(len(distance), 1), 0.1)

    @cached_property
    def alike(self) -> tuple[Adjacency, Array]:
        """Pairs that are near in features and position, and their weights by area."""
        first, second = nearest_pairs(np.ascontiguousarray(self.points.T, np.float32), _NEIGHBOURS)
        area = self.stats.area / self.stats.area.mean()
        weights = np.sqrt(area[first] * area[second]) / (2 * _NEIGHBOURS)
        return Adjacency(self.count, first, second), weights

    @cached_property
    def affinity(self) -> csr_array:
        """W. Mutual neighbours stand as two entries, which SciPy sums wherever it uses them."""
        pairs, weights = self.alike
        return pairs.matrix(weights)

    def grown(self, chosen: Array) -> Array:
        """The `chosen` nodes and all that touch them."""
        return chosen | (self.surround @ chosen.astype(np.float32) > 0)

    def attached(self, chosen: Array, anchors: Array) -> Array:
        """The `chosen` nodes that reach an anchor through chosen nodes."""
        first, second = self.stats.first, self.stats.second
        passable = chosen | anchors
        inner = passable[first] & passable[second]
        part = connected_parts(self.count, first[inner], second[inner])
        return chosen & (np.bincount(part, anchors) > 0)[part]

    def stroked_parts(self, labels: Array, stroked: Array) -> Array:
        """`labels` with 0 on the parts of label i + 1 that reach no node of `stroked[i]`."""
        kept = np.zeros_like(labels)
        for label, anchors in enumerate(stroked, start=1):
            kept[self.attached(labels == label, anchors)] = label
        return kept

    def far_border(self, distance: Array) -> Array:
        """The border nodes that stand in for a background stroke, by `distance` from the object."""
        rim = self.stats.rim > 0
        return rim & (distance >= np.percentile(distance[rim], _NEAR_BORDER))
