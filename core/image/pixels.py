"""Checking the arrays that callers hand in as images."""

from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..arrays import Bools, Pixels, Reals
from ..errors import InputError

MAX_CHANNELS = 512  # past any hyperspectral camera

Scalar = TypeVar("Scalar", bound=np.generic)


def as_image(pixels: ArrayLike) -> Pixels:
    """Check `pixels`, and return them as a read-only (H, W, C) array that kernels accept.

    NaN and infinity are filled in. Ordinary images are not copied.
    """
    image = np.asarray(pixels)
    if image.dtype.kind not in "biuf":
        raise InputError(f"pixels must be an array of real numbers, not of {image.dtype}")
    if image.ndim not in (2, 3) or image.size == 0:
        raise InputError(f"pixels must have shape (H, W) or (H, W, C), not {image.shape}")
    image = np.atleast_3d(image)
    if image.shape[2] > MAX_CHANNELS:
        raise InputError(
            f"pixels must have shape (H, W, C) with at most {MAX_CHANNELS} channels, "
            f"not {image.shape}"
        )
    if image.dtype.kind == "b":
        image = image * np.uint8(255)
    elif image.dtype.kind == "f":
        image = image.astype(np.float32 if image.itemsize <= 4 else np.float64, copy=False)
        finite = np.isfinite(image)
        if not finite.all():
            image = _filled(image, finite)
    return read_only(image.astype(image.dtype.newbyteorder("="), copy=False))


def read_only(array: NDArray[Scalar]) -> NDArray[Scalar]:
    """Return a contiguous, read-only view: numba compiles anew for each layout and writability."""
    view = np.ascontiguousarray(array).view()
    view.flags.writeable = False
    return view


def _filled(image: Reals, finite: Bools) -> Reals:
    """Replace each NaN or infinity by the mean of its finite 8-neighbours in that channel.

    One that has no such neighbour takes the image's lowest value.
    """
    filled = np.where(finite, image, np.nan)
    np.copyto(filled, np.fmin.reduce(filled, axis=None) if finite.any() else 0, where=~finite)
    known = np.pad(finite, ((1, 1), (1, 1), (0, 0)))
    near = known[:-2] | known[1:-1] | known[2:]
    near = near[:, :-2] | near[:, 1:-1] | near[:, 2:]
    y, x, c = np.unravel_index(np.flatnonzero(near & ~finite), image.shape)
    total, count = np.zeros((2, len(y)))
    for dy, dx in np.ndindex(3, 3):
        has = np.flatnonzero(known[y + dy, x + dx, c])
        total[has] += image[y[has] + dy - 1, x[has] + dx - 1, c[has]]
        count[has] += 1
    filled[y, x, c] = total / count
    return filled
