"""One image's saved file: finding it, and writing it without destroying anyone's work."""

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
from ..io.images.reader import read_header, read_image
from ..io.listing import file_identity, modified_time
from .classes import Classes
from .places import (
    data_folder,
    is_read_only,
    make_stand_in,
    newest_first,
    saved_name,
    spare_name,
)
from .saved import Encoded, Saved, decode, encode
from .strays import Strays, file_digest, files_with_digest
from .work import Work


class ConflictError(InputError):
    """Another window or command has saved this image's work since we read it."""


class Store:
    """One image's saved work, which is read at once unless `load` is false.

    A saved file that cannot be used raises nothing, and sets `problem`. Only one thread may save.

    Attributes
    ----------
    image : the image's file, which is followed if it is renamed.
    work : the saved work, or None.
    problem : why a saved file was not used, or "". That file is never overwritten.
    path : where the work is saved.
    """

    def __init__(
        self,
        image: Path,
        classes: Classes | None = None,
        strays: Strays | None = None,
        *,
        load: bool = True,
    ) -> None:
        self.image, self.classes = image, classes
        self.path = self._beside
        self.work: Work | None = None
        self.problem = ""
        self._pasted: Picture | None = None
        self._seen: dict[Path, bytes] = {}  # each saved file as we last read or wrote it
        self._protected: set[Path] = set()  # files that we must not, or cannot, write
        self._copy: Path | None = None  # where our work goes while another's is in its place
        self._written = False
        self._encoded: Encoded = {}
        self._stray: Path | None = None  # where the work was found, if its image is no more
        self._outdated: dict[int, str] = {}  # the checksums of pages whose pixels have changed
        self._digest = self._earlier_digest = (
            file_digest(image) if load and os.path.lexists(image) else ""
        )
        self._folder_identity = file_identity(image.parent)
        if self._digest:
            self._load(Strays(image.parent) if strays is None else strays)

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

    def changed_pages(self, work: Work) -> list[int]:
        """Those whose work was made on other pixels than the file has now."""
        pages = work.pages
        return [n for n, old in self._outdated.items() if n in pages and pages[n].checksum == old]

    def checksum(self, page: int) -> str:
        """Of the pixels that the file has now."""
        return read_image(self.image, page, raw=True).checksum

    def is_as_left_by(self, other: "Store") -> bool:
        """Whether the image and its saved file are just as `other` last knew them."""
        same_file = self._seen.get(self.path) == other._seen.get(self.path)
        return same_file and self._digest == other._digest

    def save(
        self, work: Work, *, take_over: bool = False, durable: bool = True, verify: bool = False
    ) -> None:
        """Raises InputError if the write fails, and the last good file stays.

        After a ConflictError `work` is in a copy. With `take_over`, the other work goes there.
        Unless it is `durable`, the save does not wait for the disk. With `verify`, work that
        would not open again is refused.
        """
        unneeded = work.is_untouched if self.work is None else work == self.work
        if unneeded and not take_over:
            return
        self._write_pasted()
        self._follow_image()
        data = encode(self._labelled(work), self._encoded)
        if verify:
            try:
                decode(data)
            except InputError as error:
                cause = error.__cause__
                raise InputError(f"{self.path}: this work cannot be saved ({cause})") from error
        try:
            self._write(data, take_over, durable)
        except InputError as error:
            if self.in_data_folder or not is_read_only(error, self.image.parent):
                raise
            self._protected.add(self.path)
            self._write(data, take_over, durable)
        self.work = work
        if self._stray and _read(self._stray) == self._seen[self._stray]:
            with suppress(OSError):
                self._stray.unlink()
        self._stray = None

    def keep_copy(self) -> Path:
        """Copy the saved file, before other work takes its place."""
        copy = self.path.with_name(spare_name(self.image.name, "kept"))
        write_bytes(copy, self._seen.get(self._stray or self.path, b""), durable=True)
        return copy

    @property
    def _beside(self) -> Path:
        return self.image.with_name(saved_name(self.image.name))

    def _load(self, strays: Strays) -> None:
        own = newest_first(self._beside, strays.stand_in / self._beside.name)
        found = [(path, saved) for path in own if (saved := self._open(path))]
        if found:
            self.path = found[0][0]
            self._take(*found[0])
            if found[0][0] == own[0] and self.work:
                self.problem = ""  # an older file that is damaged does not matter
        misplaced = self._outdated if own else strays
        stray = strays.find(self.image, by_pixels=not own) if misplaced else None
        if stray and stray not in own and (saved := self._open(stray)):
            self._protected -= {path for path, _ in found}
            self.problem, self._stray = "", stray if stray in strays.orphans else None
            self._take(stray, saved)

    def _open(self, path: Path) -> Saved | None:
        try:
            self._seen[path] = data = _read(path) or b""
            return decode(data)
        except InputError as error:
            self._protected.add(path)
            self.problem = self.problem or f"{path}: {error}"
            return None

    def _take(self, path: Path, saved: Saved) -> None:
        """Use `saved` unless it is for pages that the image does not have."""
        same_file, pages = saved.digest == self._digest, saved.work.pages
        self._outdated, self._earlier_digest, self.work = {}, saved.digest, None
        for index in list(pages)[:1] if same_file else pages:
            page, shape, checksum = pages[index], None, None
            with suppress(InputError):
                shape = read_header(self.image, index).shape
                checksum = page.checksum if same_file else self.checksum(index)
            if checksum != page.checksum:
                self._outdated[index] = page.checksum
            if shape != page.shape:
                cause = f"{path}: the saved work is damaged" if same_file else self.change_notice
                size = f"{page.shape[1]} × {page.shape[0]} pixels"
                self.problem = f"{cause}; the saved work is for {size} on page {index + 1}"
                self._protected.add(path)
                return
        self.work = saved.work
        if self.classes is not None:
            ids = self.classes.translate(saved, self.image, modified_time(path))
            self.work = _with_classes(saved.work, ids)

    def _labelled(self, work: Work) -> Saved:
        # The digest vouches for the pixels, so it stays as it was until the change is accepted.
        digest = self._earlier_digest if self.changed_pages(work) else self._digest
        if self.classes is None:
            return Saved(work, digest)
        self.classes.keep_adopted()
        objects = (*work.objects, *(work.before_removal.objects if work.before_removal else ()))
        entries = {class_id: self.classes[class_id] for class_id in {o.class_id for o in objects}}
        merged = _with_classes(work, {class_id: entry.id for class_id, entry in entries.items()})
        return Saved(merged, digest, self.classes.key, {c.id: c.name for c in entries.values()})

    def _write_pasted(self) -> None:
        if self._pasted:
            make_folder(self.image.parent)
            write_bytes(self.image, picture_file(self.image, self._pasted.pixels), durable=True)
            self._digest, self._pasted = file_digest(self.image), None

    def _follow_image(self) -> None:
        """If the image or its folder has been renamed since it was opened, save under that name."""
        if os.path.lexists(self.image):
            return
        folder, old = self._renamed_folder() or self.image.parent, self.path
        known = self._seen.get(old)
        for image in files_with_digest(folder, self._digest):
            path = image.with_name(saved_name(image.name))
            if _read(path) in (None, known):  # or else it is a twin, with work of its own
                self.image, self.path = image, path
                left = folder / old.name
                self._stray = self._stray or (left if left != path and known else None)
                self._seen |= dict.fromkeys((path, left), known or b"")
                return

    def _renamed_folder(self) -> Path | None:
        folder, known = self.image.parent, self._folder_identity
        with suppress(OSError):
            for other in () if known is None or folder.exists() else folder.parent.iterdir():
                if file_identity(other) == known:
                    return other
        return None

    def _write(self, data: bytes, take_over: bool, durable: bool) -> None:
        if self.path in self._protected:
            self.path = self._other_place()

        def require_unchanged() -> None:
            found = _read(self.path)
            if found in (None, data, self._seen.get(self.path)):
                if found and self._is_another_images(found):
                    aside = self.path.with_name(spare_name(self.image.name, "renamed"))
                    write_bytes(aside, found, durable=True)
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

        with atomic_write(self.path, durable=durable, last_check=require_unchanged) as file:
            file.write(data)
        self._seen[self.path], self._written = data, True

    def _is_another_images(self, found: bytes) -> bool:
        """Whether `found` is the only work of another image, which had our image's name before."""
        if self._written or self._digest.encode() in found:
            return False
        digest = decode(found).digest
        return any(
            digest.encode() not in (_read(owner.with_name(saved_name(owner.name))) or b"")
            for owner in files_with_digest(self.image.parent, digest)
        )

    def _other_place(self) -> Path:
        if self._beside not in self._protected:
            return self._beside
        path = make_stand_in(self.image.parent) / self._beside.name
        if path in self._protected:  # our own folder, so the unusable file can step aside
            aside = path.with_name(spare_name(self.image.name, "kept"))
            write_bytes(aside, self._seen.get(path, b""), durable=True)
            with suppress(OSError):
                path.unlink()
            self._protected.discard(path)
        return path

    def _conflict_copy(self) -> Path:
        self._copy = self._copy or self.path.with_name(spare_name(self.image.name, "conflict"))
        return self._copy


def _with_classes(work: Work, ids: dict[int, int]) -> Work:
    if all(old == new for old, new in ids.items()):
        return work
    objects = tuple(replace(item, class_id=ids[item.class_id]) for item in work.objects)
    earlier = work.before_removal and _with_classes(work.before_removal, ids)
    return replace(work, objects=objects, before_removal=earlier)


def _read(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return None
    except OSError as error:
        raise InputError(f"the saved work cannot be read ({error.strerror})") from error
