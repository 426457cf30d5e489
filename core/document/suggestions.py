"""The objects that the program suggests, and what it made them from."""

from collections.abc import Iterable, Mapping
from enum import StrEnum
from functools import cached_property, partial
from typing import Annotated

import numpy as np
from msgspec import Meta, Struct
from msgspec.structs import force_setattr, replace

from ..arrays import Integers
from ..errors import InputError
from ..masks.runs import Runs
from ..masks.stroke import MAX_LABEL, Id, Stroke, StrokeKind
from ..settings import Settings, require_number, require_whole
from .edits import AnyCleanup

DEFAULT_SPLIT = 0.5  # the eagerness with which splitting starts, once it is switched on

StrokeLabel = Annotated[int, Meta(ge=0, le=MAX_LABEL)]  # 0 is none
Share = Annotated[float, Meta(ge=0, le=1)]


class Origin(StrEnum):
    """The automatic tool that a suggestion comes from."""

    CLASSIFIER = "classifier"
    FIND = "find"
    PROPAGATION = "propagation"
    BOX = "box"


class Suggestions(Struct, frozen=True, omit_defaults=True, dict=True):
    """Suggested objects of one class that do not overlap, as one picture of their ids.

    A page may have tens of thousands, so they get no record each.

    Attributes
    ----------
    found
        The picture as the tool made it. It never changes, so all undo steps share it.
    label
        The stroke label that they were found from, as in `ObjectInfo`.
    confidences
        By id, how sure the tool is of each, from 0 to 1, if it can tell.
    removed
        The ids in `found` that have since been deleted, or have become the user's own.
    overlaps
        Whether the group is a single object that lies on other suggestions, which stay whole.
    from_elsewhere
        Whether these rejected objects were deleted on another page, so that this one is not edited.
    """

    origin: Origin
    class_id: Id
    found: Runs
    label: StrokeLabel = 0
    confidences: dict[Id, Share] = {}
    removed: frozenset[Id] = frozenset()
    overlaps: bool = False
    from_elsewhere: bool = False

    def __contains__(self, label: int) -> bool:
        return label in self.found.areas and label not in self.removed

    @property
    def is_single(self) -> bool:
        """Whether the group is one object that may overlap others, as those from boxes all may."""
        return self.overlaps or self.origin == Origin.BOX

    @property
    def ids(self) -> Integers:
        """The ids of the objects that are still suggested, in rising order."""
        ids = self.found.labels
        return ids[~np.isin(ids, list(self.removed))] if self.removed else ids

    @property
    def picture(self) -> Runs:
        """The id of the object that is still suggested at each pixel."""
        return self.found.without(*self.removed) if self.removed else self.found

    @cached_property
    def mask(self) -> Runs:
        """1 on all the objects that are still suggested."""
        return self.picture.filled(1)

    def only(self, labels: Iterable[int]) -> "Suggestions":
        """Return a group with a picture of its own, of those of `labels` that are suggested."""
        ids = [label for label in labels if label in self]
        confidences = {n: self.confidences[n] for n in ids if n in self.confidences}
        return Suggestions(
            self.origin, self.class_id, self.found.only(*ids), self.label, confidences
        )

    def without(self, labels: Iterable[int]) -> "Suggestions | None":
        """Return the group without those objects, or None if that leaves none."""
        removed = self.removed.union(label for label in labels if label in self)
        return replace(self, removed=removed) if len(removed) < len(self.found.labels) else None

    def renumbered(self, ids: Mapping[int, int]) -> "Suggestions":
        """Return the group with each id that `ids` holds replaced."""
        confidences = {ids.get(n, n): sure for n, sure in self.confidences.items() if n in self}
        found = self.picture.renumbered(ids)
        return replace(self, found=found, confidences=confidences, removed=frozenset())


class Carried(Struct, frozen=True, array_like=True):
    """What propagation knows of one track, which is one object on all its pages, on one page.

    Attributes
    ----------
    id
        The object's id here. It differs from the track's only on a frame that the user numbered.
    basis
        A hash of what the result was made from, so that a later run need not make it again.
    """

    id: Id
    basis: str = ""
    doubtful: bool = False


class FilledIn(Struct, frozen=True, omit_defaults=True):
    """The mark of a page whose suggestions were made from other pages, by Apply or Propagate.

    Attributes
    ----------
    basis
        A hash of the pages that a search learnt from, so that a later run need not search again.
    sureness
        The share of the page's objects that a search expects to need no correction.
    tracks
        A record of each object that propagation looked for here, by the id of its track.
    """

    origin: Origin
    doubtful: bool = False
    basis: str = ""
    sureness: Share | None = None
    tracks: dict[Id, Carried] = {}


class RegionOptions(Struct, frozen=True, omit_defaults=True):
    """How the classifier's pixels are divided into objects.

    Attributes
    ----------
    split
        How eagerly clumps are split, from 0 to 1. None leaves them whole.
    min_pixels, max_pixels
        The sizes, once split, beyond which a region is left out.
    uncounted
        The classes, such as a phase or the sky, all of whose pixels on a page are one object.
    """

    split: float | None = None
    min_pixels: int = 0
    max_pixels: int | None = None
    uncounted: frozenset[Id] = frozenset()

    def __post_init__(self) -> None:
        store = partial(force_setattr, self)  # as plain Python values, which can be saved
        store("min_pixels", require_whole("min_pixels", self.min_pixels))
        if self.max_pixels is not None:
            store("max_pixels", require_whole("max_pixels", self.max_pixels))
        if self.split is not None:
            store("split", require_number("split", self.split))
            if self.split > 1:
                raise InputError(f"split must lie between 0 and 1, not {self.split!r}")

    def splitting(self, split: bool) -> "RegionOptions":
        """Return the options with splitting on or off. If it is on already, its eagerness stays."""
        if split == (self.split is not None):
            return self
        return replace(self, split=DEFAULT_SPLIT if split else None)

    def with_classes(self, ids: Mapping[int, int]) -> "RegionOptions":
        """Return the options with the class ids that `ids` gives. Other classes are left out."""
        return replace(self, uncounted=frozenset(ids[c] for c in self.uncounted if c in ids))


class Classification(Struct, frozen=True, omit_defaults=True):
    """The examples of "everywhere" on one page, and the label that they give to each pixel.

    Its strokes hold stroke labels, and not the ids of objects. Each region of `labels` becomes a
    suggested object. On a page that Apply filled in, `labels` came from other pages' examples.

    Attributes
    ----------
    picture
        A stroke picture that lies under `strokes`.
    prior
        Labels that the examples only correct.
    classes
        The class of each stroke label.
    stale
        Whether `labels` must be worked out again.
    predictor
        The assist model that had a part in `labels`, if any.
    divided_by
        The options with which the page's suggestions were made from `labels`, or None if they
        have yet to be made.
    """

    settings: Settings
    strokes: tuple[Stroke, ...] = ()
    picture: Runs | None = None
    prior: Runs | None = None
    cleanups: tuple[AnyCleanup, ...] = ()
    classes: dict[StrokeLabel, Id] = {}
    labels: Runs | None = None
    stale: bool = False
    predictor: str | None = None
    divided_by: RegionOptions | None = None

    @property
    def drawn(self) -> tuple[Stroke, ...]:
        """The strokes, under the name that edits have for theirs."""
        return self.strokes

    @property
    def has_examples(self) -> bool:
        return bool(self.picture) or any(
            stroke.tool != StrokeKind.ERASER for stroke in self.strokes
        )

    @property
    def is_blank(self) -> bool:
        return not (self.has_examples or self.prior or self.labels)

    def changed(self, **changes: object) -> "Classification":
        """Return it with some fields changed, and with its labels due to be worked out again."""
        new = replace(self, **changes)
        return self if new == self else replace(new, stale=True, divided_by=None)
