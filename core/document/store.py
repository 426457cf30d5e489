"""One image's saved file: finding it, and writing it without destroying anyone's work."""

import hashlib
import os
import secrets
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ..errors import InputError
from ..image.picture import Picture
from ..io.atomic import atomic_write, make_folder, write_bytes
from ..io.images.encoding import picture_file
from ..io.images.reader import open_image_file
from .classes import Classes
from .places import (
    SUFFIX,
    data_folder,
    is_read_only,
    make_stand_in,
    newest_first,
    orphaned_stand_ins,
    stand_in,
)
from .saved import Saved, decode, encode
from .work import Work

_BLOCK, _BLOCKS = 2**18, 512  # a file over 128 MB is sampled, so that a huge stack opens at once


class ConflictError(InputError):
    """Another window or command has saved this image's work since we read it."""


class Store:
    """Reads the saved work when made, and never raises for what it finds.

    Attributes
    ----------
    work : the saved work, or None.
    problem : why a saved file was not used, or "". That file is never overwritten.
    changed : whether the image file differs from the one that `work` was made on.
    path : where the work is saved.
    """

    def __init__(self, image: Path, classes: Classes | None = None) -> None:
        self.image, self.classes = image, classes
        self.path = self._beside = image.with_name(image.name + SUFFIX)
        self.work: Work | None = None
        self.problem, self.changed = "", False
        self._pasted: Picture | None = None
        self._seen: dict[Path, bytes] = {}
        self._protected: set[Path] = set()
        self._copy: Path | None = None
        self._digest = _digest(image) if os.path.lexists(image) else ""
        self._load()

    @classmethod
    def for_pasted(cls, picture: Picture) -> "Store":
        """The first save also writes the picture, as `image`, to the user's data folder."""
        name = f"{time.strftime('%Y-%m-%d %H.%M.%S')} {secrets.token_hex(2)}.png"
        store = cls(data_folder() / "pasted" / name)
        store._pasted = picture
        return store

    @property
    def in_data_folder(self) -> bool:
        return self.path.is_relative_to(data_folder())

    @property
    def change_notice(self) -> str:
        return f"{self.image}: the image has changed since its work was saved"

    def work_for(self, shape: tuple[int, int]) -> Work:
        """The saved work if it fits an image of `shape`, or else a blank one."""
        if self.work and self.work.shape != shape:
            height, width = self.work.shape
            cause = self.change_notice if self.changed else f"{self.image}: the pages differ"
            self.problem = f"{cause}; the saved work is for {width} × {height} pixels"
            self._protected.add(self.path)
            self.work = None
        return self.work or Work(shape)

    def save(self, work: Work, *, take_over: bool = False) -> None:
        """Raises InputError if the write fails, and the last good file stays.

        After a ConflictError `work` is in a copy. With `take_over`, the other work goes there,
        and work that needs no saving is saved all the same, which accepts a changed image.
        """
        unneeded = _is_untouched(work) if self.work is None else work == self.work
        if unneeded and not take_over:
            return
        self._write_pasted()
        data = encode(self._labelled(work))
        try:
            self._write(data, take_over)
        except InputError as error:
            if self.in_data_folder or not is_read_only(error):
                raise
            self._protected.add(self.path)
            self._write(data, take_over)
        self.work, self.changed = work, False

    def keep_copy(self) -> Path:
        """Copy the saved file, before other work takes its place."""
        copy = self._spare_name(self.path, "kept")
        write_bytes(copy, self._seen.get(self.path, b""), durable=True)
        return copy

    def _load(self) -> None:
        places = newest_first(self._beside, stand_in(self.image.parent) / self._beside.name)
        moved = [] if places else [place / self._beside.name for place in orphaned_stand_ins()]
        for path in places or newest_first(*moved):
            try:
                self._seen[path] = data = _read(path) or b""
                saved = decode(data)
            except InputError as error:
                self._protected.add(path)
                self.problem = self.problem or ("" if self.work or moved else f"{path}: {error}")
                continue
            if self.work is None and (places or saved.digest == self._digest):
                self.work, self.changed = self._translated(saved), saved.digest != self._digest
                self.path = path if places else self._beside

    def _translated(self, saved: Saved) -> Work:
        if self.classes is None:
            return saved.work
        ids = self.classes.translate(saved.class_list, saved.class_names)
        objects = (replace(item, class_id=ids[item.class_id]) for item in saved.work.objects)
        return replace(saved.work, objects=tuple(objects))

    def _labelled(self, work: Work) -> Saved:
        if self.classes is None:
            return Saved(work, self._digest)
        self.classes.keep_adopted()
        names = {item.class_id: self.classes[item.class_id].name for item in work.objects}
        return Saved(work, self._digest, self.classes.key, names)

    def _write_pasted(self) -> None:
        if self._pasted:
            make_folder(self.image.parent)
            write_bytes(self.image, picture_file(self.image, self._pasted.pixels), durable=True)
            self._digest, self._pasted = _digest(self.image), None

    def _write(self, data: bytes, take_over: bool) -> None:
        if self.path in self._protected:
            self.path = self._other_place()

        def require_unchanged() -> None:
            found = _read(self.path)
            if found in (None, data, self._seen.get(self.path)):
                return
            with suppress(InputError):
                if take_over and found and decode(found):
                    write_bytes(self._conflict_copy(), found, durable=True)
                    self._copy = None
                    return
            write_bytes(self._conflict_copy(), data, durable=True)
            raise ConflictError(
                f"{self.path} was changed by another window or program; "
                f"the work from this one is in {self._copy}"
            )

        with atomic_write(self.path, durable=True, last_check=require_unchanged) as file:
            file.write(data)
        self._seen[self.path] = data

    def _other_place(self) -> Path:
        if self._beside not in self._protected:
            return self._beside
        path = make_stand_in(self.image.parent) / self._beside.name
        if path in self._protected:  # our own folder, so the unusable file can step aside
            write_bytes(self._spare_name(path, "kept"), self._seen.get(path, b""), durable=True)
            self._protected.discard(path)
        return path

    def _conflict_copy(self) -> Path:
        self._copy = self._copy or self._spare_name(self.path, "conflict")
        return self._copy

    def _spare_name(self, path: Path, reason: str) -> Path:
        return path.with_name(f"{self.image.name}.{reason}-{secrets.token_hex(3)}{SUFFIX}")


def _is_untouched(work: Work) -> bool:
    """Turning pages, choosing channels and trying sliders on a bare image is only viewing."""
    return work.is_blank and not work.done and work.scale is None


def _read(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return None
    except OSError as error:
        raise InputError(f"the saved work cannot be read ({error.strerror})") from error


def _digest(image: Path) -> str:
    digest = hashlib.sha256()
    with open_image_file(image) as file:
        size = file.seek(0, os.SEEK_END)
        for offset in range(0, size, max(_BLOCK, -(-size // _BLOCKS))):
            file.seek(offset)
            digest.update(file.read(_BLOCK))
    return f"{size}:{digest.hexdigest()}"
