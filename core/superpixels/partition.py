"""Felzenszwalb and Huttenlocher's efficient graph-based image segmentation (EGBIS)."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..arrays import Floats, Int32s, Int64s
from ..errors import InputError
from ..image.blur import blur
from ..image.pixels import as_image
from ..kernel import kernel
from ..masks.union_find import Parents, find_root, number_roots
from ..settings import require_number
from .edges import SortedEdges, sorted_edges

_MAX_PIXELS = 1 << 29  # an edge's code holds a row, a column and a direction in 32 bits
_MAX_SIGMA = 1000
_BATCH = 512  # edges, whose regions stay in a processor's cache


def egbis(pixels: ArrayLike, k: float = 100, sigma: float = 0.8, min_size: int = 20) -> Int32s:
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
    return merge_regions(edges, k, min_size, height * width)


def merge_regions(edges: SortedEdges, k: float, min_size: float, max_size: float) -> Int32s:
    """Merge pixels along the sorted `edges`, and return each one's region, numbered from 0.

    A region stops growing at `max_size` pixels, except by taking in those below `min_size`.
    """
    height, width = edges.shape
    parent = np.arange(height * width, dtype=np.uint32)
    state = np.empty((len(parent), 2), np.uint32)  # side by side, so a region is one cache miss
    state[:, 0], state.view(np.float32)[:, 1] = 1, k
    scratch = np.empty((_BATCH, 3), np.uint32), np.empty((len(edges.codes), 2), np.uint32)
    limits = np.float32(k), int(np.ceil(min_size)), int(max_size)
    _merge(width, *edges[1:], *limits, parent, state, state.view(np.float32), *scratch)
    return number_roots(parent).reshape(height, width)


@kernel
def _merge(
    width: int,
    bits: int,
    codes: NDArray[np.uint32],
    weights: Floats,
    offsets: Int64s,
    k: np.float32,
    min_size: int,
    max_size: int,
    parent: Parents,
    size: NDArray[np.uint32],
    limit: Floats,
    batch: NDArray[np.uint32],
    refused: NDArray[np.uint32],
) -> None:
    """Join the sets of `parent` by Felzenszwalb and Huttenlocher's rule, and then the small ones.

    A region C has |C| in `size[C, 0]` and Int(C) + k/|C| in `limit[C, 1]`. `batch` is scratch for
    some edges' ends and indices, and `refused` for the edges of regions that may stay too small.
    """
    count = np.uint64(0)  # unsigned indices spare numba's test for negative ones
    for start in range(0, len(codes), len(batch)):
        # Half the edges lie inside a region. A batch drops them with no branch to mispredict.
        kept = np.uint64(0)
        for i in range(start, min(start + len(batch), len(codes))):
            code = codes[np.uint32(i)]
            pixel = (code >> bits + 2) * width + (code & (1 << bits) - 1)
            a = find_root(parent, np.uint32(pixel))
            b = find_root(parent, np.uint32(pixel + offsets[code >> bits & 3]))
            batch[kept, 0], batch[kept, 1], batch[kept, 2] = a, b, i
            kept += np.uint64(a != b)
        for j in range(kept):
            a, b = find_root(parent, batch[j, 0]), find_root(parent, batch[j, 1])
            weight, total = weights[batch[j, 2]], size[a, 0] + size[b, 0]
            if (a != b) & (weight < limit[a, 1]) & (weight < limit[b, 1]) & (total <= max_size):
                larger = a if size[a, 0] >= size[b, 0] else b
                parent[a ^ b ^ larger] = larger
                size[larger, 0], limit[larger, 1] = total, weight + k / np.float32(total)
            else:
                refused[count, 0], refused[count, 1] = a, b
                count += np.uint64((size[a, 0] < min_size) | (size[b, 0] < min_size))
    for i in range(count):
        a, b = find_root(parent, refused[i, 0]), find_root(parent, refused[i, 1])
        if (a != b) & ((size[a, 0] < min_size) | (size[b, 0] < min_size)):
            larger = a if size[a, 0] >= size[b, 0] else b
            parent[a ^ b ^ larger], size[larger, 0] = larger, size[a, 0] + size[b, 0]
