import csv

import numpy as np
import pytest
import tifffile
from PIL import Image
from skimage.measure import regionprops

from scribblecut.app.cli import main
from scribblecut.core import BACKGROUND, Document
from scribblecut.core.document.suggestions import RegionOptions
from scribblecut.core.image.pixel_size import PixelSize
from scribblecut.core.project import live_summary
from scribblecut.core.project.export import export_folder
from scribblecut.core.project.folder import Folder

LABELS = np.zeros((40, 60), int)
LABELS[2:6, 2:6], LABELS[10:15, 2:7], LABELS[20:30, 2:12], LABELS[5:15, 30:50] = 1, 2, 3, 4


def summary(folder, *options):
    out = folder.parent / "summary.csv"
    assert main(["export", str(folder), "--format", "summary", "-o", str(out), *options]) == 0
    return list(csv.DictReader(out.read_text("utf-8-sig").splitlines()))


def cells(rows, *columns):
    return [tuple(row[name] for name in columns) for row in rows]


@pytest.fixture
def folder(tmp_path):
    """`a` has three cells and some debris, `b` is done and empty, and `c` is untouched."""
    (folder := tmp_path / "plate").mkdir()
    for name in "abc":
        Image.new("L", (60, 40), ord(name)).save(folder / f"{name}.png")
    document = Document.open(folder / "a.png")
    cell, debris = map(document.store.classes.add, ("cell", "=debris"))
    document.set_mask(LABELS)
    document.set_objects([1, 2, 3], class_id=cell.id)
    document.set_objects([4], class_id=debris.id)
    document.set_scale(PixelSize(0.5, 0.25, "mm"))
    document.save()
    document = Document.open(folder / "b.png")
    document.set_done(0, True)
    document.save()
    return folder


def test_an_empty_image_has_zeros_and_an_untouched_one_has_no_numbers(folder):
    assert cells(summary(folder), "file", "class", "count", "share", "review")[2:] == [
        ("b.png", "cell", "0", "0", "done"),
        ("b.png", "'=debris", "0", "0", "done"),
        ("c.png", "cell", "", "", "new"),
        ("c.png", "'=debris", "", "", "new"),
    ]


def test_the_areas_are_those_of_regionprops(folder):
    areas = [found.area for found in regionprops(LABELS, spacing=(0.25, 0.5))][:3]
    row = summary(folder)[0]
    columns = "count", "mean_area", "median_area", "total_area", "share"
    wanted = 3, np.mean(areas), np.median(areas), sum(areas), np.isin(LABELS, (1, 2, 3)).mean()
    assert [float(row[name]) for name in columns] == pytest.approx(wanted)
    assert (row["unit"], row["review"], row["origin"]) == ("mm", "started", "user")


def test_only_done_leaves_out_the_other_images(folder):
    assert cells(summary(folder, "--only-done"), "file", "count") == [("b.png", "0")] * 2


def test_an_image_whose_work_cannot_be_used_has_no_numbers(folder):
    Image.new("L", (60, 40), 1).save(folder / "a.png")
    assert cells(summary(folder), "file", "count", "review")[0] == ("a.png", "", "unusable")


def test_the_table_of_objects_says_which_image_has_no_row(folder, tmp_path):
    assert "b.png has no objects" in export_folder(Folder(folder), "csv", tmp_path / "out").summary


def test_every_page_of_a_stack_has_a_row(tmp_path):
    (folder := tmp_path / "stacks").mkdir()
    for name in "ab":
        pixels = np.full((3, 40, 60), ord(name), "u1")
        tifffile.imwrite(folder / f"{name}.tif", pixels, imagej=True, metadata={"axes": "TYX"})
    document = Document.open(folder / "a.tif")
    document.set_mask(LABELS, 1)
    document.set_done(2, True)
    document.save()
    assert cells(summary(folder), "page", "count", "review") == [
        *[("1", "", "new"), ("2", "4", "started"), ("3", "0", "done")],
        *((page, "", "new") for page in "123"),
    ]


def test_a_negative_control_has_a_zero_after_apply_and_the_settings_are_given(tmp_path):
    (folder := tmp_path / "wells").mkdir()
    noise = np.random.default_rng(0).integers(0, 10, (2, *LABELS.shape))
    for name, pixels in {"a": 150 * (LABELS > 0) + noise[0], "control": noise[1]}.items():
        Image.fromarray((pixels + 40).astype("u1")).save(folder / f"{name}.png")
    document = Document.open(folder / "a.png")
    document.configure(0, {"everywhere": True})
    document.draw([(33, 10), (47, 10)], radius=2)
    document.draw([(20, 3), (20, 35), (55, 35)], BACKGROUND, radius=2)
    document.store.classes.set_regions(RegionOptions(min_pixels=60))
    document.save()
    assert main(["apply", str(folder)]) == 0
    assert cells(summary(folder), "count", "review", "origin", "min_pixels", "max_pixels") == [
        ("2", "started", "classifier", "60", ""),
        ("0", "applied", "classifier", "60", ""),
    ]


def test_the_live_summary_measures_again_only_what_has_changed(folder, monkeypatch):
    live, opened, read = live_summary.LiveSummary(), Folder(folder), []

    def counts():
        return [row["count"] for row in live.rows(opened, opened.images, lambda: False)]

    assert counts() == [3, 1, 0, 0, None, None]
    original = live_summary.saved_samples
    monkeypatch.setattr(
        live_summary, "saved_samples", lambda *given: read.append(given[1]) or original(*given)
    )
    document = Document.open(folder / "a.png")
    document.delete([1])
    document.save()
    assert (counts(), read) == ([2, 1, 0, 0, None, None], [folder / "a.png"])


def test_the_export_says_when_rows_differ_in_their_unit(folder, capsys):
    summary(folder)
    assert "differ in their unit: mm, px" in capsys.readouterr().out
