"""An image whose pixels are in memory, one page at a time."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from ..document.page import Page
from ..image.calibration import Calibration
from ..image.display import auto_contrast
from ..image.picture import Picture
from ..image.pixel_size import PixelSize
from ..io.listing import file_status
from .document import Document

if TYPE_CHECKING:
    from ..image.pyramid import Pyramid
    from ..predictors.contract import Predictor

_SCREEN_SIDE = 1024  # levels down to this size are made ahead of the first frame

Stamp = tuple[int, int] | None


class PageCache:
    """One page's pixels and what is derived from them. Only the owner's thread changes it.

    With `reduce` the pyramid is made at once, which needs the compiled solver.
    """

    def __init__(self, picture: Picture, *, reduce: bool) -> None:
        self.picture = picture
        self.contrast = auto_contrast(picture)
        self.pyramid = screen_pyramid(picture) if reduce else None
        self.assistants: dict[str, Predictor] = {}  # the prepared predictor, by its model's name


def screen_pyramid(picture: Picture) -> "Pyramid":
    """Return a picture's pyramid, with the levels made that its first frame needs."""
    from ..image.pyramid import Pyramid  # loads numba

    pyramid = Pyramid(picture.pixels)
    pyramid.level((max(picture.shape) // _SCREEN_SIDE).bit_length())
    return pyramid


def file_stamp(path: Path) -> Stamp:
    """Return what tells cheaply whether a file has changed: its time and its size."""
    return (status.st_mtime_ns, status.st_size) if (status := file_status(path)) else None


@dataclass(eq=False)
class OpenImage:
    """A document with the pixels of the page that is `shown`. `stamp` is its file's when read."""

    name: str
    document: Document
    shown: PageCache
    stamp: Stamp = None

    def __post_init__(self) -> None:
        self.show(self.shown)

    def show(self, shown: PageCache) -> None:
        """Turn to another page, whose pixels have been read."""
        self.shown = shown
        self.document.hold(shown.picture)

    @property
    def path(self) -> Path:
        return self.document.store.image

    @property
    def index(self) -> int:
        """The number of the page that is shown."""
        return self.shown.picture.page

    @property
    def page(self) -> Page:
        """The work on the page that is shown, with any drag under way."""
        picture, work = self.shown.picture, self.document.work
        return work.pages.get(self.index) or work.blank_page(picture.shape, "")

    @property
    def calibration(self) -> Calibration:
        """The values by which the image is measured, whether the user's or the file's."""
        return self.document.calibration.given(Calibration.of(self.shown.picture))

    @property
    def scale(self) -> PixelSize | None:
        return self.calibration.pixel_size
