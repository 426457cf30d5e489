"""COCO's run-length encoding (RLE), which runs down columns where `Runs` go along rows."""

import numpy as np

from ...arrays import Array
from ...masks.runs import Runs


def to_counts(mask: Runs) -> list[int]:
    """Alternating lengths of outside and inside, down each column in turn."""
    height, width = mask.shape
    edges = mask.starts[0 if mask.values[0] else 1 :]
    edges = np.append(edges, [height * width] * (len(edges) % 2)).astype(np.int64)
    edges = _transposed(edges, np.zeros_like(edges), height, width)[0]
    return list(np.diff(edges[edges < height * width], prepend=0, append=height * width).tolist())


def _transposed(edges: Array, owners: Array, lines: int, length: int) -> tuple[Array, Array]:
    """The edges of masks that are stored as `lines` of `length` pixels, when read across them.

    An edge is a flat index at which a mask starts or stops, and `owners` says which mask. Read
    across, a mask has an edge wherever a line differs from the one before. So the cost follows the
    outline, and no picture is drawn. The result is sorted by owner, and then by index.
    """
    bits = ((lines + 1) * length).bit_length()
    keys = edges + (owners << bits)
    bounds = np.sort(np.concatenate([keys, keys + length]), kind="stable")
    sizes = bounds[1::2] - bounds[::2]
    differing = np.arange(sizes.sum()) + np.repeat(bounds[1::2] - np.cumsum(sizes), sizes)
    flat = differing & (2**bits - 1)
    line = flat // length
    keys = np.sort(differing - flat + (flat - line * length) * lines + line)
    twice = np.flatnonzero(keys[1:] == keys[:-1])  # a run goes on in the next line
    keys = np.delete(keys, np.append(twice, twice + 1)) if len(twice) else keys
    return keys & (2**bits - 1), keys >> bits
