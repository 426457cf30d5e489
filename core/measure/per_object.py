"""The table with one row for each object of a stack: a body in slices, or a track in time."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import pairwise
from statistics import fmean
from typing import NamedTuple

from ..errors import Stop, never
from ..image.picture import Header
from ..io.datasets.sample import Sample
from ..io.images.hyperstack import hyperstack
from .rows import Row, RowWriter, rounded
from .table import table_rows

COLUMNS = ("file", "object", "class", "parent", "unit", "pages", "first_page", "last_page")


class _Body(NamedTuple):
    """An object at one time point. What is not known is NaN."""

    sizes: dict[str, float]  # by column
    centroid: tuple[float, ...]  # x, y and, in slices, z


def object_rows(samples: Sequence[Sample], cancelled: Stop = never) -> list[Row]:
    """Return a row for each object on the `samples`, which are pages of one image, by rising id."""
    by_object = _grouped(table_rows(samples, cancelled=cancelled), "object")
    if not by_object:
        return []
    axes, pages = hyperstack(header := samples[0].header)
    slices = pages.shape[-1] if "Z" in axes else 0
    return [_object_row(rows, header, slices) for rows in by_object]


class PerObjectWriter(RowWriter):
    """Writes a row for each object of each image, however many pages it is on."""

    file_name, columns = "per-object.csv", COLUMNS

    def rows(self, samples: Sequence[Sample]) -> list[Row]:
        return object_rows(samples)


def _object_row(rows: list[Row], header: Header, slices: int) -> Row:
    """Return one row in place of the `rows` that an object has in a stack of so many `slices`."""
    first, last = rows[0], rows[-1]
    row = {name: first.get(name) for name in COLUMNS}
    row |= {"pages": len(rows), "first_page": first["page"], "last_page": last["page"]}
    moments = _grouped(rows, "time")
    bodies = [_body(moment, header) for moment in moments]
    if "time" in first:
        start, end = moments[0][0]["time"], moments[-1][0]["time"]
        row |= {"first_time": start, "last_time": end}
        numbers = _track(bodies, (end - start) * (header.frame_interval or math.nan))
    else:
        sizes, centroid = bodies[0]
        numbers = sizes | {
            f"centroid_{axis}": at for axis, at in zip("xyz", centroid, strict=False)
        }
    numbers |= {name: _weighted(rows, name) for name in first if name.startswith("mean_")}
    row |= {n: value if isinstance(value, int) else rounded(value) for n, value in numbers.items()}
    if "time" not in first:
        for name in (name for name in first if name.startswith("sum_")):
            row[name] = rounded(sum(each.get(name) or 0 for each in rows), is_sum=True)
    is_cut_off = (each["touches_border"] or each.get("slice") in (1, slices) for each in rows)
    return row | {"touches_border": int(any(is_cut_off))}


def _body(rows: list[Row], header: Header) -> _Body:
    """Measure an object from the rows of its slices at one time point."""
    first, centroid = rows[0], (_weighted(rows, "centroid_x"), _weighted(rows, "centroid_y"))
    if "slice" not in first:
        return _Body({n: first[n] for n in ("pixels", "area", "equivalent_diameter")}, centroid)
    voxels, volume = first["voxels"] or math.nan, first["volume"] or math.nan
    spacing = header.slice_spacing or math.nan
    diameter = math.cbrt(6 * volume / math.pi)
    sizes = {"voxels": voxels, "volume": volume, "equivalent_diameter": diameter}
    return _Body(sizes, (*centroid, (_weighted(rows, "slice") - 1) * spacing))


def _track(bodies: list[_Body], seconds: float) -> dict[str, float]:
    """Return the mean sizes and the movement of an object that lasts for so many `seconds`."""
    sizes = {f"mean_{name}": fmean(b.sizes[name] for b in bodies) for name in bodies[0].sizes}
    length = sum(math.dist(one.centroid, other.centroid) for one, other in pairwise(bodies))
    return sizes | {
        "path_length": length,
        "displacement": math.dist(bodies[0].centroid, bodies[-1].centroid),
        "mean_speed": length / (seconds or math.nan),
    }


def _weighted(rows: list[Row], column: str) -> float:
    """Return the mean of a column, with each row weighted by its pixels. NaN if it is empty."""
    if not (held := [row for row in rows if row.get(column) is not None]):
        return math.nan
    return fmean([row[column] for row in held], [row["pixels"] for row in held])


def _grouped(rows: Iterable[Row], column: str) -> list[list[Row]]:
    """Group the rows by rising value in a column. Those that lack it make one group."""
    groups = defaultdict(list)
    for row in rows:
        groups[row.get(column, 0)].append(row)
    return [groups[value] for value in sorted(groups)]
