"""An immutable snapshot of everything that the user has done to one image file."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property

from ..image.pixel_size import PixelSize
from ..measure.region_options import RegionOptions
from ..settings import Settings
from .page import Page


class Status(StrEnum):
    """The program made the three in the middle, and the user has not reviewed them."""

    STARTED = "started"
    DOUBTFUL = "doubtful"
    PROPAGATED = "propagated"
    APPLIED = "applied"
    DONE = "done"
    NEW = "new"


@dataclass(frozen=True)
class Item:
    """One object, on every page. Its id is its label in strokes and masks, and never changes."""

    id: int
    class_id: int = 1
    hidden: bool = False
    locked: bool = False
    crowd: bool = False  # COCO's mark for many things under one mask


@dataclass(frozen=True)
class Work:
    objects: tuple[Item, ...] = (Item(1),)
    pages: Mapping[int, Page] = field(default_factory=dict)  # those that are not blank
    done: frozenset[int] = frozenset()  # of the pages
    last_page: int = 0  # the one last worked on
    settings: Settings = field(default_factory=Settings)  # with which a new page starts
    channels: tuple[int, ...] | None = None  # those shown; the solver always sees them all
    scale: PixelSize | None = None  # the user's own, which overrules the file's
    regions: RegionOptions = field(default_factory=RegionOptions)  # counted with "everywhere"
    # The work before it was cleared, deleted from or imported over, if that was the last change.
    # It is saved too, so that undo brings it back even after quitting.
    before_removal: "Work | None" = None
    # Stands for the last run that filled pages in, whose further results join the same step.
    run: object = field(default=None, compare=False)

    @property
    def status(self) -> Status:
        """Done if every page with work is, and otherwise the one that most needs the user."""
        found = set(map(self.status_of, self.pages))
        return next((status for status in Status if status in found), Status.NEW)

    def status_of(self, index: int) -> Status:
        if (page := self.pages.get(index)) is None:
            return Status.NEW
        if index in self.done:
            return Status.DONE
        if not (page.is_automatic and page.automatic):
            return Status.STARTED
        return Status.DOUBTFUL if page.automatic.doubtful else Status(page.automatic.origin)

    @cached_property
    def own_pages(self) -> frozenset[int]:
        """Those that the user has worked on or marked as done, which nothing else may replace."""
        return self.done | {index for index, page in self.pages.items() if not page.is_automatic}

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

    @cached_property
    def hidden(self) -> frozenset[int]:
        return frozenset(item.id for item in self.objects if item.hidden)

    def includes(self, other: "Work") -> bool:
        """Whether every object and mask of `other` is in this work too, unchanged."""
        return set(other.objects) <= set(self.objects) and all(
            index in self.pages and self.pages[index].masks.get(label) == mask
            for index, page in other.pages.items()
            for label, mask in page.masks.items()
        )

    def item(self, label: int) -> Item | None:
        return next((item for item in self.objects if item.id == label), None)
