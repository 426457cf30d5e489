"""Which of SAM's candidates a first stroke most likely means.

SAM's own score prefers a shirt to the person who wears it. This adds a few other cues to it, with
weights that `python -m training.ranking` fits.
"""

import numpy as np

from ...arrays import Doubles
from .candidates import CandidateMasks

CUES = "best guess", "whole", "small part", "score", "stability", "cover", "confidence"
# A click says less than a stroke, so it has weights of its own.
WEIGHTS = {
    "stroke": (1.46, 1.97, -0.04, 2.26, 5.22, 4.91, 0.21),
    "click": (1.63, 3.05, -0.3, 1.9, 5.42, 9.5, 0.3),
}


def cues(candidates: CandidateMasks, own: Doubles) -> Doubles:
    """Return each candidate's CUES as a (4, cues) array. `own` are places under the stroke."""
    logits, under = candidates.logits, candidates.at(own)
    # A stable mask hardly changes with the threshold.
    stability = [np.count_nonzero(each > 1) / (np.count_nonzero(each > -1) + 1) for each in logits]
    cover, confidence = (under > 0).mean(axis=1), under.clip(-8, 12).mean(axis=1)
    return np.column_stack([np.eye(4, 3), candidates.scores, stability, cover, confidence])


def merits(candidates: CandidateMasks, own: Doubles, *, click: bool) -> Doubles:
    """Return the log-odds, up to a constant, that each candidate is the one that is meant."""
    return cues(candidates, own) @ WEIGHTS["click" if click else "stroke"]
