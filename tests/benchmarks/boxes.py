"""Masks from the true boxes of crowded pictures, and polygons from their true masks.

uv run python -m tests.benchmarks.boxes DATA [IMAGES_OF_EACH_KIND]
"""

import shutil
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image
from scipy import ndimage

from scribblecut.app.cli import main as command
from scribblecut.core import Document


def pairs(kind):
    """Yield each image of one kind with its true labels."""
    for path in sorted((kind / "truth").iterdir()):
        yield next((kind / "images").glob(f"{path.stem}.*")), np.array(Image.open(path))


def masks_from_boxes(kind, count, scratch):
    chosen, scores = list(pairs(kind))[:count], []
    (scratch / "labels").mkdir(parents=True)
    for image, truth in chosen:
        shutil.copy(image, scratch)
        lines = []
        for rows, columns in filter(None, ndimage.find_objects(truth)):
            sides = np.array([[columns.start, rows.start], [columns.stop, rows.stop]])
            sides = sides / truth.shape[::-1]
            lines.append(" ".join(map(str, [0, *sides.mean(axis=0), *(sides[1] - sides[0])])))
        (scratch / f"labels/{image.stem}.txt").write_text("\n".join(lines))
    start, used = time.perf_counter(), time.process_time()
    command(["import", str(scratch), "--assist"])
    wall, used = time.perf_counter() - start, time.process_time() - used
    for image, truth in chosen:
        objects = Document.open(scratch / image.name).page(0).objects
        for number, label in enumerate(np.unique(truth[truth > 0]), 1):
            found, wanted = objects[number].dense(bool), truth == label
            scores.append((found & wanted).sum() / (found | wanted).sum())
    print(
        f"{kind.name}: {len(scores)} boxes, Jaccard {np.mean(scores):.3f}, "
        f"{wall / len(chosen):.1f} s an image ({used / len(chosen):.1f} s of CPU)"
    )


def polygons(kinds, scratch):
    scratch.mkdir()
    for kind in kinds:
        for image, truth in pairs(kind):
            document = Document.open(shutil.copy(image, scratch / f"{kind.name}-{image.name}"))
            document.set_mask(truth)
            document.save()
    for format in ("coco", "yolo"):
        for tolerance in "12":
            print(f"{format}, tolerance {tolerance}")
            options = ["--format", format, "--tolerance", tolerance, "-o", f"{scratch}-{format}"]
            command(["export", str(scratch), *options])


def main(data, count=1000):
    kinds = sorted((Path(data) / "instances").iterdir())
    with tempfile.TemporaryDirectory() as scratch:
        for kind in kinds:
            masks_from_boxes(kind, int(count), Path(scratch) / kind.name)
        polygons(kinds, Path(scratch) / "true")


if __name__ == "__main__":
    main(*sys.argv[1:])
