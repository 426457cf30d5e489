"""Objects that run through a stack: their volumes, their tracks and their ids."""

import csv

import numpy as np
import pytest
import tifffile
from skimage.measure import regionprops

from scribblecut.app.cli import main
from scribblecut.core import BACKGROUND, Document
from scribblecut.core.document.page import Page
from scribblecut.core.document.suggestions import (
    Classification,
    FilledIn,
    Origin,
    RegionOptions,
    Suggestions,
)
from scribblecut.core.document.work import ObjectInfo, Work
from scribblecut.core.image.pixel_size import PixelSize
from scribblecut.core.masks.runs import Runs
from scribblecut.core.project.export import export_folder
from scribblecut.core.project.folder import Folder

SPACING = 1.0, 0.25, 0.5  # µm in z, y and x
Z, Y, X = np.indices((24, 100, 120)) * np.reshape(SPACING, (3, 1, 1, 1))
RADII = {3: 9, 300: 6, 70_000: 5}  # by id, of which each needs a wider label picture


def ball(z, y, x, radius):
    return (Z - z) ** 2 + (Y - y) ** 2 + (X - x) ** 2 <= radius**2


BALLS = sum(n * ball(11.3, 12, x, r) for (n, r), x in zip(RADII.items(), (11, 31, 50), strict=True))


def saved(path, labels, axes, objects=(), **metadata):
    """Save `labels` as what Apply found with one stroke label, and return the random pixels."""
    pixels = np.random.default_rng(0).integers(0, 4000, labels.shape, np.uint16)
    metadata |= {"axes": axes, "unit": "um"}
    tifffile.imwrite(path, pixels, imagej=True, resolution=(2, 4), metadata=metadata)
    document, pages = Document.open(path), {}
    for index, plane in enumerate(labels.reshape(-1, *labels.shape[-2:])):
        ids, blank = Runs.from_dense(plane), document.page(index)
        found = Classification(
            blank.settings, classes={1: 1}, labels=ids.filled(1), divided_by=RegionOptions()
        )
        pages[index] = Page(
            blank.shape,
            blank.checksum,
            suggestions=(Suggestions(Origin.CLASSIFIER, 1, ids, 1),) if ids else (),
            classification=found,
            filled_in=FilledIn(Origin.CLASSIFIER),
        )
    document.history.push(Work(objects, pages))
    document.save()
    return pixels


def table(folder, format, **options):
    export_folder(Folder(folder), format, folder / "t.csv", **options)
    rows = csv.DictReader((folder / "t.csv").read_text("utf-8-sig").splitlines())
    texts = ("file", "class", "unit")
    return [{n: v if n in texts else float(v) if v else None for n, v in r.items()} for r in rows]


def test_each_ball_has_its_own_volume_on_all_its_slices(tmp_path):
    saved(tmp_path / "a.tif", BALLS, "ZYX", spacing=1)
    rows = table(tmp_path, "csv")
    assert {row["object"] for row in rows} == set(RADII)
    for row in rows:
        assert row["voxels"] == (row["object"] == BALLS).sum()
        assert row["volume"] == pytest.approx(4 / 3 * np.pi * RADII[row["object"]] ** 3, rel=0.02)


def test_a_volume_is_whole_although_only_some_slices_are_exported(tmp_path):
    saved(tmp_path / "a.tif", BALLS, "ZYX", spacing=1)
    document = Document.open(tmp_path / "a.tif")
    document.set_done(11, True)
    document.save()
    rows = table(tmp_path, "csv", only_done=True)
    assert [row["voxels"] for row in rows] == [(n == BALLS).sum() for n in RADII]


def test_the_row_of_a_whole_object_is_that_of_regionprops_in_three_dimensions(tmp_path):
    labels = BALLS + 5 * ball(1, 12, 40, 3)  # cut off by the first slice
    pixels = saved(tmp_path / "a.tif", labels, "ZYX", spacing=1)
    references = regionprops(labels, pixels, spacing=SPACING)
    for row, found in zip(table(tmp_path, "per-object"), references, strict=True):
        wanted = {
            "object": found.label,
            "voxels": found.num_pixels,
            "volume": found.area,
            "equivalent_diameter": found.equivalent_diameter_area,
            **{f"centroid_{axis}": at for axis, at in zip("zyx", found.centroid, strict=True)},
            "first_page": found.bbox[0] + 1,
            "last_page": found.bbox[3],
            "mean_intensity": found.intensity_mean,
            "sum_intensity": pixels[labels == found.label].sum(),
            "touches_border": int(found.label == 5),
        }
        assert {name: row[name] for name in wanted} == pytest.approx(wanted, rel=1e-7)


@pytest.mark.parametrize("highest", RADII)
def test_the_label_tiff_holds_one_id_for_each_object(tmp_path, highest):
    labels = np.where(highest < BALLS, 0, BALLS)
    saved(tmp_path / "a.tif", labels, "ZYX", spacing=1)
    export_folder(Folder(tmp_path), "tiff", tmp_path / "out")
    assert np.array_equal(tifffile.imread(tmp_path / "out/a.tif"), labels)


def test_a_typed_calibration_reaches_the_label_tiff(tmp_path):
    saved(tmp_path / "a.tif", np.stack([BALLS[10:13]] * 2), "TZYX", spacing=1, finterval=1)
    document = Document.open(tmp_path / "a.tif")
    document.set_scale(PixelSize(100, 100, "nm"), slice_spacing=400, frame_interval=90)
    document.save()
    export_folder(Folder(tmp_path), "tiff", tmp_path / "out")
    with tifffile.TiffFile(tmp_path / "out/a.tif") as tiff:
        found = tiff.imagej_metadata
    assert (found["unit"], found["spacing"], found["finterval"]) == ("nm", 400, 90)


def test_a_track_has_its_path_speed_and_parent(tmp_path):
    labels = np.zeros((5, 60, 60), int)
    for time, (row, column) in enumerate([(4, 4), (20, 10), (36, 4)]):  # 5 µm a step
        labels[time, row : row + 4, column : column + 4] = 1
    labels[3:, 30:32, 4:8], labels[3:, 44:46, 4:8] = 2, 3
    daughters = tuple(ObjectInfo(n, label=1, parent=1) for n in (2, 3))
    saved(tmp_path / "a.tif", labels, "TYX", daughters, finterval=10)
    columns = "parent", "first_time", "last_time", "mean_area", "path_length", "displacement"
    rows = table(tmp_path, "per-object")
    assert [[row[name] for name in (*columns, "mean_speed")] for row in rows] == [
        [None, 1, 3, 2, 10, 8, 0.5],
        [1, 4, 5, 1, 0, 0, 0],
        [1, 4, 5, 1, 0, 0, 0],
    ]
    parents = {(row["object"], row["parent"]) for row in table(tmp_path, "csv")}
    assert parents == {(1, None), (2, 1), (3, 1)}


def test_with_both_axes_each_moment_has_its_own_volume(tmp_path):
    labels = np.stack([ball(8, 12, 20, 4), ball(11, 12, 24, 6)]).astype(int)
    saved(tmp_path / "a.tif", labels, "TZYX", spacing=1)
    volumes = labels.sum(axis=(1, 2, 3)) / 8
    found = {(row["time"], row["volume"]) for row in table(tmp_path, "csv")}
    assert found == set(enumerate(volumes, 1))
    (row,) = table(tmp_path, "per-object")
    assert (row["mean_volume"], row["mean_speed"]) == (volumes.mean(), None)
    assert row["displacement"] == pytest.approx(5)


@pytest.mark.parametrize("format", ["csv", "per-object"])
@pytest.mark.parametrize(
    ("labels", "spacing", "advice"),
    [
        (BALLS, {}, "type the slice spacing"),
        ((BALLS == 3) * (Z + 1), {"spacing": 1}, "apply again"),
    ],
)
def test_the_export_says_why_there_are_no_volumes(tmp_path, format, labels, spacing, advice):
    saved(tmp_path / "a.tif", labels.astype(int), "ZYX", **spacing)
    assert {row["volume"] for row in table(tmp_path, format)} == {None}
    assert advice in export_folder(Folder(tmp_path), format, tmp_path / "out").summary


def applied(path, *arguments, **options):
    """Teach "everywhere" on the middle slice of the balls, and apply it to the rest."""
    pixels = 40 + 150 * (BALLS > 0) + np.random.default_rng(0).integers(0, 10, BALLS.shape)
    tifffile.imwrite(path, pixels.astype("u1"), **options)
    document = Document.open(path)
    document.configure(11, {"everywhere": True})
    document.draw([(12, 48), (32, 48)], radius=3, page=11)
    document.draw([(5, 3), (115, 3), (115, 95), (45, 90)], BACKGROUND, radius=2, page=11)
    document.save()
    assert main(["apply", str(path), *arguments]) == 0


def test_apply_gives_each_ball_its_volume_and_its_id_in_the_label_tiff(tmp_path):
    metadata = {"axes": "ZYX", "unit": "um", "spacing": 1}
    applied(tmp_path / "a.tif", imagej=True, resolution=(2, 4), metadata=metadata)
    rows = table(tmp_path, "per-object")
    wanted = sorted(4 / 3 * np.pi * radius**3 for radius in RADII.values())
    assert sorted(row["volume"] for row in rows) == pytest.approx(wanted, rel=0.05)
    export_folder(Folder(tmp_path), "tiff", tmp_path / "out")
    found = regionprops(tifffile.imread(tmp_path / "out/a.tif"))
    assert [(r["object"], r["voxels"]) for r in rows] == [(f.label, f.num_pixels) for f in found]


def test_pages_that_were_said_to_be_time_have_no_volume(tmp_path):
    applied(tmp_path / "a.tif", "--along", "time")
    row = table(tmp_path, "csv")[0]
    assert (row["time"], "volume" in row) == (row["page"], False)
