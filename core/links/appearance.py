"""The predictor behind "everywhere": looks alone, with no regard for place."""

import numpy as np

from ..arrays import Array
from .distances import likeness
from .prompt import Prompt

_LEAST_SPREAD = 0.08  # of a side's features, so that one flat dab does not reject all else
_SHARPNESS = 2.5  # log-odds per e-fold of the ratio of distances
_UNMARKED_SHARE = 50  # per cent of the area, least like the object, that stands in for background


class AppearancePredictor:
    def predict(self, prompt: Prompt) -> Array:
        graph = prompt.graph
        own = graph.features[:, : graph.features.shape[1] // 2]
        ours = _unlikeness(own, prompt.inside * (prompt.inside >= prompt.outside))
        against = prompt.outside * (prompt.outside > prompt.inside)
        if not against.any():
            area = graph.stats.area
            middle = np.percentile(ours, _UNMARKED_SHARE, weights=area, method="inverted_cdf")
            against = area * (ours >= middle)
        return _SHARPNESS * np.log(_unlikeness(own, against) / ours)


def _unlikeness(features: Array, mass: Array) -> Array:
    """The distance to the nearest node with `mass`, over how much those nodes vary."""
    sources = np.flatnonzero(mass).astype(np.int32)
    if not len(sources):
        return np.ones(len(features))
    planes = np.ascontiguousarray(features.T)
    rows, _ = likeness(planes, planes[:0], sources, mass[sources].astype(np.float32))
    spread = np.sqrt(features[sources].var(axis=0).sum()) + _LEAST_SPREAD
    return (np.sqrt(rows[1]) + _LEAST_SPREAD) / np.sqrt(spread)
