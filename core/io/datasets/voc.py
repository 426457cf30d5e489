"""Pascal VOC's segmentation task: a picture of classes and one of instances for each image."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cache, cached_property, partial

import numpy as np

from ...errors import InputError
from ...image.palette import png_palette
from ...image.picture import Header
from ...masks.objects import flatten, split
from ...masks.runs import Runs
from ...masks.stroke import MAX_LABEL
from ..images.mask_files import MaskFile, MaskSet
from ..images.masks import labels_png
from .annotations import Dataset, Entry, Instance, Instances, Source, fitted
from .class_pictures import VOID, Legend, class_instances, legend_in, settled, voc_values
from .sample import Sample
from .split import TEST, TRAIN, VAL
from .staging import Staging
from .training_image import training_image
from .writer import TrainingWriter

_ROOT = "VOCdevkit/VOC2012"  # where torchvision looks
_CLASSES, _OBJECTS = "SegmentationClass", "SegmentationObject"
_CLASS_FOLDERS = (_CLASSES, "SegmentationClassPNG")  # the second is from older labelme
_VOC_NAMES = (
    *("aeroplane", "bicycle", "bird", "boat", "bottle", "bus", "car", "cat", "chair", "cow"),
    *("diningtable", "dog", "horse", "motorbike", "person", "pottedplant", "sheep", "sofa"),
    *("train", "tvmonitor"),
)
_VOC_STEM = re.compile(r"20(0[7-9]|1[0-2])_\d{6}")  # how the challenge named its images
_object_palette = cache(png_palette)


def read_voc(source: Source) -> Dataset:
    """Read each `SegmentationClass` folder, with the `SegmentationObject` folder beside it."""
    dataset = Dataset(first_number=1)
    by_folder = defaultdict(list)
    for path in source.files(".png"):
        by_folder[next((up for up in path.parents if up.name in _CLASS_FOLDERS), None)].append(path)
    for folder, paths in by_folder.items():
        if folder is None:
            continue
        if (legend := legend_in(source.places(folder.parent))) is None:
            is_pascal = all(_VOC_STEM.fullmatch(path.stem) for path in paths)
            legend = Legend(folder, dict(enumerate(_VOC_NAMES, 1)) if is_pascal else {})
        of_objects = folder.with_name(folder.name.replace(_CLASSES, _OBJECTS))
        class_files = list(map(MaskFile, paths))
        object_files = [MaskFile(of_objects / path.relative_to(folder)) for path in paths]
        classes, objects = MaskSet(class_files), MaskSet(object_files)
        legend = settled(legend, classes, source)
        dataset.classes += legend.classes
        for file, object_file in zip(class_files, object_files, strict=True):
            read = partial(_instances, legend, classes, file, partial(_ids, objects, object_file))
            dataset.entries.append(Entry(file.path, file.path.name, read))
    return dataset


def _ids(objects: MaskSet, file: MaskFile) -> Runs | None:
    """Return an object picture as ids without its void, or None if there is no such file."""
    if not file.path.is_file():
        return None
    (mask,) = file.read(0)
    values = np.array(voc_values(mask))
    ids = mask.places.mapped(lambda place: values[place]).unless(mask.void)
    void = ids.only(VOID) if mask.least_white <= VOID else mask.void
    if values.min() < 0 or values.max() > MAX_LABEL:  # free colours, or numbers that are no ids
        ids = objects.ids(file, 0)[0]
    return ids.unless(void)


def _instances(
    legend: Legend,
    classes: MaskSet,
    file: MaskFile,
    read_ids: Callable[[], Runs | None],
    image: Header,
) -> Instances:
    """Give each object the class of most of its pixels. What is left of a class is one more."""
    found = class_instances(classes.pages(file)[0], legend)
    found = [one._replace(mask=fitted(one.mask, image)) for one in found]
    if (ids := read_ids()) is None:
        return Instances(found, [])
    ids, objects = fitted(ids, image), []
    places = flatten({place: one.mask for place, one in enumerate(found, 1)}, image.shape)
    for number, mask in split(ids).items():
        areas = places.where(mask).areas
        name = found[max(areas, key=areas.__getitem__) - 1].class_name if areas else ""
        objects.append(Instance(mask, name, id=number))
    left = (Instance(one.mask.unless(ids), one.class_name) for one in found)
    return Instances(objects + [one for one in left if one.mask], [])


class VocWriter(TrainingWriter):
    """Writes each page as a picture, a mask of classes and a mask of objects."""

    def write_page(self, out: Staging, sample: Sample, stem: str) -> tuple[str, str]:
        indices = {n: self.positions[sample.category(n).id] + 1 for n in sample.classes}
        if max(indices.values(), default=0) >= VOID:
            raise InputError(f"{sample.image}: VOC holds only the first 254 classes; export COCO")
        classes, objects = sample.mask.renumbered(indices), sample.mask
        if max(indices, default=0) >= VOID > len(indices):  # so that a palette holds them
            objects = objects.renumbered({n: rank for rank, n in enumerate(sorted(indices), 1)})
        for name, data in {
            f"JPEGImages/{stem}.jpg": training_image(sample, ("JPEG",))[1],
            f"{_CLASSES}/{stem}.png": labels_png(classes, self._class_palette, sample.void),
            f"{_OBJECTS}/{stem}.png": labels_png(objects, _object_palette(), sample.void),
        }.items():
            out.write(f"{_ROOT}/{name}", data)
        return self.names.in_folder(sample.image), stem

    def finish(self, out: Staging, results: list[tuple[str, str]]) -> None:
        sides = self.sides
        lists = {
            TRAIN: [TRAIN],
            VAL: [VAL if VAL in sides.values() else TRAIN],
            "trainval": [TRAIN, VAL],
        } | ({TEST: [TEST]} if TEST in sides.values() else {})
        for name, wanted in lists.items():
            stems = (stem for source, stem in results if sides[source] in wanted)
            out.write(f"{_ROOT}/ImageSets/Segmentation/{name}.txt", _lines(stems))
        names = ["background", *(category.name for category in self.categories)]
        out.write(f"{_ROOT}/class_names.txt", _lines(names))

    @cached_property
    def _class_palette(self) -> bytes:
        return png_palette({n: category.colour for n, category in enumerate(self.categories, 1)})


def _lines(names: Iterable[str]) -> bytes:
    return "".join(" ".join(name.splitlines()) + "\n" for name in names).encode()
