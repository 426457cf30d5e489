"""Deciding which candidates are objects, by SNCut&MRF on a signed graph of them."""

import numpy as np
from scipy.sparse import csr_array, eye_array
from scipy.special import softmax

from ..arrays import Bools, Doubles, Floats, Int64s, Integers
from ..cut.bound import minimise
from ..graph.potts import Potts
from ..graph.seeds import FREE
from ..graph.signed import link, predicted_membership
from .looks import squared_distances

_NEIGHBOURS = 10
_DECAY = 2  # how fast an affinity falls with the squared distance between two masks' looks
_LINKS, _SMOOTHNESS, _STEPS = 1.0, 1.0, 10  # the solver's β and γ, and its most steps


def decide(points: Floats, odds: Doubles, overlapping: Bools, known: Int64s) -> Integers:
    """Return a label for each of n candidates: 0 for none, or 1 + a column of their `odds`.

    The nodes are the `points` of the candidates and then those of the examples, whose `known`
    labels are hard must-links and cannot-links. The odds are predicted links. Each node has
    affinities to the nodes most like it, except where the (n, n) `overlapping` is true: those are
    like it only because they share its pixels.
    """
    count, labels = len(odds), odds.shape[1] + 1
    predicted = softmax(np.column_stack([np.zeros(count), odds]), axis=1)
    probability = np.vstack([predicted, np.eye(labels)[known]])
    start = probability.argmax(axis=1)
    if len(np.unique(start)) < labels:  # the cut needs a node of each label
        return start[:count]
    distances = squared_distances(points[:count], points)
    distances[:, :count][overlapping] = np.inf
    wanted = min(_NEIGHBOURS, len(points) - 1)
    first = np.arange(count, dtype=np.int32).repeat(wanted)
    second = np.argpartition(distances, wanted, axis=1)[:, :wanted].astype(np.int32).ravel()
    weights = np.exp(-_DECAY * distances[first, second].astype(np.float64))
    first, second, weights = (column[weights > 0] for column in (first, second, weights))
    one_way = csr_array((weights, (first, second)), shape=(len(points), len(points)))
    affinity = (one_way + one_way.T) / 2 + eye_array(len(points))
    graph = link(affinity, predicted_membership(affinity, probability), _LINKS, _LINKS)
    potts = Potts(first, second, weights * _SMOOTHNESS / affinity.sum())
    return minimise(graph, potts, start, np.append(np.full(count, FREE), known), _STEPS)[:count]
