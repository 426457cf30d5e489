"""Pages that the program fills in, by applying a classifier or by propagating objects."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from ..image.pixel_size import PixelSize
from ..masks.runs import Runs
from ..measure.region_options import RegionOptions
from .page import Automatic, Origin, Page
from .work import Item, Work

Progress = Callable[[int, int], None]  # how many pages are done, and of how many


@dataclass(frozen=True)
class Result:
    """One page's new work, or with no `page` the removal of an earlier result.

    `classes` are by object id. `regions` and `scale` are for the whole file, if they are given.
    """

    image: Path
    index: int
    page: Page | None
    classes: Mapping[int, int] = field(default_factory=dict)
    regions: RegionOptions | None = None
    scale: PixelSize | None = None


def automatic_page(blank: Page, labels: Runs, origin: Automatic) -> Page:
    return replace(blank, automatic=origin).plus_labels(labels, ())


def with_results(work: Work, results: Iterable[Result]) -> Work:
    """`work` with those of the results that fall on pages where the user has done nothing."""
    pages, objects = dict(work.pages), {item.id: item for item in work.objects}
    has_own_work = bool(work.own_pages)
    for result in results:
        if result.index in work.own_pages:
            continue
        if result.page is None:
            pages.pop(result.index, None)
            continue
        page = result.page
        if has_own_work and page.automatic and page.automatic.origin == Origin.PROPAGATED:
            gone = page.objects - objects.keys()  # deleted since the run began
            page = page.without(gone) if gone else page
        pages[result.index] = page
        for label in page.masks:
            item = objects.get(label)
            if item is None or not has_own_work:
                class_id = result.classes.get(label, item.class_id if item else 1)
                objects[label] = replace(item or Item(label), class_id=class_id)
        if not has_own_work:
            work = replace(
                work, regions=result.regions or work.regions, scale=work.scale or result.scale
            )
    if pages == work.pages:
        return work
    listed = tuple(objects[label] for label in sorted(objects))
    return replace(work, pages=pages, objects=listed, before_removal=None)


def displaced(work: Work, results: Iterable[Result]) -> list[Result]:
    """The results that would put back what `results` replace."""
    classes = {item.id: item.class_id for item in work.objects}
    return [Result(r.image, r.index, work.pages.get(r.index), classes) for r in results]
