import base64
import io
import json
import shutil
from unittest.mock import patch

import cv2
import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis.extra.numpy import array_shapes, arrays
from PIL import Image, ImageDraw
from pycocotools import mask as coco_mask
from pycocotools.coco import COCO

from scribblecut.app.cli import main
from scribblecut.core import Document, InputError
from scribblecut.core.document.work import Status
from scribblecut.core.errors import Cancelled
from scribblecut.core.io.datasets import rle
from scribblecut.core.masks.runs import Runs
from scribblecut.core.project.classes import Classes
from scribblecut.core.project.export import export_folder
from scribblecut.core.project.folder import Folder
from scribblecut.core.project.importing import Import
from scribblecut.core.project.placements import current_placements
from tests.core.io.datasets.test_formats import SHAPES, class_of
from tests.core.io.datasets.test_split import stems

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning:pycocotools")
SIZE = 40, 60


def box(top, left, bottom, right, shape=SIZE):
    inside = np.zeros(shape, np.uint8)
    inside[top:bottom, left:right] = 1
    return inside


def photo(path, shape=SIZE, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.new("RGB", shape[::-1], (len(str(path)), 90, 30)).save(path, **options)
    return path


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text if isinstance(text, str) else json.dumps(text), "utf-8")
    return path


def compressed(inside):
    coded = coco_mask.encode(np.asfortranarray(inside))
    return {"size": coded["size"], "counts": coded["counts"].decode()}


def coco(segmentations, name="a.jpg", shape=SIZE):
    """The categories take turns, and every third annotation is a crowd."""
    return {
        "images": [{"id": 7, "file_name": name, "height": shape[0], "width": shape[1]}],
        "categories": [{"id": 90, "name": "dog", "supercategory": "pet"}, {"id": 0, "name": "cat"}],
        "annotations": [
            {"id": n, "image_id": 7, "category_id": 90 * (n % 2), "iscrowd": int(n % 3 == 2)}
            | {"segmentation": segmentation}
            for n, segmentation in enumerate(segmentations)
        ],
    }


def run(folder, source=None, answers=None, **options):
    return Import(Folder(folder), source, answers).run(**options)


def sides(root):
    placements = current_placements(Folder(root), lambda: False, draws=False)
    return {name: placement.side for name, placement in placements.items()}


def instances(image, page=0):
    """The class and the pixels of each object."""
    document = Document.open(image)
    classes, work = document.store.classes, document.work
    masks = sorted(document.page(page).masks.items())
    return [(classes[work.info(label).class_id].name, mask.dense()) for label, mask in masks]


def assert_holds(image, *expected, page=0):
    found = instances(image, page)
    assert [name for name, _ in found] == [name for name, _ in expected]
    for (_, mask), (_, wanted) in zip(found, expected, strict=True):
        assert np.array_equal(mask, wanted)


@given(arrays(bool, array_shapes(min_dims=3, max_dims=3, max_side=9)))
def test_rle_agrees_with_pycocotools(masks):
    texts = [compressed(mask.astype(np.uint8))["counts"].encode() for mask in masks]
    counts, runs = rle.decompressed(texts), list(map(Runs.from_dense, masks))
    assert rle.from_counts(counts, masks.shape[1:]) == runs
    assert [own.tolist() for own in counts] == list(map(rle.to_counts, runs))


def test_coco_comes_back_pixel_for_pixel_with_its_ids_and_crowds(tmp_path):
    photo(tmp_path / "in/images/a.jpg")
    polygons = [[3.2, 4.7, 50.1, 9, 20.5, 44.9], [30, 2, 58, 2.5, 61.5, 20]]
    plain = {"size": SIZE, "counts": [0, 100, 50, 2250]}
    source = write(tmp_path / "in/set.json", coco([polygons, compressed(box(5, 5, 30, 30)), plain]))
    before = source.read_bytes()
    assert run(tmp_path / "in").summary == (
        "Imported 3 objects on 1 image. Marked as crowds, which trainers leave out: 1."
    )
    folder = Folder(tmp_path / "in")
    assert (folder.status(folder.images[0]), source.read_bytes()) == (Status.STARTED, before)
    assert [entry.name for entry in folder.classes.all] == ["dog", "cat"]
    export_folder(folder, "coco", tmp_path / "out")
    old, new = COCO(source), COCO(tmp_path / "out/annotations.json")
    assert new.cats[90] == old.cats[90]
    for was, now in zip(old.anns.values(), new.anns.values(), strict=True):
        assert np.array_equal(old.annToMask(was), new.annToMask(now))
        assert (was["category_id"], was["iscrowd"]) == (now["category_id"], now["iscrowd"])


@pytest.mark.parametrize(
    ("format", "onto_itself"),
    [(format, False) for format in ("coco", "yolo", "voc", "masks", "tiff")]
    + [(format, True) for format in ("coco", "yolo", "voc")],
)
def test_each_export_imports_again(tmp_path, label, format, onto_itself):
    old, new, out = (tmp_path / name for name in ("old", "new", "out"))
    old.mkdir()
    Classes(old).add("=leaf")
    for name, labels in SHAPES.items():
        label(old / f"{name}.png", labels, class_of)
    split = 0.3 if format in ("coco", "yolo", "voc") else 0
    export_folder(Folder(old), format, out, validation=split)
    shutil.copytree(old, new, ignore=shutil.ignore_patterns("*.json"))
    assert run(out if onto_itself else new, out).skipped == []
    images = Folder(out if onto_itself else new).images
    assert sorted(image.stem for image in images) == sorted(SHAPES)
    for image in images:
        wanted = instances(old / f"{image.stem}.png")
        if format == "tiff":
            wanted = [("object", mask) for _, mask in wanted]
        if format == "yolo" and image.stem in ("island", "two parts", "borders", "blobs"):
            (_, found), (_, mask) = *instances(image), *wanted  # with its bridges
            assert found[mask > 0].all()
            assert mask.sum() / found.sum() > 0.98
        else:
            assert_holds(image, *wanted)


@pytest.mark.parametrize("format", ["coco", "masks", "tiff"])
def test_the_pages_of_stacks_and_namesakes_find_their_way_back(tmp_path, label, format):
    old, new = tmp_path / "old", tmp_path / "new"
    photo(old / "x/a.jpg"), photo(old / "y/a.jpg"), photo(old / "y/a.png")
    tifffile.imwrite(
        old / "s.tif", np.zeros((2, 5, *SIZE), np.uint8), ome=True, metadata={"axes": "ZTYX"}
    )
    shutil.copytree(old, new)
    places = [("x/a.jpg", 0), ("y/a.jpg", 0), ("y/a.png", 0), ("s.tif", 1), ("s.tif", 7)]
    for n, (name, page) in enumerate(places):
        label(old / name, box(n, 1, 20, 30), page=page)
    export_folder(Folder(old), format, tmp_path / "out")
    assert run(new, tmp_path / "out").skipped == []
    assert Document.open(new / "s.tif").work.pages.keys() == {1, 7}
    for n, (name, page) in enumerate(places):
        assert_holds(new / name, ("object", box(n, 1, 20, 30)), page=page)


def test_work_is_replaced_only_when_asked_and_undo_brings_it_back(tmp_path, label, capsys):
    label(image := photo(tmp_path / "a.jpg"), box(0, 0, 5, 5))
    write(tmp_path / "set.json", coco([compressed(box(9, 9, 20, 20))]))
    assert main(["import", str(tmp_path)]) == 0
    assert "a.jpg: it has work already" in capsys.readouterr().err
    assert_holds(image, ("object", box(0, 0, 5, 5)))
    main(["import", str(tmp_path), "--from", str(tmp_path / "set.json"), "--replace"])
    assert_holds(image, ("cat", box(9, 9, 20, 20)))
    document = Document.open(image)
    assert not document.work.done
    document.undo()
    assert np.array_equal(document.mask(), box(0, 0, 5, 5))


def test_a_cancelled_import_goes_on_where_it_stopped_and_review_starts_at_the_top(tmp_path):
    for name in "abc":
        photo(tmp_path / f"{name}.jpg")
        write(tmp_path / f"{name}.txt", "0 0.1 0.1 0.5 0.1 0.5 0.5")
    steps = []
    with pytest.raises(Cancelled):
        run(tmp_path, progress=lambda *step: steps.append(step), cancelled=lambda: bool(steps))
    assert (steps, Import(Folder(tmp_path)).new_images) == ([(1, 3)], 2)
    assert (run(tmp_path).imported, Folder(tmp_path).resume()) == (2, 1)


@pytest.mark.parametrize("name", [r"C:\data\val\A.JPG", "../../val/a.png", "/srv/val/a.jpg"])
def test_a_path_from_elsewhere_is_only_looked_up_in_the_folder(tmp_path, name):
    photo(tmp_path / "in/train/a.jpg"), photo(tmp_path / "in/val/a.jpg")
    run(tmp_path / "in", write(tmp_path / "set.json", coco([compressed(box(0, 0, 9, 9))], name)))
    assert list(tmp_path.rglob("*.scribble.json")) == [tmp_path / "in/val/a.jpg.scribble.json"]


@pytest.mark.parametrize(
    ("dataset", "words"),
    [
        (coco([[]]), "1 annotation with no mask and no box"),
        (coco([[[70, 70, 80, 70, 80, 80]]]), "with no pixel"),
        (coco([[[0, 0, 9, 9, 1e12, 9]]]), "far outside"),
        (coco([[[0, 0, 9, 9, 5, 9, 3]]]), "odd number"),
        (coco([{"size": SIZE, "counts": [5, 5]}]), "does not add up"),
        (coco([{"size": SIZE, "counts": "0o"}]), "damaged"),
        (coco([[]], shape=(80, 120)), "labelled at 120 × 80 pixels, but the image is 60 × 40"),
        (coco([[]], name="../outside.jpg"), "no image of that name"),
        (coco([[]], name="twin.jpg"), "could be for"),
    ],
)
def test_what_cannot_be_imported_is_listed_and_leaves_nothing(tmp_path, dataset, words):
    for name in ("in/a.jpg", "in/x/twin.jpg", "in/y/twin.jpg", "outside.jpg"):
        photo(tmp_path / name)
    source = write(tmp_path / "set.json", dataset)
    (line,) = run(tmp_path / "in", source).skipped
    assert words in line
    assert list(tmp_path.rglob("*.json")) == [source]


def test_a_damaged_source_is_named(tmp_path):
    photo(tmp_path / "set/images/a.jpg"), photo(tmp_path / "in/a.jpg")
    with pytest.raises(InputError, match="holds no COCO"):
        run(tmp_path / "in")
    write(tmp_path / "set/cut.json", json.dumps(coco([[]]))[:-9])
    with pytest.raises(InputError, match=r"cut\.json: it is not a COCO file"):
        run(tmp_path / "in", tmp_path / "set")


@pytest.mark.parametrize("made_upright", [True, False])
def test_masks_follow_a_turned_photo(tmp_path, made_upright):
    exif = Image.Exif()
    exif[0x0112] = 6
    image, stored = photo(tmp_path / "a.jpg", exif=exif), box(2, 3, 10, 50)
    drawn = np.rot90(stored, -1) if made_upright else stored
    run(tmp_path, write(tmp_path / "set.json", coco([compressed(drawn)], shape=drawn.shape)))
    assert_holds(image, ("cat", np.rot90(stored, -1)))


def test_yolo_labels_fill_as_the_trainer_fills_them(tmp_path):
    write(tmp_path / "data.yaml", "\ufeffnames: [no, 1.10]\r\n")
    points = np.array([[0.11, 0.2], [0.93, 0.13], [1, 1], [0.3, 0.71]])
    line = " ".join(map(str, points.ravel()))
    for side, text in {"train": f"\ufeff1 {line}\r\n\r\n0 .5 .5 .1 .1\r\n", "val": ""}.items():
        photo(tmp_path / f"images/{side}/a.jpg")
        write(tmp_path / f"labels/{side}/a.txt", text)
    photo(tmp_path / "images/val/b.jpg")
    write(tmp_path / "labels/val/b.txt", "0 10 10 30 10 30 30")
    report = run(tmp_path / "images", tmp_path / "data.yaml")
    assert [line.split(": ")[1] for line in report.skipped] == [
        "line 1 has coordinates that are not between 0 and 1",
    ]
    ((name, mask),) = instances(tmp_path / "images/train/a.jpg")
    wanted = cv2.fillPoly(np.zeros(SIZE, np.uint8), [(points * SIZE[::-1]).astype(np.int32)], 1)
    assert (name, (mask != wanted).sum() < 0.02 * wanted.sum()) == ("1.10", True)
    assert (report.imported, instances(tmp_path / "images/val/a.jpg")) == (2, [])


def test_labelme_shapes_groups_and_embedded_images(tmp_path):
    def png(pixels):
        Image.fromarray(pixels).save(file := io.BytesIO(), "PNG")
        return base64.b64encode(file.getvalue()).decode()

    def shape(label, kind, points, **more):
        return {"label": label, "shape_type": kind, "points": points, "group_id": None} | more

    shapes = [
        shape("cat", "rectangle", [[9, 9], [0, 0]], group_id=0),
        shape("dog", "circle", [[30, 20], [30, 28]], group_id=0),
        shape("cat", "polygon", [[50, 0], [59, 0], [59, 4], [50, 4]], group_id=0),
        shape("_background_", "rectangle", [[2, 2], [3, 3]]),
        shape("cat", "mask", [[55, 30], [64, 34]], mask=png(np.ones((5, 10), np.uint8))),
        shape("nose", "point", [[5, 5]]),
    ]
    data = png(np.zeros(SIZE, np.uint8))
    write(tmp_path / "a.json", {"shapes": shapes, "imagePath": r"..\b.png", "imageData": data})
    (line,) = run(tmp_path).skipped
    assert "'point', which gives no area" in line
    ImageDraw.Draw(disc := Image.new("L", SIZE[::-1])).ellipse((22, 12, 38, 28), 1, 1)
    cat = box(0, 0, 10, 10) + box(0, 50, 5, 60) - box(2, 2, 4, 4)
    assert_holds(tmp_path / "a.png", ("cat", cat), ("dog", disc), ("cat", box(30, 55, 35, 60)))
    assert [entry.name for entry in Classes(tmp_path).all] == ["cat", "dog"]


def picture(path, values):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(values.astype(np.uint8)).save(path)


@pytest.mark.parametrize(("stem", "name"), [("2007_000032", "person"), ("a", "class 15")])
def test_voc_comes_back_with_its_numbers_and_its_void(tmp_path, stem, name):
    image, out = photo(tmp_path / f"in/JPEGImages/{stem}.jpg"), tmp_path / "out"
    first, second, rim = box(0, 0, 9, 9), box(0, 10, 9, 19), box(0, 9, 9, 10)
    pictures = {
        "Class": (first + second) * 15 + rim * 255,
        "Object": first + 2 * second + rim * 255,
    }
    for kind, values in pictures.items():
        picture(tmp_path / f"in/Segmentation{kind}/{stem}.png", values)
    run(tmp_path / "in")
    assert_holds(image, (name, first), (name, second), ("__ignore__", rim))
    for format in ("voc", "coco"):
        export_folder(Folder(tmp_path / "in"), format, out)
    for kind, values in pictures.items():
        with Image.open(out / f"VOCdevkit/VOC2012/Segmentation{kind}/{stem}.png") as found:
            assert np.array_equal(found, values)
    exported = COCO(out / "annotations.json")
    assert len(exported.anns) == 2
    assert "__ignore__" not in [category["name"] for category in exported.cats.values()]


@pytest.mark.parametrize(
    ("file", "text", "values"),
    [
        ("_classes.csv", "Pixel Value, Class\n0, background\n1, Sky\n2, sea", [0, 1, 2, 255]),
        ("_classes.csv", 'class;pixel value\n"sea";2\nSky;1', [0, 1, 2, 255]),
        ("classes.txt", "Sky\nsea\nunlabeled", [2, 0, 1, 255]),
        (
            "labelmap.txt",
            "# label:color_rgb:parts:actions\nSky:1,2,3::\nbackground:0,0,0::\nsea:9,0,0::",
            [(0, 0, 0), (1, 2, 3), (9, 0, 0), (224, 224, 192)],
        ),
    ],
)
def test_a_list_of_names_may_have_its_background_anywhere(tmp_path, file, text, values):
    image, areas = photo(tmp_path / "a.jpg"), [box(0, n, 9, n + 9) for n in (0, 10, 20)]
    write(tmp_path / file, text)
    picture(tmp_path / "a_mask.png", np.array(values)[areas[0] + 2 * areas[1] + 3 * areas[2]])
    run(tmp_path)
    assert_holds(image, *zip(["Sky", "sea", "__ignore__"], areas, strict=True))


@pytest.mark.parametrize("folder", ["SegmentationClass/day1", "SegmentationClassPNG", "masks/a/b"])
def test_class_pictures_find_their_names_from_any_depth(tmp_path, folder):
    image = photo(tmp_path / "JPEGImages/a.jpg")
    if "PNG" in folder:
        photo(tmp_path / "SegmentationClassVisualization/a.jpg")
    write(tmp_path / "class_names.txt", "_background_\ncat\ndog")
    picture(tmp_path / folder / "a.png", 2 * box(0, 0, 9, 9))
    assert run(tmp_path).skipped == []
    assert_holds(image, ("dog", box(0, 0, 9, 9)))


TRIANGLE = " 0.1 0.1 0.5 0.1 0.5 0.5"


def test_yolo_classes_keep_their_indices_and_take_the_nearest_names(tmp_path):
    write(tmp_path / "data.yaml", "names: [of, another, set]")
    write(tmp_path / "named/classes.txt", "ant\nbee\ncow")
    for root, name in {"named": "cow", "far/bare": "class 2"}.items():
        image = photo(tmp_path / root / "images/a.jpg")
        write(tmp_path / root / "labels/a.txt", f"2{TRIANGLE}")
        run(tmp_path / root)
        export_folder(Folder(tmp_path / root), "yolo", tmp_path / name)
        assert instances(image)[0][0] == name
        assert (tmp_path / name / "labels/train/a.txt").read_text()[:2] == "2 "


def test_keypoints_are_not_taken_for_outlines(tmp_path):
    photo(tmp_path / "a.jpg"), write(tmp_path / "a.txt", f"0{TRIANGLE}")
    write(tmp_path / "data.yaml", "kpt_shape: [1, 2]\nnames: [nose]")
    with pytest.raises(InputError, match="keypoints"):
        run(tmp_path)


def test_labels_of_one_side_never_go_to_a_namesake_on_another(tmp_path):
    photo(tmp_path / "test/images/train/a.jpg"), photo(tmp_path / "test/images/train/b.jpg")
    write(tmp_path / "test/labels/val/a.txt", f"0{TRIANGLE}")
    write(tmp_path / "test/labels/0a1b2c3d-b.txt", f"0{TRIANGLE}")  # as Label Studio names it
    (line,) = run(tmp_path / "test").skipped
    assert "another side" in line
    assert [path.name for path in tmp_path.rglob("*.scribble.json")] == ["b.jpg.scribble.json"]


def test_renamed_labelme_pairs_stay_together_and_labels_txt_gives_the_order(tmp_path):
    for own, former in {"1": "2", "2": "3"}.items():
        photo(tmp_path / f"data/{own}.jpg")
        shape = {"label": f"n{own}", "shape_type": "rectangle", "points": [[0, 0], [8, 8]]}
        write(tmp_path / f"data/{own}.json", {"shapes": [shape], "imagePath": f"{former}.jpg"})
    write(tmp_path / "labels.txt", "__ignore__\n_background_\nn2\nn1")
    run(tmp_path / "data")
    assert_holds(tmp_path / "data/2.jpg", ("n2", box(0, 0, 9, 9)))
    assert [entry.name for entry in Classes(tmp_path / "data").all] == ["n2", "n1"]


@pytest.mark.parametrize("share", [None, 0.5])
@pytest.mark.parametrize("layout", ["coco", "voc", "yolo lists", "yolo folders"])
def test_the_split_of_the_source_is_kept(tmp_path, layout, share):
    root, sides = tmp_path / "in", {"train": "abcd", "val": "efg", "test": "hi"}
    for side, names in sides.items():
        for name in names:
            photo(root / f"images/{name}.jpg")
            if layout == "voc":
                picture(root / f"SegmentationClass/{name}.png", box(0, 0, 9, 9))
            elif layout != "coco":
                write(
                    root / "labels" / (side * ("folders" in layout)) / f"{name}.txt", f"0{TRIANGLE}"
                )
        if layout == "coco":
            images = [{"id": name, "file_name": f"{name}.jpg"} for name in names]
            write(
                root / f"annotations/instances_{side}.json", {"images": images, "annotations": []}
            )
        elif layout == "voc":
            write(root / f"ImageSets/Segmentation/{side}.txt", "\r\n".join(names))
        elif layout == "yolo lists":
            write(root / f"{side}.txt", "".join(f"./images/{name}.jpg\n" for name in names))
    run(root)
    for format in ("coco", "yolo", "voc"):
        opened = root / "images" if format == "voc" else root
        export_folder(Folder(opened), format, tmp_path / format, validation=share)
        found = {side: "".join(sorted(stems(tmp_path / format, format, side))) for side in sides}
        assert found == sides
    export_folder(Folder(root), "yolo", tmp_path / "whole", validation=0)
    assert len(stems(tmp_path / "whole", "yolo", "train")) == 9


def test_masks_are_classes_where_a_list_names_them_and_never_images(tmp_path):
    image, (left, right) = photo(tmp_path / "a.jpg"), (box(0, 0, 9, 9), box(0, 10, 9, 19))
    write(tmp_path / "run 3/labelmap.txt", "background:0,0,0::\nsky:1,2,3::\nsea:9,0,0::\n")
    colours = np.array([(0, 0, 0), (1, 2, 3), (9, 0, 0)], np.uint8)
    Image.fromarray(colours[left * 2 + right]).save(tmp_path / "run 3/a_mask.png")
    run(tmp_path, tmp_path / "run 3")
    assert_holds(image, ("sky", right), ("sea", left))
    assert Folder(tmp_path).images == [image]


def test_a_stack_is_opened_no_more_often_for_having_more_pages(tmp_path):
    def openings(pages):
        (root := tmp_path / str(pages)).mkdir()
        labels = np.stack([box(0, 0, 9, n + 1) for n in range(pages)])
        for name, pixels in {"s.tif": labels * 0, "s_mask.tif": labels}.items():
            tifffile.imwrite(root / name, pixels, imagej=True, metadata={"axes": "TYX"})
        with patch.object(tifffile, "TiffFile", wraps=tifffile.TiffFile) as opened:
            run(root)
        assert_holds(root / "s.tif", ("object", labels[-1]), page=pages - 1)
        return opened.call_count

    assert 0 < openings(30) == openings(6)
