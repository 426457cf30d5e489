"""The built-in predictor: a small fitted network over distances from the strokes."""

from weakref import WeakKeyDictionary

from ...arrays import Array
from ...graph.nodes import NodeGraph
from ..contract import Prediction, Predictor, Prompt
from .cues import node_cues
from .layers import Weights, forward, load_weights
from .terrain import Terrain

# Shared, so that an assistant which builds on this predictor reuses the preview's work.
_TERRAINS: WeakKeyDictionary[NodeGraph, tuple[Weights, Terrain]] = WeakKeyDictionary()


class LearnedPredictor(Predictor):
    def __init__(self, weights: Weights | None = None) -> None:
        self.weights = load_weights() if weights is None else weights

    def prepare(self, graph: NodeGraph) -> Terrain:
        known = _TERRAINS.get(graph)
        if known is None or known[0] is not self.weights:
            known = _TERRAINS[graph] = self.weights, Terrain(graph, self.weights)
        return known[1]

    def predict(self, prompt: Prompt) -> Prediction:
        terrain = self.prepare(prompt.graph)
        return Prediction(self.judge(node_cues(prompt, terrain), terrain))

    def judge(self, cues: Array, terrain: Terrain) -> Array:
        return forward(self.weights, "node", cues, terrain.mixers)
