"""The filter bank: what is measured round each pixel, on each level of an image's pyramid."""

import numpy as np

from ..arrays import Floats
from ..image.blur import blur

LEVELS = 6  # so the filters' σ runs from 1 to 32 pixels
MARGIN = 14  # pixels of a level beyond which no filter looks
SMOOTH, SHARP = 0, 10  # the finest level's features that are the brightness, blurred and not
_SIGMA = 1.0  # pixels of a level
_TENSOR_SIGMA = 2.0
_WINDOW = 5  # pixels, the side of the square for the least and greatest
_FEW_CHANNELS = 8  # more are a spectrum, whose bands get no filters of their own
_CHANNEL_LEVELS = 4
_ORIENTED_LEVELS = (1, 3, 4, 5)  # which also know up from down, for layers and side lighting


def filter_bank(channels: Floats, level: int) -> Floats:
    """Filter (C, h, w) `channels` of one pyramid level, into (features, h, w) responses.

    Those of the channels' mean come first, then the same number for each channel in turn.
    The first is the smoothed brightness. A longer exposure multiplies them all alike.
    """
    grey = channels.mean(axis=0, dtype=np.float64).astype(np.float32)
    smooth = blur(grey[None], _SIGMA)[0]
    down, across = _gradient(smooth)
    yy, xx, xy = _hessian(smooth)
    planes = [smooth, np.sqrt(down * down + across * across), *_eigenvalues(yy, xx, xy)]
    if level < LEVELS - 1:
        planes += _structure_tensor_roots(down, across)
        most, least = _extreme(smooth, np.maximum), _extreme(smooth, np.minimum)
        closed, opened = _extreme(most, np.minimum), _extreme(least, np.maximum)
        planes += [plane - smooth for plane in (most, least, closed, opened)]
    if level == 0:
        planes.append(grey)
    if level in _ORIENTED_LEVELS:
        planes += [down, across, yy - xx]
    if count := _per_channel(len(channels), level):
        own = blur(channels, _SIGMA)
        kinds = [own - smooth]
        if count > 1:
            kinds += [own, blur(np.abs(channels - own), _TENSOR_SIGMA)]
        planes += [plane for each in zip(*kinds, strict=True) for plane in each]
    return np.stack(planes)


def _per_channel(channels: int, level: int) -> int:
    """Count each channel's own features on a level: its tint, or also its value and texture."""
    if channels > _FEW_CHANNELS:
        return int(level == 0)
    return 0 if channels == 1 or level >= _CHANNEL_LEVELS else 1 if level % 2 else 3


def feature_names(channels: int, level: int) -> list[tuple[int, str]]:
    """Return the channel and the kind of each feature of `filter_bank`. Channel −1 is the mean."""
    contrasts = 3 + 6 * (level < LEVELS - 1) + 3 * (level in _ORIENTED_LEVELS)
    shared = ["value", *["contrast"] * contrasts, *["sharp"] * (level == 0)]
    own = ["tint", "value", "contrast"][: _per_channel(channels, level)]
    return [(-1, kind) for kind in shared] + [(n, kind) for n in range(channels) for kind in own]


def _padded(plane: Floats, margin: int) -> Floats:
    """Repeat the edges of `plane`. On a small one, `np.pad` takes longer than the filtering."""
    padded = np.empty(np.add(plane.shape, 2 * margin), plane.dtype)
    inner = padded[margin:-margin]
    inner[:, margin:-margin] = plane
    inner[:, :margin], inner[:, -margin:] = plane[:, :1], plane[:, -1:]
    padded[:margin], padded[-margin:] = inner[0], inner[-1]
    return padded


def _gradient(plane: Floats) -> tuple[Floats, Floats]:
    padded = _padded(plane, 1)
    return padded[2:, 1:-1] - padded[:-2, 1:-1], padded[1:-1, 2:] - padded[1:-1, :-2]


def _hessian(plane: Floats) -> tuple[Floats, Floats, Floats]:
    p = _padded(plane, 1)
    yy, xx = p[2:, 1:-1] + p[:-2, 1:-1] - 2 * plane, p[1:-1, 2:] + p[1:-1, :-2] - 2 * plane
    return yy, xx, (p[2:, 2:] + p[:-2, :-2] - p[2:, :-2] - p[:-2, 2:]) / np.float32(4)


def _structure_tensor_roots(down: Floats, across: Floats) -> list[Floats]:
    """Return the strength of the texture across its grain, and along it."""
    tensor = blur(np.stack([down * down, across * across, down * across]), _TENSOR_SIGMA)
    return [np.sqrt(np.maximum(value, 0)) for value in _eigenvalues(*tensor)]


def _eigenvalues(yy: Floats, xx: Floats, xy: Floats) -> list[Floats]:
    """Return twice the larger and the smaller eigenvalue of symmetric 2 × 2 matrices."""
    trace, gap = yy + xx, np.sqrt((yy - xx) ** 2 + 4 * xy * xy)
    return [trace + gap, trace - gap]


def _extreme(plane: Floats, choose: np.ufunc) -> Floats:
    """Dilate or erode a grey `plane`. On so small a window, shifts are faster than SciPy."""
    plane = _padded(plane, _WINDOW // 2)
    for _ in range(2):
        length = len(plane) - _WINDOW + 1
        result = choose(plane[:length], plane[1 : length + 1])
        for shift in range(2, _WINDOW):
            choose(result, plane[shift : shift + length], out=result)
        plane = result.T
    return plane
