import itertools
import tracemalloc

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.datasets import load_wine, make_blobs, make_circles, make_moons
from sklearn.metrics import adjusted_rand_score

from scribblecut.core import InputError, cluster
from scribblecut.core.tables.graph import row_graph


def few_labels(truth, each):
    labels = np.full(len(truth), -1)
    for label in set(truth):
        labels[np.flatnonzero(truth == label)[:each]] = label
    return labels


def random_pairs(truth, count):
    pairs = np.random.default_rng(0).integers(len(truth), size=(count, 2))
    same = truth[pairs[:, 0]] == truth[pairs[:, 1]]
    return pairs[same], pairs[~same]


def keeps(labels, must, cannot):
    return all(labels[a] == labels[b] for a, b in must) and all(
        labels[a] != labels[b] for a, b in cannot
    )


@pytest.mark.parametrize(
    "table",
    [
        make_moons(400, noise=0.05, random_state=0),
        make_circles(400, noise=0.03, factor=0.4, random_state=0),
        make_blobs(500, 4, centers=6, cluster_std=0.5, random_state=0),
    ],
)
def test_clear_clusters_are_found_from_labels_pairs_or_nothing(table):
    features, truth = table
    count = truth.max() + 1
    assert (cluster(features, labels=few_labels(truth, 1)) == truth).all()
    assert adjusted_rand_score(truth, cluster(features, *random_pairs(truth, 30), count)) == 1
    assert adjusted_rand_score(truth, cluster(features, n_clusters=count)) == 1


@pytest.mark.parametrize("axis", [0, 1])
def test_pairs_decide_how_four_clumps_are_grouped(axis):
    corners = np.array(list(itertools.product((0, 1), repeat=2))).repeat(50, axis=0)
    features = corners + np.random.default_rng(0).normal(0, 0.05, corners.shape)
    must = [[(0, 50), (100, 150)], [(0, 100), (50, 150)]][axis]
    assert (cluster(features, must_link=must, cannot_link=[(0, 150)]) == corners[:, axis]).all()


def test_real_measurements_are_classed_whatever_their_units():
    features, truth = load_wine(return_X_y=True)
    labels = few_labels(truth, 5)
    found = cluster(features, labels=labels)
    assert np.mean(found == truth) > 0.9
    assert (cluster(features * 2.0 ** np.arange(-60, 70, 10), labels=labels) == found).all()


def test_duplicates_and_outliers_do_not_capture_a_cluster():
    features, truth = make_blobs(300, centers=[(0, 0), (6, 6)], random_state=0)
    odd = np.vstack([features, features[[7] * 100], [(30, 30), (30.1, 30)]])
    assert adjusted_rand_score(truth, cluster(odd)[:300]) == 1


def test_a_clump_without_labels_joins_the_nearest_class_or_becomes_a_new_one():
    features, truth = make_blobs(300, centers=[(0, 0), (20, 20), (35, 35)], random_state=0)
    labels = np.array([5, 0, -1, -1])[few_labels(truth, 2)]
    assert (cluster(features, labels=labels) == np.array([5, 0, 0])[truth]).all()
    assert (cluster(features, labels=labels, n_clusters=3) == np.array([5, 0, 1])[truth]).all()


def test_labels_follow_long_thin_arms():
    truth = np.arange(8000) % 2
    turn = np.random.default_rng(0).uniform(2, 20, len(truth))
    arms = turn * np.exp(1j * (turn + np.pi * truth))
    found = cluster(np.column_stack([arms.real, arms.imag]), labels=few_labels(truth, 1))
    assert np.mean(found == truth) > 0.99


@pytest.mark.parametrize("columns", [10, 40])
def test_a_large_table_needs_few_labels_and_no_dense_matrix(columns):
    rows = 6000
    truth = np.arange(rows) % 2
    shift = 4.5 / np.sqrt(columns)
    features = np.random.default_rng(0).normal(shift * truth[:, None], 1, (rows, columns))
    tracemalloc.start()
    found = cluster(features, labels=few_labels(truth, 3))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert np.mean(found == truth) > 0.95
    assert peak < rows * rows


@pytest.mark.parametrize("count", [2, 3, 5])
def test_pairs_are_kept_even_when_the_features_say_nothing(count):
    rng = np.random.default_rng(count)
    must, cannot = random_pairs(rng.integers(count, size=200), 500)
    features = rng.normal(size=(200, 3))
    found = cluster(features, must, cannot, count)
    assert keeps(found, must, cannot)
    assert (found == cluster(features, must, cannot, count)).all()


@pytest.mark.parametrize("seed", range(40))
def test_constraints_are_refused_exactly_when_brute_force_finds_no_labelling(seed):
    rng = np.random.default_rng(seed)
    rows, count = 6, 2 + seed % 2
    pairs = rng.permutation(list(itertools.combinations(range(rows), 2)))
    must, cannot = pairs[:1], pairs[1 : 4 * count - 3]
    features = rng.integers(3, size=(rows, 1 + seed % 3))
    if any(keeps(each, must, cannot) for each in itertools.product(range(count), repeat=rows)):
        assert keeps(cluster(features, must, cannot, count), must, cannot)
    else:
        with pytest.raises(InputError, match="contradictory"):
            cluster(features, must, cannot, count)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"must_link": [(1, 4), (4, 7)], "cannot_link": [(7, 1)]}, r"\(1, 7\).*rows 1, 4, 7$"),
        ({"cannot_link": [(3, 3)]}, r"\(3, 3\)"),
        ({"cannot_link": [(0, 9), (2, 5), (5, 8), (8, 2)]}, "rows 2, [58], [58] form a ring"),
        (
            {"cannot_link": [(0, 1), *itertools.combinations((1, 3, 5, 7), 2)], "n_clusters": 3},
            "rows 1, 3, 5, 7 with 3",
        ),
        ({"must_link": [(0, 10)]}, r"0 to 9, not \(0, 10\)"),
        ({"must_link": [(0, -1)]}, "0 to 9"),
        ({"must_link": [(0, 1), (2,)]}, "pairs"),
        ({"cannot_link": [0, 1]}, "pairs"),
        ({"cannot_link": 3}, "pairs"),
        ({"labels": [0, 1]}, "10 whole numbers"),
        ({"labels": ["a"] * 10}, "whole numbers"),
        ({"labels": range(10), "n_clusters": 3}, "from 10 to 10"),
        ({"labels": [0, 1] * 5, "must_link": [(0, 2)]}, "not both"),
        ({"n_clusters": 2.5}, "whole number"),
        ({"features": [[0.0], [np.nan]]}, "row 1 has nan"),
        ({"features": [1, 2, 3]}, "shape"),
    ],
)
def test_faults_are_named(arguments, message):
    with pytest.raises(InputError, match=message):
        cluster(**{"features": np.arange(10)[:, None], **arguments})


def test_tiny_and_constant_tables_keep_their_labels():
    assert cluster([[1.0]]).tolist() == [0]
    assert cluster([[1.0], [2.0]]).tolist() == [0, 1]
    assert cluster([[0.0], [0.1], [5.0], [5.1]], labels=[7, -1, -1, 3]).tolist() == [7, 7, 3, 3]
    assert cluster(np.ones((4, 2)), labels=[1, 0, 1, -1]).tolist() == [1, 0, 1, 1]
    assert cluster(np.ones((2, 2)), cannot_link={(0, 1)}).tolist() == [0, 1]


@pytest.mark.parametrize("sizes", list(itertools.product((1, 2, 3, 5, 12), repeat=2)))
def test_the_smallest_clumps_are_told_apart(sizes):
    truth = np.repeat([0, 1], sizes)
    features = np.random.default_rng(sizes).normal(20 * truth[:, None], 1, (len(truth), 2))
    assert (cluster(features, labels=few_labels(truth, 1)) == truth).all()


@pytest.mark.parametrize("shape", [(100, 2), (3000, 2), (3000, 8)])
def test_a_lone_labelled_outlier_takes_at_most_the_fringe_of_the_crowd(shape):
    features, labels = np.random.default_rng(0).normal(size=shape), np.full(shape[0], -1)
    features[0], labels[:3] = 20, (1, 0, 0)
    assert cluster(features, labels=labels).mean() < 0.05


def test_a_large_wide_table_finds_the_neighbours_that_brute_force_does():
    features = np.random.default_rng(0).normal(size=(3201, 14))
    graph = row_graph(features)
    standard = features / features.std(axis=0)
    nearest = cdist(standard, standard, "cityblock").argpartition(1, axis=1)[:, 1]
    assert np.mean(graph.affinity[graph.node_of_row, graph.node_of_row[nearest]] > 0) > 0.98
    assert not graph.affinity.diagonal().any()
