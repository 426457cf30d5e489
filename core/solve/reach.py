"""What β means to an edit: which of the predictor's nested candidates, and how much of that one."""

import math

from ..settings import BETA

FULL_REACH = 2.5  # the β that takes the last proposed node, with room to spare at the default
RUNG = 0.5  # of β, from one candidate to the next
_DOUBT = 4.0  # log-odds that are forgiven for each e-fold of β beyond the default


def step_of(beta: float) -> int:
    """Return how many candidates larger than the predictor's best `beta` asks for, or smaller."""
    return round((max(beta, RUNG) - BETA.default) / RUNG)


def reach_within(beta: float, step: int) -> float:
    """Return what is left of `beta` once the predictor has gone `step` candidates from its best.

    That is the default on the candidate's own rung. Below the smallest candidate's rung the stroke
    takes only a part of it, and above the largest's it takes doubtful nodes too.
    """
    return beta * BETA.default / (BETA.default + RUNG * step)


def doubt_allowed(reach: float) -> float:
    """Return the log-odds that are added to every node at this `reach`."""
    return _DOUBT * math.log(max(reach / BETA.default, 1))
