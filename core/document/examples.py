"""Switching "everywhere" on and off, which turns objects' strokes into examples and back.

The two switches return the page beside the work, since the work leaves out a blank one.
"""

import dataclasses

from msgspec.structs import replace

from ..masks.objects import split
from ..masks.runs import Runs
from ..masks.stroke import BACKGROUND, MAX_LABEL, Stroke
from ..settings import DEFAULT_METHOD
from .edits import Cleanup, Drawn, Placed, strokes_without
from .page import Page
from .suggestions import Classification
from .work import ObjectInfo, Work


def with_examples(work: Work, index: int, page: Page) -> tuple[Work, Page]:
    """Make the strokes on a page examples. Each object's id becomes a stroke label.

    Objects that are locked, or that did not begin with strokes, stay the user's own. Whatever
    a run had suggested on the page gives way to the classifier's suggestions.
    """
    page = page.adopting(page.boxes)
    placed = {label for edit in page.edits if isinstance(edit, Placed) for label in edit.effect}
    kept = {n for n in page.own if n in placed or n in work.locked or n > MAX_LABEL}
    labels = page.own - kept
    blank = Classification(dataclasses.replace(page.settings, everywhere=True))
    found = blank.changed(
        strokes=strokes_without(page.strokes, kept),
        picture=(page.picture and page.picture.without(*kept)) or None,
        cleanups=tuple({type(e): type(e)() for e in page.edits if isinstance(e, Cleanup)}.values()),
        classes={label: work.by_id[label].class_id for label in labels},
    )
    page = page.without(labels if kept else {*labels, BACKGROUND})
    if page.filled_in and not labels:  # with no example, there is nothing to replace them by
        page = page.adopting(page.suggested.areas)
    page = replace(
        page, classification=blank if found.is_blank else found, filled_in=None, suggestions=()
    )
    page = page.configured({"method": DEFAULT_METHOD}, page.own)
    return without_undrawn(work.with_pages({index: page})), page


def without_examples(work: Work, index: int, page: Page) -> tuple[Work, Page]:
    """Make the examples on a page the strokes of objects again, one for each stroke label.

    On a page that was filled in from others, the suggestions stay.
    """
    found = page.classification
    assert found is not None
    settings = dataclasses.replace(found.settings, everywhere=False, channels=None)
    page = replace(page, classification=None, settings=settings)
    if page.filled_in:
        return work.with_pages({index: page}), page
    page = replace(page, suggestions=(), rejected=())
    work, ids = work.with_pages({index: page}), dict[int, int]()
    for label, class_id in sorted(found.classes.items()):
        known = work.info(label)  # the id is free unless a region has it
        is_taken = known and (known.label or label in page.own or label in ids.values())
        ids[label] = work.next_id if is_taken else label
        work = work.with_objects([work.info(ids[label]) or ObjectInfo(ids[label], class_id)])
    others = [other for number, other in work.pages.items() if number != index]
    only_here = (n for n in page.own if not any(other.holds_any([n]) for other in others))
    work = work.with_objects(replace(work.by_id[n], label=0) for n in only_here)
    if found.prior:
        page = page.plus_masks(split(found.prior.renumbered(ids).unless(page.labels)))
    edits = [*(Drawn(relabelled(stroke, ids)) for stroke in found.strokes), *found.cleanups]
    page = replace(page, edits=(*page.edits, *(replace(edit, stale=True) for edit in edits)))
    if found.picture or page.all_at_once:
        page = page.regrouped(found.picture.renumbered(ids) if found.picture else page.picture)
    return work.with_pages({index: page}), page


def without_label(work: Work, label: int, shown: int) -> Work:
    """Take a stroke label's examples and suggestions off every page.

    If a run filled in the page that is `shown`, that page remembers them, as any deleted object.
    """
    pages = {}
    for index, page in work.pages.items():
        if (found := page.classification) and label in found.classes:
            picture, prior, labels = (
                (each and each.without(label)) or None
                for each in (found.picture, found.prior, found.labels)
            )
            found = found.changed(
                strokes=strokes_without(found.strokes, [label]),
                picture=picture,
                prior=labels if page.filled_in else prior,
                labels=labels,
                classes={n: c for n, c in found.classes.items() if n != label},
            )
            kept = tuple(group for group in page.suggestions if group.label != label)
            if index == shown and page.filled_in:
                gone = (g.only(g.ids) for g in page.suggestions if g.label == label)
                page = replace(page, rejected=(*page.rejected, *gone))
            pages[index] = replace(page, classification=found, suggestions=kept)
    return work.with_pages(pages)


def with_label_class(work: Work, label: int, class_id: int) -> Work:
    """Give a class to a stroke label on every page, and so to the objects found from it."""
    old, pages = work.label_classes.get(label, class_id), {}
    for index, page in work.pages.items():
        if (found := page.classification) and label in found.classes:
            uncounted = found.divided_by.uncounted if found.divided_by else ()
            if (found.classes[label] in uncounted) != (class_id in uncounted):
                found = replace(found, divided_by=None)
            found = replace(found, classes=found.classes | {label: class_id})
        groups = (
            replace(g, class_id=class_id) if g.label == label else g for g in page.suggestions
        )
        if (new := replace(page, classification=found, suggestions=tuple(groups))) != page:
            pages[index] = new
    followers = (info for info in work.objects if (info.label, info.class_id) == (label, old))
    return work.with_pages(pages).with_objects(replace(o, class_id=class_id) for o in followers)


def without_undrawn(work: Work) -> Work:
    """Drop the records of objects that are on no page, which frees their ids for regions."""
    drawn = frozenset[int]().union(*(page.own for page in work.pages.values()))
    return work.with_objects([], removed=work.by_id.keys() - drawn)


def teaching_marks(work: Work, page: Page) -> Runs:
    """Return a page's brush marks by stroke label: its examples, and its objects' corrections."""
    from ..masks.raster import rasterise  # loads numba

    found = page.classification
    assert found is not None
    labels = {label: work.by_id[label].label for label in page.own}
    examples, _ = rasterise(found.strokes, page.shape, found.picture)
    corrections, _ = rasterise(page.strokes, page.shape, page.picture)
    return corrections.renumbered(labels).over(examples)


def relabelled(stroke: Stroke, ids: dict[int, int]) -> Stroke:
    return dataclasses.replace(stroke, label=ids.get(stroke.label, stroke.label))
