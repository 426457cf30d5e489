"""The work on one page: the user's edits, the masks that they add up to, and the suggestions.

Nothing here solves. A change only says what is stale, and `solving.solve` brings that up to date.
"""

import dataclasses
from collections import deque
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import cached_property, lru_cache, reduce
from typing import Annotated, Any

import numpy as np
from msgspec import Meta, Struct
from msgspec.structs import replace

from ..arrays import Box, Int64s
from ..masks.edges import EdgeOptions
from ..masks.objects import Masks, PageMasks, after, chosen, difference, flatten, split
from ..masks.runs import Runs
from ..masks.stroke import BACKGROUND, Id, Stroke, StrokeKind
from ..settings import DEFAULT_METHOD, Settings
from .edits import AnyCleanup, AnyEdit, Cleanup, Drawn, DrawnTogether, Placed, TakenBack
from .suggestions import Classification, FilledIn, Suggestions

Side = Annotated[int, Meta(ge=1, le=2**31)]
# The masks of the pages last asked about. A history holds hundreds, so not each keeps its own.
_recent: "deque[PageMasks]" = deque(maxlen=6)


class Page(Struct, frozen=True, omit_defaults=True, dict=True):
    """One page's work. Every method that changes it returns a new page.

    Attributes
    ----------
    checksum
        The checksum of the pixels on which the work was made or accepted, or "" if unknown.
    masks
        The user's own objects from back to front. The effects of `edits` add up to them.
    settings
        The settings of every object that is not in `object_settings`, and so of new ones.
    adjusted
        The objects whose settings have changed since they were solved.
    edges
        How the cut-out's edge is made.
    suggestions
        The objects that the program found, which lie behind the user's own.
    rejected
        The suggestions that the user deleted, so that they do not come back.
    classification
        The examples of "everywhere", if the page uses it.
    boxes
        By object, the box that it was imported with.
    ended
        The objects that the user removed from this page on, so that propagation stops before it.
    order
        The ids of `masks` in their order, which JSON need not keep. Only saved files have it.
    """

    shape: tuple[Side, Side]
    checksum: str = ""
    edits: tuple[AnyEdit, ...] = ()
    masks: dict[Id, Runs] = {}
    settings: Settings = Settings()
    object_settings: dict[Id, Settings] = {}
    adjusted: frozenset[Id] = frozenset()
    edges: EdgeOptions = EdgeOptions()
    suggestions: tuple[Suggestions, ...] = ()
    rejected: tuple[Suggestions, ...] = ()
    classification: Classification | None = None
    filled_in: FilledIn | None = None
    boxes: dict[Id, Box] = {}
    ended: frozenset[Id] = frozenset()
    order: tuple[Id, ...] = ()

    @cached_property
    def needs_pixels(self) -> bool:
        """Whether something is stale that cannot be solved without the image."""
        stale = self.classification is not None and self.classification.stale
        return stale or bool(self.adjusted) or any(edit.stale for edit in self.edits)

    @property
    def needs_dividing(self) -> bool:
        """Whether the suggestions must be made again from the classifier's labels."""
        found = self.classification
        return bool(found and found.divided_by is None and (self.suggestions or not found.is_blank))

    @property
    def solved(self) -> bool:
        """Whether the masks and the suggestions are the finished result."""
        return not (self.needs_pixels or self.needs_dividing)

    @property
    def is_blank(self) -> bool:
        examples = self.classification is not None and not self.classification.is_blank
        found = self.suggestions or self.rejected or self.filled_in or self.boxes or self.ended
        return not (self.edits or found or examples)

    @property
    def is_edited(self) -> bool:
        """Whether the user has done something here, so that no automatic run may replace it."""
        found = self.classification
        examples = found and (found.has_examples or found.cleanups)
        deleted = not all(group.from_elsewhere for group in self.rejected)
        by_hand = self.edits or deleted or self.ended or self.edges.refined or examples
        return bool(by_hand) or self.filled_in is None

    @property
    def all_at_once(self) -> bool:
        """Whether the strokes are solved together, as the paper's methods need."""
        return self.settings.method != DEFAULT_METHOD

    @property
    def suggested(self) -> Runs:
        """The ids of all the suggested objects, as one picture."""
        return _joined(self.shape, self._pictured, tuple(self._single_suggestions.items()))

    @property
    def _pictured(self) -> tuple[tuple[int, Runs, frozenset[int]], ...]:
        """The picture and the removed ids of each group whose objects overlap no others."""
        groups = (group for group in self.suggestions if not group.is_single)
        return tuple((id(group.found), group.found, group.removed) for group in groups)

    @cached_property
    def _single_suggestions(self) -> Masks:
        return {int(g.ids[0]): g.mask for g in self.suggestions if g.is_single}

    @cached_property
    def suggested_ids(self) -> Int64s:
        """The ids of all the suggested objects, in rising order."""
        return np.sort(np.concatenate([np.zeros(0, np.int64), *(g.ids for g in self.suggestions)]))

    @property
    def least_sure(self) -> list[int]:
        """The ids of the suggested objects that have a confidence, the least sure first."""
        rated = {n: c for g in self.suggestions for n, c in g.confidences.items() if n in g}
        return sorted(rated, key=rated.__getitem__)

    @property
    def objects(self) -> PageMasks:
        """The mask of every object here, the user's own and the suggested alike."""
        front, behind = self._whole_masks, _joined(self.shape, self._pictured, ())
        for known in _recent.copy():
            if known.front is front and known.behind is behind:
                return known
        _recent.append(found := PageMasks(front, behind))
        return found

    @cached_property
    def _whole_masks(self) -> Masks:
        """The objects that may overlap: the single suggestions, behind the user's own."""
        return (
            {**self._single_suggestions, **self.masks} if self._single_suggestions else self.masks
        )

    @cached_property
    def bare_boxes(self) -> dict[int, Box]:
        """Those of `boxes` whose objects have no mask here yet."""
        filled = self.own.union(self.suggested_ids.tolist()) if self.boxes else frozenset()
        return {label: box for label, box in self.boxes.items() if label not in filled}

    @property
    def labels(self) -> Runs:
        """The id of the object that is in front at each pixel."""
        return self.objects.picture

    @cached_property
    def strokes(self) -> tuple[Stroke, ...]:
        """The strokes of the user's own objects. Examples are in `classification`."""
        return tuple(stroke for edit in self.edits for stroke in edit.drawn)

    @cached_property
    def picture(self) -> Runs | None:
        """The stroke picture that lies under `strokes`."""
        return next((e.picture for e in self.edits if isinstance(e, DrawnTogether)), None)

    @cached_property
    def own(self) -> frozenset[int]:
        """The ids of the user's own objects, which have a stroke or a pixel here, or had one."""
        found = {stroke.label for stroke in self.strokes if stroke.tool != StrokeKind.ERASER}
        found.update(self.masks, *(edit.effect for edit in self.edits))
        found.update(self.picture.areas if self.picture else ())
        return frozenset(found - {BACKGROUND})

    def holds_any(self, labels: Iterable[int]) -> bool:
        """Tell whether one of those objects is here: the user's own, suggested, or as a box."""
        return any(n in self.own or n in self.boxes or self.group_of(n) for n in labels)

    def group_of(self, label: int) -> Suggestions | None:
        """Return the group of suggestions that holds an object, if it is suggested here."""
        return next((group for group in self.suggestions if label in group), None)

    @property
    def cutout_edges(self) -> EdgeOptions:
        """`edges`, with the marks that a cut-out must obey."""
        strokes, picture = self.strokes, self.picture
        if examples := self.classification:
            strokes, picture = examples.strokes + strokes, examples.picture or picture
        return dataclasses.replace(self.edges, drawn=strokes, imported=picture)

    @property
    def handed_on(self) -> Settings:
        """The settings with which new pages start, once this one is the last that was worked on."""
        return self.classification.settings if self.classification else self.settings

    def settings_of(self, label: int) -> Settings:
        return self.object_settings.get(label, self.settings)

    def plus(self, edit: AnyEdit) -> "Page":
        """Add an edit that has yet to be solved."""
        page = replace(self, edits=(*self.edits, replace(edit, stale=True)))
        return page.regrouped(self.picture) if self.all_at_once else page

    def plus_labels(self, labels: Runs, locked: Collection[int]) -> "Page":
        """Add the objects of a label picture as they are, where locked objects allow."""
        taken = flatten(chosen(self.masks, locked), self.shape)
        return self.plus_masks(split(labels.without(*locked).unless(taken)))

    def plus_masks(self, masks: Masks) -> "Page":
        """Add objects that the page does not have yet, in front. They stay whole."""
        if not masks:
            return self
        edits = (*self.edits, Placed(effect=dict(masks)))
        return replace(self, edits=edits, masks={**self.masks, **masks})

    def adopting(self, labels: Collection[int]) -> "Page":
        """Make those of `labels` that are suggested here the user's own, with the same pixels."""
        masks: dict[int, Runs] = {}
        for group in self.suggestions:
            if any(label in group for label in labels):
                masks |= split(group.only(labels).found)
        if not masks:
            return self
        # Before any edit that is still to be solved, since that may be what touches them.
        place = next((n for n, edit in enumerate(self.edits) if edit.stale), len(self.edits))
        edits = (*self.edits[:place], Placed(effect=masks), *self.edits[place:])
        return replace(self._unsuggested(labels), edits=edits, masks=masks | self.masks)

    def renumbered(self, ids: Mapping[int, int]) -> "Page":
        """Replace the id of each suggested object that `ids` holds."""
        return replace(self, suggestions=tuple(group.renumbered(ids) for group in self.suggestions))

    def regrouped(self, picture: Runs | None) -> "Page":
        """Have every stroke solved afresh over a stroke `picture`, in the way the method needs."""
        placed = [edit for edit in self.edits if isinstance(edit, Placed)]
        start: Masks = reduce(after, (edit.effect for edit in placed), {})
        together, apart = (self.strokes, ()) if self.all_at_once else ((), self.strokes)
        first = DrawnTogether(together, picture) if together or picture else TakenBack()
        cleanups = {type(edit): None for edit in self.edits if isinstance(edit, Cleanup)}
        redone = [
            replace(first, effect=difference(start, self.masks)),
            *map(Drawn, apart),
            *(kind() for kind in cleanups),
        ]
        return self.with_edits([*placed, *(replace(edit, stale=True) for edit in redone)])

    def configured(self, changes: Mapping[str, Any], labels: Collection[int]) -> "Page":
        """Change some settings for `labels` and for new objects, or else for all at once."""
        page = replace(self, settings=changed_settings(self.settings, changes))
        if self.all_at_once or page.all_at_once:
            same = page.settings == self.settings
            return self if same else replace(page, object_settings={}).regrouped(self.picture)
        old = {label: self.settings_of(label) for label in self.own}
        new = {label: changed_settings(old[label], changes) for label in labels if label in old}
        adjusted = self.adjusted | {label for label in new if new[label] != old[label]}
        differing = {label: s for label, s in (old | new).items() if s != page.settings}
        return replace(page, object_settings=differing, adjusted=adjusted)

    def with_beta(self, label: int, beta: float) -> "Page":
        """Change one object's β. Unlike a slider, this leaves the settings of new objects alone."""
        return self.configured({"beta": beta}, [label]).configured({"beta": self.settings.beta}, [])

    def without(self, labels: Collection[int]) -> "Page":
        """Leave the page as if those objects, or BACKGROUND, had never been on it."""
        labels = set(labels)

        def others(values: Mapping[int, Any]) -> dict[int, Any]:
            return {label: value for label, value in values.items() if label not in labels}

        edits = [edit.without(labels) for edit in self.edits]
        if self.all_at_once and not labels.isdisjoint({*self.own, BACKGROUND}):
            edits = [replace(e, stale=True) if isinstance(e, DrawnTogether) else e for e in edits]
        page = replace(
            self._unsuggested(labels).with_edits(edits),
            masks=others(self.masks),
            object_settings=others(self.object_settings),
            adjusted=self.adjusted - labels,
            boxes=others(self.boxes),
        )
        marked = page.picture or any(stroke.tool != StrokeKind.ERASER for stroke in page.strokes)
        return page if marked or page.own else replace(page, edits=())

    def replaced(self, labels: Collection[int], masks: Masks) -> "Page":
        """Put `masks` in the place of those objects and their strokes, on a solved page.

        Unlike `without`, it gives no pixel back to the objects that those strokes took it from.
        The new masks lie where the foremost of the old ones lay.
        """
        page = self.without(labels)
        kept = [
            Placed(effect=e.effect) if isinstance(e, TakenBack) else replace(e, stale=False)
            for e in page.edits
        ]
        page, order = page.with_edits(kept).plus_masks(masks), list(self.masks)
        place = max((n for n, label in enumerate(order) if label in labels), default=0)
        order = [*(n for n in order[:place] if n not in labels), *masks, *order[place:]]
        return replace(page, masks={n: page.masks[n] for n in order if n in page.masks})

    def without_cleanup(self, kind: type[AnyCleanup]) -> "Page":
        return self.with_edits(
            TakenBack(effect=edit.effect, stale=True) if isinstance(edit, kind) else edit
            for edit in self.edits
        )

    def stale_where(self, outdated: Callable[[AnyEdit | Classification], bool]) -> "Page":
        """Mark as stale each brushed edit, and the classification, that `outdated` picks."""

        def is_due(edit: AnyEdit) -> bool:
            brushed = any(
                stroke.tool in (StrokeKind.BRUSH, StrokeKind.BOX) for stroke in edit.drawn
            )
            return (brushed or isinstance(edit, DrawnTogether)) and outdated(edit)

        page = self.with_edits(replace(e, stale=True) if is_due(e) else e for e in self.edits)
        found = self.classification
        if found and found.has_examples and not self.filled_in and outdated(found):
            return replace(page, classification=found.changed(stale=True))
        return page

    def with_edits(self, edits: Iterable[AnyEdit]) -> "Page":
        return replace(self, edits=tuple(edit for edit in edits if not edit.is_needless))

    def _unsuggested(self, labels: Collection[int]) -> "Page":
        if not any(map(self.group_of, labels)):
            return self
        groups = (group.without(labels) for group in self.suggestions)
        return replace(self, suggestions=tuple(filter(None, groups)))


@lru_cache(maxsize=8)  # not kept with each page, since a history holds hundreds
def _joined(
    shape: tuple[int, int],
    groups: tuple[tuple[int, Runs, frozenset[int]], ...],
    masks: tuple[tuple[int, Runs], ...],
) -> Runs:
    """Return one picture of some masks with their ids, over groups with their removed ids.

    Each group's picture comes after its `id`, so that the cache never compares two run by run.
    """
    pictures = (found.without(*gone) if gone else found for _, found, gone in groups[::-1])
    return reduce(Runs.over, pictures, flatten(dict(masks), shape))


def changed_settings(settings: Settings, changes: Mapping[str, Any]) -> Settings:
    """Return `settings` with `changes`.

    β and γ have another scale in each method, so a new method starts from its defaults.
    """
    if changes.get("method", settings.method) != settings.method:
        settings = dataclasses.replace(settings, beta=None, gamma=None, beta_ant=None)
    return dataclasses.replace(settings, **changes)
