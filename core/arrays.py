"""Array types, rectangles of pixels, and two operations that NumPy lacks."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Bools = NDArray[np.bool_]
Bytes = NDArray[np.uint8]
Int16s = NDArray[np.int16]
Int32s = NDArray[np.int32]
Int64s = NDArray[np.int64]
Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]
Integers = NDArray[np.integer[Any]]  # of any width, such as indices and label pictures
Reals = NDArray[np.floating[Any]]  # of either precision
Complexes = NDArray[np.complexfloating[Any, Any]]  # points as x + iy
Numbers = NDArray[np.number[Any]]  # integers or floats
Pixels = NDArray[Any]  # an image as it is stored: booleans, integers or floats of any width

_PRODUCTS = 250_000  # per matrix product: OpenBLAS wakes its threads above 2**18, at a loss


def serial_matmul(left: Floats, right: Floats) -> Floats:
    """Return `left @ right`, in blocks of rows too small for BLAS to use threads."""
    product = np.empty((len(left), right.shape[1]), np.float32)
    rows = max(_PRODUCTS // right.size, 1)
    whole = len(left) - len(left) % rows
    blocks = left[:whole].reshape(-1, rows, len(right))
    np.matmul(blocks, right, out=product[:whole].reshape(-1, rows, right.shape[1]))
    np.matmul(left[whole:], right, out=product[whole:])
    return product


def ranges(starts: Integers, lengths: Integers) -> Int64s:
    """Return `arange(start, start + length)` for each start and length, concatenated."""
    offsets = np.repeat(starts + lengths - np.cumsum(lengths), lengths)
    return offsets + np.arange(len(offsets))


class Box(NamedTuple):
    """A rectangle of pixels. `bottom` and `right` lie just outside it."""

    top: int
    left: int
    bottom: int
    right: int

    @property
    def shape(self) -> tuple[int, int]:
        return self.bottom - self.top, self.right - self.left

    @property
    def slices(self) -> tuple[slice, slice]:
        return slice(self.top, self.bottom), slice(self.left, self.right)

    def grown(self, margin: int, shape: tuple[int, ...]) -> "Box":
        """Return this box with a margin all round, kept inside an image of `shape`."""
        return Box(
            max(self.top - margin, 0),
            max(self.left - margin, 0),
            min(self.bottom + margin, shape[0]),
            min(self.right + margin, shape[1]),
        )

    def scaled(self, factor: int) -> "Box":
        """Return this box in an image `factor` times larger."""
        return Box(*(side * factor for side in self))

    def reduced(self, factor: int) -> "Box":
        """Return the smallest box that covers this one in an image `factor` times smaller."""
        top, left, bottom, right = self
        return Box(top // factor, left // factor, -(-bottom // factor), -(-right // factor))

    def joined(self, other: "Box") -> "Box":
        """Return the smallest box that holds both boxes."""
        return Box(*map(min, self[:2], other[:2]), *map(max, self[2:], other[2:]))

    def overlaps(self, other: "Box") -> bool:
        return (
            self.top < other.bottom
            and other.top < self.bottom
            and self.left < other.right
            and other.left < self.right
        )
