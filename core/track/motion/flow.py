"""Dense optical flow by inverse search (Kroeger et al. 2016), on all channels."""

import numpy as np

from ...arrays import Doubles, Floats, Integers
from ...image.blur import blur
from ...image.sampling import interpolate
from ...kernel import kernel

_PATCH, _STRIDE = 8, 4  # the side of a patch and the distance between two, in pixels
_STEPS = 4  # the most Gauss-Newton steps for each patch
_BETTER = 0.9  # another offset replaces a patch's own only if it costs less than this share of it
_CONVERGED = 0.98  # the steps end once one leaves more than this share of the cost
_DAMPING = 1.0  # is added to each squared gradient, so that flat patches stay where they are
_COARSEST_SIDE = 20  # the fewest pixels along a side of the pyramid's top level
_LIGHTING = 0.8  # the share of a patch's mean difference that is put down to a change of light


def optical_flow(now: Floats, before: Floats, guess: Doubles) -> Floats:
    """Return the (2, h, w) offsets from each pixel of `now` to its place in `before`.

    Both images are (C, h, w). The flow is found from coarse to fine. `guess` is one offset that is
    likely for many pixels, such as the background's, and every patch tries it.
    """
    shape = now.shape[1:]
    flow = np.zeros((2, *shape), np.float32)
    if min(shape) >= 2 * _COARSEST_SIDE:
        coarse = optical_flow(_halved(now), _halved(before), guess / 2)
        flow = blur(2 * coarse.repeat(2, 1).repeat(2, 2)[:, : shape[0], : shape[1]], 1)
    # The kernels take images as (h, w × C), so that a row of a patch is contiguous.
    channels = len(now)
    now, before = (np.moveaxis(each, 0, 2) for each in (now, before))
    down, across, now, before = (
        np.ascontiguousarray(each).reshape(shape[0], -1)
        for each in (*np.gradient(now, axis=(0, 1)), now, before)
    )
    tops, lefts = (
        np.minimum(np.arange(0, side - _PATCH + _STRIDE, _STRIDE), side - _PATCH) for side in shape
    )
    offsets = np.ascontiguousarray(flow[:, tops[:, None] + _PATCH // 2, lefts + _PATCH // 2])
    patches = now, before, tops, lefts, offsets, np.empty((_PATCH, _PATCH * channels), np.float32)
    _search(*patches, down, across, guess.astype(np.float32), np.empty((4, 2)))
    sums = np.zeros((3, *shape), np.float32)
    _densify(*patches, sums)
    return sums[:2] / sums[2]


def warped(planes: Floats, flow: Floats) -> Floats:
    """Sample (C, h, w) `planes` at the places that a (2, h, w) `flow` points to."""
    ys, xs = (np.indices(flow.shape[1:]) + flow).reshape(2, -1)
    values = np.empty((len(planes), len(ys)), np.float32)
    interpolate(planes, ys, xs, values)
    return values.reshape(len(planes), *flow.shape[1:])


def _halved(planes: Floats) -> Floats:
    return np.ascontiguousarray(blur(planes, 1)[:, ::2, ::2])


@kernel
def _difference(
    now: Floats, before: Floats, top: int, left: int, dy: float, dx: float, out: Floats
) -> None:
    """Fill `out` with `before` at the offset (dy, dx) minus `now`, for the patch at (top, left)."""
    channels = out.shape[1] // _PATCH
    row = min(max(top + dy, 0.0), len(now) - _PATCH - 0.001)
    column = min(max(left + dx, 0.0), now.shape[1] // channels - _PATCH - 0.001)
    i, j = np.uint32(row), np.uint32(column)
    down, right = np.float32(row - i), np.float32(column - j)
    source, own, one = np.uint32(j * channels), np.uint32(left * channels), np.uint32(channels)
    for y in range(_PATCH):
        for x in range(np.uint32(out.shape[1])):
            upper, lower = before[i + y, source + x], before[i + y + 1, source + x]
            upper += right * (before[i + y, source + x + one] - upper)
            lower += right * (before[i + y + 1, source + x + one] - lower)
            out[y, x] = upper + down * (lower - upper) - now[top + y, own + x]


@kernel
def _patch_cost(difference: Floats) -> float:
    """Return a patch's sum of absolute `difference`, after taking a change of light out of it."""
    channels = difference.shape[1] // _PATCH
    mean = total = np.float32(0)
    for y in range(_PATCH):
        for x in range(_PATCH):
            mean += difference[y, x * channels]
    mean *= np.float32(_LIGHTING / (_PATCH * _PATCH))
    for y in range(_PATCH):
        for x in range(_PATCH):
            difference[y, x * channels] -= mean
    for y in range(_PATCH):
        for x in range(difference.shape[1]):
            total += abs(difference[y, x])
    return float(total)


@kernel
def _search(
    now: Floats,
    before: Floats,
    tops: Integers,
    lefts: Integers,
    offsets: Floats,
    difference: Floats,
    down: Floats,
    across: Floats,
    guess: Floats,
    tries: Doubles,
) -> None:
    """Improve the (2, rows, columns) `offsets` of the patches, in one sweep down and one up.

    Each patch starts from the best of four `tries`: its own offset, those of the two neighbours
    that were visited before it, and `guess` on the way down or zero on the way up. It then makes
    Gauss-Newton steps, with the gradients `down` and `across` of `now`. `difference` and `tries`
    are scratch space.
    """
    rows, columns = len(tops), len(lefts)
    for sweep in range(2 * rows * columns):
        back = sweep >= rows * columns
        patch = 2 * rows * columns - 1 - sweep if back else sweep
        i, j, turn = patch // columns, patch % columns, 2 * back - 1
        for axis in range(2):
            tries[0, axis], tries[3, axis] = offsets[axis, i, j], guess[axis] * (not back)
            tries[1, axis] = offsets[axis, min(max(i + turn, 0), rows - 1), j]
            tries[2, axis] = offsets[axis, i, min(max(j + turn, 0), columns - 1)]
        least, dy, dx = np.inf, 0.0, 0.0
        for t in range(4):
            if t and abs(tries[t, 0] - dy) + abs(tries[t, 1] - dx) < 0.5:
                continue
            _difference(now, before, tops[i], lefts[j], tries[t, 0], tries[t, 1], difference)
            cost = _patch_cost(difference)
            if cost < _BETTER * least:
                least, dy, dx = cost, tries[t, 0], tries[t, 1]
        least, left = np.inf, np.uint32(lefts[j] * difference.shape[1] // _PATCH)
        for _ in range(_STEPS):
            _difference(now, before, tops[i], lefts[j], dy, dx, difference)
            cost = _patch_cost(difference)
            if cost > _CONVERGED * least:
                break
            least, offsets[0, i, j], offsets[1, i, j] = cost, dy, dx
            yy = xx = np.float32(_DAMPING * _PATCH * _PATCH)
            xy = ye = xe = np.float32(0)
            for y in range(_PATCH):
                for x in range(np.uint32(difference.shape[1])):
                    gy, gx = down[tops[i] + y, left + x], across[tops[i] + y, left + x]
                    yy, xx, xy = yy + gy * gy, xx + gx * gx, xy + gy * gx
                    ye, xe = ye + gy * difference[y, x], xe + gx * difference[y, x]
            dy -= float((xx * ye - xy * xe) / (yy * xx - xy * xy))
            dx -= float((yy * xe - xy * ye) / (yy * xx - xy * xy))


@kernel
def _densify(
    now: Floats,
    before: Floats,
    tops: Integers,
    lefts: Integers,
    offsets: Floats,
    difference: Floats,
    sums: Floats,
) -> None:
    """Add each patch's weighted offset, and its weight, to the (3, h, w) `sums` of its pixels.

    A patch weighs more at a pixel the better it explains that pixel.
    """
    channels = difference.shape[1] // _PATCH
    for i in range(len(tops)):
        for j in range(len(lefts)):
            top, left, dy, dx = tops[i], lefts[j], offsets[0, i, j], offsets[1, i, j]
            _difference(now, before, top, left, np.float64(dy), np.float64(dx), difference)
            for y in range(_PATCH):
                for x in range(_PATCH):
                    error = np.float32(2)
                    for c in range(x * channels, (x + 1) * channels):
                        error += difference[y, c] * difference[y, c]
                    sums[0, top + y, left + x] += dy / error
                    sums[1, top + y, left + x] += dx / error
                    sums[2, top + y, left + x] += 1 / error
