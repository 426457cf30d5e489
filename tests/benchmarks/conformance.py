"""Open every conformance file and compare it with another reader or with its plain twin.

uv run python -m tests.benchmarks.conformance DATA
"""

import sys
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageOps

from scribblecut.core import read_image
from scribblecut.core.image.display import to_display


def unit_rgba(pixels):
    pixels = np.atleast_3d(pixels) / np.iinfo(pixels.dtype).max
    if pixels.shape[2] in (1, 3):
        pixels = np.dstack([pixels, np.ones(pixels.shape[:2])])
    return pixels[..., [0, 0, 0, 1]] if pixels.shape[2] == 2 else pixels


def png_errors(path):
    wanted = unit_rgba(cv2.imread(path, cv2.IMREAD_UNCHANGED))[..., [2, 1, 0, 3]]
    with Image.open(path) as image:
        if image.mode in ("L", "I;16") and "transparency" in image.info:  # OpenCV ignores grey keys
            bits = path.read_bytes()[24]
            key = int.from_bytes(path.read_bytes().partition(b"tRNS")[2][:2]) / (2**bits - 1)
            wanted[..., 3] = ~np.isclose(wanted[..., 0], key, rtol=0, atol=1e-9)
    yield np.abs(unit_rgba(read_image(path).pixels) - wanted).max(), 1e-9


def exif_errors(path):
    yield np.abs(read_image(path).pixels[..., ::-1] - cv2.imread(path).astype(float)).mean(), 0.5


def tiff_errors(path):
    for page in range(read_image(path).pages):
        picture = read_image(path, page, raw=True)
        shown = to_display(picture) if picture.channels <= 3 else picture.pixels[..., :3] * 255
        pillow_reads_it = picture.pixels.dtype == np.uint8
        twin = path if pillow_reads_it else path.with_name("shapes_uncompressed.tif")
        with twin.open("rb") as file, Image.open(file) as image:
            image.seek(page if pillow_reads_it else 0)
            wanted = np.asarray(ImageOps.exif_transpose(image).convert("RGB"), float)
        yield np.abs(shown - wanted).mean(), 1


def main(data):
    wrong = 0
    for pattern, errors in [("*.png", png_errors), ("*.jpg", exif_errors), ("*.tif", tiff_errors)]:
        paths = sorted((data / "conformance").rglob(pattern))
        failed = [path.name for path in paths if any(e > most for e, most in errors(path))]
        print(f"{pattern}: {len(paths) - len(failed)} of {len(paths)} right", *failed)
        wrong += len(failed) + (not paths)
    return wrong


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])) > 0)
