"""Felzenszwalb and Huttenlocher's efficient graph-based image segmentation (EGBIS)."""

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Array
from ..errors import InputError
from ..image.blur import blur
from ..image.pixels import as_image
from ..kernel import kernel
from ..masks.union_find import find_root, number_roots
from ..settings import require_number
from .edges import SortedEdges, sorted_edges

_MAX_PIXELS = 1 << 30  # an edge's code holds a pixel and a direction in 32 bits
_MAX_SIGMA = 1000


def egbis(pixels: ArrayLike, k: float = 100, sigma: float = 0.8, min_size: int = 20) -> Array:
    """Partition an image into EGBIS superpixels.

    Parameters
    ----------
    pixels : (H, W) or (H, W, C) array
        Integers span their dtype's range and floats span 0 to 1, as in scikit-image.
    k : float
        Larger values give larger regions. In 0-255 units, as scikit-image's `scale`.
    sigma : float
        Width of the Gaussian blur applied first.
    min_size : int
        Regions with fewer pixels are merged into a neighbour.

    Returns
    -------
    (H, W) int32 array
        Regions numbered from 0, in the order of their first pixels.

    Examples
    --------
    >>> egbis([[0.0, 0.0, 1.0, 1.0]], sigma=0, min_size=1).tolist()
    [[0, 0, 1, 1]]
    """
    for name, value in (("k", k), ("sigma", sigma), ("min_size", min_size)):
        require_number(name, value)
    if sigma > _MAX_SIGMA:
        raise InputError(f"sigma must be at most {_MAX_SIGMA}, not {sigma}")
    image = as_image(pixels)
    height, width, _ = image.shape
    if height * width > _MAX_PIXELS:
        raise InputError(f"egbis takes at most {_MAX_PIXELS:,} pixels, not {height * width:,}")
    planes = np.moveaxis(image, 2, 0).astype(np.float32, order="C")
    if image.dtype != np.uint8:
        planes *= 255 if image.dtype.kind == "f" else 255 / np.iinfo(image.dtype).max
    edges = sorted_edges(blur(planes, sigma), diagonals=True)
    return merge_regions(edges, k, min_size, height * width).reshape(height, width)


def merge_regions(edges: SortedEdges, k: float, min_size: float, max_size: float) -> Array:
    """Each pixel's region. Only the pass that removes small regions may exceed `max_size`."""
    return _merge(*edges, float(k), int(np.ceil(min_size)), int(max_size))


@kernel
def _merge(
    nodes: int, codes: Array, weights: Array, offsets: Array, k: float, min_size: int, max_size: int
) -> Array:
    parent = np.arange(nodes, dtype=np.uint32)
    state = np.empty((nodes, 2), np.uint32)  # side by side, so that a region is one cache miss
    size, limit = state[:, 0], state.view(np.float32)[:, 1]  # |C|, and Int(C) + k/|C|
    size[:], limit[:] = 1, k
    refused = np.empty((len(codes), 2), np.uint32)
    count = 0
    for i in range(len(codes)):
        a = find_root(parent, codes[i] >> 2)
        b = find_root(parent, (codes[i] >> 2) + offsets[codes[i] & 3])
        if a == b:
            continue
        total = size[a] + size[b]
        if (weights[i] < limit[a]) & (weights[i] < limit[b]) & (total <= max_size):
            larger = a if size[a] >= size[b] else b
            parent[a ^ b ^ larger] = larger
            size[larger], limit[larger] = total, weights[i] + np.float32(k) / np.float32(total)
        else:
            refused[count, 0], refused[count, 1] = a, b
            count += min(size[a], size[b]) < min_size
    for i in range(count):
        a, b = find_root(parent, refused[i, 0]), find_root(parent, refused[i, 1])
        if (a != b) & (min(size[a], size[b]) < min_size):
            larger = a if size[a] >= size[b] else b
            parent[a ^ b ^ larger], size[larger] = larger, size[a] + size[b]
    return number_roots(parent)
