"""One image's saved file: finding it, and writing it without destroying anyone's work."""

import os
import secrets
import time
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from ..document import codec
from ..document.codec import Saved, decode, encode
from ..document.work import Work
from ..errors import InputError
from ..image.picture import Picture
from ..io.atomic import atomic_write, make_folder, write_bytes
from ..io.images.encoding import picture_file
from ..io.images.reader import read_header, read_image
from ..io.listing import file_identity, modified_time
from .classes import Classes
from .digest import file_digest
from .places import (
    data_folder,
    is_read_only,
    make_stand_in,
    saved_name,
    spare_name,
)
from .saved_files import SavedFiles


class ConflictError(InputError):
    """Another window or command has saved this image's work since we read it."""


class Store:
    """One image's saved work, which is read at once unless `load` is false.

    A saved file that cannot be used raises nothing, and sets `problem`. Saving changes the store,
    so another thread saves through a `copy.copy` of it.

    Attributes
    ----------
    image
        The image's file, which is followed if it is renamed.
    path
        The file to which the work is saved.
    work
        The saved work, or None if there is none that can be used.
    problem
        Why a saved file was not used, or "". That file is never overwritten.
    notice
        A message that names further work of this image, which was not opened, or "".
    """

    def __init__(
        self,
        image: Path,
        classes: Classes | None = None,
        files: SavedFiles | None = None,
        *,
        load: bool = True,
    ) -> None:
        self.image, self.classes = image, classes or Classes(image.parent)
        self.path = self._beside
        self.work: Work | None = None
        self.problem = self.notice = ""
        self._pasted: Picture | None = None
        self._seen: dict[Path, bytes] = {}  # each saved file as we last read or wrote it
        self._protected: set[Path] = set()  # files that we must not, or cannot, write
        self._copy: Path | None = None  # where our work goes while another's is in its place
        self._owner: Path | None = None  # another image, on which the saved work was made
        self._orphan: Path | None = None  # where the work was found, if under an earlier name
        self._outdated: dict[int, str] = {}  # the checksums of pages whose pixels have changed
        self._digest = self._earlier_digest = (
            file_digest(image) if load and os.path.lexists(image) else ""
        )
        self._folder_identity = file_identity(image.parent)
        if self._digest:
            self._load(files or SavedFiles(image.parent))

    def __copy__(self) -> "Store":
        twin = object.__new__(Store)
        vars(twin).update(vars(self), _seen=dict(self._seen), _protected=set(self._protected))
        return twin

    @classmethod
    def for_pasted(cls, picture: Picture) -> "Store":
        """Return a store for a picture with no file. Saving writes one to the data folder."""
        name = f"{time.strftime('%Y-%m-%d %H.%M.%S')} {secrets.token_hex(2)}.png"
        store = cls(data_folder() / "pasted" / name)
        store._pasted = picture
        return store

    @property
    def is_loose(self) -> bool:
        """Whether the image was pasted and has no file yet, so that it cannot be opened again."""
        return self._pasted is not None

    @property
    def in_data_folder(self) -> bool:
        return self.path.is_relative_to(data_folder())

    @property
    def change_notice(self) -> str:
        """The message that the image has changed, with advice if the work fits another image."""
        changed = f"{self.image}: the image has changed since its work was saved"
        if self._owner is None:
            return changed
        other = self._owner.name
        advice = f"rename {self.path.name} to {saved_name(other)}"
        return f"{changed} (the work fits {other}; to use it there, {advice})"

    def changed_pages(self, work: Work) -> list[int]:
        """Return the pages of `work` that were made on other pixels than the file has now."""
        pages = work.pages
        return [n for n, old in self._outdated.items() if n in pages and pages[n].checksum == old]

    def checksum(self, page: int) -> str:
        """Return the checksum of the pixels that a page of the file has now."""
        return read_image(self.image, page, raw=True).checksum

    def with_changes_accepted(self, work: Work) -> Work:
        """Return `work` as if it had been made on the pixels that the file has now."""
        changed = self.changed_pages(work)
        pages = {n: replace(work.pages[n], checksum=self.checksum(n)) for n in changed}
        return work.with_pages(pages)

    def is_as_left_by(self, other: "Store") -> bool:
        """Tell whether the image, its saved file and its classes are as `other` last knew them."""
        same_file = self._seen.get(self.path) == other._seen.get(self.path)
        same_classes = self.classes is other.classes or self.work == other.work
        return same_file and same_classes and self._digest == other._digest

    def lacks(self, work: Work) -> bool:
        """Tell whether `work` holds something that is not saved."""
        if self.work is None:
            return not work.is_untouched
        return work is not self.work and work != self.work

    def save(
        self, work: Work, *, take_over: bool = False, durable: bool = True, verify: bool = False
    ) -> None:
        """Write `work`. If that fails, InputError is raised and the last good file stays.

        If someone else has changed the file, `work` goes into a copy and ConflictError is raised.
        With `take_over`, their work goes into the copy instead. Unless `durable` is true, the save
        does not wait for the disk. With `verify`, work that would not open again is refused.
        """
        if not (take_over or self.lacks(work)):
            return
        self._write_pasted()
        self._follow_image()
        saved = self._labelled(work)
        if verify:
            try:
                codec.verify(saved, self.work)
            except ValueError as error:
                raise InputError(f"{self.path}: this work cannot be saved ({error})") from error
        data = encode(saved)
        try:
            self._write(data, take_over, durable)
        except InputError as error:
            if self.in_data_folder or not is_read_only(error, self.image.parent):
                raise
            self._protected.add(self.path)
            self._write(data, take_over, durable)
        self.work = work
        if self._orphan and _read(self._orphan) == self._seen[self._orphan]:
            with suppress(OSError):
                self._orphan.unlink()
        self._orphan = None

    def keep_copy(self) -> Path:
        """Copy the saved file before other work takes its place, and return the copy's path."""
        copy = self.path.with_name(spare_name(self.image.name, "kept"))
        write_bytes(copy, self._seen.get(self._orphan or self.path, b""), durable=True)
        return copy

    @property
    def _beside(self) -> Path:
        return self.image.with_name(saved_name(self.image.name))

    def _load(self, files: SavedFiles) -> None:
        """Open the newest of the image's saved files that can be read."""
        named = files.named_for(self.image)
        paths = named or list(filter(None, [files.find(self.image)]))
        if found := [(path, saved) for path in paths if (saved := self._open(path))]:
            path, saved = found[0]
            if not named and saved.digest != self._digest:
                return  # another image has taken the orphan's name since the folder was listed
            self.path, self._orphan = (path, None) if named else (self.path, path)
            if refusal := self._take(path, saved, files):
                self.problem, self._orphan = refusal, None
                self._protected.add(path)
            elif path == paths[0]:
                self.problem = ""  # an older file that is damaged does not matter
        if not (self.problem or self._orphan):
            self.notice = files.notice_for(self.image)

    def _open(self, path: Path) -> Saved | None:
        """Decode a saved file. One that cannot be decoded sets `problem`, and is protected."""
        try:
            self._seen[path] = data = _read(path) or b""
            return decode(data)
        except InputError as error:
            self._protected.add(path)
            self.problem = self.problem or f"{path}: {error}"
            return None

    def _take(self, path: Path, saved: Saved, files: SavedFiles) -> str:
        """Make `saved` the image's work and return "", or else return why it does not fit."""
        same_file, pages = saved.digest == self._digest, saved.work.pages
        self._earlier_digest, refusal = saved.digest, ""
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
                refusal = f"{cause}; the saved work is for {size} on page {index + 1}"
                break
        if self._outdated and not same_file:
            self._owner = files.owner_of(saved.digest)
        if not refusal:
            ids = self.classes.translate(saved, self.image, modified_time(path))
            self.work = saved.work.with_classes(ids)
        return refusal

    def _labelled(self, work: Work) -> Saved:
        """Return `work` with what ties it to its image and its classes, ready to be encoded."""
        # The digest vouches for the pixels, so it stays as it was until the change is accepted.
        digest = self._earlier_digest if self.changed_pages(work) else self._digest
        self.classes.keep_adopted()
        names = {class_id: self.classes[class_id].name for class_id in sorted(work.class_ids)}
        return Saved.of(work, digest, self.classes.key, names)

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
        for image in SavedFiles(folder).images_with(self._digest):
            path = image.with_name(saved_name(image.name))
            if _read(path) in (None, known):  # or else it is a twin, with work of its own
                self.image, self.path = image, path
                left = folder / old.name
                self._orphan = self._orphan or (left if left != path and known else None)
                self._seen |= dict.fromkeys((path, left), known or b"")
                return

    def _renamed_folder(self) -> Path | None:
        """Return the new path of the image's folder, if it was renamed within its parent."""
        folder, known = self.image.parent, self._folder_identity
        with suppress(OSError):
            for other in () if known is None or folder.exists() else folder.parent.iterdir():
                if file_identity(other) == known:
                    return other
        return None

    def _write(self, data: bytes, take_over: bool, durable: bool) -> None:
        """Replace the saved file, unless someone else has written it since we last saw it."""
        if self.path in self._protected:
            self.path = self._other_place()

        def require_unchanged() -> None:
            """If another program has changed the file, save one side's work in a copy."""
            found = _read(self.path)
            if found in (None, data, self._seen.get(self.path)):
                if found and self._owner:
                    self.keep_copy()
                self._owner = None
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
        self._seen[self.path] = data

    def _other_place(self) -> Path:
        """Return where to save when the present path is protected: beside the image if possible."""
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


def _read(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return None
    except OSError as error:
        raise InputError(f"the saved work cannot be read ({error.strerror})") from error
