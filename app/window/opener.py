"""Opening files, folders, pasted pictures and the sample, without ever holding up the window."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QMimeData, QObject, QTimer, Signal
from PySide6.QtGui import QColorSpace, QImage

from scribblecut.core.document.classes import Classes
from scribblecut.core.document.document import Document
from scribblecut.core.document.folder import Folder
from scribblecut.core.document.history import History
from scribblecut.core.document.store import Store
from scribblecut.core.image.picture import Picture, require_size
from scribblecut.core.io.images.reader import read_header, read_image
from scribblecut.core.io.listing import absolute, file_status

from .autosaver import Autosaver
from .background.engine import Engine
from .background.worker import Result, Worker
from .editor import Editor
from .open_image import OpenImage, PageCache
from .panels.notices import Choices, Notices

SAMPLE = "coffee.png"  # by Rachel Michetti, CC0, shipped inside scikit-image
_LARGEST_AHEAD = 60_000_000  # pixels; three such images in memory take about 0.7 GB
_PATIENCE_MS = 250  # a notice that came sooner would only flash
_HISTORIES = 200  # of the images last left
_MOST_BUTTONS = 2  # that fit in a notice beside its text

Stamp = tuple[int, int] | None


class Listing(NamedTuple):
    folder: Folder
    rows: dict[str, int]  # by each image's name in the folder
    resume_at: int


class Opener(QObject):
    """The window keeps what it has until the new image has been read."""

    remembered = Signal(object)  # a path for the list of recent files
    folder_opened = Signal(object)  # a Listing, or None
    imageless = Signal(object)  # the Listing of a folder that has no images to open
    prepared = Signal()
    saved = Signal(object)  # the path of an image whose work has changed on the disk

    def __init__(
        self, editor: Editor, engine: Engine, autosaver: Autosaver, notices: Notices
    ) -> None:
        super().__init__(editor)
        self._editor, self._engine = editor, engine
        self._autosaver, self._notices = autosaver, notices
        self._worker = Worker(self, "reader", notices.failure)
        self.kept: dict[Path, tuple[OpenImage, Stamp]] = {}
        self._reading: dict[Path, Future[tuple[OpenImage, Stamp]]] = {}
        self._edited: set[Path] = set()  # the images that changed since their last read began
        self._nearby: list[Path] = []
        self._histories: dict[Path, tuple[History, Store]] = {}
        self._wanted: object = None
        self._alone = False  # the wanted image is to replace the open folder
        self._slow = QTimer(self, singleShot=True, interval=_PATIENCE_MS)
        self._slow.timeout.connect(lambda: notices.working("Opening…", "opening"))
        autosaver.changed.connect(self._adopt_loose)
        autosaver.changed.connect(self._forget)
        editor.solve_ended.connect(self._forget)
        editor.committed.connect(lambda image: self._edited.add(image.store.image))
        autosaver.reload_wanted.connect(self._reload)
        self.folder_opened.connect(self._offer_left_out)
        self.imageless.connect(self._offer_left_out)

    @property
    def upcoming(self) -> OpenImage | None:
        """The folder's next image, once it has been read."""
        return next((self.kept[path][0] for path in self._nearby[:1] if path in self.kept), None)

    def open(self, path: Path) -> None:
        path = absolute(path)
        if os.path.isdir(path):  # noqa: PTH112 - never raises
            self._fetch(partial(_read_folder, path), self._enter_folder)
        else:
            self.turn_to(path, None)

    def reopen(self, folder: Path) -> None:
        """Read a folder and its work afresh, and stay on the same image."""
        shown = self._editor.image.store.image if self._editor.image else None
        self._fetch(partial(_read_folder, folder, shown), self._enter_folder)

    def turn_to(self, path: Path, folder: Folder | None, nearby: Iterable[Path] = ()) -> None:
        """Show one image, and read those `nearby` ahead."""
        self._want(path)
        self._alone, self._nearby = folder is None, list(nearby)
        for other, future in list(self._reading.items()):
            if other != path and future.cancel():
                del self._reading[other]
        image, stamp = self.kept.get(path, (None, None))
        same_classes = folder is None or (image and image.store.classes is folder.classes)
        if image is not None and (
            self._is_unsaved(image)
            or (stamp == _stamp(path) and same_classes and not image.abandoned)
        ):
            self._show(image)
        else:
            self._read(path, folder)
        for other in self._nearby:
            if other not in self.kept:
                self._read(other, folder, ahead=True)

    def change_work(
        self,
        path: Path,
        folder: Folder,
        in_memory: Callable[[Document], Result],
        on_disk: Callable[[Store], Result],
        done: Callable[[Result], object],
    ) -> bool:
        """Change any image's work, in step with the reading of images. False means try later."""
        image, _ = self.kept.get(path, (None, None))
        if path in self._reading or (image and image.document.dragging):
            return False
        if image is not None:
            done(self._editor.amend(image, in_memory))
            return True

        def saved(result: Result) -> None:
            done(result)
            self.saved.emit(path)

        self._worker.add(lambda: on_disk(folder.store(path)), saved)
        return True

    def take(self, data: QMimeData) -> bool:
        """Open what was dropped or pasted. A file is better than its picture, if both came."""
        if files := [url.toLocalFile() for url in data.urls() if url.isLocalFile()]:
            self.open(Path(files[0]))
        elif data.hasImage() and not (image := QImage(data.imageData())).isNull():
            self._open_loose("Pasted image", partial(_pasted, image))
        else:
            return False
        return True

    def open_sample(self) -> None:
        self._open_loose("Sample photo", _sample)

    def close(self) -> None:
        self._want(None)
        self._alone, self._nearby = True, []
        self._show(None)

    def _open_loose(self, name: str, read: Callable[[], Picture]) -> None:
        def job() -> OpenImage:
            picture = read()
            shown = PageCache(picture, reduce=self._engine.ready)
            return OpenImage(name, shown, Store.for_pasted(picture))

        self._alone, self._nearby = True, []
        self._fetch(job, self._show)

    def _adopt_loose(self) -> None:
        """A pasted image has a file once it is saved, and the recent files are the way back."""
        image = self._editor.image
        if image is not None and image.shown.picture.path is None and image.store.work is not None:
            path = image.store.image
            if path not in self.kept:
                self.kept[path] = image, _stamp(path)
                self.remembered.emit(path)

    def _want(self, what: object) -> None:
        self._wanted = what
        self._notices.clear("unreadable")
        self._slow.start()

    def _arrive(self) -> None:
        self._wanted = None
        self._slow.stop()
        self._notices.clear("opening")

    def _fetch(self, job: Callable[[], Result], done: Callable[[Result], None]) -> None:
        def arrived(result: Result) -> None:
            if self._wanted is job:
                done(result)

        self._want(job)
        self._worker.add(job, arrived, partial(self._refuse, job))

    def _enter_folder(self, listing: Listing) -> None:
        self._arrive()
        folder = listing.folder
        if not folder.images:
            cause = folder.notice or f"{folder.path}: there are no images in this folder"
            self._notices.problem(cause, "unreadable")
            self.imageless.emit(listing)
            return
        self._nearby = []
        self._forget()  # what was read ahead may be older than the folder's saved work
        self.remembered.emit(folder.path)
        self.folder_opened.emit(listing)
        if folder.notice:
            self._notices.say(folder.notice)

    def _offer_left_out(self, listing: Listing | None) -> None:
        """Say which of a folder's pictures are not in its list, with buttons that bring them in."""
        self._notices.clear("left out")
        if listing is None or not listing.folder.contents.left_out:
            return
        folder = listing.folder

        def include(group: str) -> None:
            change = partial(folder.classes.set_included, [*folder.classes.included, group])
            self._worker.add(change, lambda _: self.reopen(folder.path))

        groups = list(folder.contents.left_out)[:_MOST_BUTTONS]
        choices: Choices = {f"Include {group}": partial(include, group) for group in groups}
        self._notices.say(folder.contents.why_left_out, "left out", choices)

    def _read(self, path: Path, folder: Folder | None, *, ahead: bool = False) -> None:
        def job() -> tuple[OpenImage, Stamp]:
            if ahead and np.prod(read_header(path).shape) > _LARGEST_AHEAD:
                raise _TooLargeAhead
            self._autosaver.flush()
            stamp = _stamp(path)
            classes = folder.classes if folder else Classes(path.parent)
            return OpenImage.read(path, classes, reduce=self._engine.ready), stamp

        def failed(error: BaseException) -> None:
            del self._reading[path]
            if not isinstance(error, _TooLargeAhead):
                self._refuse(path, error)
            elif self._wanted == path:
                self._read(path, folder)

        if path not in self._reading:
            self._edited.discard(path)
            self._reading[path] = self._worker.add(job, partial(self._keep, path, folder), failed)

    def _keep(self, path: Path, folder: Folder | None, read: tuple[OpenImage, Stamp]) -> None:
        del self._reading[path]
        image, (old, _) = read[0], self.kept.get(path, (None, None))
        if old is not None and self._is_unsaved(old):  # it was edited while the file was read
            image = old
        elif path in self._edited:  # and saved, so what was read is out of date
            self._read(path, folder)
            return
        else:
            if old is not None:
                self._keep_history(path, old)
                old.abandoned = True
            history, store = self._histories.pop(path, (None, None))
            if history and store and image.store.is_as_left_by(store):
                image.resume(history)
            self.kept[path] = read
            if old is not None:
                self.saved.emit(path)
        if self._wanted == path:
            self._show(image)
        else:
            self._forget()
            self.prepared.emit()

    def _show(self, image: OpenImage | None) -> None:
        self._arrive()
        if self._alone:
            self.folder_opened.emit(None)
            if image is not None and image.shown.picture.path is not None:
                self.remembered.emit(image.shown.picture.path)
        self._editor.show(image)
        self._forget()

    def _forget(self) -> None:
        """An image that is still to be solved or saved must not be read from the disk again."""
        for path, (image, _) in list(self.kept.items()):
            near = path in self._nearby or path == self._wanted or image is self._editor.image
            if not (near or self._is_unsaved(image)):
                self._keep_history(path, image)
                del self.kept[path]

    def _is_unsaved(self, image: OpenImage) -> bool:
        return not image.abandoned and bool(image.pending_solves or self._autosaver.holds(image))

    def _keep_history(self, path: Path, image: OpenImage) -> None:
        """Undo works on in an image that was left, though its pixels are let go."""
        document = image.document
        if not image.abandoned and (document.can_undo or document.can_redo):
            history = History(document.committed)
            history.resume(document)
            self._histories[path] = history, image.store
            if len(self._histories) > _HISTORIES:
                del self._histories[next(iter(self._histories))]

    def _refuse(self, what: object, error: BaseException) -> None:
        if self._wanted == what:
            self._arrive()
            if isinstance(what, Path) and not self._alone:
                self._editor.show(None)  # or strokes would land on an image the list has left
            self._notices.failure(error, "unreadable")

    def _reload(self, path: Path) -> None:
        self.kept.pop(path, None)
        if (image := self._editor.image) is not None and image.abandoned:
            self._want(path)
            self._read(path, None)


class _TooLargeAhead(Exception):
    """The image is read only when the user asks for it."""


def _read_folder(path: Path, at: Path | None = None) -> Listing:
    folder = Folder(path)
    rows = {folder.name_of(image): row for row, image in enumerate(folder.images)}
    return Listing(
        folder, rows, folder.images.index(at) if at in folder.images else folder.resume()
    )


def _stamp(path: Path) -> Stamp:
    return (status.st_mtime_ns, status.st_size) if (status := file_status(path)) else None


def _sample() -> Picture:
    package = find_spec("skimage")  # importing it would take a second
    assert package is not None
    return Picture.of(read_image(Path(package.origin or "").parent / "data" / SAMPLE).pixels)


def _pasted(image: QImage) -> Picture:
    require_size(image.height(), image.width())
    if image.colorSpace().isValid():
        image = image.convertedToColorSpace(QColorSpace(QColorSpace.NamedColorSpace.SRgb))
    image = image.convertToFormat(QImage.Format.Format_RGBA8888)
    pixels = np.frombuffer(image.constBits(), np.uint8).reshape(image.height(), image.width(), 4)
    alpha = bool(pixels[..., 3].min() < 255)
    return Picture.of(pixels[..., : 3 + alpha].copy(), alpha=alpha)
