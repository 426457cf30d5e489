"""What all the tables have in common: their cells, and the writing of their CSV file."""

import math
from collections.abc import Sequence
from itertools import chain
from typing import Any

from ..image.picture import Header
from ..io.datasets.imagej import time_and_slice
from ..io.datasets.sample import Sample
from ..io.datasets.staging import Staging
from ..io.datasets.writer import ExportRequest, Writer
from ..io.spreadsheet import csv_bytes

Row = dict[str, Any]  # text, a number or None, by the name of its column


def rounded(value: float, *, is_sum: bool = False) -> float | None:
    """Round to 9 digits, or a sum to 15 so that integers stay exact. NaN becomes None."""
    return float(format(value, ".15g" if is_sum else ".9g")) if math.isfinite(value) else None


def place_cells(header: Header, page: int) -> Row:
    """Return the cells for a page's time point and slice, as far as its stack has those."""
    cells, (time, depth) = Row(), time_and_slice(header, page)
    if time is not None:
        cells |= {"time": time + 1, "seconds": rounded(time * (header.frame_interval or math.nan))}
    if depth is not None:
        cells["slice"] = depth + 1
    return cells


def table_columns(rows: Sequence[Row]) -> list[str]:
    """Return every column that some row has, in the order of the fullest row."""
    layouts = dict.fromkeys(tuple(row) for row in rows)
    return list(dict.fromkeys(chain(*sorted(layouts, key=len, reverse=True))))


def table_notice(rows: Sequence[Row]) -> str:
    """Return what the user must mend to get all the numbers in one unit, or "" if nothing."""

    def lack(name: str) -> bool:
        return any(row.get(name, row.get(f"mean_{name}", 0)) is None for row in rows)

    if len(units := {row["unit"] for row in rows if row.get("unit")}) > 1:
        return f"The rows differ in their unit: {', '.join(sorted(units))}. See Tools > Pixel Size."
    if lack("voxels"):
        return "For volumes, apply again, which links the regions from slice to slice."
    return "For volumes, type the slice spacing under Tools > Pixel Size." if lack("volume") else ""


class RowWriter(Writer):
    """Writes one table for the whole folder. The user may name its file in place of a folder.

    Attributes
    ----------
    file_name
        The table's name, unless the user gave one.
    columns
        The headings of a table that has no rows.
    """

    file_name: str
    columns: Sequence[str]

    def __init__(self, request: ExportRequest) -> None:
        super().__init__(request)
        self._rowless: list[str] = []  # the names of images
        self._remark = ""
        if request.out.suffix.lower() == ".csv":
            self.folder = request.out.parent
            self.file_name = self.kind = request.out.name

    @property
    def summary(self) -> str:
        return self._remark

    def rows(self, samples: Sequence[Sample]) -> list[Row]:
        """Return the rows for the labelled pages of one image."""
        raise NotImplementedError

    def write(self, out: Staging, samples: Sequence[Sample]) -> list[Any]:
        name, rows = self.names.in_folder(samples[0].image), self.rows(samples)
        if not rows:
            self._rowless.append(name)
        return [row | {"file": name} for row in rows]

    def finish(self, out: Staging, results: list[Any]) -> None:
        self._remark = f"{self._rowless_notice()} {table_notice(results)}".strip()
        columns = table_columns(results) or self.columns
        cells = ([row.get(name) for name in columns] for row in results)
        out.write(self.file_name, csv_bytes(chain([columns], cells)))

    def _rowless_notice(self) -> str:
        if not (count := len(self._rowless)):
            return ""
        images = f"{count:,} images have" if count > 1 else f"{self._rowless[0]} has"
        return f"{images} no objects, and so no row. The summary format has zeros for such images."
