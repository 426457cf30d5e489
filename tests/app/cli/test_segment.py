import json
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image
from skimage import data

from scribblecut.app.cli import main
from scribblecut.core import Document, segment
from scribblecut.core.document.codec import decode
from scribblecut.core.image.pixel_size import PixelSize

PHOTO = data.coffee()[::2, ::2]
STROKES = np.zeros(PHOTO.shape[:2], np.int16)
STROKES[55:65, 120:170], STROKES[10:190, 280:286] = 1, -1
DRAW = "segment a.png --strokes s.png"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Image.fromarray(PHOTO).save("a.png")
    Image.fromarray(np.array([(0, 0, 0), (0, 255, 0), (255, 0, 0)], np.uint8)[STROKES]).save(
        "s.png"
    )


def run(line):
    try:
        return main(line.split())
    except SystemExit as stop:
        return stop.code


def opened(name):
    with Image.open(name) as image:
        return np.array(image)


def files():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ("", {}),
        ("--k 300 --beta 1 --gamma 2", {"k": 300, "beta": 1, "gamma": 2}),
        ("--everywhere", {"everywhere": True}),
        (
            "--method sncut --beta-ant 3 --elementwise",
            {"method": "sncut", "beta_ant": 3, "elementwise": True},
        ),
    ],
)
def test_the_mask_is_the_apis(flags, options):
    assert run(f"{DRAW} -o m.png {flags}") == 0
    assert np.array_equal(opened("m.png"), segment(PHOTO, STROKES, **options) * 255)
    assert sorted(map(str, files())) == ["a.png", "m.png", "s.png"]


def test_a_prior_and_a_page_reach_the_solver():
    prior = np.indices(STROKES.shape)[0] > 150
    Image.fromarray(prior).save("p.png")
    tifffile.imwrite("stack.tif", np.stack([PHOTO[::-1], PHOTO]))
    assert run("segment stack.tif --page 2 --strokes s.png --prior p.png --save") == 0
    assert run("segment stack.tif -o m.png") == 0
    assert np.array_equal(opened("m.png") > 0, segment(PHOTO, STROKES, prior=prior))


def test_saved_work_gives_its_mask_again_and_can_be_adjusted():
    assert run(f"{DRAW} --k 40 --save --cutout c.webp --crop --overlay o.png") == 0
    assert (opened("c.webp").shape[2], opened("o.png").shape) == (4, PHOTO.shape)
    saved = Path("a.png.scribble.json").read_bytes()
    assert run("segment a.png -o same.png") == run("segment a.png -o other.png --gamma 3") == 0
    assert np.array_equal(opened("same.png") > 0, segment(PHOTO, STROKES, k=40))
    assert np.array_equal(opened("other.png") > 0, segment(PHOTO, STROKES, k=40, gamma=3))
    assert Path("a.png.scribble.json").read_bytes() == saved


def test_saving_new_strokes_keeps_the_scale_the_class_and_the_done_mark():
    assert run(f"{DRAW} --save --class cup --done") == 0
    document = Document.open("a.png")
    document.set_scale(PixelSize(2, 2, "mm"))
    document.save()
    assert run(f"{DRAW} --save --k 300") == 0
    document = Document.open("a.png")
    (row,) = document.measure()
    assert (row["class"], row["unit"], document.work.done) == ("cup", "mm", {0})
    assert np.array_equal(document.mask(), segment(PHOTO, STROKES, k=300))


def test_saving_one_page_keeps_the_others(capsys):
    tifffile.imwrite("stack.tif", np.stack([PHOTO, PHOTO, PHOTO[:, ::-1]]), photometric="rgb")
    for page in (1, 3):
        assert run(f"segment stack.tif --page {page} --strokes s.png --save") == 0
    assert run("segment stack.tif --page 2 -o m.png") == 1
    assert "page 2 has no saved work" in capsys.readouterr().err
    assert run("export . --format tiff -o out") == 0
    wanted = [segment(PHOTO, STROKES), 0 * STROKES, segment(PHOTO[:, ::-1], STROKES)]
    assert np.array_equal(tifffile.imread("out/stack.tif"), wanted)


def test_filled_holes_are_saved_until_they_are_turned_off():
    holed = np.pad(np.pad([[False]], 40, constant_values=True), ((60, 59), (110, 109)))
    Image.fromarray(holed).save("p.png")
    assert run("segment a.png --prior p.png --fill-holes --save") == 0
    assert run("segment a.png -o m.png") == run("segment a.png -o n.png --no-fill-holes") == 0
    assert (opened("m.png") > 0).sum() == holed.sum() + 1
    assert np.array_equal(opened("n.png") > 0, holed)


def test_saving_over_work_from_the_window_keeps_a_copy(capsys):
    drawn = Document.open("a.png")
    drawn.draw([(5, 5)])
    drawn.save()
    assert run(f"{DRAW} --save") == 0
    (copy,) = Path().glob("*kept*")
    assert decode(copy.read_bytes()).work == drawn.work
    assert copy.name in capsys.readouterr().err


def test_a_changed_image_or_a_damaged_file_stops_the_command(capsys):
    run(f"{DRAW} --save")
    Image.fromarray(PHOTO[::-1]).save("a.png")
    assert run("segment a.png -o m.png") == 1
    assert "has changed" in capsys.readouterr().err
    assert run("segment a.png -o m.png --allow-changed") == 0
    Path("a.png.scribble.json").write_text("{")
    before = files()
    assert run(f"{DRAW} --save -o new.png") == 1
    assert "a.png.scribble.json: the saved work is damaged" in capsys.readouterr().err
    assert files() == before


def test_a_saved_folder_is_exported_with_its_classes(capsys):
    assert run("export . --format coco -o out") == 1
    assert run(f"{DRAW} --save --class cup --done") == 0
    capsys.readouterr()
    assert run("export . --format coco -o out") == 0
    said = capsys.readouterr()
    assert said.out == "Exported 1 of 2 images.\n  cup: 1 object on 1 image\n"
    assert "skipped s.png" in said.err
    coco = json.loads(Path("out/annotations.json").read_text())
    (category,) = coco["categories"]
    assert (category["id"], category["name"]) == (coco["annotations"][0]["category_id"], "cup")


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("segment gone.png --strokes s.png -o m.png", "gone.png: cannot be read"),
        ("segment gone.png -o m.png", "gone.png: cannot be read"),
        ("segment a.png -o m.png", "no saved work"),
        ("segment a.png --strokes a.png -o m.png", "no strokes"),
        (DRAW, "nothing to write"),
        (f"{DRAW} -o a.png", "input file"),
        (f"{DRAW} --cutout ./s.png", "input file"),
        (f"{DRAW} -o m.png --overlay m.png", "same name"),
        (f"{DRAW} -o m.jpg", "must end in .png"),
        (f"{DRAW} -o nowhere/m.png", "folder does not exist"),
        (f"{DRAW} -o m.png --k -1", "k must be"),
        (f"{DRAW} -o m.png --beta nan", "beta must be"),
        (f"{DRAW} -o m.png --page 2", "no page 2"),
        (f"{DRAW} -o m.png --method magic", "invalid choice"),
        (f"{DRAW} -o m.png --cutout c.png --grow -400 --crop", "nothing is left"),
        ("export gone --format voc -o out", "gone: cannot be opened"),
        ("segmnet", "invalid choice"),
    ],
)
def test_bad_input_gets_one_line_and_writes_nothing(line, words, capsys):
    before = files()
    assert run(line) in (1, 2)
    (said,) = capsys.readouterr().err.splitlines()
    assert words in said
    assert files() == before


def test_the_version_is_the_packages(capsys):
    assert run("--version") == 0
    assert capsys.readouterr().out == f"scribblecut {version('scribblecut')}\n"


@pytest.mark.parametrize(
    ("line", "unwanted"), [("--help", "numpy"), (f"{DRAW} -o m.png", "PySide6")]
)
def test_commands_load_only_what_they_need(line, unwanted):
    script = f"import sys; sys.modules['{unwanted}'] = None; from scribblecut.app.cli import main"
    subprocess.run([sys.executable, "-c", f"{script}; sys.exit(main())", *line.split()], check=True)


@pytest.mark.parametrize("line", ["", "a.png", "."])
def test_no_command_opens_the_window(line, monkeypatch):
    monkeypatch.setattr("scribblecut.app.window.launch.launch", lambda path: path)
    assert run(line) == (Path(line) if line else None)


@pytest.mark.parametrize("change", ["merge", "split", "set_mask", "refine"])
def test_saving_over_work_that_has_no_strokes_keeps_a_copy(change):
    labels = np.zeros(STROKES.shape, np.uint8)
    labels[10:30, 10:30], labels[10:30, 60:90], labels[90:120, 10:30] = 1, 1, 2
    if change == "refine":
        run(f"{DRAW} --save")
    document = Document.open("a.png")
    if change == "refine":
        document.refine([(120, 60)])
    else:
        document.set_mask(labels)
    if change == "merge":
        document.merge([1, 2])
    elif change == "split":
        document.split(1)
    document.save()
    before = Path("a.png.scribble.json").read_bytes()
    for again in ("", "", "--gamma 0.2"):  # the same strokes again lose nothing more
        assert run(f"{DRAW} --save {again}") == 0
    assert [copy.read_bytes() for copy in Path().glob("*kept*")] == [before]
