"""Exports of stacks, from samples alone."""

import csv
import json
import os
from dataclasses import replace

import numpy as np
import pytest
import tifffile
from PIL import Image

from scribblecut.core.document.work import Work
from scribblecut.core.image.pixel_size import PixelSize
from scribblecut.core.io.datasets.formats import export_formats
from scribblecut.core.measure.table import table_rows
from scribblecut.core.project import export
from scribblecut.core.project.folder import Folder
from tests.samples import overruling, sample_of

SQUARE = np.pad(np.ones((10, 10), int), ((5, 25), (20, 30)))
LABELS = {1: SQUARE, 10: np.roll(SQUARE, 7, 0) * 2}
VALUES = np.arange(12, dtype=np.uint8).reshape(3, 4, 1, 1, 1) * 10 + np.zeros((2, 40, 60), np.uint8)


def samples(image, labels=LABELS, **fields):
    pages = [sample_of(image, mask, page, **fields) for page, mask in labels.items()]
    work = Work(pages={sample.page: sample.content for sample in pages})
    return [replace(sample, work=work) for sample in pages]


@pytest.fixture
def stack(tmp_path):
    metadata = {"axes": "TZCYX", "unit": "um", "spacing": 2.5, "finterval": 30}
    tifffile.imwrite(tmp_path / "a.tif", VALUES, imagej=True, resolution=(4, 2), metadata=metadata)
    return tmp_path / "a.tif"


@pytest.fixture
def exported(tmp_path, monkeypatch):
    def run(format, *groups):
        by_image = {group[0].image: group for group in groups}
        monkeypatch.setattr(export, "saved_samples", lambda folder, image, *_: by_image[image])
        report = export.export_folder(Folder(tmp_path), format, tmp_path / "out")
        return tmp_path / "out", report

    return run


def test_the_label_stack_has_the_sources_shape_and_calibration(stack, exported):
    out, _ = exported("tiff", samples(stack))
    wanted = np.zeros((3, 4, 40, 60))
    wanted[0, 1], wanted[2, 2] = LABELS.values()
    with tifffile.TiffFile(out / "a.tif") as tiff:
        assert tiff.series[0].axes == "TZYX"
        assert np.array_equal(tiff.asarray(), wanted)
        assert tiff.pages[0].resolution == (4, 2)
        found = tiff.imagej_metadata
    assert (found["unit"], found["spacing"], found["finterval"]) == ("um", 2.5, 30)


def test_a_drawn_scale_converts_the_slice_spacing_to_its_unit(stack, exported):
    out, _ = exported("tiff", samples(stack, calibration=overruling(PixelSize(0.5, 0.5, "mm"))))
    with tifffile.TiffFile(out / "a.tif") as tiff:
        found = tiff.imagej_metadata
    assert (found["unit"], found["spacing"]) == ("mm", 0.0025)


def test_a_stack_stored_slices_first_keeps_each_label_at_its_time_and_slice(tmp_path, exported):
    tifffile.imwrite(tmp_path / "a.tif", VALUES[:, :, 0], ome=True, metadata={"axes": "ZTYX"})
    out, _ = exported("tiff", samples(tmp_path / "a.tif", {1: SQUARE}))
    found = tifffile.imread(out / "a.tif")
    assert found.shape == (4, 3, 40, 60)
    assert np.argwhere(found.any(axis=(2, 3))).tolist() == [[1, 0]]


def test_more_regions_than_16_bits_hold_keep_their_numbers(tmp_path, exported):
    labels = np.arange(300 * 300).reshape(300, 300)
    Image.new("L", (300, 300)).save(tmp_path / "a.png")
    out, _ = exported("tiff", samples(tmp_path / "a.png", {0: labels}))
    assert np.array_equal(tifffile.imread(out / "a.tif"), labels)


def test_the_table_measures_each_page_and_its_rows_are_those_of_the_file(stack, exported):
    rows = table_rows(samples(stack))
    assert [(row["page"], row["object"], row["mean_channel_2"], row["area"]) for row in rows] == [
        (2, 1, 10, 12.5),
        (11, 2, 100, 12.5),
    ]
    out, _ = exported("csv", samples(stack))
    written = csv.DictReader((out / "measurements.csv").read_text("utf-8-sig").splitlines())
    texts = [{name: "" if c is None else str(c) for name, c in row.items()} for row in rows]
    assert list(written) == texts


@pytest.mark.parametrize(
    ("format", "pattern"),
    [
        ("masks", "*.png"),
        ("coco", "images/*"),
        ("yolo", "labels/train/*"),
        ("voc", "*/*/SegmentationObject/*"),
    ],
)
def test_each_labelled_page_has_a_name_of_its_own(stack, exported, format, pattern):
    namesake = stack.with_name("a_p02.png")
    Image.new("L", (60, 40)).save(namesake)
    out, _ = exported(format, samples(stack), samples(namesake, {0: SQUARE}))
    assert sorted(path.stem for path in out.glob(pattern)) == ["a_p02", "a_p02_", "a_p11"]


def test_a_pages_picture_is_that_page(tmp_path, exported):
    tifffile.imwrite(tmp_path / "a.tif", VALUES[:, :, 0].reshape(12, 40, 60))
    out, _ = exported("coco", samples(tmp_path / "a.tif"))
    images = json.loads((out / "annotations.json").read_text())["images"]
    assert [np.max(Image.open(out / "images" / i["file_name"])) for i in images] == [10, 100]


def test_an_image_that_fails_on_a_later_page_leaves_none_of_its_files(stack, exported):
    Image.new("L", (60, 40)).save(other := stack.with_name("b.png"))
    out, report = exported(
        "masks", samples(stack, {0: SQUARE, 99: SQUARE}), samples(other, {0: SQUARE})
    )
    assert [path.name for path in out.glob("*.png")] == ["b.png"]
    assert "no page 100" in report.skipped[0]


@pytest.mark.skipif(os.name == "nt", reason="Windows limits the whole path")
@pytest.mark.parametrize("format", export_formats())
def test_the_longest_names_are_exported_again_and_again(stack, exported, format):
    groups = [samples(stack.rename(stack.with_stem("x" * 251)))]
    for name in ("y" * 247 + ".png", "y" * 247 + ".webp", "é" * 125 + "x.png"):
        Image.new("L", (60, 40)).save(stack.with_name(name))
        groups.append(samples(stack.with_name(name), {0: SQUARE}))
    exported(format, *groups)
    out, report = exported(format, *groups)
    assert (report.exported, report.skipped) == (4, [])
    assert len(list(out.rglob("[xyé]*.*"))) == {
        **dict.fromkeys(("csv", "per-object", "summary"), 0),
        "tiff": 4,
        "yolo": 10,
        "yolo-boxes": 10,
        "voc": 15,
    }.get(format, 5)


def test_a_channel_with_no_data_leaves_the_mean_to_the_others(tmp_path):
    planes = np.float32([np.nan, 4, 8])[:, None, None] + np.zeros(SQUARE.shape, np.float32)
    tifffile.imwrite(tmp_path / "a.tif", planes, imagej=True, metadata={"axes": "CYX"})
    (row,) = table_rows(samples(tmp_path / "a.tif", {0: SQUARE}))
    assert (row["mean_intensity"], row["mean_channel_1"]) == (6, None)


def test_what_lies_under_full_transparency_is_not_measured(tmp_path):
    pixels = np.full((*SQUARE.shape, 4), 200, np.uint8)
    pixels[:10] = 0
    Image.fromarray(pixels).save(tmp_path / "a.png")
    (row,) = table_rows(samples(tmp_path / "a.png", {0: SQUARE}))
    assert (row["pixels"], row["mean_intensity"]) == (100, 200)


def test_volume_is_summed_over_the_slices_of_each_time_point(stack):
    pages = samples(stack, {0: SQUARE, 1: SQUARE, 10: SQUARE})
    columns = ("time", "seconds", "slice", "voxels", "volume")
    rows = table_rows(pages)
    assert [[row[name] for name in columns] for row in rows] == [
        [1, 0, 1, 200, 62.5],
        [1, 0, 2, 200, 62.5],
        [3, 60, 3, 100, 31.25],
    ]
    assert table_rows(pages[1:2]) == rows[1:2]


@pytest.mark.parametrize(
    ("unit", "microns"),
    [
        *((name, 1) for name in ("um", "µm", "μm", " UM", "micron", "Microns", "micrometres")),
        *[("nm", 1e-3), ("mm", 1e3), ("m", 1e6), ("inch", 25400), ("inches", 25400)],
        *((name, 1e-4) for name in ("Å", "\N{ANGSTROM SIGN}", "Angstroms")),
    ],
)
def test_the_files_own_size_typed_in_any_unit_gives_the_same_volume(stack, unit, microns):
    typed = overruling(PixelSize(0.25 / microns, 0.5 / microns, unit))
    row = table_rows(samples(stack, calibration=typed))[0]
    assert row["volume"] * microns**3 == pytest.approx(100 * 0.25 * 0.5 * 2.5)
    assert row["unit"] == ("µm" if microns == 1 else unit)
