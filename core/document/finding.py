"""What a page teaches a search for more objects, and how the page takes what was found."""

from collections.abc import Collection, Sequence
from itertools import count

from msgspec.structs import replace

from ..errors import InputError
from ..find.examples import NO_CLASS, Example, Found
from ..masks.objects import flatten, split
from ..masks.runs import Runs
from ..masks.stroke import MAX_ID
from .page import Page
from .suggestions import Origin, Suggestions
from .work import Work


def examples_on(work: Work, index: int) -> tuple[Example, ...]:
    """Return the user's own objects on a solved page, and the suggestions that they deleted.

    A crowd is no example of one thing. A deleted suggestion is forgotten once an object has been
    drawn on most of it, since it was then the outline that was wrong.
    """
    page = work.pages[index]
    masks, infos = page.objects.each() if index in work.done else page.masks, work.infos_on(page)
    own = [Example(m, infos[n].class_id) for n, m in masks.items() if m and not infos[n].crowd]
    drawn = flatten(masks, page.shape)
    deleted = (mask for group in page.rejected for mask in split(group.found).values())
    return (*own, *(Example(m, NO_CLASS) for m in deleted if 2 * m.where(drawn).area < m.area))


def require_searchable(work: Work, index: int, *, is_taught: bool = False) -> None:
    """Raise InputError unless a page can be searched. One that `is_taught` needs no object."""
    page = work.pages.get(index)
    if page and page.classification:
        raise InputError(f'page {index + 1} uses "everywhere", which finds its objects already')
    if index in work.done:
        raise InputError(f"page {index + 1} is marked as done, so nothing is missing from it")
    if not page or not (is_taught or page.own):
        raise InputError("draw one object first, as an example of what to find")


def occupied(page: Page, classes: Collection[int]) -> list[Runs]:
    """Return the masks of the objects that stay when those `classes` are searched for."""
    return list(replace(page, suggestions=_kept(page, classes)).objects.each().values())


def with_found(work: Work, index: int, classes: Collection[int], found: Sequence[Found]) -> Work:
    """Put `found` in the place of what earlier searches suggested for those `classes` on a page.

    An object that is found again keeps its id, and no new one gets that of a deleted one.
    """
    page = work.pages[index]
    known = {mask: label for label, mask in split(page.suggested).items()}
    deleted = (max(group.found.areas, default=0) for group in page.rejected)
    new_ids = count(max(work.next_id, max(deleted, default=0) + 1))
    numbered = {known.get(each.mask) or next(new_ids): each for each in found}
    if max(numbered, default=0) > MAX_ID:
        raise InputError(f"object ids run from 1 to {MAX_ID}")
    new = replace(page, suggestions=(*_kept(page, classes), *as_groups(numbered, page.shape)))
    return work if new == page else work.with_pages({index: new})


def as_groups(found: dict[int, Found], shape: tuple[int, int]) -> tuple[Suggestions, ...]:
    """Return the objects that were `found`, by id, as a group of suggestions for each class."""
    groups = []
    for class_id in sorted({each.class_id for each in found.values()}):
        members = {label: each for label, each in found.items() if each.class_id == class_id}
        picture = flatten({label: each.mask for label, each in members.items()}, shape)
        confidences = {label: round(each.confidence, 3) for label, each in members.items()}
        groups.append(Suggestions(Origin.FIND, class_id, picture, confidences=confidences))
    return tuple(groups)


def _kept(page: Page, classes: Collection[int]) -> tuple[Suggestions, ...]:
    return tuple(
        g for g in page.suggestions if g.origin != Origin.FIND or g.class_id not in classes
    )
