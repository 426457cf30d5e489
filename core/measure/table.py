"""The table of measurements: a row for each object of each page."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from ..arrays import Doubles
from ..errors import Cancelled, Stop, never
from ..image.picture import Picture
from ..image.pixel_size import UNSCALED, PixelSize
from ..io.datasets.imagej import time_and_slice, volume_pages
from ..io.datasets.sample import Sample
from ..io.images.reader import read_image
from ..masks.runs import Runs
from .intensity import channel_intensities, pooled
from .perimeter import perimeters
from .rows import Row, RowWriter, place_cells, rounded
from .shape import region_shapes

# The columns with which every row begins.
COLUMNS = (
    *("file", "object", "class", "pixels", "area", "unit", "perimeter", "mean_intensity"),
    *("region", "page"),
)
_STATISTICS = ("sum", "min", "max", "std")


def table_rows(
    samples: Iterable[Sample], picture: Picture | None = None, cancelled: Stop = never
) -> list[Row]:
    """Return the rows of the CSV, keyed by column. None is an empty cell.

    `picture` holds the stored values (`raw=True`) of a page of the samples' image, and spares
    reading that page. A volume covers all the slices in a sample's work, not just those given.
    """
    rows: list[Row] = []
    voxels: dict[tuple[Path, int | None], Counter[int]] = {}  # by image and time point
    for sample in samples:
        if cancelled():
            raise Cancelled
        if sample.objects:
            moment = sample.image, time_and_slice(sample.header, sample.page)[0]
            if moment not in voxels:
                voxels[moment] = _voxels(sample)
            held = picture if picture and picture.page == sample.header.page else None
            pixels = held or read_image(sample.image, sample.header.page, raw=True)
            rows += _page_rows(sample, pixels, voxels[moment])
    return rows


class TableWriter(RowWriter):
    """Writes a row for each object of each page."""

    file_name, columns = "measurements.csv", COLUMNS

    def rows(self, samples: Sequence[Sample]) -> list[Row]:
        return table_rows(samples)


def _voxels(sample: Sample) -> Counter[int]:
    """Count each object's pixels on all the slices of the sample's time point.

    Regions that were never linked are left out, since each is only one slice of its object.
    """
    pages = [sample.work.pages[n] for n in sample.work.pages.keys() & volume_pages(sample.header)]
    counts = Counter[int]()
    for page in pages:
        counts.update(page.objects.areas)
    regions = [page.suggested_ids for page in pages if page.classification and page.suggestions]
    if len(regions) > 1 and len(ids := np.unique(np.concatenate(regions))) == sum(
        map(len, regions)
    ):
        for label in ids.tolist():
            del counts[label]
    return counts


def _page_rows(sample: Sample, picture: Picture, voxels: Counter[int]) -> Iterator[Row]:
    header, objects, visible = sample.header, sample.objects, sample.mask
    scale, place = header.pixel_size or UNSCALED, place_cells(header, sample.page)
    measured = _measured(visible, picture, scale)
    for label, area in objects.areas.items():
        if area != visible.areas.get(label):  # others lie over it, but it is measured whole
            measured |= _measured(objects[label].times(label), picture, scale)
    counts = Counter(map(sample.category, measured))
    shares = sample.class_shares
    voxel = header.slice_spacing and scale.area * header.slice_spacing
    names = {f"name_channel_{n}": name for n, name in enumerate(picture.channel_names, 1)}
    for label, (form, statistics) in sorted(measured.items()):
        category, info = sample.category(label), sample.infos[label]
        row: Row = dict.fromkeys(COLUMNS) | form
        row |= {"file": sample.image.name, "object": label, "class": category.name}
        row |= {"pixels": objects.areas[label], "unit": scale.unit}
        row |= {"region": label, "page": sample.page + 1}
        row |= {"class_count": counts[category], "class_share": rounded(shares[category])} | place
        if "slice" in place:
            count = voxels.get(label)
            row |= {"voxels": count, "volume": count and voxel and rounded(count * voxel)}
        row |= statistics | names
        if info.label:
            row["label"] = info.label
        if header.pages > 1 or info.parent:
            row["parent"] = info.parent
        yield row


def _measured(regions: Runs, picture: Picture, scale: PixelSize) -> dict[int, tuple[Row, Row]]:
    """Return two groups of cells for each label: its form and means, and its other statistics."""
    channels = channel_intensities(regions, picture)
    overall, numbered = pooled(channels), list(enumerate(channels, 1)) if len(channels) > 1 else []
    area, length = regions.label_areas * scale.area, perimeters(regions, scale)
    shapes = region_shapes(regions, scale)._asdict()
    solidity = shapes.pop("solidity")
    form = {
        "area": area,
        "perimeter": length,
        "mean_intensity": overall.mean,
        **{f"mean_channel_{n}": channel.mean for n, channel in numbered},
        **shapes,
        "circularity": np.minimum(4 * np.pi * area / length**2, 1),  # a speck can measure over 1
        "solidity": solidity,
    }
    statistics = {
        **{f"{name}_intensity": getattr(overall, name) for name in _STATISTICS},
        **{f"{s}_channel_{n}": getattr(c, s) for n, c in numbered for s in _STATISTICS},
    }
    (rows, lefts, rights, labels), (height, width) = regions.spans, regions.shape
    at_border = set(labels[(rows == 0) | (rows == height - 1) | (lefts == 0) | (rights == width)])
    cells = zip(regions.areas, _transposed(form), _transposed(statistics), strict=True)
    return {n: (own | {"touches_border": int(n in at_border)}, rest) for n, own, rest in cells}


def _transposed(columns: dict[str, Doubles]) -> Iterator[Row]:
    """Yield the rounded rows that some columns make."""
    cells = [
        [rounded(value, is_sum=name.startswith("sum_")) for value in values.tolist()]
        for name, values in columns.items()
    ]
    return (dict(zip(columns, row, strict=True)) for row in zip(*cells, strict=True))
