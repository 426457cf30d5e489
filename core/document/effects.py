"""What one edit does to a page's objects. The guarantees between objects are kept here.

An object's stroke only adds to it, and takes pixels only from the objects that it touches. A
background stroke only removes. Both change only regions that are connected to the stroke, and
neither overrules an earlier stroke, except right under itself.
"""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ..arrays import Box
from ..errors import Stop
from ..masks.components import touching
from ..masks.objects import Effect, Masks, chosen, flatten
from ..masks.runs import Runs, combine
from ..masks.stroke import BACKGROUND, Stroke, Tool
from ..settings import Settings
from ..solve.segmenter import Segmenter
from .page import Page


@dataclass(frozen=True)
class Solving:
    """All that stays the same while one page is solved."""

    page: Page
    segmenter: Segmenter
    locked: frozenset[int]
    refined: bool
    cancelled: Stop

    def fixed_in(self, box: Box) -> Runs:
        """Return the pixels that no edit may take, at least within `box`.

        They are those of locked objects and of suggestions. A suggestion that a stroke touches
        has become the user's own by now.
        """
        masks = chosen(self.page.masks, self.locked)
        near = {label: mask for label, mask in masks.items() if mask.box.overlaps(box)}
        fixed = flatten(near, self.page.shape)
        return fixed.over(self.page.suggested.clipped(box)) if self.page.suggestions else fixed


@dataclass(frozen=True)
class Before:
    """The page as an edit finds it. Each part is worked out only if the edit asks for it."""

    mask: Callable[[int], Runs]  # of one object
    masks_in: Callable[[Box], Masks]  # of at least the objects that reach into a box
    marks: Callable[[], tuple[Runs, Runs]]  # what is left of brush strokes, and of exact paint


def stroke_effect(
    solving: Solving, before: Before, stroke: Stroke, pixels: Runs, wanted: frozenset[int]
) -> tuple[Effect, Box | None]:
    """Return what a stroke over `pixels` does to the `wanted` objects, and the box heeded."""
    label, spreads = stroke.label, stroke.tool == Tool.BRUSH
    if label in solving.locked:
        return {}, None
    if label != BACKGROUND:
        pixels = pixels.unless(solving.fixed_in(pixels.box))
    near = chosen(before.masks_in(pixels.box), wanted - {label})
    touched = {other: mask for other, mask in near.items() if mask.where(pixels)}
    effect, heeded = {}, None
    if label == BACKGROUND:
        for other, mask in touched.items():
            lost = pixels.where(mask)
            if spreads:
                lost, box = _spread(solving, before, other, pixels.times(-1))
                heeded = box.joined(heeded or box)
            effect[other] = lost.times(-1)
        return effect, heeded
    gained = pixels.unless(before.mask(label))
    if gained and spreads:
        gained, heeded = _spread(solving, before, label, pixels, frozenset(touched))
        near = dict(before.masks_in(gained.box))
        spared = flatten(chosen(near, near.keys() - touched.keys() - {label}), pixels.shape)
        gained = _cut_back(gained, spared.over(solving.fixed_in(gained.box)), pixels)
    effect = {other: gained.where(mask).times(-1) for other, mask in touched.items()}
    return effect | {label: gained}, heeded


def labels_together(
    solving: Solving, marks: Runs, exact: Runs, prior: Runs, wanted: frozenset[int]
) -> Runs:
    """Return the labels that come from solving `marks` all at once, starting from `prior`.

    Only the `wanted` objects are solved, so the other labels in the result must not be used.
    """
    page, result = solving.page, prior.without(*solving.locked)
    prior, by_settings = result, defaultdict(list)
    for label in wanted:
        by_settings[page.settings_of(label)].append(label)
    for settings, labels in by_settings.items():
        seen = marks
        if not page.all_at_once:  # each object is solved apart, so distant ones can be left out
            box = marks.only(*labels).over(flatten(chosen(page.masks, labels), page.shape)).box
            seen = marks.only(BACKGROUND, *marks.clipped(_surroundings(box, page.shape)).areas)
        if seen:
            found = solved_together(solving, seen, settings, prior or None)
            result = found.only(*labels).over(result.without(*labels))
    return exact.over(result).without(BACKGROUND)


def revised(saved: Runs, then: Runs, now: Runs, erased: Runs | None) -> Runs:
    """Return `saved`, changed where the solver's result has changed from `then` to `now`.

    Another release or predictor may have made `saved`, so it need not equal `then`. Whole regions
    of disagreement go, or a removed part would leave its saved rim behind. With the `erased`
    marks, only the changes that touch them count.
    """
    changes = combine(np.not_equal, then, now)
    changes = changes if erased is None else touching(changes, erased)
    taken = touching(combine(np.not_equal, saved, now), changes)
    return combine(np.where, taken, now, saved)


@lru_cache(maxsize=8)  # the same through a drag
def earlier_strokes(marks: Runs, mask: Runs, label: int, rivals: frozenset[int], box: Box) -> Runs:
    """Return the marks in `box` that agree with an object's mask: 1 for it, and -1 against it."""
    against = [BACKGROUND, *rivals]
    return combine(
        lambda mark, inside: np.where(inside, mark == label, -1 * np.isin(mark, against)),
        marks.clipped(box),
        mask,
    )


def solved_together(solving: Solving, marks: Runs, settings: Settings, prior: Runs | None) -> Runs:
    """Return the solver's finished labels for all `marks` at once, or else its preview."""
    if solving.refined:
        return solving.segmenter.finish(marks, settings, prior, solving.cancelled)
    return solving.segmenter.preview(marks, settings, prior)


def _spread(
    solving: Solving, before: Before, label: int, stroke: Runs, rivals: frozenset[int] = frozenset()
) -> tuple[Runs, Box]:
    """Return the pixels of one object that a brush stroke of 1 or -1 changes, and the box heeded.

    Earlier strokes count only round the object, or where the change would cover them. So distant
    ones cost no time, and erasing them leaves this edit alone.
    """
    mask, (marks, exact) = before.mask(label), before.marks()
    adds, settings = stroke.values.max() > 0, solving.page.settings_of(label)
    box = _surroundings(stroke.box.joined(mask.box) if mask else stroke.box, mask.shape)
    for _ in range(2):
        earlier = earlier_strokes(marks, mask, label, rivals, box)
        change = solving.segmenter.edit(
            mask, stroke, earlier, settings, refined=solving.refined, cancelled=solving.cancelled
        )
        covered = exact.clipped(change.box).over(marks.clipped(change.box)).where(change)
        fixed = (covered.without(label) if adds else covered.only(label)).unless(stroke)
        if not fixed or box.joined(fixed.box) == box:
            break
        box = _surroundings(box.joined(fixed.box), mask.shape, margin=0)
    return _cut_back(change, fixed, stroke), box.joined(fixed.box) if fixed else box


def _cut_back(change: Runs, fixed: Runs, stroke: Runs) -> Runs:
    """Return `change` without the `fixed` pixels, and without what they cut off from the stroke."""
    return touching(change.unless(fixed), stroke) if fixed and fixed.where(change) else change


def _surroundings(box: Box, shape: tuple[int, int], margin: float = 0.5) -> Box:
    """Grow `box` by a share of its size, to a grid, so that it seldom changes in a drag."""
    size = max(*box.shape, 4)
    grid = 1 << (size // 4).bit_length()
    return box.grown(int(margin * size), shape).reduced(grid).scaled(grid).grown(0, shape)
