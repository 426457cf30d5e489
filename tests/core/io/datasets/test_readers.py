"""The classes, pixels and order that the text formats give, and what an import says of them."""

import errno
import json
import zipfile
from unittest.mock import patch

import numpy as np
import pytest
from PIL import Image

from scribblecut.app.cli import main
from scribblecut.core import Document, InputError
from scribblecut.core.errors import Ambiguous
from scribblecut.core.image.picture import Header
from scribblecut.core.io import atomic
from scribblecut.core.io.datasets.annotations import Source
from scribblecut.core.io.datasets.readers import read_dataset
from scribblecut.core.project.classes import Classes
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
    run,
    sides,
    write,
)

SQUARE = "0.1 0.1 0.5 0.1 0.5 0.5 0.1 0.5"
FILLED = box(4, 6, 21, 31)


def yolo(root, text, **files):
    write(root / "labels/a.txt", text)
    for name, content in files.items():
        write(root / name, content)
    return photo(root / "images/a.jpg")


def shape(kind, points, label="cat", **more):
    return {"label": label, "shape_type": kind, "points": points} | more


@pytest.mark.parametrize(
    ("files", "names"),
    [
        ({"labels/labels.txt": "ant\nbee\n\n"}, "ant,bee"),
        ({"labels.txt": "__ignore__\n_background_\nant\nbee"}, "ant,bee"),
        ({"class_names.txt": "background\r\nbee"}, "background,bee"),
        ({"data.yaml": "names: {1: bee, 2: cow}"}, "class 0,bee,cow"),
        ({"data.yaml": "names: [bee, bee, cow]"}, "bee,bee (1),cow"),
        ({"set.yaml": "names: [ant, bee]", "._set.yaml": "names: \0"}, "ant,bee"),
        ({"data.yaml": "train: images\nnames: [ant, bee]", "labels/classes.txt": "x"}, "ant,bee"),
        ({"data.yaml": "train: images", "classes.txt": "ant\nbee"}, "ant,bee"),
    ],
)
def test_yolo_names_keep_their_numbers(tmp_path, files, names):
    image = yolo(tmp_path, f"1 {SQUARE}", **files)
    assert run(tmp_path).skipped == []
    assert [entry.name for entry in Classes(tmp_path).all] == names.split(",")
    assert_holds(image, (names.split(",")[1], FILLED))


@pytest.mark.parametrize(
    ("files", "option", "names"),
    [
        ({"classes.txt": "ant\n\nbee\ncow"}, "empty-lines", {"count": "bee", "ignore": "cow"}),
        ({"classes.txt": "ant\nbee"}, "first-class", {"0": "class 2", "1": "bee"}),
        (
            {"a.yaml": "names: [a, b, c]", "b.yaml": "names: [c, b, a]"},
            "settings",
            {"a.yaml": "c", "b.yaml": "a"},
        ),
    ],
)
def test_names_that_can_be_read_in_two_ways_are_asked_about(tmp_path, capsys, files, option, names):
    image = yolo(tmp_path, f"2 {SQUARE}", **files)
    assert (main(["import", str(tmp_path)]), list(tmp_path.rglob("*.json"))) == (1, [])
    question = capsys.readouterr().err
    for answer, name in names.items():
        assert f"--{option} {answer} (" in question
        main(["import", str(tmp_path), "--replace", f"--{option}", answer])
        assert_holds(image, (name, FILLED))


@pytest.mark.parametrize("source", ["", "data.yaml", "elsewhere/data.yaml"])
@pytest.mark.parametrize(
    "lines",
    [
        "train: [images/north, images/south]\nval: images/east",
        "train:\n  - ../images/north\n  - ../images/south/\nval: ../images/east\ntest:",
        "train: C:\\set\\images\\north\nval: /content/set/images/east\ntest: nowhere",
        "train: lists/fit.txt\nval: [lists/check.txt]",
        "train: images\nval: images/east",
    ],
)
def test_a_yaml_file_gives_the_split(tmp_path, lines, source):
    for site in ("north", "east"):
        photo(tmp_path / f"images/{site}/a.jpg")
        write(tmp_path / f"labels/{site}/a.txt", f"0{TRIANGLE}")
    write(tmp_path / "lists/fit.txt", "./images/north/a.jpg\n")
    write(tmp_path / "lists/check.txt", "/content/set/images/east/a.jpg\n")
    root = ".." if "elsewhere" in source else "/content/set"
    write(tmp_path / (source or "data.yaml"), f"path: {root}\n{lines}\nnames: [cat]")
    assert run(tmp_path, tmp_path / source).by_class == {"cat": 2}
    wanted = {"images/north/a.jpg": "train", "images/east/a.jpg": "val"}
    assert sides(tmp_path) == wanted


def test_the_labels_that_a_yaml_file_lists_beat_others(tmp_path):
    others = {"a/labels/a.txt": f"0{TRIANGLE}", "data.yaml": "train: images\nnames: [cat]"}
    image = yolo(tmp_path, f"0 {SQUARE}", **others)
    run(tmp_path)
    assert_holds(image, ("cat", FILLED))


@pytest.mark.parametrize(
    ("ending", "label"), [("0.91", 1), ("7", 7), ("0.91 1", 1), ("0.91 7", 7), ("1 300", 300)]
)
def test_a_confidence_and_a_track_id_are_no_corner(tmp_path, ending, label):
    image = yolo(tmp_path, f"0 {SQUARE} {ending}\n0 .5 .5 .2 .2 {ending}")
    assert run(tmp_path).boxes == 1
    assert_holds(image, ("class 0", FILLED))
    assert list(Document.open(image).page(0).masks) == [label]


@pytest.mark.parametrize(
    "text", ["0 0 0 0.5 0 0.5 1 0 1", "0 0 0 0.5 0 0 1.0", f"0 0 0 0.5 0 0 1\n0{TRIANGLE}"]
)
def test_a_last_corner_on_the_bottom_edge_is_no_track_id(tmp_path, text):
    image = yolo(tmp_path, text)
    run(tmp_path)
    assert instances(image)[0][1][-1, 0]


def test_six_numbers_that_end_in_1_are_asked_about(tmp_path):
    yolo(tmp_path, "0 0.2 0.2 0.5 0.2 0.9 1")
    with pytest.raises(Ambiguous, match="triangles, or boxes"):
        run(tmp_path)
    counts = [run(tmp_path, answers={"last-pair": a}).objects for a in ("track", "corner")]
    assert counts == [0, 1]


def test_half_a_corner_among_whole_lines_is_no_confidence(tmp_path):
    yolo(tmp_path, f"0 {SQUARE}\n0 {SQUARE[:-4]}")
    assert "line 2 is not a class followed by pairs" in run(tmp_path).skipped[0]


@pytest.mark.parametrize("kind", ["rotation", "quadrilateral", "oriented_rectangle", "rectangle"])
def test_a_turned_box_is_filled_as_its_polygon(tmp_path, kind):
    image, corners = photo(tmp_path / "a.jpg"), [[20, 2], [38, 20], [20, 38], [2, 20]]
    write(tmp_path / "a.json", {"shapes": [shape(kind, corners)]})
    run(tmp_path)
    rows, columns = np.indices(SIZE)
    assert_holds(image, ("cat", abs(rows - 20) + abs(columns - 20) <= 18))


@pytest.mark.parametrize(
    ("contributor", "corners", "wanted"),
    [
        ("Label Studio", (6, 4, 30, 36), box(6, 4, 54, 20, (60, 40))),
        ("", (4, 6, 20, 54), box(6, 4, 54, 20, (60, 40))),
        ("", (6, 4, 30, 36), np.rot90(box(4, 6, 36, 30), -1)),
    ],
    ids=["stretched", "only fits upright", "stored"],
)
def test_polygons_of_a_portrait_photo_land_in_place(tmp_path, contributor, corners, wanted):
    exif = Image.Exif()
    exif[0x0112] = 6
    image, (left, top, right, bottom) = photo(tmp_path / "a.jpg", exif=exif), corners
    file = coco([[[left, top, right, top, right, bottom, left, bottom]]])
    run(tmp_path, write(tmp_path / "s.json", file | {"info": {"contributor": contributor}}))
    assert_holds(image, ("cat", wanted))


def test_instances_come_from_the_back_to_the_front(tmp_path):
    def areas(name, content):
        root = photo(tmp_path / name / "a.jpg").parent
        source = Source(write(root / name, content), Folder(root).contents)
        (entry,) = read_dataset(source).dataset.entries
        return [found.mask.area for found in entry.read(Header(shape=SIZE)).found]

    sides = (2, 9, 5)
    shapes = [shape("rectangle", [[0, 0], [n - 1, n - 1]]) for n in sides]
    assert areas("a.json", {"shapes": shapes}) == [4, 81, 25]
    assert areas("s.json", coco([compressed(box(0, 0, n, n)) for n in sides])) == [81, 25, 4]
    assert areas("a.txt", f"0{TRIANGLE}\n0 {SQUARE}")[0] == FILLED.sum()


def test_an_import_ends_with_its_crowds_and_its_classes(tmp_path, capsys):
    file = coco([compressed(box(0, 0, n, n)) for n in (3, 4, 5)])
    file["categories"][0]["name"] = "dog\x1b[2J"
    image, _ = photo(tmp_path / "a.jpg"), write(tmp_path / "s.json", file)
    assert main(["import", str(tmp_path)]) == 0
    printed = capsys.readouterr().out
    assert "crowds, which trainers leave out: 1." in printed
    assert printed.endswith("\n  cat: 2\n  dog\\x1b[2J: 1\n")
    main(["import", str(tmp_path), "--replace", "--clear-crowds"])
    assert "crowd" not in capsys.readouterr().out
    assert [item.crowd for item in Document.open(image).work.objects] == [False] * 3


def test_an_import_that_could_not_save_everything_fails(tmp_path, capsys):
    def fill_disk(source, target):
        if target.name.startswith("b."):
            raise OSError(errno.ENOSPC, "No space left on device")
        source.replace(target)

    for name in "ab":
        photo(tmp_path / f"{name}.jpg"), write(tmp_path / f"{name}.txt", f"0{TRIANGLE}")
    with patch.object(atomic, "_rename", fill_disk):
        assert main(["import", str(tmp_path)]) == 1
    printed = capsys.readouterr()
    assert "on 1 image. The work on 1 image could not be saved." in printed.out
    assert "No space left" in printed.err


@pytest.mark.parametrize("whole_folder", [False, True])
@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("a.xml", '<?xml version="1.0"?>\n<annotations>\n<version>1.1</version>', "CVAT's XML"),
        ("a.roi", "Iout\0", "an ImageJ ROI"),
        ("RoiSet.zip", "", "an ImageJ ROI set"),
        ("p.json", [{"annotations": [{"completed_by": 1}], "images": []}], "Label Studio's own"),
        ("p.json", [{"image_id": 1, "segmentation": {}}], "COCO results"),
        ("p.json", {"a.jpg": {"regions": [{"shape_attributes": {}}]}}, "VGG Image Annotator"),
        ("a.geojson", "{}", "GeoJSON"),
    ],
)
def test_a_format_that_is_not_read_is_named(tmp_path, name, content, words, whole_folder):
    photo(tmp_path / "in/a.jpg"), photo(tmp_path / "set/images/a.jpg")
    source = write(tmp_path / "set" / name, content)
    if name.endswith(".zip"):
        with zipfile.ZipFile(source, "w") as archive:
            archive.writestr("0001-0002.roi", "Iout")
    with pytest.raises(InputError, match=f"{words}.*does not read"):
        run(tmp_path / "in", source.parent if whole_folder else source)


ZIGZAG = [(599, 399) if n % 2 else (0, 0) for n in range(8000)]
DEEP = "[" * 100_000 + "]" * 100_000


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("s.json", coco([[np.ravel(ZIGZAG).tolist()]], shape=(0, 0)), "outline is longer"),
        ("s.json", coco([[np.ravel(ZIGZAG[:6000]).tolist()]] * 12, shape=(0, 0)), "together"),
        ("a.json", {"shapes": [shape("polygon", ZIGZAG)]}, "outline is longer"),
        ("a.txt", "0" + " 0 0 1.0 1.0" * 4000, "outline is longer"),
        ("s.json", json.dumps(coco(["?"])).replace('"?"', DEEP), "not a COCO file"),
        ("a.json", f'{{"shapes": [], "flags": {DEEP}}}', "not a labelme file"),
        ("data.yaml", f"names: {DEEP}", "nested too deeply"),
        ("data.yaml", "names: [a]\n" + "#" * 10**6, "longer than"),
    ],
    ids=lambda value: value if len(str(value)) < 20 else "",
)
def test_input_past_a_limit_is_refused_in_one_line(tmp_path, capsys, name, content, words):
    photo(tmp_path / "a.jpg", (400, 600)), write(tmp_path / name, content)
    if name == "data.yaml":
        write(tmp_path / "a.txt", f"0{TRIANGLE}")
    assert main(["import", str(tmp_path)]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert (words in line, list(tmp_path.glob("*.scribble.json"))) == (True, [])


def test_a_yaml_file_for_another_layout_leaves_the_split_to_the_folders(tmp_path):
    write(tmp_path / "data.yaml", "train: ../train/images\nval: ../valid/images\nnames: [cat]")
    photo(tmp_path / "images/a.jpg"), write(tmp_path / "labels/val/a.txt", f"0{TRIANGLE}")
    run(tmp_path)
    assert sides(tmp_path) == {"images/a.jpg": "val"}
