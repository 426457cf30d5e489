"""Filling holes and removing specks, without overruling any stroke."""

import numpy as np

from .regions import connected_regions, region_labels, regions_under
from .runs import Runs, combine

SPECK_SHARE = 0.05  # of a typical region of the object: far below the spread of sizes among cells


def remove_specks(mask: Runs, spared: Runs) -> Runs:
    """The label picture without each object's tiny parts, unless they hold a `spared` pixel."""
    if not mask:
        return mask
    regions = connected_regions(mask)
    labels = region_labels(regions, mask)
    areas = np.bincount(regions.values, regions.lengths)
    speck = np.zeros(len(areas), bool)
    for label in mask.areas:
        own = areas[labels == label]
        typical = np.quantile(own, 0.5, weights=own, method="inverted_cdf")
        speck[labels == label] = own < SPECK_SHARE * typical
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
