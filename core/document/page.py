"""The work on one page: its edits in order, and the masks that their effects add up to.

Nothing here solves. A change only says what is stale, and `replay.solve` brings that up to date.
"""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cached_property, lru_cache
from typing import Any

from ..arrays import Box
from ..masks.edges import EdgeOptions
from ..masks.objects import Effect, Masks, after, chosen, difference, flatten, split
from ..masks.runs import Runs
from ..masks.stroke import BACKGROUND, Stroke, Tool
from ..measure.region_options import RegionEdit
from ..settings import DEFAULT_METHOD, Settings


class Cleanup(StrEnum):
    FILL_HOLES = "fill_holes"
    REMOVE_SPECKS = "remove_specks"


@dataclass(frozen=True)
class StrokeSet:
    """Strokes that are solved all at once, over a stroke picture if there is one."""

    strokes: tuple[Stroke, ...] = ()
    picture: Runs | None = None


class Origin(StrEnum):
    APPLIED = "applied"
    PROPAGATED = "propagated"


@dataclass(frozen=True)
class Automatic:
    """How the program filled a page in.

    `basis` is a hash of the key pages that it was propagated from, and `last` marks the page at
    which that run over its span ended.
    """

    origin: Origin
    doubtful: bool = False
    basis: str = ""
    last: bool = False


Action = Stroke | StrokeSet | Cleanup


@dataclass(frozen=True)
class Edit:
    """Something that the user did, and the pixels that it changed.

    Attributes
    ----------
    action
        None for pixels that were imported, merged or split. A stale edit with no action is being
        taken back.
    stale
        Whether it must be solved. `effect` is then what it did before, if anything.
    heeded
        The box within which earlier strokes had a say in it.
    predictor
        The assist model that solved it, or None for the built-in predictor.
    """

    action: Action | None
    effect: Effect = field(default_factory=dict)
    stale: bool = True
    heeded: Box | None = None
    predictor: str | None = None

    @property
    def strokes(self) -> tuple[Stroke, ...]:
        if isinstance(self.action, Stroke):
            return (self.action,)
        return self.action.strokes if isinstance(self.action, StrokeSet) else ()

    @property
    def is_predicted(self) -> bool:
        """Whether a predictor has a part in its effect."""
        brushed = any(stroke.tool == Tool.BRUSH for stroke in self.strokes)
        return brushed or isinstance(self.action, StrokeSet)


@dataclass(frozen=True)
class Page:
    """Immutable.

    Attributes
    ----------
    checksum
        That of the pixels on which the work was made or accepted, or "" if it is not known.
    settings
        Those of every object that is not in `object_settings`, and so of new ones.
    adjusted
        The objects whose settings have changed since they were solved.
    region_edits
        With "everywhere", the regions that the user has removed, split and joined.
    automatic
        Where the first edit came from, if that was not the user.
    edges
        How the cut-out's edge is made.
    """

    shape: tuple[int, int]
    checksum: str = ""
    edits: tuple[Edit, ...] = ()
    masks: Masks = field(default_factory=dict)
    settings: Settings = field(default_factory=Settings)
    object_settings: Mapping[int, Settings] = field(default_factory=dict)
    adjusted: frozenset[int] = frozenset()
    region_edits: tuple[RegionEdit, ...] = ()
    automatic: Automatic | None = None
    edges: EdgeOptions = field(default_factory=EdgeOptions)

    def __hash__(self) -> int:
        return hash((self.shape, len(self.edits)))

    @cached_property
    def solved(self) -> bool:
        """Whether `masks` is the finished result."""
        return not (self.adjusted or any(edit.stale for edit in self.edits))

    @property
    def labels(self) -> Runs:
        """`masks` as one label picture."""
        return _labels(self)

    @cached_property
    def strokes(self) -> tuple[Stroke, ...]:
        return tuple(stroke for edit in self.edits for stroke in edit.strokes)

    @cached_property
    def picture(self) -> Runs | None:
        """The stroke picture that lies under `strokes`."""
        sets = (edit.action for edit in self.edits if isinstance(edit.action, StrokeSet))
        return next((found.picture for found in sets), None)

    @cached_property
    def objects(self) -> frozenset[int]:
        """The labels that have a stroke or a pixel here, or had one."""
        found = {stroke.label for stroke in self.strokes if stroke.tool != Tool.ERASER}
        found.update(self.masks, *(edit.effect for edit in self.edits))
        found.update(self.picture.areas if self.picture else ())
        return frozenset(found - {BACKGROUND})

    @property
    def all_at_once(self) -> bool:
        """Whether strokes are solved together over the whole image, and not as local edits.

        A page that was filled in has too few strokes of its own for that, so they correct it.
        """
        together = self.settings.everywhere or self.settings.method != DEFAULT_METHOD
        return together and self.automatic is None

    @property
    def is_automatic(self) -> bool:
        """Whether the program filled it in, and the user has not changed it since."""
        edited = self.region_edits or self.edges.refined or any(edit.action for edit in self.edits)
        return self.automatic is not None and not edited

    @property
    def cutout_edges(self) -> EdgeOptions:
        """`edges`, with the marks that a cut-out must obey."""
        return replace(self.edges, drawn=self.strokes, imported=self.picture)

    def settings_of(self, label: int) -> Settings:
        settings = self.object_settings.get(label, self.settings)
        if self.automatic and (settings.everywhere or settings.method != DEFAULT_METHOD):
            return Settings()
        return settings

    def plus(self, action: Stroke | Cleanup) -> "Page":
        page = replace(self, edits=(*self.edits, Edit(action)))
        return page.regrouped(self.picture) if self.all_at_once else page

    def as_own(self) -> "Page":
        """As the user's own work, if it was filled in. It gets an edit that changes no pixel."""
        if not self.is_automatic:
            return self
        return replace(self, edits=(*self.edits, Edit(StrokeSet(), stale=False)))

    def plus_labels(self, labels: Runs, locked: Collection[int]) -> "Page":
        """With the objects of a label picture added as they are, where locked objects allow."""
        taken = flatten(chosen(self.masks, locked), self.shape)
        return self.plus_masks(split(labels.without(*locked).unless(taken)))

    def plus_masks(self, masks: Masks) -> "Page":
        """With objects that the page does not have yet. They stay whole where they overlap."""
        if not masks:
            return self
        edits = (*self.edits, Edit(None, masks, stale=False))
        return replace(self, edits=edits, masks={**self.masks, **masks})

    def regrouped(self, picture: Runs | None) -> "Page":
        """With every stroke to be solved afresh over `picture`: at once, or else one by one."""
        imports = [edit for edit in self.edits if edit.action is None and not edit.stale]
        imported: Masks = {}
        for edit in imports:
            imported = after(imported, edit.effect)
        cleanups = [edit.action for edit in self.edits if isinstance(edit.action, Cleanup)]
        together, apart = (self.strokes, ()) if self.all_at_once else ((), self.strokes)
        first = StrokeSet(together, picture) if together or picture else None
        later = [*map(Edit, apart), *map(Edit, dict.fromkeys(cleanups))]
        return self._with_edits([*imports, Edit(first, difference(imported, self.masks)), *later])

    def configured(self, changes: Mapping[str, Any], labels: Collection[int]) -> "Page":
        """With some settings changed for `labels` and for new objects, or for all at once."""
        page = replace(self, settings=changed_settings(self.settings, changes))
        if self.all_at_once or page.all_at_once:
            same = page.settings == self.settings
            return self if same else replace(page, object_settings={}).regrouped(self.picture)
        own = {label: self.settings_of(label) for label in self.objects}
        new = {label: changed_settings(own[label], changes) for label in labels if label in own}
        adjusted = self.adjusted | {label for label in new if new[label] != own[label]}
        differing = {label: s for label, s in (own | new).items() if s != page.settings}
        return replace(page, object_settings=differing, adjusted=adjusted)

    def without(self, labels: Collection[int]) -> "Page":
        """As if those objects, or BACKGROUND, had never been drawn or imported."""

        def kept(values: Mapping[int, Any]) -> dict[int, Any]:
            return {label: value for label, value in values.items() if label not in labels}

        def stays(stroke: Stroke) -> bool:
            return stroke.tool == Tool.ERASER or stroke.label not in labels

        edits = []
        for edit in self.edits:
            action, stale = edit.action, edit.stale
            if isinstance(action, Stroke) and not stays(action):
                action, stale = None, True
            elif isinstance(action, StrokeSet):
                picture = action.picture and action.picture.without(*labels)
                action = StrokeSet(tuple(filter(stays, action.strokes)), picture or None)
                stale = stale or (self.all_at_once and action != edit.action)
            edits.append(replace(edit, action=action, effect=kept(edit.effect), stale=stale))
        page = replace(
            self._with_edits(edits),
            masks=kept(self.masks),
            object_settings=kept(self.object_settings),
            adjusted=self.adjusted.difference(labels),
        )
        marked = page.picture or any(stroke.tool != Tool.ERASER for stroke in page.strokes)
        return page if marked or page.objects else replace(page, edits=(), region_edits=())

    def replaced(self, labels: Collection[int], masks: Masks) -> "Page":
        """A solved page with `masks` in place of those objects and of their strokes.

        Unlike `without`, it gives no pixel back to the objects that those strokes took it from.
        """
        page = self.without(labels)
        page = replace(
            page,
            edits=tuple(replace(edit, stale=False) for edit in page.edits),
            automatic=self.automatic if self.is_automatic else None,
        )
        return page.plus_masks(masks)

    def without_cleanup(self, cleanup: Cleanup) -> "Page":
        return self._with_edits(
            [Edit(None, edit.effect) if edit.action is cleanup else edit for edit in self.edits]
        )

    def stale_where(self, outdated: Callable[[Edit], bool]) -> "Page":
        """With those of the edits that a predictor has a part in to be solved again."""
        return self._with_edits(
            [replace(e, stale=True) if e.is_predicted and outdated(e) else e for e in self.edits]
        )

    def _with_edits(self, edits: list[Edit]) -> "Page":
        return replace(self, edits=tuple(edit for edit in edits if edit.action or edit.effect))


def changed_settings(settings: Settings, changes: Mapping[str, Any]) -> Settings:
    """β and γ are on another scale in each method, so a new method starts from its defaults."""
    if changes.get("method", settings.method) != settings.method:
        settings = replace(settings, beta=None, gamma=None, beta_ant=None)
    return replace(settings, **changes)


@lru_cache(maxsize=4)  # not kept with each page, since the history holds hundreds
def _labels(page: Page) -> Runs:
    return flatten(page.masks, page.shape)
