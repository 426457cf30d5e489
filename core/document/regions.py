"""Connected regions of a run-length mask, at a cost that follows its outline and not its area."""

from collections.abc import Iterator

import numpy as np

from ..arrays import Array, Box
from ..runs import Runs


def connected_regions(mask: Runs, *, diagonal: bool = True) -> Runs:
    """Number from 1, in reading order, each connected set of pixels that share a label."""
    from ..strokes.parts import Parts  # loads numba, which most exports can do without

    rows, lefts, rights, _ = mask.spans
    numbers = Parts(mask, diagonal=diagonal).of_span + 1
    return Runs.from_spans(mask.shape, rows, lefts, rights, numbers)


def each_label(mask: Runs) -> Iterator[tuple[int, Box, Array]]:
    """Each label in ascending order, its bounds, and where it lies within them."""
    order = np.argsort(mask.spans[3], kind="stable")
    labels, firsts = np.unique(mask.spans[3][order], return_index=True)
    for label, own in zip(labels.tolist(), np.split(order, firsts)[1:], strict=True):
        rows, lefts, rights = (part[own] for part in mask.spans[:3])
        box = Box(int(rows[0]), int(lefts.min()), int(rows[-1]) + 1, int(rights.max()))
        part = Runs.from_spans(box.shape, rows - box.top, lefts - box.left, rights - box.left, 1)
        yield label, box, np.repeat(part.values > 0, part.lengths).reshape(box.shape)


def regions_under(regions: Runs, picture: Runs) -> Array:
    """The numbers of the regions in which some pixel of `picture` is not 0."""
    found = np.unique(regions.where(picture).values)
    return found[found > 0]


def region_labels(regions: Runs, mask: Runs) -> Array:
    """The label in `mask` of each region, by its number."""
    labels = np.zeros(regions.values.max() + 1, np.int32)
    labels[regions.values] = mask.at(regions.starts)
    return labels
