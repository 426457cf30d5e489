"""A small residual network over the nodes, and the files that hold its fitted weights."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from ...arrays import Array
from ...kernel import kernel

Weights = Mapping[str, Any]
Mixer = Callable[[Any], Any]

WEIGHTS_FILE = Path(__file__).with_name("weights.npz")
_PRODUCTS = 250_000  # per matrix product: OpenBLAS wakes its threads above 2**18, at a loss
_TILE = 32  # rows taken as one, since a single row is too short to vectorise


@cache
def load_weights(path: Path = WEIGHTS_FILE) -> Weights:
    with np.load(path) as archive:
        return {name: archive[name].astype(np.float32) for name in archive}


@kernel
def _affine(inputs: Array, weight: Array, bias: Array, floor: float, added: Array | None) -> Array:
    """max(inputs @ weight + bias + added, floor)."""
    outputs = np.empty((len(inputs), len(bias)), np.float32)
    rows = _PRODUCTS // weight.size
    for start in range(0, len(inputs), rows):
        np.dot(inputs[start : start + rows], weight, outputs[start : start + rows])
    biases = np.empty(_TILE * len(bias), np.float32)
    for row in range(_TILE):
        for i in range(len(bias)):
            biases[row * len(bias) + i] = bias[i]
    for start in range(0, len(inputs), _TILE):
        block = outputs[start : start + _TILE].ravel()
        if added is not None:
            more = added[start : start + _TILE].ravel()
            for i in range(len(block)):
                block[i] += more[i]
        for i in range(len(block)):
            value = block[i] + biases[i]
            block[i] = value if value > np.float32(floor) else np.float32(floor)
    return outputs


def forward(
    weights: Weights,
    name: str,
    cues: Any,
    mixers: Sequence[Mixer] = (),
    affine: Callable[[Any, Any, Any, float, Any], Any] = _affine,
) -> Any:
    """One log-odds for each row of float32 `cues`, from the layers that begin with `name`.

    Each mixer gives a node the mean state of some set of nodes, such as its neighbours. Fitting
    passes its own `affine`, and so runs this same function on tensors.
    """

    def layer(part: str, inputs: Any, floor: float = -np.inf, added: Any = None) -> Any:
        weight, bias = weights[f"{name}.{part}.weight"], weights[f"{name}.{part}.bias"]
        return affine(inputs, weight, bias, floor, added)

    state = layer("second", layer("first", cues, 0.0), 0.0)
    for index, mixer in enumerate(mixers):
        update = layer(f"own{index}", state, 0.0, layer(f"context{index}", mixer(state)))
        state = layer(f"update{index}", update, added=state)
    return layer("last", state)[..., 0]
