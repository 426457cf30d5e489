"""The files in a folder and its subfolders, in natural order, and what tells files apart."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from ..errors import InputError

IMAGE_SUFFIXES = (
    *(".avif", ".bmp", ".gif", ".heic", ".heif", ".hif", ".jfif", ".jp2", ".jpe", ".jpeg", ".jpg"),
    *(".mpo", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"),
)
MOST_SUBFOLDERS = 5000  # more than the usual datasets have, and listed within a second
_NUMBERS = re.compile(r"([0-9]+)")


def list_images(folder: Path) -> list[Path]:
    """Return the images directly in `folder`, in natural order."""
    return [folder / name for name in image_names(list_folder(folder)[0])]


def image_names(names: Iterable[str]) -> list[str]:
    """Return the names of images in natural order, without hidden ones such as `._cat.jpg`."""
    found = (name for name in names if name.lower().endswith(IMAGE_SUFFIXES) and name[0] != ".")
    return sorted(found, key=lambda name: (_natural_order(name.rpartition(".")[0]), name))


def list_folder(folder: Path) -> tuple[list[str], list[str]]:
    """Return the names of a folder's files, and those of its subfolders that are not hidden."""
    files, subfolders = list[str](), list[str]()
    try:
        with os.scandir(folder) as entries:
            for entry in entries:
                (subfolders if _is_folder(entry) else files).append(entry.name)
    except OSError as error:
        raise InputError(f"{folder}: cannot be opened as a folder ({error.strerror})") from error
    return files, [name for name in subfolders if name[0] != "."]


def list_tree(folder: Path) -> dict[Path, list[str]] | None:
    """Return the names of the files in a folder and in each subfolder, by folder.

    Returns None if there are more than MOST_SUBFOLDERS. A link is followed, unless it leads to a
    folder that is listed already or to one above.
    """
    files, subfolders = list_folder(folder)
    found, waiting = {folder: files}, [folder / name for name in sorted(subfolders)]
    real = folder.resolve()
    for path in waiting:  # which grows on the way
        if len(waiting) > MOST_SUBFOLDERS:
            return None
        with suppress(OSError, InputError):
            if path.is_symlink():
                target = path.resolve()
                if target.is_relative_to(real) or real.is_relative_to(target):
                    continue
                if any(above.resolve().is_relative_to(target) for above in path.parents):
                    continue
            found[path], subfolders = list_folder(path)
            waiting += [path / name for name in sorted(subfolders)]
    return dict(sorted(found.items(), key=lambda item: list(map(_natural_order, item[0].parts))))


def relative_name(path: Path, folder: Path) -> str:
    """Return the name of `path` in `folder`, such as `day1/a.jpg`, with forward slashes."""
    return "/".join(path.parts[len(folder.parts) :])


def absolute(path: Path) -> Path:
    """Return `path` in full, but follow no link: work belongs beside a link, not its target."""
    return Path(os.path.abspath(path))  # noqa: PTH100


def file_status(path: Path) -> os.stat_result | None:
    try:
        return path.stat()
    except OSError:
        return None


def modified_time(path: Path) -> int:
    """Return when a file was last modified, in nanoseconds, or 0 if there is no such file."""
    return status.st_mtime_ns if (status := file_status(path)) else 0


def file_identity(path: Path) -> tuple[int, int] | str | None:
    """Return a value that all names of one file or folder share, or None if it does not exist.

    WebDAV and SSHFS drives on Windows give every file the inode 0, so there it is the real path.
    """
    if (status := file_status(path)) is None:
        return None
    return (status.st_dev, status.st_ino) if status.st_ino else os.path.normcase(path.resolve())


def _is_folder(entry: os.DirEntry[str]) -> bool:
    try:
        return entry.is_dir()
    except OSError:  # a link that leads nowhere
        return False


def _natural_order(name: str) -> list[str | int]:
    parts = _NUMBERS.split(name.casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]
