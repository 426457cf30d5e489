"""Where saved files go: beside the images, or else in the user's data folder.

A folder that cannot be written to has a stand-in there, which takes its files.
"""

import errno
import hashlib
import os
import re
import secrets
from collections.abc import Iterator
from pathlib import Path

import platformdirs

from ..errors import InputError
from ..io.atomic import make_folder, write_bytes
from ..io.datasets.contents import SAVED_SUFFIX
from ..io.datasets.names import shortened

_FOLDER_NOTE = "folder.txt"  # in each stand-in, the path of the folder that it stands in for
_NOT_WRITABLE = (errno.EACCES, errno.EPERM, errno.EROFS, errno.ENAMETOOLONG)
_SPARE_COPY = re.compile(rf"\.(kept|conflict|renamed)-[0-9a-f]{{6}}{re.escape(SAVED_SUFFIX)}$")


def saved_name(image_name: str, suffix: str = SAVED_SUFFIX) -> str:
    """Return the name of an image's saved file, shortened if it would be too long for a disk."""
    return shortened(image_name, suffix) + suffix


def spare_name(image_name: str, reason: str) -> str:
    """Return a new name for a copy of saved work, such as `a.jpg.kept-3f9a01.scribble.json`."""
    return saved_name(image_name, f".{reason}-{secrets.token_hex(3)}{SAVED_SUFFIX}")


def is_spare_copy(name: str) -> bool:
    """Tell whether a saved file was set aside for the user, and is never to be opened unasked."""
    return bool(_SPARE_COPY.search(name))


def data_folder() -> Path:
    """Return the folder in which this program keeps the user's own data."""
    return platformdirs.user_data_path("scribblecut", appauthor=False)


def stand_in(folder: Path) -> Path:
    """Return the folder within the data folder that takes what cannot be written to `folder`."""
    key = hashlib.sha256(os.fsencode(os.path.normcase(folder.resolve()))).hexdigest()
    return data_folder() / "work" / key[:16]


def make_stand_in(folder: Path) -> Path:
    """Create the folder's stand-in, with a note of the path that it is for, and return it."""
    place = stand_in(folder)
    make_folder(place)
    write_bytes(place / _FOLDER_NOTE, os.fsencode(folder.resolve()))
    return place


def orphaned_stand_ins() -> Iterator[tuple[Path, Path]]:
    """Yield each stand-in whose folder is gone, with that folder's path.

    That happens when a read-only disk is mounted elsewhere.
    """
    for note in (data_folder() / "work").glob(f"*/{_FOLDER_NOTE}"):
        folder = Path(os.fsdecode(note.read_bytes()))
        if not os.path.exists(folder):  # noqa: PTH110 - never raises
            yield note.parent, folder


def newest_first(*paths: Path) -> list[Path]:
    """Return those of `paths` that are files, the most recently changed first."""
    found = [path for path in paths if os.path.isfile(path)]  # noqa: PTH113
    return sorted(found, key=lambda path: -path.stat().st_mtime_ns) if found[1:] else found


def newest_copy(folder: Path, name: str) -> Path | None:
    """Return the file of that name in the folder or its stand-in, or the newer of the two."""
    return next(iter(newest_first(folder / name, stand_in(folder) / name)), None)


def write_for(folder: Path, name: str, data: bytes) -> None:
    """Write a file into `folder` or, if that is read-only, into its stand-in."""
    try:
        write_bytes(folder / name, data, durable=True)
    except InputError as error:
        if not is_read_only(error, folder):
            raise
        write_bytes(make_stand_in(folder) / name, data, durable=True)


def is_read_only(error: InputError, folder: Path) -> bool:
    """Tell whether a write failed because `folder` takes no such file. A full disk is not that."""
    code = error.__cause__.errno if isinstance(error.__cause__, OSError) else None
    # Windows reports a path that is too long as missing.
    return code in _NOT_WRITABLE or (code == errno.ENOENT and folder.is_dir())
