"""Moving and feathering the edge of a finished matte."""

from collections.abc import Callable

import numpy as np
from scipy import ndimage

from ..arrays import Bytes
from ..masks.runs import Runs
from .planes import tiles, within

_TILE = 160


def finished(
    matte: Bytes, pixels: Bytes, grow: int, feather: float, check: Callable[[], None]
) -> Bytes:
    """Return the RGBA `matte` with its edge moved out by `grow` pixels, and then feathered.

    `pixels` is the picture that the matte was made from. `check` raises to cancel the work.
    """
    shape, reach = matte.shape[:2], abs(grow) + int(feather) + 4
    result = np.zeros_like(matte)
    bounds = Runs.from_dense(matte[..., 3] > 0).box.grown(reach, shape)
    for tile in tiles(bounds, max(_TILE, 4 * reach)):
        check()
        box = tile.grown(reach, shape)
        part = matte[box.slices]
        if part[..., 3].any() and part[..., 3].min() < 255:
            part = _grown(part, pixels[box.slices], grow) if grow else part
            part = _feathered(part, feather) if feather else part
        result[tile.slices] = part[within(tile, box)]
    return result


def _grown(part: Bytes, pixels: Bytes, grow: int) -> Bytes:
    """Move one tile's edge. Growing takes in the background, and shrinking cuts into the matte."""
    alpha = part[..., 3] / np.float32(255)
    # The distance is measured from the pixels that the edge moves away from.
    behind = alpha if grow > 0 else 1 - alpha
    moved = np.zeros_like(alpha)
    if (behind > 0.5).any():
        distance, source = ndimage.distance_transform_edt(behind <= 0.5, return_indices=True)
        beyond = np.where(distance > 0, distance + 0.5 - behind[tuple(source)], 0.5 - behind)
        beyond = np.where((distance == 1) & (behind > 0), 0.5 - behind, beyond)
        moved = (abs(grow) + 0.5 - ndimage.gaussian_filter(beyond, 0.8)).clip(0, 1)
    if grow > 0:
        colours = np.where(moved[..., None] > alpha[..., None], pixels[..., :3], part[..., :3])
        colours = np.where(moved[..., None] == 1, pixels[..., :3], colours)
        alpha = np.maximum(alpha, moved)
    else:
        colours, alpha = part[..., :3], np.minimum(alpha, 1 - moved)
    return np.dstack([colours, np.rint(255 * alpha).astype(np.uint8)])


def _feathered(part: Bytes, width: float) -> Bytes:
    """Blur one tile's edge. It spreads in the object's colours, and never shows the background."""
    alpha = part[..., 3:] / np.float32(255)
    blurred = np.dstack([part[..., :3] * alpha, alpha])
    sigma = width / 4  # so that all but 5% of the change lies within the width
    blurred = ndimage.gaussian_filter(blurred, sigma, axes=(0, 1), truncate=3)
    colours = blurred[..., :3] / (blurred[..., 3:] + 1e-6)
    colours += alpha * (part[..., :3] - colours)
    return np.rint(np.dstack([colours, 255 * blurred[..., 3]])).astype(np.uint8)
