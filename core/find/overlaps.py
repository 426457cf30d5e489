"""Keeping suggestions off the objects that a page has, and off each other."""

from collections.abc import Sequence

import numpy as np

from ..masks.runs import Runs

_COVERED = 0.3  # a mask that lies on other objects by more than this share repeats them
_SWALLOWED = 0.5  # a mask that holds more than this share of an object is a clump that includes it


class MaskIndex:
    """A set of masks with their boxes, so that a new mask is compared only with those near it."""

    def __init__(self, masks: Sequence[Runs]) -> None:
        self._masks = list(masks)
        self._boxes = np.array([mask.box for mask in masks], np.int64).reshape(-1, 4)

    def jaccard(self, mask: Runs) -> float:
        """Return the highest Jaccard index of `mask` with any of the masks."""
        pairs = self._overlaps(mask)
        return max((shared / (mask.area + o.area - shared) for o, shared in pairs), default=0)

    def add(self, mask: Runs) -> Runs | None:
        """Add and return the free part of `mask`, unless it repeats what is there already."""
        pairs, free = self._overlaps(mask), mask
        if any(shared > _SWALLOWED * other.area for other, shared in pairs):
            return None
        for other, _ in pairs:
            free = free.unless(other)
        if free.area <= (1 - _COVERED) * mask.area:
            return None
        self._masks.append(free)
        self._boxes = np.vstack([self._boxes, free.box])
        return free

    def _overlaps(self, mask: Runs) -> list[tuple[Runs, int]]:
        """Return the masks that share pixels with `mask`, each with the number of those."""
        is_near = (self._boxes[:, :2] < mask.box[2:]) & (self._boxes[:, 2:] > mask.box[:2])
        near = (self._masks[index] for index in np.flatnonzero(is_near.all(axis=1)))
        return [(other, shared) for other in near if (shared := mask.where(other).area)]
