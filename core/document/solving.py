"""Bringing a page up to date: its edits, then its classifier, then the regions that this finds."""

from collections.abc import Collection

from msgspec.structs import replace

from ..errors import Stop
from ..masks.boxes import without_boxes
from ..masks.raster import rasterise
from ..masks.runs import Runs
from ..masks.stroke import BACKGROUND
from ..solve.segmenter import Links, Segmenter
from .effects import Solving, solved_together
from .page import Page
from .regions import divided
from .replay import last_edit_links, replayed
from .suggestions import RegionOptions


def solve(
    page: Page,
    segmenter: Segmenter | None,
    regions: RegionOptions,
    locked: Collection[int] = (),
    model: str | None = None,
    *,
    refined: bool = True,
    cancelled: Stop = lambda: False,
) -> Page:
    """Return `page` with nothing stale. Raises `Cancelled` soon after `cancelled` returns true.

    `segmenter` may be None unless the page `needs_pixels`. `model` names its assistant, for the
    record. The `locked` objects keep every pixel. Without `refined` the result is the quick
    preview, which is only for show: a stale classifier then gives labels, but stays stale.
    """
    if page.needs_pixels:
        assert segmenter is not None
        page = _adopting_touched(page)
        solving = Solving(page, segmenter, frozenset(locked), refined, cancelled)
        page = _classified(replayed(solving, model), solving, model)
    return divided(page, regions, cancelled) if refined and page.needs_dividing else page


def last_links(page: Page, segmenter: Segmenter, *, examples: bool) -> Links | None:
    """Return the signed links of the page's `examples`, or else of its last edit that had any."""
    if examples and (found := page.classification):
        marks, _ = rasterise(found.strokes, page.shape, found.picture)
        return segmenter.links(marks, found.settings) if marks else None
    return last_edit_links(page, segmenter)


def _adopting_touched(page: Page) -> Page:
    """Make the user's own every suggestion that a new stroke touches, since it will change."""
    if not page.suggestions:
        return page
    strokes = tuple(stroke for edit in page.edits if edit.stale for stroke in edit.drawn)
    marks = Runs.over(*rasterise(without_boxes(strokes, page.shape), page.shape))
    return page.adopting(page.suggested.where(marks).areas)


def _classified(page: Page, solving: Solving, model: str | None) -> Page:
    """Give each pixel of the page its label from the examples, if that is due."""
    found = page.classification
    if found is None or not found.stale:
        return page
    brush, exact = rasterise(found.strokes, page.shape, found.picture)
    labels = found.prior or Runs.empty(page.shape)
    if page.filled_in:  # any strokes are corrections, and too few to learn from
        labels = found.prior or found.labels or labels
    else:
        if brush:
            labels = solved_together(solving, brush, found.settings, found.prior)
        labels = exact.over(labels).without(BACKGROUND)
    for cleanup in found.cleanups:
        labels = cleanup.cleaned(labels, brush, exact, solving.segmenter.transparent)
    found = replace(found, labels=labels or None, stale=not solving.refined, predictor=model)
    return replace(page, classification=found)
