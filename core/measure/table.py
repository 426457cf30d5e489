"""One table of measurements for a whole folder."""

import math
from typing import Any

from ..io.datasets.sample import Sample, Writer
from ..io.images.reader import read_image
from ..io.spreadsheet import csv_bytes
from .measurements import measure

COLUMNS = (
    "file",
    "object",
    "class",
    "pixels",
    "area",
    "unit",
    "perimeter",
    "mean_intensity",
    "region",
)


class TableWriter(Writer):
    name = "measurements.csv"

    def write(self, sample: Sample) -> list[list[object]]:
        if not sample.mask:
            return []
        picture = read_image(sample.image, sample.work.page, raw=True)
        return [
            [
                sample.image.name,
                found.object,
                self.classes[sample.class_ids[found.object]].name,
                found.pixels,
                _rounded(found.area),
                found.unit,
                _rounded(found.perimeter),
                _rounded(sum(found.means) / len(found.means)),
                found.region,
                *(map(_rounded, found.means) if len(found.means) > 1 else ()),
            ]
            for found in measure(picture, sample.work, sample.mask)
        ]

    def finish(self, results: list[Any]) -> None:
        rows = [row for rows in results for row in rows]
        width = max(map(len, rows), default=0)
        header = [*COLUMNS, *(f"mean_channel_{n + 1}" for n in range(width - len(COLUMNS)))]
        padded = (row + [None] * (width - len(row)) for row in rows)
        self.out.write(self.name, csv_bytes([header, *padded]))


def _rounded(value: float) -> float | None:
    """Nine digits hold any pixel count. NaN becomes an empty cell."""
    return float(f"{value:.9g}") if math.isfinite(value) else None
