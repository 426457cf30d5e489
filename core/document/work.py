"""An immutable snapshot of everything that the user has done to one image."""

from dataclasses import dataclass, field

from ..runs import Runs
from ..settings import Settings
from ..strokes.stroke import Stroke


@dataclass(frozen=True)
class Item:
    """One object. Its id is its label in strokes and masks, and never changes."""

    id: int
    class_id: int = 1
    hidden: bool = False
    locked: bool = False


@dataclass(frozen=True)
class Work:
    shape: tuple[int, int]
    objects: tuple[Item, ...] = (Item(1),)
    strokes: tuple[Stroke, ...] = ()
    imported: Runs | None = None  # a stroke picture, under the strokes
    prior: Runs | None = None
    settings: Settings = field(default_factory=Settings)
    mask: Runs | None = None  # the finished result of exactly this work, once it is known
