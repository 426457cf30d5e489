"""A folder of masks: one label picture for each image, and a table of the objects' classes."""

from collections import defaultdict
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any

from ...errors import InputError
from ...image.picture import Header
from ...masks.objects import split
from ..images.mask_files import MaskFile, MaskSet
from ..images.masks import mask_png
from ..images.reader import read_header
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
from .class_pictures import VOID, Legend, class_instances, legend_in, settled, void_instance
from .contents import OBJECT_TABLE, image_stem
from .names import folded
from .sample import Sample
from .staging import Staging
from .writer import Writer

_STACKS = (".tif", ".tiff", ".gif")


def read_masks(source: Source) -> Dataset:
    """Read a picture for each image. Its values are objects, or classes if a list names them.

    The masks that share a list of names, or that have none, are one set: a value or a colour
    means the same in all of them.
    """
    dataset = Dataset(first_number=1)
    sets: dict[Path | None, tuple[Legend | None, list[MaskFile]]] = {}
    classes: dict[str, dict[int, str]] = {}  # of the objects, by their mask's folded path
    stacks = _stacks_by_stem(source)
    for folder, paths in groupby(source.masks, lambda path: path.parent):
        legend = None
        if (folder / OBJECT_TABLE).is_file():
            classes |= _object_classes(folder / OBJECT_TABLE)
        else:
            legend = legend_in(source.places(folder))
        files = sets.setdefault(legend.path if legend else None, (legend, []))[1]
        files += [MaskFile(path, _image_pages(path, stacks)) for path in paths]
    dataset.classes = [ImportedClass(n) for own in classes.values() for n in own.values() if n]
    for legend, files in sets.values():
        masks = MaskSet(files)
        legend = settled(legend, masks, source) if legend else None
        dataset.classes += legend.classes if legend else []
        for file in files:
            path = file.path
            read = partial(_instances, masks, file, legend, classes.get(folded(str(path)), {}))
            try:
                pages = file.pages if path.suffix.lower() in _STACKS else 1
            except InputError as error:
                dataset.skipped.append(str(error))
                continue
            dataset.entries += [Entry(path, path.name, read, page) for page in range(pages)]
    return dataset


def _stacks_by_stem(source: Source) -> dict[str, list[Path]]:
    """Return the images that may have several pages, by their folded stems."""
    found = defaultdict(list)
    for image in source.target.images:
        if image.suffix.lower() in _STACKS:
            found[folded(image.stem)].append(image)
    return found


def _image_pages(mask: Path, stacks: dict[str, list[Path]]) -> int:
    """Return the most pages of the images that `mask` is named after."""
    if mask.suffix.lower() not in _STACKS:
        return 1
    images = stacks.get(folded(mask.stem)) or stacks.get(folded(image_stem(mask.stem)), [])
    try:
        return max((read_header(image).pages for image in images), default=1)
    except InputError:
        return 1  # the import says what is wrong with the image


def _object_classes(table: Path) -> dict[str, dict[int, str]]:
    """Return the class of each object in an `objects.csv`, by the folded path of its mask."""
    classes: dict[str, dict[int, str]] = defaultdict(dict)
    for label, (mask, name) in read_table(table, "object", "mask", "class"):
        classes[folded(str(table.parent / mask.strip()))][label] = name.strip()
    return classes


def _instances(
    masks: MaskSet, file: MaskFile, legend: Legend | None, classes: dict[int, str], image: Header
) -> Instances:
    """Return a page's instances. Where a list names one class, all values are its objects."""
    place = file.place_of(image)
    mask = masks.pages(file)[place]
    if legend and (len(legend.names) > 1 or legend.background != 0):
        found = class_instances(mask, legend)
    else:
        only = "".join(legend.names.values()) if legend else ""
        names = {VOID: legend.name(VOID)} if legend else classes
        objects = split(masks.ids(file, place)[0])
        found = [Instance(own, names.get(n, only), id=n) for n, own in objects.items()]
        found += void_instance(mask.void)
    return Instances([one._replace(mask=fitted(one.mask, image)) for one in found], [])


class MaskWriter(Writer):
    """Writes a PNG mask for each page, and one table of the classes of their values."""

    def write_page(self, out: Staging, sample: Sample, stem: str) -> list[list[object]]:
        source, name = self.names.in_folder(sample.image), f"{stem}.png"
        painted = sample.work.painted(sample.content)
        out.write(name, mask_png(painted))
        classes, page = sample.work.painted_classes(sample.content), sample.page + 1
        return [[source, name, n, sample.categories[classes[n]].name, page] for n in painted.areas]

    def finish(self, out: Staging, results: list[Any]) -> None:
        rows = [row for rows in results for row in rows]
        out.write(OBJECT_TABLE, csv_bytes([["file", "mask", "object", "class", "page"], *rows]))
