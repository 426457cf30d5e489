"""An image at full size, half size, quarter size and so on."""

import numpy as np

from ..arrays import Pixels, Reals
from ..kernel import kernel
from .pixels import as_image, read_only


class Pyramid:
    """The levels of an image, made on first use. Each keeps the dtype and axes of `pixels`."""

    def __init__(self, pixels: Pixels) -> None:
        self._levels = {0: as_image(pixels)}
        self._flat = np.ndim(pixels) == 2

    def level(self, n: int) -> Pixels:
        """Return the image reduced 2**n times by box averaging, with odd sides rounded up."""
        if n not in self._levels:
            self._levels[n] = read_only(_halved(np.atleast_3d(self.level(n - 1))))
        return self._levels[n][..., 0] if self._flat else self._levels[n]


def _halved(image: Pixels) -> Pixels:
    """Return the mean of each 2 × 2 block of an (H, W, C) image, rounded for integer types."""
    height, width, channels = image.shape
    half = np.empty(((height + 1) // 2, (width + 1) // 2, channels), image.dtype)
    sums = np.empty((2, 2 * half.shape[1] * channels), np.result_type(image.dtype, np.float32))
    rounding = np.float32(0 if image.dtype.kind == "f" else 0.5)
    rows = read_only(image.reshape(height, -1))
    _average_blocks(rows, channels, rounding, sums[0], sums[1], half.reshape(len(half), -1))
    return half


@kernel
def _average_blocks(
    rows: Pixels, channels: int, rounding: np.float32, column: Reals, mean: Reals, half: Pixels
) -> None:
    """Fill `half` from (H, W × C) `rows`. `column` and `mean` are scratch for one row."""
    height, length = rows.shape
    quarter, right = np.float32(0.25), column[channels:]
    for y in range(len(half)):
        lower = 2 * y + (2 * y + 1 < height)
        for i in range(length):
            column[i] = rows[2 * y, i] * quarter + rows[lower, i] * quarter
        for i in range(length, len(column)):
            column[i] = column[i - channels]
        for i in range(len(right)):
            mean[i] = column[i] + right[i] + rounding
        if channels == 3:  # a constant stride lets the commonest case vectorise
            for x in range(half.shape[1] // 3):
                half[y, 3 * x], half[y, 3 * x + 1] = mean[6 * x], mean[6 * x + 1]
                half[y, 3 * x + 2] = mean[6 * x + 2]
        else:
            for c in range(channels):
                for x in range(half.shape[1] // channels):
                    half[y, x * channels + c] = mean[2 * x * channels + c]
