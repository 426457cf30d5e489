"""Where saved files go: beside the images, or else in the user's data folder."""

import errno
import hashlib
import os
from collections.abc import Iterator
from pathlib import Path

import platformdirs

from ..errors import InputError
from ..io.atomic import make_folder, write_bytes

SUFFIX = ".scribble.json"
_ORIGIN = "folder.txt"  # in each stand-in, the path of the folder that it stands in for
_NOT_WRITABLE = (errno.EACCES, errno.EPERM, errno.EROFS)


def data_folder() -> Path:
    return platformdirs.user_data_path("scribblecut", appauthor=False)


def stand_in(folder: Path) -> Path:
    """The folder that takes what cannot be written to `folder`."""
    key = hashlib.sha256(os.fsencode(os.path.normcase(folder.resolve()))).hexdigest()
    return data_folder() / "work" / key[:16]


def make_stand_in(folder: Path) -> Path:
    place = stand_in(folder)
    if not (place / _ORIGIN).exists():
        make_folder(place)
        write_bytes(place / _ORIGIN, os.fsencode(folder.resolve()))
    return place


def orphaned_stand_ins() -> Iterator[Path]:
    """Those whose folder has moved, as a read-only disk does when it is mounted elsewhere."""
    for origin in (data_folder() / "work").glob(f"*/{_ORIGIN}"):
        if not os.path.exists(origin.read_bytes()):  # noqa: PTH110
            yield origin.parent


def newest_first(*paths: Path) -> list[Path]:
    """Those that exist."""
    found = [path for path in paths if os.path.isfile(path)]  # noqa: PTH113
    return sorted(found, key=lambda path: -path.stat().st_mtime_ns) if found[1:] else found


def is_read_only(error: InputError) -> bool:
    """Whether a write failed because the place takes no such file, and not as on a full disk."""
    cause = error.__cause__
    return isinstance(cause, OSError) and cause.errno in (*_NOT_WRITABLE, errno.ENAMETOOLONG)
