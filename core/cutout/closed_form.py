"""The matting Laplacian of Levin, Lischinski and Weiss: alpha is locally linear in the colours."""

import numpy as np
from scipy.sparse.linalg import LinearOperator, cg

from ..arrays import Array

_EPSILON = 0.2  # added to a window's colour variance, so that noise is not taken for an edge
_STEPS, _TOLERANCE = 25, 0.015


def closed_form(colours: Array, alpha: Array, unknown: Array, pull: Array) -> Array:
    """New values for the `unknown` pixels of `alpha`, each held to its own by its `pull`.

    `colours` is (3, H, W), from 0 to 255. This solves (L + pull)·change = -L·alpha, where L sums
    what the best linear fit leaves over in the 3 × 3 window round each unknown pixel.
    """
    windows = _windows(unknown)
    count = windows.shape[1]
    slots = np.full(unknown.size, count)  # the known pixels share the last
    slots[unknown.ravel()] = np.arange(count)
    slots, basis = slots.take(windows), _whitened(colours.reshape(3, -1).take(windows, 1))

    def laplacian(values: Array) -> Array:
        rest = values - values.mean(axis=0)
        rest -= np.einsum("cwn,cn->wn", basis, np.einsum("cwn,wn->cn", basis, rest))
        return np.bincount(slots.ravel(), rest.ravel(), count + 1)[:-1].astype(np.float32)

    def product(change: Array) -> Array:
        return laplacian(np.append(change, np.float32(0)).take(slots)) + pull * change

    system = LinearOperator((count, count), product, dtype=np.float32)
    change, _ = cg(system, -laplacian(alpha.take(windows)), rtol=_TOLERANCE, maxiter=_STEPS)
    return alpha[unknown] + change


def _windows(centres: Array) -> Array:
    """Flat indices (9, n) of the squares round the true pixels, repeating the border."""
    (rows, columns), steps = np.nonzero(centres), np.arange(-1, 2)[:, None]
    rows = (rows + steps).clip(0, centres.shape[0] - 1) * centres.shape[1]
    return (rows[:, None] + (columns + steps).clip(0, centres.shape[1] - 1)).reshape(9, -1)


def _whitened(colours: Array) -> Array:
    """Each window's colours (3, 9, n), times the inverse Cholesky factor of their covariance."""
    colours = colours - colours.mean(axis=1, keepdims=True)
    for channel, own in enumerate(colours):
        factors = np.einsum("cwn,wn->cn", colours[:channel], own)
        rest = (own**2).sum(axis=0) - (factors**2).sum(axis=0)
        own -= np.einsum("cwn,cn->wn", colours[:channel], factors)
        own /= np.sqrt(rest.clip(0) + 9 * _EPSILON)
    return colours
