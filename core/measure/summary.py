"""The summary: a row for each image, page and class, also where a class has no objects."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from statistics import fmean, median
from typing import Any, NamedTuple

from ..document.page import Page
from ..document.suggestions import RegionOptions
from ..document.work import Status
from ..errors import InputError
from ..image.pixel_size import UNSCALED
from ..io.datasets.sample import Category, Sample
from ..io.datasets.staging import Staging
from ..io.datasets.writer import ExportRequest
from ..io.images.reader import read_header
from ..masks.stroke import BACKGROUND, StrokeKind
from .rows import Row, RowWriter, place_cells, rounded

COLUMNS = (
    *("file", "page", "class", "count", "mean_area", "median_area", "total_area", "unit"),
    *("share", "review"),
)
_NONE_FOUND: Row = {"count": 0, "total_area": 0, "share": 0}  # no objects have no mean area


class PageSummary(NamedTuple):
    """One page's part of the summary, made before all the folder's classes are known.

    Attributes
    ----------
    cells
        Those that are the same for every class.
    by_class
        By class id, the cells of those that have objects. It is None if nothing was measured.
    regions
        The options by which the classifier's pixels were divided, if the page has any.
    """

    cells: Row
    by_class: Mapping[int, Row] | None = None
    regions: RegionOptions | None = None


def measured_pages(name: str, samples: Sequence[Sample]) -> list[PageSummary]:
    """Summarise every page of the image called `name`, given `samples` of the labelled ones."""
    header, work, by_page = samples[0].header, samples[0].work, {s.page: s for s in samples}
    pages = []
    for index in range(header.pages):
        cells: Row = {"file": name, "page": index + 1, "review": work.status_of(index).value}
        cells |= place_cells(header, index)
        pages.append(_page(by_page[index], cells) if index in by_page else PageSummary(cells))
    return pages


def unmeasured_pages(name: str, image: Path, status: Status) -> list[PageSummary]:
    """Summarise every page of an image that has no masks, or whose masks cannot be used."""
    count, review = 1, "unusable"
    with suppress(InputError):
        count = read_header(image).pages
        review = status.value if status in (Status.NEW, Status.BOXED) else review
    return [PageSummary({"file": name, "page": n + 1, "review": review}) for n in range(count)]


def summary_rows(pages: Iterable[PageSummary], categories: Sequence[Category]) -> list[Row]:
    """Return a row for each page and class. Where nothing was measured, its numbers are None."""
    rows = []
    for cells, by_class, regions in pages:
        for category in categories:
            row = dict.fromkeys(COLUMNS) | cells | {"class": category.name}
            if by_class is not None:
                row |= by_class.get(category.id, _NONE_FOUND)
            if regions:
                row |= _region_cells(regions, category)
            rows.append(row)
    return rows


class SummaryWriter(RowWriter):
    """Writes a row for each page and class, also of the images that the export skips."""

    file_name, columns = "summary.csv", COLUMNS

    def __init__(self, request: ExportRequest) -> None:
        super().__init__(request)
        self._categories, self._only_done = request.categories(), request.only_done

    def write(self, out: Staging, samples: Sequence[Sample]) -> list[PageSummary]:
        return measured_pages(self.names.in_folder(samples[0].image), samples)

    def skip(self, image: Path, status: Status) -> list[PageSummary]:
        return unmeasured_pages(self.names.in_folder(image), image, status)

    def finish(self, out: Staging, results: list[Any]) -> None:
        pages = [page for page in results if page.by_class is not None or not self._only_done]
        super().finish(out, summary_rows(pages, self._categories))


def _page(sample: Sample, cells: Row) -> PageSummary:
    scale, found = sample.header.pixel_size or UNSCALED, sample.content.classification
    areas = defaultdict(list)
    for label, pixels in sample.objects.areas.items():
        areas[sample.category(label)].append(pixels)
    by_class = {
        category.id: {
            "count": len(pixels),
            "mean_area": rounded(fmean(pixels) * scale.area),
            "median_area": rounded(median(pixels) * scale.area),
            "total_area": rounded(sum(pixels) * scale.area),
            "share": rounded(sample.class_shares[category]),
        }
        for category, pixels in areas.items()
    }
    cells = cells | {"unit": scale.unit, "pixel_width": scale.width, "pixel_height": scale.height}
    cells |= {"origin": _origin(sample.content)} | _solver_cells(sample.content)
    return PageSummary(cells, by_class, found.divided_by if found else None)


def _origin(page: Page) -> str:
    """Name what made a page's objects: automatic tools, and "user" for drawing or importing."""
    origins = {group.origin.value for group in page.suggestions}
    if page.filled_in:
        origins.add(page.filled_in.origin.value)
    if page.classification:
        origins.add("classifier")
    if page.masks or not origins:
        origins.add("user")
    return " ".join(sorted(origins))


def _solver_cells(page: Page) -> Row:
    """Return the settings with which a page was solved, or none if its objects' settings differ."""
    solved = (s.label for s in page.strokes if s.tool in (StrokeKind.BRUSH, StrokeKind.BOX))
    used = {page.settings_of(label) for label in solved if label != BACKGROUND}
    if page.classification:
        used = {page.classification.settings}
    if len(used) != 1:
        return {}
    (settings,) = used
    channels = settings.channels if settings.classifies else None
    return {
        "method": settings.method,
        "k": None if settings.classifies else settings.k,
        "beta": settings.must_link_weight,
        "gamma": settings.potts_weight,
        "channels": " ".join(str(n + 1) for n in channels) if channels else "all",
    }


def _region_cells(options: RegionOptions, category: Category) -> Row:
    """Return the splitting and the size limits, which hold only for a class that is counted."""
    if category.id in options.uncounted:
        return {"counted": 0}
    limits = {"min_pixels": options.min_pixels, "max_pixels": options.max_pixels}
    return {"counted": 1, "split": options.split, **limits}
