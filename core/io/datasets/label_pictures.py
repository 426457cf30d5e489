"""The formats that store a label for every pixel as a PNG: plain masks, and Pascal VOC."""

from functools import lru_cache
from typing import Any

import numpy as np

from ...errors import InputError
from ...image.palette import png_palette
from ..images.masks import labels_png, mask_png
from ..spreadsheet import csv_bytes
from .sample import Category, Sample
from .staging import Staging
from .training_image import training_image
from .writer import Writer


class MaskWriter(Writer):
    def write_page(self, out: Staging, sample: Sample, stem: str) -> list[list[object]]:
        name = f"{stem}.png"
        out.write(name, mask_png(sample.kept))
        return [
            [sample.image.name, name, label, sample.categories[label].name, sample.page + 1]
            for label in sample.kept.areas
        ]

    def finish(self, out: Staging, results: list[Any]) -> None:
        rows = [row for rows in results for row in rows]
        out.write("objects.csv", csv_bytes([["file", "mask", "object", "class", "page"], *rows]))


class VocWriter(Writer):
    def write_page(self, out: Staging, sample: Sample, stem: str) -> str:
        if sample.instances.values.max() >= 2**16:
            raise InputError(f"{sample.image}: a PNG cannot number so many regions; export COCO")
        _, image = training_image(sample, ("JPEG",))
        class_of = np.zeros(max(sample.categories, default=0) + 1, np.int32)
        class_of[list(sample.categories)] = [category.id for category in sample.categories.values()]
        classes = sample.kept.mapped(lambda labels: class_of[labels])
        class_palette = _palette(*self.categories())
        out.write(f"JPEGImages/{stem}.jpg", image)
        out.write(f"SegmentationClass/{stem}.png", labels_png(classes, class_palette))
        out.write(f"SegmentationObject/{stem}.png", labels_png(sample.instances, _palette()))
        return stem

    def finish(self, out: Staging, results: list[Any]) -> None:
        for split in ("train", "trainval"):
            out.write(f"ImageSets/Segmentation/{split}.txt", _lines(results))
        out.write("class_names.txt", _lines(["background", *self.class_names()]))


@lru_cache(maxsize=2)
def _palette(*categories: Category) -> bytes:
    return png_palette({category.id: category.colour for category in categories})


def _lines(names: list[str]) -> bytes:
    return "".join(" ".join(name.splitlines()) + "\n" for name in names).encode()
