"""An image in memory, with its work and its saved file."""

import threading
from pathlib import Path
from typing import TYPE_CHECKING, Any

from scribblecut.core.document.classes import Classes
from scribblecut.core.document.document import Document
from scribblecut.core.document.store import Store
from scribblecut.core.errors import InputError
from scribblecut.core.image.display import auto_contrast
from scribblecut.core.image.palette import BACKGROUND_COLOUR, Colour, object_colour
from scribblecut.core.image.picture import Picture
from scribblecut.core.image.pixel_size import PixelSize
from scribblecut.core.io.images.reader import read_image
from scribblecut.core.masks.stroke import BACKGROUND

if TYPE_CHECKING:
    from scribblecut.core.image.pyramid import Pyramid
    from scribblecut.core.pipeline.segmenter import Segmenter

    from .background.steady import Anchor

_SCREEN_SIDE = 1024  # levels down to this size are made ahead of the first frame


class Plate:
    """One page's pixels and all that is derived from them."""

    def __init__(self, picture: Picture) -> None:
        self.picture = picture
        self.contrast = auto_contrast(picture)
        self.pyramid: Pyramid | None = None
        self.assistants: dict[str, Any] = {}  # the prepared predictor, by its model's name
        # These two belong to the solver's thread.
        self.segmenter: Segmenter | None = None
        self.anchor: Anchor | None = None

    def reduce(self) -> None:
        """Needs the compiled engine."""
        from scribblecut.core.image.pyramid import Pyramid

        if self.pyramid is None:
            pyramid = Pyramid(self.picture.pixels)
            pyramid.level((max(self.picture.shape) // _SCREEN_SIDE).bit_length())
            self.pyramid = pyramid


class OpenImage:
    """`plate` is the page on screen, and `debts` counts the solves that something waits for."""

    def __init__(self, name: str, picture: Picture, store: Store) -> None:
        self.name, self.store = name, store
        self.document = Document(store.work_for(picture.shape))
        self.plate = self._newest = Plate(picture)
        self.debts = 0
        self.abandoned = False  # for a newer reading of the same file, so it saves no more
        self._reading = threading.Lock()

    @classmethod
    def read(cls, path: Path, classes: Classes | None) -> "OpenImage":
        """On the page where its work was left."""
        store = Store(path, classes)
        try:
            picture = read_image(path, store.work.page if store.work else 0)
        except InputError:
            if not store.changed:
                raise
            picture = read_image(path)  # the changed file may have lost that page
        return cls(path.name, picture, store)

    @property
    def scale(self) -> PixelSize | None:
        return self.document.work.scale or self.plate.picture.pixel_size

    def plate_for(self, page: int) -> Plate:
        """Reads the page if it must, so it is not for the interface thread."""
        with self._reading:
            for plate in (self.plate, self._newest):
                if plate.picture.page == page:
                    return plate
            picture = read_image(self.store.image, page)
            if picture.shape != self.plate.picture.shape:
                raise InputError(f"{self.name}: page {page + 1} is not the size of the others")
            self._newest = Plate(picture)
            return self._newest

    def colour(self, label: int, class_id: int) -> Colour:
        """Objects take their class's colour once there are classes to tell apart."""
        if label == BACKGROUND:
            return BACKGROUND_COLOUR
        classes = self.store.classes
        return classes[class_id].colour if classes and classes.all[1:] else object_colour(label)
