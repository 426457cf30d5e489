"""The coverage of generated bodies, wires and strands on a square. Points are x + iy."""

import cv2
import numpy as np
from numpy.random import Generator

from scribblecut.core.arrays import Bytes, Complexes, Floats, Int32s, Reals

from .sources import blurred, noise, spread

_SHIFT = 4  # bits of a pixel to which OpenCV places points


def body(side: int, zoom: int, rng: Generator) -> Floats:
    """Return a solid shape: a few curved and angular parts, or lace."""
    fine = 4 if zoom < 3 else 2
    canvas = np.zeros((side * fine,) * 2, np.uint8)
    for part in range(rng.choice([1, 1, 2, 4, 8])):
        size = side * (rng.uniform(0.25, 0.42) if part == 0 else spread(0.02, 0.25, rng))
        middle = side * (0.5 + 0.5j + complex(*rng.normal(0, 0.22 if part else 0.06, 2)))
        value = 0 if part and rng.random() < 0.3 else 255
        cv2.fillPoly(canvas, [_fixed((middle + size * _outline(rng)) * fine)], value, shift=_SHIFT)
    solid = _coverage(canvas, side)
    if rng.random() < 0.13:  # leaves, wicker and crumbs
        lace = noise(side, spread(1.2, 20, rng) * zoom, rng) + 0.3 * noise(side, 4 * zoom, rng)
        depth = blurred(solid, rng.uniform(4, 20)) - 0.5
        return positive(lace + np.minimum(depth * spread(7, 20, rng), rng.uniform(0.3, 3)), fine)
    return solid


def frame(side: int, rng: Generator) -> Floats:
    """Return a ring with a wide opening, such as a wheel, a handle or a chair's back."""
    canvas, corners = np.zeros((4 * side,) * 2, np.uint8), _outline(rng) * rng.uniform(0.25, 0.42)
    for size, value in ((1, 255), (rng.uniform(0.5, 0.88), 0), (rng.uniform(0, 0.2), 255)):
        points = _fixed(4 * side * (0.5 + 0.5j + size * corners))
        cv2.fillPoly(canvas, [points], value, shift=_SHIFT)
    return _coverage(canvas, side)


def _outline(rng: Generator) -> Complexes:
    """Return the corners of a blob, a polygon, a star or a rounded box of about unit radius."""
    kind, turn = rng.random(), np.exp(2j * np.pi * rng.random())
    circle = np.exp(2j * np.pi * np.arange(400) / 400)
    if kind < 0.45:
        orders = np.arange(2, rng.integers(4, 16))[:, None]
        waves = rng.normal(0, 0.16, orders.shape) / orders * (circle * turn**orders) ** orders
        return circle * (1 + waves.sum(axis=0).real)
    if kind < 0.75:
        count = rng.integers(3, 18)
        corners = turn * np.exp(2j * np.pi * (np.arange(count) + 0.5 * rng.random(count)) / count)
        return corners * rng.uniform(0.8, 1.2, count) * np.resize([1, rng.uniform(0.4, 1.1)], count)
    power = spread(2, 200, rng)
    box = circle / (np.abs(circle.real) ** power + np.abs(circle.imag) ** power) ** (1 / power)
    box = 0.9 * box.real + 1j * box.imag * rng.uniform(0.3, 1)
    return box * (turn if rng.random() < 0.4 else np.exp(1j * rng.normal(0, 0.03)))


def roots(solid: Floats, count: int, rng: Generator) -> tuple[Complexes, Reals]:
    """Return random points on a shape's outline, and the angles that point outwards there."""
    small = blurred(cv2.resize(solid, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA), 1.5)
    down, across = np.gradient(small)
    weights = np.cumsum((down**2 + across**2).ravel() + 1e-9, dtype=float)
    y, x = np.divmod(np.searchsorted(weights, rng.random(count) * weights[-1]), len(small))
    jitter = rng.random(count) + 1j * rng.random(count)
    return 2 * (x + 1j * y + jitter), np.arctan2(-down[y, x], -across[y, x])


def wires(solid: Floats, zoom: int, rng: Generator) -> Floats:
    """Return aerials, whiskers, stalks or spokes that stand out from a shape."""
    side, count = len(solid), int(spread(2, 40, rng))
    starts, angles = roots(solid, count, rng)
    angles += rng.normal(0, rng.uniform(0.1, 0.7), count)
    lengths = spread(30, 250, rng) * zoom * rng.uniform(0.4, 1, count)
    bends = rng.normal(0, rng.choice([0, 0, 0.05, 0.15]), (count, 1)) * np.arange(12)
    steps = np.exp(1j * (angles[:, None] + bends)) * lengths[:, None] / 12
    paths = np.column_stack([starts - 4 * zoom * np.exp(1j * angles), steps]).cumsum(axis=1)
    canvas, width = np.zeros((3 * side,) * 2, np.uint8), spread(0.7, 3.5 * zoom**0.6, rng)
    cv2.polylines(canvas, _fixed(3 * paths), False, 255, round(3 * width), shift=_SHIFT)
    return _coverage(canvas, side)


def strands(solid: Floats, zoom: int, layers: int, rng: Generator) -> list[Floats]:
    """Return layers of one coat of fur or hair, which grows in locks along a shape's outline."""
    side, length = len(solid), spread(4, 110, rng) * zoom
    per_lock = rng.choice([1, 1, 4, 10, 30])
    locks = max(int(spread(500, 5000, rng) * (20 * zoom / length) ** 0.3 / per_lock), 12)
    starts, angles = roots(solid, locks, rng)
    at = starts.imag.astype(int), starts.real.astype(int)
    combed = np.exp(1j * angles) + rng.choice([0, 0.7, 2]) * np.exp(2j * np.pi * rng.random())
    angles = np.angle(combed) + rng.uniform(0, 0.6) * noise(side, 40 * zoom, rng)[at]
    angles += rng.normal(0, spread(0.05, 0.7, rng), locks)
    lengths = length * np.exp(rng.uniform(0, 0.9) * noise(side, 90 * zoom, rng)[at].clip(max=1))
    lengths *= rng.uniform(0.5, 1, locks)
    curl = spread(0.02, 0.3, rng)
    turns = rng.normal(0, curl, (locks, 1)) + rng.normal(0, curl, (locks, 9))
    headings = angles[:, None] + turns.cumsum(axis=1) / 2
    starts -= np.exp(1j * angles) * lengths * rng.uniform(0, 0.5, locks)

    lock = np.repeat(np.arange(locks), per_lock)
    count = len(lock)
    strays = rng.standard_t(3, (count, 1)) * spread(0.01, 0.12, rng) * np.linspace(0.5, 1.5, 9)
    own_lengths = lengths[lock] * np.exp(rng.normal(-0.2, 0.3, count))
    steps = np.exp(1j * (headings[lock] + strays)) * own_lengths[:, None] / 9
    paths = np.column_stack([starts[lock], steps]).cumsum(axis=1)
    offsets = (rng.normal(size=count) + 1j * rng.normal(size=count)) * zoom * spread(1, 4, rng)
    paths += (per_lock > 1) * offsets[:, None] * np.linspace(1, rng.uniform(0, 1.3), 10)

    fine, opacity, result = 2 if zoom < 3 else 1, min(spread(0.25, 1.8, rng), 1), []
    width = rng.choice([1, 1, 1, 1, 2, 3])
    for points in np.array_split(_fixed(fine * rng.permutation(paths)), layers):
        canvas = np.zeros((fine * side,) * 2, np.uint8)
        # The tips are fainter, as hairs taper.
        cv2.polylines(canvas, points[:, 6:].copy(), False, 150, 1, cv2.LINE_AA, _SHIFT)
        kind = cv2.LINE_AA if width == 1 else cv2.LINE_8
        cv2.polylines(canvas, points[:, :7].copy(), False, 255, width, kind, _SHIFT)
        result.append(_coverage(canvas, side) * (opacity * rng.uniform(0.7, 1)))
    return result


def _fixed(points: Complexes) -> Int32s:
    return np.rint(np.stack([points.real, points.imag], axis=-1) * 2**_SHIFT).astype(np.int32)


def positive(field: Floats, fine: int) -> Floats:
    """Return the share of each pixel in which a smooth field is above zero."""
    inside = cv2.resize(field, None, fx=fine, fy=fine) > 0
    return _coverage(inside.view(np.uint8) * np.uint8(255), len(field))


def _coverage(canvas: Bytes, side: int) -> Floats:
    return cv2.resize(canvas, (side, side), interpolation=cv2.INTER_AREA) / np.float32(255)
