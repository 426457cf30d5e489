"""The masks that a model proposes in one crop, and the points at which it is asked for them.

A cell is one of the SIDE × SIDE squares of the crop, at which the model gives its logits.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from math import prod

import numpy as np
from PIL import Image
from scipy import ndimage

from ..arrays import Box, Floats, Int64s, Reals
from ..masks.runs import Runs
from ..predictors.proposer import SIDE, WINDOW_STEP, Proposer

_GRID = SIDE, SIDE
_SAME = 0.8  # the Jaccard index above which two masks are one candidate
_SPECK = 0.1  # parts below this share of a mask's largest part are dropped
_PINHOLE = 0.003  # holes below this share of a mask's area are filled
_REACH = 1.25  # a window reaches this many of the examples' lengths from its point
_LEAST_REACH = 24  # cells
_SPACING = 0.3  # the distance between points, over the square root of an example's area
_SURE = 0.8  # the model's score for a mask under which no more points are needed
_SIZES = 3  # how many times smaller or larger than the examples such a mask may be
_UNLIKE = 0.3  # cells below this share of the highest likeness are not tried
# Time is counted in calls whose window is the whole crop; 70 take as long as an encoding.
_BUDGET = 40  # the time that may be spent on points that give no sure mask
_CALL = 0.07  # the time of a call, apart from its window's area
_BATCH = 4  # the time between two reports of progress


@dataclass(eq=False)
class Candidate:
    """One proposed mask, as its `logits` in a `box` of cells.

    `score` is the Jaccard index that the model expects, `level` the mask's place among the
    model's answers to one point, and `votes` the number of times that it was proposed.
    """

    box: Box
    logits: Floats
    score: float
    level: int
    votes: int = 1

    @cached_property
    def cells(self) -> Int64s:
        """The flat indices of the cells that the mask covers."""
        rows, columns = np.nonzero(self.logits > 0)
        return (rows + self.box.top) * SIDE + columns + self.box.left

    @property
    def is_at_edge(self) -> bool:
        """Whether the mask touches the crop's edge, and so may go on beyond it."""
        return min(self.box) == 0 or max(self.box) == SIDE

    @cached_property
    def stability(self) -> float:
        """The Jaccard index between the masks that a higher and a lower threshold give."""
        return np.count_nonzero(self.logits > 1) / np.count_nonzero(self.logits > -1)

    def mask(self, crop: Box, shape: tuple[int, int]) -> Runs:
        """Return the mask of an image of `shape`, by interpolating the logits over the `crop`."""
        scale, origin = np.divide(crop.shape, SIDE), np.array(self.box[:2])
        corners = np.reshape(self.box, (2, 2)) * scale
        pixels = np.array([np.ceil(corners[0]), np.floor(corners[1])]).astype(int)
        box = Box(*(pixels + crop[:2]).ravel().tolist())
        if min(box.shape) < 1:
            return Runs.empty(shape)
        source = (pixels / scale - origin).clip(0, self.box.shape)[:, ::-1].ravel()
        logits = Image.fromarray(_without_pinholes(self.logits))
        logits = logits.resize(box.shape[::-1], Image.Resampling.BILINEAR, tuple(source))
        return Runs.from_dense(np.asarray(logits) > 0).placed(shape, box)


class CandidatePool:
    """The distinct masks that have been proposed in a `crop` of an image of `shape`."""

    def __init__(self, crop: Box, shape: tuple[int, int]) -> None:
        self.all: list[Candidate] = []
        self._boxes = np.zeros((0, 4), np.int64)
        self._is_image_edge = np.equal(crop, (0, 0, *shape))

    def gather(
        self, proposer: Proposer, likeness: Floats, areas: Reals, lengths: Reals
    ) -> Iterator[float]:
        """Ask for masks at the cells of highest `likeness` first, and yield the share done.

        The examples' `areas` and `lengths`, in cells, say how close the points must lie and how
        far the model must look. A point under a sure mask of about their size is passed over.
        """
        small, large = np.quantile(areas, [0.1, 0.9])
        spacing = max(round(_SPACING * np.sqrt(small)), 1)
        reach = max(int(_REACH * np.quantile(lengths, 0.9)), _LEAST_REACH)
        visited, wasted, unreported = np.zeros(_GRID, bool), 0.0, 0.0
        order = np.argsort(-likeness, axis=None, kind="stable")
        order = order[: np.count_nonzero(likeness > _UNLIKE * likeness.max())]
        for rank, cell in enumerate(order.tolist()):
            row, column = divmod(cell, SIDE)
            if visited[row, column]:
                continue
            point = Box(row, column, row + 1, column + 1)
            window = point.grown(reach, _GRID).reduced(WINDOW_STEP).scaled(WINDOW_STEP)
            sure = [c.cells for c in self._ask(proposer, point, window) if c.score > _SURE]
            sized = [cells for cells in sure if small / _SIZES < len(cells) < large * _SIZES]
            visited.flat[min(sized, key=len, default=cell)] = True
            visited[point.grown(spacing, _GRID).slices] = True
            time = _CALL + prod(window.shape) / SIDE**2
            if (wasted := wasted + time * (not sized)) >= _BUDGET:
                break
            if (unreported := unreported + time) > _BATCH:
                unreported = 0
                yield max(rank / len(order), wasted / _BUDGET)
        yield 1.0

    def _ask(self, proposer: Proposer, point: Box, window: Box) -> list[Candidate]:
        """Keep and return the masks proposed at a `point`, except those that `window` cuts off."""
        is_open = ~(np.equal(window, (0, 0, *_GRID)) & self._is_image_edge)
        answers = proposer.masks_at((np.array(point[:2]) + 0.5) / SIDE, window)
        found = []
        for level, (logits, score) in enumerate(zip(*answers, strict=True)):
            logits, bounds = _despeckled(logits)
            if bounds and not (np.equal(bounds, (0, 0, *window.shape)) & is_open).any():
                part = bounds.grown(1, window.shape)  # so that its outline can be interpolated
                box = Box(*np.add(part, window[:2] * 2).tolist())
                found.append(Candidate(box, logits[part.slices].copy(), float(score), level))
                self._keep(found[-1])
        return found

    def _keep(self, new: Candidate) -> None:
        """Add a candidate or, if it repeats one, let the better of the two have both votes."""
        near = np.abs(self._boxes - new.box).max(axis=1) <= max(new.box.shape) / 3
        for index in np.flatnonzero(near):
            old = self.all[index]
            if _is_same(old.cells, new.cells):
                self.all[index] = better = new if new.score > old.score else old
                better.votes = old.votes + 1
                return
        self.all.append(new)
        self._boxes = np.vstack([self._boxes, new.box])


def _is_same(one: Int64s, other: Int64s) -> bool:
    if min(len(one), len(other)) < _SAME * max(len(one), len(other)):
        return False
    shared = np.count_nonzero(np.isin(one, other, kind="table"))
    return bool(shared > _SAME * (len(one) + len(other) - shared))


def _despeckled(logits: Floats) -> tuple[Floats, Box | None]:
    """Return `logits` without their mask's specks, and the bounds of what is left, if anything."""
    parts, count = ndimage.label(logits > 0)
    if not count:
        return logits, None
    if count > 1:
        areas = np.bincount(parts.ravel())[1:]
        is_speck = np.append(False, areas < _SPECK * areas.max())
        logits = np.where(is_speck[parts], -logits, logits)
    rows, columns = (np.flatnonzero((logits > 0).any(axis=axis)) for axis in (1, 0))
    return logits, Box(int(rows[0]), int(columns[0]), int(rows[-1]) + 1, int(columns[-1]) + 1)


def _without_pinholes(logits: Floats) -> Floats:
    """Return `logits` without the tiny holes that the model leaves where it is in doubt."""
    gaps, _ = ndimage.label(np.pad(logits <= 0, 1, constant_values=True))
    areas = np.bincount(gaps.ravel())
    return np.where((areas < _PINHOLE * areas[0])[gaps[1:-1, 1:-1]], np.abs(logits) + 1, logits)
