"""What the colours in a band say: which side each pixel resembles, and where the edges are."""

import numpy as np

from ..arrays import Array
from ..kernel import kernel
from .band import Band

_CELL = 4  # pixels a side; each label's mean colour in a cell is one sample of that label
_OLDER, _LABEL, _PLACE, _LAST_PIXEL = range(4)  # the fields of a sample's record


def contrast(band: Band, colours: Array) -> tuple[Array, float]:
    """The squared colour difference of each pair of neighbours, and its mean."""
    squares = _squared_steps(colours, band.first, band.second)
    return squares, max(float(squares.sum()) / max(len(squares), 1), 1e-3)


def preference(
    band: Band, colours: Array, trust: Array, free: Array, width: int, tolerance: float
) -> Array:
    """For each free pixel, the log-ratio of how well its own label and its rival explain it.

    A label's colours are those nearby, each pixel weighted by `trust`. `tolerance` is the squared
    colour difference that counts as none.
    """
    samples = _sample_cells(band.flat, band.label, colours, trust, free, width)
    return np.log(_density_ratios(band.rival, colours, np.float32(tolerance), *samples))


@kernel
def _squared_steps(colours: Array, first: Array, second: Array) -> Array:
    squares = np.zeros(len(first), np.float32)
    for plane in colours:
        for pair in range(len(first)):
            squares[pair] += (plane[np.uint32(first[pair])] - plane[np.uint32(second[pair])]) ** 2
    return squares


@kernel
def _sample_cells(
    flat: Array, label: Array, colours: Array, trust: Array, free: Array, width: int
) -> tuple[Array, Array, Array, Array, int]:
    """Samples in linked lists, which entry 0 ends.

    Returns each cell's newest sample; each sample's record and colour with its weight; each free
    pixel's predecessor in its sample; and the number of cells in a row.
    """
    channels, count = colours.shape
    across, top = width // _CELL + 3, flat[0] // width
    newest = np.zeros(((flat[-1] // width - top) // _CELL + 3) * across, np.int32)
    records = np.empty((count + 1, 4), np.int32)
    sums = np.empty((count + 1, channels + 1), np.float32)
    earlier = np.empty(count, np.int32)
    samples = row_start = row_end = first_cell = 0
    for i in range(count):
        if flat[i] >= row_end:
            row = flat[i] // width
            row_start, row_end = row * width, (row + 1) * width
            first_cell = ((row - top) // _CELL + 1) * across + 1
        cell = first_cell + (flat[i] - row_start) // _CELL
        sample = newest[cell]
        while sample and records[sample, _LABEL] != label[i]:
            sample = records[sample, _OLDER]
        if not sample:
            sample = samples = samples + 1
            records[sample, _OLDER], records[sample, _LABEL] = newest[cell], label[i]
            records[sample, _PLACE], records[sample, _LAST_PIXEL] = cell, -1
            newest[cell] = sample
            for c in range(channels + 1):
                sums[sample, c] = 0
        for c in range(channels):
            sums[sample, c] += trust[i] * colours[c, i]
        sums[sample, channels] += trust[i]
        earlier[i] = records[sample, _LAST_PIXEL]
        records[sample, _LAST_PIXEL] = i if free[i] else earlier[i]
    for sample in range(1, samples + 1):
        for c in range(channels):
            sums[sample, c] /= sums[sample, channels]
    return newest, records[: samples + 1], sums, earlier, across


@kernel
def _density_ratios(
    rival: Array,
    colours: Array,
    tolerance: np.float32,
    newest: Array,
    records: Array,
    means: Array,
    earlier: Array,
    across: int,
) -> Array:
    """Compare the free pixels of each sample with the samples of 3 × 3 cells."""
    channels, lanes = len(colours), _CELL * _CELL
    ratios = np.ones(len(rival), np.float32)
    pixels, block = np.empty(lanes, np.int32), np.zeros((lanes, channels), np.float32)
    fit = np.empty((2, lanes), np.float32)
    offsets = [down * across + right for down in (-1, 0, 1) for right in (-1, 0, 1)]
    for group in range(1, len(records)):
        i, found = records[group, _LAST_PIXEL], 0
        if i < 0:
            continue
        # Where three labels meet in one cell, one rival speaks for all its pixels.
        own, opposed = records[group, _LABEL], rival[i]
        while i >= 0:
            for c in range(channels):
                block[found, c] = colours[c, i]
            pixels[found], i, found = i, earlier[i], found + 1
        for lane in range(found):
            fit[0, lane] = fit[1, lane] = 1e-30
        our_mass = their_mass = np.float32(0)
        for offset in offsets:
            sample = np.uint32(newest[records[group, _PLACE] + offset])
            while sample:
                label, mass = records[sample, _LABEL], means[sample, channels]
                if label == own or label == opposed:  # noqa: SIM109 (a tuple is slower here)
                    side = int(label != own)
                    for lane in range(found):
                        distance = tolerance
                        if channels == 3:  # a constant lets the commonest case unroll
                            for c in range(3):
                                distance += (block[lane, c] - means[sample, c]) ** 2
                        else:
                            for c in range(channels):
                                distance += (block[lane, c] - means[sample, c]) ** 2
                        fit[side, lane] += mass / (distance * distance)
                    our_mass += mass * np.float32(1 - side)
                    their_mass += mass * np.float32(side)
                sample = np.uint32(records[sample, _OLDER])
        for lane in range(found if their_mass else 0):
            ratios[pixels[lane]] = fit[0, lane] * their_mass / (fit[1, lane] * our_mass)
    return ratios
