"""All objects at once on the whole image: the paper's methods, and "everywhere"."""

from dataclasses import replace

import numpy as np

from ..arrays import Array
from ..cut.methods import cut
from ..graph.nodes import NodeGraph
from ..graph.potts import FREE
from ..graph.view import View
from ..masks.runs import Runs
from ..predictors.appearance import AppearancePredictor
from ..predictors.contract import Prompt
from ..settings import DEFAULT_METHOD, Settings
from .nodes import label_nodes, pin, probabilities
from .sketch import Sketch, sided

# Scattered objects are small, and none of them gets a closer view. Their outlines are long for
# their area, so the usual smoothness would erase them.
_EVERYWHERE_GAMMA = 0.1
_EVERYWHERE_K = 0.25
_BORDER_KEPT = 25  # per cent of the border, nearest the strokes, that is not taken as background


def node_scale(settings: Settings) -> float:
    """The k of the whole view's graph."""
    return settings.k * (_EVERYWHERE_K if settings.everywhere else 1)


def sketch_whole(view: View, marks: Runs, labels: list[int], settings: Settings) -> Sketch:
    graph = view.graph(node_scale(settings))
    if settings.everywhere:
        settings = replace(settings, gamma=settings.potts_weight * _EVERYWHERE_GAMMA)
    if settings.method == DEFAULT_METHOD:
        nodes = label_nodes(*_by_looks(view, marks, labels, settings), settings)
    else:
        seeds = _seeds(view, graph, marks, labels)
        used, compact = np.unique(np.append(seeds, FREE), return_inverse=True)
        nodes = np.full(graph.count, used[-1])
        if len(used) > 2:
            nodes = used[1:][cut(graph, compact[:-1] - 1, settings)]
    return Sketch(view.frame, view.paint(graph, np.array([0, *labels])[nodes]), marks)


def whole_links(view: View, marks: Runs, labels: list[int], settings: Settings) -> Array:
    """How much each node is linked to the background and to each object."""
    if settings.method == DEFAULT_METHOD:
        return probabilities(_by_looks(view, marks, labels, settings)[1])
    seeds = _seeds(view, view.graph(node_scale(settings)), marks, labels)
    return (seeds[:, None] == np.arange(len(labels) + 1)).astype(float)


def _by_looks(
    view: View, marks: Runs, labels: list[int], settings: Settings
) -> tuple[list[Prompt], list[Array]]:
    prompts = [
        Prompt(view, node_scale(settings), sided(marks, label), whole=True) for label in labels
    ]
    return prompts, [AppearancePredictor().predict(prompt) for prompt in prompts]


def _seeds(view: View, graph: NodeGraph, marks: Runs, labels: list[int]) -> Array:
    """With no background stroke, the far border stands in for one."""
    values = np.maximum(marks.spans[3], 0)
    cover = view.cover(graph, marks, (values[:, None] == [0, *labels]).astype(float))
    seeds = pin(cover)
    border = np.flatnonzero((graph.stats.rim > 0) & (seeds == FREE))
    if len(border) and not cover[:, 0].any():
        offsets = graph.position[border, None] - graph.position[seeds != FREE]
        distance = np.linalg.norm(offsets, axis=2).min(axis=1)
        seeds[border[distance >= np.percentile(distance, _BORDER_KEPT)]] = 0
    return seeds
