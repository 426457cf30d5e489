"""The regions that are counted on a page with "everywhere", and the mask that they leave."""

import numpy as np

from ..masks.runs import Runs
from ..measure.region_options import EditKind, RegionEdit, RegionOptions
from .page import Page


def page_regions(page: Page, options: RegionOptions) -> Runs | None:
    """Numbered from 1, or None where the objects themselves are what is counted."""
    if not page.settings.everywhere:
        return None
    from ..measure.instances import measured_regions  # loads SciPy

    return measured_regions(page.labels, options, page.region_edits)


def final_labels(page: Page, options: RegionOptions) -> Runs:
    """A solved page's labels, without the regions that were removed or filtered out."""
    removes = page.region_edits or options.min_pixels or options.max_pixels is not None
    regions = page_regions(page, options) if removes else None
    return page.labels if regions is None else page.labels.where(regions)


def gesture(regions: Runs, points: tuple[tuple[float, float], ...]) -> RegionEdit:
    """A click removes, a drag from one region into another joins, and any other line splits."""
    if len(points) == 1:
        return RegionEdit(EditKind.REMOVE, points)
    x, y = np.floor([points[0], points[-1]]).astype(np.int64).T
    inside = (x >= 0) & (x < regions.shape[1]) & (y >= 0) & (y < regions.shape[0])
    start, end = regions.at((y * regions.shape[1] + x) * inside) * inside
    joins = start and end and start != end
    return RegionEdit(EditKind.JOIN if joins else EditKind.SPLIT, points)
