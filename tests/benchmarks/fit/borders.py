"""Examples for the network that scores the borders between nodes."""

import numpy as np

from scribblecut.core.evaluation.metrics import OBJECT
from scribblecut.core.graph.views import Views
from scribblecut.core.masks.runs import Runs
from scribblecut.core.predictors.network.contours import border_cues
from scribblecut.core.settings import K

_BACKGROUND_WEIGHT = 0.25  # the background is full of other objects' outlines
_OUTLINE_WEIGHT = 3  # outlines are rare


def border_examples(photo):
    """Each border's cues, whether it is the object's outline, and its weight in the loss."""
    view = Views(photo.pixels).whole
    graph = view.graph(K.default)
    share = view.share(graph, Runs.from_dense(photo.truth == OBJECT))
    a, b = share[graph.stats.first], share[graph.stats.second]
    outline, inner = np.abs(a - b) > 0.6, np.minimum(a, b) > 0.9
    weight = _OUTLINE_WEIGHT * outline + inner + _BACKGROUND_WEIGHT * (np.maximum(a, b) < 0.1)
    return (
        border_cues(graph),
        outline,
        weight * np.sqrt(graph.stats.length / graph.stats.length.mean()),
    )
