"""COCO instance annotations."""

import json
from collections.abc import Sequence
from itertools import count
from typing import Any, NamedTuple

from .rle import to_counts
from .sample import Category, Sample
from .split import TRAIN, VAL
from .staging import Staging
from .training_image import training_image
from .writer import TrainingWriter


class _Written(NamedTuple):
    source: str  # the image's name in its folder
    image: dict[str, Any]
    annotations: list[dict[str, Any]]


class CocoWriter(TrainingWriter):
    """Masks are uncompressed RLE: polygons are not exact, and torchvision refuses compressed."""

    def write_page(self, out: Staging, sample: Sample, stem: str) -> _Written:
        suffix, data = training_image(sample)
        name, (height, width) = stem + suffix, sample.mask.shape
        out.write(f"images/{name}", data)
        annotations = [
            {
                "category_id": sample.category(number).id,
                "segmentation": {"size": [height, width], "counts": to_counts(mask)},
                "area": sum(mask.areas.values()),
                "bbox": [mask.box.left, mask.box.top, mask.box.shape[1], mask.box.shape[0]],
                "iscrowd": int(sample.object_of(number) in sample.crowds),
            }
            for number, mask in sample.whole_instances.items()
        ]
        image = {"file_name": name, "width": width, "height": height}
        return _Written(self.names.in_folder(sample.image), image, annotations)

    def finish(self, out: Staging, results: list[_Written]) -> None:
        # Ids start at 1, because pycocotools takes 0 for "not matched".
        pages = dict(enumerate(results, 1))
        sides = self.split.sides(page.source for page in results)
        if VAL not in sides.values():
            out.write("annotations.json", self._dataset(pages))
            return
        for side in (TRAIN, VAL):  # under the names that torchvision's scripts have built in
            chosen = {n: page for n, page in pages.items() if sides[page.source] == side}
            for name in (page.image["file_name"] for page in chosen.values()):
                out.rename(f"images/{name}", f"{side}2017/{name}")
            out.write(f"annotations/instances_{side}2017.json", self._dataset(chosen))

    def _dataset(self, pages: dict[int, _Written]) -> bytes:
        ids = _category_ids(self.categories)
        found = [(n, entry) for n, page in pages.items() for entry in page.annotations]
        dataset = {
            "info": {"description": "Exported by ScribbleCut"},
            "licenses": [],
            "categories": [
                {"id": ids[c.id], "name": c.name, "supercategory": c.supercategory}
                for c in self.categories
            ],
            "images": [{"id": n, **page.image} for n, page in pages.items()],
            "annotations": [
                {"id": n, "image_id": image, **entry, "category_id": ids[entry["category_id"]]}
                for n, (image, entry) in enumerate(found, 1)
            ],
        }
        return json.dumps(dataset, separators=(",", ":")).encode()


def _category_ids(categories: Sequence[Category]) -> dict[int, int]:
    """By class id: the id that it was imported with, or else its own, or else a free one."""
    wanted = {c.id: c.id if c.coco_id is None else c.coco_id for c in categories}
    spare, owners = count(max(wanted.values(), default=0) + 1), dict[int, int]()
    for category in sorted(categories, key=lambda c: (c.coco_id is None, c.id)):
        owners[next(spare) if wanted[category.id] in owners else wanted[category.id]] = category.id
    return {class_id: coco_id for coco_id, class_id in owners.items()}
