"""Changes that a job makes to the work of many images. Each can say how it is taken back."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol, Self

from msgspec.structs import replace

from ..masks.objects import SAME_OBJECT, jaccard
from ..masks.runs import Runs
from .page import Page
from .suggestions import Origin, Suggestions
from .work import Work


class Change(Protocol):
    def applied_to(self, work: Work) -> Work: ...

    def reverse(self, work: Work) -> Self:
        """Return the change that would lead back to `work` once this one is applied to it."""

    def then(self, later: Self) -> Self:
        """Return the one change that does this and then the `later` one."""


@dataclass(frozen=True)
class Filling:
    """The pages that a run has filled in, by number. None takes an earlier run's page away."""

    pages: Mapping[int, Page | None]

    def applied_to(self, work: Work) -> Work:
        """Return `work` with those of the pages on which the user has done nothing."""
        own_pages = work.own_pages
        pages = {n: page for n, page in self.pages.items() if n not in own_pages}
        if all(work.pages.get(index) is page for index, page in pages.items()):
            return work
        work = replace(
            work,
            objects=work.objects if own_pages else (),
            pages={n: page for n, page in work.pages.items() if n not in pages},
            before_removal=None,
        )
        for index, page in sorted(pages.items()):
            if page and page.classification:
                regions = work.regions if own_pages else page.classification.divided_by
                work = replace(work, regions=regions or work.regions).with_regions(index, page)
            elif page and page.filled_in and page.filled_in.origin == Origin.FIND:
                work = work.with_regions(index, page)
            elif page:
                work = work.with_pages({index: page})
        return work

    def reverse(self, work: Work) -> "Filling":
        return Filling({n: work.pages.get(n) for n in self.pages if n not in work.own_pages})

    def then(self, later: "Filling") -> "Filling":
        return Filling({**self.pages, **later.pages})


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
