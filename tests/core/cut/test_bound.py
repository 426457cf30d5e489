"""Brute force on tiny graphs, against the formulas written out on dense matrices."""

from itertools import pairwise, product

import numpy as np
import pytest
from scipy.sparse import csr_array

from scribblecut.core.cut.bound import Labelling, bound, descend, energy
from scribblecut.core.graph.potts import Potts, minimise_potts
from scribblecut.core.graph.seeds import FREE
from scribblecut.core.graph.signed import link


def problem(seed, nodes, labels):
    rng = np.random.default_rng(seed)
    upper = np.triu(rng.random((nodes, nodes)) * (rng.random((nodes, nodes)) < 0.6), 1)
    soft, beta, beta_ant = rng.dirichlet([0.3] * labels, nodes), *rng.uniform(0, 3, 2)
    same = soft @ soft.T
    dense = upper + upper.T + beta * same - beta_ant * (1 - same)
    first, second = np.nonzero(upper)
    potts = Potts(first, second, 0.2 * rng.random(len(first)) / nodes)
    return link(csr_array(upper + upper.T), soft, beta, beta_ant), dense, potts, rng


def labellings(nodes, labels):
    return np.array(list(product(range(labels), repeat=nodes)))


def sncut(dense, degree, x):
    parts = [(x == label).astype(float) for label in np.unique(x)]
    return sum(s @ (np.diag(degree) - dense) @ s / (s @ degree) for s in parts)


@pytest.mark.parametrize(("nodes", "labels"), [(9, 2), (6, 3)])
@pytest.mark.parametrize("seed", range(5))
def test_the_bound_lies_above_the_energy_and_touches_it(seed, nodes, labels):
    graph, dense, potts, rng = problem(seed, nodes, labels)
    every = np.array([x for x in labellings(nodes, labels) if len(set(x)) == labels])
    current = rng.integers(len(every))
    state = Labelling.of(graph, every[current], labels)
    energies = np.array([sncut(dense, graph.degree, x) for x in every])
    # With K = Ŵ + D̄ the constant is 2 for each label.
    bounds = 2 * labels + bound(graph, state, 1)[np.arange(nodes), every].sum(axis=1)
    assert (bounds >= energies - 1e-9).all()
    assert bounds[current] == pytest.approx(energies[current])
    assert energy(state, potts) == pytest.approx(energies[current] + potts.energy(state.labels))


@pytest.mark.parametrize("labels", [2, 4])
def test_the_energy_never_rises_and_seeds_hold(labels):
    moves = 0
    for seed in range(15):
        graph, dense, potts, rng = problem(seed, 30, labels)
        start, seeds = rng.integers(labels, size=30), np.full(30, FREE)
        start[:labels] = seeds[:labels] = range(labels)
        steps = list(descend(graph, potts, start, seeds))
        energies = [sncut(dense, graph.degree, x) + potts.energy(x) for x in steps]
        assert all(later < earlier for earlier, later in pairwise(energies))
        assert all(np.array_equal(x[:labels], seeds[:labels]) for x in steps)
        moves += len(steps) - 1
    assert moves >= 15


@pytest.mark.parametrize("labels", [2, 3])
@pytest.mark.parametrize("seed", range(10))
def test_cuts_reach_the_best_labelling_within_their_moves(seed, labels):
    *_, potts, rng = problem(seed, 7, labels)
    potts, costs = potts.scaled(20), rng.normal(0, 0.5, (7, labels))
    seeds = np.array([0, 1, *[FREE] * 5])
    found = np.maximum(seeds, 0)
    for _ in range(5):
        found = minimise_potts(costs, potts, found, seeds)

    def total(x):
        return costs[np.arange(7), x].sum() + potts.energy(x)

    rivals = [x for x in labellings(7, labels) if x[0] == 0 and x[1] == 1]
    if labels > 2:
        rivals = [x for x in rivals if len(set(x[x != found])) <= 1]
    assert total(found) == pytest.approx(min(map(total, rivals)))
