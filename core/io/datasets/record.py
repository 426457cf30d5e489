"""The hidden file that says which files an export wrote, and from which folder.

Datasets get published, so places are recorded only as hashes.
"""

import hashlib
import os
import secrets
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

import msgspec

from ..listing import list_folder

_PREFIX = ".scribblecut-export-"
_KEPT_FINGERPRINTS = 32  # enough that some outlive a clear-out of the folder
_FINGERPRINT_BYTES = 2**16


class Place(msgspec.Struct, frozen=True):
    """Hashes of where a folder is. A copy made elsewhere shares none of them."""

    path: str
    inode: str  # outlasts a rename, or a move within a disk
    route: str  # from the export, so it outlasts a move of the two together

    @classmethod
    def of(cls, folder: Path, out: Path) -> "Place":
        path = route = os.path.normcase(folder.resolve())
        with suppress(ValueError):  # no route leads to another drive
            route = os.path.relpath(path, out.resolve())
        return cls(*(_hash(os.fsencode(fact)) for fact in (path, str(folder.stat().st_ino), route)))


class Record(msgspec.Struct, frozen=True):
    kind: str
    place: Place
    image: str | None  # the hash of its name, in an export of one image
    fingerprints: list[str]  # of some of the source images
    files: dict[str, str]  # each file's checksum, by its name within the export

    def __post_init__(self) -> None:
        for name in map(PureWindowsPath, self.files):
            if name.anchor or ".." in name.parts:
                raise ValueError(f"{name} lies outside the export")

    @property
    def is_in_its_source(self) -> bool:
        """Whether the export was written into the very folder that it was made from."""
        return self.place.route == _hash(b".")


@dataclass(frozen=True)
class Origin:
    """What is being exported."""

    kind: str  # the format, and the file's name where the user chose it
    folder: Path
    images: Sequence[Path]  # all of the folder's
    only: Path | None = None  # the one image, unless all are exported

    def record(self, out: Path, files: dict[str, str]) -> tuple[str, bytes]:
        """A name that no other export in `out` has, and the bytes to write there."""
        images = [self.only] if self.only else self.images
        some = images[:: len(images) // _KEPT_FINGERPRINTS + 1]
        place = Place.of(self.folder, out)
        record = Record(self.kind, place, self._image, list(_fingerprints(some)), files)
        return _PREFIX + secrets.token_hex(4), msgspec.json.encode(record)

    def earlier(self, out: Path) -> dict[Path, Record]:
        """The exports in `out` that this one supersedes, by the path of each one's record."""
        here = Place.of(self.folder, out)
        return {
            path: record
            for path, record in read_records(out, list_folder(out)[0]).items()
            if record.kind == self.kind
            and self._image in (None, record.image)
            and self._is_folder_of(record, here)
        }

    @property
    def _image(self) -> str | None:
        return _hash(os.fsencode(self.only.name)) if self.only else None

    def _is_folder_of(self, record: Record, here: Place) -> bool:
        """Paths and inodes get reused, so either alone counts only with an image in common."""
        then = record.place
        if (then.path, then.inode) == (here.path, here.inode):
            return True
        moved = then.path == here.path or then.inode == here.inode or then.route == here.route
        return moved and not set(record.fingerprints).isdisjoint(_fingerprints(self.images))


def read_records(folder: Path, names: Iterable[str]) -> dict[Path, Record]:
    """Those among a folder's files. A damaged one is passed over, so its files are strangers."""
    found = {}
    for path in (folder / name for name in names if name.startswith(_PREFIX)):
        with suppress(OSError, ValueError, msgspec.DecodeError):
            found[path] = msgspec.json.decode(path.read_bytes(), type=Record)
    return found


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _fingerprints(images: Sequence[Path]) -> Iterator[str]:
    """Of each file's middle, since a camera gives all its files much the same beginning."""
    for image in images:
        with suppress(OSError), image.open("rb") as file:
            file.seek(max(file.seek(0, os.SEEK_END) - _FINGERPRINT_BYTES, 0) // 2)
            yield _hash(file.read(_FINGERPRINT_BYTES))


def _hash(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]
