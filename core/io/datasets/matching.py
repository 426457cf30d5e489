"""Deciding which of a dataset's entries labels each page, and on which side of the split it is."""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from ...errors import InputError
from ...image.picture import Header
from ..images.reader import keeping_stacks_open, read_header
from .annotations import Dataset, Entry, Instances, Source, largest_first, read_list
from .image_index import ImageIndex, ImageMatch, NotFound, stem_of
from .split import TRAIN, side_of

_LIST = re.compile(r"(autosplit_)?[a-z]+\d*\.", re.IGNORECASE)  # not VOC's `cat_train.txt`
_MATCH_CHOICES = {
    "name": "match by the images' names alone",
    "path": "leave out the annotations whose folder differs",
}


class Candidates(NamedTuple):
    """A dataset's entries, sorted by the page that they are for. A page may have several."""

    pages: dict[tuple[Path, int], list[Entry]]  # by image and page number
    embedded: list[Entry]  # those whose image is only inside them
    skipped: list[str]
    contradiction: str  # describes an entry whose path alone keeps it from an image, if any
    images: ImageIndex


def find_pages(source: Source, entries: Sequence[Entry]) -> Candidates:
    """Look up the page of each entry. No annotation is read, and no question is asked."""
    index = ImageIndex(source, {entry.source for entry in entries})
    wanted = [(entry.source, entry.image) for entry in entries]
    results = index.find_all(wanted, by_name=source.answers.get("match") == "name")
    pages, embedded, skipped, contradiction = defaultdict(list), [], [], ""
    for entry, found in zip(entries, results, strict=True):
        if isinstance(found, ImageMatch):
            pages[found.image, entry.page if found.page is None else found.page].append(entry)
            continue
        if found.namesake:
            contradiction = contradiction or entry.describe(found.cause)
        if entry.embedded:
            embedded.append(entry)
        else:
            skipped.append(entry.describe(found.cause))
    return Candidates(dict(pages), embedded, skipped, contradiction, index)


def choose_entries(
    source: Source, candidates: Candidates
) -> tuple[dict[Path, dict[int, Entry]], list[str]]:
    """Return one entry for each page, by image in the folder's order, and a line for each other.

    Raises `Ambiguous` if only the folders' names keep the entries from their images, or if a page
    has several entries with different objects.
    """
    if candidates.contradiction and not candidates.pages:
        source.choose(
            f"No annotation's path fits an image, as with {candidates.contradiction}",
            "match",
            _MATCH_CHOICES,
        )
    chosen: dict[Path, dict[int, Entry]] = defaultdict(dict)
    skipped = list(candidates.skipped)
    with keeping_stacks_open():
        for (image, page), entries in candidates.pages.items():
            kept = _best_entries(source, image, page, entries) if entries[1:] else entries
            cause = f"the image is labelled by {kept[0].source if kept else 'several entries'}"
            skipped += [entry.describe(cause) for entry in entries if entry not in kept]
            if kept:
                together = kept[0]._replace(read=partial(_read_all, kept)) if kept[1:] else None
                chosen[image][page] = together or kept[0]
    return {image: chosen[image] for image in source.target.images if image in chosen}, skipped


def try_reading(entry: Entry, image: Path, page: int) -> Instances:
    """Read an entry in order to compare it. A failure counts as an annotation that is left out."""
    try:
        return entry.read(read_header(image, page))
    except InputError as error:
        return Instances([], [str(error)])


def _best_entries(source: Source, image: Path, page: int, entries: list[Entry]) -> list[Entry]:
    """Of several entries for one page, return those to import.

    Masks beat boxes, boxes beat faults, and those beat an empty entry. Then one that the dataset
    lists beats others. If those that remain differ, the user decides.
    """
    read = [(entry, try_reading(entry, image, page)) for entry in entries]

    def rank(entry: Entry, instances: Instances) -> tuple[int, bool]:
        found, left_out, boxes = instances
        return 3 if found else 2 if boxes else int(bool(left_out)), entry.is_listed

    top = max(rank(*pair) for pair in read)
    by_content: dict[object, Entry] = {}
    for entry, instances in read:
        if rank(entry, instances) == top:
            objects = instances.found or instances.boxes
            content = frozenset((found.mask, found.class_name) for found in objects)
            by_content.setdefault(content, entry)
    first, *others = best = list(by_content.values())
    if not others:
        return best
    last = others[-1]
    files = "in" if first.source == last.source else f"in {first.source} and"
    choices = {
        "first": "take the first of each image's annotations",
        "last": "take the last",
        "all": "take the objects of them all",
        "skip": "leave such images out",
    }
    cause = f"{image} is labelled in {len(best)} different ways, {files} {last.source}"
    answer = source.choose(cause, "duplicates", choices)
    return {"first": [first], "last": [last], "all": best, "skip": []}[answer]


def _read_all(entries: list[Entry], header: Header) -> Instances:
    parts = [entry.read(header) for entry in entries]
    found = largest_first([instance for part in parts for instance in part.found])
    boxes = largest_first([instance for part in parts for instance in part.boxes])
    return Instances(found, [cause for part in parts for cause in part.left_out], boxes)


def source_sides(
    source: Source, dataset: Dataset, index: ImageIndex, entries: dict[Path, dict[int, Entry]]
) -> dict[Path, str]:
    """Return the side of the source's split for each image in `entries` that has one.

    What the dataset itself declares comes first, then a list such as `val.txt` that names the
    image, and last the place of the image's annotations.
    """
    firsts = {image: next(iter(pages.values())) for image, pages in entries.items()}
    sides = {image: _side_by_place(entry, image) for image, entry in firsts.items()}
    lists = {path: side_of([path.stem]) for path in source.files(".txt") if _LIST.match(path.name)}
    lists = dataset.lists or {path: side for path, side in lists.items() if side}
    # Training comes last, since an unsplit export lists the same images for validation.
    for path in sorted(lists, key=lambda p: ("Segmentation" in p.parts, lists[p] == TRAIN)):
        lines = [(path, line) for line in read_list(path)]
        found = index.find_all(lines)
        if all(isinstance(result, NotFound) for result in found):  # it has its own layout
            found = index.find_all(lines, by_name=True)
        sides |= {result.image: lists[path] for result in found if isinstance(result, ImageMatch)}
    sides |= {image: entry.side for image, entry in firsts.items() if entry.side}
    return {image: side for image, side in sides.items() if side and image in entries}


def _side_by_place(entry: Entry, image: Path) -> str:
    """Return the side that a path such as `instances_val.json` or `labels/val/a.txt` names."""
    mine, theirs = entry.source.parts[:-1], image.parts[:-1]
    depths = range(max(len(mine) - 2, 0), len(mine))
    names = [mine[n] for n in depths if mine[: n + 1] != theirs[: n + 1]]
    side = side_of([*names, entry.source.stem])
    is_named_after_image = side and stem_of(entry.source.name) == stem_of(entry.image)
    return side_of(names) if is_named_after_image else side
