"""The methods that the paper compares, on the graph of superpixels."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array
from scipy.spatial import KDTree

from ..arrays import Doubles, Integers
from ..graph.adjacency import Adjacency
from ..graph.elementwise import signed_graph
from ..graph.neighbours import nearest_pairs
from ..graph.nodes import NodeGraph
from ..graph.seeds import FREE
from ..graph.signed import SignedGraph
from ..settings import Settings
from .bound import minimise
from .spectral import (
    each_against_the_rest,
    midway,
    most_agreeing,
    relax,
    separating_vector,
    side_membership,
)
from .ssncut import ssncut_vector, two_means_threshold

# These are the best of small grid searches on the 76 photos of docs/methods/solver.md.
_ALIKE_WEIGHT = 0.3  # the weight of nearest-neighbour affinities, against those of touching nodes
_CONTRAST_DECAY = 2
_LEAST_AFFINITY = 0.003  # between touching nodes, which keeps the graph connected
_COLOUR_NEIGHBOURS = 10
_POSITION_WEIGHT = 8  # the weight of position against features, in a node's distance to a stroke

_STEPS = 30  # the most steps of the bound, which usually settles within ten


def cut(graph: NodeGraph, seeds: Integers, settings: Settings) -> Integers:
    """Return a label for each node, by any method but the default.

    `seeds` holds FREE or a label from 0, the background. Each of two or more labels owns a node.
    """
    if (seeds != FREE).all():
        return seeds.copy()
    labels = _METHODS[settings.method](graph, seeds, settings)
    if settings.everywhere:
        return labels
    return graph.stroked_parts(labels, seeds == np.arange(1, seeds.max() + 1)[:, None])


def _ncut(graph: NodeGraph, seeds: Integers, settings: Settings) -> Integers:
    """Cut by unsupervised NCut. The strokes only choose the eigenvector and its threshold."""
    vectors = relax(SignedGraph.from_sparse(_affinity(graph)), int(seeds.max()) + 1, thin=True)

    def margin(sides: Integers) -> Doubles:
        vector = most_agreeing(vectors, sides)
        return vector - midway(vector, sides)

    return each_against_the_rest(seeds, margin)


def _ml_ncut(graph: NodeGraph, seeds: Integers, settings: Settings) -> Integers:
    return _sncut(graph, seeds, replace(settings, beta_ant=0))


def _cl_ncut(graph: NodeGraph, seeds: Integers, settings: Settings) -> Integers:
    return _sncut(graph, seeds, replace(settings, beta=0, beta_ant=settings.cannot_link_weight))


def _sncut(graph: NodeGraph, seeds: Integers, settings: Settings) -> Integers:
    affinity = _affinity(graph)

    def margin(sides: Integers) -> Doubles:
        signed = signed_graph(affinity, side_membership(sides), graph.points, settings)
        negative = settings.cannot_link_weight > 0
        # Elementwise links are a dense block, which is slow to factorise.
        vector = separating_vector(signed, sides, signed=negative, thin=not settings.elementwise)
        return vector - midway(vector, sides)

    return each_against_the_rest(seeds, margin)


def _ssncut(graph: NodeGraph, seeds: Integers, settings: Settings) -> Integers:
    affinity = _affinity(graph)
    weights = settings.must_link_weight, settings.cannot_link_weight

    def margin(sides: Integers) -> Doubles:
        vector = most_agreeing(ssncut_vector(affinity, sides, *weights)[:, None], sides)
        return vector - two_means_threshold(vector)

    return each_against_the_rest(seeds, margin)


def _sncut_mrf_plain(graph: NodeGraph, seeds: Integers, settings: Settings) -> Integers:
    membership = (seeds[:, None] == np.arange(seeds.max() + 1)).astype(float)
    signed = signed_graph(_affinity(graph), membership, graph.points, settings)
    start = _sncut(graph, seeds, settings)
    return minimise(signed, graph.potts.scaled(settings.potts_weight), start, seeds, _STEPS)


def _kernel_cut(graph: NodeGraph, seeds: Integers, settings: Settings) -> Integers:
    """Cut by unsigned NCut on nearest neighbours in colour, from each node's nearest stroke."""
    unsigned = SignedGraph.from_sparse(_colour_affinity(graph))
    points = np.hstack([graph.features, _POSITION_WEIGHT * graph.position])
    marked = seeds != FREE
    start = np.where(marked, seeds, seeds[marked][KDTree(points[marked]).query(points)[1]])
    return minimise(unsigned, graph.potts.scaled(settings.potts_weight), start, seeds, _STEPS)


def _affinity(graph: NodeGraph) -> csr_array:
    """Return the methods' shared W: nearest neighbours, plus touching nodes by border length."""
    border = np.sqrt(graph.stats.length / graph.stats.length.mean())
    similarity = np.exp(-_CONTRAST_DECAY * graph.contrast**2) + _LEAST_AFFINITY
    return _ALIKE_WEIGHT * graph.affinity + graph.touching.matrix(border * similarity)


def _colour_affinity(graph: NodeGraph) -> csr_array:
    """Return Kernel Cut's W: nearest neighbours in colour, weighted by area like pixels."""
    colour, area = graph.stats.colour, graph.stats.area
    first, second = nearest_pairs(colour / np.maximum(colour.std(axis=0), 1), _COLOUR_NEIGHBOURS)
    return Adjacency(graph.count, first, second).matrix(np.sqrt(area[first] * area[second]))


_METHODS: dict[str, Callable[[NodeGraph, Integers, Settings], Integers]] = {
    "sncut-mrf-plain": _sncut_mrf_plain,
    "kernel-cut": _kernel_cut,
    "ssncut": _ssncut,
    "sncut": _sncut,
    "cl-ncut": _cl_ncut,
    "ml-ncut": _ml_ncut,
    "ncut": _ncut,
}
