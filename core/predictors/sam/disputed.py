"""Parts on which SAM's candidates differ, such as the head of a dog whose coat is stroked."""

import numpy as np

from ...arrays import Array
from ...masks.union_find import connected_parts
from ..contract import Prompt
from .cues import Opinion
from .dialogue import WHOLE

_CLAIMED = 0.3  # of a node, by the candidate that has most of it
_LIMIT = 6.0  # of log-odds, so that no node outvotes its part by its certainty alone


def decided_whole(prompt: Prompt, latest: Opinion, odds: Array) -> Array:
    """`odds`, made the same throughout each such part that has no stroke.

    Node by node, a part near even odds would come out in shreds.
    """
    graph, shares = prompt.graph, latest.shares[WHOLE:]  # the first is a compromise of the others
    most, first, second = shares.max(axis=0), graph.stats.first, graph.stats.second
    holds = shares > most / 2  # so a node on the outline goes with the part that it borders
    disputed = (most > _CLAIMED) & ~holds.all(axis=0)
    alike = disputed[first] & disputed[second] & (holds[:, first] == holds[:, second]).all(axis=0)
    part = connected_parts(graph.count, first[alike], second[alike])
    weight = graph.stats.area * np.maximum(most, _CLAIMED)
    mean = np.bincount(part, weight * odds.clip(-_LIMIT, _LIMIT)) / np.bincount(part, weight)
    stroked = np.bincount(part, prompt.inside + prompt.outside) > 0
    return np.where(disputed & ~stroked[part], mean[part], odds)
