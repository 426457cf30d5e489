"""The predictor of links that asks SAM 2.1, and blends its masks with the built-in prediction."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from weakref import WeakKeyDictionary

import numpy as np

from ...arrays import Array
from ...graph.nodes import NodeGraph
from ...masks.runs import Runs
from ..contract import Prediction, Predictor, Prompt
from ..network.layers import Weights, forward, load_weights
from ..network.learned import LearnedPredictor
from ..network.terrain import Terrain
from .availability import DEFAULT_MODEL, model_folder
from .cues import Opinion, blend_cues, log_odds, mend_cues
from .dialogue import Answer, Dialogue
from .disputed import decided_whole
from .lattice import Lattice, cell_size
from .outline import traced
from .points import choose_points, correcting_points
from .things import Things

BLEND_FILE = Path(__file__).with_name("blend.npz")
CHAINS = (0, 1, 3, 4, 7)  # of the terrain's: those over neighbours and regions
BLEND, MEND = "blend", "mend"  # the networks for strokes alone, and for strokes on a prior mask
_PRIOR_PULL = 1.5  # log-odds: spoiling a right part of a mask is worse than leaving a wrong one
_FEWEST_CELLS = 40  # along a view's side; a closer view shows more than SAM has seen
_COARSEST_CELL = 5  # view pixels, past which refinement could not mend SAM's outline


class SamPredictor(Predictor):
    """For one image. `prepare` it on any thread, then set it as a `Segmenter`'s assistant.

    `blend` and `built_in` replace the shipped weights. An empty `blend` adjusts nothing.
    """

    def __init__(
        self,
        model: str = DEFAULT_MODEL,
        *,
        blend: Weights | None = None,
        built_in: Weights | None = None,
    ) -> None:
        self._model = model
        self._blend = load_weights(BLEND_FILE) if blend is None else blend
        self._built_in = LearnedPredictor(built_in)
        self._lattices: WeakKeyDictionary[NodeGraph, Lattice] = WeakKeyDictionary()
        self._things: Things | None = None
        self._last: tuple[Prompt, list[Opinion]] | None = None
        self.dialogue: Dialogue | None = None

    def prepare(self, pixels: Array, cancelled: Callable[[], bool] = lambda: False) -> None:
        """Load the model, after downloading it if need be, and encode the image: seconds.

        Encoding raises `Cancelled` soon after `cancelled` returns true.
        """
        folder = model_folder(self._model)
        from .model import Encoding, load  # imports torch

        sam = load(folder)
        self.dialogue = Dialogue(partial(sam.masks, Encoding.of(sam.embeddings(pixels, cancelled))))

    def predict(self, prompt: Prompt) -> Prediction:
        if (task := self.task(prompt)) is None:
            return self._built_in.predict(prompt)
        odds = self.judge(task, self.cues(prompt), self._built_in.prepare(prompt.graph))
        if prompt.mask_share is None:
            odds = decided_whole(prompt, self._opinions(prompt)[-1], odds)
            if self.can_trace(prompt):
                return Prediction(odds, self.trace(prompt, odds > 0) - np.float32(0.5))
            return Prediction(odds)
        return Prediction(odds + _PRIOR_PULL * (2 * prompt.mask_share - 1))

    def can_trace(self, prompt: Prompt) -> bool:
        return self.task(prompt) == BLEND and cell_size(prompt.view) <= _COARSEST_CELL

    def trace(self, prompt: Prompt, chosen: Array) -> Array:
        return traced(prompt, self._lattice(prompt), self._opinions(prompt)[-1], chosen)

    def separate(self, strokes: Runs) -> list[Runs]:
        self._things = self._things or Things(self._dialogue())
        return self._things.separate(strokes)

    def task(self, prompt: Prompt) -> str | None:
        """The network that the prompt is for, or None if it is for the built-in predictor."""
        view = prompt.view
        if prompt.mask_share is None:
            seen = prompt.graph.side / cell_size(view) >= _FEWEST_CELLS
            return BLEND if seen and prompt.inside.any() else None
        # Only the whole view holds all of a prior mask, and there may be many closer ones.
        whole = view.frame.extent.grown(0, view.shape).shape == view.shape
        return MEND if whole and self._opinions(prompt) else None

    def cues(self, prompt: Prompt) -> Array:
        terrain, odds = self._built_in.prepare(prompt.graph), self._built_in.predict(prompt).odds
        cues = blend_cues if prompt.mask_share is None else mend_cues
        return cues(prompt, terrain, odds, self._opinions(prompt))

    def judge(self, task: str, cues: Array, terrain: Terrain) -> Array:
        if not self._blend:
            return cues[:, 0]
        mixers = [terrain.mixers[index] for index in CHAINS]
        return cues[:, 0] + forward(self._blend, task, cues, mixers)

    def _dialogue(self) -> Dialogue:
        if self.dialogue is None:
            raise RuntimeError("call prepare() before predicting")
        return self.dialogue

    def _lattice(self, prompt: Prompt) -> Lattice:
        if prompt.graph not in self._lattices:
            self._lattices[prompt.graph] = Lattice(prompt.view, prompt.graph)
        return self._lattices[prompt.graph]

    def _opinions(self, prompt: Prompt) -> list[Opinion]:
        if self._last is None or self._last[0] is not prompt:
            answers, lattice = self._answers(prompt), self._lattice(prompt)
            self._last = prompt, [Opinion.of(answer, prompt, lattice) for answer in answers]
        return self._last[1]

    def _answers(self, prompt: Prompt) -> Sequence[Answer]:
        """The four to strokes alone. On a prior mask one, or none if there is nothing to ask."""
        if prompt.mask_share is None:
            return self._dialogue().about(choose_points(prompt.marks))
        if not (points := correcting_points(prompt, prompt.mask_share)):
            return ()
        earlier = log_odds(prompt.mask_share).astype(np.float32)[self._lattice(prompt).node_of_cell]
        return (self._dialogue().correcting(points, earlier),)
