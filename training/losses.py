"""The loss of each network, from its (rows,) log-odds for one example."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from scribblecut.core.arrays import Bools, Floats
from scribblecut.core.masks.union_find import connected_parts

from .sequences import Example

_BREAKING = 0.02  # of the object's area: a correction that spoils more has broken something
_STROKES_BREAK_WEIGHT = 0.3
_EDIT_BREAK_WEIGHT = 0.12


def border_loss(odds: Tensor, example: Example) -> Tensor:
    """Return the mean weighted cross-entropy of whether each border is the object's outline."""
    return _cross_entropy(odds, example.gain, example.harm) / len(odds)


def strokes_loss(odds: Tensor, example: Example) -> Tensor:
    """Soft Jaccard and cross-entropy, plus the area that a correction turns wrong."""
    gain, harm, chance = (
        torch.from_numpy(example.gain),
        torch.from_numpy(example.harm),
        odds.sigmoid(),
    )
    miss = 1 - gain @ chance / (1 + harm @ chance)
    entropy = _cross_entropy(odds, example.gain, example.harm)
    loss = 0.6 * torch.log(miss + 0.15) + 0.4 * torch.log(entropy + 0.3)
    if example.before is None:
        return loss
    decided, before = (2 * odds).sigmoid(), torch.from_numpy(example.before)
    spoilt = (gain * before) @ (1 - decided) + (harm * ~before) @ decided
    return loss + _STROKES_BREAK_WEIGHT * torch.log1p(spoilt / (3 * _BREAKING))


def edit_loss(odds: Tensor, example: Example) -> Tensor:
    """Return the error that is left once the change is merged locally, plus what it spoils.

    Cross-entropy asks for the error that is connected to the stroke, and for nothing else.
    """
    changeable = example.gain + example.harm > 0
    kept = _reached(example, changeable & (odds.detach().numpy() > 0))
    chance = odds.sigmoid() * torch.from_numpy(kept)
    spoilt = torch.from_numpy(example.harm) @ chance
    left = example.error - torch.from_numpy(example.gain) @ chance + spoilt
    wanted = example.gain * _reached(example, example.gain > example.harm)
    entropy = _cross_entropy(odds, wanted, example.harm)
    loss = 0.6 * torch.log(left.clamp(min=0) + 0.03) + 0.4 * torch.log(entropy + 0.08)
    return loss + _EDIT_BREAK_WEIGHT * torch.log1p((spoilt / _BREAKING) ** 2) / 2


def _cross_entropy(odds: Tensor, yes: Floats, no: Floats) -> Tensor:
    """Summed over the rows, with weights `yes` on the answer 1 and `no` on the answer 0."""
    softplus = functional.softplus(odds)
    return torch.from_numpy(yes + no) @ softplus - torch.from_numpy(yes) @ odds


def _reached(example: Example, chosen: Bools) -> Bools:
    """Return the `chosen` nodes that are connected to the stroke, and all that touch those."""
    _, first, second, _ = example.mixers["within"]
    passable = chosen | example.stroked
    inner = passable[first] & passable[second]
    part = connected_parts(len(chosen), first[inner], second[inner])
    reached = (np.bincount(part, example.stroked) > 0)[part]
    reached[first[reached[second]]] = True
    return reached
