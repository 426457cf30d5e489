"""Dense optical flow by inverse search (Kroeger et al. 2016), on all channels."""

import numpy as np

from ...arrays import Array
from ...image.blur import blur
from ...kernel import kernel

_PATCH, _STRIDE = 8, 4
_STEPS = 4  # of Gauss-Newton for each patch
_BETTER, _CONVERGED = 0.9, 0.98  # of a patch's cost, that another offset and a step must go below
_DAMPING = 1.0  # a squared gradient that is added, so that flat patches stay where they are
_SMALLEST = 20  # pixels a side of the coarsest level
_BRIGHTNESS = 0.8  # the share of a patch's mean difference that is put down to lighting


def optical_flow(now: Array, before: Array, guess: Array) -> Array:
    """(2, h, w): the offset from each pixel of `now` to its place in `before`.

    Both are (C, h, w). Each patch also tries no offset, and the offset `guess`.
    """
    shape = now.shape[1:]
    flow = np.zeros((2, *shape), np.float32)
    if min(shape) >= 2 * _SMALLEST:
        coarse = optical_flow(_halved(now), _halved(before), guess / 2)
        flow = blur(2 * coarse.repeat(2, 1).repeat(2, 2)[:, : shape[0], : shape[1]], 1)
    now, before = (np.ascontiguousarray(np.moveaxis(each, 0, 2)) for each in (now, before))
    slopes = np.array(np.gradient(now, axis=(0, 1)))
    offsets = _search(now, slopes, before, flow, guess.astype(np.float32))
    return _densify(now, before, offsets)


def warped(planes: Array, flow: Array) -> Array:
    """(C, h, w) `planes` at the places that a (2, h, w) `flow` points to."""
    return _warp(np.ascontiguousarray(planes, np.float32), flow)


def _halved(planes: Array) -> Array:
    return np.ascontiguousarray(blur(planes, 1)[:, ::2, ::2])


@kernel
def _warp(planes: Array, flow: Array) -> Array:
    channels, height, width = planes.shape
    result = np.empty((channels, flow.shape[1], flow.shape[2]), np.float32)
    for y in range(flow.shape[1]):
        for x in range(flow.shape[2]):
            row = min(max(y + flow[0, y, x], 0), height - 1.001)
            column = min(max(x + flow[1, y, x], 0), width - 1.001)
            i, j = int(row), int(column)
            down, right = row - i, column - j
            for c in range(channels):
                upper = planes[c, i, j] + right * (planes[c, i, j + 1] - planes[c, i, j])
                lower = planes[c, i + 1, j] + right * (
                    planes[c, i + 1, j + 1] - planes[c, i + 1, j]
                )
                result[c, y, x] = upper + down * (lower - upper)
    return result


@kernel
def _difference(
    now: Array, before: Array, top: int, left: int, dy: float, dx: float, out: Array
) -> None:
    """Fill `out`, a row for each row of a patch, with `before` at the offset less `now`."""
    height, width, channels = now.shape
    row = min(max(top + dy, 0), height - _PATCH - 0.001)
    column = min(max(left + dx, 0), width - _PATCH - 0.001)
    i, j = int(row), int(column)
    down, right = np.float32(row - i), np.float32(column - j)
    old, new = before.reshape(-1), now.reshape(-1)
    one, below = np.uint32(channels), np.uint32(width * channels)
    for y in range(_PATCH):
        source = np.uint32(((i + y) * width + j) * channels)
        own = np.uint32(((top + y) * width + left) * channels)
        for x in range(np.uint32(_PATCH * channels)):
            at = source + x
            upper = old[at] + right * (old[at + one] - old[at])
            lower = old[at + below] + right * (old[at + below + one] - old[at + below])
            out[y, x] = upper + down * (lower - upper) - new[own + x]


@kernel
def _levelled(difference: Array, channels: int) -> float:
    """Take most of the mean out of the lightness, and return the sum of absolute differences."""
    mean = total = np.float32(0)
    for y in range(_PATCH):
        for x in range(_PATCH):
            mean += difference[y, x * channels]
    mean *= np.float32(_BRIGHTNESS / _PATCH**2)
    for y in range(_PATCH):
        for x in range(_PATCH):
            difference[y, x * channels] -= mean
    for value in difference.reshape(-1):
        total += abs(value)
    return float(total)


@kernel
def _search(now: Array, slopes: Array, before: Array, flow: Array, guess: Array) -> Array:
    """(rows, columns, 2): each patch's offset, in one sweep down and one up."""
    height, width, channels = now.shape
    rows, columns = (height - _PATCH - 1) // _STRIDE + 2, (width - _PATCH - 1) // _STRIDE + 2
    offsets = np.empty((rows, columns, 2), np.float32)
    difference = np.empty((_PATCH, _PATCH * channels), np.float32)
    tries, slopes = np.zeros((4, 2), np.float32), slopes.reshape(2, height, -1)
    for sweep in range(2 * rows * columns):
        back = sweep >= rows * columns
        i, j = divmod(2 * rows * columns - 1 - sweep if back else sweep, columns)
        top, left = min(i * _STRIDE, height - _PATCH), min(j * _STRIDE, width - _PATCH)
        for axis in range(2):
            if not back:
                offsets[i, j, axis] = flow[axis, top + _PATCH // 2, left + _PATCH // 2]
            tries[0, axis] = offsets[i, j, axis]
            tries[1, axis] = offsets[min(i + 1, rows - 1) if back else max(i - 1, 0), j, axis]
            tries[2, axis] = offsets[i, min(j + 1, columns - 1) if back else max(j - 1, 0), axis]
            tries[3, axis] = guess[axis] * (not back)
        least, dy, dx = np.inf, 0.0, 0.0
        for t in range(4):
            if t and abs(tries[t, 0] - dy) + abs(tries[t, 1] - dx) < 0.5:
                continue
            _difference(now, before, top, left, float(tries[t, 0]), float(tries[t, 1]), difference)
            cost = _levelled(difference, channels)
            if cost < _BETTER * least:
                least, dy, dx = cost, float(tries[t, 0]), float(tries[t, 1])
        least = np.inf
        for _ in range(_STEPS):
            _difference(now, before, top, left, dy, dx, difference)
            cost = _levelled(difference, channels)
            if cost > _CONVERGED * least:
                break
            least, offsets[i, j, 0], offsets[i, j, 1] = cost, dy, dx
            yy = xx = np.float32(_DAMPING * _PATCH**2)
            xy = ye = xe = np.float32(0)
            for y in range(_PATCH):
                down, right = (
                    slopes[0, top + y, left * channels :],
                    slopes[1, top + y, left * channels :],
                )
                for x in range(_PATCH * channels):
                    yy, xx, xy = yy + down[x] ** 2, xx + right[x] ** 2, xy + down[x] * right[x]
                    ye, xe = ye + down[x] * difference[y, x], xe + right[x] * difference[y, x]
            dy -= float((xx * ye - xy * xe) / (yy * xx - xy * xy))
            dx -= float((yy * xe - xy * ye) / (yy * xx - xy * xy))
    return offsets


@kernel
def _densify(now: Array, before: Array, offsets: Array) -> Array:
    """Each pixel's mean of the patches over it, weighted by how well they explain it."""
    height, width, channels = now.shape
    sums = np.zeros((3, height, width), np.float32)
    difference = np.empty((_PATCH, _PATCH * channels), np.float32)
    for i in range(offsets.shape[0]):
        for j in range(offsets.shape[1]):
            top, left = min(i * _STRIDE, height - _PATCH), min(j * _STRIDE, width - _PATCH)
            dy, dx = offsets[i, j, 0], offsets[i, j, 1]
            _difference(now, before, top, left, float(dy), float(dx), difference)
            for y in range(_PATCH):
                for x in range(_PATCH):
                    error = np.float32(2)
                    for c in range(channels):
                        error += difference[y, x * channels + c] ** 2
                    sums[0, top + y, left + x] += dy / error
                    sums[1, top + y, left + x] += dx / error
                    sums[2, top + y, left + x] += 1 / error
    return sums[:2] / sums[2:]
