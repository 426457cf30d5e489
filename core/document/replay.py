"""Bringing a page up to date: solving its stale edits, and the later ones that depend on them.

An edit is solved again only for the objects whose masks are no longer what it once found. Its
effect on every other object is kept, so their masks stay as they were, whatever made them.
"""

from collections import defaultdict
from collections.abc import Callable, Collection
from dataclasses import replace
from functools import partial

import numpy as np

from ..arrays import Box
from ..errors import Cancelled
from ..masks.cleanup import fill_holes, remove_specks
from ..masks.objects import Effect, Masks, changed, difference, flatten, split
from ..masks.raster import cover, rasterise
from ..masks.runs import Runs, combine
from ..masks.stroke import BACKGROUND, Stroke, Tool
from ..solve.segmenter import Links, Segmenter
from .effects import Before, Job, earlier_strokes, revised, set_result, stroke_effect
from .page import Cleanup, Edit, Page, StrokeSet


def solve(
    page: Page,
    segmenter: Segmenter,
    locked: Collection[int] = (),
    model: str | None = None,
    *,
    refined: bool = True,
    cancelled: Callable[[], bool] = lambda: False,
) -> Page:
    """`page` with nothing stale. Raises `Cancelled` soon after `cancelled` returns true.

    The `locked` objects keep every pixel. `model` names the segmenter's assistant, for the record.
    Without `refined` the result is the quick preview, which is only for show.
    """
    if page.solved:
        return page
    job = Job(page, segmenter, frozenset(locked), refined, cancelled)
    return _Replay(job, model).result()


def marks_before(page: Page, index: int) -> tuple[Runs, Runs]:
    """What is left of the brush marks and the exact paint that came before an edit."""
    earlier = tuple(stroke for edit in page.edits[:index] for stroke in edit.strokes)
    return rasterise(earlier + _erasers(page.edits[index:]), page.shape, page.picture)


def last_links(page: Page, segmenter: Segmenter) -> Links | None:
    """What `Segmenter.links` gives, for the last edit of a solved page that had any links."""
    for index, edit in reversed(list(enumerate(page.edits))):
        if isinstance(edit.action, StrokeSet):
            marks, _ = _set_marks(edit.action, _erasers(page.edits[index:]), page.shape)
            return segmenter.links(marks, page.settings) if marks else None
        if isinstance(stroke := edit.action, Stroke) and edit.heeded and edit.effect:
            adds = stroke.label != BACKGROUND
            label = stroke.label if adds else min(edit.effect)
            mask = page.masks.get(label, Runs.empty(page.shape))
            for later in reversed(page.edits[index:]):
                mask = (
                    changed(mask, later.effect[label], undo=True) if label in later.effect else mask
                )
            pixels = _left_of(stroke, _erasers(page.edits[index:]), page.shape)
            rivals = frozenset(edit.effect.keys() - {label} if adds else ())
            earlier = earlier_strokes(
                marks_before(page, index)[0], mask, label, rivals, edit.heeded
            )
            signed = pixels if adds else pixels.times(-1)
            settings = page.settings_of(label)
            pulled, strength, step = segmenter.edit_links(mask, signed, earlier, settings)
            return pulled * np.int32(label), strength, step
    return None


class _Replay:
    """Walks through the edits. Masks are wound back only for the objects that are asked about."""

    def __init__(self, job: Job, model: str | None) -> None:
        self._job, self._page, self._model = job, job.page, model
        self._nothing = Runs.empty(self._page.shape)
        self._edits = list(self._page.edits)
        self._erasers = [(n, s) for n, edit in enumerate(self._edits) for s in _erasers([edit])]
        self._rubbed: set[int] = set()  # the labels of a stroke set's marks that are newly erased
        for index, edit in enumerate(self._page.edits):
            if edit.stale and _erasers([edit]) == (edit.action,):
                self._spread_erasure(index)
        self._adjusted = self._page.adjusted - job.locked
        self._index = next((i for i, edit in enumerate(self._edits) if self._is_due(edit)), 0)
        self._changes: dict[int, list[tuple[int, Runs]]] = defaultdict(list)
        self._extents = {label: mask.box for label, mask in self._page.masks.items()}
        for index, edit in enumerate(self._edits[self._index :], self._index):
            for label, change in edit.effect.items():
                self._changes[label].append((index, change))
                self._extents[label] = change.box.joined(self._extents.get(label, change.box))
        self._cursors: dict[int, tuple[int, Runs]] = {}  # a mask, after so many of its changes
        self._diverged: dict[int, Runs] = {}  # the masks that differ from what was recorded

    def result(self) -> Page:
        for self._index in range(self._index, len(self._edits)):  # noqa: B020
            if self._job.cancelled():
                raise Cancelled
            self._edits[self._index] = self._step(self._edits[self._index])
        masks = {**self._page.masks, **self._diverged}
        return replace(
            self._page,
            edits=tuple(edit for edit in self._edits if edit.action or edit.effect),
            masks={label: mask for label, mask in masks.items() if mask},
            adjusted=frozenset(),
        )

    def _erasers_after(self, index: int) -> tuple[Stroke, ...]:
        return tuple(stroke for place, stroke in self._erasers if place > index)

    def _is_due(self, edit: Edit) -> bool:
        """Whether the replay must begin at this edit, if not earlier."""
        if edit.stale or (self._rubbed and isinstance(edit.action, StrokeSet)):
            return True
        return bool(self._adjusted) and edit.action is not None

    def _spread_erasure(self, index: int) -> None:
        """Make stale the strokes that an eraser rubs, and the later ones that heeded them."""
        edits, shape = self._page.edits, self._page.shape
        eraser = cover(edits[index].strokes[0], shape)
        rubbed: list[Runs] = []
        for number, edit in enumerate(edits[:index]):
            marks = self._nothing
            if isinstance(edit.action, StrokeSet):
                brush, exact = _set_marks(edit.action, _erasers(edits[number + 1 : index]), shape)
                marks = exact.over(brush).where(eraser)
                self._rubbed.update(marks.areas)
            elif isinstance(stroke := edit.action, Stroke) and stroke.tool != Tool.ERASER:
                if cover(stroke, shape).box.overlaps(eraser.box):
                    left = _left_of(stroke, _erasers(edits[number + 1 : index]), shape)
                    marks = left.where(eraser).times(stroke.label)
                if marks or any(_heeded(edit, stroke, earlier) for earlier in rubbed):
                    self._edits[number] = replace(edit, stale=True)
            if marks:
                rubbed.append(marks)

    def _step(self, edit: Edit) -> Edit:
        """The present edit, solved again for the objects that need it."""
        action, dirty = edit.action, self._adjusted | self._diverged.keys()
        own = isinstance(action, Stroke) and action.label in dirty
        if edit.stale or own:
            wanted = (self._page.objects | edit.effect.keys()) - self._job.locked
        elif isinstance(action, StrokeSet):
            rubbed = self._page.objects if BACKGROUND in self._rubbed else self._rubbed
            wanted = frozenset(dirty | rubbed) - self._job.locked
        else:
            wanted = frozenset(dirty if action else ())
        if not (edit.stale or wanted or dirty):
            return edit
        effect, heeded = self._solved(edit, wanted, whole=edit.stale or own)
        kept = {label: change for label, change in edit.effect.items() if label not in wanted}
        predictor = self._model if edit.stale or effect else edit.predictor
        effect = self._apply(edit, effect, kept, dirty)
        if kept and heeded and edit.heeded:
            heeded = heeded.joined(edit.heeded)
        return Edit(action, effect, False, heeded or edit.heeded, predictor)

    def _solved(self, edit: Edit, wanted: frozenset[int], whole: bool) -> tuple[Effect, Box | None]:
        """The edit's new effect on the `wanted` objects, and the box that it heeded."""
        action, page, job = edit.action, self._page, self._job
        marks = partial(marks_before, page, self._index)
        if action is None or not wanted:
            return {}, None
        if isinstance(action, Stroke):
            if action.tool == Tool.ERASER or not (whole or action.label == BACKGROUND):
                return {}, None
            found = Before(self._mask, self._masks_in, marks)
            pixels = _left_of(action, self._erasers_after(self._index), page.shape)
            return stroke_effect(job, found, action, pixels, wanted)
        masks = self._masks_in(Box(0, 0, *page.shape))
        before = flatten(masks, page.shape)
        if action is Cleanup.FILL_HOLES:
            brush, exact = marks()
            labels = fill_holes(before, brush.over(exact).over(job.segmenter.transparent))
        elif action is Cleanup.REMOVE_SPECKS:
            labels = remove_specks(before, Runs.over(*marks()))
        else:
            labels = self._set_labels(edit, action, before, wanted)
        moved = combine(np.not_equal, before, labels)
        effect = difference(split(before.where(moved)), split(labels.where(moved)))
        others = {
            label: changed(masks.get(label, self._nothing), edit.effect.get(label, self._nothing))
            for label in (masks.keys() | edit.effect.keys()) - wanted
        }
        taken = job.locked_in(moved.box).over(flatten(others, page.shape))
        return {label: _but(effect[label], taken) for label in wanted & effect.keys()}, None

    def _set_labels(
        self, edit: Edit, strokes: StrokeSet, before: Runs, wanted: frozenset[int]
    ) -> Runs:
        """The labels after a stroke set. If it was only rubbed, the rest stays as it was saved."""
        page, later = self._page, self._page.edits[self._index + 1 :]
        marks = _set_marks(strokes, _erasers(later), page.shape)
        now = set_result(self._job, *marks, before, wanted)
        if edit.stale or self._adjusted or self._diverged:
            return now
        masks = {label: self._recorded(label, self._index + 1) for label in wanted}
        old = _set_marks(strokes, _erasers([e for e in later if not e.stale]), page.shape)
        then = set_result(self._job, *old, before, wanted)
        erased = None if page.all_at_once else Runs.over(*old).unless(Runs.over(*marks))
        recorded = flatten({label: mask for label, mask in masks.items() if mask}, page.shape)
        mended = revised(recorded, then.only(*wanted), now.only(*wanted), erased)
        return mended.over(now.without(*wanted))

    def _apply(self, edit: Edit, new: Effect, kept: Effect, dirty: Collection[int]) -> Effect:
        """Take one step with the `new` and the `kept` changes, and return what it changed."""
        effect = dict(kept)
        for label in {*new, *dirty, *(edit.effect.keys() - kept.keys())}:
            before = self._mask(label)
            change = new.get(label) or kept.get(label)
            mask = changed(before, change) if change else before
            for other, gain in kept.items():
                if other != label and gain.box.overlaps(mask.box):
                    gain = gain.unless(self._recorded(label, self._index + 1))  # overlaps stay
                    mask = combine(lambda mine, theirs: mine * (theirs <= 0), mask, gain)
            if mask is before and label not in edit.effect:
                continue
            effect[label] = combine(np.subtract, mask, before)
            self._diverged[label] = mask
            self._extents[label] = mask.box.joined(self._extents.get(label, mask.box))
            if label not in self._adjusted and mask == self._recorded(label, self._index + 1):
                del self._diverged[label]
        return {label: change for label, change in effect.items() if change}

    def _masks_in(self, box: Box) -> Masks:
        """The masks that the present edit finds, of at least the objects that reach into `box`."""
        near = (label for label, extent in self._extents.items() if extent.overlaps(box))
        return {label: mask for label in near if (mask := self._mask(label))}

    def _mask(self, label: int) -> Runs:
        if label in self._diverged:
            return self._diverged[label]
        return self._recorded(label, self._index)

    def _recorded(self, label: int, index: int) -> Runs:
        """An object's mask before the edit of that index, as it was last solved."""
        changes = self._changes.get(label, [])
        last = len(changes), self._page.masks.get(label, self._nothing)
        count, mask = self._cursors.get(label, last)
        while count and changes[count - 1][0] >= index:
            count -= 1
            mask = changed(mask, changes[count][1], undo=True)
        while count < len(changes) and changes[count][0] < index:
            count, mask = count + 1, changed(mask, changes[count][1])
        self._cursors[label] = count, mask
        return mask


def _erasers(edits: Collection[Edit]) -> tuple[Stroke, ...]:
    actions = (edit.action for edit in edits)
    return tuple(a for a in actions if isinstance(a, Stroke) and a.tool == Tool.ERASER)


def _left_of(stroke: Stroke, erasers: tuple[Stroke, ...], shape: tuple[int, int]) -> Runs:
    """1 on the pixels of a stroke that later `erasers` have spared."""
    pixels = cover(stroke, shape)
    for eraser in erasers:
        if cover(eraser, shape).box.overlaps(pixels.box):
            pixels = pixels.unless(cover(eraser, shape))
    return pixels


def _set_marks(
    strokes: StrokeSet, erasers: tuple[Stroke, ...], shape: tuple[int, int]
) -> tuple[Runs, Runs]:
    return rasterise(strokes.strokes + erasers, shape, strokes.picture)


def _heeded(edit: Edit, stroke: Stroke, marks: Runs) -> bool:
    """Whether some earlier `marks` had a say in a stroke's edit."""
    if edit.heeded is None or not edit.heeded.overlaps(marks.box):
        return False
    return bool(marks.clipped(edit.heeded).only(BACKGROUND, stroke.label, *edit.effect))


def _but(change: Runs, taken: Runs) -> Runs:
    """`change` without its gains among the `taken` pixels."""
    return combine(lambda value, held: value * ((value < 0) | (held == 0)), change, taken)
