"""Dividing the classifier's labels into regions, each of which is suggested as an object."""

from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np
from msgspec.structs import replace

from ..arrays import Int64s
from ..errors import Stop
from ..masks.objects import flatten
from ..masks.regions import connected_regions, region_labels
from ..masks.runs import Runs
from .page import Page
from .suggestions import Origin, RegionOptions, Suggestions

# A region of which the user has edited or deleted more than this is that object found again. With
# less, it is a clump that holds something else too: one of two equal cells is a half.
_SAME_OBJECT = 2 / 3


def divided(page: Page, options: RegionOptions, cancelled: Stop = lambda: False) -> Page:
    """Return a classified page with a suggestion for each region, numbered from 1.

    No suggestion takes a pixel of the user's own objects, or repeats one that was deleted.
    `Work.with_regions` gives them their ids.
    """
    found = page.classification
    assert found is not None
    labels = found.labels or Runs.empty(page.shape)
    uncounted = [n for n, class_id in found.classes.items() if class_id in options.uncounted]
    settled = _settled(page)
    regions = regions_of(
        labels.without(*uncounted) if uncounted else labels, options, settled, cancelled
    )
    for label in uncounted:
        whole = _unsettled(labels.only(label).filled(1), settled)
        regions = whole.times(int(regions.values.max()) + 1).over(regions)
    pictures = dict.fromkeys(labels.areas, regions)
    if len(pictures) > 1:
        label_of = region_labels(regions, labels)
        numbers = np.arange(len(label_of))
        pictures = {n: regions.mapped((numbers * (label_of == n)).take) for n in pictures}
    groups = (
        Suggestions(Origin.CLASSIFIER, found.classes.get(label, 1), picture, label)
        for label, picture in pictures.items()
    )
    suggestions = tuple(group for group in groups if group.found)
    return replace(page, suggestions=suggestions, classification=replace(found, divided_by=options))


def regions_of(
    labels: Runs, options: RegionOptions, settled: Runs, cancelled: Stop = lambda: False
) -> Runs:
    """Return the separate regions of `labels`, split and filtered by size, numbered from 1.

    `settled` holds the pixels about which the user has decided, which are left out.
    """
    regions = _unsettled(_separated(_Separation(labels, options.split, cancelled)), settled)
    areas = _areas(regions, regions)
    kept = areas >= max(options.min_pixels, 1)
    if options.max_pixels is not None:
        kept &= areas <= options.max_pixels
    kept[0] = False
    return regions.mapped((kept.cumsum() * kept).take)


@dataclass(frozen=True)
class _Separation:
    """The arguments of `_separated`, of which `cancelled` has no part in the result."""

    labels: Runs
    split: float | None
    cancelled: Stop = field(compare=False)


@lru_cache(maxsize=4)  # the same while a size limit is dragged
def _separated(task: _Separation) -> Runs:
    if not task.labels:
        return task.labels
    regions = connected_regions(task.labels, diagonal=False)  # cells that meet at a corner are two
    if task.split is None:
        return regions
    from ..masks.clumps import split_clumps  # loads SciPy

    return split_clumps(regions, task.split, task.cancelled)


def _settled(page: Page) -> Runs:
    """Return the pixels that an object of the user's has or once had, and those of deleted ones."""
    changes = [change for edit in page.edits for change in edit.effect.values()]
    pictures = [*changes, *(group.found for group in page.rejected)]
    touched = (picture.mapped(lambda values: values != 0) for picture in pictures)
    return flatten(dict(enumerate(touched, 1)), page.shape)


def _unsettled(regions: Runs, settled: Runs) -> Runs:
    """Return `regions` without the `settled` pixels, and without those that are mostly settled."""
    if not settled:
        return regions
    is_new = _areas(regions.where(settled), regions) <= _SAME_OBJECT * _areas(regions, regions)
    rest = regions.mapped((np.arange(len(is_new)) * is_new).take)
    return rest.unless(settled) if rest.where(settled) else rest


def _areas(part: Runs, regions: Runs) -> Int64s:
    """Return the number of pixels that each of the `regions` has in `part`, by its number."""
    areas = np.zeros(regions.values.max() + 1, np.int64)
    areas[part.labels] = part.label_areas
    return areas
