"""A mask as numbered regions: the things that are counted, measured and exported one by one."""

from collections import deque
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from ..masks.regions import connected_regions
from ..masks.runs import Runs
from .clumps import split_clumps
from .region_edits import edited
from .region_options import RegionEdit, RegionOptions

# Recent results, so that a further edit starts from those before it.
_recent: deque[tuple[Runs, RegionOptions, tuple[RegionEdit, ...], Runs]] = deque(maxlen=4)


def measured_regions(mask: Runs, options: RegionOptions, edits: Sequence[RegionEdit] = ()) -> Runs:
    """The objects' separate regions, split and filtered by size, numbered from 1, then edited.

    An edit leaves the other regions their numbers, so removing and joining leave gaps.
    """
    edits, done, regions = tuple(edits), 0, None
    for its_mask, its_options, its_edits, result in _recent.copy():
        begins = len(its_edits) >= done and edits[: len(its_edits)] == its_edits
        if begins and its_options == options and its_mask == mask:
            done, regions = len(its_edits), result
    if regions is None:
        regions = _filtered(_automatic(mask, options.split), options)
    for edit in edits[done:]:
        regions = edited(regions, mask, edit)
    _recent.append((mask, options, edits, regions))
    return regions


@lru_cache(maxsize=4)
def _automatic(mask: Runs, split: float | None) -> Runs:
    """The connected regions of `mask`, with clumps split if `split` is not None."""
    regions = connected_regions(mask, diagonal=False)  # cells that meet at a corner are two
    return regions if split is None or not regions else split_clumps(regions, split)


def _filtered(regions: Runs, options: RegionOptions) -> Runs:
    """The regions within the size limits, numbered again from 1."""
    areas = np.bincount(regions.values, regions.lengths)
    kept = areas >= options.min_pixels
    if options.max_pixels is not None:
        kept &= areas <= options.max_pixels
    kept[0] = False
    numbers = kept.cumsum() * kept
    return regions.mapped(lambda old: numbers[old])
