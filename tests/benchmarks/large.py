"""Time, memory and exactness on large images, and "everywhere" on the micrograph.

    python -m tests.benchmarks.large DATA

Each size runs in a process of its own, so that its peak memory is its own. Needs Linux.
"""

import argparse
import tempfile
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import cv2
import numpy as np
from PIL import Image
from skimage.filters import threshold_otsu

from scribblecut.core import BACKGROUND, read_image, segment
from scribblecut.core.solve.segmenter import warm_up
from tests import scenes

from .timing import peak_megabytes, timed

TWELVE = 3000, 4000
SIZES = {"12 MP": TWELVE, "120 MP": (9487, 12649)}


def measure(path):
    """Median milliseconds to read and to segment, and the peak megabytes of the process."""
    warm_up()
    times = []
    for _ in range(5):
        reading, picture = timed(read_image, path)
        strokes = np.load(path.with_suffix(".npz"))["strokes"]
        times.append((reading, timed(segment, picture.pixels, strokes)[0]))
        del picture, strokes
    return *(1000 * np.median(times, axis=0)), peak_megabytes()


def report(name, pixels, strokes, folder):
    path = Path(folder) / "photo.jpg"
    Image.fromarray(pixels).save(path, quality=90)
    np.savez_compressed(path.with_suffix(".npz"), strokes=strokes)
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        reading, solving, peak = pool.submit(measure, path).result()
    print(
        f"{name}: read {reading:.0f} ms, segment {solving:.0f} ms",
        f"({solving / reading:.2f}x), peak {peak:.0f} MB",
    )


def exactness():
    truth, strokes = scenes.blob(TWELVE)
    wrong = np.count_nonzero(segment(scenes.render(truth), strokes) != truth)
    (outline,), _ = cv2.findContours(truth, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    print(f"mean boundary error: {wrong / cv2.arcLength(outline, True):.3f} px")
    truth, strokes = scenes.small_object(TWELVE)
    mask = segment(scenes.render(truth), strokes)
    print(f"60-pixel object: Jaccard {scenes.overlap(mask, truth):.3f}")
    truth, strokes, corrected, part = scenes.thin_part(TWELVE)
    pixels = scenes.render(truth)
    before, after = (
        scenes.overlap(segment(pixels, s)[part], truth[part]) for s in (strokes, corrected)
    )
    print(f"thin part: Jaccard {before:.3f}, and {after:.3f} once corrected")


def nuclei(data, trials=30):
    """Dabs on three nuclei chosen at random, and three lines drawn on the background."""
    pixels = read_image(data / "nuclei" / "image.tif").pixels
    instances = np.array(Image.open(data / "nuclei" / "instances.png"))
    truth, scores = instances > 0, []
    clear = cv2.distanceTransform((~truth).view(np.uint8), cv2.DIST_L2, 5) > 3
    depth = cv2.distanceTransform(truth.view(np.uint8), cv2.DIST_L2, 5)
    for seed in range(trials):
        rng, strokes = np.random.default_rng(seed), np.zeros(truth.shape, np.int16)
        for start in rng.choice(np.argwhere(clear), 3)[:, ::-1]:
            scenes.line(strokes, start, start + rng.normal(0, 50, 2), BACKGROUND, 4)
        strokes *= clear
        for number in rng.choice(np.unique(instances[depth > 5]), 3, replace=False):
            centre = np.unravel_index((depth * (instances == number)).argmax(), depth.shape)[::-1]
            scenes.line(strokes, centre, centre, 1, 7)
        scores.append(scenes.overlap(segment(pixels, strokes, everywhere=True), truth))
    otsu = scenes.overlap(pixels > threshold_otsu(pixels), truth)
    print(f"nuclei: Jaccard {np.mean(scores):.3f} (least {min(scores):.3f}), Otsu {otsu:.3f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    with tempfile.TemporaryDirectory() as folder:
        for name, shape in SIZES.items():
            truth, strokes = scenes.blob(shape)
            report(f"{name} scene", scenes.render(truth), strokes, folder)
        for path in sorted((data / "large").iterdir()):
            pixels = cv2.resize(
                read_image(path).pixels, TWELVE[::-1], interpolation=cv2.INTER_CUBIC
            )
            report(f"{path.name} at 12 MP", pixels, scenes.blob(TWELVE)[1], folder)
    exactness()
    nuclei(data)


if __name__ == "__main__":
    main()
