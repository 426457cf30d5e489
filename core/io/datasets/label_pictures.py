"""The formats that store a label for every pixel: PNG masks, Pascal VOC and ImageJ TIFF."""

import io
from functools import cached_property
from typing import Any

import numpy as np
import tifffile

from ...errors import InputError
from ...image.palette import png_palette
from ...measure.instances import measured_regions
from ..images.masks import labels_png, mask_png
from ..images.tiff_scale import imagej_unit
from ..spreadsheet import csv_bytes
from .sample import Sample, Writer


class MaskWriter(Writer):
    def write(self, sample: Sample) -> list[list[object]]:
        name = f"{sample.stem}.png"
        self.out.write(name, mask_png(sample.mask))
        classes = {label: self.classes[sample.class_ids[label]] for label in sample.mask.areas}
        return [[sample.image.name, name, label, c.name] for label, c in classes.items()]

    def finish(self, results: list[Any]) -> None:
        rows = [row for rows in results for row in rows]
        self.out.write("objects.csv", csv_bytes([["file", "mask", "object", "class"], *rows]))


class VocWriter(Writer):
    def write(self, sample: Sample) -> str:
        _, image = sample.training_image(("JPEG",))
        class_of = np.zeros(max(sample.class_ids, default=0) + 1, np.int32)
        class_of[list(sample.class_ids)] = list(sample.class_ids.values())
        classes = sample.mask.mapped(lambda labels: class_of[labels])
        stem, (class_palette, object_palette) = sample.stem, self._palettes
        self.out.write(f"JPEGImages/{stem}.jpg", image)
        self.out.write(f"SegmentationClass/{stem}.png", labels_png(classes, class_palette))
        self.out.write(f"SegmentationObject/{stem}.png", labels_png(sample.mask, object_palette))
        return stem

    def finish(self, results: list[Any]) -> None:
        for split in ("train", "trainval"):
            self.out.write(f"ImageSets/Segmentation/{split}.txt", _lines(results))
        self.out.write("class_names.txt", _lines(["background", *self.class_names()]))

    @cached_property
    def _palettes(self) -> tuple[bytes, bytes]:
        return png_palette({entry.id: entry.colour for entry in self.classes.all}), png_palette()


class TiffWriter(Writer):
    def write(self, sample: Sample) -> None:
        regions = measured_regions(sample.work, sample.mask)
        top, scale = regions.values.max(), sample.work.scale or sample.header.pixel_size
        if top > np.iinfo(np.uint16).max:
            raise InputError(f"{sample.image}: its {top} regions do not fit a 16-bit TIFF")
        unit = {"unit": imagej_unit(scale.unit)} if scale else {}
        file = io.BytesIO()
        tifffile.imwrite(
            file,
            regions.dense(np.min_scalar_type(top)),
            imagej=True,
            compression="zlib",
            compressionargs={"level": 1},
            resolution=(1 / scale.width, 1 / scale.height) if scale else None,
            metadata={"min": 0, "max": max(int(top), 1), **unit},  # or it would open all black
        )
        self.out.write(f"{sample.stem}.tif", file.getvalue())


def _lines(names: list[str]) -> bytes:
    return "".join(" ".join(name.splitlines()) + "\n" for name in names).encode()
