"""Small pictures for the folder's list, made only for the rows that are on screen."""

from collections import OrderedDict
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar

import numpy as np
from PySide6.QtCore import QObject, QSize, Qt, Signal
from PySide6.QtGui import QColorSpace, QImage, QImageReader, QPainter

from scribblecut.core.document.work import Work
from scribblecut.core.errors import InputError
from scribblecut.core.image.channels import is_photo, usual_colours
from scribblecut.core.image.display import auto_contrast, to_display
from scribblecut.core.io.images.orientation import upright
from scribblecut.core.io.images.reader import read_header, read_image
from scribblecut.core.project.classes import Classes
from scribblecut.core.project.colouring import by_class
from scribblecut.core.project.runner import Runner

from ..canvas import layers
from ..canvas.frames import as_qimage
from ..canvas.viewport import Viewport

Made = TypeVar("Made")

_TINT = 0.55  # the opacity of the masks
_SIZE = QSize(128, 96)  # twice the size on screen, for HiDPI
_KEPT = 500  # the most thumbnails that are cached
_LARGEST = 60_000_000  # pixels; decoding more for a thumbnail would starve the image in hand
_FIT = Qt.AspectRatioMode.KeepAspectRatio


class SmallMasks(NamedTuple):
    """The first page's masks as a translucent picture, and the number of objects on all pages."""

    picture: QImage
    objects: int


class Thumbnails(QObject, Generic[Made]):
    """A small picture for each path, made in the background for the `visible` paths alone.

    `maker` is called on the interface thread, and returns the function that does the work.
    """

    arrived = Signal()

    def __init__(
        self,
        parent: QObject,
        maker: Callable[[Path], Callable[[], Made]],
        visible: Callable[[], list[Path]],
        runner: Runner,
    ) -> None:
        super().__init__(parent)
        self._maker, self._visible, self._runner = maker, visible, runner
        self._busy = False
        self._made: OrderedDict[Path, Made] = OrderedDict()
        self._current: set[Path] = set()  # those that are up to date, or being made
        self.unreadable: set[Path] = set()

    def get(self, path: Path) -> Made | None:
        """Return the thumbnail of `path`, or None until it has been made or if it cannot be."""
        if path not in self._current:
            self._continue()
        return self._made.get(path)

    def renew(self, *paths: Path) -> None:
        """Make these thumbnails again, or all if none is named. The old ones stand in meanwhile."""
        self._current = self._current.difference(paths) if paths else set()
        self._continue()

    def clear(self) -> None:
        for kept in (self._made, self._current, self.unreadable):
            kept.clear()

    def _continue(self) -> None:
        waiting = () if self._busy else self._visible()
        if path := next((path for path in waiting if path not in self._current), None):
            self._current.add(path)
            self._busy, make = True, self._maker(path)
            job = self._runner.start(
                "thumbnails", lambda _: _attempt(make), partial(self._take, path)
            )
            job.ended.add(self._go_on)

    def _go_on(self) -> None:
        self._busy = False
        self._continue()

    def _take(self, path: Path, made: Made | None) -> None:
        if made is None:
            self.unreadable.add(path)
        else:
            self._made[path] = made
            if len(self._made) > _KEPT:
                self._current.discard(self._made.popitem(last=False)[0])
        self.arrived.emit()


def _attempt(make: Callable[[], Made]) -> Made | None:
    try:
        return make()
    except InputError:
        return None


def small_masks(work: Work, classes: Classes) -> SmallMasks:
    """Return the masks in their classes' colours, to lay over the image's `small_picture`."""
    count = len({label for page in work.pages.values() for label in page.objects})
    if (page := work.pages.get(0)) is None or not page.objects:
        return SmallMasks(QImage(), count)
    size = QSize(*page.shape[::-1]).scaled(_SIZE, _FIT).expandedTo(QSize(1, 1))
    viewport = Viewport(page.shape, size.width(), size.height(), size.width() / page.shape[1])
    picture = QImage(size, layers.PREMULTIPLIED)
    picture.fill(0)
    with QPainter(picture) as painter:
        layers.tint(page.labels, viewport, by_class(work, page, classes), _TINT, 1).draw(painter)
    return SmallMasks(picture, count)


def small_picture(path: Path) -> QImage:
    """Return the thumbnail of an image's first page, or a null one if that is too large."""
    header = read_header(path)
    if header.format == "JPEG":  # Qt decodes these at an eighth of the size, in far less time
        reader = QImageReader(str(path), b"jpeg")
        reader.setScaledSize(reader.size().scaled(_SIZE, _FIT).expandedTo(QSize(1, 1)))
        if not (image := reader.read()).isNull():
            return _upright(image, header.orientation)
    if header.shape[0] * header.shape[1] > _LARGEST:
        return QImage()
    picture = read_image(path)
    step = max(max(picture.shape) // (3 * _SIZE.width()), 1)
    contrast = auto_contrast(picture)._replace(
        colours=() if is_photo(picture) else usual_colours(picture)
    )
    shown = to_display(picture, picture.pixels[::step, ::step], contrast)
    return as_qimage(shown).scaled(_SIZE, _FIT, Qt.TransformationMode.SmoothTransformation).copy()


def _upright(image: QImage, orientation: int) -> QImage:
    """Turn an image by its EXIF `orientation`. Qt itself would miss one that is given in XMP."""
    image.convertToColorSpace(QColorSpace(QColorSpace.NamedColorSpace.SRgb))
    image.convertTo(QImage.Format.Format_RGBA8888)
    pixels = np.frombuffer(image.constBits(), np.uint8).reshape(image.height(), image.width(), 4)
    return as_qimage(upright(pixels, orientation)).copy()
