"""The matting Laplacian of Levin, Lischinski and Weiss: alpha is locally linear in the colours."""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, cg

from ..arrays import Array

_EPSILON = 3e-6  # added to a window's colour variance, so that noise is not taken for an edge
_STEPS = 25


def closed_form(colours: Array, alpha: Array, unknown: Array, pull: Array) -> Array:
    """New values for the `unknown` pixels of `alpha`, each held to its own by its `pull`.

    `colours` is (H, W, 3), from 0 to 1. This solves (L + pull)·change = -L·alpha, with
    L = count - FᵀF.
    """
    free = np.flatnonzero(unknown)
    windows = _windows(free, unknown.shape)
    local = colours.reshape(-1, 3)[windows]
    local = local - np.full((1, 9), 1 / 9, np.float32) @ local
    covariance = local.transpose(0, 2, 1) @ local + 9 * _EPSILON * np.eye(3, dtype=np.float32)
    basis = np.full((len(free), 4, 9), 1 / 3, np.float32)
    basis[:, 1:] = np.linalg.inv(np.linalg.cholesky(covariance)) @ local.transpose(0, 2, 1)
    used, index = np.unique(windows, return_inverse=True)
    columns = np.repeat(index.reshape(-1, 9).astype(np.int32), 4, axis=0).ravel()
    starts = np.arange(0, len(columns) + 1, 9, dtype=np.int32)
    fit = sparse.csr_array((basis.ravel(), columns, starts), shape=(4 * len(free), len(used)))
    count, transposed = (np.bincount(columns) / 4).astype(np.float32), fit.T
    movable, start = unknown.ravel()[used], alpha.ravel()[used]
    pulls = np.ones(len(used), np.float32)
    pulls[movable] = pull

    def laplacian(values: Array) -> Array:
        result: Array = (count * values - transposed @ (fit @ values)) * movable
        return result

    system = LinearOperator((len(used),) * 2, lambda x: laplacian(x) + pulls * x, dtype=np.float32)
    change, _ = cg(system, -laplacian(start), rtol=1e-2, maxiter=_STEPS)
    solved: Array = (start + change)[movable]
    return solved


def _windows(centres: Array, shape: tuple[int, ...]) -> Array:
    """Flat indices (n, 9) of the squares round flat `centres`, repeating the border."""
    rows, columns = np.divmod(centres, shape[1])
    rows = np.clip(rows[:, None] + (-1, 0, 1), 0, shape[0] - 1)
    columns = np.clip(columns[:, None] + (-1, 0, 1), 0, shape[1] - 1)
    flat: Array = rows[:, :, None] * shape[1] + columns[:, None, :]
    return flat.reshape(len(centres), -1)
