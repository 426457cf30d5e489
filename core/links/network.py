"""A small residual network over the nodes, and the files that hold its fitted weights."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from ..arrays import Array
from ..kernel import kernel

Weights = Mapping[str, Any]
Mixer = Callable[[Any], Any]

WEIGHTS_FILE = Path(__file__).with_name("weights.npz")
_ROWS = 96  # per matrix product: few enough that BLAS starts no threads


@cache
def load_weights(path: Path = WEIGHTS_FILE) -> Weights:
    with np.load(path) as archive:
        return {name: archive[name].astype(np.float32) for name in archive}


@kernel
def _affine(inputs: Array, weight: Array, bias: Array, floor: float) -> Array:
    """max(inputs @ weight + bias, floor)."""
    outputs = np.empty((len(inputs), len(bias)), np.float32)
    for start in range(0, len(inputs), _ROWS):
        block = outputs[start : start + _ROWS]
        np.dot(inputs[start : start + _ROWS], weight, block)
        for i in range(len(block)):
            for j in range(len(bias)):
                block[i, j] = max(block[i, j] + bias[j], np.float32(floor))
    return outputs


def forward(
    weights: Weights,
    name: str,
    cues: Any,
    mixers: Sequence[Mixer] = (),
    affine: Callable[[Any, Any, Any, float], Any] = _affine,
) -> Any:
    """One log-odds for each row of float32 `cues`, from the layers that begin with `name`.

    Each mixer gives a node the mean state of some set of nodes, such as its neighbours. Fitting
    passes its own `affine`, and so runs this same function on tensors.
    """

    def layer(part: str, inputs: Any, floor: float = 0.0) -> Any:
        return affine(
            inputs, weights[f"{name}.{part}.weight"], weights[f"{name}.{part}.bias"], floor
        )

    state = layer("second", layer("first", cues))
    for index, mixer in enumerate(mixers):
        context = layer(f"context{index}", mixer(state), -np.inf)
        update = (layer(f"own{index}", state, -np.inf) + context).clip(min=0)
        state = state + layer(f"update{index}", update, -np.inf)
    return layer("last", state, -np.inf)[..., 0]
