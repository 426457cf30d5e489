"""A folder's classes, and its pixel size. An id is given once and never changes."""

import os
import secrets
import threading
from collections import Counter
from collections.abc import Container, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec.structs import replace

from ..errors import InputError
from ..image.palette import Colour, object_colour
from ..image.pixel_size import PixelSize
from ..io.atomic import write_bytes
from ..io.datasets.annotations import ImportedClass
from ..io.listing import relative_name
from .places import is_read_only, make_stand_in, newest_first, stand_in
from .saved import Saved
from .schema import Id
from .strays import Strays
from .work import Work

FILE_NAME = "scribblecut-classes.json"
VERSION = 3
DEFAULT_NAME = "object"
_Level = Annotated[int, msgspec.Meta(ge=0, le=255)]


class ObjectClass(msgspec.Struct, frozen=True, omit_defaults=True):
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
        return (self.id, self.name, self.coco_id) == (_DEFAULT.id, _DEFAULT.name, None)


_DEFAULT = ObjectClass(1, DEFAULT_NAME, object_colour(1))


class _File(msgspec.Struct, frozen=True):
    version: Annotated[int, msgspec.Meta(ge=1, le=VERSION)]
    key: str
    classes: tuple[ObjectClass, ...]
    scale: PixelSize | None = None
    removed: tuple[ObjectClass, ...] = ()  # deleted or merged, but saved work may still name them
    subfolders: tuple[str, ...] = ()  # whose images use this list, also when opened alone
    mask_folders: tuple[str, ...] = ()  # subfolders from which masks were imported


class Classes:
    """Every change is written at once, on top of what other windows have written.

    No change rewrites saved work, whose classes are translated as it is read.
    `folder` holds the list, and is one above if that one's list serves its subfolders.
    While the file is damaged, `problem` says so and changes raise InputError.
    """

    def __init__(self, folder: Path) -> None:
        self.folder, self._lock = _absolute(folder), threading.RLock()
        self._file = _File(VERSION, "", (_DEFAULT,))
        self._adopted: dict[int, ObjectClass] = {}  # met in saved work, and not yet written
        self.problem = ""
        self._modified, self._is_borrowed = 0, False
        self._served: set[str] = set()
        self._scales: dict[Path, PixelSize | None] = {}
        self._read()
        if not self.key and (above := _list_above(folder)):
            self.folder = above
            self._read()
        if not self.key and (place := Strays(folder).earlier_stand_in()):
            self._read_file(place / FILE_NAME)
            self._is_borrowed = bool(self.key)

    @property
    def key(self) -> str:
        """Tells this list from other folders' lists. It is empty until the list is written."""
        return self._file.key

    @property
    def scale(self) -> PixelSize | None:
        """For the images that have none of the user's own."""
        return self._file.scale

    @property
    def all(self) -> list[ObjectClass]:
        """In the user's order."""
        written = self._file.classes
        ids = {entry.id for entry in written} if self._adopted else ()
        return [*written, *(entry for entry in self._adopted.values() if entry.id not in ids)]

    def __getitem__(self, class_id: int) -> ObjectClass:
        """The class that objects of this id have now, which after a merge has another id."""
        entry = self._entry(class_id)
        entry = self._entry(entry.merged_into) if entry and entry.merged_into else entry
        return entry or ObjectClass(class_id, f"class {class_id}", object_colour(class_id))

    def scale_of(self, image: Path) -> PixelSize | None:
        """A subfolder that was given a pixel size when it was opened alone keeps that."""
        if (parent := _absolute(image.parent)) not in self._scales:
            own = None if parent == self.folder else _file_in(parent)
            self._scales[parent] = own.scale if own else None
        return self._scales[parent] or self.scale

    def serve(self, folders: Iterable[Path]) -> None:
        """From the next write on, these subfolders use this list even when opened alone."""
        self._served |= {relative_name(_absolute(f), self.folder) for f in folders} - {""}

    def mask_folders(self, within: Path) -> list[str]:
        """The subfolders that were imported as masks, by their names from `within`."""
        within, paths = _absolute(within), (self.folder / f for f in self._file.mask_folders)
        return [relative_name(path, within) for path in paths if within in path.parents]

    def add_mask_folders(self, folders: Iterable[Path]) -> None:
        with self._changing():
            names = {relative_name(_absolute(folder), self.folder) for folder in folders}
            names.update(self._file.mask_folders)
            self._file = replace(self._file, mask_folders=tuple(sorted(names)))

    def refresh(self) -> None:
        """Take in what other windows have written."""
        with self._lock:
            self._read()

    def add(self, name: str, colour: Colour | None = None) -> ObjectClass:
        """The class of that name, which is made if there is none."""
        with self._changing():
            return self._named(name) or self._put(self._new(name, 0, colour))

    def add_all(self, classes: Iterable[ImportedClass], used: Container[int] | None = None) -> None:
        """Append those whose names are new. A known one takes a category id if it has none.

        They take the place of the default class, if that is known not to be among the `used` ids.
        """
        with self._changing():
            names = set()
            for name, coco_id, supercategory in dict.fromkeys(classes):
                entry = self._named(name) or self._new(name, 0, None)
                names.add(entry.name)
                if entry.coco_id is None:
                    self._put(replace(entry, coco_id=coco_id, supercategory=supercategory))
            default = self._named(DEFAULT_NAME) if names and DEFAULT_NAME not in names else None
            if default and default.is_default and used is not None and default.id not in used:
                self._remove(default, None)

    def change(self, class_id: int, name: str | None = None, colour: Colour | None = None) -> None:
        with self._changing():
            old = self[class_id]
            name = old.name if name is None else _checked(name)
            if (self._named(name) or old).id != old.id:
                raise InputError(f"there is already a class called {name!r}")
            former = tuple(dict.fromkeys(n for n in (*old.former_names, old.name) if n != name))
            self._put(replace(old, name=name, colour=colour or old.colour, former_names=former))

    def reorder(self, ids: Sequence[int]) -> None:
        """Put these classes first, in this order."""
        with self._changing():
            places = {class_id: place for place, class_id in enumerate(ids)}
            ordered = sorted(self.all, key=lambda entry: places.get(entry.id, len(ids)))
            self._file = replace(self._file, classes=tuple(ordered))

    def remove(self, class_id: int, into: int | None = None) -> None:
        """Merge a class `into` another, or else delete it.

        A deleted class comes back when work is read in which some pixels still have it.
        """
        with self._changing():
            self._remove(self[class_id], None if into is None else self[into])

    def set_scale(self, scale: PixelSize | None) -> None:
        with self._changing():
            self._file = replace(self._file, scale=scale)

    def translate(self, saved: Saved, modified: int) -> dict[int, int]:
        """Our id for each class of a saved file, which may have come from another folder.

        A copy of the folder shares our key, but may have given an id to another class. So an id
        counts only with a name that it has had here. `modified` is the file's time.
        A class that is new here is written only by `keep_adopted`, since viewing writes nothing.
        """
        with self._lock:
            self._read()
            ids = {}
            for class_id, name in sorted(saved.class_names.items()):
                entry = self._entry(class_id) if saved.class_list in ("", self.key) else None
                # Version 1 kept no former names, so any renaming since the save is possible.
                unknown = saved.version == 1 and modified <= self._modified
                if entry and (unknown or name in ("", entry.name, *entry.former_names)):
                    entry = self[class_id]
                else:
                    name = name.strip() or self[class_id].name
                    entry = self._named(name) or self._adopt(self._new(name, class_id, None))
                if entry in self._file.removed:
                    in_use = class_id in class_counts(saved.work)
                    entry = self._named(entry.name) or (
                        self._adopt(entry) if in_use else self.all[0]
                    )
                ids[class_id] = entry.id
            return ids

    def keep_adopted(self) -> None:
        with self._lock:
            unlisted = self.key and not self._served.issubset(self._file.subfolders)
            if self._adopted or self._is_borrowed or unlisted:
                self._read()
                if not self.problem:
                    with self._changing():
                        pass

    def _entry(self, class_id: int) -> ObjectClass | None:
        known = (*self._file.classes, *self._adopted.values(), *self._file.removed)
        return next((entry for entry in known if entry.id == class_id), None)

    def _named(self, name: str) -> ObjectClass | None:
        name = name.strip()
        return next((entry for entry in self.all if entry.name == name), None)

    def _new(self, name: str, wanted_id: int, colour: Colour | None) -> ObjectClass:
        taken = {entry.id for entry in (*self.all, *self._file.removed)}
        class_id = wanted_id if wanted_id and wanted_id not in taken else max(taken, default=0) + 1
        return ObjectClass(class_id, _checked(name), colour or object_colour(class_id))

    def _adopt(self, entry: ObjectClass) -> ObjectClass:
        self._adopted = self._adopted | {entry.id: entry}
        return entry

    def _put(self, entry: ObjectClass) -> ObjectClass:
        """In the place of the class with that id, or else at the end."""
        classes = {old.id: old for old in (*self._file.classes, entry)}
        self._file = replace(self._file, classes=tuple(classes.values()))
        return entry

    def _remove(self, old: ObjectClass, heir: ObjectClass | None) -> None:
        others = tuple(entry for entry in self.all if entry.id != old.id)
        if not others:
            raise InputError("a folder needs at least one class")
        if heir and heir not in others:
            raise InputError(f"{old.name!r} can only be merged into another class of the list")
        removed = [entry for entry in self._file.removed if entry.id != old.id] + [old]
        for n, entry in enumerate(removed):
            if heir and old.id in (entry.id, entry.merged_into):
                removed[n] = replace(entry, merged_into=heir.id)
        self._file = replace(self._file, classes=others, removed=tuple(removed))

    @contextmanager
    def _changing(self) -> Iterator[None]:
        """Read the file, let the block change it, and write it. A failure changes nothing."""
        with self._lock:
            self._read()
            if self.problem:
                raise InputError(self.problem)
            before = self._file, self._adopted
            try:
                self._file, self._adopted = replace(self._file, classes=tuple(self.all)), {}
                yield
                self._write()
            except BaseException:
                self._file, self._adopted = before
                raise

    def _read(self) -> None:
        self._read_file(self.folder / FILE_NAME, stand_in(self.folder) / FILE_NAME)

    def _read_file(self, *candidates: Path) -> None:
        for path in newest_first(*candidates)[:1]:
            try:
                self._file = msgspec.json.decode(path.read_text("utf-8-sig"), type=_File)
                self._modified = path.stat().st_mtime_ns
            except (OSError, ValueError, msgspec.DecodeError) as error:
                self.problem = f"{path}: the class list cannot be read ({error})"
                # With a key, work that is saved now is later matched by name.
                self._file = replace(self._file, key=self.key or "unread")
                return
        self.problem = ""

    def _write(self) -> None:
        file, listed = self._file, {entry.id for entry in self._file.classes}
        removed = tuple(entry for entry in file.removed if entry.id not in listed)
        key, served = file.key or secrets.token_hex(8), sorted(self._served.union(file.subfolders))
        file = replace(file, version=VERSION, key=key, removed=removed, subfolders=tuple(served))
        data = msgspec.json.format(msgspec.json.encode(file)) + b"\n"
        try:
            write_bytes(self.folder / FILE_NAME, data, durable=True)
        except InputError as error:
            if not is_read_only(error, self.folder):
                raise
            write_bytes(make_stand_in(self.folder) / FILE_NAME, data, durable=True)
        self._file, self._is_borrowed = file, False


def class_counts(work: Work) -> Counter[int]:
    """How many objects have each class id, leaving out those that were never drawn."""
    drawn = {label for page in work.pages.values() for label in page.objects}
    return Counter(item.class_id for item in work.objects if item.id in drawn)


def _list_above(folder: Path) -> Path | None:
    """The nearest folder above whose class list serves this one or a subfolder of it."""
    folder = _absolute(folder)
    for above in folder.parents:
        name, file = f"{relative_name(folder, above)}/", _file_in(above)
        if file and any(f"{served}/".startswith(name) for served in file.subfolders):
            return above
    return None


def _file_in(folder: Path) -> _File | None:
    for path in newest_first(folder / FILE_NAME, stand_in(folder) / FILE_NAME):
        with suppress(OSError, ValueError, msgspec.DecodeError):
            return msgspec.json.decode(path.read_text("utf-8-sig"), type=_File)
    return None


def _absolute(path: Path) -> Path:
    return Path(os.path.abspath(path))  # noqa: PTH100 - without "..", but through no link


def _checked(name: str) -> str:
    if not name.strip():
        raise InputError("a class needs a name")
    return name.strip()
