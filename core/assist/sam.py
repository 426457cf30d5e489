"""The predictor of links that asks SAM 2.1, and blends its masks with the built-in prediction."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from weakref import WeakKeyDictionary

import numpy as np

from ..arrays import Array
from ..graph.nodes import NodeGraph
from ..links.learned import LearnedPredictor
from ..links.network import Weights, forward, load_weights
from ..links.prompt import Prompt
from ..links.terrain import Terrain
from .availability import DEFAULT_MODEL, model_folder
from .cues import BUILT_IN_LIMIT, Opinion, blend_cues, log_odds
from .dialogue import Dialogue
from .lattice import Lattice, cell_size
from .outline import traced
from .points import choose_points, heart

BLEND_FILE = Path(__file__).with_name("blend.npz")
CHAINS = (0, 1, 3, 4, 7)  # of the terrain's: those over neighbours and regions
SHARPNESS = 2.0  # of SAM's log-odds: a node that it half covers is not in doubt, only cut through
_CORRECTION_WEIGHT = 2.0  # of SAM against the built-in predictor, on a prior mask
_FEWEST_CELLS = 40  # along a view's side; a closer view shows more than SAM has seen
_COARSEST_CELL = 5  # view pixels, past which refinement could not mend SAM's outline


class SamPredictor:
    """For one image. `prepare` it on any thread, then set it as a `Segmenter`'s assistant.

    `blend` and `built_in` replace the shipped weights. An empty `blend` leaves SAM's word as it is.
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

    def predict(self, prompt: Prompt) -> Array:
        if self.blends(prompt):
            return self.judge(self.cues(prompt), self._built_in.prepare(prompt.graph))
        odds = self._built_in.predict(prompt)
        # Only the whole view holds all of a prior mask, and there may be many closer ones.
        whole = prompt.view.frame.extent.grown(0, prompt.view.shape).shape == prompt.view.shape
        if prompt.prior is not None and whole:
            correction = _CORRECTION_WEIGHT * self._correction(prompt, prompt.prior)
            return odds.clip(-BUILT_IN_LIMIT, BUILT_IN_LIMIT) + correction
        return odds

    def trace(self, prompt: Prompt, chosen: Array) -> Array:
        graph = prompt.graph
        if self.blends(prompt) and cell_size(prompt.view) <= _COARSEST_CELL:
            return traced(prompt, self._lattice(prompt), self._opinions(prompt)[-1], chosen)
        return graph.attached(chosen, prompt.inside > 0)[graph.regions]

    def blends(self, prompt: Prompt) -> bool:
        """Whether the prompt is one for the blend, rather than for the built-in predictor."""
        cells = prompt.graph.side / cell_size(prompt.view)
        return prompt.prior is None and cells >= _FEWEST_CELLS and bool(prompt.inside.any())

    def cues(self, prompt: Prompt) -> Array:
        terrain, odds = self._built_in.prepare(prompt.graph), self._built_in.predict(prompt)
        return blend_cues(prompt, terrain, odds, self._opinions(prompt))

    def judge(self, cues: Array, terrain: Terrain) -> Array:
        if not self._blend:
            return SHARPNESS * cues[:, 0]
        mixers = [terrain.mixers[index] for index in CHAINS]
        return SHARPNESS * cues[:, 0] + forward(self._blend, "blend", cues, mixers)

    def _correction(self, prompt: Prompt, prior: Array) -> Array | float:
        """SAM's log-odds for a prior mask that the strokes correct, or 0 if it cannot be asked."""
        points = choose_points(prompt.all_marks, correcting=True).touch_ups
        kept = (prior > 0.5) & (prompt.outside == 0)
        if not points or not kept.any():
            return 0.0
        lattice = self._lattice(prompt)
        earlier = log_odds(prior).astype(np.float32)[lattice.node_of_cell]
        answer = self._dialogue().correcting((heart(prompt, kept), *points), earlier)
        return log_odds(Opinion.of(answer, prompt, lattice).fused)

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
            answers = self._dialogue().about(choose_points(prompt.all_marks))
            lattice = self._lattice(prompt)
            self._last = prompt, [Opinion.of(answer, prompt, lattice) for answer in answers]
        return self._last[1]
