"""One stage of the fit. The network learns on the corrections of its own latest errors."""

from collections import deque
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator

from scribblecut.core.predictors.network.layers import Weights

from . import losses, sequences
from .network import Network
from .photos import Photo, draw_photo
from .sequences import Example

_TASKS = {
    "border": (sequences.border_examples, losses.border_loss),
    "strokes": (sequences.strokes_examples, losses.strokes_loss),
    "edit": (sequences.edit_examples, losses.edit_loss),
}
_BATCH = 6  # examples in a step
_REMEMBERED = 9000  # examples, of about 0.4 MB each
_AHEAD = 0.06  # of the photos are played before the first step
_WARM_UP = 50  # steps


class Stage(NamedTuple):
    """The network to fit, and the schedule and data to fit it with."""

    network: str
    seed: int
    photos: int  # to play
    steps: int  # after each photo
    rate: float
    generated: float  # the share of generated scenes among the photos
    crowds: float = 0  # and of crowds, which teach that a short stroke may mean a small thing
    caution: float = 0  # log-odds that are taken off every answer once the network is fitted
    start: str | None = None  # the network whose layers it begins with


def fit(
    stage: Stage,
    photos: Sequence[Photo],
    weights: Weights,
    report: Callable[[int, float, Weights], None] = lambda *_: None,
) -> Weights:
    """Return `weights` with the stage's network fitted on `photos`.

    `report` gets the number of photos played, the latest loss and the weights so far.
    """
    rng: Generator = np.random.default_rng(stage.seed)
    torch.manual_seed(stage.seed)
    play, loss_of = _TASKS[stage.network]
    examples: deque[Example] = deque(maxlen=_REMEMBERED)
    while len(examples) < _BATCH:
        for _ in range(int(_AHEAD * stage.photos) + 1):
            examples += play(draw_photo(photos, rng, stage.generated, stage.crowds), weights, rng)
    network, steps = Network(stage.network, examples, _start(stage, weights)), 0
    for played in range(1, stage.photos + 1):
        for _ in range(stage.steps):
            # Newer examples are drawn more often, having had fewer turns.
            batch = [examples[int(len(examples) * age**0.6)] for age in rng.random(_BATCH)]
            loss = torch.stack(list(map(loss_of, network(batch), batch))).mean()
            steps += 1
            pace = min(steps / _WARM_UP, 1 - (steps - 1) / (stage.photos * stage.steps))
            network.step(loss, stage.rate * pace)
        weights = {**weights, **network.exported()}
        if played < (1 - _AHEAD) * stage.photos:
            examples += play(draw_photo(photos, rng, stage.generated, stage.crowds), weights, rng)
        report(played, loss.item(), weights)
    bias = f"{stage.network}.last.bias"
    return {**weights, bias: weights[bias] - np.float32(stage.caution)}


def _start(stage: Stage, weights: Weights) -> Weights:
    """Return the layers of the network `stage.start`, to begin with.

    If that is another network, its first layer is left out, since it takes other features.
    """
    layers = {name.partition(".")[::2]: value for name, value in weights.items()}
    return {
        part: value
        for (network, part), value in layers.items()
        if network == stage.start and part != "features"
        if network == stage.network or not part.startswith("first")
    }
