"""A linear probe of an assist model's feature maps: ridge regression onto the classes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import solve

from ..arrays import Doubles, Floats, Integers
from ..image.sampling import interpolate

_RIDGE = 1.0  # on standardised channels; from 0.3 to 2 scores alike


class Probe(NamedTuple):
    """A linear map from the channels of the feature maps to a score for each class."""

    weights: Floats  # (channels, classes)
    bias: Floats

    @classmethod
    def fit(cls, rows: Floats, targets: Doubles, weights: Doubles) -> "Probe":
        """Fit to (n, channels) `rows`, one-hot `targets`, and `weights` that add up to 1."""
        mean, root = weights.astype(np.float32) @ rows, np.sqrt(weights, dtype=np.float32)[:, None]
        centred = (rows - mean) * root
        gram = (centred.T @ centred).astype(np.float64)
        gram += np.diag(_RIDGE * gram.diagonal() + np.finfo(np.float32).eps)
        slopes = solve(gram, centred.T @ (targets * root).astype(np.float32), assume_a="pos")
        return cls(
            slopes.astype(np.float32), (weights @ targets - mean @ slopes).astype(np.float32)
        )

    def scores(self, maps: Sequence[Floats]) -> Floats:
        """Score the (h, w, channels) `maps`, as (h, w, classes) on the grid of the last one."""
        parts = np.split(self.weights, np.cumsum([grid.shape[2] for grid in maps])[:-1])
        *coarser, total = (grid @ part for grid, part in zip(maps, parts, strict=True))
        ys, xs = np.indices(total.shape[:2]).reshape(2, -1)
        for grid in coarser:
            total += map_rows([grid], ys, xs, total.shape[:2]).reshape(total.shape)
        return total + self.bias


def map_rows(maps: Sequence[Floats], ys: Integers, xs: Integers, shape: tuple[int, int]) -> Floats:
    """Sample (h, w, channels) `maps`, stretched over an image of `shape`, into (n, channels)."""
    columns = np.empty((sum(grid.shape[2] for grid in maps), len(ys)), np.float32)
    first = 0
    for grid in maps:
        height, width, channels = grid.shape
        down, across = (ys + 0.5) * (height / shape[0]), (xs + 0.5) * (width / shape[1])
        interpolate(grid, down - 0.5, across - 0.5, columns[first : first + channels], planar=False)
        first += channels
    return columns.T
