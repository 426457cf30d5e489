"""A folder of masks: one label picture for each image, and a table of the objects' classes."""

from collections import defaultdict
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any

from ...errors import InputError
from ...image.picture import Header
from ...masks.objects import split
from ..images.mask_labels import mask_labels
from ..images.masks import mask_png
from ..images.reader import read_header, read_image
from ..spreadsheet import csv_bytes
from .annotations import (
    Dataset,
    Entry,
    ImportedClass,
    Instance,
    Instances,
    Source,
    fitted,
    read_table,
)
from .class_pictures import VOID, Legend, class_instances, legend_in, numbers_in
from .contents import OBJECT_TABLE
from .imagej import page_order
from .sample import IGNORE, Sample
from .staging import Staging
from .writer import Writer

_STACKS = (".tif", ".tiff")


def read_masks(source: Source) -> Dataset:
    """The values are objects, unless a list of names beside the masks makes them classes."""
    dataset = Dataset(first_number=1)
    for folder, paths in groupby(source.masks, lambda path: path.parent):
        table = (
            _object_classes(folder / OBJECT_TABLE) if (folder / OBJECT_TABLE).is_file() else None
        )
        legend = legend_in(source.places(folder)) if table is None else None
        for names in [legend.names] if legend else (table or {}).values():
            dataset.classes += map(ImportedClass, filter(None, names.values()))
        for path in paths:
            names = (table or {}).get(path.name, {})
            read = partial(_classes, path, legend) if legend else partial(_objects, path, names)
            try:
                pages = read_header(path).pages if path.suffix.lower() in _STACKS else 1
            except InputError as error:
                dataset.skipped.append(str(error))
                continue
            dataset.entries += [Entry(path, path.name, read, page) for page in range(pages)]
    return dataset


def _object_classes(path: Path) -> dict[str, dict[int, str]]:
    """Each object's class, by the name of its mask."""
    table: dict[str, dict[int, str]] = defaultdict(dict)
    for label, (mask, name) in read_table(path, "object", "mask", "class"):
        table[mask][label] = name
    return table


def _objects(path: Path, names: dict[int, str], header: Header) -> Instances:
    planes = page_order(read_header(path)) if header.pages > 1 else [0]
    if len(planes) not in (1, header.pages):
        raise InputError(f"it has {len(planes)} pages, but the image has {header.pages}")
    plane = planes[page_order(header).index(header.page)] if len(planes) > 1 else 0
    labels, void, _ = mask_labels(path, read_image(path, plane, raw=True))
    found = [Instance(m, names.get(n, ""), id=n) for n, m in split(fitted(labels, header)).items()]
    return Instances(found + [Instance(fitted(void, header), IGNORE)] * bool(void), [])


def _classes(path: Path, legend: Legend, header: Header) -> Instances:
    if len(legend.names) == 1 or header.pages > 1:  # so black and white masks are read too
        found = _objects(path, {VOID: IGNORE}, header).found
        only = min(legend.names) if len(legend.names) == 1 else 0
        named = [i._replace(class_name=i.class_name or legend.name(only or i.id)) for i in found]
        return Instances(named, [])
    return Instances(class_instances(fitted(numbers_in(path, legend), header), legend), [])


class MaskWriter(Writer):
    def write_page(self, out: Staging, sample: Sample, stem: str) -> list[list[object]]:
        source, name = self.names.in_folder(sample.image), f"{stem}.png"
        out.write(name, mask_png(sample.kept))
        return [
            [source, name, label, sample.categories[label].name, sample.page + 1]
            for label in sample.kept.areas
        ]

    def finish(self, out: Staging, results: list[Any]) -> None:
        rows = [row for rows in results for row in rows]
        out.write(OBJECT_TABLE, csv_bytes([["file", "mask", "object", "class", "page"], *rows]))
