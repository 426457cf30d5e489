import csv

import numpy as np
import pytest
import tifffile
from scipy import ndimage
from skimage.measure import find_contours

from scribblecut.core.image.pixel_size import UNSCALED, PixelSize
from scribblecut.core.masks.clumps import split_clumps
from scribblecut.core.masks.runs import Runs
from scribblecut.core.measure.perimeter import perimeters
from scribblecut.core.project.export import export_folder
from scribblecut.core.project.folder import Folder

ROWS, COLUMNS = np.indices((200, 260))


def disc(row, column, radius):
    return np.hypot(ROWS - row, COLUMNS - column) <= radius


def measured(folder, **options):
    export_folder(Folder(folder), "csv", folder / "table.csv", **options)
    return list(csv.DictReader((folder / "table.csv").read_text("utf-8-sig").splitlines()))


@pytest.mark.parametrize(("width", "height"), [(0.25, 0.25), (0.2, 0.4)])
def test_a_disc_in_a_calibrated_tiff_measures_within_one_per_cent(tmp_path, label, width, height):
    inside = np.hypot((ROWS - 99.7) * height, (COLUMNS - 130.2) * width) <= 20
    pixels = np.where(inside, 3000 + ROWS % 2, 100).astype(np.uint16)
    options = {"resolution": (1 / width, 1 / height), "metadata": {"unit": "um"}}
    tifffile.imwrite(tmp_path / "a.tif", pixels, imagej=True, **options)
    label(tmp_path / "a.tif", inside)
    (row,) = measured(tmp_path)
    assert float(row["area"]) == pytest.approx(np.pi * 20**2, rel=0.01)
    assert float(row["perimeter"]) == pytest.approx(2 * np.pi * 20, rel=0.01)
    assert float(row["mean_intensity"]) == pytest.approx(pixels[inside].mean())
    assert row["unit"] == "µm"
    export_folder(Folder(tmp_path), "tiff", tmp_path / "out")
    with tifffile.TiffFile(tmp_path / "out/a.tif") as tiff:
        assert tiff.pages[0].resolution == pytest.approx((1 / width, 1 / height))
        assert tiff.imagej_metadata["unit"] in ("um", "micron")


def test_a_drawn_scale_counts_and_nan_does_not(tmp_path, label):
    pixels = np.stack([np.full(ROWS.shape, level, np.float32) for level in (-2, 6)])
    pixels[:, 100] = np.nan
    tifffile.imwrite(tmp_path / "a.tif", pixels, imagej=True, metadata={"axes": "CYX"})
    label(tmp_path / "a.tif", ROWS < 150, scale=PixelSize.from_line((0, 0), (30, 40), 5, "mm"))
    (row,) = measured(tmp_path)
    assert (float(row["area"]), row["unit"]) == (15 * 26, "mm")
    assert [float(row[f"mean_{name}"]) for name in ("intensity", "channel_1", "channel_2")] == [
        2,
        -2,
        6,
    ]


def test_the_perimeter_of_a_frame_counts_its_hole():
    frame = np.pad(np.zeros((100, 100), bool), 50, constant_values=True)
    assert perimeters(Runs.from_dense(frame), UNSCALED) == pytest.approx([1200], rel=0.01)


@pytest.mark.parametrize("blur", [0, 1, 4])
def test_perimeters_are_the_chords_along_scikit_images_contours(blur):
    noise = np.random.default_rng(blur).normal(size=(4, 70, 50))
    labels = ndimage.gaussian_filter(noise, (0, blur, blur)).argmax(0) * 3

    def length(ring):
        steps = np.clip(len(ring) // 12, 1, 5)
        return np.hypot(*((np.roll(ring, steps, 0) - ring) * (0.5, 0.2)).T).sum() / steps

    contours = (find_contours(np.pad(labels == n, 1), 0.5, "high") for n in (3, 6, 9))
    wanted = [sum(length(ring[:-1]) for ring in rings) for rings in contours]
    assert perimeters(Runs.from_dense(labels), PixelSize(0.2, 0.5, "mm")) == pytest.approx(wanted)


def test_a_large_clump_is_split_and_keeps_every_pixel():
    clump = (disc(100, 70, 50) | disc(100, 160, 50)).repeat(7, 0).repeat(7, 1)
    parts = split_clumps(Runs.from_dense(clump), 0.5)
    assert np.array_equal(parts.dense() > 0, clump)
    assert list(parts.areas.values()) == pytest.approx([clump.sum() / 2] * 2, rel=0.02)


def test_everywhere_gives_a_row_for_each_region_and_can_split_clumps(tmp_path, label):
    oval = np.hypot((ROWS - 150) / 12, (COLUMNS - 60) / 30) <= 1
    cells = disc(40, 40, 15) | disc(60, 150, 20) | disc(60, 184, 18) | oval
    label(tmp_path / "a.png", cells, everywhere=True)
    assert len(measured(tmp_path)) == 3
    rows = measured(tmp_path, split_touching=True)
    wanted = [np.pi * area for area in (15**2, 18**2, 12 * 30, 20**2)]
    assert sorted(int(row["pixels"]) for row in rows) == pytest.approx(wanted, rel=0.04)
    export_folder(Folder(tmp_path), "tiff", tmp_path / "out", split_touching=True)
    regions = tifffile.imread(tmp_path / "out/a.tif")
    assert np.array_equal(regions > 0, cells)
    assert [(regions == int(row["region"])).sum() for row in rows] == [
        int(row["pixels"]) for row in rows
    ]
