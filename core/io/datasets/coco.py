"""COCO instance annotations. Masks are run-length coded, which unlike polygons is exact."""

import json
from typing import Any

import numpy as np

from ...arrays import Array, Box
from ...masks.regions import each_label
from .sample import Sample
from .staging import Staging
from .training_image import training_image
from .writer import Writer


class CocoWriter(Writer):
    def write_page(
        self, out: Staging, sample: Sample, stem: str
    ) -> tuple[dict[str, Any], list[dict[str, Any]]]:
        suffix, data = training_image(sample)
        name, (height, width) = stem + suffix, sample.mask.shape
        out.write(f"images/{name}", data)
        annotations = [
            {
                "category_id": sample.category(number).id,
                "segmentation": {
                    "size": [height, width],
                    "counts": _compressed(_counts(inside, box, height, width)),
                },
                "area": sample.instances.areas[number],
                "bbox": [box.left, box.top, box.shape[1], box.shape[0]],
                "iscrowd": 0,
            }
            for number, box, inside in each_label(sample.instances)
        ]
        return {"file_name": name, "width": width, "height": height}, annotations

    def finish(self, out: Staging, results: list[Any]) -> None:
        # Ids start at 1, because pycocotools takes 0 for "not matched".
        found = [(n, entry) for n, (_, entries) in enumerate(results, 1) for entry in entries]
        dataset = {
            "info": {"description": "Exported by ScribbleCut"},
            "licenses": [],
            "categories": [
                {"id": c.id, "name": c.name, "supercategory": ""} for c in self.categories()
            ],
            "images": [{"id": n, **image} for n, (image, _) in enumerate(results, 1)],
            "annotations": [
                {"id": n, "image_id": image, **entry} for n, (image, entry) in enumerate(found, 1)
            ],
        }
        out.write("annotations.json", json.dumps(dataset).encode())


def _counts(inside: Array, box: Box, height: int, width: int) -> Array:
    """Alternating lengths of outside and inside, down each column of the whole image in turn."""
    padded = np.pad(inside, ((1, 1), (0, 0)))
    rows, columns = np.divmod(np.flatnonzero(padded[1:] != padded[:-1]), inside.shape[1])
    edges, times = np.unique((columns + box.left) * height + rows + box.top, return_counts=True)
    edges = edges[
        (times == 1) & (edges < height * width)
    ]  # twice: a run goes on in the next column
    return np.diff(edges, prepend=0, append=height * width)


def _compressed(counts: Array) -> str:
    """From the fourth on, each count less the one two before; as signed groups of five bits."""
    differences = counts.copy()
    differences[3:] -= counts[1:-2]
    codes = bytearray()
    for value in differences.tolist():
        while not -16 <= value < 16:
            codes.append(48 + 32 + (value & 31))
            value >>= 5
        codes.append(48 + (value & 31))
    return codes.decode()
