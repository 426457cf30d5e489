"""An image in memory, with its work and its saved file. It belongs to the interface thread."""

from pathlib import Path
from typing import TYPE_CHECKING

from scribblecut.core.document.classes import Classes
from scribblecut.core.document.document import Document
from scribblecut.core.document.history import History
from scribblecut.core.document.page import Page
from scribblecut.core.document.store import Store
from scribblecut.core.document.work import Item
from scribblecut.core.image.display import auto_contrast
from scribblecut.core.image.palette import Colour
from scribblecut.core.image.picture import Picture
from scribblecut.core.image.pixel_size import PixelSize
from scribblecut.core.io.images.reader import read_image

from .colours import shown_colour

if TYPE_CHECKING:
    from scribblecut.core.image.pyramid import Pyramid
    from scribblecut.core.predictors.contract import Predictor

_SCREEN_SIDE = 1024  # levels down to this size are made ahead of the first frame


class PageCache:
    """One page's pixels and what is derived from them. `reduce` needs the compiled engine."""

    def __init__(self, picture: Picture, *, reduce: bool) -> None:
        self.picture = picture
        self.contrast = auto_contrast(picture)
        self.pyramid = screen_pyramid(picture) if reduce else None
        self.assistants: dict[str, Predictor] = {}  # the prepared predictor, by its model's name


def screen_pyramid(picture: Picture) -> "Pyramid":
    from scribblecut.core.image.pyramid import Pyramid

    pyramid = Pyramid(picture.pixels)
    pyramid.level((max(picture.shape) // _SCREEN_SIDE).bit_length())
    return pyramid


class OpenImage:
    """`shown` is the page on screen, and `pending_solves` are pages that something waits for."""

    def __init__(self, name: str, shown: PageCache, store: Store) -> None:
        self.name, self.store = name, store
        self.document = Document(store, deferred=True)
        self.opened_with = self.document.work
        self.pending_solves: list[Page] = []
        self.abandoned = False  # for a newer reading of the same file, so it saves no more
        self.show(shown)

    @classmethod
    def read(cls, path: Path, classes: Classes, *, reduce: bool) -> "OpenImage":
        """On the page where its work was left."""
        classes.refresh()
        store = Store(path, classes)
        page = (
            store.work.last_page if store.work and store.work.last_page in store.work.pages else 0
        )
        return cls(path.name, PageCache(read_image(path, page), reduce=reduce), store)

    def resume(self, history: History) -> None:
        self.document.resume(history)
        self.opened_with = self.document.work

    def show(self, shown: PageCache) -> None:
        self.shown = shown
        self.document.hold(shown.picture)

    @property
    def index(self) -> int:
        """Of the page on screen."""
        return self.shown.picture.page

    @property
    def page(self) -> Page:
        """The work on the page on screen, with any drag under way."""
        return self.document.page(self.index, self.document.work)

    @property
    def scale(self) -> PixelSize | None:
        return self.document.scale or self.shown.picture.pixel_size or self.document.default_scale

    def colour(self, label: int, class_id: int) -> Colour:
        return shown_colour(self.store.classes, label, class_id)

    def title(self, item: Item) -> str:
        """What the window calls an object: "3 dog", or "Object 3" if it has been given no class."""
        entry = self.store.classes[item.class_id] if self.store.classes else None
        name = f"{item.id}  {entry.name}" if entry and not entry.is_default else f"Object {item.id}"
        return f"{name} (crowd)" if item.crowd else name
