"""The table of measurements for 3,000 nuclei, beside scikit-image's `regionprops_table`.

uv run python -m tests.benchmarks.measuring DATA
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import tifffile
from skimage.measure import regionprops_table

from scribblecut.core import read_image
from scribblecut.core.document.page import Page
from scribblecut.core.document.suggestions import Origin, Suggestions
from scribblecut.core.document.work import Work
from scribblecut.core.io.datasets.sample import Category, Sample
from scribblecut.core.masks.regions import connected_regions
from scribblecut.core.masks.runs import Runs
from scribblecut.core.measure.table import table_rows

from .timing import timed

COPIES = 5, 5  # of the micrograph, down and across
PROPERTIES = (
    *("area", "centroid", "perimeter", "equivalent_diameter_area", "feret_diameter_max"),
    *("axis_major_length", "axis_minor_length", "solidity"),
    *("intensity_mean", "intensity_min", "intensity_max", "intensity_std"),
)


def main(folder):
    pixels, instances = (
        np.tile(read_image(folder / name).pixels, COPIES) for name in ("image.tif", "instances.png")
    )
    regions = connected_regions(Runs.from_dense(instances))
    page = Page(regions.shape, suggestions=(Suggestions(Origin.CLASSIFIER, 1, regions, 1),))
    with tempfile.TemporaryDirectory() as scratch:
        tifffile.imwrite(image := Path(scratch, "a.tif"), pixels)
        classes = {1: Category(1, "nucleus", (0, 0, 0))}
        sample = Sample(image=image, work=Work(pages={0: page}), content=page, categories=classes)
        ours, rows = timed(table_rows, [sample])
    theirs, _ = timed(regionprops_table, regions.dense(), pixels, PROPERTIES)
    print(f"{len(rows)} regions: {ours:.2f} s, regionprops {theirs:.2f} s ({theirs / ours:.1f}×)")


if __name__ == "__main__":
    main(Path(sys.argv[1]) / "nuclei")
