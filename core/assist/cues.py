"""The numbers from which the blend judges each node."""

from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from ..arrays import Array
from ..links.prompt import AGAINST_TOUCH_UP, OBJECT_TOUCH_UP, Prompt
from ..links.terrain import Terrain
from .dialogue import SCORE_SCALE, WHOLE, Answer
from .lattice import Lattice

# Both in units of SAM's score.
_WHOLE_BONUS = 0.1
_DISOBEDIENCE = 0.4  # for missing all the strokes of one kind
BUILT_IN_LIMIT = 7.0  # of its log-odds, so that a certain SAM can outweigh it
_DOUBT = 0.01  # keeps log-odds within ±4.6
_IGNORED = 0.15  # SAM's share of a stroked node, below which it has ignored the stroke
_CHANGED = 0.3  # of a node, by the touch-ups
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
    """(nodes, cues) in float32. The first is SAM's own log-odds, to which the blend adds."""
    graph, (glance, first, settled, latest) = prompt.graph, said
    before, now = settled.fused, latest.fused
    masks = [now, before, first.fused, glance.shares[WHOLE], first.shares[WHOLE]]
    masks += [settled.shares[WHOLE], *latest.shares]
    rows = [*log_odds(np.array(masks)), built_in.clip(-BUILT_IN_LIMIT, BUILT_IN_LIMIT)]
    rows.append(4 * now * (1 - now))
    for kind, change in ((OBJECT_TOUCH_UP, now - before), (AGAINST_TOUCH_UP, before - now)):
        asked = graph.attached(change > _CHANGED, prompt.cover[:, kind] > 0)
        rows += [change * asked, change.clip(min=0) * ~asked]
    ignored = (prompt.inside > 0) & (now < _IGNORED), (prompt.outside > 0) & (now > 1 - _IGNORED)
    for mass in (*np.sqrt(prompt.cover * graph.stats.area[:, None]).T, *ignored):
        reach = terrain.reach(mass)
        rows.append(np.log(reach.path + 0.1) if reach else np.full(graph.count, _FAR))
    rows += [*np.sqrt(prompt.cover.T), np.log(graph.stats.area / graph.stats.area.mean())]
    missed = _disobedience(now[None], prompt)[0]
    rows += [np.full(graph.count, 3 * share) for share in missed[:2]]
    return np.array(rows, np.float32).T.copy()


def _disobedience(shares: Array, prompt: Prompt) -> Array:
    """(masks, 4): the share of each kind of stroke that each mask has on the wrong side."""
    paint = prompt.cover * prompt.graph.stats.area[:, None]
    total = paint.sum(axis=0)
    covered = shares @ paint
    covered[:, ::2] = total[::2] - covered[:, ::2]
    return covered / np.maximum(total, 1e-9)
