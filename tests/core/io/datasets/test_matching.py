"""Which image an annotation goes to, and which of several annotations an image gets."""

import json
import os
import sys
import unicodedata

import numpy as np
import pytest
import tifffile

from scribblecut.app.cli import main
from scribblecut.core import Document
from scribblecut.core.errors import Ambiguous
from scribblecut.core.project.export import export_folder
from scribblecut.core.project.folder import Folder
from tests.core.project.test_importing import (
    SIZE,
    TRIANGLE,
    assert_holds,
    box,
    coco,
    compressed,
    instances,
    photo,
    picture,
    run,
    sides,
    write,
)

SQUARE, OTHER = box(0, 0, 9, 9), box(20, 20, 30, 30)


def naming(*names):
    """A COCO file with one object on each of these images."""
    one = {"category_id": 0, "segmentation": compressed(SQUARE)}
    return {
        "images": [{"id": n, "file_name": name} for n, name in enumerate(names)],
        "annotations": [one | {"image_id": n} for n in range(len(names))],
    }


def labelled(root):
    saved = (path.relative_to(root).as_posix() for path in root.rglob("*.scribble.json"))
    return sorted(name.removesuffix(".scribble.json") for name in saved)


def make(root, images, files):
    """`files` are YOLO labels by their paths, or COCO files as `path=image,image`."""
    for name in images.split():
        photo(root / name)
    for file in files.split():
        path, _, names = file.partition("=")
        write(root / path, naming(*names.split(",")) if names else f"0{TRIANGLE}")


@pytest.mark.parametrize(
    ("images", "files", "wanted"),
    [
        ("2024/01/02/a.jpg 2024/02/01/a.jpg", "s.json=2024/01/02/a.jpg", "2024/01/02/a.jpg"),
        ("2024/01/02/a.jpg 2024/02/01/a.jpg", "s.json=/x/2024/02/01/a.jpg", "2024/02/01/a.jpg"),
        ("images/1/2/a.jpg images/2/1/a.jpg", "labels/2/1/a.txt", "images/2/1/a.jpg"),
        ("x/a.jpg y/x/a.jpg", "s.json=x/a.jpg", "x/a.jpg"),
        ("a.jpg x/a.jpg", "annotations/s.json=a.jpg", "a.jpg"),
        ("a.jpg a.png", "s.json=a.png", "a.png"),
        ("a.b.jpg a.jpg", "s.json=a.b", "a.b.jpg"),
        ("x/a.jpg y/a.jpg", "y/s.json=a.jpg", "y/a.jpg"),
        ("x/a.jpg y/a.jpg", "annotations/y.json=a.jpg", "y/a.jpg"),
        ("x/images/a.jpg y/images/a.jpg", "y/s.json=images/a.jpg", "y/images/a.jpg"),
        ("x_images/a.jpg y_images/a.jpg", "y_labels/a.txt", "y_images/a.jpg"),
        ("train2017/a.jpg val2017/a.jpg", "instances_val2017.json=a.jpg", "val2017/a.jpg"),
        ("train/a.jpg train/b.jpg", "train.json=a.jpg val.json=b.jpg", "train/a.jpg train/b.jpg"),
        ("a.jpg x/b.jpg", "labels/a.txt labels/b.txt", "a.jpg x/b.jpg"),
        ("x/a.jpg", "runs/segment/predict/labels/a.txt", "x/a.jpg"),
        ("images/a.jpg", r"s.json=C:\Users\kim\cats\a.jpg", "images/a.jpg"),
        ("x/a.jpg", "s.json=/data/upload/3/0a1b2c3d-a.jpg", "x/a.jpg"),
        ("x/a.jpg y/a.jpg", "s.json=/data/local-files/?d=y%2Fa.jpg", "y/a.jpg"),
        ("é.jpg", "s.json=https://host.invalid/%C3%A9.jpg?X-Signature=a/b.c", "é.jpg"),
        ("a%41.jpg aA.jpg", "s.json=a%41.jpg", "a%41.jpg"),
    ],
)
def test_an_annotation_finds_its_image(tmp_path, images, files, wanted):
    make(tmp_path, images, files)
    assert (run(tmp_path).skipped, labelled(tmp_path)) == ([], wanted.split())


@pytest.mark.parametrize(
    ("images", "files"),
    [
        ("images/d1/a.jpg images/d2/b.jpg", "labels/d2/a.txt labels/d2/b.txt"),
        ("images/d1/a.jpg images/d1/b.jpg", "labels/d2/a.txt labels/d1/b.txt"),
        ("images/a.jpg images/b.jpg", "labels/d2/a.txt labels/b.txt"),
        ("images/d1/a.jpg images/d1/b.jpg", "labels/a.txt labels/d1/b.txt"),
        ("images/a.jpg images/d2/b.jpg", "labels/d2/a.txt labels/d2/b.txt"),
        ("d1/images/a.jpg d2/images/b.jpg", "d2/labels/a.txt d2/labels/b.txt"),
        ("d1/a.jpg d2/b.jpg", "d2/a.txt d2/b.txt"),
        ("d1/a.jpg d2/b.jpg", "s.json=d2/a.jpg,d2/b.jpg"),
        ("d1/a.jpg d2/b.jpg", "s.json=/srv/d3/a.jpg,/srv/d2/b.jpg"),
        ("d1/a.jpg d2/b.jpg", "annotations/d2.json=a.jpg,b.jpg"),
        ("d1/cam/a.jpg d2/cam/b.jpg", "s.json=/srv/d2/cam/a.jpg,/srv/d2/cam/b.jpg"),
        ("d1/cam/a.jpg d2/cam/b.jpg", "d2/s.json=cam/a.jpg,cam/b.jpg"),
        ("photos/a.jpg raw/b.jpg", "s.json=raw/a.jpg,raw/b.jpg"),
        ("train/a.jpg val/b.jpg", "instances_val.json=a.jpg,b.jpg"),
    ],
)
def test_labels_of_a_missing_image_never_go_to_a_namesake(tmp_path, images, files):
    make(tmp_path, images, files)
    (line,) = run(tmp_path).skipped
    assert ("its namesake" in line, labelled(tmp_path)) == (True, images.split()[1:])


@pytest.mark.parametrize(
    ("files", "opened", "source", "wanted"),
    [
        ("s.json=images/d1/b.jpg,images/d2/a.jpg", "images/d1", "s.json", "images/d1/b.jpg"),
        ("labels/d1/b.txt labels/d2/a.txt", "images/d1", "", "images/d1/b.jpg"),
        ("labels/d2/a.txt labels/d2/c.txt", "", "labels/d2", "images/d2/c.jpg"),
    ],
)
def test_clips_stay_apart_when_only_one_is_opened(tmp_path, files, opened, source, wanted):
    make(tmp_path, "images/d1/a.jpg images/d1/b.jpg images/d2/c.jpg", files)
    run(tmp_path / opened, tmp_path / source)
    assert labelled(tmp_path) == [wanted]


@pytest.mark.parametrize("opened", ["", "images/d1"])
def test_the_user_decides_if_only_the_folders_names_differ(tmp_path, capsys, opened):
    make(tmp_path, "images/d1/a.jpg images/d2/b.jpg", "labels/d2/a.txt")
    command = ["import", str(tmp_path / opened), "--from", str(tmp_path)]
    assert (main(command), list(tmp_path.rglob("*.json"))) == (1, [])
    assert "--match name" in capsys.readouterr().err
    assert (main([*command, "--match", "name"]), labelled(tmp_path)) == (0, ["images/d1/a.jpg"])


@pytest.mark.parametrize("format", ["coco", "yolo", "voc", "masks"])
def test_a_split_export_finds_its_way_back_into_subfolders(tmp_path, label, format):
    names = ["a.jpg", "d1/a.jpg", "d1/b.jpg", "d2/cam/c.jpg"]
    for name in names:
        label(photo(tmp_path / "old" / name), SQUARE), photo(tmp_path / "new" / name)
    split = 0 if format == "masks" else 0.5
    export_folder(Folder(tmp_path / "old"), format, tmp_path / "out", validation=split)
    assert run(tmp_path / "new", tmp_path / "out").skipped == []
    assert labelled(tmp_path / "new") == names


def test_decomposed_names_match_composed_ones(tmp_path):
    image = photo(tmp_path / unicodedata.normalize("NFD", "été/café.jpg"))
    photo(tmp_path / "hiver/café.jpg"), write(tmp_path / "s.json", naming("été/café.jpg"))
    run(tmp_path)
    assert [len(instances(path)) for path in (image, tmp_path / "hiver/café.jpg")] == [1, 0]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems store only Unicode names")
@pytest.mark.parametrize("given", ["\udce9t\udce9/\udce9.jpg", "été/é.jpg", "%E9t%E9/%E9.jpg"])
def test_names_that_are_not_utf_8_are_matched_and_saved(tmp_path, given):
    name = os.fsdecode(b"\xe9t\xe9/\xe9.jpg")
    photo(tmp_path / name), write(tmp_path / "s.json", json.dumps(naming(given)))
    (tmp_path / "val.txt").write_bytes(os.fsencode(name))
    assert [main(["import", str(tmp_path)]) for _ in range(2)] == [0, 0]
    assert (labelled(tmp_path), sides(tmp_path)) == ([name], {name: "val"})
    assert_holds(tmp_path / name, ("class 0", SQUARE))


@pytest.mark.parametrize("names", ["ab", "ba"])
@pytest.mark.parametrize("nothing", [[], [[]]], ids=["empty", "only a box"])
def test_a_file_without_masks_never_beats_one_with_them(tmp_path, names, nothing):
    image = photo(tmp_path / "a.jpg")
    write(tmp_path / f"{names[0]}.json", coco(nothing))
    write(tmp_path / f"{names[1]}.json", coco([compressed(SQUARE)]))
    run(tmp_path)
    assert_holds(image, ("cat", SQUARE))


@pytest.mark.parametrize("empty", ["labels/a.txt", "s.json"])
def test_an_empty_folder_or_format_never_beats_a_labelled_one(tmp_path, empty):
    make(tmp_path, "images/a.jpg", "labels_v2/a.txt")
    write(tmp_path / empty, coco([]) if "json" in empty else "")
    assert run(tmp_path).objects == 1


def annotators(*masks):
    """One image, listed once for each annotator as Label Studio does."""
    file = naming(*["a.jpg"] * len(masks))
    file["annotations"] = [
        one | {"segmentation": compressed(mask)}
        for one, mask in zip(file["annotations"], masks, strict=True)
        if mask is not None
    ]
    return file


@pytest.mark.parametrize("masks", [(None, SQUARE), (SQUARE, None), (SQUARE, SQUARE)])
def test_annotators_who_do_not_disagree_need_no_question(tmp_path, masks):
    image = photo(tmp_path / "a.jpg")
    run(tmp_path, write(tmp_path / "s.json", annotators(*masks)))
    assert_holds(image, ("class 0", SQUARE))


@pytest.mark.parametrize(
    ("answer", "wanted"),
    [("first", [SQUARE]), ("last", [OTHER]), ("all", [OTHER, SQUARE]), ("skip", [])],
)
def test_the_user_chooses_between_annotators(tmp_path, answer, wanted):
    image, source = photo(tmp_path / "a.jpg"), write(tmp_path / "s.json", annotators(SQUARE, OTHER))
    with pytest.raises(Ambiguous, match="labelled in 2 different ways") as asked:
        run(tmp_path, answers={"duplicates": "misspelt"})
    assert (answer in asked.value.choices, list(tmp_path.glob("*.json"))) == (True, [source])
    run(tmp_path, answers={asked.value.option: answer})
    assert_holds(image, *(("class 0", mask) for mask in wanted))


def test_formats_need_a_choice_only_if_they_disagree(tmp_path, capsys):
    image = photo(tmp_path / "images/a.jpg")
    write(tmp_path / "s.json", coco([compressed(SQUARE)]))
    picture(tmp_path / "masks/a.png", OTHER * 255)
    assert main(["import", str(tmp_path)]) == 1
    assert "--format coco (COCO annotations) or --format masks" in capsys.readouterr().err
    assert main(["import", str(tmp_path), "--format", "masks"]) == 0
    assert_holds(image, ("object", OTHER))
    picture(tmp_path / "masks/a.png", SQUARE * 255)
    assert main(["import", str(tmp_path), "--replace"]) == 0
    assert_holds(image, ("cat", SQUARE))


def test_replacing_empties_the_pages_that_the_source_has_empty(tmp_path, label):
    labels = np.stack([SQUARE, *[SQUARE * 0] * 4])
    for name, pixels in {"s.tif": labels * 0, "s_mask.tif": labels}.items():
        tifffile.imwrite(tmp_path / name, pixels, imagej=True, metadata={"axes": "TYX"})
    label(tmp_path / "s.tif", OTHER, page=2), label(photo(tmp_path / "a.jpg"), OTHER)
    picture(tmp_path / "a_mask.png", np.zeros(SIZE))
    run(tmp_path, replace_work=True)
    document = Document.open(tmp_path / "s.tif")
    assert (list(document.work.pages), instances(tmp_path / "a.jpg")) == ([0], [])
    document.undo()
    assert np.array_equal(document.mask(2), OTHER)


def test_a_mask_file_for_each_instance_can_be_taken_together(tmp_path):
    image = photo(tmp_path / "images/a.jpg")
    for number, mask in enumerate((OTHER, SQUARE)):
        picture(tmp_path / f"masks/{number}/a.png", mask * 255)
    run(tmp_path, answers={"duplicates": "all"})
    assert_holds(image, ("object", OTHER), ("object", SQUARE))
