"""An image at full size, half size, quarter size and so on."""

import numpy as np

from ..arrays import Array
from ..kernel import kernel
from .pixels import as_image, read_only


class Pyramid:
    """Levels are made on first use. Each keeps the dtype and channel axis of `pixels`."""

    def __init__(self, pixels: Array) -> None:
        self._levels = {0: as_image(pixels)}
        self._flat = np.ndim(pixels) == 2

    def level(self, n: int) -> Array:
        """The image reduced 2**n times by box averaging, with odd sides rounded up."""
        if n not in self._levels:
            finer = np.atleast_3d(self.level(n - 1))
            height, width, channels = finer.shape
            half = np.empty(((height + 1) // 2, (width + 1) // 2, channels), finer.dtype)
            sums = np.empty(
                (2, 2 * half.shape[1] * channels), np.result_type(finer.dtype, np.float32)
            )
            _halve(finer, half, sums[0], sums[1], 0.0 if finer.dtype.kind == "f" else 0.5)
            self._levels[n] = read_only(half)
        return self._levels[n][..., 0] if self._flat else self._levels[n]


@kernel
def _halve(image: Array, half: Array, column: Array, mean: Array, rounding: float) -> None:
    height, width, channels = image.shape
    length = width * channels
    rows, half_rows = image.reshape(height, length), half.reshape(len(half), -1)
    right = column[channels:]
    for y in range(len(half)):
        upper, lower, out = rows[2 * y], rows[min(2 * y + 1, height - 1)], half_rows[y]
        for i in range(length):
            column[i] = upper[i] * np.float32(0.25) + lower[i] * np.float32(0.25)
        for i in range(length, len(column)):
            column[i] = column[i - channels]
        for i in range(len(right)):
            mean[i] = column[i] + right[i] + np.float32(rounding)
        if channels == 3:  # a constant stride lets the commonest case vectorise
            for x in range(half.shape[1]):
                out[3 * x], out[3 * x + 1] = mean[6 * x], mean[6 * x + 1]
                out[3 * x + 2] = mean[6 * x + 2]
        else:
            for c in range(channels):
                for x in range(half.shape[1]):
                    out[x * channels + c] = mean[2 * x * channels + c]
