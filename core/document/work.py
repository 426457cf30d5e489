"""An immutable snapshot of everything that the user has done to one image file."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from ..image.pixel_size import PixelSize
from ..settings import Settings
from .page import Page


@dataclass(frozen=True)
class Item:
    """One object, on every page. Its id is its label in strokes and masks, and never changes."""

    id: int
    class_id: int = 1
    hidden: bool = False
    locked: bool = False


@dataclass(frozen=True)
class Work:
    objects: tuple[Item, ...] = (Item(1),)
    pages: Mapping[int, Page] = field(default_factory=dict)  # those that have edits or are done
    done: frozenset[int] = frozenset()  # of the pages
    last_page: int = 0  # the one last worked on
    settings: Settings = field(default_factory=Settings)  # with which a new page starts
    channels: tuple[int, ...] | None = None  # those shown; the solver always sees them all
    scale: PixelSize | None = None  # the user's own, which overrules the file's
    split_touching: bool = False  # in measurements, with "everywhere"
    # The work before it was cleared, deleted from or imported over, if that was the last change.
    # It is saved too, so that undo brings it back even after quitting.
    before_removal: "Work | None" = None

    @property
    def is_done(self) -> bool:
        """Whether some page is done, and none is only started."""
        return bool(self.done) and len(self.done) == len(self.pages)

    @property
    def is_untouched(self) -> bool:
        """Choosing channels and trying sliders on a bare image is only viewing."""
        return not self.pages and self.scale is None and self.before_removal is None

    @cached_property
    def unsolved(self) -> list[int]:
        return [index for index, page in self.pages.items() if not page.solved]

    @cached_property
    def locked(self) -> frozenset[int]:
        return frozenset(item.id for item in self.objects if item.locked)

    def item(self, label: int) -> Item | None:
        return next((item for item in self.objects if item.id == label), None)
