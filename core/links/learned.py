"""The built-in predictor: a small fitted network over distances from the strokes."""

from weakref import WeakKeyDictionary

from ..arrays import Array
from ..graph.nodes import NodeGraph
from .cues import node_cues
from .network import Weights, forward, load_weights
from .prompt import Prompt
from .terrain import Terrain


class LearnedPredictor:
    def __init__(self, weights: Weights | None = None) -> None:
        self.weights = load_weights() if weights is None else weights
        self._terrains: WeakKeyDictionary[NodeGraph, Terrain] = WeakKeyDictionary()

    def prepare(self, graph: NodeGraph) -> Terrain:
        if graph not in self._terrains:
            self._terrains[graph] = Terrain(graph, self.weights)
        return self._terrains[graph]

    def predict(self, prompt: Prompt) -> Array:
        terrain = self.prepare(prompt.graph)
        return self.judge(node_cues(prompt, terrain), terrain)

    def judge(self, cues: Array, terrain: Terrain) -> Array:
        return forward(self.weights, "node", cues, terrain.mixers)
