"""Gradient descent on an adapter: a first mask, then perhaps a correction of a wrong one."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import cv2
import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from scribblecut.core.arrays import Array
from scribblecut.core.evaluation.metrics import OBJECT, UNSCORED
from scribblecut.core.masks.runs import Runs
from scribblecut.core.predictors.sam import checkpoint as stored
from scribblecut.core.predictors.sam.checkpoint import Checkpoint
from scribblecut.core.predictors.sam.encoder import Embedding
from scribblecut.core.predictors.sam.model import SCORE_SCALE, WHOLE_BONUS
from scribblecut.core.predictors.sam.query import MASK_SIDE, Query, object_query

from . import episodes
from .network import MASK_CELLS, Network

_BATCH = 4  # queries to a step
_RATE = 2e-4
_OWN_RATE = 20  # times that, for the weights that start from nothing
_SEGMENTS = 0.25  # of the episodes, on one of SAM's own segments
_ASKED_AGAIN, _CORRECTED = 0.25, 0.5  # of the episodes
_BEST = 0.5  # the weight of the best candidate's loss, beside the fused mask's
_ENTROPY = 0.3  # the weight of cross-entropy, whose logarithm keeps one flood from ruling a step


class Sample(NamedTuple):
    """One photo: its truth, a person's strokes if any, SAM's own segments, and its encoding."""

    truth: Array
    drawn: Array | None
    segments: list[Runs]
    features: Callable[[], Embedding]


def fit(
    checkpoint: Checkpoint, samples: list[Sample], queries: int, seed: int = 0
) -> dict[str, Array | int]:
    """The adapter's arrays after about so many `queries`."""
    rng, network = np.random.default_rng(seed), Network(checkpoint, seed)
    own = [network.changes[name] for name in (stored.INK, stored.KINDS)]
    rest = [change for change in network.changes.values() if not any(change is o for o in own)]
    optimiser = torch.optim.AdamW(
        [{"params": own}, {"params": rest}], betas=(0.9, 0.99), fused=True
    )
    steps, rates = queries // _BATCH, [_OWN_RATE * _RATE, _RATE]
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, rates, steps, pct_start=0.08, cycle_momentum=False
    )
    losses, seen = _losses(network, samples, rng), []
    for step in range(steps):
        for _ in range(_BATCH):
            loss = next(losses)
            loss.backward()
            seen.append(loss.item())
        torch.nn.utils.clip_grad_norm_(network.changes.values(), 1)
        optimiser.step()
        optimiser.zero_grad()
        schedule.step()
        if step % 100 == 99:
            print(f"step {step + 1} of {steps}: loss {np.mean(seen[-400:]):.4f}", flush=True)
    return network.adapter()


def _losses(network: Network, samples: list[Sample], rng: Generator) -> Iterator[Tensor]:
    samples = samples + [sample for sample in samples if sample.drawn is not None]  # finer truths
    while True:
        for index in rng.permutation(len(samples)):
            yield from _episode(network, samples[index], rng)


def _episode(network: Network, sample: Sample, rng: Generator) -> Iterator[Tensor]:
    """The losses of a first mask and, by chance, of asking again and of one correction."""
    features, drawn, truth = sample.features(), sample.drawn, sample.truth
    if sample.segments and rng.random() < _SEGMENTS:
        drawn, truth = None, _any_of(sample.segments, rng) * np.uint8(OBJECT)
    elif drawn is None:
        truth = episodes.some_parts(truth, rng)
    strokes = episodes.first_strokes(truth, drawn, rng)
    query = object_query(Runs.from_dense(strokes), episodes.whole(truth))
    everywhere = np.ones(truth.shape, bool)
    loss, masks = _ask(network, features, query.opening(), truth, everywhere)
    yield loss
    if rng.random() < _ASKED_AGAIN:
        loss, masks = _ask(network, features, query._replace(mask=masks[0]), truth, everywhere)
        yield loss
    if rng.random() > _CORRECTED:
        return
    # The wrong mask is the answer, one of its candidates, or the answer with or without a segment.
    kind = rng.choice(3)
    mask = cv2.resize(masks[rng.integers(1, 5) * (kind == 1)], truth.shape[::-1]) > 0
    if kind == 2 and sample.segments:
        other = _any_of(sample.segments, rng)
        if rng.random() < 0.3 and not (other & (truth > 0)).any():  # a second thing is wanted too
            truth = np.where(other, np.uint8(OBJECT), truth)
        else:
            mask = mask & ~other if mask[other].mean() > 0.5 else mask | other
    if (
        mask.any()
        and (stroke := episodes.correction(mask, truth, rng)) is not None
        and stroke.any()
    ):
        query = episodes.correcting_query(mask, strokes, stroke)
        yield _ask(network, features, query, truth, mask == (stroke.min() < 0))[0]


def _any_of(segments: list[Runs], rng: Generator) -> Array:
    return segments[rng.integers(len(segments))].dense(bool)


def _ask(
    network: Network, features: Embedding, query: Query, truth: Array, changeable: Array
) -> tuple[Tensor, Array]:
    """The loss, and the (5, 256, 256) logits of the fused mask and of its four candidates.

    The predicted scores are fitted to the candidates' Jaccard indices, up to a constant.
    """
    with torch.autocast("cpu", torch.bfloat16):
        logits, scores = network(features, query)
    logits, scores = logits.float(), scores + torch.tensor(WHOLE_BONUS)
    logits = torch.vstack([(scores / SCORE_SCALE).softmax(0) @ logits, logits])
    overlaps, entropies = _measures(logits, truth, changeable)
    losses = 1 - overlaps + _ENTROPY * torch.log1p(entropies)
    loss = losses[0] + _BEST * losses[1:].min() + (scores - overlaps[1:].detach()).var()
    masks = np.empty((len(logits), MASK_SIDE**2), np.float32)
    masks[:, MASK_CELLS] = logits.detach().numpy()
    return loss, masks.reshape(-1, MASK_SIDE, MASK_SIDE)


def _measures(logits: Tensor, truth: Array, changeable: Array) -> tuple[Tensor, Tensor]:
    """Each mask's soft Jaccard index, and its cross-entropy for each cell of the object.

    An edit keeps only the changes that go its stroke's way, so other pixels count as right.
    """
    scored = (truth != UNSCORED) & changeable
    weight, wanted = _on_cells(scored), _on_cells(scored & (truth == OBJECT))
    fixed = _on_cells((truth == OBJECT) & ~changeable).sum() + 1
    found, area = logits.sigmoid(), wanted.sum() + fixed
    overlaps = (found @ wanted + fixed) / (found @ (weight - wanted) + area)
    return overlaps, (functional.softplus(logits) @ weight - logits @ wanted) / (area + 1000)


def _on_cells(pixels: Array) -> Tensor:
    """The share of each cell of the mask grid that is true in (H, W) `pixels`."""
    shares = cv2.resize(pixels.astype(np.float32), (MASK_SIDE,) * 2, interpolation=cv2.INTER_AREA)
    return torch.from_numpy(shares.take(MASK_CELLS))
