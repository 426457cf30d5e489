"""The numbers from which the blend judges each node."""

from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from ...arrays import Array
from ..contract import AGAINST_TOUCH_UP, OBJECT_TOUCH_UP, Prompt
from ..network.terrain import Terrain
from .dialogue import SCORE_SCALE, WHOLE, Answer
from .lattice import Lattice

# Both in units of SAM's score.
_WHOLE_BONUS = 0.1
_DISOBEDIENCE = 0.4  # for missing all the strokes of one kind
_SHARPNESS = 2.0  # of SAM's log-odds: a node that it half covers is not in doubt, only cut through
_BUILT_IN_LIMIT = 7.0  # of its log-odds, so that a certain SAM can outweigh it
_DOUBT = 0.01  # keeps log-odds within ±4.6
_IGNORED = 0.15  # SAM's share of a stroked node, below which it has ignored the stroke
_CHANGED = 0.3  # of a node, by the touch-ups
_PLACE_CUES = slice(3)  # of the terrain's: a node's size, and its nearness to the border
_FAR = 2.5  # the logarithm of the path to strokes that do not exist


class Opinion(NamedTuple):
    """One answer, on the nodes."""

    logits: Array
    shares: Array  # (4, nodes)
    trust: Array  # each candidate's merit

    @classmethod
    def of(cls, answer: Answer, prompt: Prompt, lattice: Lattice) -> "Opinion":
        shares = lattice.shares(answer.logits)
        missed = _disobedience(shares, prompt).sum(axis=1)
        return cls(answer.logits, shares, merit(answer.scores, missed))

    @property
    def fused(self) -> Array:
        return softmax(self.trust) @ self.shares


def merit(scores: Array, missed: Array) -> Array:
    """Each candidate's logarithmic weight, from SAM's score and the share of strokes it missed."""
    bonus = _WHOLE_BONUS * (np.arange(len(scores)) == WHOLE)
    return (scores + bonus - _DISOBEDIENCE * missed) / SCORE_SCALE


def log_odds(shares: Array) -> Array:
    return np.log((shares + _DOUBT) / (1 + _DOUBT - shares))


def blend_cues(prompt: Prompt, terrain: Terrain, built_in: Array, said: list[Opinion]) -> Array:
    """(nodes, cues) in float32, from the `Answers` to strokes. The network adjusts the first."""
    glance, first, settled, latest = said
    earlier = [first.fused, *(opinion.shares[WHOLE] for opinion in (glance, first, settled))]
    rows = [_SHARPNESS * log_odds(latest.fused), *log_odds(np.array(earlier)), _limited(built_in)]
    return _with_common_cues(rows, prompt, terrain, settled.fused, latest)


def mend_cues(prompt: Prompt, terrain: Terrain, built_in: Array, said: list[Opinion]) -> Array:
    """The same for strokes that correct a prior mask, where the built-in prediction leads."""
    assert prompt.mask_share is not None
    (latest,) = said
    rows = [_limited(built_in), log_odds(latest.fused)]
    return _with_common_cues(rows, prompt, terrain, prompt.mask_share, latest)


def _limited(built_in: Array) -> Array:
    return built_in.clip(-_BUILT_IN_LIMIT, _BUILT_IN_LIMIT)


def _with_common_cues(
    rows: list[Array], prompt: Prompt, terrain: Terrain, before: Array, latest: Opinion
) -> Array:
    """`before` is each node's share in the mask that the touch-ups correct."""
    graph, now = prompt.graph, latest.fused
    rows = [*rows, log_odds(before), *log_odds(latest.shares), 4 * now * (1 - now)]
    for kind, change in ((OBJECT_TOUCH_UP, now - before), (AGAINST_TOUCH_UP, before - now)):
        asked = graph.attached(change > _CHANGED, prompt.cover[:, kind] > 0)
        rows += [change * asked, change.clip(min=0) * ~asked]
    ours, theirs, claimed = prompt.inside > 0, prompt.outside > 0, now > 0.5
    ignored = ours & (now < _IGNORED), theirs & (now > 1 - _IGNORED)
    body = graph.attached(claimed, ours)
    for mass in (*np.sqrt(prompt.cover * graph.stats.area[:, None]).T, *ignored, body):
        reach = terrain.reach(mass)
        rows.append(np.log(reach.path + 0.1) if reach else np.full(graph.count, _FAR))
    holes = ~claimed & ~graph.attached(~claimed, theirs | (graph.stats.rim > 0))
    rows += [claimed & ~body, holes, *np.sqrt(prompt.cover.T), *terrain.cues[_PLACE_CUES]]
    missed = _disobedience(now[None], prompt)[0]
    rows += [np.full(graph.count, 3 * share) for share in missed]
    return np.array(rows, np.float32).T.copy()


def _disobedience(shares: Array, prompt: Prompt) -> Array:
    """(masks, 4): the share of each kind of stroke that each mask has on the wrong side."""
    paint = prompt.cover * prompt.graph.stats.area[:, None]
    total = paint.sum(axis=0)
    covered = shares @ paint
    covered[:, ::2] = total[::2] - covered[:, ::2]
    return covered / np.maximum(total, 1e-9)
