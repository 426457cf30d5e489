"""The paper's methods, which link only the nodes under strokes."""

from dataclasses import replace

import numpy as np
from scipy.spatial.distance import cdist

from ..arrays import Doubles, Integers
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


def _adjusted(settings: Settings) -> Settings:
    """Return `settings`, with the k and γ that scattered objects need if "everywhere" is on."""
    if not settings.everywhere:
        return settings
    return replace(settings, k=settings.k * _K_SHARE, gamma=settings.potts_weight * _GAMMA_SHARE)


class PaperSolver(CoarseSolver):
    """Solves all objects in one cut of the whole view, with no predictor."""

    def graph(self, settings: Settings) -> NodeGraph:
        return super().graph(_adjusted(settings))

    def masks(
        self, marks: Runs, labels: list[int], settings: Settings, cancelled: Stop
    ) -> list[CoarseMask]:
        view, graph = self._views.whole, self.graph(settings)
        seeds = self._seeds(graph, marks, labels)
        used, compact = np.unique(np.append(seeds, FREE), return_inverse=True)
        nodes = np.full(graph.count, used[-1])
        if len(used) > 2:
            nodes = used[1:][cut(graph, compact[:-1] - 1, _adjusted(settings))]
        return [CoarseMask(view.frame, view.paint(graph, np.array([0, *labels])[nodes]), marks)]

    def links(self, marks: Runs, labels: list[int], settings: Settings) -> Doubles:
        seeds = self._seeds(self.graph(settings), marks, labels)
        return (seeds[:, None] == np.arange(len(labels) + 1)).astype(float)

    def _seeds(self, graph: NodeGraph, marks: Runs, labels: list[int]) -> Integers:
        """Return a class or FREE for each node. The far border stands in for background strokes."""
        kinds = np.maximum(marks.spans[3], 0)[:, None] == [0, *labels]
        cover = self._views.whole.cover(graph, marks, kinds.astype(float))
        seeds = pin(cover)
        if not cover[:, 0].any():
            distance = cdist(graph.position, graph.position[seeds != FREE]).min(axis=1)
            seeds[graph.far_border(distance) & (seeds == FREE)] = 0
        return seeds
