"""From the user's work to its mask: the one path of the window, the command line and exports."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from ..masks.cleanup import clean
from ..masks.raster import rasterise
from ..masks.regions import connected_regions, regions_under
from ..masks.runs import Runs, combine
from ..masks.stroke import BACKGROUND, Tool
from ..settings import Settings
from .work import Baseline, Work

if TYPE_CHECKING:
    from ..pipeline.segmenter import Segmenter

Solver = Callable[[Runs, Settings, Runs | None], Runs]


def preview_mask(work: Work, segmenter: "Segmenter") -> Runs:
    """The fast, coarse result that is shown during a drag."""
    return _mask(work, segmenter.preview)


def finished_mask(
    work: Work, segmenter: "Segmenter", cancelled: Callable[[], bool] = lambda: False
) -> Runs:
    """The mask that the work already holds, or else the refined result. Raises `Cancelled`."""
    if work.mask is not None:
        return work.mask
    return _mask(
        work, lambda marks, settings, prior: segmenter.finish(marks, settings, prior, cancelled)
    )


def _mask(work: Work, solve: Solver) -> Runs:
    marks, exact = rasterise(work.strokes, work.shape, work.imported)
    prior = work.prior
    if work.baseline is not None and work.baseline.page == work.page:
        prior = _revised(work, work.baseline, solve)
        old, _ = rasterise(work.strokes[: work.baseline.stroke_count], work.shape, work.imported)
        # An old mark that a lock or an exact stroke had overruled is no correction.
        marks = combine(
            lambda new, old, label: new * ((new != old) | (np.maximum(new, 0) == label)),
            marks,
            old,
            prior,
        )
    mask = solve(marks, work.settings, prior) if marks else prior or Runs.empty(work.shape)
    mask = clean(mask, marks, work.cleanup)
    if exact:
        mask = exact.over(mask).without(BACKGROUND)
    if locked := [item.id for item in work.objects if item.locked]:
        mask = (work.locked or Runs.empty(work.shape)).over(mask.without(*locked))
    return mask


def _revised(work: Work, baseline: Baseline, solve: Solver) -> Runs:
    """The saved mask, changed where erasing old strokes or moving a slider changes our own.

    A prior alone would ignore both, since it yields only to strokes that disagree with it.
    """
    old, new = work.strokes[: baseline.stroke_count], work.strokes[baseline.stroke_count :]
    erasers = tuple(stroke for stroke in new if stroke.tool == Tool.ERASER)
    now = replace(work, strokes=old + erasers, baseline=None)
    then = replace(now, strokes=old, settings=baseline.settings, cleanup=baseline.cleanup)
    if now == then:
        return baseline.mask
    after = _mask(now, solve)
    changed = combine(np.not_equal, _mask(then, solve), after)
    # Whole regions of disagreement go, or a removed part would leave its saved rim behind.
    disputed = connected_regions(combine(np.not_equal, baseline.mask, after))
    revised = regions_under(disputed, changed)
    taken = disputed.mapped(lambda region: np.isin(region, revised))
    return combine(np.where, taken, after, baseline.mask)
