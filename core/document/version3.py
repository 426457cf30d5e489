"""Reading versions 2 and 3 of the saved file. Version 2 lacks only fields with a default here.

In these versions a region of "everywhere" was no object. Regions were worked out from the mask of
each stroke label and a list of clicks and lines, which is done here once more.
"""

from functools import reduce
from typing import Annotated, Literal

import msgspec
import numpy as np
from msgspec import Meta, Struct
from msgspec.structs import replace

from ..arrays import Box
from ..image.picture import require_size
from ..image.pixel_size import PixelSize
from ..masks.edges import EdgeOptions
from ..masks.objects import Masks, after, flatten
from ..masks.runs import Runs
from ..masks.stroke import BACKGROUND, MAX_LABEL, Id, Points, Stroke
from ..settings import Settings
from .codec import Heading, Saved
from .drawing import with_example
from .edits import CLEANUPS, AnyEdit, Cleanup, Drawn, DrawnTogether, Placed, TakenBack
from .examples import without_undrawn
from .page import Page, Side
from .suggestions import Classification, FilledIn, Origin, RegionOptions, Suggestions
from .work import Index, ObjectInfo, Work

Labels = bytes  # as `Runs.packed`; base64 in the file


class OldObject(Struct):
    id: Id
    class_id: Id
    class_name: str
    hidden: bool
    locked: bool
    crowd: bool = False


class OldStrokeSet(Struct):
    strokes: tuple[Stroke, ...]
    picture: Labels | None


class OldEdit(Struct, kw_only=True):
    """At most one of the first three fields is given."""

    stroke: Stroke | None = None
    stroke_set: OldStrokeSet | None = None
    cleanup: Literal["fill_holes", "remove_specks"] | None = None
    effect: dict[Id, Labels]
    stale: bool = False
    heeded: Box | None = None
    predictor: str | None = None


class OldRegionEdit(Struct):
    kind: Literal["remove", "split", "join"]
    points: Annotated[Points, Meta(min_length=1)]


class OldAutomatic(Struct):
    origin: Literal["applied", "propagated"]
    doubtful: bool


class OldPage(Struct):
    page: Index
    width: Side
    height: Side
    checksum: str
    done: bool
    settings: Settings
    object_settings: dict[Id, Settings]
    adjusted: frozenset[Id]
    masks: dict[Id, Labels]
    edits: list[OldEdit]
    region_edits: list[OldRegionEdit] = []
    automatic: OldAutomatic | None = None
    edges: EdgeOptions | None = None


class OldWork(Struct):
    objects: list[OldObject]
    settings: Settings
    channels: tuple[Index, ...] | None
    scale: PixelSize | None
    split_touching: bool
    last_page: Index
    pages: list[OldPage]
    eagerness: float = 0.5
    min_pixels: Index = 0
    max_pixels: Index | None = None


class OldFile(Heading, kw_only=True):
    release: str
    digest: str
    class_list: str
    work: OldWork
    before_removal: OldWork | None


def read(text: str) -> OldFile:
    return msgspec.json.decode(text, type=OldFile)


def migrated(file: OldFile) -> Saved:
    """Return the same work in today's form. Its `version` stays that of the file."""
    earlier = file.before_removal
    work = replace(_work(file.work), before_removal=_work(earlier) if earlier else None)
    objects = (*(earlier.objects if earlier else ()), *file.work.objects)
    names = {entry.class_id: entry.class_name for entry in objects}
    return replace(Saved.of(work, file.digest, file.class_list, names), version=file.version)


def _work(old: OldWork) -> Work:
    infos = {o.id: ObjectInfo(o.id, o.class_id, o.hidden, o.locked, o.crowd) for o in old.objects}
    pages = {page.page: _page(page) for page in old.pages}
    if len(infos) < len(old.objects) or len(pages) < len(old.pages):
        raise ValueError("two objects or two pages have one number")
    if unlisted := {label for page in pages.values() for label in page.own} - infos.keys():
        raise ValueError(f"object {min(unlisted)} is not listed")
    split = old.eagerness if old.split_touching else None
    work = Work(
        tuple(infos[label] for label in sorted(infos)),
        {n: _suggested(page, infos) for n, page in pages.items() if not page.settings.everywhere},
        frozenset(page.page for page in old.pages if page.done),
        old.last_page,
        old.settings,
        old.channels,
        old.scale,
        regions=RegionOptions(split, old.min_pixels, old.max_pixels),
    )
    if len(work.pages) < len(pages):  # stroke labels are no longer objects, and free their ids
        work = without_undrawn(work)
    for each in old.pages:
        if each.settings.everywhere:
            work = _with_classified(work, each, pages[each.page], infos)
    return work


def _page(old: OldPage) -> Page:
    """Return the page with all its objects as the user's own, and with the smaller in front."""
    shape = old.height, old.width
    require_size(*shape)
    masks, filled_in = _unpacked(old.masks, shape, 0), None
    if run := old.automatic:
        origin = Origin.CLASSIFIER if run.origin == "applied" else Origin.PROPAGATION
        filled_in = FilledIn(origin, run.doubtful)
    return Page(
        shape,
        old.checksum,
        tuple(_edit(edit, shape) for edit in old.edits),
        {label: masks[label] for label in sorted(masks, key=lambda n: (-masks[n].area, n))},
        old.settings,
        old.object_settings,
        old.adjusted,
        old.edges or EdgeOptions(),
        filled_in=filled_in,
    )


def _edit(old: OldEdit, shape: tuple[int, int]) -> AnyEdit:
    edit: AnyEdit = TakenBack() if old.stale else Placed()
    if old.stroke:
        edit = Drawn(old.stroke)
    elif together := old.stroke_set:
        picture = together.picture and Runs.unpacked(together.picture, shape, BACKGROUND, MAX_LABEL)
        edit = DrawnTogether(together.strokes, picture or None)
    elif old.cleanup:
        edit = CLEANUPS[old.cleanup]()
    effect = _unpacked(old.effect, shape, -1)
    return replace(edit, effect=effect, stale=old.stale, heeded=old.heeded, predictor=old.predictor)


def _unpacked(masks: dict[int, Labels], shape: tuple[int, int], lowest: int) -> dict[int, Runs]:
    found = {label: Runs.unpacked(data, shape, lowest, 1) for label, data in masks.items()}
    return {label: mask for label, mask in found.items() if mask}


def _is_unreviewed(page: Page) -> bool:
    """Tell whether a run filled the page in, and the user had not changed it since."""
    return bool(page.filled_in) and all(isinstance(edit, Placed) for edit in page.edits)


def _suggested(page: Page, infos: dict[int, ObjectInfo]) -> Page:
    """Return the page with its objects as suggestions, if the user had not changed it."""
    if not (page.filled_in and _is_unreviewed(page)):
        return page
    by_class: dict[int, dict[int, Runs]] = {}
    for label, mask in page.masks.items():
        by_class.setdefault(infos[label].class_id, {})[label] = mask
    groups = tuple(
        Suggestions(page.filled_in.origin, class_id, flatten(masks, page.shape))
        for class_id, masks in by_class.items()
    )
    return replace(page, edits=(), masks={}, suggestions=groups)


def _with_classified(work: Work, old: OldPage, page: Page, infos: dict[int, ObjectInfo]) -> Work:
    """Add a page that had "everywhere". Regions that the user had edited become the user's own."""
    from ..masks.regions import region_labels
    from .regions import regions_of

    labels, nothing = page.labels, Runs.empty(page.shape)
    placed: Masks = reduce(after, (e.effect for e in page.edits if isinstance(e, Placed)), {})
    found = Classification(
        page.settings,
        page.strokes,
        page.picture,
        (labels if page.filled_in else flatten(placed, page.shape)) or None,
        () if page.filled_in else tuple(type(e)() for e in page.edits if isinstance(e, Cleanup)),
        {label: infos[label].class_id for label in page.own},
        labels or None,
        predictor=next((edit.predictor for edit in page.edits if edit.predictor), None),
        divided_by=work.regions,
    )
    regions = untouched = regions_of(labels, work.regions, nothing)
    for gesture in old.region_edits:
        regions = _edited(regions, labels, gesture)
    label_of, origin = region_labels(regions, labels), Origin.CLASSIFIER
    # The regions keep their numbers, unless objects on other pages have them.
    ids = (np.arange(len(label_of)) + work.next_id - 1) * (np.arange(len(label_of)) > 0)
    removed = untouched.unless(regions)
    suggestions, rejected = (
        tuple(
            Suggestions(origin, infos[label].class_id, picture, label)
            for label in labels.areas
            if (picture := each.where(labels.only(label)))
        )
        for each in (regions.mapped(ids.take), removed)
    )
    if page.filled_in and not _is_unreviewed(page):  # it stays safe from the next run
        rejected = rejected or (Suggestions(origin, next(iter(infos.values())).class_id, nothing),)
    if not (page.solved or page.filled_in):
        found = found.changed(stale=True)
    new = Page(
        page.shape,
        page.checksum,
        edges=page.edges,
        suggestions=suggestions,
        rejected=rejected,
        classification=found,
        filled_in=page.filled_in,
    )
    flagged = {n for n in labels.areas if infos[n] != ObjectInfo(n, infos[n].class_id)}
    own = [
        replace(infos[int(label_of[number])], id=int(ids[number]), label=int(label_of[number]))
        for number, area in regions.areas.items()
        if area != untouched.areas.get(number) or label_of[number] in flagged
    ]
    work = work.with_objects(own)
    work = work.with_pages({old.page: new.adopting([info.id for info in own])})
    for edit in page.edits if page.filled_in else ():  # corrections that were never solved
        if edit.stale and isinstance(edit, Drawn) and not edit.effect:
            work = with_example(work, old.page, work.pages[old.page], edit.stroke, class_id=1)
    return work


def _edited(regions: Runs, labels: Runs, edit: OldRegionEdit) -> Runs:
    """Return numbered `regions` after a click that removed, or a line that split or joined."""
    from ..masks.cutting import cut_along, line_through
    from ..masks.regions import region_labels, regions_under

    if edit.kind == "remove":
        points, (height, width) = np.array(edit.points), regions.shape
        x, y = points[((points >= 0) & (points < (width, height))).all(axis=1)].astype(np.int64).T
        return regions.without(*regions.at(y * width + x).tolist())
    crossed = regions_under(regions, line_through(edit.points, regions.shape)).tolist()
    if edit.kind == "join":  # the regions of each stroke label take the lowest of their numbers
        label_of, lowest = region_labels(regions, labels), dict[int, int]()
        return regions.renumbered({n: lowest.setdefault(label_of[n], n) for n in crossed})
    for number in crossed:
        if pieces := cut_along(regions.only(number), edit.points):
            numbers = {n: int(regions.values.max()) + n - 1 for n in pieces.areas} | {1: number}
            regions = pieces.renumbered(numbers).over(regions)
    return regions
