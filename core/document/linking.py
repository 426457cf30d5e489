"""Giving each cell one id through a stack, once the suggestions of all its pages are made.

Linking changes only what Apply has suggested. The user's own objects keep their ids, and hand them
to the suggestions that they are linked with. That is how a merge or a split outlasts the next run.
"""

from collections.abc import Iterator, Mapping, Sequence
from functools import reduce
from itertools import count

import numpy as np
from msgspec.structs import replace

from ..arrays import Int64s
from ..errors import Stop, never
from ..masks.overlaps import Overlaps
from ..masks.runs import Runs
from ..masks.stroke import MAX_ID
from ..track.link_frames import NONE, Lineage, lineage
from ..track.link_slices import SliceObjects, bodies
from .page import Page
from .suggestions import Origin, RegionOptions, Suggestions
from .work import Linking, Work

Kind = tuple[int, int]  # a stroke label and 0, or else 0 and a class. Only like objects are linked.


def linked(work: Work, options: RegionOptions, cancelled: Stop = never) -> Work:
    """Return solved `work` with the links that its `linking` asks for. Raises `Cancelled`."""
    assert work.linking is not None
    if len({page.shape for page in work.pages.values()}) > 1:  # the file has been replaced
        return replace(work.with_parents({}), linking=None)
    old = {index: _suggested(page) for index, page in work.pages.items()}
    new, parents = _drafted(work, work.linking, old, options, cancelled)
    ids = _final_ids(work, old, new)
    pages = {n: _with_ids(work.pages[n], old[n], _renumbered(new[n], ids)) for n in old}
    work = replace(work, pages=pages, linking=replace(work.linking, stale=False))
    return work.with_parents({ids.get(a, a): ids.get(b, b) for a, b in parents.items()})


def _drafted(
    work: Work, linking: Linking, old: Mapping[int, Runs], options: RegionOptions, cancelled: Stop
) -> tuple[dict[int, Runs], dict[int, int]]:
    """Return each page's `old` suggestions as they are once linked, and the daughters' parents.

    A track that has none of the user's objects gets a draft of an id, which is above `MAX_ID`.
    """
    nothing = Runs.empty(next(iter(old.values())).shape)
    absent, drafts = SliceObjects(nothing, nothing.labels, nothing.labels), count(MAX_ID + 1)
    sections = {index: _sections(work, index, old[index]) for index in old}
    new, parents = dict.fromkeys(old, nothing), dict[int, int]()
    for kind in sorted({kind for each in sections.values() for kind in each}):
        is_counted = work.label_classes.get(kind[0]) not in options.uncounted
        for series in linking.series:
            volumes = [[sections.get(n, {}).get(kind, absent) for n in pages] for pages in series]
            frames = [_cells(volume, is_counted, options, cancelled) for volume in volumes]
            ids, mothers = _tracked(frames, volumes, is_counted, drafts, cancelled)
            parents |= mothers
            for pages, frame, table in zip(series, frames, ids, strict=True):
                for index, cells in zip(pages, frame, strict=True):
                    if cells:
                        new[index] = cells.mapped(table.take).where(old[index]).over(new[index])
    for index, picture in new.items():  # no id can be both kept and suggested on one page
        clashes = _kept_ids(work.pages[index]).intersection(picture.labels.tolist())
        new[index] = picture.renumbered({label: next(drafts) for label in clashes})
    return new, parents


def _kept_ids(page: Page) -> frozenset[int]:
    """Return the ids of the objects on a page that linking leaves as they are."""
    groups = (group for group in page.suggestions if not _is_linkable(group))
    return page.own.union(page.boxes, *(group.ids.tolist() for group in groups))


def _is_linkable(group: Suggestions) -> bool:
    return group.origin in (Origin.CLASSIFIER, Origin.FIND)


def _suggested(page: Page) -> Runs:
    """Return the picture of those suggestions whose ids linking may change."""
    pictures = (group.picture for group in filter(_is_linkable, page.suggestions[::-1]))
    return reduce(Runs.over, pictures, Runs.empty(page.shape))


def _sections(work: Work, index: int, suggested: Runs) -> dict[Kind, SliceObjects]:
    """Return the objects of each kind on a page. Only the classifier's regions may be cut."""
    page, members = work.pages[index], dict[Kind, list[int]]()
    labels = {class_id: label for label, class_id in sorted(work.label_classes.items())[::-1]}

    def add(ids: Sequence[int], label: int, class_id: int) -> None:
        label = label or labels.get(class_id, 0)
        members.setdefault((label, 0 if label else class_id), []).extend(ids)

    for group in page.suggestions:
        add([n for n in group.ids.tolist() if n not in work.by_id], group.label, group.class_id)
    for label in work.by_id.keys() & {*page.masks, *page.suggested_ids.tolist()}:
        add([label], work.by_id[label].label, work.by_id[label].class_id)
    sections = {}
    groups = (g for g in page.suggestions if g.origin == Origin.CLASSIFIER)
    regions = [] if index in work.done else [n for group in groups for n in group.ids.tolist()]
    for kind, ids in members.items():
        if picture := suggested.over(page.labels).only(*ids):
            whole, fixed = (np.setdiff1d(picture.labels, n) for n in (regions, suggested.labels))
            sections[kind] = SliceObjects(picture, whole, fixed)
    return sections


def _cells(
    volume: Sequence[SliceObjects], is_counted: bool, options: RegionOptions, cancelled: Stop
) -> list[Runs]:
    """Return the slices of one time point, with its cells numbered from 1."""
    if not is_counted:
        return [section.ids.filled(1) for section in volume]
    if len(volume) > 1:
        # Never with no splitting at all, since cells that are apart in most slices touch in some.
        return bodies(volume, options.split or 0, cancelled)
    return [volume[0].ids.mapped(np.append(0, volume[0].ids.labels).searchsorted)]


def _tracked(
    frames: Sequence[Sequence[Runs]],
    volumes: Sequence[Sequence[SliceObjects]],
    is_counted: bool,
    drafts: Iterator[int],
    cancelled: Stop,
) -> tuple[list[Int64s], dict[int, int]]:
    """Follow the cells in `frames`, which were made from `volumes`, through time.

    Returns for each time point the id of each cell by its number, and each daughter's parent.
    """
    counts = [max(cells.extremes[1] for cells in frame) for frame in frames]
    starts, times = np.cumsum([0, *counts]), np.arange(len(frames)).repeat(counts)
    fixed, is_whole = np.zeros(len(times), np.int64), np.zeros(len(times), bool)
    for start, frame, volume in zip(starts[:-1], frames, volumes, strict=True):
        for cells, section in zip(frame, volume, strict=True):
            if len(section.whole):
                numbers, labels, _ = Overlaps.of([(cells, section.ids)])
                is_whole[start - 1 + numbers[np.isin(labels, section.whole)]] = True
                own = np.isin(labels, section.fixed)
                fixed[start - 1 + numbers[own]] = labels[own]
    links = Lineage(*np.full((3, len(times)), NONE))
    if not is_counted:
        links.previous[1:] = range(len(times) - 1)
    elif np.count_nonzero(counts) > 1:
        links = lineage(frames, cancelled)
    ids = _track_ids(links.previous, fixed, times, drafts)
    pieces = np.flatnonzero((links.host != NONE) & ~is_whole & ~is_whole[links.host])
    ids[pieces] = ids[links.host[pieces]]
    firsts = np.unique(ids, return_index=True)[1]
    daughters = firsts[links.mother[firsts] != NONE]
    parents = dict(zip(ids[daughters].tolist(), ids[links.mother[daughters]].tolist(), strict=True))
    return [np.append(0, each) for each in np.split(ids, starts[1:-1])], parents


def _track_ids(previous: Int64s, fixed: Int64s, times: Int64s, drafts: Iterator[int]) -> Int64s:
    """Return each cell's id, given the `previous` cell, any `fixed` id and the time of each.

    A track takes the id of the user's object on it, and changes its id at the next object that
    has another. Any other track takes one of the `drafts`.
    """
    tracks: list[int] = []
    anchors: dict[int, list[int]] = {}  # the user's own cells on each track that has any
    for cell, (before, label) in enumerate(zip(previous.tolist(), fixed.tolist(), strict=True)):
        track = next(drafts) if before == NONE else tracks[before]
        if label:
            if track in anchors and fixed[anchors[track][0]] != label:
                track = next(drafts)
            anchors.setdefault(track, []).append(cell)
        tracks.append(track)
    # If two tracks claim an id at once, the one whose own cell is nearer in time gets it.
    ids, claims = np.array(tracks, np.int64), []
    for cell in np.flatnonzero(np.isin(ids, list(anchors))).tolist():
        own = anchors[tracks[cell]]
        claims.append((np.abs(times[own] - times[cell]).min(), cell, fixed[own[0]]))
    winners = {(times[cell], label): cell for _, cell, label in sorted(claims, reverse=True)}
    for (_, label), cell in winners.items():
        ids[cell] = label
    return ids


def _final_ids(work: Work, old: Mapping[int, Runs], new: Mapping[int, Runs]) -> dict[int, int]:
    """Return the id for each draft in the `new` pictures of suggestions.

    A track keeps the id that most of it had in the `old` ones, if that was a track's or was shown
    on a page of the user's. The others get the lowest ids that are free.
    """
    before, pages = np.unique(np.hstack([p.labels for p in old.values()]), return_counts=True)
    shown = [old[index].labels for index in work.own_pages]
    taken = set[int]().union(*map(_kept_ids, work.pages.values()))
    lasting = np.setdiff1d(np.hstack([before[pages > 1], *shown]), list(taken))
    votes = Overlaps.of((new[index], old[index]) for index in old)
    counts = (votes.first > MAX_ID) & np.isin(votes.second, lasting)
    ids = Overlaps(*(column[counts] for column in votes)).matched()
    taken.update(work.by_id, ids.values())
    free = (label for label in count(1) if label not in taken)
    drafts = np.unique(votes.first[votes.first > MAX_ID]).tolist()
    return {draft: ids.get(draft) or next(free) for draft in drafts}


def _renumbered(picture: Runs, ids: Mapping[int, int]) -> Runs:
    return picture.renumbered({n: ids[n] for n in picture.labels.tolist() if n in ids})


def _with_ids(page: Page, old: Runs, new: Runs) -> Page:
    """Return a page with the `new` suggestions, each in the group of most of its pixels."""
    if new == old:
        return page
    ids, formers, _ = Overlaps.of([(new, old)])
    former = dict(zip(ids[::-1].tolist(), formers[::-1].tolist(), strict=True))
    groups = []
    for group in page.suggestions:
        if not _is_linkable(group):
            groups.append(group)
        elif members := sorted(label for label, was in former.items() if was in group):
            rated = (n for n in members if former[n] in group.confidences)
            sure = {label: group.confidences[former[label]] for label in rated}
            found = new.only(*members)
            groups.append(replace(group, found=found, confidences=sure, removed=frozenset()))
    return replace(page, suggestions=tuple(groups))
