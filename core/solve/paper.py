"""The paper's methods, which link only the nodes under strokes."""

from dataclasses import replace

import numpy as np
from scipy.spatial.distance import cdist

from ..arrays import Array
from ..cut.methods import cut
from ..errors import Stop
from ..graph.nodes import NodeGraph
from ..graph.seeds import FREE
from ..masks.runs import Runs
from ..settings import Settings
from .coarse import CoarseMask, CoarseSolver
from .nodes import pin

# Scattered objects are small, and none of them gets a closer view. Their outlines are long for
# their area, so the usual smoothness would erase them.
_GAMMA_SHARE = 0.1
_K_SHARE = 0.25


def _fitted(settings: Settings) -> Settings:
    """`settings` with the k and γ that scattered objects need, if they ask for "everywhere"."""
    if not settings.everywhere:
        return settings
    return replace(settings, k=settings.k * _K_SHARE, gamma=settings.potts_weight * _GAMMA_SHARE)


class PaperSolver(CoarseSolver):
    def graph(self, settings: Settings) -> NodeGraph:
        return super().graph(_fitted(settings))

    def masks(
        self, marks: Runs, labels: list[int], settings: Settings, cancelled: Stop
    ) -> list[CoarseMask]:
        view, graph = self._views.whole, self.graph(settings)
        seeds = self._seeds(graph, marks, labels)
        used, compact = np.unique(np.append(seeds, FREE), return_inverse=True)
        nodes = np.full(graph.count, used[-1])
        if len(used) > 2:
            nodes = used[1:][cut(graph, compact[:-1] - 1, _fitted(settings))]
        return [CoarseMask(view.frame, view.paint(graph, np.array([0, *labels])[nodes]), marks)]

    def links(self, marks: Runs, labels: list[int], settings: Settings) -> Array:
        seeds = self._seeds(self.graph(settings), marks, labels)
        return (seeds[:, None] == np.arange(len(labels) + 1)).astype(float)

    def _seeds(self, graph: NodeGraph, marks: Runs, labels: list[int]) -> Array:
        """A label or FREE for each node. With no background stroke, the far border is one."""
        kinds = np.maximum(marks.spans[3], 0)[:, None] == [0, *labels]
        cover = self._views.whole.cover(graph, marks, kinds.astype(float))
        seeds = pin(cover)
        if not cover[:, 0].any():
            distance = cdist(graph.position, graph.position[seeds != FREE]).min(axis=1)
            seeds[graph.far_border(distance) & (seeds == FREE)] = 0
        return seeds
