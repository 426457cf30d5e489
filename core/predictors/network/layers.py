"""Small residual networks over the nodes, and the file that holds their fitted weights."""

from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from ...arrays import Bools, Floats, Reals
from ...errors import InputError
from ...kernel import kernel
from ...lanes import LANES, add_scaled, at_least, load, padded, store
from .mixers import Mixer, mix

Weights = Mapping[str, Any]
Features = dict[str, Reals | Bools | float]  # by name: a value for each row, or one for all

WEIGHTS_FILE = Path(__file__).with_name("weights.npz")
# What each block of a node network gathers its context from, in order.
BLOCKS = ("within", "medium", "colours", "fine", "grid", "alike", "coarse", "fine", "within")
_NOTHING = np.zeros((0, 0), np.float32)


@cache
def load_weights(path: Path = WEIGHTS_FILE) -> Weights:
    with np.load(path) as archive:
        return dict(archive)


def feature_matrix(features: Features, rows: int) -> Floats:
    """Stack named features into a (rows, features) matrix."""
    matrix = np.empty((len(features), rows), np.float32)
    for index, values in enumerate(features.values()):
        matrix[index] = values
    return matrix.T.copy()


def evaluate(
    weights: Weights, name: str, features: Features, rows: int, mixers: Mapping[str, Mixer]
) -> Floats:
    """Run the network `name` on named `features`, and return (rows,) log-odds.

    Raises `InputError` if the weights were fitted on other features.
    """
    if (fitted := weights[f"{name}.features"].tolist()) != list(features):
        differing = ", ".join(sorted(features.keys() ^ fitted)) or "their order"
        raise InputError(f"the {name} network was fitted on other features: {differing}")

    def layer(part: str, inputs: Floats, relu: bool = True, added: Floats | None = None) -> Floats:
        weight, bias = weights[f"{name}.{part}.weight"], weights[f"{name}.{part}.bias"]
        return _affine(inputs, weight, bias, 0.0 if relu else -np.inf, added)

    mixed = (lambda kind, state: mix(*mixers[kind], state)) if mixers else None
    return forward(feature_matrix(features, rows), layer, mixed)


def forward(inputs: Any, layer: Callable[..., Any], mixed: Callable[[str, Any], Any] | None) -> Any:
    """Run the forward pass, on arrays here and on tensors in fitting.

    `layer(name, inputs, relu, added)` applies a dense layer, and `mixed(name, state)` a mixer.
    Without `mixed` there is no message passing, and the network is a plain perceptron.
    """
    state = layer("second", layer("first", inputs))
    for index, kind in enumerate(BLOCKS if mixed else ()):
        assert mixed
        context, name = mixed(kind, state), f"block{index}"
        if kind in ("within", "alike"):
            context = layer(f"{name}.context", context, False)
        else:  # groups are few, so they can afford wider layers
            if kind == "grid":
                context = _convolutions(name, context, layer, mixed)
            elif kind != "colours":
                beside = layer(f"{name}.beside", mixed(f"{kind} beside", context), False)
                context = layer(f"{name}.group", context, True, beside)
            else:
                context = layer(f"{name}.group", context)
            context = mixed(f"{kind} back", layer(f"{name}.context", context, False))
        state = layer(f"{name}.update", layer(f"{name}.own", state, True, context), False, state)
    return layer("last", state, False)[:, 0]


def _convolutions(
    name: str, cells: Any, layer: Callable[..., Any], mixed: Callable[[str, Any], Any]
) -> Any:
    """Run a two-level U-Net on the (cells, width) state of the grid, which lets it see shapes."""

    def convolved(part: str, window: str, inputs: Any) -> Any:
        windows = mixed(window, inputs).reshape(-1, 9 * inputs.shape[1])
        return layer(f"{name}.{part}", windows)

    cells = convolved("cells", "windows", cells)
    halved = convolved("halve", "halving windows", cells)
    for part in ("wide", "wider"):
        halved = halved + convolved(part, "halved windows", halved)
    return convolved("join", "windows", cells + mixed("doubling", halved))


def _affine(
    inputs: Floats, weight: Floats, bias: Floats, floor: float, added: Floats | None
) -> Floats:
    """Return max(inputs @ weight + bias + added, floor)."""
    width, weight = len(bias), padded(weight)
    outputs = np.empty((len(inputs), weight.shape[1]), np.float32)
    added = _NOTHING if added is None else padded(added)
    inputs = np.ascontiguousarray(inputs, np.float32)
    _multiply(inputs, weight, padded(bias), added, np.float32(floor), outputs)
    return outputs[:, :width]


@kernel
def _multiply(
    inputs: Floats, weight: Floats, bias: Floats, added: Floats, floor: np.float32, outputs: Floats
) -> None:
    """Fill the `outputs` of `_affine`, whose rows are whole lanes. `added` may have no rows.

    The sums of six rows are made at once, which fills the vector registers of most processors.
    The last six repeat the final row if they must.
    """
    last, (depth, width) = len(inputs) - 1, weight.shape
    for top in range(0, len(inputs), 6):
        rows = (
            top,
            min(top + 1, last),
            min(top + 2, last),
            min(top + 3, last),
            min(top + 4, last),
            min(top + 5, last),
        )
        for column in range(0, width, LANES):
            a = b = c = d = e = f = load(bias, column)
            for k in range(depth):
                weights = load(weight, k * width + column)
                a = add_scaled(a, inputs[rows[0], k], weights)
                b = add_scaled(b, inputs[rows[1], k], weights)
                c = add_scaled(c, inputs[rows[2], k], weights)
                d = add_scaled(d, inputs[rows[3], k], weights)
                e = add_scaled(e, inputs[rows[4], k], weights)
                f = add_scaled(f, inputs[rows[5], k], weights)
            for index in range(6):
                at, sums = rows[index] * width + column, (a, b, c, d, e, f)[index]
                if len(added):
                    sums = add_scaled(sums, 1, load(added, at))
                store(outputs, at, at_least(sums, floor))
