"""The predictor of links that asks SAM 2.1."""

import numpy as np
from scipy.ndimage import map_coordinates

from ..arrays import Array
from ..links.learned import LearnedPredictor
from ..links.prompt import Prompt
from .availability import DEFAULT_MODEL, model_folder


class SamPredictor:
    def __init__(self, model: str = DEFAULT_MODEL) -> None:
        self._model, self._built_in = model, LearnedPredictor()

    def prepare(self, pixels: Array) -> None:
        folder = model_folder(self._model)
        from .model import Encoding, load  # imports torch

        self._sam = load(folder)
        self._encoding = Encoding.of(self._sam.embeddings(pixels))

    def predict(self, prompt: Prompt) -> Array:
        odds = self._built_in.predict(prompt)
        stroked, frame = np.flatnonzero(prompt.inside), prompt.view.frame
        if prompt.prior is not None or not len(stroked):
            return odds
        places = (prompt.graph.stats.centre * frame.step + frame.extent[:2]) / prompt.view.shape
        points = places[stroked[np.arange(1, 6, 2) * len(stroked) // 6]]
        logits, scores = self._sam.masks(self._encoding, points, np.ones(3))
        best = logits[scores.argmax()]
        return odds / 2 + map_coordinates(best, places.T * len(best) - 0.5, order=1, mode="nearest")
