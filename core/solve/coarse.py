"""Masks at the scale of a view, their refinement, and the interface of their solvers."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..arrays import Doubles
from ..errors import Stop
from ..graph.nodes import NodeGraph
from ..graph.view import Frame
from ..graph.views import Views
from ..masks.runs import Runs
from ..refine.levels import refine
from ..refine.smoothing import smoothed
from ..settings import Settings

_TRACED_FIRMNESS = 4.0  # colours mostly roughen a predictor's own outline, unless the edge is crisp


@dataclass(frozen=True)
class CoarseMask:
    """A mask as the cut leaves it, before it is brought to full size.

    `labels` covers the whole image at the pyramid level of `frame`. `marks` are the full-size
    strokes that refinement must obey.
    """

    frame: Frame
    labels: Runs
    marks: Runs
    sigma: float = 0  # of the blur that smooths its outline, in the level's pixels
    traced: bool = False  # whether that outline comes from a predictor's pixels

    @cached_property
    def enlarged(self) -> Runs:
        """The mask at full size, smoothed but not refined, as a preview shows it."""
        return smoothed(self.labels, self.sigma).enlarged(self.frame.step, self.marks.shape)

    def refined(self, views: Views, cancelled: Stop) -> Runs:
        """Return the mask at full size, with its outline refined on the pixels."""
        level, firmness = self.frame.level, _TRACED_FIRMNESS if self.traced else 1.0
        return refine(views, self.labels, level, self.marks, cancelled, firmness, self.sigma)


class CoarseSolver(ABC):
    """Solves all strokes at once, into coarse masks."""

    def __init__(self, views: Views) -> None:
        self._views = views

    def graph(self, settings: Settings) -> NodeGraph:
        """Return the graph of the whole view's nodes."""
        return self._views.whole.graph(settings.k)

    @abstractmethod
    def masks(
        self, marks: Runs, labels: list[int], settings: Settings, cancelled: Stop
    ) -> list[CoarseMask]:
        """Solve the objects `labels`, which all have marks. Later masks lie on top."""

    @abstractmethod
    def links(self, marks: Runs, labels: list[int], settings: Settings) -> Doubles:
        """Return each node's links to the background and the objects, as (nodes, 1 + labels)."""


def signed_marks(marks: Runs, label: int, value: int = 1) -> Runs:
    """Return `marks` as the object `label` sees them: `value` on its own, and −1 on all others."""
    return marks.mapped(lambda values: np.where(values == label, value, -1 * (values != 0)))
