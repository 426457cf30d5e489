"""The graph over an image's superpixels: features, affinities W and Potts weights."""

from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from ..arrays import Bools, Floats, Int32s, Integers, Reals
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
    """The region adjacency graph, with all that does not depend on the strokes.

    Parameters
    ----------
    regions : (h, w) int32 array
        Each pixel's node.
    sharp, smooth : (C, h, w) arrays
        The colours before and after blurring.

    Attributes
    ----------
    outlines : Runs
        `regions`, run-length coded.
    position : (nodes, 2) array
        Centroids, in units of `side`, which is √pixels.
    touching : Adjacency
        The pairs of nodes that share a border.
    surround : sparse (nodes, nodes) array
        Averages over a node's neighbours, by the lengths of their borders.
    features, points : (nodes, D) and (nodes, D + 2) arrays
        Standardised appearance, and the same with position.
    """

    def __init__(self, regions: Int32s, sharp: Floats, smooth: Floats) -> None:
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

    def _features(self) -> Floats:
        """Return (nodes, D) features: colour, texture, and their means over touching nodes."""
        colour = self.stats.colour - self.stats.colour.mean(axis=0)
        colour /= np.maximum(colour.std(axis=0), _LEAST_SPREAD)
        texture = np.log(self.stats.texture.mean(axis=1) + 0.3)
        texture = _TEXTURE_WEIGHT * (texture - texture.mean()) / max(texture.std(), 0.3)
        own = np.column_stack([colour, texture]).astype(np.float32)
        return np.hstack([own, _SURROUND_WEIGHT * (self.surround @ own)])

    @cached_property
    def contrast(self) -> Floats:
        """The feature distance between each pair of touching nodes, over its mean."""
        difference = self.features[self.stats.first] - self.features[self.stats.second]
        distance = np.sqrt(np.einsum("md,md->m", difference, difference))
        return distance / max(distance.sum() / max(len(distance), 1), 0.1)

    @cached_property
    def affinity(self) -> csr_array:
        """The matrix W, which joins each node to its nearest among `points`, weighted by areas.

        Mutual neighbours have two entries, which SciPy sums wherever it uses them.
        """
        first, second = nearest_pairs(self.points, _NEIGHBOURS)
        area = self.stats.area / self.stats.area.mean()
        weights = np.sqrt(area[first] * area[second]) / (2 * _NEIGHBOURS)
        return Adjacency(self.count, first, second).matrix(weights)

    def grown(self, chosen: Bools) -> Bools:
        """Return the `chosen` nodes together with all that touch them."""
        return chosen | (self.surround @ chosen.astype(np.float32) > 0)

    def attached(self, chosen: Bools, anchors: Bools) -> Bools:
        """Return the `chosen` nodes that connect to one of the `anchors` through chosen nodes."""
        first, second = self.stats.first, self.stats.second
        passable = chosen | anchors
        inner = passable[first] & passable[second]
        part = connected_parts(self.count, first[inner], second[inner])
        return chosen & (np.bincount(part, anchors) > 0)[part]

    def stroked_parts(self, labels: Integers, stroked: Bools) -> Integers:
        """Return `labels` with 0 on each connected part that has no stroke of its own label.

        `stroked[i]` marks the nodes under the strokes of label i + 1.
        """
        kept = np.zeros_like(labels)
        for label, anchors in enumerate(stroked, start=1):
            kept[self.attached(labels == label, anchors)] = label
        return kept

    def far_border(self, distance: Reals) -> Bools:
        """Return the nodes on the image's border that stand in for a background stroke.

        They are all but those of least `distance`, which is each node's from the object.
        """
        rim = self.stats.rim > 0
        return rim & (distance >= np.percentile(distance[rim], _NEAR_BORDER))
