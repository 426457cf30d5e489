"""Alpha and the object's own colour in a band along a hard mask's edge.

Alpha minimises the matting Laplacian of Levin, Lischinski and Weiss, plus a pull towards an
estimate from the nearest sure colours, which also makes the iteration converge in few steps.
"""

import numpy as np
from scipy import ndimage, sparse
from scipy.sparse.linalg import LinearOperator, cg

from ..arrays import Array

# Chosen on composites of photos with known alpha, from sharp to blurred edges.
_EPSILON = 1e-4  # added to a window's colour variance, so that noise is not taken for an edge
_PULL = 0.1
_DOUBT = 6.0  # how far texture and misfit outweigh contrast, in trusting the mask over colours
_NOISE = 3e-4
_STEPS = 25
_SNAP = 0.03  # alpha this near 0 or 1 is haze
_PATCH = 5  # pixels across the sure colours that are averaged


def signed_distance(inside: Array) -> Array:
    """From each pixel's centre to the edge, positive inside."""
    inner, outer = ndimage.distance_transform_edt(inside), ndimage.distance_transform_edt(~inside)
    return np.where(inside, inner - 0.5, 0.5 - outer).astype(np.float32)


def matte(colours: Array, depth: Array, band: int) -> tuple[Array, Array]:
    """Alpha, and `colours` (H, W, 3; 0 to 1) with the background taken out of the band."""
    inside, distance = depth > 0, np.abs(depth)
    # The middle of a part or gap thinner than the band is all that is known of its colour.
    ridges = [
        side & (d >= ndimage.maximum_filter(d, 5))
        for side, d in ((inside, depth), (~inside, -depth))
    ]
    unknown = (distance < band) & ~ridges[0] & ~ridges[1]
    alpha = inside.astype(np.float32)
    if not unknown.any():
        return alpha, colours
    seen = colours[unknown]
    front, front_spread = _nearest_colours(colours, inside & ~unknown, unknown)
    back, back_spread = _nearest_colours(colours, ~inside & ~unknown, unknown)
    hard = ndimage.gaussian_filter(alpha, 0.6)[unknown]
    estimate, trust = _unmixed(seen, front, back, front_spread + back_spread)
    guess = hard + trust * (estimate - hard)
    alpha[unknown] = guess
    solved = _smoothed(colours, alpha, unknown)
    alpha[unknown] = share = np.clip((solved - _SNAP) / (1 - 2 * _SNAP), 0, 1)
    share = share[:, None]
    colours = colours.copy()
    colours[unknown] = np.clip(front + share * (seen - share * front - (1 - share) * back), 0, 1)
    return alpha, colours


def _nearest_colours(colours: Array, sure: Array, unknown: Array) -> tuple[Array, Array]:
    """For each unknown pixel, the mean and total variance of the sure patch that is nearest."""
    rows, columns = ndimage.distance_transform_edt(
        ~sure, return_distances=False, return_indices=True
    )
    nearest, index = np.unique(
        rows[unknown] * sure.shape[1] + columns[unknown], return_inverse=True
    )
    patches = _windows(nearest, sure.shape, _PATCH)
    weights = sure.ravel()[patches].astype(np.float32)
    weights /= weights.sum(axis=1, keepdims=True)
    samples = colours.reshape(-1, 3)[patches]
    mean = weights[:, None] @ samples
    spread = np.einsum("np,npc->n", weights, (samples - mean) ** 2)
    return mean[index, 0], spread[index]


def _unmixed(seen: Array, front: Array, back: Array, spread: Array) -> tuple[Array, Array]:
    """Where each colour lies between back and front, and how far to believe it, from 0 to 1."""
    span = front - back
    contrast = (span**2).sum(axis=1)
    share = np.clip(((seen - back) * span).sum(axis=1) / (contrast + 1e-8), 0, 1)
    misfit = ((seen - back - share[:, None] * span) ** 2).sum(axis=1)
    return share, contrast / (contrast + _DOUBT * (spread + misfit + _NOISE))


def _smoothed(colours: Array, alpha: Array, unknown: Array) -> Array:
    """Solve (L + pull)·change = -L·alpha on the unknown pixels, with L = count - FᵀF."""
    free = np.flatnonzero(unknown)
    windows = _windows(free, unknown.shape, 3)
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

    def laplacian(values: Array) -> Array:
        result: Array = (count * values - transposed @ (fit @ values)) * movable
        return result

    system = LinearOperator((len(used),) * 2, lambda x: laplacian(x) + _PULL * x, dtype=np.float32)
    change, _ = cg(system, -laplacian(start), rtol=1e-2, maxiter=_STEPS)
    solved: Array = (start + change)[movable]
    return solved


def _windows(centres: Array, shape: tuple[int, ...], side: int) -> Array:
    """Flat indices (n, side²) of the squares round flat `centres`, repeating the border."""
    rows, columns = np.divmod(centres, shape[1])
    offsets = np.arange(side) - side // 2
    rows = np.clip(rows[:, None] + offsets, 0, shape[0] - 1)
    columns = np.clip(columns[:, None] + offsets, 0, shape[1] - 1)
    flat: Array = rows[:, :, None] * shape[1] + columns[:, None, :]
    return flat.reshape(len(centres), -1)
