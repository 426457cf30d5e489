"""CPU time to read the last page, or its header, of a 1,000-page TIFF of 128 × 128 pixels.

uv run python -m tests.benchmarks.pages
"""

import tempfile
import time
import timeit
from functools import partial
from pathlib import Path

import numpy as np
import tifffile

from scribblecut.core.io.images.reader import read_header, read_image

KINDS = {
    "ImageJ": {"imagej": True, "metadata": {"axes": "ZYX"}},
    "ImageJ, compressed": {"imagej": True, "metadata": {"axes": "ZYX"}, "compression": "zlib"},
    "OME": {"ome": True, "metadata": {"axes": "ZYX"}},
    "plain": {"metadata": None},
}


def main(path):
    stack = np.random.default_rng(0).integers(0, 4096, (1000, 128, 128), np.uint16)
    for kind, options in KINDS.items():
        tifffile.imwrite(path, stack, **options)
        assert np.array_equal(read_image(path, 999).pixels, stack[999])
        header, page = (
            np.median(timeit.repeat(partial(read, path, 999), timer=time.process_time, number=1))
            for read in (read_header, read_image)
        )
        print(f"{kind}: header {1000 * header:.1f} ms, page {1000 * page:.1f} ms")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder) / "stack.tif")
