"""Masks with the errors that strokes leave, and where a user would paint the refine brush."""

import cv2
import numpy as np
from numpy.random import Generator

from scribblecut.core.arrays import Bools, Floats

from .shapes import roots
from .sources import Matte, blurred, noise, spread

_BRUSHED = 0.45  # the share of pictures in which the refine brush is used


def marked(matte: Matte, zoom: int, rng: Generator) -> tuple[Bools, Bools]:
    """Return a mask of the object, and the pixels under the refine brush."""
    alpha, side = matte.alpha, len(matte.alpha)
    # The mean width of the soft edge, in the coarse network's pixels, tells hair from a solid.
    outline = np.count_nonzero(np.diff(blurred(alpha, 2 * zoom) > 0.5)) + 1
    soft = np.count_nonzero(np.abs(alpha - 0.5) < 0.45) / outline / zoom > 5
    if rng.random() < (0.12 if soft else 0.35):
        mask = alpha > 0.5
    else:
        mask = _rounded(alpha, spread(0.7, 6 if soft else 3.5, rng) * zoom, soft, zoom, rng)
        if rng.random() < 0.3:
            mask = _with_pieces(mask, matte, 12 * zoom, rng)
    rings, _ = cv2.findContours(mask.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    whole = cv2.fillPoly(mask.astype(np.uint8), rings, 1) > 0
    if whole.sum() > 1.2 * mask.sum() and rng.random() < 0.75:  # the user brushes over its openings
        openings = cv2.distanceTransform((mask | ~whole).view(np.uint8), cv2.DIST_L2, 3)
        return whole if rng.random() < 0.6 else mask, openings < spread(2, 15, rng) * zoom
    if rng.random() > _BRUSHED:
        return mask, np.zeros_like(mask)
    worse = mask
    if rng.random() < 0.35:
        worse = _rounded(alpha, spread(3, 12, rng) * zoom, True, zoom, rng)
        if rng.random() < 0.3:
            worse = _with_pieces(worse, matte, 30 * zoom, rng)
    wrong = np.abs(worse - alpha) > rng.choice([0.05, 0.2, 0.45])
    chosen = noise(side, 120 * zoom, rng) > rng.uniform(-2.5, 0.3)
    gap = cv2.distanceTransform((~(wrong & chosen)).view(np.uint8), cv2.DIST_L2, 3)
    brushed = gap < spread(4, 45, rng) * zoom * np.exp(0.3 * noise(side, 40 * zoom, rng))
    return np.where(chosen, worse, mask), brushed


def _rounded(alpha: Floats, sigma: float, soft: bool, zoom: int, rng: Generator) -> Bools:
    """Return a mask without detail, which strays in lumps and tends to hold the gaps in hair."""
    side = len(alpha)
    shrink = max(int(sigma / 2), 1)
    small = cv2.resize(alpha, (side // shrink,) * 2, interpolation=cv2.INTER_AREA)
    smooth = cv2.resize(blurred(small, sigma / shrink), (side, side))
    stray, grain = spread(0.15, 1.5, rng) * zoom, spread(5, 30, rng) * zoom
    y, x = np.indices(alpha.shape, np.float32)
    shifted = (each + stray * noise(side, grain, rng) for each in (x, y))
    smooth = cv2.remap(smooth, *shifted, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    middle, variety = (0.42, 0.12) if soft else (0.49, 0.12 * zoom / max(sigma, 1.3 * zoom))
    level = middle + variety * (rng.normal() + noise(side, 60 * zoom, rng))
    return smooth > level.clip(0.1, 0.85)


def _with_pieces(mask: Bools, matte: Matte, largest: int, rng: Generator) -> Bools:
    """Give a few patches of one colour along the outline to the wrong side."""
    mask = mask.copy()
    points, angles = roots(matte.alpha, rng.integers(1, 7), rng)
    for point, angle in zip(points, angles, strict=True):
        radius, taken = int(largest * rng.uniform(0.3, 1)), rng.random() < 0.6
        seed = point + (1 if taken else -1) * 0.4 * radius * np.exp(1j * angle)
        y, x = np.clip([seed.imag, seed.real], 0, len(mask) - 1).astype(int)
        window = np.s_[max(y - radius, 0) : y + radius, max(x - radius, 0) : x + radius]
        rows, columns = np.indices(mask[window].shape)
        away = np.hypot(rows - min(y, radius), columns - min(x, radius)) / radius
        unlike = blurred(np.linalg.norm(matte.pixels[window] - matte.pixels[y, x], axis=2), 1)
        mask[window][away**2 + unlike / 0.3 < 1] = taken
    return mask
