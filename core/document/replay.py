"""Solving a page's stale edits, and the later ones that depend on them.

An edit is solved again only for the objects whose masks are no longer what it once found. Its
effect on every other object is kept, so their masks stay as they were, whatever made them.
"""

from collections import defaultdict
from collections.abc import Collection
from functools import partial

import numpy as np
from msgspec.structs import replace

from ..arrays import Box
from ..errors import Cancelled
from ..masks.boxes import without_boxes
from ..masks.objects import Effect, Masks, changed, difference, flatten, split
from ..masks.raster import cover, rasterise
from ..masks.runs import Runs, combine
from ..masks.stroke import BACKGROUND, Stroke, StrokeKind
from ..solve.segmenter import Links, Segmenter
from .edits import AnyEdit, Cleanup, Drawn, DrawnTogether, Placed, TakenBack
from .effects import Before, Solving, earlier_strokes, labels_together, revised, stroke_effect
from .page import Page


def replayed(solving: Solving, model: str | None) -> Page:
    """Return the page with no stale edit. `model` is recorded in the edits that are solved."""
    page = solving.page
    is_due = page.adjusted or any(edit.stale for edit in page.edits)
    return _Replay(solving, model).result() if is_due else page


def marks_before(page: Page, index: int) -> tuple[Runs, Runs]:
    """Return what is left of the brush marks and of the exact paint that came before an edit."""
    earlier = tuple(stroke for edit in page.edits[:index] for stroke in edit.drawn)
    return rasterise(earlier + _erasers(page.edits[index:]), page.shape, page.picture)


def last_edit_links(page: Page, segmenter: Segmenter) -> Links | None:
    """Return the signed links of the last edit of a solved page that had any, for display."""
    for index, edit in reversed(list(enumerate(page.edits))):
        erasers = _erasers(page.edits[index:])
        if isinstance(edit, DrawnTogether):
            marks, _ = _marks_of(edit, erasers, page.shape)
            return segmenter.links(marks, page.settings) if marks else None
        if isinstance(edit, Drawn) and edit.heeded and edit.effect:
            adds = edit.stroke.label != BACKGROUND
            label = edit.stroke.label if adds else min(edit.effect)
            mask = page.masks.get(label, Runs.empty(page.shape))
            for later in reversed(page.edits[index:]):
                if label in later.effect:
                    mask = changed(mask, later.effect[label], undo=True)
            pixels = _left_of(edit.stroke, erasers, page.shape)
            rivals = frozenset(edit.effect.keys() - {label} if adds else ())
            marks, _ = marks_before(page, index)
            earlier = earlier_strokes(marks, mask, label, rivals, edit.heeded)
            signed = pixels if adds else pixels.times(-1)
            settings = page.settings_of(label)
            pulled, strength, step = segmenter.edit_links(mask, signed, earlier, settings)
            return pulled * np.int32(label), strength, step
    return None


class _Replay:
    """One walk through a page's edits, from the first that is due.

    The page holds only its final masks. An earlier mask is wound back from those through the
    effects, and only for the objects that an edit asks about.
    """

    def __init__(self, solving: Solving, model: str | None) -> None:
        self._solving, self._page, self._model = solving, solving.page, model
        self._nothing = Runs.empty(self._page.shape)
        self._edits = list(self._page.edits)
        self._erasers = [(n, s) for n, edit in enumerate(self._edits) for s in _erasers([edit])]
        self._rubbed: set[int] = set()  # the labels of marks drawn together that are newly erased
        for index, edit in enumerate(self._page.edits):
            if edit.stale and _erasers([edit]):
                self._spread_erasure(index)
        self._adjusted = self._page.adjusted - solving.locked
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
            if self._solving.cancelled():
                raise Cancelled
            self._edits[self._index] = self._step(self._edits[self._index])
        masks = {**self._page.masks, **self._diverged}
        return replace(
            self._page.with_edits(self._edits),
            masks={label: mask for label, mask in masks.items() if mask},
            adjusted=frozenset(),
        )

    def _erasers_after(self, index: int) -> tuple[Stroke, ...]:
        return tuple(stroke for place, stroke in self._erasers if place > index)

    def _is_due(self, edit: AnyEdit) -> bool:
        """Tell whether the replay must begin at this edit, if not earlier."""
        if edit.stale or (self._rubbed and isinstance(edit, DrawnTogether)):
            return True
        return bool(self._adjusted) and not isinstance(edit, Placed)

    def _spread_erasure(self, index: int) -> None:
        """Make stale the strokes that an eraser rubs, and later ones in which those had a say."""
        edits, shape = self._page.edits, self._page.shape
        eraser = cover(edits[index].drawn[0], shape)
        rubbed: list[Runs] = []
        for number, edit in enumerate(edits[:index]):
            marks = self._nothing
            if isinstance(edit, DrawnTogether):
                brush, exact = _marks_of(edit, _erasers(edits[number + 1 : index]), shape)
                marks = exact.over(brush).where(eraser)
                self._rubbed.update(marks.areas)
            elif isinstance(edit, Drawn) and (stroke := edit.stroke).tool != StrokeKind.ERASER:
                if cover(stroke, shape).box.overlaps(eraser.box):
                    left = _left_of(stroke, _erasers(edits[number + 1 : index]), shape)
                    marks = left.where(eraser).times(stroke.label)
                if marks or any(_heeded(edit, stroke, earlier) for earlier in rubbed):
                    self._edits[number] = replace(edit, stale=True)
            if marks:
                rubbed.append(marks)

    def _step(self, edit: AnyEdit) -> AnyEdit:
        """Return the present edit, solved again for the objects that need it."""
        dirty, locked = self._adjusted | self._diverged.keys(), self._solving.locked
        whole = edit.stale or (isinstance(edit, Drawn) and edit.stroke.label in dirty)
        if whole:
            wanted = (self._page.own | edit.effect.keys()) - locked
        elif isinstance(edit, DrawnTogether):
            rubbed = self._page.own if BACKGROUND in self._rubbed else self._rubbed
            wanted = frozenset(dirty | rubbed) - locked
        else:
            wanted = frozenset(() if isinstance(edit, Placed) else dirty)
        if not (edit.stale or wanted or dirty):
            return edit
        effect, heeded = self._new_effect(edit, wanted, whole) if wanted else ({}, None)
        kept = {label: change for label, change in edit.effect.items() if label not in wanted}
        predictor = self._model if edit.stale or effect else edit.predictor
        effect = self._apply(edit, effect, kept, dirty)
        if isinstance(edit, TakenBack):  # what is left is on locked objects, and stays
            return Placed(effect=effect)
        if kept and heeded and edit.heeded:
            heeded = heeded.joined(edit.heeded)
        heeded = heeded or edit.heeded
        return replace(edit, effect=effect, stale=False, heeded=heeded, predictor=predictor)

    def _new_effect(
        self, edit: AnyEdit, wanted: frozenset[int], whole: bool
    ) -> tuple[Effect, Box | None]:
        """Solve an edit again, and return its effect on the `wanted` objects and its `heeded` box.

        An object's stroke is solved only if the `whole` edit is due. Otherwise only other objects
        have changed, and the stroke keeps what it took from them.
        """
        page, marks = self._page, partial(marks_before, self._page, self._index)
        match edit:
            case Drawn(stroke) if stroke.tool != StrokeKind.ERASER and (
                whole or stroke.label == BACKGROUND
            ):
                found = Before(self._mask, self._masks_in, marks)
                pixels = _left_of(stroke, self._erasers_after(self._index), page.shape)
                return stroke_effect(self._solving, found, stroke, pixels, wanted)
            case DrawnTogether():
                before = flatten(self._masks_in(Box(0, 0, *page.shape)), page.shape)
                labels = self._labels_together(edit, before, wanted)
            case Cleanup():
                before = flatten(self._masks_in(Box(0, 0, *page.shape)), page.shape)
                labels = edit.cleaned(before, *marks(), self._solving.segmenter.transparent)
            case _:
                return {}, None
        return self._relabelling(edit, before, labels, wanted), None

    def _relabelling(
        self, edit: AnyEdit, before: Runs, labels: Runs, wanted: frozenset[int]
    ) -> Effect:
        """Return the effect that takes the `wanted` objects to `labels`, and spares the others."""
        moved = combine(np.not_equal, before, labels)
        effect = difference(split(before.where(moved)), split(labels.where(moved)))
        others = {
            label: changed(self._mask(label), edit.effect.get(label, self._nothing))
            for label in (self._extents.keys() | edit.effect.keys()) - wanted
        }
        taken = self._solving.fixed_in(moved.box).over(flatten(others, moved.shape))
        return {label: _without_gains(effect[label], taken) for label in wanted & effect.keys()}

    def _labels_together(self, edit: DrawnTogether, before: Runs, wanted: frozenset[int]) -> Runs:
        """Return the labels after strokes that are solved all at once.

        If an eraser is all that is new, saved masks change only where the erased marks mattered.
        """
        page, later = self._page, self._page.edits[self._index + 1 :]
        marks = _marks_of(edit, _erasers(later), page.shape)
        now = labels_together(self._solving, *marks, before, wanted)
        if edit.stale or self._adjusted or self._diverged:
            return now
        masks = {label: self._recorded(label, self._index + 1) for label in wanted}
        old = _marks_of(edit, _erasers([e for e in later if not e.stale]), page.shape)
        then = labels_together(self._solving, *old, before, wanted)
        erased = None if page.all_at_once else Runs.over(*old).unless(Runs.over(*marks))
        recorded = flatten({label: mask for label, mask in masks.items() if mask}, page.shape)
        mended = revised(recorded, then.only(*wanted), now.only(*wanted), erased)
        return mended.over(now.without(*wanted))

    def _apply(
        self, edit: AnyEdit, new: Effect, kept: Effect, dirty: Collection[int]
    ) -> dict[int, Runs]:
        """Bring the objects' masks past the present edit, and return its effect on them.

        `new` has the changes that were just solved, and `kept` those that stay as recorded. The
        `dirty` objects may differ from the record, so they lose what a kept change gives another.
        """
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
        """Return the masks that the present edit finds, at least those that reach into `box`."""
        near = (label for label, extent in self._extents.items() if extent.overlaps(box))
        return {label: mask for label in near if (mask := self._mask(label))}

    def _mask(self, label: int) -> Runs:
        if label in self._diverged:
            return self._diverged[label]
        return self._recorded(label, self._index)

    def _recorded(self, label: int, index: int) -> Runs:
        """Return an object's mask before the edit of that index, as it was last solved."""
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


def _erasers(edits: Collection[AnyEdit]) -> tuple[Stroke, ...]:
    return tuple(
        e.stroke for e in edits if isinstance(e, Drawn) and e.stroke.tool == StrokeKind.ERASER
    )


def _left_of(stroke: Stroke, erasers: tuple[Stroke, ...], shape: tuple[int, int]) -> Runs:
    """Return 1 on the pixels of a stroke that later `erasers` have spared."""
    pixels = cover(stroke, shape)
    for eraser in erasers:
        if cover(eraser, shape).box.overlaps(pixels.box):
            pixels = pixels.unless(cover(eraser, shape))
    return pixels


def _marks_of(
    edit: DrawnTogether, erasers: tuple[Stroke, ...], shape: tuple[int, int]
) -> tuple[Runs, Runs]:
    """Return the edit's brush marks and its exact paint, as later `erasers` have left them."""
    return rasterise(without_boxes(edit.strokes, shape) + erasers, shape, edit.picture)


def _heeded(edit: AnyEdit, stroke: Stroke, marks: Runs) -> bool:
    """Tell whether some earlier `marks` had a say in a stroke's edit."""
    if edit.heeded is None or not edit.heeded.overlaps(marks.box):
        return False
    return bool(marks.clipped(edit.heeded).only(BACKGROUND, stroke.label, *edit.effect))


def _without_gains(change: Runs, taken: Runs) -> Runs:
    """Return `change` without its gains among the `taken` pixels."""
    return combine(lambda value, held: value * ((value < 0) | (held == 0)), change, taken)
