"""Time and peak memory of `read_image`, each in a new process, beside Pillow's.

uv run python -m tests.benchmarks.reading DATA
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import imagecodecs
from PIL import Image

READERS = {
    "ours": "read_image(path).pixels",
    "Pillow": "numpy.asarray(ImageOps.exif_transpose(Image.open(path)))",
}
SCRIPT = """
import pathlib, sys, time
import numpy
from PIL import Image, ImageOps
from scribblecut.core import read_image
path, start = sys.argv[1], time.perf_counter()
{}
seconds = time.perf_counter() - start
peak = pathlib.Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]
print(f"{{seconds * 1000:.0f}} ms, {{int(peak) // 1024}} MB")
"""


def main(folder):
    turned, photo = Image.Exif(), Image.open(folder / "large/bike.jpeg")
    turned[0x0112] = 6
    cases = [
        ("12 MP.jpg", (4000, 3000), {"quality": 90}),
        ("12 MP turned.jpg", (4000, 3000), {"quality": 90, "exif": turned}),
        (
            "12 MP wide gamut.jpg",
            (4000, 3000),
            {"icc_profile": imagecodecs.cms_profile("adobergb")},
        ),
        ("12 MP.png", (4000, 3000), {"compress_level": 1}),
        ("12 MP.tif", (4000, 3000), {}),
        ("12 MP.webp", (4000, 3000), {"method": 0}),
        ("200 MP.jpg", (16320, 12240), {}),
        ("200 MP turned.jpg", (16320, 12240), {"exif": turned}),
    ]
    with tempfile.TemporaryDirectory() as scratch:
        for name, size, options in cases:
            path = Path(scratch) / name
            photo.resize(size, Image.Resampling.BILINEAR).save(path, **options)
            for reader, call in READERS.items():
                command = [sys.executable, "-c", SCRIPT.format(call), path]
                print(f"{name}, {reader}: {subprocess.check_output(command, text=True)}", end="")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
