"""Reading an image at places x + iy, such as those on the normals of a contour."""

import numpy as np

from ..arrays import Bytes, Complexes, Floats, Int64s, Numbers, Pixels, Reals


def across(points: Complexes, normals: Complexes, offsets: Numbers) -> Complexes:
    """Return the (n, m) places that lie `offsets`, (m,) or (n, m), outwards from each point."""
    places = normals.astype(np.complex64)[:, None] * offsets.astype(np.float32)
    return places + points.astype(np.complex64)[:, None]


def nearest(plane: Pixels, places: Complexes) -> Pixels:
    """Return the value of the pixel that is nearest to each place. The border is repeated."""
    rows = np.rint(places.imag).astype(np.int64).clip(0, plane.shape[0] - 1)
    return plane[rows, np.rint(places.real).astype(np.int64).clip(0, plane.shape[1] - 1)]


def colours_at(pixels: Bytes, places: Complexes) -> Floats:
    """Return the (n, 3, m) colours of a contiguous image at (n, m) places, bilinearly."""
    height, width, channels = pixels.shape
    x, left = _split(places.real, width)
    y, top = _split(places.imag, height)
    upper, right = (top * width + left) * channels, (left < width - 1) * channels
    lower = upper + (top < height - 1) * (width * channels)
    corners = upper, upper + right, lower, lower + right
    shares = (1 - x) * (1 - y), x * (1 - y), (1 - x) * y, x * y
    colours = np.zeros((3, *places.shape), np.float32)
    for channel, plane in enumerate(colours):
        for corner, share in zip(corners, shares, strict=True):
            plane += share * pixels.reshape(-1)[channel:].take(corner)
    return np.ascontiguousarray(colours.swapaxes(0, 1))


def _split(coordinates: Reals, length: int) -> tuple[Floats, Int64s]:
    """Return the fractions and the whole parts of coordinates, once they are inside the image."""
    coordinates = coordinates.clip(0, length - 1)
    whole = np.floor(coordinates)
    return coordinates - whole, whole.astype(np.int64)
