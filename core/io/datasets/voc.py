"""Pascal VOC's segmentation task: a picture of classes and one of instances for each image."""

from collections.abc import Iterable
from functools import cache, cached_property

import numpy as np

from ...errors import InputError
from ...image.palette import png_palette
from ..images.masks import labels_png
from .sample import Sample
from .split import TRAIN, VAL
from .staging import Staging
from .training_image import training_image
from .writer import TrainingWriter

_ROOT = "VOCdevkit/VOC2012"  # where torchvision looks
_VOID = 255  # the index that trainers leave out of the loss
_object_palette = cache(png_palette)


class VocWriter(TrainingWriter):
    def write_page(self, out: Staging, sample: Sample, stem: str) -> tuple[str, str]:
        if sample.instances.values.max() >= 2**16:
            raise InputError(f"{sample.image}: a PNG cannot number so many regions; export COCO")
        index_of = np.zeros(max(sample.categories, default=0) + 1, np.int32)
        for label, category in sample.categories.items():
            index_of[label] = self.positions[category.id] + 1
        if index_of.max() >= _VOID:
            raise InputError(f"{sample.image}: VOC holds only the first 254 classes; export COCO")
        classes = sample.kept.mapped(lambda labels: index_of[labels])
        for name, data in {
            f"JPEGImages/{stem}.jpg": training_image(sample, ("JPEG",))[1],
            f"SegmentationClass/{stem}.png": labels_png(classes, self._class_palette),
            f"SegmentationObject/{stem}.png": labels_png(sample.instances, _object_palette()),
        }.items():
            out.write(f"{_ROOT}/{name}", data)
        return self.names.in_folder(sample.image), stem

    def finish(self, out: Staging, results: list[tuple[str, str]]) -> None:
        sides = self.split.sides(source for source, _ in results)
        lists = {
            TRAIN: [TRAIN],
            VAL: [VAL if VAL in sides.values() else TRAIN],
            "trainval": [TRAIN, VAL],
        }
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
