"""The file that holds a folder's classes, and the changes that can be made to its contents."""

import json
import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec.structs import replace

from ..document.suggestions import RegionOptions
from ..document.work import Positive
from ..errors import InputError
from ..image.palette import object_colour
from ..image.pixel_size import PixelSize
from ..io.atomic import write_bytes
from ..io.listing import relative_name
from ..masks.stroke import Id
from .places import newest_copy, write_for

FILE_NAME = "scribblecut-classes.json"
VERSION = 4
DEFAULT_NAME = "object"
_Level = Annotated[int, msgspec.Meta(ge=0, le=255)]


class ObjectClass(msgspec.Struct, frozen=True, omit_defaults=True):
    """One class of objects. Its id is given once, and never changes."""

    id: Id
    name: str
    colour: tuple[_Level, _Level, _Level]
    former_names: tuple[str, ...] = ()  # which work saved before a renaming still holds
    coco_id: int | None = None  # the category id that it was imported with
    supercategory: str = ""
    merged_into: Id | None = None

    @property
    def is_default(self) -> bool:
        """Whether it is the class that every folder starts with, under its first name."""
        return (self.id, self.name, self.coco_id) == (1, DEFAULT_NAME, None)

    def once_called_as(self, heir: "ObjectClass") -> "ObjectClass":
        """Return the class with the names of an `heir` that it leaves among its former ones.

        Work that was saved while it was merged holds its id under the name of that heir.
        """
        names = dict.fromkeys((*self.former_names, heir.name, *heir.former_names))
        return replace(self, former_names=tuple(names))


class ClassList(msgspec.Struct, frozen=True):
    """The contents of the file: a folder's classes, and its other folder-wide settings."""

    version: Annotated[int, msgspec.Meta(ge=1, le=VERSION)]
    key: str  # tells it from other folders' lists, and is empty until it is first written
    classes: tuple[ObjectClass, ...]  # in the user's order
    scale: PixelSize | None = None  # overrules the sizes that files state
    removed: tuple[ObjectClass, ...] = ()  # deleted or merged, but saved work may still name them
    subfolders: tuple[str, ...] = ()  # whose images use this list, also when opened alone
    mask_folders: tuple[str, ...] = ()  # subfolders from which masks were imported
    default_scale: PixelSize | None = None  # for the files that state no size
    included: tuple[str, ...] = ()  # groups, such as "seg/", that look like masks but are images
    regions: RegionOptions | None = None  # until they are set, each image keeps its own
    # These overrule the files' own only together with a `scale`.
    slice_spacing: Positive | None = None  # in the unit of `scale` or `default_scale`
    frame_interval: Positive | None = None  # seconds

    def plus(self, *entries: ObjectClass) -> "ClassList":
        """Return the list with each entry in the place of the class of its id, or else last."""
        classes = {entry.id: entry for entry in (*self.classes, *entries)}
        removed = tuple(entry for entry in self.removed if entry.id not in classes)
        return replace(self, classes=tuple(classes.values()), removed=removed)

    def without(self, old: ObjectClass, heir: ObjectClass | None = None) -> "ClassList":
        """Return the list with `old` deleted, or merged into `heir` with all that it took in."""
        others = tuple(entry for entry in self.classes if entry.id != old.id)
        if not others:
            raise InputError("a folder needs at least one class")
        if heir and heir not in others:
            raise InputError(f"{old.name!r} can only be merged into another class of the list")
        removed = [entry for entry in self.removed if entry.id != old.id] + [old]
        for n, entry in enumerate(removed):
            if heir and old.id in (entry.id, entry.merged_into):
                moved = entry if entry.id == old.id else entry.once_called_as(old)
                removed[n] = replace(moved, merged_into=heir.id)
        return replace(self, classes=others, removed=tuple(removed))

    def restored(self, class_id: int, before: "ClassList") -> "ClassList":
        """Undo the deletion or the merging of a class, given the list as it was `before` that."""
        entry = next(entry for entry in self.removed if entry.id == class_id)
        heir = next((other for other in self.classes if other.id == entry.merged_into), None)
        entry = replace(entry.once_called_as(heir) if heir else entry, merged_into=None)
        if any(other.name == entry.name for other in self.classes):
            raise InputError(f"there is already a class called {entry.name!r}")
        heirs = {other.id: other.merged_into for other in before.removed}
        removed = tuple(
            replace(other, merged_into=heirs.get(other.id, other.merged_into))
            for other in self.removed
        )
        return replace(self, removed=removed).plus(entry).ordered([c.id for c in before.classes])

    def present_name(self, class_id: int, saved_name: str) -> str:
        """Return what a class of saved work is called now, after any renaming or merging."""
        entries = {entry.id: entry for entry in (*self.classes, *self.removed)}
        entry = entries.get(class_id)
        if not (entry and saved_name in (entry.name, *entry.former_names)):
            return saved_name
        return entries.get(entry.merged_into or class_id, entry).name

    def ordered(self, ids: Sequence[int]) -> "ClassList":
        """Return the list with these classes first, in this order."""
        places = {class_id: place for place, class_id in enumerate(ids)}
        classes = sorted(self.classes, key=lambda entry: places.get(entry.id, len(ids)))
        return replace(self, classes=tuple(classes))


FIRST_LIST = ClassList(VERSION, "", (ObjectClass(1, DEFAULT_NAME, object_colour(1)),))


def list_path(folder: Path) -> Path | None:
    """Return the path of the folder's own list, if it has one."""
    return newest_copy(folder, FILE_NAME)


def serving_folder(folder: Path) -> Path:
    """Return the folder whose list serves an absolute `folder`: itself, or one above it."""
    for above in () if list_path(folder) else folder.parents:
        with suppress(InputError):
            served = read_list(path).subfolders if (path := list_path(above)) else ()
            if any(f"{name}/".startswith(f"{relative_name(folder, above)}/") for name in served):
                return above
    return folder


def read_list(path: Path) -> ClassList:
    """Read a list of any version. Raises InputError if it is damaged."""
    try:
        return msgspec.convert(json.loads(path.read_text("utf-8-sig")), ClassList)
    except (OSError, ValueError, msgspec.DecodeError, RecursionError) as error:
        raise InputError(f"{path}: the class list cannot be read ({error})") from error


def write_list(folder: Path, contents: ClassList) -> None:
    """Write the folder's list, and a hidden copy of it into each subfolder that it serves."""
    # Unlike msgspec, json can write the name of a subfolder that is not UTF-8, as escapes.
    fields = msgspec.to_builtins(replace(contents, version=VERSION))
    data = f"{json.dumps(fields, indent=2, ensure_ascii=False)}\n".encode(errors="backslashreplace")
    write_for(folder, FILE_NAME, data)
    for name in map(Path, contents.subfolders):
        if (copy := _copy_path(folder / name, contents.key)) and not (
            name.anchor or ".." in name.parts
        ):
            with suppress(OSError, InputError):  # the subfolder may be gone, or read-only
                _mirror(list_path(folder) or folder / FILE_NAME, copy, data)


def carried_list(subfolder: Path, key: str) -> ClassList | None:
    """Return the hidden copy of the list with that key, which a moved subfolder took along."""
    with suppress(InputError):
        if path := _copy_path(subfolder, key):
            return read_list(path)
    return None


def _copy_path(subfolder: Path, key: str) -> Path | None:
    return subfolder / f".scribblecut-classes-{key}.json" if key.isalnum() else None


def _mirror(original: Path, copy: Path, data: bytes) -> None:
    """Make a hard link, which also follows edits by hand, or on a drive without links a copy."""
    copy.unlink(missing_ok=True)
    try:
        os.link(original, copy)
    except OSError:
        write_bytes(copy, data)
