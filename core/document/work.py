"""An immutable snapshot of everything that the user has done to one image."""

from dataclasses import dataclass, field

from ..image.pixel_size import PixelSize
from ..masks.runs import Runs
from ..masks.stroke import Stroke
from ..settings import Settings


@dataclass(frozen=True)
class Item:
    """One object. Its id is its label in strokes and masks, and never changes."""

    id: int
    class_id: int = 1
    hidden: bool = False
    locked: bool = False


@dataclass(frozen=True)
class Cleanup:
    """What is done to the solver's result. Neither option overrules a stroke."""

    fill_holes: bool = False
    remove_specks: bool = False


@dataclass(frozen=True)
class Baseline:
    """A saved mask that this solver cannot reproduce, and what it was made from.

    It is the prior for later strokes. `stroke_count` of the work's strokes came before it.
    """

    mask: Runs
    stroke_count: int
    settings: Settings
    cleanup: Cleanup
    page: int


@dataclass(frozen=True)
class Work:
    shape: tuple[int, int]
    objects: tuple[Item, ...] = (Item(1),)
    strokes: tuple[Stroke, ...] = ()
    imported: Runs | None = None  # a stroke picture, under the strokes
    prior: Runs | None = None  # an imported mask, which the strokes correct
    baseline: Baseline | None = None
    locked: Runs | None = None  # the pixels that locked objects had when they were locked
    settings: Settings = field(default_factory=Settings)
    cleanup: Cleanup = Cleanup()
    predictor: str | None = None  # an assist model's name or folder; None is the built-in one
    page: int = 0
    channels: tuple[int, ...] | None = None  # those shown; the solver always sees them all
    scale: PixelSize | None = None  # the user's own, which overrules the file's
    split_touching: bool = False  # in measurements, with `settings.everywhere`
    done: bool = False
    mask: Runs | None = None  # the finished result of exactly this work, once it is known
    release: str | None = None  # the release that made `mask`, unless it is the running one

    @property
    def recipe(self) -> tuple[object, ...]:
        """All that the mask depends on. Works with equal recipes have equal masks."""
        drawn = self.strokes, self.imported, self.prior, self.baseline, self.locked
        return *drawn, self.settings, self.cleanup, self.predictor, self.page, self.release

    @property
    def is_blank(self) -> bool:
        """Whether the mask is empty because nothing was drawn or imported."""
        return not (self.strokes or self.imported or self.prior or self.baseline or self.locked)

    def item(self, label: int) -> Item | None:
        return next((item for item in self.objects if item.id == label), None)
