"""The table of measurements: a row for each object of each page."""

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
from ..io.datasets.writer import ExportRequest, Writer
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
    """Return the rows of the CSV, keyed by column. None is an empty cell.

    `picture` holds the stored values (`raw=True`) of a page of the samples' image, and spares
    reading that page. With `page`, the other pages get no rows, but still count towards volumes.
    """
    samples = [sample for sample in samples if sample.objects]
    voxels: dict[tuple[Path, int | None], Counter[int]] = {}
    for sample in samples:
        counts = voxels.setdefault(_volume_key(sample), Counter())
        for label, area in sample.objects.areas.items():
            counts[_body(sample, label)] += area
    rows: list[Row] = []
    for sample in samples:
        if page in (None, sample.page):
            held = picture if picture and picture.page == sample.header.page else None
            pixels = held or read_image(sample.image, sample.header.page, raw=True)
            rows += _page_rows(sample, pixels, voxels[_volume_key(sample)])
    return rows


def table_columns(rows: Sequence[Row]) -> list[str]:
    """Return every column that some row has, in the order of the fullest row."""
    fullest = max(rows, key=len) if rows else COLUMNS
    return list(dict.fromkeys(chain(fullest, *rows)))


def table_csv(rows: Sequence[Row]) -> bytes:
    columns = table_columns(rows)
    return csv_bytes([columns, *([row.get(name) for name in columns] for row in rows)])


class TableWriter(Writer):
    """Writes one table for the whole folder. The user may name its file in place of a folder."""

    def __init__(self, request: ExportRequest) -> None:
        super().__init__(request)
        self._name = "measurements.csv"
        if request.out.suffix.lower() == ".csv":
            self.folder = request.out.parent
            self._name = self.kind = request.out.name

    def write(self, out: Staging, samples: Sequence[Sample]) -> list[Row]:
        name = self.names.in_folder(samples[0].image)
        return [row | {"file": name} for row in table_rows(samples)]

    def finish(self, out: Staging, results: list[Any]) -> None:
        out.write(self._name, table_csv(results))


def _page_rows(sample: Sample, picture: Picture, voxels: Counter[int]) -> Iterator[Row]:
    scale = sample.header.pixel_size or UNSCALED
    (height, width), visible = sample.mask.shape, sample.mask
    overlapped = _overlapped(sample)
    masks = dict(sorted((visible.by_label | overlapped).items()))
    areas = sample.objects.areas
    classes = {label: sample.category(label) for label in masks}
    counts, covered = Counter(classes.values()), Counter[object]()
    for label, category in classes.items():
        covered[category] += visible.areas.get(label, 0)
    shapes = dict(zip(visible.areas, region_shapes(visible, scale), strict=True))
    shapes |= {label: region_shapes(mask, scale)[0] for label, mask in overlapped.items()}
    for label, mask in masks.items():
        category, shape, stroke_label = classes[label], shapes[label], sample.infos[label].label
        box, inside = mask.box, mask.crop(mask.box, dtype=bool)
        area = float(areas[label] * scale.area)
        length = perimeter(inside, (scale.height, scale.width))
        channels = channel_intensities(picture, box, inside)
        overall = pooled(channels)
        numbered = list(enumerate(channels, 1)) if len(channels) > 1 else []
        row: Row = {
            "file": sample.image.name,
            "object": label,
            "class": category.name,
            "pixels": areas[label],
            "area": area,
            "unit": scale.unit,
            "perimeter": length,
            "mean_intensity": overall.mean,
            "region": label,
            "page": sample.page + 1,
            **{f"mean_channel_{n}": channel.mean for n, channel in numbered},
            **{name: value for name, value in shape._asdict().items() if name != "solidity"},
            "circularity": min(4 * math.pi * area / length**2, 1.0),  # a speck can measure over 1
            "solidity": shape.solidity,
            "touches_border": int(0 in box[:2] or box.bottom == height or box.right == width),
            "class_count": counts[category],
            "class_share": covered[category] / (height * width),
            **_stack_cells(sample, voxels[_body(sample, label)]),
            **{f"{name}_intensity": getattr(overall, name) for name in _STATISTICS},
            **{f"{s}_channel_{n}": getattr(c, s) for n, c in numbered for s in _STATISTICS},
            **{f"name_channel_{n}": name for n, name in enumerate(picture.channel_names, 1)},
            **({"label": stroke_label} if stroke_label else {}),
        }
        yield {name: _cell(name, value) for name, value in row.items()}


def _overlapped(sample: Sample) -> dict[int, Runs]:
    """Return the whole masks of the objects that others lie over."""
    objects, visible = sample.objects, sample.mask.areas
    return {n: objects[n] for n, area in objects.areas.items() if area != visible.get(n)}


def _body(sample: Sample, label: int) -> int:
    """Return what an object's volume is summed over, which is its value in the exported mask.

    So the regions of one stroke label are one body, since the classifier does not link slices.
    """
    return sample.work.painted_value(sample.content, sample.infos[label])


def _volume_key(sample: Sample) -> tuple[Path, int | None]:
    """Return the image and the time point, which the slices of one volume share."""
    return sample.image, time_and_slice(sample.header, sample.page)[0]


def _stack_cells(sample: Sample, voxels: int) -> Row:
    """Return the cells for a page's place in its stack, and for the volume of these `voxels`."""
    header, cells = sample.header, Row()
    time, depth = time_and_slice(header, sample.page)
    if time is not None:
        interval = header.frame_interval or math.nan
        cells |= {"time": time + 1, "seconds": float(time * interval)}
    if depth is not None:
        own, volume = header.pixel_size, math.nan
        if own and header.slice_spacing:
            volume = float(voxels * own.area * header.slice_spacing)
        cells |= {"slice": depth + 1, "voxels": voxels, "volume": volume}
    return cells


def _cell(column: str, value: str | float | None) -> str | float | None:
    """Round a float to 9 digits, or a sum to 15 so that integers stay exact. NaN becomes None."""
    if not isinstance(value, float):
        return value
    digits = 15 if column.startswith("sum_") else 9
    return float(f"{value:.{digits}g}") if math.isfinite(value) else None
