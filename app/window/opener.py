"""Opening files, folders, pasted pictures and the sample, without ever holding up the window."""

import os
from collections.abc import Callable, Iterable
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QMimeData, QObject, QTimer, Signal
from PySide6.QtGui import QColorSpace, QImage

from scribblecut.core.image.picture import Picture, require_size
from scribblecut.core.io.images.reader import read_image
from scribblecut.core.io.listing import absolute
from scribblecut.core.project.document import Document
from scribblecut.core.project.folder import Folder
from scribblecut.core.project.open_image import OpenImage

from .editor import Editor
from .panels.notices import Choices, Notices

SAMPLE = "coffee.png"  # by Rachel Michetti, CC0, shipped inside scikit-image
_PATIENCE_MS = 250  # before "Opening…" is shown, since an earlier notice would only flash
_MOST_BUTTONS = 2  # that fit in a notice beside its text


class Listing(NamedTuple):
    """A folder that has been read, with the row of the image at which the user left off."""

    folder: Folder
    rows: dict[str, int]  # by each image's name in the folder
    resume_at: int


class Opener(QObject):
    """Opens what the user asks for in the background. Until then the window keeps its image."""

    remembered = Signal(object)  # a path for the list of recent files
    folder_opened = Signal(object)  # a Listing, or None
    imageless = Signal(object)  # the Listing of a folder that has no images to open

    def __init__(self, editor: Editor, notices: Notices) -> None:
        super().__init__(editor)
        self._editor, self._project, self._notices = editor, editor.project, notices
        self._nearby: list[Path] = []
        self._wanted: object = None  # the latest request; the results of others are dropped
        self._alone = False  # the wanted image is to replace the open folder
        self._loose: Document | None = None  # a pasted image that has no file yet
        self._slow = QTimer(self, singleShot=True, interval=_PATIENCE_MS)
        self._slow.timeout.connect(lambda: notices.working("Opening…", "opening"))
        self._project.changed.add(self._remember_loose)
        self.folder_opened.connect(self._offer_left_out)
        self.imageless.connect(self._offer_left_out)

    def open(self, path: Path) -> None:
        path = absolute(path)
        if os.path.isdir(path):  # noqa: PTH112 - never raises
            self._open_folder(path, None)
        else:
            self.turn_to(path, None)

    def reopen(self, folder: Path) -> None:
        """Read a folder and its work afresh, and stay on the same image."""
        self._open_folder(folder, self._editor.image.path if self._editor.image else None)

    def reload(self, path: Path) -> None:
        self.turn_to(path, self._project.folder, self._nearby)

    def turn_to(self, path: Path, folder: Folder | None, nearby: Iterable[Path] = ()) -> None:
        """Show one image, of the open `folder` or else alone, and read those `nearby` ahead."""
        self._alone, self._nearby = folder is None, list(nearby)
        self._want(path)
        self._project.read(path, folder, partial(self._take, path), partial(self._refuse, path))
        for other in self._nearby:
            self._project.read(other, folder, self._look_ahead, lambda _: None, ahead=True)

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
        self._alone, self._nearby = True, []
        self._show(None)

    def _open_folder(self, path: Path, at: Path | None) -> None:
        self._want(request := object())
        self._project.runner.start(
            "folders",
            lambda _: _read_folder(path, at),
            partial(self._enter_folder, request),
            partial(self._refuse, request),
        )

    def _open_loose(self, name: str, make: Callable[[], Picture]) -> None:
        def take(image: OpenImage) -> None:
            self._loose = image.document
            self._take(make, image)

        self._alone, self._nearby = True, []
        self._want(make)
        self._project.read_loose(name, make, take, partial(self._refuse, make))

    def _remember_loose(self, document: Document) -> None:
        """Add a pasted image to the recent files, once saving has given it a file."""
        if document is self._loose and document.store.work is not None:
            self._loose = None
            self.remembered.emit(document.store.image)

    def _want(self, what: object) -> None:
        self._wanted = what
        self._notices.clear("unreadable")
        self._slow.start()
        self._keep()

    def _keep(self) -> None:
        """Tell the project which images' pixels the window needs."""
        image, wanted = self._editor.image, self._wanted
        paths = [image and image.path, wanted, *self._nearby]
        self._project.keep([path for path in paths if isinstance(path, Path)])
        self._look_ahead()

    def _look_ahead(self, _: object = None) -> None:
        """Tell the solver which image comes next, so that it can prepare that."""
        upcoming = self._project.at_hand(self._nearby[0]) if self._nearby else None
        self._project.solver.upcoming = upcoming.shown if upcoming else None
        self._project.solver.review()

    def _arrive(self) -> None:
        self._wanted = None
        self._slow.stop()
        self._notices.clear("opening")

    def _enter_folder(self, request: object, listing: Listing) -> None:
        if self._wanted is not request:
            return
        self._arrive()
        folder = listing.folder
        if not folder.images:
            cause = folder.notice or f"{folder.path}: there are no images in this folder"
            self._notices.problem(cause, "unreadable")
            self.imageless.emit(listing)
            return
        self._project.enter(folder)
        self.remembered.emit(folder.path)
        self.folder_opened.emit(listing)
        if folder.notice:
            self._notices.say(folder.notice)
        self._notices.clear("unused work")
        self._project.runner.replace(
            "unused work", lambda _: folder.unused_work(), self._tell_unused
        )

    def _tell_unused(self, notices: list[str]) -> None:
        """Name the saved work that no image of the folder opens."""
        if notices:
            self._notices.problem(" ".join(notices[:2]), "unused work")

    def _offer_left_out(self, listing: Listing | None) -> None:
        """Say which of a folder's pictures are not in its list, with buttons that bring them in."""
        self._notices.clear("left out")
        if listing is None or not listing.folder.contents.left_out:
            return
        folder = listing.folder

        def include(group: str) -> None:
            folder.classes.set_included([*folder.classes.included, group])
            self.reopen(folder.path)

        groups = list(folder.contents.left_out)[:_MOST_BUTTONS]
        choices: Choices = {f"Include {group}": partial(include, group) for group in groups}
        self._notices.say(folder.contents.why_left_out, "left out", choices)

    def _take(self, request: object, image: OpenImage) -> None:
        if self._wanted == request:
            self._show(image)

    def _show(self, image: OpenImage | None) -> None:
        self._arrive()
        if self._alone:
            if image is not self._editor.image or self._project.folder:
                self._project.enter(None)
            self.folder_opened.emit(None)
            if image is not None and image.shown.picture.path is not None:
                self.remembered.emit(image.shown.picture.path)
        self._editor.show(image)
        self._keep()

    def _refuse(self, request: object, error: BaseException) -> None:
        if self._wanted == request:
            self._arrive()
            if isinstance(request, Path) and not self._alone:
                self._editor.show(None)  # or strokes would land on an image the list has left
            self._notices.failure(error, "unreadable")


def _read_folder(path: Path, at: Path | None) -> Listing:
    folder = Folder(path)
    rows = {folder.name_of(image): row for row, image in enumerate(folder.images)}
    return Listing(
        folder, rows, folder.images.index(at) if at in folder.images else folder.resume()
    )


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
