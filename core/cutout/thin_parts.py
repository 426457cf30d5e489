"""Finding spokes and wires: ridges that keep a direction which few round them share."""

import numpy as np
from PIL import Image

from ..arrays import Bools, Box, Bytes, Floats, Pixels
from ..masks.runs import Runs
from .planes import dilated, dot, eroded, tiles, within
from .threads import Threads

# Chosen on the tuning wheels of tests/benchmarks/matting.py, and on a photo of a bicycle.
_HALF_WIDTH = 0.8  # pixels, of the widest ridge
_DIRECTIONS = 24
_NOISE = 2.0  # levels
_CELL = 16  # pixels, over which it is judged what is usual
_USUAL = 2.0  # this many times the usual line of a direction counts for nothing
_LINE = 0.25  # the least score of a line
_TILE = 128  # pixels
_CANDIDATE = 0.35  # the least vote of a pixel on a line


def thin_parts(pixels: Bytes, brushed: Runs, scale: float, threads: Threads) -> Runs:
    """Return 1 on the `brushed` lines, which a reduced picture would hide from the networks."""
    found = np.zeros(brushed.shape, bool)

    def search(tile: Box) -> Bools:
        box = tile.grown(round(_CELL * scale), brushed.shape)
        planes = np.ascontiguousarray(np.moveaxis(pixels[box.slices], 2, 0)[:3])
        return _lines(_ridges(planes, scale), scale)[within(tile, box)] > _LINE

    squares = [tile for tile in tiles(brushed.box, round(_TILE * scale)) if brushed.clipped(tile)]
    for tile, lines in zip(squares, threads.map(search, squares), strict=True):
        found[tile.slices] = lines
    return Runs.from_dense(found).where(brushed)


def _ridges(planes: Bytes, scale: float) -> Floats:
    """Return how far each level stands above or below both its sides, from two top-hat filters."""
    radius = round(_HALF_WIDTH * scale + 0.5)
    opened, closed = (
        dilated(eroded(planes, radius), radius),
        eroded(dilated(planes, radius), radius),
    )
    return np.subtract(planes - opened, closed - planes, dtype=np.float32)


def _lines(ridge: Floats, scale: float) -> Floats:
    """Return a score of up to 1 for each pixel of the (3, H, W) ridges that lies on a line.

    A line keeps one hue along 16 pixels, or 32 in a large image.
    """
    side, doublings = round(_CELL * scale), 5 if scale > 1.5 else 4
    size = np.sqrt(dot(ridge, ridge) / 3)
    limit = size + _averaged(size, side) / 2 + _NOISE  # so that one bright spot makes no line
    y, x = np.nonzero(size > _CANDIDATE * limit)
    hues, margin = ridge[:, y, x] / size[y, x] / 3, 2 ** (doublings - 1) + 2
    votes = np.pad((100 * ridge / limit).astype(np.int16), [(0, 0), *[(margin, margin)] * 2])
    pitch = votes.shape[2]
    rows, columns = np.ogrid[: size.shape[0] : 4, : size.shape[1] : 4]
    places, grid, cell = y * pitch + x, rows * pitch + columns, y // 4 * columns.size + x // 4
    best = np.zeros(len(y), np.float32)
    for angle in np.arange(_DIRECTIONS) * np.pi / _DIRECTIONS:
        sums = _summed(votes, angle, doublings, margin)
        usual = _averaged(np.abs(sums.take(grid, 1)).sum(axis=0, dtype=np.float32) / 3, side // 4)
        along = dot(sums.take(places, 1).astype(np.float32), hues.astype(np.float32))
        np.maximum(best, along - _USUAL * usual.take(cell), out=best)
    found = np.zeros(size.shape, np.float32)
    found[y, x] = best / (100 * 2**doublings)
    return found


def _averaged(plane: Pixels, side: int) -> Floats:
    """Return a smooth local mean, over about twice `side` pixels."""
    image = Image.fromarray(plane.astype(np.float32))
    return np.asarray(image.reduce(side).resize(image.size, Image.Resampling.BILINEAR))


def _summed(votes: Pixels, angle: float, doublings: int, margin: int) -> Pixels:
    """Return sums along lines of 2**doublings pixels, indexed by their middle less `margin`."""
    strides, sums, middle = (votes.shape[2], 1), votes.reshape(3, -1), np.zeros(2, int)
    for doubling in range(doublings):
        step = np.rint(2**doubling * np.array([np.sin(angle), np.cos(angle)])).astype(int)
        step *= np.sign(step @ strides)
        sums, middle = sums[:, : -step @ strides] + sums[:, step @ strides :], middle + step
    return sums[:, (margin - middle // 2) @ strides :]
