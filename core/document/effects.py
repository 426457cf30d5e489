"""What one edit does to a page's objects. The guarantees between objects are kept here.

An object's stroke only adds to it, and takes pixels only from the objects that it touches. A
background stroke only removes. Both change only regions that are connected to the stroke, and
neither overrules an earlier stroke, except right under itself. A box adds only within itself.
An object that loses pixels also loses the crumbs that this would leave.
"""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ..arrays import Box
from ..errors import Stop
from ..masks.boxes import along_middle, box_between
from ..masks.components import touching
from ..masks.objects import Effect, Masks, chosen, flatten
from ..masks.raster import cover
from ..masks.runs import Runs, combine
from ..masks.stroke import BACKGROUND, Stroke, StrokeKind
from ..predictors.contract import Neighbours
from ..settings import Settings
from ..solve.crumbs import crumbs
from ..solve.segmenter import Segmenter
from .page import Page

_SWALLOWED = 0.75  # of a neighbour: a new object that took more would be merging with it
_PREVIEWED_APART = 2  # objects under a background stroke; solving more takes longer than a frame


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
    """Return a stroke's effect on the `wanted` objects, and where earlier strokes had a say.

    `pixels` are those of the stroke that erasers have left. A stroke of the box tool counts only
    while its outline is whole.
    """
    label, shape = stroke.label, pixels.shape
    if stroke.tool == StrokeKind.BOX:
        if not pixels or pixels != cover(stroke, shape):
            return {}, None
        pixels = cover(along_middle(pixels.box), shape)
    if label in solving.locked:
        return {}, None
    if label != BACKGROUND:
        pixels = pixels.unless(solving.fixed_in(pixels.box))
    near = chosen(before.masks_in(pixels.box), wanted - {label})
    touched = {other: mask for other, mask in near.items() if mask.where(pixels)}
    if label == BACKGROUND:
        return _removal(solving, before, stroke, pixels, touched)
    gained, heeded = pixels.unless(before.mask(label)), None
    if stroke.tool == StrokeKind.BOX or (gained and stroke.tool == StrokeKind.BRUSH):
        gained, heeded = _addition(solving, before, stroke, pixels, touched)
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


def _removal(
    solving: Solving, before: Before, stroke: Stroke, pixels: Runs, touched: Masks
) -> tuple[Effect, Box | None]:
    """Return what a background stroke takes from each `touched` object.

    The box within which earlier strokes had a say comes with it, as from `_spread`.
    """
    if stroke.tool == StrokeKind.BRUSH and not solving.refined and len(touched) > _PREVIEWED_APART:
        return _removal_from_all(solving, before, pixels, touched), None
    effect, heeded = {}, None
    for label, mask in touched.items():
        lost = pixels.where(mask)
        if stroke.tool == StrokeKind.BRUSH:
            lost, box = _spread(solving, before, label, pixels.times(-1))
            lost = lost.over(_crumbs(solving, before, label, lost))
            heeded = box.joined(heeded or box)
        effect[label] = lost.times(-1)
    return effect, heeded


def _removal_from_all(solving: Solving, before: Before, pixels: Runs, touched: Masks) -> Effect:
    """Preview a background stroke with one solve, as if the `touched` objects were one."""
    union, earlier = _as_one(tuple(touched.items()), before.marks()[0])
    settings = solving.page.settings_of(max(touched))
    lost = solving.segmenter.edit(
        union, pixels.times(-1), earlier, settings, refined=False, cancelled=solving.cancelled
    )
    return dict.fromkeys(touched, lost.times(-1))  # each loses only what it has of this


@lru_cache(maxsize=1)  # the same through most of a drag
def _as_one(masks: tuple[tuple[int, Runs], ...], marks: Runs) -> tuple[Runs, Runs]:
    """Return the union of some objects, and the earlier marks that agree with it."""
    union = flatten(dict(masks), marks.shape).filled(1)
    own = marks.only(BACKGROUND, *dict(masks)).mapped(np.sign)
    return union, earlier_strokes(own, union, 1, frozenset(), _surroundings(union.box, union.shape))


def _addition(
    solving: Solving, before: Before, stroke: Stroke, pixels: Runs, touched: Masks
) -> tuple[Runs, Box | None]:
    """Return what a brush stroke or a box adds to its object, and where earlier strokes counted.

    A new object takes a thing from a `touched` neighbour, but never most of that neighbour.
    """
    label, shape = stroke.label, pixels.shape
    mask, neighbours = before.mask(label), _neighbours(solving, before, label, touched)
    if stroke.tool == StrokeKind.BOX:
        found = solving.segmenter.box(
            box_between(stroke.points, shape),
            solving.page.settings_of(label),
            neighbours=neighbours,
            refined=solving.refined,
            cancelled=solving.cancelled,
        )
        against = _marks_under(before, found).without(label)
        gained, heeded = found.unless(against).unless(mask), None
    else:
        gained, heeded = _spread(solving, before, label, pixels, neighbours)
    taken = {other: gained.where(theirs) for other, theirs in touched.items()}
    rest = {n: theirs for n, theirs in touched.items() if taken[n].area <= _SWALLOWED * theirs.area}
    if not mask and len(rest) < len(touched):
        return _addition(solving, before, stroke, pixels, rest)
    for other, lost in taken.items():
        gained = gained.over(_crumbs(solving, before, other, lost).unless(neighbours.spared))
    return gained, heeded


def _neighbours(solving: Solving, before: Before, label: int, touched: Masks) -> Neighbours:
    """Return all objects but `label`, of which only the `touched` may lose pixels."""
    whole = Box(0, 0, *solving.page.shape)
    masks = before.masks_in(whole)
    spared = chosen(masks, masks.keys() - touched.keys() - {label})
    return _flattened(tuple(spared.items()), solving.fixed_in(whole), tuple(touched.items()))


@lru_cache(maxsize=2)  # the same through a drag
def _flattened(
    spared: tuple[tuple[int, Runs], ...], fixed: Runs, touched: tuple[tuple[int, Runs], ...]
) -> Neighbours:
    shape = fixed.shape
    return Neighbours(flatten(dict(spared), shape).over(fixed), flatten(dict(touched), shape))


def _crumbs(solving: Solving, before: Before, label: int, lost: Runs) -> Runs:
    """Return the crumbs that an object would be left with if it `lost` these pixels.

    A preview has none, since they are too small to see in a drag and slow to find.
    """
    if not solving.refined:
        return Runs.empty(lost.shape)
    brush, exact = before.marks()
    return crumbs(before.mask(label), lost, exact.only(label).over(brush.only(label)))


def _marks_under(before: Before, change: Runs) -> Runs:
    """Return the earlier brush marks and exact paint that a `change` would cover."""
    brush, exact = before.marks()
    return exact.clipped(change.box).over(brush.clipped(change.box)).where(change)


def _spread(
    solving: Solving, before: Before, label: int, stroke: Runs, neighbours: Neighbours | None = None
) -> tuple[Runs, Box]:
    """Return the pixels of one object that a brush stroke changes. It adds as 1, and takes as -1.

    Earlier strokes count only within a box, which is returned too. It lies round the object, and
    grows to any that the change would cover. So distant strokes cost no time, and erasing them
    leaves this edit alone.
    """
    mask, (marks, _) = before.mask(label), before.marks()
    adds, settings = stroke.values.max() > 0, solving.page.settings_of(label)
    rivals = frozenset(neighbours.touched.areas if neighbours else ())
    box = _surroundings(stroke.box.joined(mask.box) if mask else stroke.box, mask.shape)
    for _ in range(2):
        change = solving.segmenter.edit(
            mask,
            stroke,
            earlier_strokes(marks, mask, label, rivals, box),
            settings,
            neighbours=neighbours,
            refined=solving.refined,
            cancelled=solving.cancelled,
        )
        covered = _marks_under(before, change)
        fixed = (covered.without(label) if adds else covered.only(label)).unless(stroke)
        if not fixed or box.joined(fixed.box) == box:
            break
        box = _surroundings(box.joined(fixed.box), mask.shape, margin=0)
    return _cut_back(change, fixed, stroke), box.joined(fixed.box) if fixed else box


def _cut_back(change: Runs, fixed: Runs, stroke: Runs) -> Runs:
    """Return `change` without the `fixed` pixels, and without what they cut off from the stroke."""
    return touching(change.unless(fixed), stroke) if fixed and fixed.where(change) else change


def _surroundings(box: Box, shape: tuple[int, int], margin: float = 0.5) -> Box:
    """Grow `box` by the share `margin` of its size, and snap it to a grid to outlast a drag."""
    size = max(*box.shape, 4)
    grid = 1 << (size // 4).bit_length()
    return box.grown(int(margin * size), shape).reduced(grid).scaled(grid).grown(0, shape)
