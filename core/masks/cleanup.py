"""Filling holes, removing specks, and separating the parts of an object."""

import numpy as np

from ..arrays import Bools, Doubles, Int64s
from .components import Parts
from .objects import split
from .regions import connected_regions, region_labels, regions_under
from .runs import Runs, combine

SPECK_SHARE = 0.05  # of a typical region of the object: far below the spread of sizes among cells


def remove_specks(mask: Runs, spared: Runs) -> Runs:
    """Return the picture without each object's tiny parts, unless they hold a `spared` pixel."""
    if not mask:
        return mask
    regions = connected_regions(mask)
    labels = region_labels(regions, mask)
    areas = np.bincount(regions.values, regions.lengths)
    speck = np.zeros(len(areas), bool)
    for label in mask.areas:
        speck[labels == label] = _are_specks(areas[labels == label])
    speck[regions_under(regions, spared)] = False
    return combine(lambda label, region: label * ~speck[region], mask, regions)


def fill_holes(mask: Runs, spared: Runs) -> Runs:
    """Fill each gap that one object alone surrounds, unless it holds a `spared` pixel."""
    height, width = mask.shape
    gaps = connected_regions(mask.mapped(lambda label: label == 0), diagonal=False)
    if not gaps:
        return mask
    rows, lefts, rights, gap = gaps.spans
    left, right = mask.at(rows * width + lefts - 1), mask.at(rows * width + rights)
    filling = np.zeros(gap.max() + 1, np.int32)
    filling[gap] = left
    at_border = (rows == 0) | (rows == height - 1) | (lefts == 0) | (rights == width)
    filling[gap[at_border | (left != right) | (left != filling[gap])]] = 0
    filling[regions_under(gaps, spared)] = 0
    return mask.over(gaps.mapped(lambda region: filling[region]))


def separate_parts(mask: Runs) -> list[Runs]:
    """Return the masks of an object's separate parts, largest first. Specks join the nearest."""
    parts = Parts(mask)
    numbers = np.arange(len(parts.area))
    large = numbers[~_are_specks(parts.area)]
    large = large[np.argsort(-parts.area[large], kind="stable")]
    owner, nearest = np.zeros(len(numbers), np.int32), np.full(len(numbers), np.inf)
    for rank, part in enumerate(large):
        gaps = parts.gaps(parts.box(numbers == part))
        owner[gaps < nearest], nearest = rank, np.minimum(gaps, nearest)
    owner[large] = np.arange(len(large))
    ranks = Runs.from_spans(mask.shape, *mask.spans[:3], owner[parts.of_span] + 1)
    return list(split(ranks).values())


def _are_specks(areas: Int64s | Doubles) -> Bools:
    """Tell which of one object's parts are tiny beside the part that its median pixel lies in."""
    return areas < SPECK_SHARE * np.quantile(areas, 0.5, weights=areas, method="inverted_cdf")
