import numpy as np
import pytest
from scipy import ndimage
from scipy.sparse.csgraph import dijkstra
from scipy.spatial.distance import cdist
from skimage.data import astronaut
from skimage.graph import RAG

from scribblecut.core.graph.neighbours import nearest_pairs
from scribblecut.core.graph.paths import shortest_paths
from scribblecut.core.graph.views import Views
from scribblecut.core.masks.runs import Runs
from scribblecut.core.settings import K


@pytest.fixture(scope="module")
def view():
    return Views(astronaut()[::3, ::4]).whole


def test_nodes_have_the_areas_centres_and_neighbours_of_their_regions(view):
    graph = view.graph(K.default)
    regions, stats = graph.regions, graph.stats
    assert np.array_equal(stats.area, np.bincount(regions.ravel()))
    centres = ndimage.center_of_mass(np.ones(regions.shape), regions, range(graph.count))
    np.testing.assert_allclose(stats.centre - 0.5, centres)
    pairs = {tuple(sorted(pair)) for pair in RAG(regions, connectivity=1).edges}
    assert set(zip(stats.first, stats.second, strict=True)) == pairs


def test_shares_count_pixels(view):
    graph = view.graph(K.default)
    chosen = np.random.default_rng(0).random(graph.regions.shape) < 0.4
    expected = ndimage.mean(chosen, graph.regions, range(graph.count))
    np.testing.assert_allclose(view.share(graph, Runs.from_dense(chosen)), expected)


def test_k_changes_the_regions_all_along_its_slider():
    view = Views(astronaut()).whole
    counts = np.array([view.graph(k).count for k in np.geomspace(K.low, K.high, 6)])
    assert (counts[1:] < 0.8 * counts[:-1]).all()


def test_a_flat_image_has_compact_nodes():
    regions = Views(np.zeros((300, 400), np.uint8)).whole.graph(K.default).regions
    longest = [
        max(side.stop - side.start for side in box) for box in ndimage.find_objects(regions + 1)
    ]
    assert max(longest) <= 32


def test_nearest_neighbours_are_the_nearest_others_even_among_equal_points():
    points = np.random.default_rng(0).integers(0, 3, (203, 3))
    first, second = nearest_pairs(points, 6)
    distances = cdist(points, points) + np.diag(np.full(len(points), np.inf))
    assert np.array_equal(distances[first, second].reshape(-1, 6), np.sort(distances)[:, :6])


def test_shortest_paths_are_scipys(view):
    graph = view.graph(K.default)
    costs = graph.touching.matrix((graph.contrast + 0.1).astype(np.float32))
    sources = np.array([3, 100, 200], np.int32)
    distance, _ = shortest_paths(graph.touching, costs.data, sources)
    np.testing.assert_allclose(distance, dijkstra(costs, indices=sources, min_only=True), rtol=1e-4)
