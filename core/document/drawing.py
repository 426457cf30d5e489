"""What strokes, imported pictures and settings do to a page. Each function returns new work.

Those that take both `index` and `page` are given the page because a blank one is not in the work.
"""

import dataclasses
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from msgspec.structs import replace

from ..errors import InputError
from ..masks.runs import Runs
from ..masks.stroke import BACKGROUND, MAX_LABEL, Stroke, StrokeKind
from .edits import AnyCleanup, Drawn
from .examples import relabelled, with_examples, without_examples
from .page import Page, changed_settings
from .suggestions import Classification, RegionOptions
from .work import ObjectInfo, Work


def with_stroke(
    work: Work, index: int, page: Page, stroke: Stroke, class_id: int, label: int = 0
) -> Work:
    """Add a stroke for an object, or for the background, which changes only what it touches.

    A new object takes `class_id`. With "everywhere" it belongs to the stroke `label`, or else to
    the page's first. An eraser rubs out examples too.
    """
    found = page.classification
    if stroke.tool == StrokeKind.ERASER:
        if found and found.has_examples and work.takes_examples(index, page):
            page = replace(page, classification=found.changed(strokes=(*found.strokes, stroke)))
        return work.with_pages({index: page.plus(Drawn(stroke)) if _is_marked(page) else page})
    if stroke.label in work.locked:
        raise InputError(f"object {stroke.label} is locked")
    if stroke.label != BACKGROUND:
        info = work.info(stroke.label) or ObjectInfo(stroke.label, class_id)
        if found and not any(other.holds_any([info.id]) for other in work.pages.values()):
            info = replace(info, label=label or min(found.classes, default=1))
        work, page = work.with_objects([info]), page.adopting([stroke.label])
    return work.with_pages({index: _overruling_refinement(page, stroke).plus(Drawn(stroke))})


def with_example(work: Work, index: int, page: Page, stroke: Stroke, class_id: int) -> Work:
    """Add a stroke for a stroke label of "everywhere". A label that is new takes `class_id`.

    Where the classifier may not change the page, the stroke corrects it instead: it goes to the
    object of that label that it touches, or else to a new one.
    """
    if (found := page.classification) is None:
        raise InputError(f'page {index + 1} does not use "everywhere", so it takes no examples')
    if stroke.tool == StrokeKind.BOX:
        raise InputError("a box makes an object, and cannot be an example")
    if stroke.tool == StrokeKind.ERASER:
        return with_stroke(work, index, page, stroke, class_id)
    classes = _label_classes(work, found, [stroke.label], class_id)
    if work.takes_examples(index, page):
        found = found.changed(strokes=(*found.strokes, stroke), classes=classes)
        page = replace(_overruling_refinement(page, stroke), classification=found)
        return work.with_pages({index: page})
    if (label := stroke.label) == BACKGROUND:
        return with_stroke(work, index, page, stroke, class_id)
    touched = filter(None, map(work.info, _touched(page, stroke)))
    target = next((info.id for info in touched if info.label == label), work.next_id)
    page = replace(page, classification=replace(found, classes=classes))
    return with_stroke(
        work, index, page, relabelled(stroke, {label: target}), classes[label], label
    )


def is_example(work: Work, page: Page, stroke: Stroke) -> bool:
    """Tell whether a stroke whose kind was not given is an example, and not an object's stroke.

    With "everywhere" it is, unless it touches the object whose id is its label, or that is the id
    of a locked object which the classifier did not find.
    """
    label = stroke.label
    if stroke.tool == StrokeKind.BOX:
        return False
    if not page.classification or (label in work.locked and not work.by_id[label].label):
        return False
    return not (page.holds_any([label]) and label in _touched(page, stroke))


def with_mask(work: Work, index: int, page: Page, labels: Runs, class_id: int) -> Work:
    """Put a label picture on a cleared page. With "everywhere", its regions become the objects."""
    if found := page.classification:
        classes = _label_classes(work, found, labels.areas, class_id)
        found = found.changed(prior=labels or None, classes=classes)
        return work.with_pages({index: replace(page, classification=found)})
    work = _with_listed(work.with_pages({index: page}), labels.areas, class_id)
    return work.with_pages({index: page.plus_labels(labels, work.locked)})


def with_picture(work: Work, index: int, page: Page, marks: Runs, class_id: int) -> Work:
    """Lay a stroke picture under a page's examples if it takes any, and else under its strokes."""
    if (found := page.classification) and work.takes_examples(index, page):
        classes = _label_classes(work, found, marks.areas, class_id)
        found = found.changed(picture=marks, classes=classes)
        return work.with_pages({index: replace(page, classification=found)})
    work = _with_listed(work, marks.areas, class_id)
    return work.with_pages({index: page.adopting(marks.areas).regrouped(marks)})


def configured(
    work: Work,
    index: int,
    page: Page,
    changes: Mapping[str, Any],
    labels: Collection[int] | None = None,
) -> Work:
    """Change some settings of the objects in `labels`, or else of the page as a whole.

    Only the page as a whole can switch "everywhere", and its settings are then the classifier's.
    They change no object of a page that is done or was filled in. New pages start from the result.
    """
    changes = dict(changes)
    everywhere = changes.pop("everywhere", bool(page.classification))
    if labels is None and bool(everywhere) != bool(page.classification):
        work, page = (with_examples if everywhere else without_examples)(work, index, page)
    if (found := page.classification) and labels is None:
        settings = changed_settings(found.settings, changes)
        is_due = work.takes_examples(index, page)
        found = found.changed(settings=settings) if is_due else replace(found, settings=settings)
        page = replace(page, classification=found)
    else:
        page = page.configured(changes, set(page.own if labels is None else labels) - work.locked)
    work = replace(work, settings=page.handed_on)
    return work.with_pages({index: page})


def cleaned(page: Page, kind: type[AnyCleanup], wanted: bool) -> Page:
    """Return a page with a clean-up of all its objects, or unless `wanted` without any such."""
    if found := page.classification:
        others = tuple(cleanup for cleanup in found.cleanups if not isinstance(cleanup, kind))
        prior = (found.prior or found.labels) if page.filled_in else found.prior
        if not found.is_blank and (wanted or others != found.cleanups):
            found = found.changed(cleanups=(*others, kind()) if wanted else others, prior=prior)
            page = replace(page, classification=found)
    elif wanted:
        page = page.adopting(page.suggested.areas)
    if not page.edits:
        return page
    return page.plus(kind()) if wanted else page.without_cleanup(kind)


def cleared(page: Page, locked: Collection[int]) -> Page:
    """Return a page with nothing left on it but its settings and its `locked` objects."""
    found, page = page.classification, replace(page, boxes={})
    return replace(
        page.adopting(locked).without({BACKGROUND, *page.own}.difference(locked)),
        edges=dataclasses.replace(page.edges, refined=()),
        suggestions=(),
        rejected=(),
        ended=frozenset(),
        classification=found and Classification(found.settings),
        filled_in=None,
    )


def conformed(work: Work, options: RegionOptions) -> Work:
    """Mark the pages that were divided into regions by other `options`, to be divided again."""
    pages = {
        index: replace(page, classification=replace(found, divided_by=None))
        for index, page in work.pages.items()
        if (found := page.classification) and found.divided_by not in (None, options)
    }
    return work.with_pages(pages) if pages else work


def _is_marked(page: Page) -> bool:
    return bool(page.strokes or page.picture)


def _touched(page: Page, stroke: Stroke) -> list[int]:
    from ..masks.raster import cover  # loads numba

    return list(page.labels.where(cover(stroke, page.shape)).areas)


def _overruling_refinement(page: Page, stroke: Stroke) -> Page:
    """Note a stroke among those of the refine brush, since the later has the last word."""
    if not page.edges.refined or stroke.refines:
        return page
    edges = dataclasses.replace(page.edges, refined=(*page.edges.refined, stroke))
    return replace(page, edges=edges)


def _with_listed(work: Work, labels: Iterable[int], class_id: int) -> Work:
    objects = (label for label in labels if label != BACKGROUND)
    return work.with_objects(work.info(n) or ObjectInfo(n, class_id) for n in objects)


def _label_classes(
    work: Work, found: Classification, labels: Iterable[int], class_id: int
) -> dict[int, int]:
    """Return the page's classes with those of `labels`, which other pages may have given."""
    new = {n: work.label_classes.get(n, class_id) for n in labels if n != BACKGROUND}
    if max(new, default=0) > MAX_LABEL:
        raise InputError(f"stroke labels run from 1 to {MAX_LABEL}")
    return new | found.classes
