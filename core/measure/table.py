"""The table of measurements: a row for each object or region of each page."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

from ..io.datasets.sample import Sample
from ..io.datasets.staging import Staging
from ..io.datasets.writer import Writer
from ..io.images.reader import read_image
from ..io.spreadsheet import csv_bytes
from .measurements import measure

COLUMNS = (
    *("file", "object", "class", "pixels", "area", "unit", "perimeter", "mean_intensity"),
    *("region", "page"),
)
Row = dict[str, str | int | float | None]


def table_rows(samples: Iterable[Sample]) -> list[Row]:
    """The rows of the CSV, keyed by column. None is an empty cell, and `page` counts from 1."""
    return [row for sample in samples if sample.mask for row in _page_rows(sample)]


def table_csv(rows: Sequence[Row]) -> bytes:
    """Images with fewer channels than others leave the last cells empty."""
    columns = max(rows, key=len, default=COLUMNS)
    return csv_bytes([list(columns), *([row.get(name) for name in columns] for row in rows)])


class TableWriter(Writer):
    name = "measurements.csv"

    def write(self, out: Staging, samples: Sequence[Sample]) -> list[Row]:
        return table_rows(samples)

    def finish(self, out: Staging, results: list[Any]) -> None:
        out.write(self.name, table_csv(results))


def _page_rows(sample: Sample) -> Iterable[Row]:
    picture = read_image(sample.image, sample.header.page, raw=True)
    for found in measure(picture, sample.mask, scale=sample.scale, counting=sample.counting):
        means = found.means if len(found.means) > 1 else ()
        yield {
            "file": sample.image.name,
            "object": found.object,
            "class": sample.categories[found.object].name,
            "pixels": found.pixels,
            "area": _rounded(found.area),
            "unit": found.unit,
            "perimeter": _rounded(found.perimeter),
            "mean_intensity": _rounded(found.mean),
            "region": found.region,
            "page": sample.page + 1,
            **{f"mean_channel_{n}": _rounded(mean) for n, mean in enumerate(means, 1)},
        }


def _rounded(value: float) -> float | None:
    """Nine digits hold any pixel count. NaN becomes an empty cell."""
    return float(f"{value:.9g}") if math.isfinite(value) else None
