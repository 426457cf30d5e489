"""Stepping an object to its next larger or smaller mask, by changing its β."""

from collections.abc import Collection

from ..errors import Stop, never
from ..settings import BETA
from ..solve.reach import RUNG
from ..solve.segmenter import Segmenter
from .effects import Solving
from .page import Page
from .replay import replayed

_NOTICED = 0.1  # of an object's area: a smaller change is not worth a press of the key


def next_beta(
    page: Page,
    segmenter: Segmenter,
    label: int,
    larger: bool,
    locked: Collection[int] = (),
    cancelled: Stop = never,
) -> float | None:
    """Return the nearest β that makes an object of a solved page clearly `larger`, or smaller.

    With assist that is SAM's next candidate, and otherwise a longer or shorter reach. The result
    is None if no β on the slider does it. `Page.with_beta` applies it.
    """
    if label not in page.masks or label in locked or page.all_at_once:
        return None
    area, now = page.masks[label].area, page.settings_of(label).must_link_weight
    sign = 1 if larger else -1
    rungs = [RUNG * n for n in range(1, round(BETA.high / RUNG) + 1)]
    for beta in (rung for rung in rungs[::sign] if sign * (rung - now) > 0):
        trial = Solving(page.with_beta(label, beta), segmenter, frozenset(locked), True, cancelled)
        mask = replayed(trial, None).masks.get(label)
        if mask and sign * (mask.area - area) > _NOTICED * area:
            return beta
    return None
