"""Connected regions of a run-length mask, at a cost that follows its outline and not its area."""

from collections.abc import Iterator

import numpy as np

from ..arrays import Bools, Box, Int32s
from .runs import Runs


def connected_regions(mask: Runs, *, diagonal: bool = True) -> Runs:
    """Number from 1, in reading order, each connected set of pixels that share a label."""
    from .components import Parts  # loads numba, which most exports can do without

    return Parts(mask, diagonal=diagonal).numbered()


def each_label(mask: Runs) -> Iterator[tuple[int, Box, Bools]]:
    """Yield each label in ascending order, with its bounds and where it lies within them."""
    for label, own in mask.by_label.items():
        yield label, own.box, own.crop(own.box, dtype=bool)


def regions_under(regions: Runs, picture: Runs) -> Int32s:
    """Return the numbers of the regions in which some pixel of `picture` is not 0."""
    found = np.unique(regions.where(picture).values)
    return found[found > 0]


def region_labels(regions: Runs, mask: Runs) -> Int32s:
    """Return the label that `mask` has under each of the numbered `regions`, by its number."""
    labels = np.zeros(regions.values.max() + 1, np.int32)
    labels[regions.values] = mask.at(regions.starts)
    return labels
