"""The functions that have numba kernels, each beside the nearest library call, on one photo.

    python -m tests.benchmarks.kernels

`tests.benchmarks.first_start --kernels` gives what each costs to compile.
"""

import time
import timeit
from functools import partial

import numpy as np
from PIL import Image
from scipy import ndimage
from scipy.sparse import csgraph, csr_array
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist
from skimage import color, data, registration, segmentation
from threadpoolctl import threadpool_limits

from scribblecut.core import egbis
from scribblecut.core.graph.adjacency import distinct_pairs
from scribblecut.core.graph.neighbours import nearest_pairs
from scribblecut.core.graph.paths import shortest_paths
from scribblecut.core.graph.potts import Potts, min_cut, minimise_potts
from scribblecut.core.graph.seeds import FREE
from scribblecut.core.graph.statistics import measure
from scribblecut.core.graph.views import Views
from scribblecut.core.image.blur import blur
from scribblecut.core.image.colour import ColourSpace
from scribblecut.core.image.pyramid import Pyramid
from scribblecut.core.masks.raster import cover
from scribblecut.core.masks.runs import Runs
from scribblecut.core.masks.stroke import Stroke
from scribblecut.core.masks.union_find import connected_parts
from scribblecut.core.predictors.network.distances import seed_distances
from scribblecut.core.predictors.network.layers import _affine
from scribblecut.core.predictors.network.mixers import Mixer, mix
from scribblecut.core.refine.band import list_band, near_boundaries
from scribblecut.core.track.motion.flow import optical_flow, warped


def on_pixels(photo):
    """Each yields a name, our call, the library's name and its call."""
    planes = ColourSpace(photo)(photo)
    grey, moved = planes[:1, :200, :200].copy(), planes[:1, 2:202, 3:203].copy()
    flow, shape = optical_flow(grey, moved, np.zeros(2)), photo.shape[:2]
    stroke = Stroke(1, 8, tuple((100.0 + 4 * n, 100.0 + n) for n in range(100)))
    mask = (painted := cover(stroke, shape)).dense(bool)
    path = np.ones(shape, bool)
    path[*np.int64(stroke.points).T[::-1]] = False
    yield (
        "halving",
        lambda: Pyramid(photo).level(1),
        "Pillow",
        lambda: np.asarray(Image.fromarray(photo).reduce(2)),
    )
    yield "CIELAB", partial(ColourSpace(photo), photo), "rgb2lab", partial(color.rgb2lab, photo)
    yield (
        "blur",
        partial(blur, planes, 1),
        "gaussian_filter",
        partial(ndimage.gaussian_filter, planes, (0, 1, 1)),
    )
    yield (
        "EGBIS",
        partial(egbis, photo),
        "felzenszwalb",
        partial(segmentation.felzenszwalb, photo, 100),
    )
    yield (
        "brush",
        partial(cover.__wrapped__, stroke, shape),
        "distance_transform_edt",
        partial(ndimage.distance_transform_edt, path[painted.box.slices]),
    )
    yield (
        "band",
        lambda: list_band(painted, near_boundaries(painted, 4), 4),
        "distance_transform_cdt",
        lambda: [ndimage.distance_transform_cdt(m[painted.box.slices]) for m in (mask, ~mask)],
    )
    yield (
        "sampling",
        partial(warped, grey, flow),
        "map_coordinates",
        lambda: ndimage.map_coordinates(grey[0], np.indices(flow.shape[1:]) + flow, order=1),
    )
    yield (
        "optical flow",
        partial(optical_flow, grey, moved, np.zeros(2)),
        "optical_flow_ilk",
        partial(registration.optical_flow_ilk, grey[0], moved[0]),
    )


def on_nodes(photo):
    view, planes, rng = Views(photo).whole, ColourSpace(photo)(photo), np.random.default_rng(0)
    graph = view.graph(100)
    count, a, b, flat = graph.count, graph.stats.first, graph.stats.second, graph.regions.ravel()
    costs, seeds = graph.touching.matrix(np.float32(graph.contrast + 0.1)), np.arange(0, count, 30)
    points, state = np.float32(graph.points.T.copy()), rng.random((count, 32), np.float32)
    bias, mask = state[0].copy(), Runs.from_dense(ndimage.uniform_filter(planes[0], 50) > 50)
    unary, free = np.outer(50 - planes[0], [0, 0.3]), np.full(flat.size, FREE)
    grid = Potts.on_grid(np.ones_like(planes[0, 1:]), np.ones_like(planes[0, :, 1:]))
    affinity, stroked = graph.affinity.astype(np.float32), points[:, seeds].T
    yield (
        "region sums",
        partial(measure, graph.regions, planes, planes),
        "bincount, 11 sums and no borders",
        lambda: [np.bincount(flat, planes[n % 3].ravel()) for n in range(11)],
    )
    yield (
        "distinct pairs",
        partial(distinct_pairs, a, b, count),
        "unique",
        lambda: np.unique(a * count + b, return_inverse=True),
    )
    yield (
        "components",
        partial(connected_parts, count, a, b),
        "connected_components",
        lambda: csgraph.connected_components(
            csr_array((np.ones(len(a)), (a, b)), (count, count)), False
        ),
    )
    yield (
        "node coverage",
        partial(view.share, graph, mask),
        "bincount",
        lambda: np.bincount(flat, mask.dense(bool).ravel()),
    )
    yield (
        "nearest neighbours",
        partial(nearest_pairs, graph.points, 10),
        "KDTree",
        lambda: KDTree(graph.points, 24, balanced_tree=False).query(graph.points, 11),
    )
    yield (
        "seed distances",
        partial(seed_distances, points[:-2], points[-2:], seeds, np.ones(len(seeds), "f4")),
        "cdist, one of five",
        lambda: cdist(stroked, points.T, "sqeuclidean").min(axis=0),
    )
    yield (
        "geodesics",
        partial(shortest_paths, graph.touching, costs.data, seeds),
        "dijkstra",
        partial(csgraph.dijkstra, costs, indices=seeds, min_only=True),
    )
    yield (
        "message passing",
        partial(mix, *Mixer.from_sparse(affinity), state),
        "csr_array",
        lambda: affinity @ state,
    )
    yield (
        "a dense layer",
        partial(_affine, state, weight := state[: len(bias)], bias, 0.0, None),
        "NumPy",
        lambda: np.maximum(state @ weight + bias, 0),
    )
    yield (
        "min-cut on pixels",
        partial(minimise_potts, unary, grid, free, free),
        "PyMaxflow on all of them",
        partial(min_cut, unary[:, 1], grid),
    )


def milliseconds(call):
    return 1000 * min(timeit.repeat(call, timer=time.thread_time, number=1, repeat=8))


def main():
    photo = data.coffee()
    print("Function | Ours, ms | Library | Its ms | Times faster")
    with threadpool_limits(1):
        for name, ours, library, theirs in (*on_pixels(photo), *on_nodes(photo)):
            fast, slow = milliseconds(ours), milliseconds(theirs)
            print(f"{name} | {fast:.3f} | {library} | {slow:.3f} | {slow / fast:.1f}")


if __name__ == "__main__":
    main()
