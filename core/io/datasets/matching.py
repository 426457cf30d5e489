"""Finding the image that an annotation is for, whatever path another computer gave it."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from ...errors import InputError
from ..listing import MOST_SUBFOLDERS
from .annotations import Entry, Source, read_names
from .contents import image_stem
from .names import Names, folded
from .split import TRAIN, side_of

_PAGE = re.compile(r"(.+)_p(\d+)_*")  # as exports name the pages of a stack
_UPLOAD = re.compile(r"^[0-9a-f]{8}(-|__)")  # what Label Studio puts before a name
_LIST = re.compile(r"(autosplit_)?[a-z]+\d*\.", re.IGNORECASE)  # not VOC's `cat_train.txt`


class _Match(NamedTuple):
    image: Path
    page: int


class Matches(NamedTuple):
    entries: dict[Path, dict[int, Entry]]  # by image and page, in the images' order
    embedded: list[Entry]  # those whose image is only inside them
    skipped: list[str]
    images: "_ImageIndex"


def match_entries(entries: Sequence[Entry], folder: Path, images: Sequence[Path]) -> Matches:
    """Give each page at most one entry: of several, the closest, or else the first."""
    sources = {entry.source for entry in entries}
    index = _ImageIndex(folder, [image for image in images if image not in sources])
    found: dict[Path, dict[int, Entry]] = defaultdict(dict)
    embedded, skipped = [], []
    for entry in entries:
        try:
            match = index.find(entry.source, entry.image, entry.page)
        except InputError as error:
            skipped.append(entry.describe(error))
            continue
        if match is None and entry.embedded:
            embedded.append(entry)
        elif match is None:
            skipped.append(entry.describe("the folder has no image of that name"))
        elif (rival := found[match.image].setdefault(match.page, entry)) is not entry:
            new, old = (_closeness(e.source, e.image)(match.image) for e in (entry, rival))
            best, other = (entry, rival) if new > old else (rival, entry)
            found[match.image][match.page] = best
            skipped.append(other.describe(f"the image is labelled by {best.source}"))
    ordered = {image: found[image] for image in images if image in found}
    return Matches(ordered, embedded, skipped, index)


def source_sides(source: Source, matches: Matches) -> dict[Path, str]:
    """Each annotated image's side in the source's split, where it has one.

    It is that of a list such as `val.txt` that names the image, or else of its annotations' place.
    """
    sides = {}
    for image, entries in matches.entries.items():
        entry = next(iter(entries.values()))
        is_shared = stem_of(entry.source.name) != stem_of(entry.image)  # as `instances_val.json`
        sides[image] = side_of(_own_folders(entry.source, image) + (entry.source.stem,) * is_shared)
    # Training comes last, since an unsplit export lists the same images for validation.
    lists = {path: side_of([path.stem]) for path in source.files(".txt") if _LIST.match(path.name)}
    for path in sorted(
        lists, key=lambda path: ("Segmentation" in path.parts, lists[path] == TRAIN)
    ):
        for line in read_names(path) if lists[path] else ():
            with suppress(InputError):
                if (match := matches.images.find(path, line)) and match.image in sides:
                    sides[match.image] = lists[path]
    return {image: side for image, side in sides.items() if side}


class _ImageIndex:
    """Names are only looked up among `images`, so no path in a file leads anywhere else."""

    def __init__(self, folder: Path, images: Sequence[Path]) -> None:
        self._by_name: dict[str, list[Path]] = defaultdict(list)
        exported = Names(folder, images)
        for image in images:
            for name in {*map(folded, (image.name, image.stem, exported.of_image(image)))}:
                self._by_name[name].append(image)
        parents = {image.parent for image in images} - {folder}
        self._subfolders = {folded(parent.name) for parent in parents}

    def find(self, source: Path, given: str, page: int = 0) -> _Match | None:
        """By the name `given` in `source`, with any suffix and in any case.

        Raises InputError if several fit alike.
        """
        *folders, name = _parts(given)
        stem = name.rpartition(".")[0] or name
        found = self._named(stem) or self._named(name) or self._named(image_stem(stem))
        found = found or self._named(_UPLOAD.sub("", stem))
        if not found and (paged := _PAGE.fullmatch(stem)):
            found, page = self._named(paged[1]), int(paged[2]) - 1
        if folders and folders[-1] in self._subfolders:
            found = [image for image in found if folders[-1] in _words(image.parts[:-1])]
        if len(found) > 1:
            closeness = _closeness(source, given)
            found = sorted(found, key=closeness, reverse=True)
            if closeness(found[0]) == closeness(found[1]):
                raise InputError(f"it could be for {found[0]} or {found[1]}")
        if found and _is_across(source, found[0]):
            raise InputError(f"its namesake {found[0]} is on another side of the split")
        return _Match(found[0], page) if found else None

    def _named(self, name: str) -> list[Path]:
        return self._by_name.get(name, [])


def _own_folders(path: Path, other: Path) -> tuple[str, ...]:
    """The last two above `path`, or fewer where it shares them with `other`."""
    mine, theirs = path.parts[:-1], other.parts[:-1]
    depths = range(max(len(mine) - 2, 0), len(mine))
    return tuple(mine[n] for n in depths if mine[: n + 1] != theirs[: n + 1])


def _is_across(source: Path, image: Path) -> bool:
    """As `labels/val/a.txt` is from `images/train/a.jpg`."""
    side = side_of(_own_folders(source, image))
    return bool(side) and side_of(_own_folders(image, source)) not in ("", side)


def _closeness(source: Path, given: str) -> Callable[[Path], tuple[int, ...]]:
    """Higher the more an image's path shares, as `images/val/a.jpg` with `labels/val/a.txt`."""
    *folders, name = _parts(given)
    around = {*map(folded, (*source.parent.parts, *re.split(r"[-_. ]", source.stem)))}

    def of(image: Path) -> tuple[int, ...]:
        own, is_named = _words(image.parts[:-1]), name == folded(image.name)
        shared = len(own & around)
        return len(own.intersection(folders)), shared, shared - len(own), is_named

    return of


@lru_cache(MOST_SUBFOLDERS)
def _words(folders: tuple[str, ...]) -> frozenset[str]:
    """Cached, since each frame of a set of clips has a namesake in every clip."""
    return frozenset(map(folded, folders))


def stem_of(name: str) -> str:
    """Of a path from any system, folded."""
    return _parts(name)[-1].rpartition(".")[0]


def _parts(path: str) -> list[str]:
    return folded(path.strip()).replace("\\", "/").split("/")
