"""One colour space for every kind of image: lightness from 0 to 100, then any chroma axes."""

import numpy as np
from numpy.typing import NDArray

from ..arrays import Bytes, Floats, Pixels, Reals
from ..kernel import kernel
from .pixels import read_only
from .tones import sample, value_range

_HEADROOM = 1.5  # how many ranges are kept beyond the percentiles, for very small objects
# The weight of chroma against lightness: within objects, shading varies more than hue.
_CHROMA = 1.5
_CLEAR = -30  # the lightness of full transparency, apart from every colour
_NOISE_ROWS = 16  # the rows from which each channel's noise is estimated
_LEAST_SIGNAL = 25  # a channel's range over its noise, below which it is not stretched fully
_MOST_AXES = 8  # principal components kept of an image with more channels

_GAMMA = np.arange(256) / 255
_LINEAR = np.where(_GAMMA > 0.04045, ((_GAMMA + 0.055) / 1.055) ** 2.4, _GAMMA / 12.92)
_SRGB_TO_XYZ = np.array(
    [[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]]
)
_STEPS = 16384  # of the cube-root table; one step is at most 0.06 of lightness
_WEIGHTS = np.rint(
    _SRGB_TO_XYZ / _SRGB_TO_XYZ.sum(axis=1, keepdims=True) * _STEPS * _LINEAR[:, None, None]
).astype(np.uint32)
_XYZ = np.arange(_STEPS + 3) / _STEPS
_CUBE_ROOT = np.where(_XYZ > 0.008856, np.cbrt(_XYZ), 7.787 * _XYZ + 16 / 116).astype(np.float32)


class ColourSpace:
    """A conversion that is fitted once to an (H, W, C) image, and applies to it at any scale.

    Three channels become CIELAB. Other counts are scaled to their range, then rotated so that the
    first axis is their mean.
    """

    def __init__(self, image: Pixels, alpha: bool = False) -> None:
        """Fit the space to `image`, whose last channel is opacity if `alpha` is true."""
        self.alpha = alpha
        self._channels = image.shape[2] - self.alpha
        self._scaled = image.dtype != np.uint8 or self._channels != 3
        if self._scaled:
            self._fit(image[..., : self._channels])

    def _fit(self, image: Pixels) -> None:
        """Choose each channel's range and, unless there are three, the axes to project on."""
        values = sample(image)
        low, high = value_range(image)
        room = _HEADROOM * (high - low)
        low = np.clip(values.min(axis=0), low - room, low)
        high = np.clip(values.max(axis=0), high, high + room)
        if self._channels == 3 and np.ptp([low, high]) < 4 * (high - low).min():
            # Channels with similar ranges are a photo's red, green and blue, whose balance matters.
            low, high = low.min(), high.max()
        self._low, self._span = low, high - low
        if np.size(low) > 1:  # a channel of noise alone must not drown the others
            rows = image[:: -(-len(image) // _NOISE_ROWS)].astype(np.float64)
            noise = np.median(np.abs(rows - np.roll(rows, 1, axis=1)), axis=(0, 1))
            self._span = np.maximum(self._span, _LEAST_SIGNAL * noise)
        mean = np.full((self._channels, 1), 1 / self._channels)
        self._axes = 100 * mean
        if self._channels not in (1, 3):
            unit = self._unit(values)
            chroma = unit - unit @ mean
            chroma -= chroma.mean(axis=0)
            principal = np.linalg.eigh(chroma.T @ chroma)[1][:, :0:-1][:, : _MOST_AXES - 1]
            self._axes = 100 * np.hstack([mean, principal / np.sqrt(min(self._channels, 4))])

    def _unit(self, values: Pixels) -> Reals:
        """Return (n, C) values without alpha, scaled to the fitted range and clipped to 0..1."""
        return np.clip((values[:, : self._channels] - self._low) / self._span, 0, 1)

    def __call__(self, pixels: Pixels) -> Floats:
        """Convert (..., C) pixels to float32 planes of shape (axes, ...)."""
        values = pixels.reshape(-1, pixels.shape[-1])
        if self._channels != 3:
            planes = np.einsum("nc,ca->an", self._unit(values), self._axes)
            planes = np.ascontiguousarray(planes, np.float32)
        else:
            rgb = np.rint(255 * self._unit(values)).astype(np.uint8) if self._scaled else values
            planes = np.empty((3, len(rgb)), np.float32)
            _lab(read_only(rgb), _WEIGHTS, _CUBE_ROOT, planes)
        if self.alpha:
            clear = values[:, -1] == 0
            planes[0, clear], planes[1:, clear] = _CLEAR, 0
        return planes.reshape(len(planes), *pixels.shape[:-1])


@kernel
def _lab(rgb: Bytes, weights: NDArray[np.uint32], cube_root: Floats, lab: Floats) -> None:
    """Fill the (3, n) `lab` from (n, 3 or more) uint8 sRGB, through look-up tables."""
    for i in range(len(rgb)):
        r, g, b = rgb[i, 0], rgb[i, 1], rgb[i, 2]
        x = cube_root[weights[r, 0, 0] + weights[g, 0, 1] + weights[b, 0, 2]]
        y = cube_root[weights[r, 1, 0] + weights[g, 1, 1] + weights[b, 1, 2]]
        z = cube_root[weights[r, 2, 0] + weights[g, 2, 1] + weights[b, 2, 2]]
        lab[0, i] = np.float32(116) * y - np.float32(16)
        lab[1, i] = np.float32(500 * _CHROMA) * (x - y)
        lab[2, i] = np.float32(200 * _CHROMA) * (y - z)
