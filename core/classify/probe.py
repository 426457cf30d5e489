"""A linear probe of SAM's feature maps: ridge regression from their channels to the classes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import solve

from ..arrays import Array
from ..image.sampling import interpolate

_RIDGE = 1.0  # on standardised channels; from 0.3 to 2 scores alike


class Probe(NamedTuple):
    weights: Array  # (channels, classes)
    bias: Array

    @classmethod
    def fit(cls, rows: Array, targets: Array, weights: Array) -> "Probe":
        """From (n, channels) `rows`, one-hot `targets`, and `weights` that add up to 1."""
        weights = weights.astype(np.float32)
        mean, root = weights @ rows, np.sqrt(weights)[:, None]
        centred = (rows - mean) * root
        gram = (centred.T @ centred).astype(np.float64)
        gram += np.diag(_RIDGE * gram.diagonal() + np.finfo(np.float32).eps)
        slopes = solve(gram, centred.T @ (targets * root).astype(np.float32), assume_a="pos")
        return cls(slopes.astype(np.float32), weights @ targets - mean @ slopes)

    def scores(self, maps: Sequence[Array]) -> Array:
        """(h, w, classes) on the grid of the last and finest of the (h, w, channels) `maps`."""
        parts = np.split(self.weights, np.cumsum([grid.shape[2] for grid in maps])[:-1])
        *coarser, total = (grid @ part for grid, part in zip(maps, parts, strict=True))
        ys, xs = np.indices(total.shape[:2]).reshape(2, -1)
        for grid in coarser:
            total += map_rows([grid], ys, xs, total.shape[:2]).reshape(total.shape)
        return total + self.bias.astype(np.float32)


def map_rows(maps: Sequence[Array], ys: Array, xs: Array, shape: tuple[int, int]) -> Array:
    """Sample (h, w, channels) `maps`, stretched over an image of `shape`, into (n, channels)."""
    columns = np.empty((sum(grid.shape[2] for grid in maps), len(ys)), np.float32)
    first = 0
    for grid in maps:
        height, width, channels = grid.shape
        down, across = (ys + 0.5) * (height / shape[0]), (xs + 0.5) * (width / shape[1])
        interpolate(grid, down - 0.5, across - 0.5, columns[first : first + channels], planar=False)
        first += channels
    return columns.T
