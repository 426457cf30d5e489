"""Keeping outputs off the user's own files, and off images that have saved work."""

import os
from collections.abc import Mapping
from pathlib import Path

from ..document.work import Status
from ..errors import InputError
from ..io.datasets.record import ExportSource, checksum
from .folder import Folder


class WorkFinder:
    """Tells whether files have saved work, and lists each of their folders only once."""

    def __init__(self) -> None:
        self._folders: dict[Path, Folder] = {}

    def has_work(self, image: Path) -> bool:
        if image.parent not in self._folders:
            self._folders[image.parent] = Folder(image.parent, subfolders=False)
        return self._folders[image.parent].status(image) != Status.NEW


def refuse_replacing_work(target: Path) -> None:
    """Raise if `target` is, or links to, an image with saved work."""
    exists = os.path.isfile(target)  # noqa: PTH113 - never raises
    if exists and any(map(WorkFinder().has_work, (target, target.resolve()))):
        raise InputError(f"{target}: this image has saved work; choose another name for the output")


def with_record(
    typed: Path, files: Mapping[Path, bytes], image: Path
) -> tuple[dict[Path, bytes], list[Path]]:
    """Guard the files of `image` whose names were made from the one that the user `typed`.

    Returns the arguments for `write_together`: the files with a hidden record of them, and the
    files that the same command wrote earlier. Raises InputError if any other file is in the way.
    """
    if typed in files:
        return dict(files), []
    out, origin = (
        typed.parent,
        ExportSource(f"objects as {typed.name}", image.parent, [image], image),
    )
    checksums = {path.name: checksum(data) for path, data in files.items()}
    leaving = origin.superseded(out, checksums, WorkFinder().has_work)
    name, record = origin.record(out, checksums)
    return {out / name: record, **files}, leaving
