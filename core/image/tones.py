"""An image's full scale, and the range of values that it really uses."""

import numpy as np

from ..arrays import Doubles, Pixels

_SAMPLES = 1 << 16  # pixels enough for stable percentiles
_TAIL = 0.5  # per cent of pixels at each end that may be hot or dead


def opaque_value(pixels: Pixels) -> float:
    """Return the full scale of the pixels' dtype: white in a colour channel, opaque in alpha."""
    return np.iinfo(pixels.dtype).max if pixels.dtype.kind in "iu" else 1.0


def sample(pixels: Pixels) -> Pixels:
    """Return the (n, C) values on a regular grid: all of a small image, else 65,536 or more."""
    step = max(int(np.sqrt(pixels.shape[0] * pixels.shape[1] / _SAMPLES)), 1)
    grid = np.atleast_3d(pixels[::step, ::step])
    return grid.reshape(-1, grid.shape[2])


def value_range(pixels: Pixels) -> tuple[Doubles, Doubles]:
    """Return each channel's low and high values, ignoring NaN and hot pixels. High is above low."""
    low, high = np.array([_channel_range(channel) for channel in sample(pixels).T]).T
    return low, high


def _channel_range(channel: Pixels) -> tuple[float, float]:
    values = channel[np.isfinite(channel)].astype(np.float64)
    if not len(values):
        return 0.0, 1.0
    # A saturated patch can be larger than any percentile's tail.
    deep = channel.dtype.kind in "iu" and channel.itemsize > 1
    unsaturated = values[values < np.iinfo(channel.dtype).max] if deep else values
    for trusted, tail in ((unsaturated, _TAIL), (values, 0)):
        if len(trusted):
            low, high = np.percentile(trusted, [tail, 100 - tail])
            if high > low:
                return float(low), float(high)
    return float(values[0]), float(values[0] + max(1.0, abs(values[0])))
