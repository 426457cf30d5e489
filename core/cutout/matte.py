"""Alpha and the object's own colour in a band along a hard mask's edge.

Alpha minimises the matting Laplacian of Levin, Lischinski and Weiss, plus a pull towards an
estimate from the nearest sure colours, which also makes the iteration converge in few steps. Where
the two sides are too alike or too textured to unmix, it falls back on the mask, suitably blurred.
"""

import numpy as np
from scipy import ndimage, sparse, special
from scipy.sparse.linalg import LinearOperator, cg

from ..arrays import Array

# Chosen on composites of photos with known alpha, from sharp to blurred edges.
_EPSILON = 3e-5  # added to a window's colour variance, so that noise is not taken for an edge
_PULL = 0.1
_DOUBT = 12.0  # how far texture outweighs contrast, in trusting the mask's shape over colours
_MISFIT = 3.0  # the weight, against texture, of a colour that is no mix of the two sides
_NOISE = 1e-4
_STEPS = 25
_SNAP = 0.02  # alpha this near 0 or 1 is haze
_PATCH = 5  # pixels across the sure colours that are averaged
_STAIRS = 1.6  # σ that smooths the steps out of a slanting edge
_BLURS = (0.55, 1.0, 1.6, 2.5, 4.0)  # the edge widths that are tried, as Gaussian σ
_SHARPNESS = 0.12  # the trust below which the colours cannot argue for a soft edge
_CELL, _POOL = 4, 8  # a width is chosen for each cell of pixels, from this many cells around


def signed_distance(inside: Array) -> Array:
    """From each pixel's centre to the edge, positive inside."""
    inner, outer = ndimage.distance_transform_edt(inside), ndimage.distance_transform_edt(~inside)
    return np.where(inside, inner - 0.5, 0.5 - outer).astype(np.float32)


def matte(colours: Array, depth: Array, band: int) -> tuple[Array, Array]:
    """Alpha, and `colours` (H, W, 3; 0 to 1) with the background taken out of the band."""
    inside = depth > 0
    unknown = ~_sure(depth, band) & ~_sure(-depth, band)
    alpha = inside.astype(np.float32)
    if not unknown.any():
        return alpha, colours
    seen = colours[unknown]
    front, front_spread = _nearest_colours(colours, inside & ~unknown, unknown)
    back, back_spread = _nearest_colours(colours, ~inside & ~unknown, unknown)
    span = front - back
    contrast = (span**2).sum(axis=1)
    unmixed = np.clip(((seen - back) * span).sum(axis=1) / (contrast + 1e-8), 0, 1)
    misfit = ((seen - back - unmixed[:, None] * span) ** 2).sum(axis=1)
    doubt = unmixed * front_spread + (1 - unmixed) * back_spread + _MISFIT * misfit + _NOISE
    doubt *= 1 + (2 * depth[unknown] / band) ** 2  # far from the edge, the mask is seldom wrong
    trust = contrast / (contrast + _DOUBT * doubt)
    blurred = _best_blur(depth, unknown, unmixed, trust)
    alpha[unknown] = blurred + trust * (unmixed - blurred)
    solved = _smoothed(colours, alpha, unknown)
    solved = blurred + trust * (solved - blurred)
    alpha[unknown] = share = np.clip((solved - _SNAP) / (1 - 2 * _SNAP), 0, 1)
    share = share[:, None]
    colours = colours.copy()
    colours[unknown] = np.clip(front + share * (seen - share * front - (1 - share) * back), 0, 1)
    return alpha, colours


def _sure(depth: Array, band: int) -> Array:
    """Beyond the band or, far from any such pixel, the middle of a part thinner than the band."""
    deep = depth >= band
    ridge = (depth > 0) & (depth >= ndimage.maximum_filter(depth, 5))
    sure: Array = deep | (ridge & ~ndimage.maximum_filter(deep, 4 * band + 1))
    return sure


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


def _best_blur(depth: Array, unknown: Array, unmixed: Array, trust: Array) -> Array:
    """The hard mask, blurred in each place by as much as the colours there say the edge is."""
    hard = (depth > 0).astype(np.float32)
    rows, columns = np.nonzero(unknown)
    grid = hard.shape[0] // _CELL + 1, hard.shape[1] // _CELL + 1
    cell = rows // _CELL * grid[1] + columns // _CELL
    # The edge's place within each pixel, as a smooth curve through the staircase would have it.
    smooth = _STAIRS * special.ndtri(ndimage.gaussian_filter(hard, _STAIRS)[unknown].clip(0, 1))
    exact = smooth.clip(depth[unknown] - 0.45, depth[unknown] + 0.45)
    blurs = special.ndtr(exact / np.array(_BLURS, np.float32)[:, None])
    errors = trust * np.abs(blurs - unmixed) + _SHARPNESS * np.abs(blurs - hard[unknown])
    costs = [np.bincount(cell, error, grid[0] * grid[1]) for error in errors]
    pooled = ndimage.gaussian_filter(np.reshape(costs, (-1, *grid)), (0, _POOL, _POOL))
    best = ndimage.gaussian_filter(pooled.argmin(axis=0).astype(np.float32), 1).ravel()[cell]
    shares = np.maximum(1 - np.abs(best - np.arange(len(_BLURS), dtype=np.float32)[:, None]), 0)
    blurred: Array = (shares * blurs).sum(axis=0)
    return blurred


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
