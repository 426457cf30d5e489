"""The matte's error and time, 500-image exports, a 10,000-image folder, and counting nuclei.

uv run python -m tests.benchmarks.exporting DATA
"""

import subprocess
import sys
import tempfile
import time
from itertools import permutations
from pathlib import Path

import numpy as np
from PIL import Image
from scipy import ndimage
from skimage import data

from scribblecut.core import Document, read_image
from scribblecut.core.cutout.cutout import cut_out, cutout_file
from scribblecut.core.cutout.overlay import overlay_file
from scribblecut.core.document.folder import Folder
from scribblecut.core.image.picture import Picture
from scribblecut.core.io.datasets.formats import FORMATS
from scribblecut.core.masks.runs import Runs
from scribblecut.core.measure.instances import measured_regions
from scribblecut.core.measure.region_options import DEFAULT_SPLIT, RegionOptions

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


def matte_error(folder):
    """On photos that the matte's constants were not chosen on."""
    paths = sorted((folder / "masked/images").iterdir())[:6]
    photos = [np.asarray(Image.open(path).convert("RGB").resize((400, 300))) for path in paths]
    for blur in (0.5, 1, 1.5, 3):
        alpha, ratios = ndimage.gaussian_filter(flower(300, 400), blur), []
        for front, back in permutations(photos, 2):
            mixed = (alpha[..., None] * front + (1 - alpha[..., None]) * back).round()
            found = cut_out(Picture.of(mixed.astype(np.uint8)), Runs.from_dense(alpha > 0.5))
            ratios.append(
                np.abs(found[..., 3] / 255 - alpha).sum() / np.abs((alpha > 0.5) - alpha).sum()
            )
        print(f"matte / hard, blur {blur}: mean {np.mean(ratios):.2f}, worst {max(ratios):.2f}")


def large_cutout(folder):
    pixels = np.asarray(Image.open(folder / "large/bike.jpeg").resize((4000, 3000)))
    picture, mask = Picture.of(pixels), Runs.from_dense(flower(3000, 4000) > 0.5)
    timed("12 MP matte", cut_out, picture, mask)
    for name in ("a.png", "a.webp"):
        timed(f"12 MP cut-out as {name}", cutout_file, Path(name), picture, mask)
    timed("12 MP overlay as a.png", overlay_file, Path("a.png"), picture, mask)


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
    for name in FORMATS:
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
        count = len(measured_regions(Runs.from_dense(truth > 0), RegionOptions(split)).areas)
        print(f"regions among {len(np.unique(truth)) - 1} nuclei, split {split}: {count}")


def main(folder):
    matte_error(folder)
    large_cutout(folder)
    nuclei(folder)
    with tempfile.TemporaryDirectory() as scratch:
        folder_exports(Path(scratch))
        large_folder(Path(scratch))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
