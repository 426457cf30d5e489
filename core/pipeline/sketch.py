"""A result on nodes, and its way to full size."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..graph.view import Frame
from ..graph.views import Views
from ..masks.runs import Runs
from ..refine.levels import refine

Stop = Callable[[], bool]


@dataclass(frozen=True)
class Sketch:
    """`labels` covers the whole image at the level of `frame`, and was solved from `marks`."""

    frame: Frame
    labels: Runs
    marks: Runs
    firmness: float = 1.0  # of its outline, against one that follows the nodes

    @cached_property
    def enlarged(self) -> Runs:
        return self.labels.enlarged(self.frame.step, self.marks.shape)

    def refined(self, views: Views, cancelled: Stop) -> Runs:
        return refine(views, self.labels, self.frame.level, self.marks, cancelled, self.firmness)


def sided(marks: Runs, label: int) -> Runs:
    """`marks` as one object sees them: every other stroke is background."""
    return marks.mapped(lambda values: np.where(values == label, label, -1 * (values != 0)))
