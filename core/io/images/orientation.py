"""The eight EXIF orientations."""

import numpy as np

from ...arrays import Pixels

ORIENTATION_TAG = 0x0112
_TILE = 256  # turning tile by tile keeps both sides of the copy in the processor's cache


def valid_orientation(value: object) -> int:
    """Return an EXIF orientation from 1 to 8. Anything else, which cameras do write, is 1."""
    return int(value) if isinstance(value, int) and 1 <= value <= 8 else 1


def is_transposed(orientation: int) -> bool:
    return orientation >= 5


def upright_shape(height: int, width: int, orientation: int) -> tuple[int, int]:
    return (width, height) if is_transposed(orientation) else (height, width)


def upright(pixels: Pixels, orientation: int) -> Pixels:
    """Return contiguous (H, W, C) pixels, turned and mirrored as the EXIF `orientation` says."""
    pixels = np.ascontiguousarray(pixels)
    if orientation == 1:
        return pixels
    view = pixels.view(f"V{pixels.shape[2] * pixels.itemsize}")[..., 0]
    view = view.T if is_transposed(orientation) else view
    view = view[::-1] if orientation in (3, 4, 7, 8) else view
    view = view[:, ::-1] if orientation in (2, 3, 6, 7) else view
    turned = np.empty(view.shape, view.dtype)
    for top in range(0, view.shape[0], _TILE):
        for left in range(0, view.shape[1], _TILE):
            tile = np.s_[top : top + _TILE, left : left + _TILE]
            turned[tile] = view[tile]
    return turned[..., None].view(pixels.dtype)
