"""Propagate through 100 and 1,000 pages of 256 × 256, then edit, reopen and export the result.

uv run python -m tests.benchmarks.long_stack
"""

import multiprocessing
import sys
import tempfile
from pathlib import Path

import numpy as np
import tifffile

from scribblecut.app.cli import main as command
from scribblecut.core import Document
from tests import scenes

from .timing import peak_megabytes, timed


def run(count):
    truth, frames = scenes.drifting(20, (256, 256))
    order = abs(np.arange(count) % 38 - 19)  # to and fro
    with tempfile.TemporaryDirectory() as scratch:
        (folder := Path(scratch, "stack")).mkdir()
        path, pages = folder / "a.tif", (frames[n, ..., 2] for n in order)
        options = {"imagej": True, "metadata": {"axes": "TYX"}}
        tifffile.imwrite(path, pages, shape=(count, 256, 256), dtype="u1", **options)
        document = Document.open(path)
        document.set_mask(truth[order[0]])
        times = {"propagate, a page": timed(document.propagate)[0] / count}
        document.save()
        peak = peak_megabytes()
        times["reopen"] = timed(Document.open, path)[0]
        document.draw([(200, 200)], 1, page=count // 2, tool="exact")
        times["save after a stroke"] = timed(document.save)[0]
        for format in ("csv", "tiff"):
            line = ["export", str(folder), "--format", format, "-o", f"{scratch}/out"]
            times[f"export {format}"] = timed(command, line)[0]
        jaccard = scenes.overlap(document.mask(count - 1), truth[order[-1]])
        size = document.store.path.stat().st_size / 1e6
    print(f"{count} pages: peak {peak:.0f} MB, saved {size:.2f} MB, last page {jaccard:.3f}")
    print(", ".join(f"{name} {1000 * seconds:.0f} ms" for name, seconds in times.items()))


if __name__ == "__main__":
    for count in map(int, sys.argv[1:] or (100, 1000)):
        process = multiprocessing.get_context("spawn").Process(target=run, args=(count,))
        process.start()
        process.join()
