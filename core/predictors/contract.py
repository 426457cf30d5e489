"""What the strokes say about one object, node by node, and the interface of a predictor."""

from typing import Protocol, runtime_checkable

import numpy as np

from ..arrays import Array
from ..graph.view import View
from ..masks.components import Parts
from ..masks.runs import Runs

# A stroke this much shorter than the longest one, and than the view, is a touch-up: it speaks
# for its surroundings and not for the whole image.
_TOUCH_UP_OF_LONGEST = 0.45
_TOUCH_UP_OF_VIEW = 0.12

OBJECT, AGAINST, OBJECT_TOUCH_UP, AGAINST_TOUCH_UP = range(4)


class Prompt:
    """One object against all else, in one view.

    Attributes
    ----------
    marks : Runs
        Positive on the object and negative against it, less strokes too fine for this view.
    all_marks : Runs
        The same for every view: with those strokes, and with the ones outside it.
    cover : (nodes, 4) array
        Each node's share under OBJECT, AGAINST, OBJECT_TOUCH_UP and AGAINST_TOUCH_UP strokes.
    reach : (nodes, 2) array
        The thickness and length of the strokes on each node, over the view's side.
    prior : (nodes,) array or None
        Each node's share in the mask that the strokes correct. Then all strokes are touch-ups.
    """

    def __init__(
        self, view: View, k: float, marks: Runs, prior: Runs | None = None, *, whole: bool = False
    ) -> None:
        """`whole` keeps every stroke, for when no closer view will follow."""
        self.view, self.graph = view, view.graph(k)
        side = view.frame.side
        parts = Parts(marks.clipped(view.frame.extent))
        touch_up, slight = touch_ups(parts, side)
        touch_up |= prior is not None
        fine = slight & view.too_fine(parts) & (prior is None and not whole)
        self.prior = None if prior is None else view.share(self.graph, prior)
        self.marks, self.all_marks = parts.chosen(~fine), marks
        amounts = np.zeros((len(parts.area), 6))
        amounts[np.arange(len(amounts)), (parts.label < 0) + 2 * touch_up] = 1
        amounts[:, 4], amounts[:, 5] = parts.thickness / side, parts.length / side
        amounts[fine] = 0
        sums = view.cover(self.graph, parts.picture, amounts[parts.of_span])
        self.cover = sums[:, :4]
        self.inside = sums[:, OBJECT] + sums[:, OBJECT_TOUCH_UP]
        self.outside = sums[:, AGAINST] + sums[:, AGAINST_TOUCH_UP]
        self.reach = sums[:, 4:] / np.maximum(self.inside + self.outside, 1e-12)[:, None]


def touch_ups(parts: Parts, side: float) -> tuple[Array, Array]:
    """Which strokes are touch-ups, and which are those or much thinner than the thickest.

    The object's longest stroke is no touch-up, and its largest is never among the latter.
    """
    length, thickness = parts.length, parts.thickness
    ours = length * (parts.label > 0)
    lesser = (ours < ours.max(initial=0)) | (parts.label < 0)
    limit = min(_TOUCH_UP_OF_LONGEST * length.max(initial=0), _TOUCH_UP_OF_VIEW * side)
    touch_up = lesser & (length < limit)
    bulk = parts.area * (parts.label > 0)
    thinner = thickness < thickness.max(initial=0) / 2
    return touch_up, (touch_up | thinner) & (bulk < bulk.max(initial=1))


class Predictor(Protocol):
    """A source of predicted links. Anything slow is done before, or once per graph."""

    def predict(self, prompt: Prompt) -> Array:
        """The log-odds that each node belongs to the object."""


@runtime_checkable
class Tracer(Protocol):
    """A predictor that also sees where an outline runs inside the nodes."""

    def can_trace(self, prompt: Prompt) -> bool:
        """Whether it does for this prompt."""

    def trace(self, prompt: Prompt, chosen: Array) -> Array:
        """Which of the view's (h, w) pixels make up the object that has the `chosen` nodes.

        Those may include parts that touch no stroke, since a neck can be thinner than a node.
        """


@runtime_checkable
class Separator(Protocol):
    """A predictor that must be asked about one thing at a time."""

    def separate(self, strokes: Runs) -> list[Runs]:
        """One object's own `strokes`, grouped by the thing that they lie on."""
