"""The table of measurements: a row for each object or region of each page."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

from ..image.picture import Picture
from ..image.pixel_size import UNSCALED
from ..io.datasets.imagej import time_and_slice
from ..io.datasets.sample import Sample
from ..io.datasets.staging import Staging
from ..io.datasets.writer import Writer
from ..io.images.reader import read_image
from ..io.spreadsheet import csv_bytes
from ..masks.outline import perimeter
from ..masks.runs import Runs
from .intensity import channel_intensities, pooled
from .shape import region_shapes

# The columns with which every row begins.
COLUMNS = (
    *("file", "object", "class", "pixels", "area", "unit", "perimeter", "mean_intensity"),
    *("region", "page"),
)
_STATISTICS = ("sum", "min", "max", "std")
Row = dict[str, str | int | float | None]


def table_rows(
    samples: Iterable[Sample], picture: Picture | None = None, page: int | None = None
) -> list[Row]:
    """The rows of the CSV, keyed by column. None is an empty cell.

    `picture` holds the stored values (`raw=True`) of a page of the samples' image, and spares
    reading that page. With `page`, the other pages get no rows, but still count towards volumes.
    """
    samples = [sample for sample in samples if sample.instances]
    voxels: dict[tuple[Path, int | None], Counter[int]] = {}
    for sample in samples:
        whole = {label: mask.areas[1] for label, mask in _overlapped(sample).items()}
        voxels.setdefault(_volume_key(sample), Counter()).update(sample.kept.areas | whole)
    rows: list[Row] = []
    for sample in samples:
        if page in (None, sample.page):
            held = picture if picture and picture.page == sample.header.page else None
            pixels = held or read_image(sample.image, sample.header.page, raw=True)
            rows += _page_rows(sample, pixels, voxels[_volume_key(sample)])
    return rows


def table_columns(rows: Sequence[Row]) -> list[str]:
    """Every column that some row has, in the order of the fullest row."""
    fullest = max(rows, key=len) if rows else COLUMNS
    return list(dict.fromkeys(chain(fullest, *rows)))


def table_csv(rows: Sequence[Row]) -> bytes:
    columns = table_columns(rows)
    return csv_bytes([columns, *([row.get(name) for name in columns] for row in rows)])


class TableWriter(Writer):
    name = "measurements.csv"

    def write(self, out: Staging, samples: Sequence[Sample]) -> list[Row]:
        name = self.names.in_folder(samples[0].image)
        return [row | {"file": name} for row in table_rows(samples)]

    def finish(self, out: Staging, results: list[Any]) -> None:
        out.write(self.name, table_csv(results))


def _page_rows(sample: Sample, picture: Picture, voxels: Counter[int]) -> Iterator[Row]:
    scale = sample.scale or picture.pixel_size or UNSCALED
    (height, width), visible = sample.mask.shape, sample.instances
    overlapped = _overlapped(sample)
    masks = dict(sorted((visible.by_label | overlapped).items()))
    areas = visible.areas | {label: mask.areas[1] for label, mask in overlapped.items()}
    classes = {region: sample.category(region) for region in masks}
    counts, covered = Counter(classes.values()), Counter[object]()
    for region, category in classes.items():
        covered[category] += visible.areas.get(region, 0)
    shapes = dict(zip(visible.areas, region_shapes(visible, scale), strict=True))
    shapes |= {label: region_shapes(mask, scale)[0] for label, mask in overlapped.items()}
    for region, mask in masks.items():
        label, category, shape = sample.object_of(region), classes[region], shapes[region]
        box, inside = mask.box, mask.crop(mask.box, dtype=bool)
        area = float(areas[region] * scale.area)
        length = perimeter(inside, (scale.height, scale.width))
        channels = channel_intensities(picture, box, inside)
        overall = pooled(channels)
        numbered = list(enumerate(channels, 1)) if len(channels) > 1 else []
        row: Row = {
            "file": sample.image.name,
            "object": label,
            "class": category.name,
            "pixels": areas[region],
            "area": area,
            "unit": scale.unit,
            "perimeter": length,
            "mean_intensity": overall.mean,
            "region": region,
            "page": sample.page + 1,
            **{f"mean_channel_{n}": channel.mean for n, channel in numbered},
            **{name: value for name, value in shape._asdict().items() if name != "solidity"},
            "circularity": min(4 * math.pi * area / length**2, 1.0),  # a speck can measure over 1
            "solidity": shape.solidity,
            "touches_border": int(0 in box[:2] or box.bottom == height or box.right == width),
            "class_count": counts[category],
            "class_share": covered[category] / (height * width),
            **_stack_cells(sample, voxels[label]),
            **{f"{name}_intensity": getattr(overall, name) for name in _STATISTICS},
            **{f"{s}_channel_{n}": getattr(c, s) for n, c in numbered for s in _STATISTICS},
            **{f"name_channel_{n}": name for n, name in enumerate(picture.channel_names, 1)},
        }
        yield {name: _cell(name, value) for name, value in row.items()}


def _overlapped(sample: Sample) -> dict[int, Runs]:
    """The whole masks of the objects that others lie over. Regions never overlap."""
    masks, visible = sample.masks if sample.regions is None else {}, sample.mask.areas
    return {label: mask for label, mask in masks.items() if mask.areas[1] != visible.get(label)}


def _volume_key(sample: Sample) -> tuple[Path, int | None]:
    """The image and time point: the pages that share them are slices of one volume."""
    return sample.image, time_and_slice(sample.header, sample.page)[0]


def _stack_cells(sample: Sample, voxels: int) -> Row:
    """Where a page lies in its stack, and the volume of an object that has these `voxels`."""
    header, cells = sample.header, Row()
    time, depth = time_and_slice(header, sample.page)
    if time is not None:
        interval = header.frame_interval or math.nan
        cells |= {"time": time + 1, "seconds": float(time * interval)}
    if depth is not None:
        own, volume = header.pixel_size, math.nan
        if own and header.slice_spacing and (scale := sample.scale or own).unit == own.unit:
            volume = float(voxels * scale.area * header.slice_spacing)
        cells |= {"slice": depth + 1, "voxels": voxels, "volume": volume}
    return cells


def _cell(column: str, value: str | float | None) -> str | float | None:
    """Round a float to 9 digits, or a sum to 15 so that integers stay exact. NaN becomes None."""
    if not isinstance(value, float):
        return value
    digits = 15 if column.startswith("sum_") else 9
    return float(f"{value:.{digits}g}") if math.isfinite(value) else None
