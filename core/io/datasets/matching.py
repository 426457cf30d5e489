"""Finding the image that an annotation is for, whatever path another computer gave it."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ...errors import InputError
from .annotations import Entry
from .contents import image_stem
from .names import Names, folded

_PAGE = re.compile(r"(.+)_p(\d+)_*")  # as exports name the pages of a stack


class _Match(NamedTuple):
    image: Path
    page: int


class Matches(NamedTuple):
    entries: dict[Path, dict[int, Entry]]  # by image and page, in the images' order
    embedded: list[Entry]  # those whose image is only inside them
    skipped: list[str]


def match_entries(entries: Sequence[Entry], folder: Path, images: Sequence[Path]) -> Matches:
    """Give each page at most one entry: of several, the closest, or else the first."""
    sources = {entry.source for entry in entries}
    index = _ImageIndex(folder, [image for image in images if image not in sources])
    found: dict[Path, dict[int, Entry]] = defaultdict(dict)
    embedded, skipped = [], []
    for entry in entries:
        try:
            match = index.find(entry)
        except InputError as error:
            skipped.append(entry.describe(error))
            continue
        if match is None and entry.embedded:
            embedded.append(entry)
        elif match is None:
            skipped.append(entry.describe("the folder has no image of that name"))
        elif (rival := found[match.image].setdefault(match.page, entry)) is not entry:
            is_closer = _closeness(entry, match.image) > _closeness(rival, match.image)
            best, other = (entry, rival) if is_closer else (rival, entry)
            found[match.image][match.page] = best
            skipped.append(other.describe(f"the image is labelled by {best.source}"))
    return Matches({image: found[image] for image in images if image in found}, embedded, skipped)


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

    def find(self, entry: Entry) -> _Match | None:
        """By name, with any suffix and in any case. Raises InputError if several fit alike."""
        *folders, name = _parts(entry)
        stem, page = name.rpartition(".")[0] or name, entry.page
        found = self._named(stem) or self._named(name) or self._named(image_stem(stem))
        if not found and (paged := _PAGE.fullmatch(stem)):
            found, page = self._named(paged[1]), int(paged[2]) - 1
        if folders and folders[-1] in self._subfolders:
            found = [image for image in found if folders[-1] in map(folded, image.parent.parts)]
        if len(found) > 1:
            found = sorted(found, key=lambda image: _closeness(entry, image), reverse=True)
            if _closeness(entry, found[0]) == _closeness(entry, found[1]):
                raise InputError(f"it could be for {found[0]} or {found[1]}")
        return _Match(found[0], page) if found else None

    def _named(self, name: str) -> list[Path]:
        return self._by_name.get(name, [])


def _closeness(entry: Entry, image: Path) -> tuple[int, ...]:
    """Higher the more their paths share, as `labels/val/a.txt` does with `images/val/a.jpg`."""
    *folders, name = _parts(entry)
    own = set(map(folded, image.parent.parts))
    around = {*map(folded, (*entry.source.parent.parts, *re.split(r"[-_. ]", entry.source.stem)))}
    return (
        len(own.intersection(folders)),
        len(own & around),
        -len(own - around),
        name == folded(image.name),
    )


def _parts(entry: Entry) -> list[str]:
    return folded(entry.image.strip()).replace("\\", "/").split("/")
