"""How the user wants a mask's edge to look in a cut-out."""

from dataclasses import dataclass
from enum import StrEnum
from numbers import Integral

from ..errors import InputError
from ..settings import require_number
from .runs import Runs
from .stroke import Stroke

MAX_GROWTH = 500
MAX_FEATHER = 100


class EdgeKind(StrEnum):
    AUTOMATIC = "automatic"  # hard or soft, place by place
    HARD = "hard"
    SOFT = "soft"


@dataclass(frozen=True)
class EdgeOptions:
    """The options that shape a cut-out's alpha. They never change the mask.

    Attributes
    ----------
    feather
        The width in pixels over which the edge is blurred afterwards.
    grow
        Pixels by which the edge moves outwards, or inwards if negative.
    refined
        The strokes of the refine brush, under which alpha is estimated afresh. Any other
        stroke among them, of the background or an exact one, rubs out the earlier ones under it.
    drawn, imported
        The page's own strokes and stroke picture, which are not saved here. Where they mark
        background or set pixels exactly, and `refined` does not, the cut-out keeps to the mask.
    """

    kind: EdgeKind = EdgeKind.AUTOMATIC
    feather: float = 0
    grow: int = 0
    refined: tuple[Stroke, ...] = ()
    drawn: tuple[Stroke, ...] = ()
    imported: Runs | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.kind, str) or self.kind not in tuple(EdgeKind):
            raise InputError(f"edges must be one of {', '.join(EdgeKind)}, not {self.kind!r}")
        object.__setattr__(self, "kind", EdgeKind(self.kind))
        object.__setattr__(self, "feather", require_number("feather", self.feather))
        if self.feather > MAX_FEATHER:
            raise InputError(f"feather must be at most {MAX_FEATHER} pixels, not {self.feather}")
        if not isinstance(self.grow, Integral) or abs(int(self.grow)) > MAX_GROWTH:
            raise InputError(
                f"a cut-out grows or shrinks by at most {MAX_GROWTH} whole pixels, not {self.grow}"
            )
        object.__setattr__(self, "grow", int(self.grow))
