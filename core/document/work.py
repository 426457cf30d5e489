"""An immutable snapshot of everything that the user has done to one image file."""

from collections.abc import Collection, Iterable, Mapping
from enum import StrEnum
from functools import cached_property
from typing import Annotated, Literal

import numpy as np
from msgspec import Meta, Struct
from msgspec.structs import replace

from ..arrays import Int64s
from ..errors import InputError
from ..image.pixel_size import PixelSize
from ..masks.objects import flatten
from ..masks.overlaps import Overlaps
from ..masks.runs import Runs
from ..masks.stroke import MAX_ID, Id
from ..settings import Settings
from .page import Page
from .suggestions import Classification, Origin, RegionOptions, StrokeLabel, Suggestions

Index = Annotated[int, Meta(ge=0, le=2**31)]  # of a page or a channel, from 0
Along = Literal["slices", "time"]
Positive = Annotated[float, Meta(gt=0)]


class Status(StrEnum):
    """The state of a page or an image. Doubtful, propagated and applied are unreviewed."""

    BOXED = "boxed"  # some imported boxes have no masks yet
    STARTED = "started"
    DOUBTFUL = "doubtful"
    PROPAGATED = "propagated"
    APPLIED = "applied"
    DONE = "done"
    NEW = "new"


class ObjectInfo(Struct, frozen=True, omit_defaults=True):
    """What is known of one object apart from its masks. It holds for every page.

    Attributes
    ----------
    id
        The object's number in strokes, masks and tables. It never changes.
    crowd
        COCO's mark for many things under one mask.
    label
        The stroke label of "everywhere" that the object belongs to, or 0. A mask that is exported
        holds this in place of the id, so that all cells of one kind have one value.
    parent
        The object from which this one divided.
    """

    id: Id
    class_id: Id = 1
    hidden: bool = False
    locked: bool = False
    crowd: bool = False
    label: StrokeLabel = 0
    parent: Id | None = None


class Linking(Struct, frozen=True, omit_defaults=True):
    """How the suggestions of a stack are linked, so that each cell has one id on all its pages.

    Attributes
    ----------
    series
        The page numbers of each time-lapse, by time point and then by slice. A plain volume is a
        time-lapse of one time point. Nothing is linked from one time-lapse to another.
    stale
        Whether some page has new suggestions, so that the links must be made again.
    parents
        By id, the object from which each daughter divided. Suggestions have no record to hold it.
    """

    series: tuple[tuple[tuple[Index, ...], ...], ...]
    stale: bool = False
    parents: dict[Id, Id] = {}


class Work(Struct, frozen=True, omit_defaults=True, dict=True):
    """The work on one image or stack. Every method that changes it returns new work.

    Attributes
    ----------
    objects
        The records of the objects that the user has edited or is about to draw, by rising id.
    pages
        The pages that hold something or are done, by number.
    done
        The pages that the user has marked as done. All their objects count as the user's own.
    last_page
        The page last worked on.
    settings
        The settings with which a new page starts.
    channels
        The channels that are shown, or None for all. The solver always sees them all.
    scale, slice_spacing, frame_interval
        What the user has typed, which overrules the file's own.
    regions
        How the classifier's pixels were divided at the last edit. The folder's options overrule it.
    before_removal
        The work before it was cleared, deleted from or imported over, if that was the last change.
        It is saved too, so that undo brings it back even after quitting.
    along
        What the user has said the pages are, in a stack that names no axis.
    linking
        How Apply has linked the pages of a stack, if it has.
    """

    objects: tuple[ObjectInfo, ...] = ()
    pages: dict[Index, Page] = {}
    done: frozenset[Index] = frozenset()
    last_page: Index = 0
    settings: Settings = Settings()
    channels: tuple[Index, ...] | None = None
    scale: PixelSize | None = None
    slice_spacing: Positive | None = None
    frame_interval: Positive | None = None
    regions: RegionOptions = RegionOptions()
    before_removal: "Work | None" = None
    along: Along | None = None
    linking: Linking | None = None

    @property
    def status(self) -> Status:
        """The image's state: that of the page which most needs the user, or done if all are."""
        found = set(map(self.status_of, self.pages))
        return next((status for status in Status if status in found), Status.NEW)

    def status_of(self, index: int) -> Status:
        if (page := self.pages.get(index)) is None:
            return Status.NEW
        if index in self.done:
            return Status.DONE
        if page.bare_boxes:
            return Status.BOXED
        if any(group.origin == Origin.BOX for group in page.suggestions):
            return Status.APPLIED
        if page.is_edited or page.filled_in is None:
            return Status.STARTED
        if page.filled_in.doubtful:
            return Status.DOUBTFUL
        return Status.PROPAGATED if page.filled_in.origin == Origin.PROPAGATION else Status.APPLIED

    @cached_property
    def own_pages(self) -> frozenset[int]:
        """The pages that the user has worked on or marked as done, which no run may replace."""
        return self.done | {index for index, page in self.pages.items() if page.is_edited}

    @property
    def bare_boxes(self) -> int:
        """The number of imported boxes that have no mask yet, on the pages that are not done."""
        return sum(len(self.pages[index].bare_boxes) for index in self.pages.keys() - self.done)

    @property
    def is_untouched(self) -> bool:
        """Whether there is nothing to save. Trying sliders on a bare image is only viewing."""
        typed = self.scale or self.slice_spacing or self.frame_interval
        return not (self.pages or typed or self.before_removal)

    @cached_property
    def unsolved(self) -> list[int]:
        """The pages that are still to be solved, or else all if they are still to be linked."""
        stale = sorted(index for index, page in self.pages.items() if not page.solved)
        return stale or (sorted(self.pages) if self.linking and self.linking.stale else [])

    @property
    def awaits_links(self) -> bool:
        """Whether each page is solved, and only the links between them are stale."""
        return bool(self.unsolved) and self.pages[self.unsolved[0]].solved

    @property
    def parents(self) -> dict[int, int]:
        """By id, the object from which each daughter in a linked stack divided."""
        return self.linking.parents if self.linking else {}

    @cached_property
    def locked(self) -> frozenset[int]:
        return frozenset(info.id for info in self.objects if info.locked)

    @cached_property
    def hidden(self) -> frozenset[int]:
        return frozenset(info.id for info in self.objects if info.hidden)

    @cached_property
    def by_id(self) -> dict[int, ObjectInfo]:
        return {info.id: info for info in self.objects}

    @cached_property
    def label_classes(self) -> dict[int, int]:
        """The class of each stroke label that "everywhere" uses on some page."""
        found = (page.classification for page in self.pages.values())
        return {n: c for each in found if each for n, c in each.classes.items()}

    @cached_property
    def class_ids(self) -> frozenset[int]:
        """Every class that the work refers to."""
        groups = (g for page in self.pages.values() for g in (*page.suggestions, *page.rejected))
        found = {info.class_id for info in self.objects} | {group.class_id for group in groups}
        earlier = self.before_removal.class_ids if self.before_removal else ()
        return frozenset(found).union(self.label_classes.values(), earlier)

    @property
    def next_id(self) -> int:
        """The id that the next new object gets.

        It is never that of an object which was ended, or propagation would stop at the same page.
        """
        ended = (label for page in self.pages.values() for label in page.ended)
        suggested = (int(page.suggested_ids.max(initial=0)) for page in self.pages.values())
        return max((*self.by_id, *ended, *suggested), default=0) + 1

    def info(self, label: int) -> ObjectInfo | None:
        """Return the record of an object, which for a suggestion is made from its group."""
        if label in self.by_id:
            return self.by_id[label]
        groups = (page.group_of(label) for page in self.pages.values())
        return next((self._suggested_info(label, group) for group in groups if group), None)

    def infos_on(self, page: Page) -> dict[int, ObjectInfo]:
        """Return the record of every object on a page that has pixels there, by id."""
        found = {
            label: self.by_id.get(label) or self._suggested_info(label, group)
            for group in page.suggestions
            for label in group.ids.tolist()
        }
        return found | {label: self.info(label) or ObjectInfo(label) for label in page.masks}

    def classes_on(self, page: Page) -> dict[int, int]:
        """Return the class of every object that `infos_on` gives, without making their records."""
        classes: dict[int, int] = {}
        for group in page.suggestions:
            classes |= dict.fromkeys(group.ids.tolist(), group.class_id)
        listed = (*(classes.keys() & self.by_id.keys()), *page.masks)
        return classes | {n: (self.info(n) or ObjectInfo(n)).class_id for n in listed}

    def is_suggestion(self, label: int, index: int) -> bool:
        """Tell whether an object on a page is a suggestion, and not the user's own."""
        page = self.pages.get(index)
        return page is not None and index not in self.done and bool(page.group_of(label))

    def holds(self, label: int) -> bool:
        """Tell whether an object is on some page, as the user's own or as a suggestion."""
        return any(page.holds_any([label]) for page in self.pages.values())

    def is_own_anywhere(self, label: int) -> bool:
        """Tell whether the user has drawn or edited an object on some page."""
        return any(label in page.own for page in self.pages.values())

    def takes_examples(self, index: int, page: Page) -> bool:
        """Tell whether strokes on a page can teach its classifier, which replaces suggestions."""
        return bool(page.classification) and not page.filled_in and index not in self.done

    def painted(self, page: Page) -> Runs:
        """Return a page's mask as it is exported, with each object as its `painted_value`."""
        if not (page.classification or page.filled_in):
            return page.labels
        labels = page.classification and page.classification.labels
        if labels and not page.masks and labels.area == page.suggested.area:
            return labels  # no region has been edited or left out
        values = {n: self.painted_value(page, self.info(n) or ObjectInfo(n)) for n in page.masks}
        painted = flatten(page.masks, page.shape).renumbered(values)
        for group in reversed(page.suggestions):
            picture = group.picture
            painted = painted.over(picture.filled(group.label) if group.label else picture)
        return painted

    def painted_classes(self, page: Page) -> dict[int, int]:
        """Return the class of each value of `painted`.

        A region that the user gave another class does not speak for its stroke label.
        """
        own = (self.info(label) or ObjectInfo(label) for label in page.masks)
        classes = {self.painted_value(page, info): info.class_id for info in own}
        for group in page.suggestions:
            if group.label:
                classes[group.label] = group.class_id
            else:
                classes |= {n: self.by_id.get(n, group).class_id for n in group.ids.tolist()}
        return classes

    @staticmethod
    def painted_value(page: Page, info: ObjectInfo) -> int:
        """Return the value that an object has in a page's exported mask.

        That is its stroke label if it has one. On a page that was drawn object by object, it is
        always the id that it was drawn with.
        """
        return info.label if info.label and (page.classification or page.filled_in) else info.id

    def blank_page(self, shape: tuple[int, int], checksum: str) -> Page:
        """Return a page with no work. It is here that `settings` decide about "everywhere"."""
        if self.settings.everywhere:
            return Page(shape, checksum, classification=Classification(self.settings))
        return Page(shape, checksum, settings=self.settings)

    def includes(self, other: "Work") -> bool:
        """Tell whether every object and mask of `other` is in this work too, unchanged."""

        def has(page: Page, theirs: Page) -> bool:
            suggested = all(
                any(g.found == other.found and g.removed <= other.removed for g in page.suggestions)
                for other in theirs.suggestions
            )
            examples = theirs.classification in (None, page.classification)
            return examples and suggested and theirs.masks.items() <= page.masks.items()

        return set(other.objects) <= set(self.objects) and all(
            index in self.pages and has(self.pages[index], page)
            for index, page in other.pages.items()
        )

    def with_objects(self, infos: Iterable[ObjectInfo], removed: Collection[int] = ()) -> "Work":
        """Add records or replace those with the same ids, and drop those of the `removed` ids."""
        new = {info.id: info for info in infos if info is not self.by_id.get(info.id)}
        if not (new or removed):
            return self
        records = self.by_id | new
        if max(records, default=0) > MAX_ID:
            raise InputError(f"object ids run from 1 to {MAX_ID}")
        objects = tuple(records[label] for label in sorted(records.keys() - removed))
        return self if objects == self.objects else replace(self, objects=objects)

    def with_pages(self, pages: Mapping[int, Page]) -> "Work":
        """Put pages in, or take them out if they are blank and not done.

        A suggestion that has become the user's own gets its record here.
        """
        merged = {**self.pages, **pages}
        for index, page in pages.items():
            if page.is_blank and index not in self.done:
                del merged[index]
        adopted = {label for page in pages.values() for label in page.own} - self.by_id.keys()
        work = replace(self, pages=merged)
        return work.with_objects(self.info(label) or ObjectInfo(label) for label in adopted)

    def with_solved(self, index: int, solved: Page) -> "Work":
        """Put `solved` in the place of the page from which it was solved."""
        if not self.pages[index].needs_dividing:
            return self.with_pages({index: solved})
        linking = self.linking and replace(self.linking, stale=True)
        return replace(self, linking=linking).with_regions(index, solved)

    def with_regions(self, index: int, page: Page) -> "Work":
        """Put in a page whose suggestions are new, and give them the lowest ids that are free.

        In a linked stack, those that lie where an earlier suggestion lay take its id instead.
        """
        work, kept = self.with_pages({index: replace(page, suggestions=())}), {}
        if self.linking and (former := self.pages.get(index)) and former.shape == page.shape:
            pair = page.suggested, former.suggested.without(*page.own)
            kept = Overlaps.of([pair]).matched()
        new = page.suggested_ids[~np.isin(page.suggested_ids, list(kept))]
        free = work._free_ids(len(new), kept.values())
        if kept or not np.array_equal(free, new):
            page = page.renumbered(kept | dict(zip(new.tolist(), free.tolist(), strict=True)))
        return work.with_pages({index: page})

    def with_parents(self, parents: dict[int, int]) -> "Work":
        """Say from which object each daughter in a linked stack divided. The others have none."""
        if self.linking is None:
            return self
        work = replace(self, linking=replace(self.linking, parents=parents))
        return work.with_objects(replace(o, parent=parents.get(o.id)) for o in self.objects)

    def without_vanished_regions(self) -> "Work":
        """Drop the records of regions that are on no page any more, which frees their ids.

        A daughter whose mother has gone has no parent any more.
        """
        regions = (info.id for info in self.objects if info.label)
        gone = [n for n in regions if not any(page.holds_any([n]) for page in self.pages.values())]
        work = self.with_objects([], removed=gone)
        if not self.parents:
            return work
        pairs, ids = (
            np.array(list(self.parents.items())),
            (p.suggested_ids for p in self.pages.values()),
        )
        is_kept = np.isin(pairs, np.concatenate([[0, *work.by_id], *ids])).all(axis=1)
        return work if is_kept.all() else work.with_parents(dict(pairs[is_kept].tolist()))

    def with_classes(self, ids: Mapping[int, int]) -> "Work":
        """Replace each class id by the one that `ids` gives for it."""
        if all(old == new for old, new in ids.items()):
            return self

        def moved(page: Page) -> Page:
            suggestions, rejected = (
                tuple(replace(group, class_id=ids[group.class_id]) for group in groups)
                for groups in (page.suggestions, page.rejected)
            )
            if found := page.classification:
                classes = {n: ids[c] for n, c in found.classes.items()}
                divided_by = found.divided_by and found.divided_by.with_classes(ids)
                found = replace(found, classes=classes, divided_by=divided_by)
            return replace(page, suggestions=suggestions, rejected=rejected, classification=found)

        return replace(
            self,
            objects=tuple(replace(info, class_id=ids[info.class_id]) for info in self.objects),
            pages={index: moved(page) for index, page in self.pages.items()},
            regions=self.regions.with_classes(ids),
            before_removal=self.before_removal and self.before_removal.with_classes(ids),
        )

    def _suggested_info(self, label: int, group: Suggestions) -> ObjectInfo:
        return ObjectInfo(label, group.class_id, label=group.label, parent=self.parents.get(label))

    def _free_ids(self, count: int, reserved: Iterable[int]) -> Int64s:
        """Return the lowest ids that no object has on any page, and that are not `reserved`."""
        suggested = [page.suggested_ids for page in self.pages.values()]
        taken = np.concatenate([[0, *self.by_id, *reserved], *suggested])
        if count + len(taken) > MAX_ID:
            raise InputError(f"an image can hold at most {MAX_ID:,} objects")
        is_free = np.ones(count + len(taken), bool)
        is_free[taken[taken < len(is_free)]] = False
        return np.flatnonzero(is_free)[:count]
