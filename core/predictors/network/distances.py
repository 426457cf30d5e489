"""How far every node is from a set of stroked nodes: along paths, in space and in looks."""

import numpy as np

from ...arrays import Array
from ...graph.neighbours import squared_distances
from ...kernel import kernel

_BANDWIDTHS = (np.float32(0.08), np.float32(0.8))  # squared feature distances: a shade, a hue
_NEARNESS = np.float32(25)  # of squared position against squared features


@kernel
def likeness(features: Array, position: Array, sources: Array, mass: Array) -> tuple[Array, Array]:
    """Compare (D, n) features and (2, n) positions with those of the sources.

    Returns five rows: the least squared distance in space, in features and in both, and the
    sources' density in features at two bandwidths. Then each node's nearest source in space.
    """
    count = features.shape[1]
    rows = np.zeros((5, count), np.float32)
    rows[:3] = np.inf
    space, looks, both, narrow, wide = rows[0], rows[1], rows[2], rows[3], rows[4]
    nearest = np.zeros(count, np.int32)
    unlike, apart = np.empty(count, np.float32), np.empty(count, np.float32)
    for index, source in enumerate(sources):
        squared_distances(features, features[:, source], unlike)
        squared_distances(position, position[:, source], apart)
        for i in range(count):
            nearest[i] = source if apart[i] < space[i] else nearest[i]
            space[i] = apart[i] if apart[i] < space[i] else space[i]
        for i in range(count):
            joint = unlike[i] + _NEARNESS * apart[i]
            looks[i] = unlike[i] if unlike[i] < looks[i] else looks[i]
            both[i] = joint if joint < both[i] else both[i]
        weight = mass[index]
        for i in range(count):
            close = _BANDWIDTHS[0] / (_BANDWIDTHS[0] + unlike[i])
            loose = _BANDWIDTHS[1] / (_BANDWIDTHS[1] + unlike[i])
            narrow[i] += weight * close * close
            wide[i] += weight * loose * loose * loose
    return rows, nearest


@kernel
def look_alikes(features: Array, wanted: int) -> Array:
    """Each node's cluster after a few rounds of k-means on (D, n) features."""
    dimensions, count = features.shape
    cluster = np.zeros(count, np.int32)
    centres = np.ascontiguousarray(features[:, :: max(count // wanted, 1)][:, :wanted].T)
    distance = np.empty(count, np.float32)
    for _ in range(4):
        least = np.full(count, np.inf, np.float32)
        for index in range(len(centres)):
            squared_distances(features, centres[index], distance)
            for i in range(count):
                cluster[i] = index if distance[i] < least[i] else cluster[i]
                least[i] = distance[i] if distance[i] < least[i] else least[i]
        members = np.zeros(len(centres), np.float32)
        for i in range(count):
            members[cluster[i]] += 1
            for d in range(dimensions):
                centre = centres[cluster[i], d]
                centres[cluster[i], d] = centre + (features[d, i] - centre) / members[cluster[i]]
    return cluster
