"""Keeping refined edges on screen while previews come and go."""

from functools import cached_property

import numpy as np

from scribblecut.core.arrays import Array
from scribblecut.core.masks.runs import Runs, combine

_SLIVER_SHARE = 0.015  # of the image's mean side: about the width of a superpixel


class Anchor:
    """A refined mask, and the preview of the same work."""

    def __init__(self, preview: Runs, refined: Runs) -> None:
        self._preview, self._refined = preview, refined
        self._last = (preview, Runs.empty(preview.shape)), refined

    def prepare(self) -> None:
        """Do now what the next preview would wait for."""
        _ = self._slivers

    def steady(self, preview: Runs, painted: Runs) -> Runs:
        """The refined mask wherever the preview is as it was, and not newly `painted` either."""
        if (preview, painted) != self._last[0]:  # most movements of a drag change nothing
            self._last = (preview, painted), self._merged(preview, painted)
        return self._last[1]

    def _merged(self, preview: Runs, painted: Runs) -> Runs:
        changed = combine(lambda new, old: new != old, preview, self._preview)
        regions, thin = self._slivers
        # A sliver that refinement had moved would be left as a crack beside the change.
        stale = np.zeros_like(thin)
        stale[regions.at(_neighbours(changed))] = True
        stale &= thin

        def newest(new: Array, moved: Array, paint: Array, region: Array, refined: Array) -> Array:
            return np.where((moved != 0) | (paint != 0) | stale[region], new, refined)

        return combine(newest, preview, changed, painted, regions, self._refined)

    @cached_property
    def _slivers(self) -> tuple[Runs, Array]:
        """The numbered regions that refinement changed, and which of them are thin."""
        from scribblecut.core.masks.regions import connected_regions

        moved = combine(lambda old, new: (old != new) * (new + 1), self._preview, self._refined)
        regions = connected_regions(moved)
        rows, lefts, rights, numbers = regions.spans
        count = int(regions.values.max()) + 1
        length = np.zeros(count)
        for starts, ends in ((rows, rows + 1), (lefts, rights)):
            first, last = np.full(count, max(moved.shape)), np.zeros(count, np.int64)
            np.minimum.at(first, numbers, starts)
            np.maximum.at(last, numbers, ends)
            length = np.maximum(length, last - first)
        area = np.bincount(numbers, rights - lefts, count)
        return regions, area < length * _SLIVER_SHARE * np.sqrt(np.prod(moved.shape))


def _neighbours(picture: Runs) -> Array:
    """Flat indices at and round the ends and the middle of each of the picture's spans."""
    height, width = picture.shape
    rows, lefts, rights, _ = picture.spans
    ends = rows * width + np.stack([lefts - 1, (lefts + rights) // 2, rights])
    return np.clip(np.concatenate([ends - width, ends, ends + width]), 0, height * width - 1)
