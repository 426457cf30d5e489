"""The built-in predictor: small fitted networks over distances from the strokes."""

from weakref import WeakKeyDictionary

from ...errors import Stop, never
from ...graph.nodes import NodeGraph
from ..contract import Prediction, Predictor, Prompt
from .graph_features import GraphFeatures
from .layers import Features, Weights, evaluate, load_weights
from .prompt_features import edit_features, strokes_features


class LearnedPredictor(Predictor):
    """Runs the `strokes` network on a prompt with no mask, and the `edit` network on others."""

    def __init__(self, weights: Weights | None = None) -> None:
        self.weights = load_weights() if weights is None else weights
        self._graphs: WeakKeyDictionary[NodeGraph, GraphFeatures] = WeakKeyDictionary()

    def predict(self, prompt: Prompt, cancelled: Stop = never) -> Prediction:
        if (graph := self._graphs.get(prompt.graph)) is None:
            graph = self._graphs[prompt.graph] = GraphFeatures(prompt.graph, self.weights)
        if prompt.stroke is None:
            return self.judge("strokes", strokes_features(prompt, graph), prompt, graph)
        return self.judge("edit", edit_features(prompt, graph), prompt, graph)

    def judge(
        self, network: str, features: Features, prompt: Prompt, graph: GraphFeatures
    ) -> Prediction:
        """Run a network, and turn its odds of the stroke's label into odds of the object."""
        odds = evaluate(self.weights, network, features, prompt.graph.count, graph.mixers)
        return Prediction(prompt.sign * odds)
