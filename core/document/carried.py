"""Propagated objects on a page: how they are kept, and how they join the user's own work."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from msgspec.structs import replace

from ..masks.objects import Masks, flatten
from ..masks.runs import Runs
from .page import Page
from .suggestions import Origin, Suggestions
from .work import Along, ObjectInfo, Work


def is_complete(work: Work, index: int) -> bool:
    """Tell whether a page of the user's has all its objects, so that propagation adds none.

    That is so once it is done, and where the user works on the results of another automatic tool.
    """
    page = work.pages[index]
    origins = {group.origin for group in page.suggestions}
    if page.filled_in:
        origins.add(page.filled_in.origin)
    by_other_tool = bool(origins - {Origin.PROPAGATION})
    return index in work.done or by_other_tool or bool(page.classification or page.boxes)


def carried_ids(page: Page) -> list[int]:
    """Return the ids of the objects that propagation suggests on a page."""
    groups = (group for group in page.suggestions if group.origin == Origin.PROPAGATION)
    return [label for group in groups for label in group.ids.tolist()]


def tracks_on(page: Page) -> dict[int, int]:
    """Return the track of each object that propagation knows of on a page, by its id there."""
    records = page.filled_in.tracks if page.filled_in else {}
    return {record.id: track for track, record in records.items()}


def carried_masks(page: Page) -> dict[int, Runs]:
    """Return the masks that propagation suggests on a page, by track."""
    masks, tracks = page.objects.each(), tracks_on(page)
    return {tracks.get(label, label): masks[label] for label in carried_ids(page)}


def as_suggestions(
    masks: Masks, infos: Mapping[int, ObjectInfo], overlapping: Collection[int]
) -> tuple[Suggestions, ...]:
    """Return propagated masks, which are in order from back to front, as groups of suggestions.

    Each of the `overlapping` objects lies on an earlier one, and so gets a group to itself.
    """
    groups: dict[tuple[int, int, int], dict[int, Runs]] = {}
    for label, mask in masks.items():
        alone = label if label in overlapping else 0
        groups.setdefault((infos[label].class_id, infos[label].label, alone), {})[label] = mask
    return tuple(
        Suggestions(
            Origin.PROPAGATION,
            class_id,
            flatten(members, next(iter(members.values())).shape),
            stroke_label,
            overlaps=bool(alone),
        )
        for (class_id, stroke_label, alone), members in groups.items()
    )


@dataclass(frozen=True)
class Carrying:
    """The pages that propagation has made, by number. None takes its objects away again.

    `along` is what the user has said about a stack that names no axis.
    """

    pages: Mapping[int, Page | None]
    along: Along | None = None

    def applied_to(self, work: Work) -> Work:
        """Return `work` with those pages. One that the user has edited takes only their objects."""
        own_pages, pages = work.own_pages, dict(work.pages)
        for index, page in self.pages.items():
            if page and own_pages - {index}:
                page = _without_deleted(page, work)
            if index in own_pages:
                if not is_complete(work, index):
                    pages[index] = _joined(pages[index], page)
            elif page:
                pages[index] = page
            else:
                pages.pop(index, None)
        if self.along == work.along and pages == work.pages:
            return work
        objects = work.objects if own_pages else ()
        return replace(work, objects=objects, pages=pages, along=self.along, before_removal=None)

    def reverse(self, work: Work) -> "Carrying":
        return Carrying({index: work.pages.get(index) for index in self.pages}, work.along)

    def then(self, later: "Carrying") -> "Carrying":
        return Carrying({**self.pages, **later.pages}, later.along)


def _joined(page: Page, carried: Page | None) -> Page:
    """Return a page of the user's with the propagated objects of `carried` in place of its own."""
    mark = carried.filled_in if carried else None
    if not (carried and mark and mark.origin == Origin.PROPAGATION):
        return replace(page, suggestions=(), filled_in=None)
    settled = page.own | page.ended
    groups = (group.without(settled.union(_refused(page, group))) for group in carried.suggestions)
    return replace(page, suggestions=tuple(filter(None, groups)), filled_in=mark)


def _refused(page: Page, group: Suggestions) -> list[int]:
    """Return the objects of `group` that have come back to where the user removed them."""
    return [
        label
        for deleted in page.rejected
        for label in deleted.found.areas
        if label in group and deleted.found.only(label).where(group.found.only(label))
    ]


def _without_deleted(page: Page, work: Work) -> Page:
    """Return a stack's propagated page without the objects deleted since the run began."""
    keys = [work.pages[index] for index in work.own_pages]
    unlisted = set(carried_ids(page)) - work.by_id.keys()
    gone = [label for label in unlisted if not any(key.holds_any([label]) for key in keys)]
    return page.without(gone) if gone else page
