"""Labelling the nodes of one graph, from the strokes and the predictions on it."""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit

from ..arrays import Doubles, Integers, Reals
from ..cut.bound import minimise
from ..graph.elementwise import signed_graph
from ..graph.nodes import NodeGraph
from ..graph.seeds import FREE
from ..graph.signed import predicted_membership
from ..predictors.contract import Prompt
from ..settings import Settings

# A dab beside an outline often lies in a node that is mostly on the other side. Below this share
# a stroke fixes only its own pixels, unless the prediction agrees with it.
PINNING_SHARE = 0.4
# Among nodes, a heavier Potts term drops whole limbs. Beyond this, γ acts on the pixels.
_MOST_SMOOTHNESS = 0.1
_MOST_STEPS = 10
_SETTLED = 0.05  # a bound step that moves less than this share of the objects' nodes is the last


def node_smoothness(settings: Settings) -> float:
    """Return the Potts weight among nodes: γ at its default, and never more than twice that."""
    return _MOST_SMOOTHNESS * settings.potts_weight / (settings.potts_weight + _MOST_SMOOTHNESS / 2)


def probabilities(odds: Sequence[Reals]) -> Doubles:
    """Turn each object's log-odds into (nodes, 1 + objects) probabilities.

    The first column is the background's, which takes what the objects leave.
    """
    objects = expit(np.column_stack(odds).astype(np.float64))
    shares = np.column_stack([np.maximum(1 - objects.sum(axis=1), 0), objects])
    return shares / shares.sum(axis=1, keepdims=True)


def pin(cover: Reals, guess: Integers | None = None) -> Integers:
    """Return the cut's hard constraints, as a label or FREE for each node.

    `cover` is each node's (nodes, labels) share under each label's strokes. With a predicted label
    for each node, `guess`, a node that is only grazed stays free unless the two agree. Every
    stroked label gets at least one node, if there are enough.
    """
    most = cover.argmax(axis=1)
    share = cover.max(axis=1)
    pinned = share > 0
    if guess is not None:
        pinned &= (share >= PINNING_SHARE) | (most == guess)
    seeds = np.where(pinned, most, FREE)
    for label in range(cover.shape[1] - 1, -1, -1):
        owned = np.bincount(seeds + 1, minlength=cover.shape[1] + 1)
        claim = cover[:, label] * ((seeds == FREE) | (owned[seeds + 1] > 1))
        if not owned[label + 1] and claim.any():
            seeds[claim.argmax()] = label
    return seeds


def label_nodes(prompts: Sequence[Prompt], odds: Sequence[Reals], settings: Settings) -> Integers:
    """Label the nodes by SNCut&MRF, with links that are made from each prompt's `odds`.

    The result is 0 for the background, and i + 1 for the object of prompt i.
    """
    graph = prompts[0].graph
    probability = probabilities(odds)
    inside = np.column_stack([prompt.inside for prompt in prompts])
    # What is against every one of these objects is background to them all.
    cover = np.column_stack([np.min([prompt.outside for prompt in prompts], axis=0), inside])
    seeds = pin(cover, probability.argmax(axis=1))
    pinned = seeds != FREE
    probability[pinned] = np.eye(cover.shape[1])[seeds[pinned]]
    return _descend(graph, probability, seeds, settings)


def _descend(
    graph: NodeGraph, probability: Doubles, seeds: Integers, settings: Settings
) -> Integers:
    """Minimise SNCut&MRF from each node's likeliest label, over the labels that have a node."""
    start = probability.argmax(axis=1)
    used = np.bincount(start, minlength=probability.shape[1]) > 0
    if used.sum() < 2:
        return start
    index = np.cumsum(used) - 1
    membership = predicted_membership(graph.affinity, probability[:, used])
    signed = signed_graph(graph.affinity, membership, graph.points, settings)
    potts = graph.potts.scaled(settings.potts_weight)
    seeds = np.where(seeds == FREE, FREE, index[seeds])
    return np.flatnonzero(used)[minimise(signed, potts, index[start], seeds, _MOST_STEPS, _SETTLED)]
