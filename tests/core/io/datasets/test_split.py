"""The validation split, and the classes that trainers get."""

import json

import numpy as np
import pytest
import tifffile
import yaml
from PIL import Image

from scribblecut.core.document.classes import Classes
from scribblecut.core.document.export import export_folder
from scribblecut.core.document.folder import Folder
from scribblecut.core.errors import InputError
from scribblecut.core.io.datasets.split import Split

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


def test_an_image_stays_on_its_side_when_others_are_added():
    names = [f"{n}.jpg" for n in range(2000)]
    sides = Split(0.2).sides(names)
    assert list(sides.values()).count("val") == pytest.approx(400, abs=50)
    assert Split(0.2).sides(names[:50]).items() <= sides.items()
    assert Split(0.2, seed=1).sides(names) != sides


def test_a_dataset_keeps_the_split_that_it_came_with():
    train = [f"images/train/{n}.jpg" for n in range(20)]
    assert list(Split(0.5).sides(train).values()).count("val") > 1
    wanted = dict.fromkeys(train, "train") | {"Valid/images/a.jpg": "val"}
    assert Split(0.5).sides(wanted) == Split().sides(wanted) == wanted
    sides = Split(0.001).sides([*train, "test/a.jpg"])
    assert (sides["test/a.jpg"], list(sides.values()).count("val")) == ("test", 1)


@pytest.mark.parametrize("share", [0.001, 0.999])
def test_neither_side_is_empty(share):
    assert set(Split(share).sides("ab").values()) == {"train", "val"}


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
