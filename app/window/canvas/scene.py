"""An immutable description of all that the canvas shows."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import TYPE_CHECKING, NamedTuple

from scribblecut.core.arrays import Array
from scribblecut.core.image.display import Contrast
from scribblecut.core.image.palette import Colour
from scribblecut.core.image.picture import Picture
from scribblecut.core.masks.runs import Runs
from scribblecut.core.masks.stroke import Stroke

if TYPE_CHECKING:
    from scribblecut.core.image.pyramid import Pyramid


class Backdrop(StrEnum):
    CHECKERBOARD = "checkerboard"
    WHITE = "white"
    BLACK = "black"


@dataclass(frozen=True)
class Photo:
    """Pixels and how to show them. Until there is a pyramid, reducing skips pixels."""

    picture: Picture
    contrast: Contrast
    channels: tuple[int, ...] | None = None
    pyramid: "Pyramid | None" = None

    def level(self, level: int) -> Array:
        if self.pyramid is not None:
            return self.pyramid.level(level)
        return self.picture.pixels[:: 1 << level, :: 1 << level]


@dataclass(frozen=True, eq=False)
class Grid:
    """Values on the solver's working copy, one of whose pixels spans `step` image pixels."""

    labels: Array
    step: int
    strength: Array | None = None


class Instance(NamedTuple):
    """One object, with its whole mask even where another covers it."""

    label: int
    title: str
    mask: Runs
    colour: Colour


@dataclass(frozen=True)
class Scene:
    """`colours` lists the labels to show. A `backdrop` replaces all that lies outside `mask`.

    If `mask` holds numbered regions, `owners` gives each one's object.
    `revision` is that of the work which `mask` answers.
    """

    photo: Photo
    colours: dict[int, Colour] = field(default_factory=dict)
    mask: Runs | None = None
    owners: dict[int, int] | None = None
    revision: int = 0
    opacity: float = 0.0
    strokes: tuple[Stroke, ...] = ()
    imported: Runs | None = None
    superpixels: Grid | None = None
    links: Grid | None = None
    backdrop: Backdrop | Colour | None = None
    matte: Photo | None = None  # the finished cut-out, which then replaces `mask`
    ghost: float = 0.0  # the opacity with which the photo shows through the backdrop
    highlight: Runs | None = None  # 1 on the region of the chosen row of measurements
    selected: tuple[Instance, ...] = ()  # these stand out
    named: tuple[Instance, ...] = ()  # these have their titles written on them
