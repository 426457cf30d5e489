"""What the user can do to whole objects. Each function returns new work.

They treat suggestions like any other object. One that is changed becomes the user's own.
"""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from msgspec.structs import replace

from ..errors import InputError
from ..masks.objects import Masks, flatten, split
from ..masks.runs import Runs
from ..masks.stroke import Points
from .carried import carried_ids
from .page import Page
from .suggestions import Origin, Suggestions
from .work import ObjectInfo, Work


def merged(work: Work, labels: Sequence[int], index: int) -> Work:
    """Make the objects one on every page, with the first's id and class. Their strokes go.

    The merged object becomes the user's own on page `index`. On another page it stays a
    suggestion if all its parts were.
    """
    first, others, pages = _changeable(work, labels)[0], set(labels) - {labels[0]}, {}
    renamed = dict.fromkeys(others, first.id)
    if work.linking:
        work = _anchored(work, labels)
    for number, page in work.pages.items():
        if not page.holds_any(others):
            continue
        is_alone = sum(page.holds_any([label]) for label in labels) == 1
        if work.linking and is_alone and number != index and any(map(page.group_of, others)):
            pages[number] = page.renumbered(renamed)
            continue
        union = page.objects.only(labels).picture.filled(1)
        if number == index or not page.own.isdisjoint(labels) or page.classification or page.boxes:
            pages[number] = _replaced(work, page, labels, {first.id: union} if union else {})
        else:
            group = next(filter(None, map(page.group_of, labels)))
            page = page.without(labels)
            joined = Suggestions(group.origin, first.class_id, union.times(first.id), first.label)
            pages[number] = replace(page, suggestions=(*page.suggestions, joined))
    pairs = [(renamed.get(a, a), renamed.get(b, b)) for a, b in work.parents.items()]
    parents = {daughter: mother for daughter, mother in pairs if daughter != mother}
    return work.with_objects([first], removed=others).with_pages(pages).with_parents(parents)


def split_into_parts(work: Work, label: int, index: int) -> tuple[Work, list[int]]:
    """Make an object of each separate part of one object on a page. Returns their ids too.

    If it is in one piece in a linked stack, it gets a new id from that page on instead.
    """
    from ..masks.cleanup import separate_parts  # loads numba

    _changeable(work, [label])
    page = work.pages.get(index)
    parts = separate_parts(page.objects[label]) if page and label in page.objects else []
    if len(parts) > 1:
        return _in_pieces(work, label, index, parts)
    return _broken(work, label, index) if parts and work.linking else (work, [label])


def cut(work: Work, points: Points, index: int) -> tuple[Work, list[int]]:
    """Cut each object that a line crosses from edge to edge. Returns the pieces' ids too.

    Locked and hidden objects are left whole.
    """
    from ..masks.cutting import cut_along, line_through  # loads numba and SciPy

    ids: list[int] = []
    if (page := work.pages.get(index)) is None:
        return work, ids
    line = line_through(points, page.shape)
    crossed = {label for label, mask in page.masks.items() if mask.where(line)}
    for label in sorted(
        crossed.union(page.suggested.where(line).areas) - work.locked - work.hidden
    ):
        if pieces := cut_along(page.objects.only([label]).picture, points):
            parts = sorted(split(pieces).values(), key=lambda part: -part.area)
            work, new = _in_pieces(work, label, index, parts)
            ids += new
    return work, ids


def deleted(work: Work, labels: Collection[int], index: int) -> Work:
    """Take objects off every page, as if they had never been drawn or suggested.

    Page `index` remembers them, so that no automatic run brings them back. So does any other
    page whose classifier would find them again.
    """
    pages = {}
    for number, page in work.pages.items():
        # A stack's propagated object cannot come back, since its key pages go too.
        origin = _origin(page) if number == index else None
        is_final = origin is None or (origin == Origin.PROPAGATION and len(work.pages) > 1)
        if page.holds_any(labels) or not page.ended.isdisjoint(labels):
            page = replace(page, ended=page.ended.difference(labels))
            pages[number] = _without(work, page, labels, not is_final, number == index)
    return work.with_pages(pages).with_objects([], removed=labels)


def removed(
    work: Work, labels: Collection[int], indices: Collection[int], *, remembered: bool = False
) -> Work:
    """Take objects off some pages. If that is `remembered`, propagation leaves them off.

    An object that loses its last key page becomes the user's own on the nearest page that has it,
    or the next propagation would drop it everywhere.
    """
    if locked := work.locked.intersection(labels):
        raise InputError(f"object {min(locked)} is locked")
    pages = {n: work.pages[n] for n in indices if n in work.pages}
    work = work.with_pages(
        {
            number: _without(work, page, labels, remembered, number == min(indices))
            for number, page in pages.items()
            if page.holds_any(labels)
        }
    )
    nearest = sorted(work.pages, key=lambda number: abs(number - min(indices)))
    for label in labels:
        having = [number for number in nearest if work.pages[number].holds_any([label])]
        if having and all(
            label in carried_ids(work.pages[n]) and n not in work.done for n in having
        ):
            work = work.with_pages({having[0]: work.pages[having[0]].adopting([label])})
    return work.with_objects([], removed=[label for label in labels if not work.holds(label)])


def ended(
    work: Work, labels: Collection[int], first: Mapping[int, Page], indices: Collection[int]
) -> Work:
    """Take objects off the pages in `indices`, and have propagation stop before the `first` ones.

    `first` holds pages by number, since a blank one is not in the work.
    """
    if not any(map(work.holds, labels)):
        return work
    work = removed(work, labels, indices)
    pages = {n: work.pages.get(n) or Page(page.shape) for n, page in first.items()}
    return work.with_pages({n: replace(p, ended=p.ended.union(labels)) for n, p in pages.items()})


def with_fields(work: Work, labels: Collection[int], index: int, **fields: Any) -> Work:
    """Change fields of the objects' records, such as `class_id`, `hidden` or `locked`.

    The next run would take the change back from an object that is a suggestion on every page. So
    it becomes the user's own on page `index`, or else on the first page that has it.
    """
    old = [info for label in labels if (info := work.info(label))]
    changed = [new for info in old if (new := replace(info, **fields)) != info]
    for number in sorted(work.pages, key=lambda number: (number != index, number)):
        page = work.pages[number]
        here = (info.id for info in changed if page.group_of(info.id))
        if suggested := [label for label in here if not work.is_own_anywhere(label)]:
            work = work.with_pages({number: page.adopting(suggested)})
    return work.with_objects(changed)


def _changeable(work: Work, labels: Sequence[int]) -> list[ObjectInfo]:
    """Return the objects' records, or raise InputError if they cannot be merged or split."""
    if not labels:
        raise InputError("give at least one object")
    infos = []
    for label in labels:
        if (info := work.info(label)) is None:
            raise InputError(f"there is no object {label}")
        if info.locked:
            raise InputError(f"object {label} is locked")
        infos.append(info)
    return infos


def _in_pieces(work: Work, label: int, index: int, parts: list[Runs]) -> tuple[Work, list[int]]:
    """Replace an object on one page by `parts`. The first keeps its id, and none is a crowd."""
    info, new_id = _changeable(work, [label])[0], work.next_id
    ids = [label, *range(new_id, new_id + len(parts) - 1)]
    page = _replaced(work, work.pages[index], [label], dict(zip(ids, parts, strict=True)))
    work = work.with_objects(
        replace(info, id=each, crowd=False, parent=info.parent if each == label else None)
        for each in ids
    )
    return work.with_pages({index: page}), ids


def _anchored(work: Work, labels: Collection[int]) -> Work:
    """Make each object the user's own where it is largest, so that linking keeps it whole."""
    for label in labels:
        areas = {
            number: group.found.areas[label]
            for number, page in work.pages.items()
            if (group := page.group_of(label)) and not page.holds_any(set(labels) - {label})
        }
        if areas:
            number = max(areas, key=areas.__getitem__)
            work = work.with_pages({number: work.pages[number].adopting([label])})
    return work


def _broken(work: Work, label: int, index: int) -> tuple[Work, list[int]]:
    """Give an object a new id from one page's time point on, or in a volume from that slice on.

    It becomes the user's own on both sides of the break, so that linking does not mend that.
    """
    assert work.linking is not None
    series = next(
        (s for s in work.linking.series if any(index in pages for pages in s)), ((index,),)
    )
    steps = series if len(series) > 1 else tuple((number,) for number in series[0])
    step_of = {n: step for step, pages in enumerate(steps) for n in pages if n in work.pages}
    areas = {
        n: work.pages[n].objects.areas[label] for n in step_of if _has_mask(work.pages[n], label)
    }
    earlier = [number for number in areas if step_of[number] < step_of[index]]
    if not earlier:
        return work, [label]
    new_id, last = work.next_id, max(earlier, key=lambda n: (step_of[n], areas[n]))
    pages = {last: work.pages[last].adopting([label])}
    for number in areas.keys() - earlier:
        page = work.pages[number]
        if number == index or label in page.own:
            pages[number] = _replaced(work, page, [label], {new_id: page.objects[label]})
        else:
            pages[number] = page.renumbered({label: new_id})
    daughters = [daughter for daughter, mother in work.parents.items() if mother == label]
    info = replace(_changeable(work, [label])[0], id=new_id)
    work = work.with_objects([info]).with_pages(pages)
    return work.with_parents(work.parents | dict.fromkeys(daughters, new_id)), [label, new_id]


def _has_mask(page: Page, label: int) -> bool:
    return label in page.masks or page.group_of(label) is not None


def _replaced(work: Work, page: Page, labels: Collection[int], masks: Masks) -> Page:
    """Put `masks` in the place of some objects, whose edits go.

    What those edits had trimmed off is kept as rejected, or the classifier would suggest it again.
    """
    new = page.replaced(labels, masks)
    if not (page.classification and (edited := page.own.intersection(labels))):
        return new
    kept = flatten(masks, page.shape)
    trimmed = (replace(g, found=g.found.unless(kept)) for g in _as_rejected(work, page, edited))
    return replace(new, rejected=(*new.rejected, *(group for group in trimmed if group.found)))


def _without(
    work: Work, page: Page, labels: Collection[int], remembered: bool, is_shown: bool
) -> Page:
    """Take objects off a page. One that Apply or a box would fill again remembers them.

    Only the page that `is_shown` counts as edited by that, so Apply can still redo a linked stack.
    """
    remembers = remembered or page.classification or page.boxes or work.linking
    rejected = _as_rejected(work, page, labels) if remembers else ()
    if work.linking and not is_shown:
        rejected = tuple(replace(group, from_elsewhere=True) for group in rejected)
    return replace(page.without(labels), rejected=page.rejected + rejected)


def _origin(page: Page) -> Origin | None:
    """Return the tool that has filled a page in or searched it, if one has."""
    if page.filled_in:
        return page.filled_in.origin
    return next((group.origin for group in (*page.suggestions, *page.rejected)), None)


def _as_rejected(work: Work, page: Page, labels: Collection[int]) -> tuple[Suggestions, ...]:
    """Return some of the objects as rejected suggestions, each with all the pixels it has had."""
    groups = [g.only(labels) for g in page.suggestions if any(label in g for label in labels)]
    origin, own = _origin(page) or Origin.CLASSIFIER, set(labels)
    for edit in page.edits:
        for label in sorted(edit.effect.keys() & own):
            info, gained = work.by_id[label], edit.effect[label].only(1)
            groups.append(Suggestions(origin, info.class_id, gained.filled(label), info.label))
    return tuple(group for group in groups if group.found)
