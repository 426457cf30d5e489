"""Filling a page between two key pages, by blending what was carried to it from each."""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import pairwise

import numpy as np

from ..arrays import Doubles, Floats
from ..masks.runs import Runs
from .overlaps import overlapping_pairs, resolve_overlaps
from .pages import Window, signed_distance
from .tracks import Propagated, is_doubtful

_NEARNESS = 3  # the power by which the nearer key page outweighs the other
_ROUNDNESS = 2  # the power by which an object that must end narrows towards that key page
_LEAST_TRUST = 0.1  # in a sweep that misses the object on the other key page
_AGREEMENT = 0.6  # the Jaccard index of the two sweeps, below which masks turn bad
_ABRUPT = 0.5  # of the usual overlap between one page's mask and the next
_MOST_PIXELS = 250_000  # in which distances are measured


class Sweep:
    """The masks that one object got on its way from its key page to the other key page.

    Indexing gives the object's mask after so many steps. `trust` is the Jaccard index of its last
    mask with `goal`, its mask on the other key page.
    """

    def __init__(self, masks: Sequence[Runs], goal: Runs) -> None:
        self._masks = masks
        self.key, self.arrived = self[0], self[-1]
        self.trust = _jaccard(self.arrived, goal)

    def __getitem__(self, steps: int) -> Runs:
        return self._masks[steps]

    @cached_property
    def jump(self) -> float:
        """The step at which the mask changes most, if that change is abrupt, or else infinity."""
        overlaps = [_jaccard(*pair) for pair in pairwise(self._masks)]
        is_abrupt = min(overlaps) <= _ABRUPT * np.median(overlaps)
        return 1 + int(np.argmin(overlaps)) if is_abrupt else math.inf


class SweepBlend:
    """Blends the forward and the backward sweep through a span."""

    def __init__(
        self,
        ahead: Sequence[Mapping[int, Runs]],
        behind: Sequence[Mapping[int, Runs]],
        slices: bool,
    ) -> None:
        """Take each sweep's masks by id on every page of the span, starting with its key page."""
        self._length, self._slices = len(ahead) - 1, slices
        self._overlapping = overlapping_pairs(ahead[0], behind[0])
        self._sweeps = {}
        for label, key in {**ahead[0], **behind[0]}.items():
            absent = Runs.empty(key.shape)
            forth, back = ([page.get(label, absent) for page in way] for way in (ahead, behind))
            self._sweeps[label] = Sweep(forth, back[0]), Sweep(back, forth[0])

    def page(self, position: int) -> Propagated:
        """Return the blended labels of the page at `position` in the span."""
        masks, doubts, steps = [], [], (position, self._length - position)
        for sweeps in self._sweeps.values():
            carried = [sweep[taken] for sweep, taken in zip(sweeps, steps, strict=True)]
            if all(sweep.key for sweep in sweeps):
                masks.append(self._lasting(sweeps, carried, np.divide(steps[::-1], self._length)))
                doubts.append(_jaccard(*carried) < _AGREEMENT)
            else:
                side = int(not sweeps[0].key)
                masks.append(self._ending(sweeps[side], steps[side]))
                doubts += [bool(sweeps[side].arrived)] * bool(carried[side])
        kept = resolve_overlaps(masks, list(self._sweeps), self._overlapping)
        present = {label: mask for label, mask in zip(self._sweeps, kept, strict=True) if mask}
        return Propagated(position, present, is_doubtful(doubts))

    def _lasting(self, sweeps: Sequence[Sweep], carried: list[Runs], nearness: Doubles) -> Runs:
        """Blend the two `carried` masks of an object that is on both key pages."""
        # A key page that shows only the object's tip says little about the rest.
        worth = [(sweep.trust + _LEAST_TRUST) * sweep.key.areas[1] for sweep in sweeps]
        weights = nearness**_NEARNESS * worth
        if all(carried):
            return _mean(carried, weights)
        if self._slices:  # it cannot be hidden
            return carried[0] or carried[1] or _mean([sweep.key for sweep in sweeps], nearness)
        # A sweep that has lost sight of it may be right, if the other one has gone astray.
        side = int(not carried[0])
        is_right = sweeps[side].trust > _AGREEMENT or weights.argmax() == side
        return carried[side] if is_right else carried[1 - side]

    def _ending(self, sweep: Sweep, steps: int) -> Runs:
        """Return the mask, `steps` from its key page, of an object that the other one lacks.

        If the sweep still has the object on that other page, it must end sooner. In a volume it
        narrows towards that slice, and in a clip it is cut off where its mask jumps.
        """
        carried = sweep[steps]
        if not carried or not sweep.arrived:
            return carried
        if not self._slices:
            return carried if steps < sweep.jump else Runs.empty(carried.shape)
        (window, (deepest,)), (own, (depth,)) = _depths([sweep.arrived]), _depths([carried])
        shrinkage = (steps / self._length) ** _ROUNDNESS * deepest.max() * window.step / own.step
        return own.thresholded(depth - shrinkage, carried.shape).where(carried)


def _jaccard(first: Runs, second: Runs) -> float:
    return first.where(second).areas.get(1, 0) / first.over(second).areas.get(1, 1)


def _depths(masks: list[Runs]) -> tuple[Window, list[Floats]]:
    """Return a window round the `masks`, and the signed distances of each in its pixels."""
    box = masks[0].box.joined(masks[-1].box)
    step = math.ceil(math.sqrt(math.prod(box.shape) / _MOST_PIXELS))
    window = Window.on(box.grown(step, masks[0].shape), step)
    return window, [signed_distance(window.share(mask) > 0.5) for mask in masks]


def _mean(masks: list[Runs], weights: Doubles) -> Runs:
    """Average two masks by their signed distances, or return the heavier if they are apart."""
    common, either = masks[0].where(masks[1]), masks[0].over(masks[1])
    if not common:
        return masks[int(weights.argmax())]
    window, depths = _depths(masks)
    between = window.thresholded(weights[0] * depths[0] + weights[1] * depths[1], common.shape)
    return between.where(either).over(common)
