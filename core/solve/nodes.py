"""SNCut&MRF on predicted links. Every stroke and box of the default method is decided here."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.special import expit

from ..arrays import Bools, Doubles, Integers, Reals
from ..cut.bound import minimise
from ..graph.elementwise import signed_graph
from ..graph.nodes import NodeGraph
from ..graph.seeds import FREE
from ..graph.signed import predicted_membership
from ..predictors.contract import Prediction, Prompt
from ..settings import Settings

# A dab beside an outline often lies in a node that is mostly on the other side. Below this share
# a stroke fixes only its own pixels, unless the prediction agrees with it.
PINNING_SHARE = 0.4
# Among nodes, a heavier Potts term drops whole limbs. Beyond this, γ acts on the pixels.
_MOST_SMOOTHNESS = 0.1
# The full Potts weight would trim the thin parts that a traced outline has right, and would outpull
# the links of a small edit. Those get a share of it, and their log-odds are sharpened.
_TRUSTING_SMOOTHNESS, _TRUSTING_SHARPNESS = 0.5, 4
_OVERRULING = 2.0  # log-odds by which the cut moves the outline in a node that it overrules
_MOST_STEPS = 10
_SETTLED = 0.05  # a bound step that moves less than this share of the objects' nodes is the last


def probabilities(odds: Sequence[Reals]) -> Doubles:
    """Turn each object's log-odds into (nodes, 1 + objects) probabilities.

    The first column is the background's, which takes what the objects leave.
    """
    objects = expit(np.array(odds, np.float64))  # a row each, since NumPy is slow on short rows
    shares = np.vstack([np.maximum(1 - objects.sum(axis=0), 0), objects])
    return (shares / shares.sum(axis=0)).T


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


def label_nodes(
    prompts: Sequence[Prompt], predictions: Sequence[Prediction], settings: Settings
) -> Integers:
    """Label the nodes from all strokes at once: 0 for the background, and i + 1 for prompt i."""
    odds = [prediction.odds for prediction in predictions]
    inside = [prompt.inside for prompt in prompts]
    # What is against every one of these objects is background to them all.
    cover = np.array([np.min([prompt.outside for prompt in prompts], axis=0), *inside]).T
    traced = all(prediction.pixel_odds is not None for prediction in predictions)
    seeds = pin(cover, probabilities(odds).argmax(axis=1))
    return cut_nodes(prompts[0].graph, odds, seeds, settings, traced)


def cut_in_two(graph: NodeGraph, odds: Reals, seeds: Integers, settings: Settings) -> Bools:
    """Tell which nodes an edit gives its label, from their log-odds of having it.

    β has already chosen which nodes are linked, so the links keep their usual weight. A γ above
    its default only rounds the outline, so that it never costs the object a limb.
    """
    usual = replace(settings, beta=None, gamma=min(settings.potts_weight, _MOST_SMOOTHNESS / 2))
    return cut_nodes(graph, [odds], seeds, usual, trusting=True) > 0


def cut_nodes(
    graph: NodeGraph, odds: Sequence[Reals], seeds: Integers, settings: Settings, trusting: bool
) -> Integers:
    """Minimise SNCut&MRF from each node's likeliest label, and return a label for each node.

    `odds[i]` are the log-odds of label i + 1, from which the soft links are made. `seeds` holds
    the hard ones, as a label or FREE. `trusting` gives firmer links and a lighter Potts term.
    """
    probability = probabilities([each * (_TRUSTING_SHARPNESS if trusting else 1) for each in odds])
    pinned = seeds != FREE
    probability[pinned] = np.eye(len(odds) + 1)[seeds[pinned]]
    start = probability.argmax(axis=1)
    used = np.bincount(start, minlength=probability.shape[1]) > 0
    if used.sum() < 2:
        return start
    index = np.cumsum(used) - 1
    membership = predicted_membership(graph.affinity, probability[:, used])
    signed = signed_graph(graph.affinity, membership, graph.points, settings)
    potts = graph.potts.scaled(_smoothness(settings) * (_TRUSTING_SMOOTHNESS if trusting else 1))
    seeds = np.where(pinned, index[seeds], FREE)
    return np.flatnonzero(used)[minimise(signed, potts, index[start], seeds, _MOST_STEPS, _SETTLED)]


def pixel_floors(chosen: Bools, odds: Reals) -> Doubles:
    """Return the log-odds that a pixel of each node needs, once the cut has `chosen` its nodes.

    That is 0 where the cut agrees with the node's `odds`, so the outline there is the predictor's.
    """
    return np.where(chosen == (odds > 0), 0, np.where(chosen, -_OVERRULING, _OVERRULING))


def _smoothness(settings: Settings) -> float:
    """Return the Potts weight among nodes: γ at its default, and never more than twice that."""
    return _MOST_SMOOTHNESS * settings.potts_weight / (settings.potts_weight + _MOST_SMOOTHNESS / 2)
