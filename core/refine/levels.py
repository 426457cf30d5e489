"""Min-cuts on the pixels of a narrow band, level by level up to full size."""

import numpy as np

from ..arrays import Bools, Floats
from ..errors import Cancelled, Stop
from ..graph.potts import Potts, minimise_potts
from ..graph.seeds import FREE
from ..graph.views import Views
from ..masks.runs import Runs, combine
from .band import Band, list_band, near_boundaries, repainted, values_at
from .evidence import contrast, preference
from .smoothing import smoothed

# These came from a coordinate search on the benchmark photos. The optimum is flat: the whole
# search gained about 0.001 of mean Jaccard.
_REACH = 3  # pixels each side of a boundary that may change
_LATER_REACH = 2  # at later levels, where the boundary is off by one coarser pixel at most
_INERTIA = 0.12  # the cost of changing a pixel's label, and again for each step of its depth
_COLOUR_WEIGHT = 0.35
# The colour kernel's squared bandwidth, over the mean squared step between neighbours.
_TOLERANCE = 0.5
_EDGE = 1.5  # the squared step, over that mean, at which a Potts weight falls by a factor e
_SMOOTHNESS = 2.0
_FLOOR = 0.2  # the least Potts weight, at the sharpest edge, over _SMOOTHNESS
_STRIP = 24_000  # band pixels per cut, which holds the GIL for about 2 ms
_OVERLAP = 4  # rows that a strip looks ahead, so that no seam shows


def refine(
    views: Views,
    labels: Runs,
    level: int,
    marks: Runs,
    cancelled: Stop,
    firmness: float = 1.0,
    sigma: float = 0,
) -> Runs:
    """Enlarge `labels` from a pyramid `level` to full size, with a min-cut at each level.

    The result obeys the full-size `marks`. `firmness` multiplies the cost of moving the outline at
    the first level. After that level the outline is smoothed by a blur of `sigma` pixels, which
    also raises the cost of its length at the later levels.
    """
    reach, inertia, floor = _REACH, firmness * _INERTIA, _FLOOR
    for finer in range(level, -1, -1):
        if finer < level:
            labels = labels.enlarged(2, views.level_shape(finer))
        reduced = marks.reduced(1 << finer)
        labels = _refine_level(views, labels, finer, reach, inertia, floor, reduced, cancelled)
        labels = smoothed(labels, sigma) if finer == level else labels
        reach, inertia, floor = _LATER_REACH, _INERTIA, _FLOOR * max(sigma, 1) ** 2
    return labels


def obeying(labels: Runs, marks: Runs) -> Runs:
    """Return `labels` with each marked pixel set to its mark, or to 0 under a background mark."""
    return combine(lambda label, mark: label * (mark == 0) + np.maximum(mark, 0), labels, marks)


def _refine_level(
    views: Views,
    labels: Runs,
    level: int,
    reach: int,
    inertia: float,
    floor: float,
    marks: Runs,
    cancelled: Stop,
) -> Runs:
    """Return `labels` after one min-cut, in which pixels within `reach` of a boundary may change.

    `inertia` is the cost of a change, and `floor` is added to each Potts weight.
    """
    labels, radius = obeying(labels, marks), reach + 1  # one more ring, for its colours
    zone = near_boundaries(labels, radius)
    if not zone:
        return labels
    band = list_band(labels, zone, radius)
    colours = views.colours(level, band.flat)
    free = (band.depth < reach) & (values_at(marks, band.flat) == 0)
    squares, mean_square = contrast(band, colours)
    trust = (band.depth + 0.5).astype(np.float32) ** 2
    width = labels.shape[1]
    log_ratio = preference(band, colours, trust, free, width, _TOLERANCE * mean_square)
    to_change = _COLOUR_WEIGHT * log_ratio + inertia * (1 + band.depth.astype(np.float32))
    weights = _SMOOTHNESS * (np.exp(squares * (-1 / (_EDGE * mean_square))) + floor)
    # An inner pixel whose colour favours its own label seldom changes, so the cut is spared it.
    free &= (band.depth == 0) | (log_ratio <= 0)
    changed = _cut_strips(band, to_change, weights, free, width, cancelled)
    return repainted(labels, band.flat[changed], band.rival[changed])


def _cut_strips(
    band: Band,
    to_change: Floats,
    weights: Floats,
    free: Bools,
    width: int,
    cancelled: Stop,
) -> Bools:
    """Tell whether each of the band's pixels takes its rival label, by min-cuts on strips of rows.

    `to_change` is each pixel's unary cost of that, and `weights` are the pairs' Potts weights.
    A pixel chooses the lower or the higher of its two labels, so one binary cut serves any number
    of objects. Where three labels meet, neighbours that choose between different labels are not
    joined.
    """
    was_high = band.label > band.rival
    seeds = np.where(free, FREE, was_high)
    costs = np.zeros((len(free), 2))
    costs[:, 1] = np.where(was_high, -to_change, to_change)
    contest = band.label + band.rival
    if np.ptp(contest[band.label != band.rival]):
        weights = weights * (contest.take(band.first) == contest.take(band.second))
    weights = weights.astype(np.float64)
    for start in range(0, len(free), _STRIP):
        if cancelled():
            raise Cancelled
        end = min(start + _STRIP, len(free))
        reach = band.flat[start] - width, band.flat[end - 1] + _OVERLAP * width
        low, high = np.searchsorted(band.flat, reach).tolist()
        pairs = slice(*np.searchsorted(band.first, np.array([low, high], np.int32)))
        first, second, weight = band.first[pairs] - low, band.second[pairs] - low, weights[pairs]
        second = np.where(second < high - low, second, first)
        strip = seeds[low:high]
        chosen = minimise_potts(costs[low:high], Potts(first, second, weight), strip, strip)
        seeds[start:end] = chosen[start - low : end - low]
    return seeds != was_high
