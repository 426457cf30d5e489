import csv
import json
import sys

import cv2
import numpy as np
import pytest
import tifffile
import yaml
from PIL import Image
from pycocotools import mask as coco_mask
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from scipy import ndimage
from skimage import data

from scribblecut.app.cli import main
from scribblecut.core import Document
from scribblecut.core.errors import Cancelled, InputError
from scribblecut.core.io.datasets.formats import export_formats
from scribblecut.core.io.datasets.names import Names
from scribblecut.core.project.classes import Classes
from scribblecut.core.project.export import export_folder
from scribblecut.core.project.folder import Folder

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning:pycocotools")


def shapes():
    rows, columns = np.indices((120, 120))
    radius = np.hypot(rows - 60, columns - 60)
    ring = (radius > 30) & (radius < 50)

    def boxes(*slices, shape=(120, 120)):
        inside = np.zeros(shape, bool)
        for box in slices:
            inside[box] = True
        return inside

    s = np.s_
    found = {
        "empty": boxes(),
        "full": ~boxes(),
        "pixel": boxes(s[7, 9]),
        "last pixel": boxes(s[-1, -1]),
        "line": boxes(s[40, 5:90]),
        "square": boxes(s[20:30, 50:60]),
        "ring": ring,
        "island": ring | (radius < 15),
        "two parts": boxes(s[5:50, 5:50], s[70:115, 60:110]),
        "diagonal": boxes(s[10:40, 10:40], s[40:70, 40:70]),
        "borders": boxes(s[:20, 30:90], s[-20:, 30:90], s[30:90, :20], s[30:90, -20:]),
        "wide": boxes(s[:, 100:333], shape=(37, 411)),
        "blobs": ndimage.gaussian_filter(np.random.default_rng(1).normal(size=(300, 200)), 5)
        > -0.03,
        "touching": boxes(s[10:60, 10:90]) * (1 + (columns > 40)),
        "300 objects": np.kron(np.arange(1, 301).reshape(15, 20), np.pad(np.ones((6, 6)), 1)),
    }
    return {name: labels.astype(int) for name, labels in found.items()}


SHAPES = shapes()
VOC = "VOCdevkit/VOC2012"


def class_of(label):
    return 1 + (label % 3 == 0)


@pytest.fixture
def exported(tmp_path, label):
    def export(format, **options):
        (tmp_path / "in").mkdir()
        Classes(tmp_path / "in").add("leaf")
        for name, labels in SHAPES.items():
            label(tmp_path / "in" / f"{name}.png", labels, class_of)
        report = export_folder(Folder(tmp_path / "in"), format, tmp_path / "out", **options)
        assert (report.exported, report.skipped) == (len(SHAPES), [])
        return tmp_path / "out"

    return export


def opened(path):
    with Image.open(path) as image:
        return np.array(image)


def table(path):
    return list(csv.DictReader(path.read_bytes().decode("utf-8-sig").splitlines(keepends=True)))


def test_masks_are_exact(exported):
    out = exported("masks")
    for name, labels in SHAPES.items():
        assert np.array_equal(
            opened(out / f"{name}.png"), labels * (255 if labels.max() == 1 else 1)
        )


def test_tiffs_are_exact(exported):
    out = exported("tiff")
    for name, labels in SHAPES.items():
        with tifffile.TiffFile(out / f"{name}.tif") as tiff:
            assert tiff.is_imagej
        assert np.array_equal(opened(out / f"{name}.tif"), labels)


def test_voc_is_exact(exported):
    out = exported("voc") / VOC
    listed = (out / "ImageSets/Segmentation/train.txt").read_text().splitlines()
    assert sorted(listed) == sorted(SHAPES)
    for name, labels in SHAPES.items():
        classes = np.where(labels, class_of(labels), 0)
        assert np.array_equal(opened(out / f"SegmentationObject/{name}.png"), labels)
        assert np.array_equal(opened(out / f"SegmentationClass/{name}.png"), classes)
        with Image.open(out / f"JPEGImages/{name}.jpg") as image:
            assert (image.format, image.size[::-1]) == ("JPEG", labels.shape)


def test_coco_is_exact_and_scores_perfectly_against_itself(exported):
    coco = COCO(exported("coco") / "annotations.json")
    assert len(coco.imgs) == len(SHAPES)
    for image in coco.imgs.values():
        labels, found = SHAPES[image["file_name"][:-4]], coco.imgToAnns[image["id"]]
        assert len(found) == labels.max()
        for number, entry in enumerate(found, 1):
            inside = (labels == number).astype(np.uint8)
            assert np.array_equal(coco.annToMask(entry), inside)
            # The call with which torchvision's reference loader reads a mask
            coded = coco_mask.frPyObjects(entry["segmentation"], *labels.shape)
            assert np.array_equal(coco_mask.decode(coded), inside)
            assert entry["bbox"] == list(cv2.boundingRect(inside))
            assert (entry["area"], entry["category_id"]) == (inside.sum(), class_of(number))
    guesses = coco.loadRes([{**entry, "score": 1} for entry in coco.anns.values()])
    scoring = COCOeval(coco, guesses, "segm")
    scoring.params.maxDets = [1, 100, 300]
    scoring.evaluate()
    scoring.accumulate()
    assert scoring.eval["recall"][:, :, 0, -1].min() == 1


def test_yolo_polygons_fill_to_the_same_pixels(exported):
    out = exported("yolo")
    for name, labels in SHAPES.items():
        lines = (out / f"labels/train/{name}.txt").read_text().splitlines()
        assert len(lines) == labels.max()
        assert cv2.imread(out / f"images/train/{name}.png").shape[:2] == labels.shape
        for number, line in enumerate(lines, 1):
            kind, *numbers = line.split()
            points = np.array(numbers, np.float32).reshape(-1, 2) * labels.shape[::-1]
            filled = cv2.fillPoly(np.zeros(labels.shape, np.uint8), [points.astype(np.int32)], 1)
            inside = labels == number
            assert (int(kind), len(points) >= 3) == (class_of(number) - 1, True)
            assert filled[inside].all()
            one_piece = ndimage.label(inside, np.ones((3, 3)))[1] == 1
            assert inside.sum() / filled.sum() >= (1 if one_piece else 0.98), name


def test_coco_polygons_are_exact_with_one_for_each_part(exported):
    coco = COCO(exported("coco", polygons=True) / "annotations.json")
    for image in coco.imgs.values():
        labels, found = SHAPES[image["file_name"][:-4]], coco.imgToAnns[image["id"]]
        assert len(found) == labels.max()
        for number, entry in enumerate(found, 1):
            inside = labels == number
            assert np.array_equal(coco.annToMask(entry), inside), image["file_name"]
            assert len(entry["segmentation"]) == ndimage.label(inside, np.ones((3, 3)))[1]


def test_a_crowd_stays_rle_among_polygons(tmp_path, label):
    label(image := tmp_path / "in/a.png", SHAPES["touching"])
    document = Document.open(image)
    document.set_objects([2], crowd=True)
    document.save()
    export_folder(Folder(image.parent), "coco", tmp_path / "out", polygons=True)
    found = COCO(tmp_path / "out/annotations.json").anns.values()
    assert [type(entry["segmentation"]) for entry in found] == [list, dict]


def read_polygons(out, format, name):
    """Return the number of points of an image's first object, and the pixels that they fill."""
    if format == "coco":
        coco = COCO(out / "annotations.json")
        (image,) = (each for each in coco.imgs.values() if each["file_name"] == f"{name}.png")
        entry = coco.imgToAnns[image["id"]][0]
        return sum(map(len, entry["segmentation"])) // 2, coco.annToMask(entry) > 0
    shape, numbers = SHAPES[name].shape, (out / f"labels/train/{name}.txt").read_text().split()
    points = (np.array(numbers[1:], float).reshape(-1, 2) * shape[::-1]).astype(np.int32)
    return len(points), cv2.fillPoly(np.zeros(shape, np.uint8), [points], 1) > 0


@pytest.mark.parametrize("format", ["coco", "yolo"])
def test_simplified_polygons_keep_holes_thin_things_and_the_tolerance(exported, format):
    out = exported(format, tolerance=1.5)
    for name in ("ring", "pixel", "line", "square", "diagonal", "full"):
        (points, filled), inside = read_polygons(out, format, name), SHAPES[name] > 0
        distances = ndimage.distance_transform_edt(inside) + ndimage.distance_transform_edt(~inside)
        assert (points < 50, filled.any()) == (True, True), name
        assert distances[filled != inside].max(initial=0) <= 2.5, name


@pytest.mark.parametrize("format", ["coco", "yolo"])
def test_the_report_counts_classes_and_what_simplifying_cost(tmp_path, label, capsys, format):
    for name in ("ring", "twin"):
        label(tmp_path / f"in/{name}.png", inside := SHAPES["ring"])
    found = []
    for tolerance in "01":
        options = ["--format", format, "--polygons", "--tolerance", tolerance]
        assert main(["export", str(tmp_path / "in"), "-o", str(tmp_path / "out"), *options]) == 0
        found.append(read_polygons(tmp_path / "out", format, "ring"))
    (before, _), (after, filled) = found
    said = capsys.readouterr().out
    assert f"left {2 * after} of {2 * before:,} points" in said
    assert "  object: 2 objects on 2 images" in said
    overlap = float(said.split("IoU of ")[1].split()[0])
    assert overlap == pytest.approx((filled & inside).sum() / (filled | inside).sum(), abs=0.005)


@pytest.mark.parametrize(
    ("format", "tolerance", "words"),
    [("voc", 1, "only coco and yolo"), ("coco", -1, "0 or more"), ("yolo", np.nan, "0 or more")],
)
def test_an_impossible_tolerance_is_refused(exported, format, tolerance, words):
    with pytest.raises(InputError, match=words):
        exported(format, tolerance=tolerance)


def test_yolo_boxes_are_the_bounds_of_the_masks_on_both_sides_of_the_split(exported):
    out = exported("yolo-boxes", validation=0.3)
    settings = yaml.safe_load((out / "data.yaml").read_text())
    assert (settings["train"], settings["val"]) == ("images/train", "images/val")
    for name, labels in SHAPES.items():
        (path,) = out.glob(f"labels/*/{name}.txt")
        assert (out / "images" / path.parent.name / f"{name}.png").exists()
        rows = np.array(path.read_text().split(), float).reshape(labels.max(), 5)
        for number, (kind, *box) in enumerate(rows, 1):
            x, y, width, height = np.multiply(box, labels.shape[::-1] * 2)
            wanted = cv2.boundingRect((labels == number).astype(np.uint8))
            assert [x - width / 2, y - height / 2, width, height] == pytest.approx(wanted, abs=0.01)
            assert kind == class_of(number) - 1


def test_the_table_has_a_row_for_each_object(exported):
    rows = table(exported("csv") / "measurements.csv")
    found = {(row["file"][:-4], int(row["object"])): int(row["pixels"]) for row in rows}
    assert found == {
        (name, n): (labels == n).sum()
        for name, labels in SHAPES.items()
        for n in range(1, labels.max() + 1)
    }
    assert {(row["unit"], float(row["mean_intensity"])) for row in rows} == {("px", 200)}


@pytest.mark.parametrize(
    "name", ["=1+1", "no", "1.10", 'a: "b", #c\\', "../x", "叶🐱", "two\nlines"]
)
def test_names_stay_text(tmp_path, label, name):
    Classes(tmp_path).change(1, name)
    label(tmp_path / "=cmd é.png", SHAPES["square"])
    for format in ("csv", "yolo", "coco", "voc"):
        export_folder(Folder(tmp_path), format, tmp_path / "out")
    (row,) = table(tmp_path / "out/measurements.csv")
    assert (row["file"], row["class"]) == ("'=cmd é.png", "'=1+1" if name == "=1+1" else name)
    assert yaml.safe_load((tmp_path / "out/data.yaml").read_bytes())["names"] == {0: name}
    assert (
        json.loads((tmp_path / "out/annotations.json").read_text())["categories"][0]["name"] == name
    )
    assert len((tmp_path / "out" / VOC / "class_names.txt").read_bytes().splitlines()) == 2


def test_images_with_one_stem_do_not_collide(tmp_path, label):
    names = {"a.jpg": "ring", "a.png": "square", "a_jpg.png": "line"}
    for name, shape in names.items():
        label(tmp_path / name, SHAPES[shape])
    export_folder(Folder(tmp_path), "masks", tmp_path / "out")
    rows = table(tmp_path / "out/objects.csv")
    assert len(rows) == 3
    for row in rows:
        assert np.array_equal(
            opened(tmp_path / "out" / row["mask"]) > 0, SHAPES[names[row["file"]]]
        )
    images = [tmp_path / name for name in ("A.jpg", "a.jpg", "b:.png", "b?.png")]
    stems = map(Names(tmp_path, images).of_image, images)
    assert len({stem.lower() for stem in stems}) == 4


@pytest.mark.parametrize(
    ("format", "place"),
    [("coco", "images"), ("yolo", "images/train"), ("voc", f"{VOC}/JPEGImages")],
)
def test_a_turned_photo_is_copied_upright_with_no_tags(tmp_path, label, format, place):
    exif = Image.Exif()
    exif[0x0112], exif[0x010F] = 6, "camera"
    Image.fromarray(data.chelsea()).save(tmp_path / "cat.jpg", exif=exif)
    label(tmp_path / "cat.jpg", np.ones((451, 300)))
    export_folder(Folder(tmp_path), format, tmp_path / "out")
    with Image.open(tmp_path / "out" / place / "cat.jpg") as copy:
        assert not copy.getexif()
        assert np.abs(np.asarray(copy, int) - np.rot90(data.chelsea(), -1)).mean() < 4


def test_what_cannot_be_exported_is_listed_and_the_rest_goes_on(tmp_path, label):
    for name in ("good", "changed", "damaged", "unfinished"):
        label(tmp_path / f"{name}.png", SHAPES["ring"], done=name != "unfinished")
    Image.new("L", (120, 120)).save(tmp_path / "changed.png")
    Image.new("L", (120, 120)).save(tmp_path / "new.png")
    (tmp_path / "damaged.png.scribble.json").write_text("{")
    report = export_folder(Folder(tmp_path), "masks", tmp_path / "out")
    assert sorted(path.stem for path in (tmp_path / "out").glob("*.png")) == ["good", "unfinished"]
    for line, words in zip(
        report.skipped, ["has changed", "is damaged", "nothing has been"], strict=True
    ):
        assert words in line
    export_folder(Folder(tmp_path), "masks", tmp_path / "done", only_done=True, allow_changed=True)
    assert sorted(path.stem for path in (tmp_path / "done").glob("*.png")) == ["changed", "good"]


@pytest.mark.parametrize(
    ("format", "out"), [("masks", "images"), ("tiff", "images"), ("coco", ".")]
)
def test_no_export_lands_on_its_sources(tmp_path, label, format, out):
    label(tmp_path / "images/a.png", SHAPES["ring"])
    before = {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")}
    with pytest.raises(InputError, match="source images"):
        export_folder(Folder(tmp_path / "images"), format, tmp_path / out)
    assert {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")} == before


@pytest.mark.parametrize("format", export_formats())
def test_a_cancelled_export_leaves_nothing_and_none_loads_the_solver(
    tmp_path, label, format, monkeypatch
):
    monkeypatch.setitem(sys.modules, "scribblecut.core.solve.segmenter", None)
    for name in "abc":
        label(tmp_path / f"{name}.png", SHAPES["ring"])
    steps = []
    with pytest.raises(Cancelled):
        export_folder(
            Folder(tmp_path),
            format,
            tmp_path / "out",
            lambda *step: steps.append(step),
            lambda: len(steps) == 2,
        )
    assert steps == [(1, 3), (2, 3)]
    assert not (tmp_path / "out").exists()
