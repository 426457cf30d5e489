"""An immutable description of all that the canvas shows."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import TYPE_CHECKING, NamedTuple

from scribblecut.core.arrays import Box, Integers, Pixels, Reals
from scribblecut.core.image.display import Contrast
from scribblecut.core.image.palette import Colour
from scribblecut.core.image.picture import Picture
from scribblecut.core.masks.objects import PageMasks
from scribblecut.core.masks.runs import Runs
from scribblecut.core.masks.stroke import Stroke
from scribblecut.core.project.colouring import Colouring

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

    def level(self, level: int) -> Pixels:
        if self.pyramid is not None:
            return self.pyramid.level(level)
        return self.picture.pixels[:: 1 << level, :: 1 << level]


@dataclass(frozen=True, eq=False)
class Grid:
    """Values on the solver's working copy, one of whose pixels spans `step` image pixels."""

    labels: Integers
    step: int
    strength: Reals | None = None


class NamedMask(NamedTuple):
    """One object, with its whole mask even where another covers it."""

    label: int
    title: str
    mask: Runs
    colour: Colour


class DrawnMarks(NamedTuple):
    """Strokes, over a stroke picture if there is one."""

    strokes: tuple[Stroke, ...] = ()
    picture: Runs | None = None


@dataclass(frozen=True)
class Scene:
    """All that the canvas shows.

    Attributes
    ----------
    colouring
        The colours of all the objects.
    colours, label_colours
        The colours of strokes: by object, and by stroke label.
    objects
        The visible objects. Those whose ids are also in `dashed` have broken outlines.
    boxed
        Whether each object has a box drawn round it.
    classified
        Stroke labels that have not been divided into objects yet. They lie behind `objects`.
    revision
        That of the work from which the masks were made.
    backdrop
        Replaces all that lies outside the masks, or outside `matte` once the cut-out is made.
    frame
        The rectangle that an export shows, if it is not the image's. It may reach beyond that.
    ghost
        The opacity with which the photo shows through the backdrop.
    selected, named
        The objects that stand out, and those that have their titles written on them.
    pointed
        The object under the pointer.
    foreseen
        The mask that a click would give.
    """

    photo: Photo
    colouring: Colouring = field(default_factory=Colouring)
    colours: dict[int, Colour] = field(default_factory=dict)
    label_colours: dict[int, Colour] = field(default_factory=dict)
    objects: PageMasks | None = None
    dashed: Runs | None = None
    boxed: bool = False
    classified: Runs | None = None
    revision: int = 0
    opacity: float = 0.0
    ink: DrawnMarks = field(default_factory=DrawnMarks)
    example_ink: DrawnMarks = field(default_factory=DrawnMarks)
    superpixels: Grid | None = None
    links: Grid | None = None
    links_are_of_examples: bool = False
    backdrop: Backdrop | Colour | None = None
    matte: Photo | None = None
    frame: Box | None = None
    ghost: float = 0.0
    selected: tuple[NamedMask, ...] = ()
    named: tuple[NamedMask, ...] = ()
    pointed: int | None = None
    foreseen: Runs | None = None

    @property
    def mask(self) -> Runs | None:
        """The id of the object in front at each pixel. It is slow to make for thousands."""
        return None if self.objects is None else self.objects.picture
