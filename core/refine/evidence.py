"""The colour terms of the cut on a band: unary log-likelihood ratios, and edge contrast."""

import numpy as np

from ..arrays import Bools, Floats, Int32s, Int64s
from ..kernel import kernel
from .band import Band

_CELL = 4  # pixels a side; each label's mean colour in a cell is one sample of that label
_OLDER, _LABEL, _PLACE, _LAST_PIXEL = range(4)  # the fields of a sample's record


def contrast(band: Band, colours: Floats) -> tuple[Floats, float]:
    """Return the squared colour difference of each pair of neighbours, and its mean."""
    squares = np.zeros(len(band.first), np.float32)
    _add_squared_steps(colours, band.first, band.second, squares)
    return squares, max(float(squares.sum()) / max(len(squares), 1), 1e-3)


def preference(
    band: Band, colours: Floats, trust: Floats, free: Bools, width: int, tolerance: float
) -> Floats:
    """Return the log-ratio of each `free` pixel's colour density under its label and its rival.

    The densities are kernel estimates from the band's pixels nearby, each weighted by `trust`.
    `colours` is (C, n), `width` is the picture's, and `tolerance` is the kernel's squared
    bandwidth.
    """
    channels, count = colours.shape
    rows = band.flat // width
    across = width // _CELL + 3  # with a margin of empty cells
    cell = ((rows - rows[0]) // _CELL + 1) * across + (band.flat - rows * width) // _CELL + 1
    newest = np.zeros(cell.max() + across + 2, np.int32)
    records, earlier = np.empty((count + 1, 4), np.int32), np.empty(count, np.int32)
    sums = np.zeros((count + 1, channels + 1), np.float32)
    used = 1 + _sample_cells(cell, band.label, colours, trust, free, newest, records, sums, earlier)
    sums[1:used, :-1] /= sums[1:used, -1:]
    offsets = (np.arange(-1, 2)[:, None] * across + np.arange(-1, 2)).ravel()
    samples = newest, records[:used], sums, earlier, offsets
    ratios = np.ones(count, np.float32)
    scratch = np.empty(_CELL**2, np.int32), np.empty((_CELL**2, channels + 2), np.float32)
    axes = tuple(range(channels))  # a tuple's length is known to the compiler, which then unrolls
    _density_ratios(band.rival, colours, axes, np.float32(tolerance), *samples, *scratch, ratios)
    return np.log(ratios)


@kernel
def _add_squared_steps(colours: Floats, first: Int32s, second: Int32s, squares: Floats) -> None:
    for c in range(len(colours)):
        for pair in range(len(first)):
            step = colours[c, np.uint32(first[pair])] - colours[c, np.uint32(second[pair])]
            squares[pair] += step * step


@kernel
def _sample_cells(
    cell: Int64s,
    label: Int32s,
    colours: Floats,
    trust: Floats,
    free: Bools,
    newest: Int32s,
    records: Int32s,
    sums: Floats,
    earlier: Int32s,
) -> int:
    """Pool the pixels of each label in each cell into a sample. Returns the number of samples.

    A cell's samples form a linked list, from `newest[cell]` along `records[sample, _OLDER]` to 0.
    A sample's free pixels form another, from `records[sample, _LAST_PIXEL]` along `earlier` to −1.
    `sums` gets each sample's weighted colours, and then its weight.
    """
    channels, count = colours.shape
    samples = 0
    for i in range(count):
        sample = newest[cell[i]]
        while sample and records[sample, _LABEL] != label[i]:
            sample = records[sample, _OLDER]
        if not sample:
            sample = samples = samples + 1
            records[sample, _OLDER], records[sample, _LABEL] = newest[cell[i]], label[i]
            records[sample, _PLACE], records[sample, _LAST_PIXEL] = cell[i], -1
            newest[cell[i]] = sample
        for c in range(channels):
            sums[sample, c] += trust[i] * colours[c, i]
        sums[sample, channels] += trust[i]
        earlier[i] = records[sample, _LAST_PIXEL]
        records[sample, _LAST_PIXEL] = i if free[i] else earlier[i]
    return samples


@kernel
def _density_ratios(
    rival: Int32s,
    colours: Floats,
    axes: tuple[int, ...],
    tolerance: np.float32,
    newest: Int32s,
    records: Int32s,
    means: Floats,
    earlier: Int32s,
    offsets: Int64s,
    pixels: Int32s,
    block: Floats,
    ratios: Floats,
) -> None:
    """Fill `ratios` for the free pixels, from the samples in the cells at `offsets` from theirs.

    `pixels` and `block` are scratch for one sample's free pixels. A row of `block` holds a pixel's
    density under its own label, that under its rival, and its colour.
    """
    channels = len(axes)
    for group in range(1, len(records)):
        i, found = records[group, _LAST_PIXEL], 0
        if i < 0:
            continue
        # Where three labels meet in one cell, one rival speaks for all its pixels.
        own, opposed = records[group, _LABEL], rival[i]
        while i >= 0:
            block[found, 0] = block[found, 1] = 1e-30
            for c in range(channels):
                block[found, 2 + c] = colours[c, i]
            pixels[found], i, found = i, earlier[i], found + 1
        our_mass = their_mass = np.float32(0)
        for near in range(len(offsets)):
            sample = np.uint32(newest[records[group, _PLACE] + offsets[near]])
            while sample:
                label, mass = records[sample, _LABEL], means[sample, channels]
                if (label == own) | (label == opposed):
                    side = np.uint32(label != own)
                    for pixel in range(found):
                        distance = tolerance
                        for c in range(channels):
                            step = block[pixel, 2 + c] - means[sample, c]
                            distance += step * step
                        block[pixel, side] += mass / (distance * distance)
                    our_mass += mass * (label == own)
                    their_mass += mass * (label != own)
                sample = np.uint32(records[sample, _OLDER])
        for pixel in range(found if their_mass else 0):
            ratios[pixels[pixel]] = block[pixel, 0] * their_mass / (block[pixel, 1] * our_mass)
