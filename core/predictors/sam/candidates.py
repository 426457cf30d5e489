"""SAM's candidate masks for one query, and the windows in which they are decoded."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...arrays import Bools, Box, Doubles, Floats, Int64s
from .decoder import CELLS
from .query import MASK_SIDE, WHOLE

LIMIT = 8.0  # log-odds are clipped to this, so that a few sure pixels do not rule a node's mean
_LEAST_MARGIN = 32  # cells: with less of its surroundings, SAM draws a small thing worse


def window_round(places: Doubles, margin: float, least: int = _LEAST_MARGIN) -> Box:
    """Return a window of whole tiles round some (n, 2) `places`.

    Its margin is `margin` times the extent of the places, and at least `least` cells.
    """
    low, high = places.min(axis=0) * MASK_SIDE, places.max(axis=0) * MASK_SIDE
    cells = max(int(margin * np.hypot(*(high - low))), least)
    box = Box(*low.astype(int).tolist(), *high.astype(int).tolist())
    return box.grown(cells, WHOLE.shape).reduced(CELLS).scaled(CELLS)


@dataclass(frozen=True)
class CandidateMasks:
    """The (4, h, w) `logits` of SAM's masks in a `window` of cells, with its `scores` for them."""

    logits: Floats
    scores: Floats
    window: Box

    @cached_property
    def masks(self) -> Bools:
        return self.logits > 0

    @cached_property
    def areas(self) -> Int64s:
        return np.array([np.count_nonzero(mask) for mask in self.masks])

    @cached_property
    def bounds(self) -> Int64s:
        """Each mask's top, left, bottom and right among all cells, as a (4, 4) array."""
        rows, columns = (np.max(self.masks, axis=axis) for axis in (2, 1))
        first = [line.argmax(axis=1) for line in (rows, columns)]
        last = [line.shape[1] - line[:, ::-1].argmax(axis=1) for line in (rows, columns)]
        return np.column_stack(first + last) + np.tile(self.window[:2], 2)

    @property
    def cut_off(self) -> Bools:
        """Whether each mask reaches a side of the window beyond which the crop goes on."""
        reached = (self.bounds == self.window) & np.not_equal(self.window, WHOLE)
        return reached.any(axis=1) & (self.areas > 0)

    def at(self, places: Doubles) -> Floats:
        """Return each mask's logits at (n, 2) `places`, or −LIMIT outside the window."""
        cells = (places * MASK_SIDE).astype(np.int64) - self.window[:2]
        inside = cells.clip(0, np.subtract(self.window.shape, 1))
        return np.where((cells == inside).all(axis=1), self.logits[:, *inside.T], -LIMIT)

    def covered(self, places: Doubles) -> Doubles:
        """Return the share of the `places` that each mask holds, or 0 if there are none."""
        return (self.at(places) > 0).sum(axis=1) / max(len(places), 1)

    def mixed(self, weights: Doubles) -> Floats:
        """Return a weighted mean of the logits, on all the cells of the crop."""
        logits = np.full(WHOLE.shape, -LIMIT, np.float32)
        logits[self.window.slices] = np.einsum("m,myx->yx", weights.astype("f4"), self.logits)
        return logits
