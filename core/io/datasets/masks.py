"""A folder of masks: one label picture for each image, and a table of the objects' classes."""

from typing import Any

from ..images.masks import mask_png
from ..spreadsheet import csv_bytes
from .sample import Sample
from .staging import Staging
from .writer import Writer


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
        out.write("objects.csv", csv_bytes([["file", "mask", "object", "class", "page"], *rows]))
