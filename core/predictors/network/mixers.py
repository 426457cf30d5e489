"""Sparse matrices that carry a network's state between nodes, regions and the cells of a grid."""

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from ...arrays import Floats, Int64s, Integers, Reals
from ...kernel import kernel
from ...lanes import LANES, add_scaled, load, padded, store

Indices = NDArray[np.uint32]  # unsigned, which spares numba's test for negative indices
_CELLS = 20  # along each side of the grid


class Mixer(NamedTuple):
    """A matrix of `height` rows, with `weights[i]` at row `targets[i]` and column `sources[i]`."""

    height: int
    targets: Indices
    sources: Indices
    weights: Floats

    @classmethod
    def of(cls, height: int, targets: Integers, sources: Integers, weights: Reals) -> "Mixer":
        """Build a mixer with normalised rows, so that each takes a weighted mean of its sources."""
        targets, sources, weights = targets.ravel(), sources.ravel(), weights.ravel()
        shares = (weights / (np.bincount(targets, weights) + 1e-9)[targets]).astype(np.float32)
        return cls(height, targets.astype(np.uint32), sources.astype(np.uint32), shares)

    @classmethod
    def from_sparse(cls, matrix: csr_array) -> "Mixer":
        rows = np.arange(matrix.shape[0]).repeat(np.diff(matrix.indptr))
        return cls.of(matrix.shape[0], rows, matrix.indices, matrix.data)


def mix(height: int, targets: Indices, sources: Indices, weights: Floats, state: Floats) -> Floats:
    """Multiply a `Mixer`, given as its fields, by a (rows, width) `state`."""
    width, state = state.shape[1], padded(state)
    mixed = np.zeros((height, state.shape[1]), np.float32)
    _accumulate(targets, sources, weights, state, mixed)
    return mixed[:, :width]


@kernel
def _accumulate(
    targets: Indices, sources: Indices, weights: Floats, state: Floats, sums: Floats
) -> None:
    width = state.shape[1]
    for i in range(len(weights)):
        target, source, weight = targets[i] * width, sources[i] * width, weights[i]
        for column in range(0, width, LANES):
            total = add_scaled(load(sums, target + column), weight, load(state, source + column))
            store(sums, target + column, total)


def pooling(name: str, group: Integers, area: Reals) -> dict[str, Mixer]:
    """Return two mixers: area-weighted mean pooling by each node's `group`, and unpooling."""
    nodes = np.arange(len(group))
    return {
        name: Mixer.of(int(group.max()) + 1, group, nodes, area),
        f"{name} back": Mixer.of(len(group), nodes, group, area),
    }


def beside(group: Integers, first: Integers, second: Integers, length: Reals) -> Mixer:
    """Return the mixer that averages each group's adjacent groups, by their borders' lengths."""
    a, b = group[first], group[second]
    a, b, length = a[a != b], b[a != b], length[a != b]
    return Mixer.of(int(group.max()) + 1, np.append(a, b), np.append(b, a), np.tile(length, 2))


def grid(place: Reals, area: Reals) -> dict[str, Mixer]:
    """Return the mixers from the nodes to a coarse grid, within it and back.

    `place` holds the nodes' (n, 2) positions, from 0 to 1 along each side of the view.
    """
    nodes, (cells, shares) = np.arange(len(area)).repeat(4), _bilinear(place, _CELLS)
    return _grid_windows() | {
        "grid": Mixer.of(_CELLS**2, cells, nodes, shares * area[:, None]),
        "grid back": Mixer.of(len(area), nodes, cells, shares),
    }


def _bilinear(place: Reals, side: int) -> tuple[Int64s, Reals]:
    """Return the (n, 4) cells round each place, and their weights."""
    at = (place * side - 0.5).clip(0, side - 1.001)
    corner, (down, right) = at.astype(int), (at % 1).T
    shares = [(1 - down) * (1 - right), (1 - down) * right, down * (1 - right), down * right]
    return (corner @ (side, 1))[:, None] + (0, 1, side, side + 1), np.column_stack(shares)


@cache
def _grid_windows() -> dict[str, Mixer]:
    """Return mixers that unfold 3 × 3 windows for convolutions (im2col), and one that upsamples."""

    def windows(side: int, stride: int) -> Mixer:
        centres = np.mgrid[0:side:stride, 0:side:stride].reshape(2, -1, 1)
        y, x = (centres + np.mgrid[-1:2, -1:2].reshape(2, 1, 9)).reshape(2, -1)
        inside = np.flatnonzero((y >= 0) & (y < side) & (x >= 0) & (x < side))
        return Mixer.of(len(y), inside, (y * side + x)[inside], np.ones(len(inside)))

    places = (np.mgrid[:_CELLS, :_CELLS].reshape(2, -1).T + 1) / _CELLS
    cells = np.arange(_CELLS**2).repeat(4)
    return {
        "windows": windows(_CELLS, 1),
        "halving windows": windows(_CELLS, 2),
        "halved windows": windows(_CELLS // 2, 1),
        "doubling": Mixer.of(_CELLS**2, cells, *_bilinear(places, _CELLS // 2)),
    }
