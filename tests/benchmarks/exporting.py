"""500-image exports, a 10,000-image folder, and counting nuclei.

uv run python -m tests.benchmarks.exporting DATA
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image
from skimage import data

from scribblecut.core import Document, read_image
from scribblecut.core.document.regions import regions_of
from scribblecut.core.document.suggestions import DEFAULT_SPLIT, RegionOptions
from scribblecut.core.io.datasets.formats import export_formats
from scribblecut.core.masks.runs import Runs
from scribblecut.core.project.folder import Folder

COMMAND = Path(sys.executable).with_name("scribblecut")


def timed(title, function, *arguments):
    start, used = time.perf_counter(), time.process_time()
    result = function(*arguments)
    wall, used = time.perf_counter() - start, time.process_time() - used
    print(f"{title}: {wall:.2f} s ({used:.2f} s of CPU in this process)")
    return result


def flower(height, width):
    """The coverage of each pixel by a five-lobed shape."""
    rows, columns = np.ogrid[-height // 2 : height // 2, -width // 2 : width // 2]
    reach = height * (0.33 + 0.07 * np.sin(5 * np.arctan2(rows, columns)))
    return np.clip(reach - np.hypot(rows, columns) + 0.5, 0, 1)


def finish(image, mask):
    document = Document.open(image)
    document.import_mask(mask, 0)
    document.set_done(0, True)
    document.save()


def folder_exports(scratch):
    (scratch / "in").mkdir()
    for number in range(500):
        Image.fromarray(np.roll(data.coffee(), number, 1)).save(scratch / f"in/{number}.jpg")
        finish(
            scratch / f"in/{number}.jpg", Runs.from_dense(np.roll(flower(400, 600), number, 1) > 0)
        )
    for name in export_formats():
        command = [COMMAND, "export", scratch / "in", "--format", name, "-o", scratch / name]
        timed(f"500 images as {name}", subprocess.check_output, command)


def large_folder(scratch):
    (scratch / "many").mkdir()
    saved = (scratch / "in/0.jpg.scribble.json").read_bytes()
    for number in range(10_000):
        (scratch / f"many/photo {number}.jpg").touch()
        (scratch / f"many/photo {number}.jpg.scribble.json").write_bytes(saved)
    folder = timed("open 10,000 images", Folder, scratch / "many")
    timed("resume when all are done", folder.resume)


def nuclei(folder):
    truth = read_image(folder / "nuclei/instances.png").pixels
    for split in (None, DEFAULT_SPLIT):
        regions = regions_of(
            Runs.from_dense(truth > 0), RegionOptions(split), Runs.empty(truth.shape)
        )
        count = len(regions.areas)
        print(f"regions among {len(np.unique(truth)) - 1} nuclei, split {split}: {count}")


def main(folder):
    nuclei(folder)
    with tempfile.TemporaryDirectory() as scratch:
        folder_exports(Path(scratch))
        large_folder(Path(scratch))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
