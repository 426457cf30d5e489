"""Distances in space and in appearance from every node to a set of seeds, and k-means."""

import numpy as np

from ...arrays import Floats, Int32s, Int64s, serial_matmul
from ...graph.neighbours import squared_distances
from ...kernel import kernel

_SHADE, _HUE = np.float32(0.08), np.float32(0.8)  # bandwidths, as squared feature distances
_NEARNESS = np.float32(25)  # the weight of squared distance in space against that in features
_ROUNDS = 4  # of k-means


def seed_distances(
    features: Floats, position: Floats, sources: Int64s, mass: Floats
) -> tuple[Floats, Int32s]:
    """Compare each node's (D, n) `features` and (2, n) `position` with those of the `sources`.

    Returns a (5, n) array and each node's nearest source in space. The five rows are the least
    squared distance to a source in space, in features and in both, and the sources' kernel density
    in features, weighted by `mass`, at the two bandwidths.
    """
    count = features.shape[1]
    rows, nearest = np.zeros((7, count), np.float32), np.zeros(count, np.int32)
    rows[:3] = np.inf
    _compare(features, position, sources, mass, nearest, *rows)
    return rows[:5], nearest


@kernel
def _compare(
    features: Floats,
    position: Floats,
    sources: Int64s,
    mass: Floats,
    nearest: Int32s,
    space: Floats,
    looks: Floats,
    both: Floats,
    narrow: Floats,
    wide: Floats,
    unlike: Floats,
    apart: Floats,
) -> None:
    """Fill the results of `seed_distances`. `unlike` and `apart` are scratch."""
    count = len(nearest)
    for index in range(len(sources)):
        source, weight = sources[index], mass[index]
        squared_distances(features, source, unlike)
        squared_distances(position, source, apart)
        for i in range(count):
            nearest[i] = source if apart[i] < space[i] else nearest[i]
            space[i] = apart[i] if apart[i] < space[i] else space[i]
        for i in range(count):
            joint = unlike[i] + _NEARNESS * apart[i]
            looks[i] = unlike[i] if unlike[i] < looks[i] else looks[i]
            both[i] = joint if joint < both[i] else both[i]
        for i in range(count):
            close, loose = _SHADE / (_SHADE + unlike[i]), _HUE / (_HUE + unlike[i])
            narrow[i] += weight * close * close
            wide[i] += weight * loose * loose * loose


def kmeans(features: Floats, wanted: int) -> Int64s:
    """Return each node's cluster, of `wanted`, by a few rounds of k-means on (n, D) `features`."""
    centres = features[:: max(len(features) // wanted, 1)][:wanted].copy()
    for _ in range(_ROUNDS):
        cluster = ((centres**2).sum(axis=1) - serial_matmul(features, 2 * centres.T)).argmin(axis=1)
        members = np.bincount(cluster)
        used = np.flatnonzero(members)
        for axis, values in enumerate(features.T):
            centres[used, axis] = np.bincount(cluster, values)[used] / members[used]
    return cluster
