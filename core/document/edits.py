"""The kinds of edit. Each holds what the user did, and the pixels that this changed."""

from collections.abc import Collection
from typing import Self

from msgspec import Struct
from msgspec.structs import replace

from ..arrays import Box
from ..masks.runs import Runs
from ..masks.stroke import Id, Stroke, StrokeKind


class Edit(Struct, frozen=True, kw_only=True, omit_defaults=True, tag_field="kind"):
    """What every kind of edit has. A subclass's `tag` is its name in saved work.

    Attributes
    ----------
    effect
        By object, 1 on the pixels that the edit gave it and -1 on those that it took.
    stale
        Whether the edit has yet to be solved. `effect` is then what it did before, if anything.
    heeded
        The box within which earlier strokes had a say in the edit.
    predictor
        The assist model that solved the edit, or None for the built-in predictor.
    """

    effect: dict[Id, Runs] = {}
    stale: bool = False
    heeded: Box | None = None
    predictor: str | None = None

    @property
    def drawn(self) -> tuple[Stroke, ...]:
        """The strokes that the edit consists of."""
        return ()

    @property
    def is_needless(self) -> bool:
        """Whether the edit can never change a pixel again, and so need not be kept."""
        return False

    def without(self, labels: Collection[int]) -> "Self | TakenBack":
        """Return the edit as if those objects, or the background, had never been drawn."""
        return replace(self, effect={n: e for n, e in self.effect.items() if n not in labels})


class Drawn(Edit, frozen=True, tag="stroke"):
    """One stroke, which changes only what it touches."""

    stroke: Stroke

    @property
    def drawn(self) -> tuple[Stroke, ...]:
        return (self.stroke,)

    def without(self, labels: Collection[int]) -> "Self | TakenBack":
        edit = super().without(labels)
        is_kept = strokes_without(self.drawn, labels)
        return edit if is_kept else TakenBack(effect=edit.effect, stale=True)


class DrawnTogether(Edit, frozen=True, tag="strokes"):
    """Strokes that are solved all at once, over a stroke picture if there is one."""

    strokes: tuple[Stroke, ...] = ()
    picture: Runs | None = None

    @property
    def drawn(self) -> tuple[Stroke, ...]:
        return self.strokes

    def without(self, labels: Collection[int]) -> "Self | TakenBack":
        picture = self.picture and self.picture.without(*labels)
        strokes = strokes_without(self.strokes, labels)
        return replace(super().without(labels), strokes=strokes, picture=picture or None)


class Placed(Edit, frozen=True, tag="placed"):
    """Masks that are put on the page as they are: imported, merged, cut or once suggested."""

    @property
    def is_needless(self) -> bool:
        return not self.effect


class TakenBack(Edit, frozen=True, tag="taken_back"):
    """What is left of an edit that was removed, until solving has reversed its effect."""

    @property
    def is_needless(self) -> bool:
        return not self.effect


class Cleanup(Edit, frozen=True, tag="cleanup"):
    """An edit that works out new labels from those that it finds, for the whole page."""

    def cleaned(self, labels: Runs, brush: Runs, exact: Runs, transparent: Runs) -> Runs:
        """Return `labels` cleaned, but for `brush` and `exact` marks and `transparent` pixels."""
        raise NotImplementedError


class FillHoles(Cleanup, frozen=True, tag="fill_holes"):
    def cleaned(self, labels: Runs, brush: Runs, exact: Runs, transparent: Runs) -> Runs:
        from ..masks.cleanup import fill_holes  # loads numba

        return fill_holes(labels, brush.over(exact).over(transparent))


class RemoveSpecks(Cleanup, frozen=True, tag="remove_specks"):
    def cleaned(self, labels: Runs, brush: Runs, exact: Runs, transparent: Runs) -> Runs:
        from ..masks.cleanup import remove_specks  # loads numba

        return remove_specks(labels, brush.over(exact))


# The table of edits. Saved work can hold these kinds, and no others.
AnyCleanup = RemoveSpecks | FillHoles
AnyEdit = Drawn | DrawnTogether | Placed | TakenBack | AnyCleanup

# By the name of their command and their option.
CLEANUPS: dict[str, type[AnyCleanup]] = {
    kind.__struct_config__.tag: kind for kind in AnyCleanup.__args__
}


def strokes_without(strokes: tuple[Stroke, ...], labels: Collection[int]) -> tuple[Stroke, ...]:
    """Return the strokes that are not for `labels`. An eraser is for no label, and stays."""
    return tuple(s for s in strokes if s.tool == StrokeKind.ERASER or s.label not in labels)
