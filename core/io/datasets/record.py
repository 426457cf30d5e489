"""The hidden file that says which files an export wrote, and from which folder.

It is how a later export knows what it may replace. Datasets get published, so places are recorded
only as hashes.
"""

import hashlib
import json
import os
import secrets
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

import msgspec

from ...errors import InputError
from ..atomic import naming_failures, scratch_name
from ..listing import file_identity, file_status, list_folder

HasWork = Callable[[Path], bool]  # tells whether a picture has saved work of its own

_PREFIX = ".scribblecut-export-"
_ADVICE = "move it away, or export somewhere else"
_KEPT_FINGERPRINTS = 32  # enough that some outlive a clear-out of the folder
_FINGERPRINT_BYTES = 2**16


class FolderAddress(msgspec.Struct, frozen=True):
    """Hashes of where a folder is. A copy made elsewhere shares none of them."""

    path: str
    inode: str  # outlasts a rename, or a move within a disk; empty on a drive that has none
    route: str  # from the export, so it outlasts a move of the two together

    @classmethod
    def of(cls, folder: Path, out: Path) -> "FolderAddress":
        """Describe `folder`, as seen from the export in `out`."""
        path = route = os.path.normcase(folder.resolve())
        with suppress(ValueError):  # no route leads to another drive
            route = os.path.relpath(path, out.resolve())
        inode = status.st_ino if (status := file_status(folder)) else 0
        return cls(_text_hash(path), _text_hash(str(inode)) if inode else "", _text_hash(route))


class Record(msgspec.Struct, frozen=True):
    """What one export wrote, and from where."""

    kind: str
    place: FolderAddress
    image: str | None  # the hash of its name, in an export of one image
    fingerprints: list[str]  # of some of the source images
    files: dict[str, str]  # each file's checksum, by its name within the export, as they arrived

    def __post_init__(self) -> None:
        for name in map(PureWindowsPath, self.files):
            if name.anchor or ".." in name.parts:
                raise ValueError(f"{name} lies outside the export")

    @property
    def is_in_its_source(self) -> bool:
        """Whether the export was written into the very folder that it was made from."""
        return self.place.route == _text_hash(".")


@dataclass(frozen=True)
class ExportSource:
    """What is being exported. An export replaces only earlier ones from the same source."""

    kind: str  # the format and its look, or the file's name where the user chose it
    folder: Path
    images: Sequence[Path]  # all of the folder's
    only: Path | None = None  # the one image, unless all are exported

    def record(self, out: Path, checksums: Mapping[str, str]) -> tuple[str, bytes]:
        """Return a name that no other export in `out` has, and the record to write there."""
        images = [self.only] if self.only else self.images
        some = list(_fingerprints(images[:: len(images) // _KEPT_FINGERPRINTS + 1]))
        record = Record(
            self.kind, FolderAddress.of(self.folder, out), self._image, some, dict(checksums)
        )
        # Unlike msgspec's encoder, the standard one takes names that are not UTF-8.
        return _PREFIX + secrets.token_hex(4), json.dumps(msgspec.to_builtins(record)).encode()

    def scratch_name(self, out: Path) -> str:
        """Return a hidden name that every run of this export into `out` uses, and no other."""
        facts = self.kind, self.folder.resolve(), self._image, out.resolve()
        return scratch_name(_text_hash(repr(facts)))

    def superseded(self, out: Path, checksums: Mapping[str, str], has_work: HasWork) -> list[Path]:
        """Return the files in `out` that must go before files with these `checksums` arrive.

        They are in the order to remove them: first the lists that a trainer opens, so that none
        names a missing file, and last the records. Raises InputError if a file in the way is not
        from this origin's earlier export, or has been changed or worked on since.
        """
        records, here = read_records(out, list_folder(out)[0]), FolderAddress.of(self.folder, out)
        earlier = [path for path, record in records.items() if self._replaces(record, here)]
        old = {
            name: recorded
            for path in earlier
            for name, recorded in reversed(records[path].files.items())
            if os.path.lexists(out / name)
        }
        for name, recorded in old.items():
            path = out / name
            with naming_failures(path):
                if not path.is_file() or checksum(path) != recorded:
                    raise InputError(
                        f"{path}: it has been changed since it was exported; {_ADVICE}"
                    )
            if checksums.get(name) != recorded and has_work(path):
                raise InputError(f"{path}: it has saved work of its own; {_ADVICE}")
        folded = {name.casefold(): out / name for name in old}
        for name in sorted(checksums.keys() - old.keys(), key=lambda name: (name.count("/"), name)):
            path, twin = out / name, folded.get(name.casefold())
            # Where case does not count, a renamed image's earlier file answers to both names.
            if os.path.lexists(path) and not (twin and file_identity(twin) == file_identity(path)):
                raise InputError(f"{path}: {self._why_foreign(name, records.values())}; {_ADVICE}")
        return [*(out / name for name in old), *earlier]

    def _why_foreign(self, name: str, records: Iterable[Record]) -> str:
        """Say why the existing file called `name` is not this export's to replace."""
        for record in records:
            if name in record.files and record.kind != self.kind:
                return f"it is from another kind of export ({record.kind}, not {self.kind})"
        return f"it is not from an earlier export of {self.only or self.folder}"

    @property
    def _image(self) -> str | None:
        return _text_hash(self.only.name) if self.only else None

    def _replaces(self, record: Record, here: FolderAddress) -> bool:
        """Tell whether `record` is of an earlier export of this origin, whose folder is now `here`.

        Paths and inodes get reused, so either alone counts only with an image in common.
        """
        if record.kind != self.kind or self._image not in (None, record.image):
            return False
        then = record.place
        same_inode = here.inode != "" and then.inode == here.inode
        if same_inode and then.path == here.path:
            return True
        related = same_inode or then.path == here.path or then.route == here.route
        return related and not set(record.fingerprints).isdisjoint(_fingerprints(self.images))


def read_records(folder: Path, names: Iterable[str]) -> dict[Path, Record]:
    """Read the records among a folder's files, by their paths.

    A damaged one is passed over, so no export will replace the files that it listed.
    """
    found = {}
    for path in (folder / name for name in names if name.startswith(_PREFIX)):
        with suppress(OSError, ValueError, RecursionError, msgspec.ValidationError):
            found[path] = msgspec.convert(json.loads(path.read_bytes()), Record)
    return found


def checksum(content: Path | bytes) -> str:
    """Return the SHA-256 of a file, or of the bytes that are to become one."""
    if isinstance(content, bytes):
        return hashlib.sha256(content).hexdigest()
    with content.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _fingerprints(images: Sequence[Path]) -> Iterator[str]:
    """Yield a hash of each file's middle, since a camera starts all its files much alike."""
    for image in images:
        with suppress(OSError), image.open("rb") as file:
            file.seek(max(file.seek(0, os.SEEK_END) - _FINGERPRINT_BYTES, 0) // 2)
            yield checksum(file.read(_FINGERPRINT_BYTES))[:16]


def _text_hash(text: str) -> str:
    return checksum(os.fsencode(text))[:16]
