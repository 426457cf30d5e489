"""Strokes as examples for the whole image: regions are selected by their looks."""

from dataclasses import replace

import numpy as np

from ..arrays import Array
from ..graph.nodes import NodeGraph
from ..masks.runs import Runs
from ..predictors.appearance import AppearancePredictor
from ..predictors.contract import Prompt
from ..settings import Settings
from .coarse import CoarseMask, Method, Stop, sided
from .nodes import label_nodes, probabilities

# Scattered objects are small, and none of them gets a closer view. Their outlines are long for
# their area, so the usual smoothness would erase them.
_GAMMA_SHARE = 0.1
_K_SHARE = 0.25


def fitted(settings: Settings) -> Settings:
    """`settings` with the k and γ that scattered objects need, if they ask for "everywhere"."""
    if not settings.everywhere:
        return settings
    return replace(settings, k=settings.k * _K_SHARE, gamma=settings.potts_weight * _GAMMA_SHARE)


class Everywhere(Method):
    def graph(self, settings: Settings) -> NodeGraph:
        return super().graph(fitted(settings))

    def masks(
        self, marks: Runs, labels: list[int], settings: Settings, stop: Stop
    ) -> list[CoarseMask]:
        view, (prompts, odds) = self._views.whole, self._predict(marks, labels, settings)
        nodes = label_nodes(prompts, odds, fitted(settings))
        painted = view.paint(prompts[0].graph, np.array([0, *labels])[nodes])
        return [CoarseMask(view.frame, painted, marks)]

    def links(self, marks: Runs, labels: list[int], settings: Settings) -> Array:
        return probabilities(self._predict(marks, labels, settings)[1])

    def _predict(
        self, marks: Runs, labels: list[int], settings: Settings
    ) -> tuple[list[Prompt], list[Array]]:
        view, k = self._views.whole, fitted(settings).k
        prompts = [Prompt(view, k, sided(marks, label), whole=True) for label in labels]
        return prompts, [AppearancePredictor().predict(prompt).odds for prompt in prompts]
