"""Gradient descent on the networks of `core.predictors.network`, with torch."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from scribblecut.core.predictors.network.layers import Weights, forward
from scribblecut.core.predictors.network.mixers import Mixer, mix

from .sequences import Example

_WIDTH = 32  # of the state, and of the layers that are not listed here
_OUTPUTS = {"first": 48, "group": 64, "beside": 64, "last": 1}
_DECAY = 0.05


class _Mix(torch.autograd.Function):
    """A sparse product with a `Mixer`, whose gradient is the product with its transpose."""

    @staticmethod
    def forward(context: Any, state: Tensor, mixer: Mixer) -> Tensor:
        context.transposed = Mixer(len(state), mixer.sources, mixer.targets, mixer.weights)
        return torch.from_numpy(mix(*mixer, state.detach().float().numpy())).to(state.dtype)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        mixed = mix(*context.transposed, gradient.float().contiguous().numpy())
        return torch.from_numpy(mixed).to(gradient.dtype), None


def _joined(batch: Sequence[Example], name: str) -> Mixer:
    """Return the batch's mixers of this name as one block-diagonal mixer."""
    pooled = {"windows": "grid", "halving windows": "grid"}.get(name, name.rpartition(" ")[0])
    rows = columns = 0
    parts = []
    for example in batch:
        mixer = example.mixers[name]
        parts.append((mixer.targets + rows, mixer.sources + columns, mixer.weights))
        rows += mixer.height
        if name in ("halved windows", "doubling"):
            columns += example.mixers["halved windows"].height // 9
        else:
            columns += example.mixers[pooled].height if pooled else len(example.features)
    return Mixer(rows, *map(np.concatenate, zip(*parts, strict=True)))


class Network:
    """Weights under training. Inputs are standardised here, and that is folded in on export."""

    def __init__(self, name: str, sample: Sequence[Example], start: Weights) -> None:
        """`sample` gives the features' mean and scale. `start` holds any layers to begin with.

        Its names lack the network's prefix, as in "first.weight". Other layers begin at random.
        """
        rows = np.concatenate([example.features[::10] for example in sample]).astype(np.float32)
        self._name, self._features = name, sample[0].names
        self._mean, self._scale = torch.tensor(rows.mean(0)), torch.tensor(1 / (rows.std(0) + 0.2))
        self._weights = {part: torch.tensor(value) for part, value in start.items()}
        if "first.weight" in self._weights:
            self._weights["first.bias"] += self._mean @ self._weights["first.weight"]
            self._weights["first.weight"] /= self._scale[:, None]
        self([sample[0]])  # which makes the layers that are missing
        self._matrices: dict[torch.Size, list[Tensor]] = {}
        rest: list[Tensor] = []
        for value in self._weights.values():
            matrix = value.requires_grad_().ndim == 2 and value.shape[1] > 1
            (self._matrices.setdefault(value.shape, []) if matrix else rest).append(value)
        self._adam = torch.optim.Adam(rest, fused=True)
        self._momenta = {
            key: torch.zeros(len(group), *key) for key, group in self._matrices.items()
        }

    def __call__(self, batch: Sequence[Example]) -> Sequence[Tensor]:
        """Return each example's log-odds.

        Products are in bfloat16, which takes a third of the time.
        """
        inputs = torch.cat([torch.from_numpy(example.features) for example in batch]).float()
        inputs = inputs.sub_(self._mean).mul_(self._scale).bfloat16()
        mixers = {name: _joined(batch, name) for name in batch[0].mixers}
        mixed = (lambda name, state: _Mix.apply(state, mixers[name])) if mixers else None
        odds = forward(inputs, self._layer, mixed).float()
        return odds.split([len(example.features) for example in batch])

    def _layer(self, part: str, inputs: Tensor, relu: bool = True, added: Any = None) -> Tensor:
        """Apply the dense layer named `part`, which is created on its first use."""
        if f"{part}.weight" not in self._weights:
            kind = part.rpartition(".")[2]
            shape = inputs.shape[1], _OUTPUTS.get(kind, _WIDTH)
            gain = 0.1 if kind in ("update", "last") else 1
            self._weights[f"{part}.weight"] = gain * torch.randn(shape) / shape[0] ** 0.5
            self._weights[f"{part}.bias"] = torch.zeros(shape[1])
        weight, bias = (self._weights[f"{part}.{kind}"].bfloat16() for kind in ("weight", "bias"))
        outputs = torch.addmm(bias, inputs, weight)
        outputs = outputs if added is None else outputs.add_(added)
        return functional.relu(outputs, inplace=True) if relu else outputs

    def step(self, loss: Tensor, rate: float) -> None:
        """Muon (Jordan et al. 2024) on the matrices, and Adam on the rest."""
        loss.backward()
        torch.nn.utils.clip_grad_norm_(self._weights.values(), 2, foreach=True)
        self._adam.param_groups[0]["lr"] = rate / 4
        self._adam.step()
        with torch.no_grad():
            for shape, group in self._matrices.items():
                self._momenta[shape].lerp_(torch.stack([value.grad for value in group]), 0.08)
                for value, move in zip(group, _orthogonal(self._momenta[shape]), strict=True):
                    value.mul_(1 - rate * _DECAY).sub_(move, alpha=rate)
        for value in self._weights.values():
            value.grad = None

    def exported(self) -> Weights:
        """Return the weights as `core` reads them, with the names of their features."""
        weights = {part: value.detach().clone() for part, value in self._weights.items()}
        weights["first.bias"] -= self._mean @ weights["first.weight"].mul_(self._scale[:, None])
        named = {f"{self._name}.{part}": value.numpy() for part, value in weights.items()}
        return named | {f"{self._name}.features": np.array(self._features)}


def _orthogonal(matrices: Tensor) -> Tensor:
    """Bring every singular value near 1, by Newton-Schulz steps."""
    x = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-9)
    for _ in range(5):
        gram = x.mT @ x
        x = 3.4445 * x + x @ (2.0315 * gram @ gram - 4.775 * gram)
    return x
