"""A folder's classes. An id is given once and never changes or returns."""

import secrets
import threading
from pathlib import Path
from typing import Annotated

import msgspec

from ..errors import InputError
from ..image.palette import Colour, object_colour
from ..io.atomic import write_bytes
from .places import is_read_only, make_stand_in, newest_first, stand_in
from .schema import VERSION, Id

FILE_NAME = "scribblecut-classes.json"
_Level = Annotated[int, msgspec.Meta(ge=0, le=255)]


class ObjectClass(msgspec.Struct, frozen=True):
    id: Id
    name: str
    colour: tuple[_Level, _Level, _Level]


class _File(msgspec.Struct):
    version: Annotated[int, msgspec.Meta(ge=1, le=VERSION)]
    key: str
    classes: list[ObjectClass]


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
        self._read()

    @property
    def all(self) -> list[ObjectClass]:
        known = self._adopted | self._written
        return [known[class_id] for class_id in sorted(known)]

    def __getitem__(self, class_id: int) -> ObjectClass:
        known = self._written.get(class_id) or self._adopted.get(class_id)
        return known or ObjectClass(class_id, f"class {class_id}", object_colour(class_id))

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
            self._write(ObjectClass(class_id, name, colour or old.colour))

    def translate(self, key: str, names: dict[int, str]) -> dict[int, int]:
        """Our id for each class of a saved file, which may have come from another folder.

        A class that is new here is written only by `keep_adopted`, since viewing writes nothing.
        """
        with self._lock:
            self._read()
            ids = {}
            for class_id, name in sorted(names.items()):
                if key in ("", self.key) and class_id in self._written:
                    ids[class_id] = class_id
                    continue
                name = name.strip() or self[class_id].name
                entry = self._named(name) or self._new(name, class_id, None)
                self._adopted = self._adopted | {entry.id: entry}
                ids[class_id] = entry.id
            return ids

    def keep_adopted(self) -> None:
        with self._lock:
            if self._adopted.keys() - self._written.keys():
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
        for path in newest_first(self._folder / FILE_NAME, stand_in(self._folder) / FILE_NAME)[:1]:
            try:
                file = msgspec.json.decode(path.read_text("utf-8-sig"), type=_File)
            except (OSError, ValueError, msgspec.DecodeError) as error:
                self.problem = f"{path}: the class list cannot be read ({error})"
                self.key = self.key or "unread"  # so that work saved now is later matched by name
                return
            self.key, self._written = file.key, {entry.id: entry for entry in file.classes}
        self.problem = ""

    def _write(self, *changed: ObjectClass) -> None:
        if self.problem:
            raise InputError(self.problem)
        classes = {entry.id: entry for entry in (*self.all, *changed)}
        file = _File(VERSION, self.key or secrets.token_hex(8), list(classes.values()))
        data = msgspec.json.format(msgspec.json.encode(file)) + b"\n"
        try:
            write_bytes(self._folder / FILE_NAME, data, durable=True)
        except InputError as error:
            if not is_read_only(error):
                raise
            write_bytes(make_stand_in(self._folder) / FILE_NAME, data, durable=True)
        self.key, self._written = file.key, classes


def _checked(name: str) -> str:
    if not name.strip():
        raise InputError("a class needs a name")
    return name.strip()
