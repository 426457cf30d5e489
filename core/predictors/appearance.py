"""The predictor behind "everywhere": looks alone, with no regard for place."""

import numpy as np
from scipy.spatial.distance import cdist

from ..arrays import Array
from ..graph.nodes import NodeGraph
from .contract import Prediction, Predictor, Prompt

_TEXTURE_WEIGHT = 0.5
_BANDWIDTH = 1.5  # squared feature distance within which stroked nodes count as one look
_MOST_SOURCES = 300
_SCALE = (-0.3, 1.5)  # on which 0 is the background's look and 1 the object's
_SPREAD_ROUNDS = 3  # of averaging over neighbours, for local thresholds
_GLOBAL_PULL = 0.3  # of the image's threshold on each local one
_GLOBAL_SHARE = 0.85  # strong outlines dominate the mean, and faint ones lie lower
_SHARPNESS = 4
_SURE = 1.2  # a log-ratio of distances beyond which a node simply matches one side's strokes
_RESOLUTION = 0.08  # of feature distances


class AppearancePredictor(Predictor):
    def predict(self, prompt: Prompt) -> Prediction:
        graph = prompt.graph
        looks = graph.features[:, : graph.features.shape[1] // 2].astype(np.float64)
        looks[:, -1] *= _TEXTURE_WEIGHT
        ours = prompt.inside * (prompt.inside >= prompt.outside)
        like, near = _nearest_look(looks, ours if ours.any() else prompt.inside)
        against = prompt.outside * (prompt.outside > prompt.inside)
        if not against.any():  # the half of the image least like the object stands in
            area = graph.stats.area
            against = area * (near >= np.quantile(near, 0.5, weights=area, method="inverted_cdf"))
        unlike, far = _nearest_look(looks, against)
        axis = like - unlike
        score = ((looks - unlike) * axis).sum(axis=1) / ((axis**2).sum(axis=1) + _RESOLUTION**2)
        match = np.log((far + _RESOLUTION) / (near + _RESOLUTION))
        margin = _above_outlines(graph, score.clip(*_SCALE)).clip(-1, 1)
        return Prediction(_SHARPNESS * (margin + 2 * (match - match.clip(-_SURE, _SURE))))


def _nearest_look(looks: Array, mass: Array) -> tuple[Array, Array]:
    """Each node's mean of the stroked looks near its own, and its distance to the nearest."""
    sources = np.flatnonzero(mass)
    sources = sources[:: -(-len(sources) // _MOST_SOURCES)]
    squares = cdist(looks, looks[sources], "sqeuclidean")
    weights = mass[sources] / (squares + _BANDWIDTH) ** 2
    return weights @ looks[sources] / weights.sum(axis=1)[:, None], np.sqrt(squares.min(axis=1))


def _above_outlines(graph: NodeGraph, score: Array) -> Array:
    """`score` against the level at which it changes fastest nearby.

    Objects differ in brightness, so no one threshold fits the faint and the bright alike.
    """
    stats = graph.stats
    one, other = score[stats.first], score[stats.second]
    step = stats.length * np.abs(one - other) + 1e-9
    level = step * (one + other) / 2
    if not len(step):
        return score - 0.5
    overall = max(_GLOBAL_SHARE * level.sum() / step.sum(), 0.1)
    local = np.column_stack([graph.touching.totals(level), graph.touching.totals(step)])
    local /= graph.touching.totals(stats.length)[:, None]
    for _ in range(_SPREAD_ROUNDS):
        local = (local + graph.surround @ local) / 2
    pull = _GLOBAL_PULL * step.sum() / stats.length.sum()
    return (score - (local[:, 0] + pull * overall) / (local[:, 1] + pull)) / overall
