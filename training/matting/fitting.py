"""The networks in torch, their losses, and the loop that fits both on a stream of composites."""

from collections import deque
from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from scribblecut.core.arrays import Bools, Floats, Int64s
from scribblecut.core.cutout import network
from scribblecut.core.cutout.features import PLANES, coarse_features, fine_features, sides
from scribblecut.core.cutout.planes import enlarged, reduced

from .composites import composite
from .masks import marked
from .sources import Sources

_SIDES = {1: 320, 2: 384, 3: 432, 4: 512, 5: 480}  # a picture's side for each zoom
_ZOOM_SHARES = {"coarse": (0.88, 0.09, 0.03, 0, 0), "fine": (0.55, 0.2, 0.1, 0.1, 0.05)}
_CROPS = {"coarse": (10, 96), "fine": (32, 32)}  # how many make a batch, and their side
_STEPS_PER_PICTURE = {"coarse": 3, "fine": 5}
_KEPT = 250  # the latest pictures, from which crops are drawn


class UNet(nn.Module):
    """Kernels are kept as matrices, which is what the Muon optimiser takes."""

    def __init__(self, widths: tuple[int, ...], outputs: int) -> None:
        super().__init__()
        self.levels = len(widths)
        self.shapes = {"first": (widths[0], 3, 3, PLANES), "last": (outputs, 1, 1, widths[0])}
        for level, (narrow, wide) in enumerate(pairwise(widths)):
            self.shapes[f"down{level + 1}"] = wide, 3, 3, narrow
            self.shapes[f"across{level + 1}"] = wide, 3, 3, wide
            self.shapes[f"narrow{level}"] = narrow, 1, 1, wide
            self.shapes[f"join{level}"] = narrow, 1, 1, narrow
            self.shapes[f"up{level}"] = narrow, 3, 3, narrow
        self.layers = nn.ModuleDict(
            {name: nn.Linear(np.prod(shape[1:]), shape[0]) for name, shape in self.shapes.items()}
        )
        for values in self.layers["last"].parameters():
            nn.init.zeros_(values)

    def kernel(self, name: str) -> Tensor:
        return self.layers[name].weight.view(self.shapes[name]).permute(0, 3, 1, 2)

    def forward(self, features: Tensor) -> Tensor:
        """Take (N, H, W, PLANES) in bfloat16, and return (C, N, H, W) in float32."""

        def convolve(
            name: str,
            inputs: Tensor,
            stride: int = 1,
            added: Tensor | None = None,
            relu: bool = True,
        ) -> Tensor:
            kernel, bias = self.kernel(name).bfloat16(), self.layers[name].bias.bfloat16()
            result = functional.conv2d(inputs, kernel, bias, stride, kernel.shape[-1] // 2)
            result = result if added is None else result.add_(added)
            return result.relu_() if relu else result

        output = network.u_net(features.permute(0, 3, 1, 2), self.levels, convolve, _doubled)
        return output.transpose(0, 1).to(torch.float32, memory_format=torch.contiguous_format)


def _doubled(planes: Tensor) -> Tensor:
    return functional.interpolate(planes, scale_factor=2, mode="bilinear")


class Example(NamedTuple):
    """One picture as a network sees it."""

    features: Tensor  # (H, W, PLANES)
    truths: Tensor  # (C, H, W): alpha, the mask, and for the fine network four sets of colours
    places: Int64s  # (n, 2) rows and columns on which crops are centred


def _example(features: Floats, truths: list[Floats], wanted: Bools, rng: Generator) -> Example:
    planes = torch.from_numpy(features).bfloat16().permute(1, 2, 0).contiguous()
    places = np.flatnonzero(wanted) if wanted.any() else np.arange(wanted.size)
    places = np.column_stack(np.divmod(rng.choice(places, 64), wanted.shape[1]))
    return Example(planes, torch.from_numpy(np.stack(truths)).half(), places)


def example(name: str, sources: Sources, coarse: UNet, rng: Generator) -> Example:
    """Make a composite for a network. The fine one starts from what `coarse` makes of it."""
    zoom = int(rng.choice(list(_SIDES), p=_ZOOM_SHARES[name]))
    matte = composite(sources, _SIDES[zoom], zoom, rng)
    mask, brushed = marked(matte, zoom, rng)
    full = np.stack([*np.moveaxis(matte.pixels, 2, 0), mask, brushed, matte.alpha])
    small = reduced(full, zoom)
    features = coarse_features(small[:3], small[3], small[4])
    # Most crops lie where the mask is wrong, and a few under the brush or anywhere in the object.
    chance = 0.015 * small[4] + 0.004 * small[3]
    wanted = (np.abs(small[3] - small[5]) > 0.1) | (rng.random(chance.shape) < chance)
    first = _example(features, [small[5], small[3]], wanted, rng)
    if name == "coarse":
        return first
    with torch.no_grad():
        output = coarse(first.features[None])[:, 0].numpy()
    alpha = network.coarse_alpha(features, output).clip(0, 1)
    guess = enlarged(np.concatenate([*sides(small[:3], alpha), alpha[None]]), zoom)
    features = fine_features(full[:3], full[3], guess)
    truths = [matte.alpha, full[3], *full[:3], *guess[:6], *np.moveaxis(matte.front, 2, 0)]
    return _example(features, truths, np.abs(guess[6] - 0.5) < 0.48, rng)


def _batch(kept: deque[Example], count: int, side: int, rng: Generator) -> tuple[Tensor, Tensor]:
    """Return features (N, side, side, PLANES) and truths (C, N, side, side) of random crops."""
    features, truths = [], []
    for index in rng.integers(len(kept), size=count):
        example = kept[index]
        corner = example.places[rng.integers(len(example.places))] - side * rng.uniform(
            0.15, 0.85, 2
        )
        top, left = corner.clip(0, len(example.features) - side).astype(int)
        features.append(example.features[top : top + side, left : left + side])
        truths.append(example.truths[:, top : top + side, left : left + side])
    return torch.stack(features), torch.stack(truths, 1).float()


def _loss(name: str, model: UNet, features: Tensor, truths: Tensor) -> Tensor:
    """Return the error of alpha, of its slopes and of the colours, relative to the mask's."""
    output, true = model(features), truths[0]
    planes = features[..., :2].permute(3, 0, 1, 2).float()
    raw = (network.coarse_alpha if name == "coarse" else network.fine_alpha)(planes, output)
    # Beyond 0 and 1 there is no error where the truth is clear or opaque, so that both are exact.
    low, high = torch.where(true < 0.004, -torch.inf, true), torch.where(true > 0.996, 9, true)
    error = raw - raw.detach().clamp(low, high)
    slopes = sum(error.diff(dim=axis).abs().mean((1, 2)) for axis in (1, 2))
    loss = error.abs().mean((1, 2)) + 0.25 * slopes
    if name == "fine":
        alpha = raw.detach().clamp(0, 1)
        colours, front, back, true_front = truths[2:].split(3)
        found = network.own_colours(colours, front, back, alpha, output)
        rim = functional.max_pool2d(1 - alpha, 3, 1, 1) > 0.002
        loss = loss + ((found - true_front).abs().mean(0) * alpha.sqrt() * rim).mean((1, 2))
    # A crisp edge has few wrong pixels, and would otherwise count for nothing beside hair.
    return (loss / ((truths[1] - true).abs().mean((1, 2)) + 0.004) ** 0.6).mean()


def new_models(seed: int) -> nn.ModuleDict:
    torch.manual_seed(seed)
    return nn.ModuleDict(
        {name: UNet(widths, network.OUTPUTS[name]) for name, widths in network.WIDTHS.items()}
    )


def weights_of(models: nn.ModuleDict) -> dict[str, NDArray[np.float16]]:
    """Return the weights as `network.network` reads them."""
    return {
        f"{name}.{layer}.{part}": values.detach().half().contiguous().numpy()
        for name, model in models.items()
        for layer in model.layers
        for part, values in (("weight", model.kernel(layer)), ("bias", model.layers[layer].bias))
    }


def fit(
    models: nn.ModuleDict,
    name: str,
    sources: Sources,
    steps: int,
    rate: float,
    seed: int,
    report: Callable[[int, float], None] = lambda step, loss: None,
) -> None:
    """Fit one of the networks in place. The learning rate falls from `rate` to nothing."""
    rng, model = np.random.default_rng(seed), models[name]
    named = dict(model.named_parameters())
    matrices = [named.pop(key) for key in list(named) if "weight" in key and "last" not in key]
    optimisers = (
        torch.optim.Muon(matrices, rate, 0.03, ns_steps=4, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(named.values(), rate, (0.9, 0.99), weight_decay=0, fused=True),
    )
    kept: deque[Example] = deque(maxlen=_KEPT)
    for step in range(steps):
        if step < _KEPT / 2 or step % _STEPS_PER_PICTURE[name] == 0:
            kept.append(example(name, sources, models["coarse"], rng))
        loss = _loss(name, model, *_batch(kept, *_CROPS[name], rng))
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1, foreach=True)
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = rate * min((step + 1) / _KEPT, 1 - step / steps)
            optimiser.step()
            optimiser.zero_grad()
        report(step, loss.item())
