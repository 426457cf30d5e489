"""What a predictor is asked about one object, and what it answers."""

from abc import ABC, abstractmethod
from copy import copy
from typing import NamedTuple

import numpy as np

from ..arrays import Bools, Box, Doubles, Floats, Reals
from ..errors import Stop, never
from ..graph.view import View
from ..masks.components import Parts
from ..masks.runs import Runs
from .proposer import Proposer

# A stroke this much shorter than the longest one, and than the view, is a touch-up: it speaks
# for its surroundings and not for the whole image.
_TOUCH_UP_OF_LONGEST = 0.45
_TOUCH_UP_OF_VIEW = 0.12

OBJECT, AGAINST, OBJECT_TOUCH_UP, AGAINST_TOUCH_UP = range(4)


class Neighbours(NamedTuple):
    """The other objects round an edit, as full-size pictures. They are its cannot-links."""

    spared: Runs  # not 0 on those that must keep every pixel
    touched: Runs  # the labels of those under the stroke, from which it may take a thing

    @classmethod
    def none(cls, shape: tuple[int, int]) -> "Neighbours":
        return cls(Runs.empty(shape), Runs.empty(shape))


class Prompt:
    """A question about one object against all else, in one view. There are two kinds.

    Without a `mask`: which nodes make up the object that has these `marks`? That is asked of
    all strokes at once, and of an edit's stroke on a thing that has no mask yet.
    With a `mask` and a `stroke`: which nodes make up the object once that stroke corrects it?

    Attributes
    ----------
    marks : Runs
        Full size, positive on the object and negative against it. With a `mask`, these are the
        earlier strokes, and they stay the same object through a drag, as the mask does.
    mask, stroke : Runs or None
        Full size. The mask is 1 on the object, and the stroke is all 1 or all −1.
    sign : int
        −1 if there is a stroke and it removes, and otherwise 1.
    resolved : Runs
        The `marks` inside the view, less those that are left to a closer one.
    cover : (nodes, 4) array
        Each node's share under OBJECT, AGAINST, OBJECT_TOUCH_UP and AGAINST_TOUCH_UP strokes.
        With a `mask`, the only touch-up is `stroke`.
    stroke_size : (nodes, 2) array
        The thickness and length of the `marks` on each node, over the view's side.
    mask_share : (nodes,) array or None
        Each node's share in `mask`.
    neighbours : Neighbours
    step : int
        How many sizes up from its best nested candidate the predictor should go; down if negative.
    box : Box or None
        The box that the object fills, if the user drew one. The `marks` then only stand in for it.
    """

    def __init__(
        self, view: View, k: float, marks: Runs, mask: Runs | None = None, *, whole: bool = False
    ) -> None:
        """Measure the strokes on the nodes of `view` at the superpixel size `k`.

        `whole` keeps even the finest strokes, for when no closer view will follow.
        """
        self.view, self.graph = view, view.graph(k)
        self.marks, self.mask, self.whole = marks, mask, whole
        self.stroke: Runs | None = None
        self.box: Box | None = None
        self.sign, self.step, self.neighbours = 1, 0, Neighbours.none(marks.shape)
        self.mask_share = None if mask is None else view.share(self.graph, mask)
        side = view.frame.side
        parts = Parts(marks.clipped(view.frame.extent))
        touch_up, slight = touch_ups(parts, side)
        touch_up &= mask is None
        fine = slight & view.frame.too_fine(parts.thickness, parts.length)
        fine &= mask is None and not whole
        self.resolved = parts.chosen(~fine)
        amounts = np.zeros((len(parts.area), 6))
        amounts[np.arange(len(amounts)), (parts.label < 0) + 2 * touch_up] = 1
        amounts[:, 4], amounts[:, 5] = parts.thickness / side, parts.length / side
        amounts[fine] = 0
        sums = view.cover(self.graph, parts.picture, amounts[parts.of_span])
        self.cover = sums[:, :4]
        self.stroke_size = sums[:, 4:] / np.maximum(self.cover.sum(axis=1), 1e-12)[:, None]

    def corrected_by(self, stroke: Runs) -> "Prompt":
        """Return this prompt with a new stroke, at a cost independent of the earlier ones."""
        prompt = copy(self)
        prompt.stroke, prompt.cover = stroke, self.cover.copy()
        prompt.sign = sign_of(stroke)
        kind = OBJECT_TOUCH_UP if prompt.sign > 0 else AGAINST_TOUCH_UP
        prompt.cover[:, kind] = self.view.share(self.graph, stroke)
        return prompt

    def among(self, neighbours: Neighbours, step: int = 0, box: Box | None = None) -> "Prompt":
        """Return this prompt with an edit's `neighbours`, `step` and `box`."""
        prompt = copy(self)
        prompt.neighbours, prompt.step, prompt.box = neighbours, step, box
        return prompt

    @property
    def neighbour_shares(self) -> tuple[Doubles, Doubles]:
        """Each node's share in the spared neighbours, and in the touched ones."""
        spared, touched = (self.view.lasting_share(self.graph, each) for each in self.neighbours)
        return spared, touched

    @property
    def inside(self) -> Doubles:
        """Each node's share under any stroke for the object."""
        return self.cover[:, OBJECT] + self.cover[:, OBJECT_TOUCH_UP]

    @property
    def outside(self) -> Doubles:
        """Each node's share under any stroke against it."""
        return self.cover[:, AGAINST] + self.cover[:, AGAINST_TOUCH_UP]


def sign_of(stroke: Runs) -> int:
    """Return 1 for a stroke that adds, and −1 for one that removes."""
    return 1 if stroke.values.max() > 0 else -1


def touch_ups(parts: Parts, side: float) -> tuple[Bools, Bools]:
    """Return two masks over the strokes `parts`, in a view whose side is `side` pixels.

    The first marks the touch-ups. The second marks the slight strokes: touch-ups, and strokes under
    half as thick as the thickest. The object's longest stroke is never a touch-up, and its largest
    is never slight.
    """
    length, thickness = parts.length, parts.thickness
    ours = length * (parts.label > 0)
    lesser = (ours < ours.max(initial=0)) | (parts.label < 0)
    limit = min(_TOUCH_UP_OF_LONGEST * length.max(initial=0), _TOUCH_UP_OF_VIEW * side)
    touch_up = lesser & (length < limit)
    bulk = parts.area * (parts.label > 0)
    thinner = thickness < thickness.max(initial=0) / 2
    return touch_up, (touch_up | thinner) & (bulk < bulk.max(initial=1))


class Prediction(NamedTuple):
    """A predictor's answer: the log-odds that each node belongs to the object.

    Attributes
    ----------
    odds : (nodes,) array
    pixel_odds : (h, w) array or None
        The same for the view's pixels, from a predictor that sees outlines inside the nodes.
        The mask follows them wherever the cut does not overrule `odds`.
    step : int
        The number of sizes that the predictor went, which is the prompt's `step` or nearer to 0.
    """

    odds: Reals
    pixel_odds: Reals | None = None
    step: int = 0


class Predictor(ABC):
    """Predicts an object's nodes from a prompt. Slow work is cached for each graph or view."""

    @abstractmethod
    def predict(self, prompt: Prompt, cancelled: Stop = never) -> Prediction:
        """Return the log-odds for `prompt`, which must depend on nothing else.

        Slow work raises `Cancelled` soon after `cancelled` returns true.
        """

    def separate(self, strokes: Runs) -> list[Runs]:
        """Split one label's `strokes` into groups, each of which is prompted separately."""
        return [strokes]

    def feature_maps(self, channels: tuple[int, ...]) -> list[Floats]:
        """Return (h, w, n) feature maps of these image channels, for the pixel classifier."""
        return []

    def proposer(self, crop: Box, cancelled: Stop = never) -> Proposer | None:
        """Encode a `crop` for finding objects, on any thread. Return None if this model cannot."""
        return None

    def for_previews(self) -> "Predictor":
        """Return a variant that never does slow work, so its answers may depend on its caches."""
        return self
