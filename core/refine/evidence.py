"""What the colours in a band say: which side each pixel resembles, and where the edges are."""

import numpy as np

from ..arrays import Array
from ..kernel import kernel
from .band import Band

CELL = 4  # pixels a side; each label's mean colour in a cell is one sample of that label
_CELLS_AROUND = 1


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
    own, rival = _densities(
        band.flat, band.label, band.rival, colours, trust, free, width, np.float32(tolerance)
    )
    return np.log(own / rival)


@kernel
def _squared_steps(colours: Array, first: Array, second: Array) -> Array:
    squares = np.zeros(len(first), np.float32)
    for plane in colours:
        for pair in range(len(first)):
            squares[pair] += (plane[np.uint32(first[pair])] - plane[np.uint32(second[pair])]) ** 2
    return squares


@kernel
def _densities(
    flat: Array,
    label: Array,
    rival: Array,
    colours: Array,
    trust: Array,
    free: Array,
    width: int,
    tolerance: np.float32,
) -> tuple[Array, Array]:
    channels, count = colours.shape
    rows = flat // width
    columns = (flat - rows * width) // CELL + _CELLS_AROUND
    across = columns.max() + 1 + _CELLS_AROUND
    cells = ((rows - rows[0]) // CELL + _CELLS_AROUND) * across + columns
    # Each cell's samples form a linked list. Entry 0 ends a list.
    newest = np.zeros(cells.max() + (across + 1) * _CELLS_AROUND + 1, np.int32)
    older, owner = np.empty(count + 1, np.int32), np.empty(count + 1, np.int32)
    sums = np.empty((count + 1, channels + 1), np.float32)
    last_pixel, earlier_pixel = np.empty(count + 1, np.int32), np.empty(count, np.int32)
    samples = 0
    for i in range(count):
        sample = newest[cells[i]]
        while sample and owner[sample] != label[i]:
            sample = older[sample]
        if not sample:
            sample = samples = samples + 1
            older[sample], owner[sample], last_pixel[sample] = newest[cells[i]], label[i], -1
            newest[cells[i]], sums[sample] = sample, 0
        for c in range(channels):
            sums[sample, c] += trust[i] * colours[c, i]
        sums[sample, channels] += trust[i]
        if free[i]:
            earlier_pixel[i], last_pixel[sample] = last_pixel[sample], i
    for sample in range(1, samples + 1):
        for c in range(channels):
            sums[sample, c] /= sums[sample, channels]

    own, other = np.ones(count, np.float32), np.ones(count, np.float32)
    most = (CELL * (2 * _CELLS_AROUND + 1)) ** 2
    near, near_label = np.empty((channels + 1, most), np.float32), np.empty(most, np.int32)
    for group in range(1, samples + 1):
        i, found = last_pixel[group], 0
        for dy in range(-_CELLS_AROUND, _CELLS_AROUND + 1 if i >= 0 else -_CELLS_AROUND):
            for dx in range(-_CELLS_AROUND, _CELLS_AROUND + 1):
                sample = newest[cells[i] + dy * across + dx]
                while sample:
                    for c in range(channels + 1):
                        near[c, found] = sums[sample, c]
                    near_label[found], sample, found = owner[sample], older[sample], found + 1
        while i >= 0:
            ours = theirs = our_mass = their_mass = np.float32(1e-20)
            for s in range(found):
                distance = tolerance
                for c in range(channels):
                    distance += (colours[c, i] - near[c, s]) ** 2
                mine = near[channels, s] * (near_label[s] == label[i])
                opposed = near[channels, s] * (near_label[s] == rival[i])
                fit = np.float32(1) / (distance * distance)
                ours, our_mass = ours + mine * fit, our_mass + mine
                theirs, their_mass = theirs + opposed * fit, their_mass + opposed
            if their_mass > 1e-10:
                own[i], other[i] = ours / our_mass, theirs / their_mass
            i = earlier_pixel[i]
    return own, other
