"""The validation split, and the classes that trainers get."""

import json
import os
import shutil
import sys

import numpy as np
import pytest
import tifffile
import yaml
from PIL import Image

from scribblecut.app.cli import main
from scribblecut.core import Document
from scribblecut.core.errors import InputError
from scribblecut.core.io.datasets.formats import export_formats
from scribblecut.core.io.datasets.split import Split
from scribblecut.core.project.classes import Classes
from scribblecut.core.project.export import export_folder
from scribblecut.core.project.folder import Folder
from scribblecut.core.project.placements import add_sides

SQUARE = np.pad(np.ones((8, 8), int), 6)
VOC = "VOCdevkit/VOC2012"


def stems(out, format, side):
    if format == "voc":
        return set((out / VOC / f"ImageSets/Segmentation/{side}.txt").read_text().split())
    if format == "yolo":
        folder = yaml.safe_load((out / "data.yaml").read_text())[side]
        found = {path.stem for path in (out / folder).iterdir()}
        assert found == {path.stem for path in (out / folder.replace("images", "labels")).iterdir()}
        return found
    images = json.loads((out / f"annotations/instances_{side}2017.json").read_text())["images"]
    names = {image["file_name"] for image in images}
    assert names == {path.name for path in (out / f"{side}2017").iterdir()}
    return {name[:-4] for name in names}


def sides_of(split, names):
    return split.sides({name: set() for name in names}, {})


def test_an_image_stays_on_its_side_when_others_are_added():
    names = [f"{n}.jpg" for n in range(2000)]
    sides = sides_of(Split(0.2), names)
    assert list(sides.values()).count("val") == pytest.approx(400, abs=50)
    assert sides_of(Split(0.2), names[:50]).items() <= sides.items()
    assert sides_of(Split(0.2, seed=1), names) != sides


def test_a_dataset_keeps_the_split_that_it_came_with():
    train = [f"images/train/{n}.jpg" for n in range(20)]
    assert list(sides_of(Split(0.5), train).values()).count("val") > 1
    wanted = dict.fromkeys(train, "train") | {"Valid/images/a.jpg": "val"}
    assert sides_of(Split(0.5), wanted) == sides_of(Split(), wanted) == wanted
    sides = sides_of(Split(0.001), [*train, "test/a.jpg"])
    assert (sides["test/a.jpg"], list(sides.values()).count("val")) == ("test", 1)


@pytest.mark.parametrize("share", [0.001, 0.999])
def test_neither_side_is_empty(share):
    assert set(sides_of(Split(share), "ab").values()) == {"train", "val"}


def test_formats_split_alike_and_keep_a_stack_together(tmp_path, label):
    for name in "abcdef":
        label(tmp_path / f"in/{name}.png", SQUARE)
    tifffile.imwrite(tmp_path / "in/stack.tif", np.zeros((9, 20, 20), np.uint8))
    for page in range(9):
        label(tmp_path / "in/stack.tif", SQUARE, page=page)
    found = []
    for format in ("coco", "yolo", "voc"):
        export_folder(Folder(tmp_path / "in"), format, tmp_path / format, validation=0.5)
        found.append([stems(tmp_path / format, format, side) for side in ("train", "val")])
    train, val = found[0]
    assert found == [[train, val]] * 3
    assert (len(train | val), train & val) == (15, set())
    assert sum(stem.startswith("stack") for stem in val) in (0, 9)


@pytest.mark.parametrize(
    ("format", "share", "words"),
    [("coco", 20, "below 1"), ("masks", 0.2, "only coco")],
)
def test_an_impossible_split_is_refused(tmp_path, label, format, share, words):
    label(tmp_path / "in/a.png", SQUARE)
    with pytest.raises(InputError, match=words):
        export_folder(Folder(tmp_path / "in"), format, tmp_path / "out", validation=share)
    assert not (tmp_path / "out").exists()


def test_an_only_image_is_not_split(tmp_path, label):
    label(tmp_path / "in/a.png", SQUARE)
    report = export_folder(Folder(tmp_path / "in"), "yolo", tmp_path / "out", validation=0.9)
    assert (report.validation, stems(tmp_path / "out", "yolo", "val")) == (0, {"a"})


def test_the_class_list_gives_the_indices_without_the_unused_default(tmp_path, label):
    classes, out = Classes(tmp_path), tmp_path / "out"
    cat, dog = classes.add("cat").id, classes.add("dog").id
    label(tmp_path / "a.png", SQUARE, lambda _: cat)
    classes.reorder([dog, cat])
    for format in ("coco", "yolo", "voc"):
        export_folder(Folder(tmp_path), format, out)
    assert yaml.safe_load((out / "data.yaml").read_text())["names"] == {0: "dog", 1: "cat"}
    assert (out / "labels/train/a.txt").read_text()[0] == "1"
    assert (out / VOC / "class_names.txt").read_text().split() == ["background", "dog", "cat"]
    with Image.open(out / VOC / "SegmentationClass/a.png") as picture:
        assert np.array_equal(picture, SQUARE * 2)
    categories = json.loads((out / "annotations.json").read_text())["categories"]
    assert [(entry["id"], entry["name"]) for entry in categories] == [(dog, "dog"), (cat, "cat")]


@pytest.fixture
def photos(tmp_path, label):
    """Twelve labelled images that all differ."""
    for n in range(12):
        label(tmp_path / f"in/{n}.png", np.roll(SQUARE, n - 6, 1))
    return tmp_path / "in"


def sides_by_contents(folder, **options):
    out = folder.with_name("out")
    export_folder(Folder(folder), "yolo", out, **options)
    return {path.read_bytes(): path.parent.name for path in out.glob("images/*/*")}


def rename_all(folder, name_for):
    """Renames the images alone, as a file manager would."""
    images = {int(path.stem): path.read_bytes() for path in folder.glob("*.png")}
    for number in images:
        (folder / f"{number}.png").unlink()
    for number, data in images.items():
        (folder / f"{name_for(number)}.png").write_bytes(data)


@pytest.mark.parametrize("seed", range(20))
def test_every_class_is_in_training_and_validation_is_not_empty(seed):
    classes = {f"{n}.jpg": {"cat"} for n in range(6)}
    classes |= {f"rare-{n}.jpg": {"cat", f"rare {n % 4}"} for n in range(6)}
    for share in (0.01, 0.5, 0.99):
        sides = Split(share, seed).sides(classes, {})
        trained = set().union(*(classes[name] for name in sides if sides[name] == "train"))
        assert (len(trained), "val" in sides.values()) == (5, True)


def test_a_split_that_cannot_train_on_every_class_says_so(tmp_path, label):
    kinds = {tmp_path / "train/a.png": "cat", tmp_path / "val/b.png": "dog"}
    for image in kinds:
        label(image, SQUARE)
    for image, kind in kinds.items():
        class_id = Folder(tmp_path).classes.add(kind).id
        label(image, SQUARE, lambda _, class_id=class_id: class_id)
    (warning,) = export_folder(Folder(tmp_path), "coco", tmp_path / "out").warnings
    assert "no training image has 'dog'" in warning
    (tmp_path / "val").rename(tmp_path / "more")
    report = export_folder(Folder(tmp_path), "yolo", tmp_path / "out", validation=0.5)
    assert stems(tmp_path / "out", "yolo", "train") == {"a", "b"}
    assert "No image can be spared" in report.warnings[0]
    assert "its score means nothing" in report.warnings[1]


@pytest.mark.parametrize("name_for", [lambda n: f"new {n}", lambda n: (n + 1) % 12])
@pytest.mark.parametrize("imported", [False, True])
def test_a_renamed_image_keeps_its_side(photos, name_for, imported):
    wanted = ["train", "val", "test"] * 4
    if imported:
        add_sides(Folder(photos), {photos / f"{n}.png": side for n, side in enumerate(wanted)})
    before = sides_by_contents(photos, validation=0.4)
    assert len(set(before.values())) == 2 + imported
    rename_all(photos, name_for)
    for _ in range(2):
        assert sides_by_contents(photos, validation=0.4) == before


def test_an_import_under_an_old_name_leaves_the_renamed_image_its_side(photos, label):
    add_sides(Folder(photos), {photos / "0.png": "test", photos / "1.png": "train"})
    for path in list(photos.glob("0.png*")):
        path.rename(photos / f"first {path.name}")
    label(photos / "0.png", SQUARE[1:])
    add_sides(Folder(photos), {photos / "0.png": "val"})
    export_folder(Folder(photos), "yolo", out := photos.with_name("out"))
    assert (stems(out, "yolo", "test"), stems(out, "yolo", "val")) == ({"first 0"}, {"0"})


def test_an_image_that_is_moved_to_a_sides_subfolder_changes_sides(photos):
    add_sides(Folder(photos), {photos / "0.png": "train", photos / "1.png": "train"})
    (photos / "test").mkdir()
    for path in list(photos.glob("0.png*")):
        path.rename(photos / "test" / path.name)
    export_folder(Folder(photos), "yolo", out := photos.with_name("out"))
    assert stems(out, "yolo", "test") == {"0"}


def test_the_sides_that_release_2_saved_are_kept_and_follow_renames(photos):
    (photos / "scribblecut-split.json").write_text('{"0.png": "val", "1.png": "train"}')
    before = sides_by_contents(photos)
    assert stems(photos.with_name("out"), "yolo", "val") == {"0"}
    rename_all(photos, lambda n: f"new {n}")
    assert sides_by_contents(photos) == before


@pytest.mark.parametrize("format", export_formats())
def test_an_export_counts_its_crowds(photos, format):
    out = photos.with_name("out")
    assert "crowd" not in export_folder(Folder(photos), format, out).summary
    for name in ("0.png", "1.png"):
        document = Document.open(photos / name)
        document.set_objects([1], crowd=True)
        document.save()
    assert "2 crowds" in export_folder(Folder(photos), format, out).summary


@pytest.mark.skipif(sys.platform != "linux", reason="other systems have only Unicode names")
@pytest.mark.parametrize("format", export_formats())
def test_names_that_are_not_utf_8_are_exported_and_kept_apart(tmp_path, label, format):
    root, out = tmp_path / os.fsdecode(b"\xe9t\xe9"), tmp_path / os.fsdecode(b"\xe0.csv")
    root.mkdir()
    images = [root / os.fsdecode(name) for name in (b"\xe9.png", b"\xe8.png", b"\xfc/a.png")]
    for image in images:
        label(image, SQUARE)
    add_sides(Folder(root), dict(zip(images, ("train", "val", "test"), strict=True)))
    for _ in range(2):
        report = export_folder(Folder(root), format, out)
        assert (report.exported, report.validation) == (
            3,
            format in ("coco", "yolo", "yolo-boxes", "voc"),
        )
    if format == "csv":
        files = {line.split(",")[0] for line in out.read_text().splitlines()[1:]}
        assert files == {r"\xe9.png", r"\xe8.png", r"\xfc/a.png"}


def test_the_frames_of_a_propagated_clip_stay_together_unless_it_is_the_only_one(tmp_path, label):
    (root := tmp_path / "in").mkdir()
    for clip in "abc":
        label(root / clip / f"{clip}0.png", SQUARE)
        for number in range(1, 5):
            shutil.copy(root / clip / f"{clip}0.png", root / clip / f"{clip}{number}.png")
    assert main(["propagate", str(root)]) == 0
    for image in root.glob("a/*.png"):
        document = Document.open(image)
        document.set_done(0, True)
        document.save()
    for seed in range(4):
        report = export_folder(Folder(root), "yolo", tmp_path / "out", validation=0.5, seed=seed)
        train, val = ({s[0] for s in stems(tmp_path / "out", "yolo", n)} for n in ("train", "val"))
        assert (report.exported, report.warnings, train & val) == (15, [], set())
    report = export_folder(Folder(root / "a"), "yolo", tmp_path / "one", validation=0.5)
    assert "frames on both sides" in report.warnings[0]
