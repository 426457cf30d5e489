"""Finding the saved work of an image that has been renamed, or whose folder has moved."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import msgspec

from ..errors import InputError
from ..io.datasets.contents import SAVED_SUFFIX
from ..io.images.reader import open_image_file, read_header, read_image
from ..io.listing import modified_time
from .places import is_spare_copy, orphaned_stand_ins, saved_name, stand_in

_BLOCK, _BLOCKS = 2**18, 512  # a file over 128 MB is sampled, so that a huge stack opens at once


class _Page(msgspec.Struct):
    page: int
    width: int
    height: int
    checksum: str


class _Part(msgspec.Struct):
    digest: str = ""
    pages: list[_Page] = []


class _Identity(msgspec.Struct):
    """The fields, in any version of a saved file, that tell which image it is for."""

    digest: str = ""
    image: _Part = msgspec.field(default_factory=_Part)
    work: _Part = msgspec.field(default_factory=_Part)


class _Entry(NamedTuple):
    path: Path
    modified: int
    digest: str
    page: _Page | None


class Strays:
    """An index of one folder's saved files by their images' contents, built when first needed.

    It finds the work of an image that is no longer under the name in the saved file's own.
    """

    def __init__(self, folder: Path) -> None:
        self._folder, self.stand_in = folder, stand_in(folder)

    def __bool__(self) -> bool:
        """Whether some saved file has lost its image, and so any image here might be that one."""
        return bool(self.orphans or self._remounted)

    @cached_property
    def orphans(self) -> set[Path]:
        """The saved files whose image is not under its name."""
        names = _names(self._folder)
        owned = set(map(saved_name, names)) if self._saved else set()
        return {path for path in self._saved if path.name not in owned}

    def find(self, image: Path, *, by_pixels: bool = False) -> Path | None:
        """Saved work for exactly this file that no other image has a claim to.

        `by_pixels` also finds work from before a change of tags, at the cost of decoding.
        """
        with suppress(OSError, InputError):
            sized = self._by_size.get(size := str(image.stat().st_size), [])
            if any(modified_time(entry.path) != entry.modified for entry in sized):
                for name in ("orphans", "_saved", "_by_size"):  # files have moved, so look again
                    vars(self).pop(name, None)
                sized = self._by_size.get(size, [])
            digest = file_digest(image) if sized else ""
            for entry in sized:
                if entry.digest == digest and self._is_free_for(entry, image):
                    return entry.path
            return self._find_by_pixels(image) if by_pixels else None
        return None

    def earlier_stand_in(self) -> Path | None:
        """The one that took this folder's work when the folder had another path."""
        for name, paths in self._remounted.items():
            for entry in filter(None, map(_entry, paths)):
                with suppress(InputError):
                    if entry.digest == file_digest(self._folder / name):
                        return entry.path.parent
        return None

    def _is_free_for(self, entry: _Entry, image: Path) -> bool:
        if entry.path in self.orphans or entry.path in self._remounted.get(image.name, ()):
            return True
        owner = self._folder / entry.path.name.removesuffix(SAVED_SUFFIX)
        return entry.path in self._saved and owner.is_file() and file_digest(owner) != entry.digest

    def _find_by_pixels(self, image: Path) -> Path | None:
        for entry in (entry for sized in self._by_size.values() for entry in sized):
            if entry.path in self.orphans and (page := entry.page) and page.checksum:
                with suppress(InputError):
                    fits = read_header(image, page.page).shape == (page.height, page.width)
                    if fits and read_image(image, page.page, raw=True).checksum == page.checksum:
                        return entry.path
        return None

    @cached_property
    def _saved(self) -> set[Path]:
        return {
            place / name
            for place in (self._folder, self.stand_in)
            for name in _names(place)
            if name.endswith(SAVED_SUFFIX) and not is_spare_copy(name)
        }

    @cached_property
    def _remounted(self) -> dict[str, list[Path]]:
        """By the name of an image here, the work saved for that name in folders that are gone."""
        found: dict[str, list[Path]] = {}
        for place in orphaned_stand_ins():
            there = _names(place)
            for name in _names(self._folder):
                if saved_name(name) in there:
                    found.setdefault(name, []).append(place / saved_name(name))
        return found

    @cached_property
    def _by_size(self) -> dict[str, list[_Entry]]:
        """By the size of the image's file, newest first."""
        paths = [*self._saved, *(path for paths in self._remounted.values() for path in paths)]
        found: dict[str, list[_Entry]] = {}
        for entry in sorted(filter(None, map(_entry, paths)), key=lambda entry: -entry.modified):
            found.setdefault(entry.digest.partition(":")[0], []).append(entry)
        return found


def file_digest(image: Path) -> str:
    """The file's size, a colon and a hash of its bytes."""
    digest = hashlib.sha256()
    with open_image_file(image) as file:
        size = file.seek(0, os.SEEK_END)
        for offset in range(0, size, max(_BLOCK, -(-size // _BLOCKS))):
            file.seek(offset)
            digest.update(file.read(_BLOCK))
    return f"{size}:{digest.hexdigest()}"


def files_with_digest(folder: Path, digest: str) -> Iterator[Path]:
    for path in (folder / name for name in sorted(_names(folder))):
        with suppress(OSError, InputError):
            if digest.startswith(f"{path.stat().st_size}:") and file_digest(path) == digest:
                yield path


def _names(folder: Path) -> set[str]:
    with suppress(OSError):
        return set(os.listdir(folder))  # noqa: PTH208
    return set()


def _entry(path: Path) -> _Entry | None:
    with suppress(OSError, ValueError, msgspec.DecodeError, RecursionError):
        modified = path.stat().st_mtime_ns
        found = msgspec.json.decode(path.read_text("utf-8-sig"), type=_Identity)
        page = next(iter(found.work.pages), None)
        return _Entry(path, modified, found.digest or found.image.digest, page)
    return None
