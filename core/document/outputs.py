"""Keeping outputs off images that have saved work, which new pixels would make useless."""

import os
from pathlib import Path

from ..errors import InputError
from .folder import Folder
from .work import Status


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
