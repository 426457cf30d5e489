"""SNCut&MRF, minimised through a sequence of linear upper bounds."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from ..arrays import Doubles, Integers
from ..graph.potts import Potts, minimise_potts
from ..graph.signed import SignedGraph

# δ = 1 always gives a true bound but barely moves, so bolder shifts are tried first.
_SHIFTS = (0.0, 0.25, 1.0)


class Labelling(NamedTuple):
    """Labels 0 to L − 1, with the products that the energy and its bound share."""

    labels: Integers
    indicators: Doubles  # s, (nodes, L)
    pull: Doubles  # Ŵs
    volume: Doubles  # d̄ᵀs
    association: Doubles  # sᵀŴs

    @classmethod
    def of(cls, graph: SignedGraph, labels: Integers, count: int) -> "Labelling":
        indicators = np.eye(count).take(labels, axis=0)
        pull = graph @ indicators
        association = np.einsum("nk,nk->k", indicators, pull)
        return cls(labels, indicators, pull, graph.degree @ indicators, association)


def energy(state: Labelling, potts: Potts) -> float:
    """Return E(x) = Σ_k x_kᵀ(D̄ − Ŵ)x_k / x_kᵀD̄x_k + potts(x), or infinity if a label is empty."""
    if not state.volume.all():
        return np.inf
    return float((1 - state.association / state.volume).sum()) + potts.energy(state.labels)


def bound(graph: SignedGraph, state: Labelling, shift: float) -> Doubles:
    """Return the (nodes, L) costs a_k = d̄·(sᵀKs)/v² − 2Ks/v, with K = Ŵ + δD̄."""
    degree = graph.degree[:, None]
    pull = state.pull + shift * degree * state.indicators
    association = state.association + shift * state.volume
    return degree * (association / state.volume**2) - pull * (2 / state.volume)


def descend(
    graph: SignedGraph, potts: Potts, start: Integers, seeds: Integers
) -> Iterator[Integers]:
    """Yield labellings of strictly falling energy, beginning with `start`.

    `start` uses every label from 0 up and agrees with `seeds`. `potts` includes γ.
    """
    count = int(start.max()) + 1
    state = Labelling.of(graph, start, count)
    lowest = energy(state, potts)
    yield start
    shifts = list(_SHIFTS)
    while shifts and np.isfinite(lowest):
        labels = minimise_potts(bound(graph, state, shifts[0]), potts, state.labels, seeds)
        if np.array_equal(labels, state.labels):
            return
        candidate = Labelling.of(graph, labels, count)
        if (reached := energy(candidate, potts)) < lowest:
            state, lowest = candidate, reached
            yield labels
        else:
            shifts.pop(0)


def minimise(
    graph: SignedGraph,
    potts: Potts,
    start: Integers,
    seeds: Integers,
    steps: int,
    settled: float = 0,
) -> Integers:
    """Return the labelling after at most `steps` steps of `descend`.

    It stops early once a step changes fewer nodes than the share `settled` of those not labelled 0.
    """
    labels = start
    for lower in islice(descend(graph, potts, start, seeds), 1, steps + 1):
        moved, labels = np.count_nonzero(lower != labels), lower
        if moved < settled * np.count_nonzero(labels):
            break
    return labels
