"""Which saved file belongs to which image of a folder, and what to say about those left over.

An image's work is in the saved file of its name. If it has none, it is in an orphan that was saved
for exactly its bytes. An orphan is a saved file with no image of its name. Nothing else is tried.
"""

import os
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import msgspec

from ..errors import InputError
from ..io.datasets.contents import SAVED_SUFFIX
from ..io.listing import file_status
from .digest import file_digest, size_in
from .places import is_spare_copy, newest_first, orphaned_stand_ins, saved_name, stand_in


class _ImageFields(msgspec.Struct):
    digest: str = ""


class _SavedFields(_ImageFields):
    """The fields that say which image a saved file is for. Version 1 has them under `image`."""

    image: _ImageFields = msgspec.field(default_factory=_ImageFields)


class SavedFiles:
    """The saved files of one folder and of its stand-in, which are listed when first needed."""

    def __init__(self, folder: Path) -> None:
        self._folder, self.stand_in = folder, stand_in(folder)
        self._digests: dict[Path, str] = {}
        self._files_by_digest: dict[str, dict[str, list[Path]]] = {}  # for each size asked about

    def named_for(self, image: Path) -> list[Path]:
        """Return the saved files that have the image's name, the newer first. There may be two."""
        name = saved_name(image.name)
        return newest_first(self._folder / name, self.stand_in / name)

    def find(self, image: Path) -> Path | None:
        """Return the saved file that holds the image's work, if there is one."""
        if named := self.named_for(image):
            return named[0]
        status = file_status(image) if self.orphans else None
        orphans = self._orphans_by_size.get(str(status.st_size), {}) if status else {}
        digest = self._digest(image) if orphans else ""
        # An orphan is deleted once its work has been saved under the new name.
        return next(iter(newest_first(*orphans.get(digest, ()))), None)

    def images_with(self, digest: str) -> list[Path]:
        """Return the folder's files that have this digest."""
        size = size_in(digest)
        if size not in self._files_by_digest:
            found: dict[str, list[Path]] = {}
            for path in self._files_by_size.get(size, ()):
                found.setdefault(self._digest(path), []).append(path)
            self._files_by_digest[size] = found
        return self._files_by_digest[size].get(digest, [])

    def owner_of(self, digest: str) -> Path | None:
        """Return an image that has this digest, and for which no work is saved under its name."""
        images = self.images_with(digest)
        return next((i for i in images if digest not in map(_digest_in, self.named_for(i))), None)

    def notice_for(self, image: Path) -> str:
        """Return a message if the image has saved work that is not opened, or else ""."""
        if len(named := self.named_for(image)) > 1:
            return (
                f"{image} has work in two places. The newer, {named[0]}, is used. "
                f"To use {named[1]} instead, move the newer away."
            )
        for place, earlier in () if named else self._earlier_places:
            digest = _digest_in(place / saved_name(image.name))
            if digest and digest == self._digest(image):
                return (
                    f"{image} has work from when its folder was {earlier}. "
                    f"To use it, move the files in {place} to {self.stand_in}."
                )
        return ""

    def notices(self) -> list[str]:
        """Return a message for each kind of saved work that no image here opens. It may be slow."""
        places = [self.stand_in, *(place for place, _ in self._earlier_places)]
        elsewhere = {name for place in places for name in _names(place)}
        images = [self._folder / n for n in sorted(self._names) if saved_name(n) in elsewhere]
        unused = [notice for image in images if (notice := self.notice_for(image))]
        unclaimed = [
            f"{path} is the work for an image that is no longer here under that name. If the image "
            f"was renamed, call this file by the new name followed by {SAVED_SUFFIX}."
            for path, digest in self.orphans.items()
            if not any(self.find(image) == path for image in self.images_with(digest))
        ]
        return [
            kind[0] + f" The same goes for {len(kind) - 1:,} more." * (len(kind) > 1)
            for kind in (unused, unclaimed)
            if kind
        ]

    @cached_property
    def orphans(self) -> dict[Path, str]:
        """The saved files with no image of their name, each with the digest that it holds."""
        listings = {self._folder: self._names, self.stand_in: _names(self.stand_in)}
        saved = [
            place / name
            for place, names in listings.items()
            for name in names
            if name.endswith(SAVED_SUFFIX) and name[0] != "." and not is_spare_copy(name)
        ]
        owned = set(map(saved_name, self._names)) if saved else set()
        return {path: _digest_in(path) for path in sorted(p for p in saved if p.name not in owned)}

    @cached_property
    def _names(self) -> list[str]:
        return _names(self._folder)

    @cached_property
    def _earlier_places(self) -> list[tuple[Path, Path]]:
        return [each for each in orphaned_stand_ins() if each[0] != self.stand_in]

    @cached_property
    def _orphans_by_size(self) -> dict[str, dict[str, list[Path]]]:
        found: dict[str, dict[str, list[Path]]] = {}
        for path, digest in self.orphans.items():
            found.setdefault(size_in(digest), {}).setdefault(digest, []).append(path)
        return found

    @cached_property
    def _files_by_size(self) -> dict[str, list[Path]]:
        found: dict[str, list[Path]] = {}
        for path in (self._folder / name for name in sorted(self._names)):
            if status := file_status(path):
                found.setdefault(str(status.st_size), []).append(path)
        return found

    def _digest(self, image: Path) -> str:
        """Return the digest of a file, which is worked out once, or "?" if it cannot be read."""
        if image not in self._digests:
            with suppress(InputError):
                self._digests[image] = file_digest(image)
        return self._digests.get(image, "?")


def _names(folder: Path) -> list[str]:
    with suppress(OSError):
        return os.listdir(folder)  # noqa: PTH208
    return []


def _digest_in(saved: Path) -> str:
    """Return the digest of the image that a file was saved for, or "" if it cannot be read."""
    with suppress(OSError, ValueError, msgspec.DecodeError, RecursionError):
        fields = msgspec.json.decode(saved.read_text("utf-8-sig"), type=_SavedFields)
        return fields.digest or fields.image.digest
    return ""
