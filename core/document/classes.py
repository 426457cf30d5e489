"""A folder's classes, and its pixel size. An id is given once and never changes or returns."""

import secrets
import threading
from pathlib import Path
from typing import Annotated

import msgspec

from ..errors import InputError
from ..image.palette import Colour, object_colour
from ..image.pixel_size import PixelSize
from ..io.atomic import write_bytes
from .places import is_read_only, make_stand_in, newest_first, stand_in
from .saved import Saved
from .schema import Id
from .strays import Strays

FILE_NAME = "scribblecut-classes.json"
VERSION = 2
_Level = Annotated[int, msgspec.Meta(ge=0, le=255)]


class ObjectClass(msgspec.Struct, frozen=True):
    id: Id
    name: str
    colour: tuple[_Level, _Level, _Level]
    former_names: tuple[str, ...] = ()  # which work saved before a renaming still holds


class _File(msgspec.Struct):
    version: Annotated[int, msgspec.Meta(ge=1, le=VERSION)]
    key: str
    classes: list[ObjectClass]
    scale: PixelSize | None = None


class Classes:
    """Every change is written at once, on top of what other windows have written.

    `key` tells this list from other folders' lists, and is empty until the list is first written.
    While the file is damaged, `problem` says so and changes raise InputError.
    """

    def __init__(self, folder: Path) -> None:
        self._folder, self._lock = folder, threading.RLock()
        self._written = {1: ObjectClass(1, "object", object_colour(1))}
        self._adopted: dict[int, ObjectClass] = {}
        self.key = self.problem = ""
        self.scale: PixelSize | None = None  # for the images that have none of the user's own
        self._modified, self._is_borrowed = 0, False
        self._read()
        if not self.key and (place := Strays(folder).earlier_stand_in()):
            self._read_file(place / FILE_NAME)
            self._is_borrowed = bool(self.key)

    @property
    def all(self) -> list[ObjectClass]:
        known = self._adopted | self._written
        return [known[class_id] for class_id in sorted(known)]

    def __getitem__(self, class_id: int) -> ObjectClass:
        known = self._written.get(class_id) or self._adopted.get(class_id)
        return known or ObjectClass(class_id, f"class {class_id}", object_colour(class_id))

    def refresh(self) -> None:
        """Take in what other windows have written."""
        with self._lock:
            self._read()

    def add(self, name: str, colour: Colour | None = None) -> ObjectClass:
        """The class of that name, which is made if there is none."""
        with self._lock:
            self._read()
            entry = self._named(name) or self._new(name, 0, colour)
            self._write(entry)
            return entry

    def change(self, class_id: int, name: str | None = None, colour: Colour | None = None) -> None:
        with self._lock:
            self._read()
            old = self[class_id]
            name = old.name if name is None else _checked(name)
            if (self._named(name) or old).id != class_id:
                raise InputError(f"there is already a class called {name!r}")
            former = tuple(dict.fromkeys(n for n in (*old.former_names, old.name) if n != name))
            self._write(ObjectClass(class_id, name, colour or old.colour, former))

    def set_scale(self, scale: PixelSize | None) -> None:
        with self._lock:
            self._read()
            old, self.scale = self.scale, scale
            try:
                self._write()
            except InputError:
                self.scale = old
                raise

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
                entry = self._written.get(class_id) if saved.class_list in ("", self.key) else None
                # Version 1 kept no former names, so any renaming since the save is possible.
                unknown = saved.version == 1 and modified <= self._modified
                if entry and (unknown or name in ("", entry.name, *entry.former_names)):
                    ids[class_id] = class_id
                    continue
                name = name.strip() or self[class_id].name
                entry = self._named(name) or self._new(name, class_id, None)
                self._adopted = self._adopted | {entry.id: entry}
                ids[class_id] = entry.id
            return ids

    def keep_adopted(self) -> None:
        with self._lock:
            if self._adopted.keys() - self._written.keys() or self._is_borrowed:
                self._read()
                if not self.problem:
                    self._write()

    def _named(self, name: str) -> ObjectClass | None:
        return next((entry for entry in self.all if entry.name == name.strip()), None)

    def _new(self, name: str, wanted_id: int, colour: Colour | None) -> ObjectClass:
        taken = [entry.id for entry in self.all]
        class_id = wanted_id if wanted_id and wanted_id not in taken else max(taken, default=0) + 1
        return ObjectClass(class_id, _checked(name), colour or object_colour(class_id))

    def _read(self) -> None:
        self._read_file(self._folder / FILE_NAME, stand_in(self._folder) / FILE_NAME)

    def _read_file(self, *candidates: Path) -> None:
        for path in newest_first(*candidates)[:1]:
            try:
                file = msgspec.json.decode(path.read_text("utf-8-sig"), type=_File)
                self._modified = path.stat().st_mtime_ns
            except (OSError, ValueError, msgspec.DecodeError) as error:
                self.problem = f"{path}: the class list cannot be read ({error})"
                self.key = self.key or "unread"  # so that work saved now is later matched by name
                return
            self.key, self.scale = file.key, file.scale
            self._written = {entry.id: entry for entry in file.classes}
        self.problem = ""

    def _write(self, *changed: ObjectClass) -> None:
        if self.problem:
            raise InputError(self.problem)
        classes = {entry.id: entry for entry in (*self.all, *changed)}
        file = _File(VERSION, self.key or secrets.token_hex(8), list(classes.values()), self.scale)
        data = msgspec.json.format(msgspec.json.encode(file)) + b"\n"
        try:
            write_bytes(self._folder / FILE_NAME, data, durable=True)
        except InputError as error:
            if not is_read_only(error, self._folder):
                raise
            write_bytes(make_stand_in(self._folder) / FILE_NAME, data, durable=True)
        self.key, self._written, self._is_borrowed = file.key, classes, False


def _checked(name: str) -> str:
    if not name.strip():
        raise InputError("a class needs a name")
    return name.strip()
