"""Changes that a job makes to the work of many images. Each can say how it is taken back."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import reduce
from typing import Protocol, Self

from msgspec.structs import replace

from ..masks.objects import SAME_OBJECT, jaccard
from ..masks.runs import Runs
from .page import Page
from .suggestions import Origin, Suggestions
from .work import Along, Linking, Work


class Change(Protocol):
    def applied_to(self, work: Work) -> Work: ...

    def reverse(self, work: Work) -> Self:
        """Return the change that would lead back to `work` once this one is applied to it."""

    def then(self, later: Self) -> Self:
        """Return the one change that does this and then the `later` one."""


@dataclass(frozen=True)
class Filling:
    """The pages that Apply has filled in, by number. None takes an earlier run's page away.

    Attributes
    ----------
    linking, along
        How the pages are then to be linked, and what the user has said that they are.
    before
        In the reverse of a change, the work before that change, whose links are put back.
    """

    pages: Mapping[int, Page | None]
    linking: Linking | None = None
    along: Along | None = None
    before: Work | None = None

    def applied_to(self, work: Work) -> Work:
        """Return `work` with those of the pages on which the user has done nothing."""
        if self.before and (self.before.linking or work.linking):
            return _with_links_of(self.before, work)
        work = self._filled(work)
        if self.linking is None:
            return work
        linking = replace(self.linking, stale=True, parents=work.parents)
        return replace(work, linking=linking, along=self.along or work.along)

    def reverse(self, work: Work) -> "Filling":
        pages = {n: work.pages.get(n) for n in self.pages if n not in work.own_pages}
        return Filling(pages, before=work)

    def then(self, later: "Filling") -> "Filling":
        pages, linking = {**self.pages, **later.pages}, later.linking or self.linking
        return Filling(pages, linking, later.along or self.along, later.before)

    def _filled(self, work: Work) -> Work:
        own_pages = work.own_pages
        pages = {n: page for n, page in self.pages.items() if n not in own_pages}
        if all(work.pages.get(index) is page for index, page in pages.items()):
            return work
        for index in pages.keys() & work.pages.keys():  # the cut-out's edge is the user's choice
            if page := pages[index]:
                pages[index] = replace(page, edges=work.pages[index].edges)
        # The pages that go free their ids, but in a linked stack they hand them on.
        gone = {index for index, page in pages.items() if not (page and work.linking)}
        work = replace(
            work,
            objects=work.objects if own_pages else (),
            pages={n: page for n, page in work.pages.items() if n not in gone},
            before_removal=None,
        )
        for index, page in sorted(pages.items()):
            if page and index in work.pages:
                page = _without_rejected(page, work.pages[index].rejected)
            if page and page.classification:
                regions = work.regions if own_pages else page.classification.divided_by
                work = replace(work, regions=regions or work.regions).with_regions(index, page)
            elif page and page.filled_in and page.filled_in.origin == Origin.FIND:
                work = work.with_regions(index, page)
            elif page:
                work = work.with_pages({index: page})
        return work


def _without_rejected(page: Page, rejected: tuple[Suggestions, ...]) -> Page:
    """Return a newly filled page that remembers what was deleted there, and does not suggest it."""
    if not rejected or rejected[0].found.shape != page.shape:
        return page
    found, deleted = page.suggested, reduce(Runs.over, (group.found for group in rejected))
    again = [n for n, area in found.where(deleted).areas.items() if 2 * area > found.areas[n]]
    return replace(page.without(again), rejected=rejected)


def _with_links_of(before: Work, work: Work) -> Work:
    """Return `work` with the suggestions and the links that it had `before` a run.

    A page that the user has changed since then stays as it is, and is linked with the others anew.
    """
    pages, has_changed = {}, False
    for index in sorted(work.pages.keys() | before.pages.keys()):
        old, now = before.pages.get(index), work.pages.get(index)
        is_same = old and now and replace(now, suggestions=old.suggestions) == old
        if not (is_same or index not in work.own_pages | before.own_pages):
            old, has_changed = now, True
        if old:
            pages[index] = old
    work = work.with_parents({})  # which cannot be done once there is no linking
    linking = before.linking and replace(before.linking, stale=before.linking.stale or has_changed)
    work = replace(work, pages=pages, linking=linking, along=before.along, before_removal=None)
    return work.with_parents(before.parents)


@dataclass(frozen=True)
class CrowdFlags:
    """Whether each of some objects is to be a crowd, by id."""

    flags: Mapping[int, bool]

    def applied_to(self, work: Work) -> Work:
        infos = (info for info in work.objects if info.id in self.flags)
        return work.with_objects(replace(info, crowd=self.flags[info.id]) for info in infos)

    def reverse(self, work: Work) -> "CrowdFlags":
        return CrowdFlags({info.id: info.crowd for info in work.objects if info.id in self.flags})

    def then(self, later: "CrowdFlags") -> "CrowdFlags":
        return CrowdFlags({**self.flags, **later.flags})


@dataclass(frozen=True)
class BoxMasks:
    """The masks that a run has made from boxes, by page and id. None takes one away again."""

    pages: Mapping[int, Mapping[int, Runs | None]]

    def applied_to(self, work: Work) -> Work:
        """Return `work` with those masks as suggestions, on the pages that are not done."""
        for index in self.pages.keys() & work.pages.keys() - work.done:
            work = work.with_pages({index: self._filled(work, index)})
        return work

    def _filled(self, work: Work, index: int) -> Page:
        """Return one page with its masks. A box goes if it is empty, or the user has drawn it."""
        page, masks = work.pages[index], self.pages[index]
        gone = {label for label, mask in masks.items() if mask is None}
        groups = [g for g in page.suggestions if g.origin != Origin.BOX or g.ids[0] not in gone]
        drawn = [page.masks[n] for n in {s.label for s in page.strokes} & page.masks.keys()]
        needless = []
        for label, mask in masks.items():
            if mask is None or label not in page.bare_boxes or page.classification:
                continue
            same = (jaccard(mask, own) > SAME_OBJECT for own in drawn)
            if not mask or any(same):
                needless.append(label)
            else:
                groups.append(
                    Suggestions(Origin.BOX, work.by_id[label].class_id, mask.times(label))
                )
        page = replace(page, suggestions=tuple(groups))
        return page.without(needless) if needless else page

    def reverse(self, work: Work) -> "BoxMasks":
        def before(index: int, label: int) -> Runs | None:
            group = work.pages[index].group_of(label) if index in work.pages else None
            return group.mask if group else None

        return BoxMasks({i: {n: before(i, n) for n in masks} for i, masks in self.pages.items()})

    def then(self, later: "BoxMasks") -> "BoxMasks":
        return BoxMasks({**self.pages, **later.pages})


@dataclass(frozen=True)
class Replacement:
    """An edit that a run has worked out on the `old` work. It is dropped if that has changed."""

    old: Work
    new: Work

    def applied_to(self, work: Work) -> Work:
        if work.pages != self.old.pages:
            return work
        return replace(work, pages=self.new.pages, objects=self.new.objects, before_removal=None)

    def reverse(self, work: Work) -> "Replacement":
        return Replacement(self.applied_to(work), work)

    def then(self, later: "Replacement") -> "Replacement":
        return Replacement(self.old, later.new)
