"""Checking the arrays that callers hand in as images."""

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Array
from ..errors import InputError
from ..kernel import kernel

MAX_CHANNELS = 512  # past any hyperspectral camera


def as_image(pixels: ArrayLike) -> Array:
    """`pixels` as a read-only, finite (H, W, C) array of a type that kernels accept.

    Ordinary images are not copied.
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
            lowest = image[finite].min() if finite.any() else 0.0
            image = _fill_gaps(read_only(image), float(lowest))
    return read_only(image.astype(image.dtype.newbyteorder("="), copy=False))


def read_only(array: Array) -> Array:
    """numba compiles once per layout and writability, so images always come in one form."""
    view = np.ascontiguousarray(array).view()
    view.flags.writeable = False
    return view


@kernel
def _fill_gaps(image: Array, fallback: float) -> Array:
    """Give each NaN or infinity the mean of its finite neighbours, or else `fallback`."""
    height, width, channels = image.shape
    filled = image.copy()
    for y in range(height):
        for x in range(width):
            for c in range(channels):
                if np.isfinite(image[y, x, c]):
                    continue
                total, count = 0.0, 0
                for j in range(max(y - 1, 0), min(y + 2, height)):
                    for i in range(max(x - 1, 0), min(x + 2, width)):
                        if np.isfinite(image[j, i, c]):
                            total += image[j, i, c]
                            count += 1
                filled[y, x, c] = total / count if count else fallback
    return filled
