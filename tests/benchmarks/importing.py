"""Importing 5,000 images of COCO, beside pycocotools decoding their masks.

uv run python -m tests.benchmarks.importing DATA [IMAGES]

The images are copies of those in DATA/annotated/coco. Ours is the whole import: listing the folder,
reading the JSON, each image's header and digest, and saving its work. The rival's is `annToMask`
alone, on a file that it has loaded already.
"""

import contextlib
import io
import json
import shutil
import sys
import tempfile
import time
import warnings
from pathlib import Path

import cv2
from pycocotools.coco import COCO

from scribblecut.core.project.folder import Folder
from scribblecut.core.project.importing import Import

FEW = (7, 3, 1)  # instances on an image; COCO has 7 on average


def loaded(path):
    with contextlib.redirect_stdout(io.StringIO()):
        return COCO(path)


def as_polygons(coco, annotation):
    rings, _ = cv2.findContours(coco.annToMask(annotation), cv2.RETR_EXTERNAL, 1)
    rings = [cv2.approxPolyDP(ring, 1, closed=True) + 0.25 for ring in rings]
    return annotation | {"segmentation": [r.ravel().tolist() for r in rings if len(r) > 2]}


def write_dataset(folder, source, count, chosen):
    """`chosen` gives the annotations for one of the source's images."""
    coco, images, annotations = loaded(source / "annotations.json"), [], []
    originals = [(image, chosen(coco, coco.imgToAnns[n])) for n, image in coco.imgs.items()]
    (folder / "images").mkdir(parents=True)
    for number in range(count):
        image, own = originals[number % len(originals)]
        shutil.copyfile(source / "images" / image["file_name"], folder / f"images/{number}.jpg")
        images.append(image | {"id": number, "file_name": f"{number}.jpg"})
        annotations += [entry | {"image_id": number} for entry in own if entry["segmentation"]]
    annotations = [entry | {"id": n} for n, entry in enumerate(annotations, 1)]
    dataset = coco.dataset | {"images": images, "annotations": annotations}
    (folder / "annotations.json").write_text(json.dumps(dataset))


def timed(function):
    wall, used = time.perf_counter(), time.process_time()
    result = function()
    return result, time.perf_counter() - wall, time.process_time() - used


def compare(title, folder):
    coco = loaded(folder / "annotations.json")
    masks, *theirs = timed(lambda: sum(coco.annToMask(a).ndim == 2 for a in coco.anns.values()))
    report, *ours = timed(lambda: Import(Folder(folder)).run())
    assert (report.objects, report.skipped) == (masks, [])
    wall, used = (mine / rival for mine, rival in zip(ours, theirs, strict=True))
    times = f"{ours[0]:.1f} | {theirs[0]:.1f} | {wall:.2f} | {used:.2f}"
    print(f"| {title} | {report.imported:,} | {masks:,} | {times} |", flush=True)


def main(data, count=5000):
    warnings.filterwarnings("ignore", category=DeprecationWarning)
    cases = {
        "compressed RLE": lambda coco, own: own,
        "polygons": lambda coco, own: [as_polygons(coco, entry) for entry in own],
    }
    for n in FEW:
        cases[f"polygons, {n} an image"] = lambda c, own, n=n: [as_polygons(c, e) for e in own[:n]]
    print("| Masks as | Images | Masks | Import, s | pycocotools, s | Ratio | Ratio of CPU time |")
    print("|---" * 7 + "|")
    for title, chosen in cases.items():
        with tempfile.TemporaryDirectory() as scratch:
            write_dataset(Path(scratch), data / "annotated/coco", count, chosen)
            compare(title, Path(scratch))


if __name__ == "__main__":
    main(Path(sys.argv[1]), *map(int, sys.argv[2:]))
