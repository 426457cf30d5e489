"""Small pictures for the folder's list, made only for the rows that are on screen."""

from collections import OrderedDict
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from PySide6.QtCore import QObject, QSize, Qt, Signal
from PySide6.QtGui import QColorSpace, QImage, QImageReader

from scribblecut.core.errors import InputError
from scribblecut.core.image.display import to_display
from scribblecut.core.io.images.orientation import upright
from scribblecut.core.io.images.reader import read_header, read_image

from ..canvas.frames import as_qimage
from .worker import Failed, Worker

_SIZE = QSize(128, 96)  # twice the size on screen, for HiDPI
_KEPT = 500
_LARGEST = 60_000_000  # pixels; decoding more for a thumbnail would starve the image in hand
_FIT = Qt.AspectRatioMode.KeepAspectRatio


class Thumbnails(QObject):
    arrived = Signal()

    def __init__(self, parent: QObject, visible: Callable[[], list[Path]], failed: Failed) -> None:
        super().__init__(parent)
        self._visible = visible
        self._worker = Worker(self, "thumbnails", failed)
        self._made: OrderedDict[Path, QImage] = OrderedDict()
        self.unreadable: set[Path] = set()

    def get(self, path: Path) -> QImage:
        """A null image until it has been made, or if it cannot be."""
        if path not in self._made:
            self._continue()
        return self._made.get(path, QImage())

    def clear(self) -> None:
        self._made.clear()
        self.unreadable.clear()

    def _continue(self) -> None:
        if not self._worker.busy:
            path = next((path for path in self._visible() if path not in self._made), None)
            if path is not None:
                self._worker.add(partial(_thumbnail, path), partial(self._take, path))

    def _take(self, path: Path, image: QImage | None) -> None:
        if image is None:
            self.unreadable.add(path)
        self._made[path] = QImage() if image is None else image
        if len(self._made) > _KEPT:
            self._made.popitem(last=False)
        self.arrived.emit()
        self._continue()


def _upright(image: QImage, orientation: int) -> QImage:
    """Turned as the reader turns it. Qt would miss an orientation that is given in XMP."""
    image.convertToColorSpace(QColorSpace(QColorSpace.NamedColorSpace.SRgb))
    image.convertTo(QImage.Format.Format_RGBA8888)
    pixels = np.frombuffer(image.constBits(), np.uint8).reshape(image.height(), image.width(), 4)
    return as_qimage(upright(pixels, orientation)).copy()


def _thumbnail(path: Path) -> QImage | None:
    try:
        header = read_header(path)
        if header.format == "JPEG":  # Qt decodes these at an eighth of the size, in far less time
            reader = QImageReader(str(path), b"jpeg")
            reader.setScaledSize(reader.size().scaled(_SIZE, _FIT).expandedTo(QSize(1, 1)))
            if not (image := reader.read()).isNull():
                return _upright(image, header.orientation)
        if header.shape[0] * header.shape[1] > _LARGEST:
            return QImage()
        picture = read_image(path)
    except InputError:
        return None
    step = max(max(picture.shape) // (3 * _SIZE.width()), 1)
    shown = to_display(picture, picture.pixels[::step, ::step])
    return as_qimage(shown).scaled(_SIZE, _FIT, Qt.TransformationMode.SmoothTransformation).copy()
