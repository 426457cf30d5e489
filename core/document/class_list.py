"""The file that holds a folder's classes, and the changes that can be made to its contents."""

import json
import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec.structs import replace

from ..errors import InputError
from ..image.palette import object_colour
from ..image.pixel_size import PixelSize
from ..io.atomic import write_bytes
from ..io.listing import relative_name
from .places import newest_copy, write_for
from .schema import Id

FILE_NAME = "scribblecut-classes.json"
VERSION = 3
DEFAULT_NAME = "object"
_Level = Annotated[int, msgspec.Meta(ge=0, le=255)]


class ObjectClass(msgspec.Struct, frozen=True, omit_defaults=True):
    """An id is given once, and never changes."""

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


class ClassList(msgspec.Struct, frozen=True):
    version: Annotated[int, msgspec.Meta(ge=1, le=VERSION)]
    key: str  # tells it from other folders' lists, and is empty until it is first written
    classes: tuple[ObjectClass, ...]  # in the user's order
    scale: PixelSize | None = None  # overrules the sizes that files state
    removed: tuple[ObjectClass, ...] = ()  # deleted or merged, but saved work may still name them
    subfolders: tuple[str, ...] = ()  # whose images use this list, also when opened alone
    mask_folders: tuple[str, ...] = ()  # subfolders from which masks were imported
    default_scale: PixelSize | None = None  # for the files that state no size
    included: tuple[str, ...] = ()  # groups, such as "seg/", that look like masks but are images

    def plus(self, *entries: ObjectClass) -> "ClassList":
        """With each in the place of the class that has its id, or else at the end."""
        classes = {entry.id: entry for entry in (*self.classes, *entries)}
        removed = tuple(entry for entry in self.removed if entry.id not in classes)
        return replace(self, classes=tuple(classes.values()), removed=removed)

    def without(self, old: ObjectClass, heir: ObjectClass | None = None) -> "ClassList":
        """With `old` deleted or, with all that were merged into it, merged into `heir`."""
        others = tuple(entry for entry in self.classes if entry.id != old.id)
        if not others:
            raise InputError("a folder needs at least one class")
        if heir and heir not in others:
            raise InputError(f"{old.name!r} can only be merged into another class of the list")
        removed = [entry for entry in self.removed if entry.id != old.id] + [old]
        for n, entry in enumerate(removed):
            if heir and old.id in (entry.id, entry.merged_into):
                removed[n] = replace(entry, merged_into=heir.id)
        return replace(self, classes=others, removed=tuple(removed))

    def present_name(self, class_id: int, saved_name: str) -> str:
        """What a class of saved work is called now, after any renaming or merging."""
        entries = {entry.id: entry for entry in (*self.classes, *self.removed)}
        entry = entries.get(class_id)
        if not (entry and saved_name in (entry.name, *entry.former_names)):
            return saved_name
        return entries.get(entry.merged_into or class_id, entry).name

    def ordered(self, ids: Sequence[int]) -> "ClassList":
        """With these classes first, in this order."""
        places = {class_id: place for place, class_id in enumerate(ids)}
        classes = sorted(self.classes, key=lambda entry: places.get(entry.id, len(ids)))
        return replace(self, classes=tuple(classes))


FIRST_LIST = ClassList(VERSION, "", (ObjectClass(1, DEFAULT_NAME, object_colour(1)),))


def list_path(folder: Path) -> Path | None:
    """Where the folder's own list is, if it has one."""
    return newest_copy(folder, FILE_NAME)


def serving_folder(folder: Path) -> Path:
    """An absolute `folder`, unless it has no list and one above serves it or its subfolders."""
    for above in () if list_path(folder) else folder.parents:
        with suppress(InputError):
            served = read_list(path).subfolders if (path := list_path(above)) else ()
            if any(f"{name}/".startswith(f"{relative_name(folder, above)}/") for name in served):
                return above
    return folder


def read_list(path: Path) -> ClassList:
    try:
        return msgspec.convert(json.loads(path.read_text("utf-8-sig")), ClassList)
    except (OSError, ValueError, msgspec.DecodeError, RecursionError) as error:
        raise InputError(f"{path}: the class list cannot be read ({error})") from error


def write_list(folder: Path, contents: ClassList) -> None:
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
    """The copy of the list with that key, which a subfolder took along when it left its folder."""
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
