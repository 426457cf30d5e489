import numpy as np
import pytest
import scipy.linalg
from scipy.sparse import csr_array, diags_array, random_array
from sklearn.cluster import KMeans

from scribblecut.core.cut.spectral import relax, separating_vector, side_membership
from scribblecut.core.cut.ssncut import ssncut_vector, two_means_threshold
from scribblecut.core.graph.elementwise import signed_graph
from scribblecut.core.graph.signed import SignedGraph, link
from scribblecut.core.settings import Settings


def chain(count):
    return diags_array([np.ones(count - 1)] * 2, offsets=(-1, 1), format="csr")


def random_affinity(count, seed):
    upper = random_array((count, count), density=0.05, rng=seed)
    return csr_array(upper + upper.T + 0.1 * chain(count))


def stroked_sides(count):
    sides = np.zeros(count, int)
    sides[:4], sides[-6:] = 1, -1
    return sides


def pair_by_pair(sides, must_link, cannot_link):
    weight = {1: must_link, -1: -cannot_link, 0: 0}
    return np.array([[weight[a * b] for b in sides] for a in sides], float)


def assert_parallel(first, second):
    cosine = first @ second / np.linalg.norm(first) / np.linalg.norm(second)
    assert abs(cosine) == pytest.approx(1, abs=1e-6)


def test_the_low_rank_operator_equals_the_dense_matrix():
    affinity, sides = random_affinity(40, 0), stroked_sides(40)
    graph = link(affinity, side_membership(sides), 3, 7)
    links = pair_by_pair(sides, 3, 7)
    np.testing.assert_allclose(graph @ np.eye(40), affinity.toarray() + links)
    np.testing.assert_allclose(graph.degree, affinity.sum(axis=1) + np.abs(links).sum(axis=1))


@pytest.mark.parametrize("soft", [False, True])
def test_elementwise_links_are_each_scaled_by_their_pairs_affinity(soft):
    rng = np.random.default_rng(0)
    affinity, points = random_affinity(20, 0), rng.normal(size=(20, 3))
    membership = rng.dirichlet((1, 1), 20) if soft else side_membership(stroked_sides(20))
    settings = Settings("sncut", beta=3, beta_ant=7, elementwise=True)
    graph = signed_graph(affinity, membership, points, settings)
    squared = ((points[:, None] - points) ** 2).sum(axis=2)
    links = 3 * membership @ membership.T - 7 * membership @ membership[:, ::-1].T
    expected = affinity.toarray() + np.exp(-squared / squared.mean()) * links
    np.testing.assert_allclose(graph @ np.eye(20), expected, atol=1e-12)
    np.testing.assert_allclose(graph.degree, np.abs(expected).sum(axis=1))


@pytest.mark.parametrize("count", [12, 200])
@pytest.mark.parametrize("weights", [(0, 0), (5, 0), (0, 5), (100, 100)])
@pytest.mark.parametrize("thin", [False, True])
def test_eigenvectors_agree_with_a_dense_solver(count, weights, thin):
    affinity, sides = random_affinity(count, 1), stroked_sides(count)
    graph = link(affinity, side_membership(sides), *weights)
    degree = np.diag(graph.degree)
    laplacian = degree - affinity.toarray() - pair_by_pair(sides, *weights)
    expected = scipy.linalg.eigh(laplacian, degree)[1][:, :2]
    for found, wanted in zip(relax(graph, 2, thin=thin).T, expected.T, strict=True):
        assert_parallel(found, wanted)


def test_a_chain_too_long_for_lanczos_gets_its_known_cosine():
    count = 5000
    vector = relax(SignedGraph.from_sparse(chain(count)), 2)[:, 1]
    assert_parallel(vector, np.cos(np.linspace(0, np.pi, count)))


@pytest.mark.parametrize("seed", range(5))
def test_a_balanced_signed_graph_is_split_exactly(seed):
    camps = np.random.default_rng(seed).choice((-1.0, 1.0), 150)
    weights = diags_array(camps) @ random_affinity(150, seed) @ diags_array(camps)
    signs = np.sign(relax(SignedGraph.from_sparse(weights), 1)[:, 0])
    assert abs(signs @ camps) == 150


@pytest.mark.parametrize("cannot_link", [0, 1e-4, 1e6])
def test_the_useful_eigenvector_is_found_at_any_negative_weight(cannot_link):
    blocks = scipy.linalg.block_diag(*[np.ones((30, 30))] * 2) + 0.01
    sides = stroked_sides(60)
    graph = link(csr_array(blocks), side_membership(sides), 0, cannot_link)
    vector = separating_vector(graph, sides, signed=cannot_link > 0)
    assert vector[:30].min() > vector[30:].max()


@pytest.mark.parametrize(("must_link", "cannot_link"), [(400, 400), (0.01, 0.2)])
def test_ssncut_solves_the_problem_written_with_a_row_per_pair(must_link, cannot_link):
    count = 60
    affinity, sides = random_affinity(count, 2), stroked_sides(count)
    weights, unit = affinity.toarray(), np.eye(count)
    degree = weights.sum(axis=1)
    pairs = [(i, j) for i in range(count) for j in range(i) if sides[i] and sides[j]]
    u = np.array([unit[i] - unit[j] for i, j in pairs if sides[i] == sides[j]])
    v = np.array([unit[i] + unit[j] for i, j in pairs if sides[i] != sides[j]])
    u, v = (rows @ (weights / degree[:, None]) for rows in (u, v))
    penalty = must_link * u.T @ u / len(u) + cannot_link * v.T @ v / len(v)
    above = np.diag(degree) - weights + degree.sum() * penalty
    below = np.diag(degree) - np.outer(degree, degree) / degree.sum()
    allowed = scipy.linalg.null_space([v.T @ v @ np.ones(count)])
    best = scipy.linalg.eigh(allowed.T @ above @ allowed, allowed.T @ below @ allowed)[1][:, 0]
    assert_parallel(ssncut_vector(affinity, sides, must_link, cannot_link), allowed @ best)


def test_two_means_splits_where_scikit_learn_does():
    values = np.random.default_rng(0).exponential(size=200)
    means = KMeans(2, n_init=20, tol=0, random_state=0).fit(values[:, None])
    upper = means.labels_ == means.cluster_centers_.argmax()
    np.testing.assert_array_equal(values > two_means_threshold(values), upper)
