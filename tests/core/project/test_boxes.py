"""Imported boxes, and the masks that are suggested for them. A stand-in plays the assist model."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from pycocotools.coco import COCO

from scribblecut.app.cli import main
from scribblecut.core import Document, InputError
from scribblecut.core.arrays import Box
from scribblecut.core.document.work import Status
from scribblecut.core.errors import Ambiguous
from scribblecut.core.predictors import hub, models
from scribblecut.core.predictors.contract import Prediction, Predictor
from scribblecut.core.project.export import export_folder
from scribblecut.core.project.folder import Folder
from scribblecut.core.project.project import Project
from scribblecut.core.project.runs import Apply, FillBoxes, Propagate
from scribblecut.core.solve import segmenter
from tests.core.project.driver import User
from tests.core.project.test_importing import SIZE, box, coco, compressed, photo, run, write

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning:pycocotools")
# The second box lies inside the first. The last is a crowd's.
BOXES = {1: Box(4, 6, 30, 36), 2: Box(10, 12, 20, 24), 3: Box(20, 40, 40, 60)}
SHOWN = np.where(box(*BOXES[2]), 2, box(*BOXES[1]) + 3 * box(*BOXES[3]))


@pytest.fixture
def encoded(monkeypatch):
    """The pictures that were given to a model which takes all of each box for its object."""
    pictures = []

    class StandIn(Predictor):
        def __init__(self, picture, *_):
            pictures.append(picture.path.name)

        def predict(self, prompt, cancelled=None):
            regions = prompt.graph.regions
            return Prediction(np.full(prompt.graph.count, 8.0), np.full(regions.shape, 8.0, "f"))

    family = replace(models.DEFAULT_FAMILY, load_code=lambda: StandIn)
    monkeypatch.setattr(models, "FAMILIES", [family])
    for module in (hub, segmenter):
        monkeypatch.setattr(module, "model_folder", Path)
    return pictures


def coco_boxes(name="a.jpg", mask=None):
    file = coco([[], None, [], *([] if mask is None else [compressed(mask)])], name)
    for entry, (top, left, bottom, right) in zip(file["annotations"], BOXES.values(), strict=False):
        entry["bbox"] = [left + 0.2, top - 0.2, right - left, bottom - top]
    return file


def voc_boxes(size=SIZE):
    objects = "".join(
        f"<object><name>{name}</name><part><bndbox><xmin>1</xmin></bndbox></part><bndbox>"
        f"<xmin>{left + 1}</xmin><ymin>{top + 1}.0</ymin><xmax>{right}</xmax><ymax>{bottom}</ymax>"
        "</bndbox></object>"
        for name, (top, left, bottom, right) in zip(
            ["cat", "dog", "cat"], BOXES.values(), strict=True
        )
    )
    size = f"<size><width>{size[1]}</width><height>{size[0]}</height></size>"
    return f"<annotation verified='yes'><filename>old.jpg</filename>{size}{objects}</annotation>"


def yolo_boxes():
    return "".join(
        f"{n % 2} {(x + r) / 120:.6f} {(y + b) / 80:.6f} {(r - x) / 60:.6f} {(b - y) / 40:.6f}\n"
        for n, (y, x, b, r) in enumerate(BOXES.values())
    )


def dataset(path, names="a", mask=None):
    for name in names:
        photo(path / f"{name}.jpg")
        write(path / f"instances_val20{ord(name)}.json", coco_boxes(f"{name}.jpg", mask))
    return path / "a.jpg"


def assisted(path):
    return main(["import", str(path), "--assist"])


def carried_out(run):
    project = Project(run.folder, undoable=False)
    project.solver.start(None)
    project.wait(project.run(run))
    return run


@pytest.mark.parametrize(
    "files",
    [
        {"set.json": coco_boxes()},
        {"labels/a.txt": yolo_boxes(), "data.yaml": "names: [cat, dog]"},
        {"Annotations/a.xml": voc_boxes()},
        {"xmls/a.xml": voc_boxes((0, 0)), "set.json": coco_boxes()},
    ],
)
def test_boxes_become_suggestions_with_their_classes_and_order(tmp_path, encoded, files):
    image = photo(tmp_path / "images/a.jpg")
    for name, text in files.items():
        write(tmp_path / name, text)
    assert assisted(tmp_path) == 0
    document = Document.open(image)
    work, page = document.work, document.page(0)
    assert (page.boxes, page.own, work.status, encoded) == (BOXES, set(), Status.APPLIED, ["a.jpg"])
    assert all(work.is_suggestion(label, 0) for label in BOXES)
    assert [document.store.classes[i.class_id].name for i in work.objects] == ["cat", "dog", "cat"]
    assert np.array_equal(document.mask(), SHOWN)


def test_overlapping_masks_leave_whole_with_their_crowd_flags_and_split(tmp_path, encoded):
    dataset(tmp_path / "in", mask=(mask := box(0, 50, 9, 60)))
    photo(tmp_path / "in/b.jpg"), write(tmp_path / "in/train.json", coco_boxes("b.jpg"))
    assisted(tmp_path / "in")
    assert Document.open(tmp_path / "in/a.jpg").page(0).own == {4}
    export_folder(Folder(tmp_path / "in"), "coco", tmp_path / "out")
    written = COCO(tmp_path / "out/annotations/instances_val2017.json")
    entries = list(written.anns.values())
    assert [entry["iscrowd"] for entry in entries] == [0, 0, 1, 0]
    wanted = [*(box(*each) for each in BOXES.values()), mask]
    assert np.array_equal(list(map(written.annToMask, entries)), wanted)


def test_without_assist_boxes_are_counted_and_can_be_had_later(tmp_path, encoded, capsys):
    image = dataset(tmp_path / "in", mask=box(0, 50, 9, 60))
    dataset(tmp_path / "in", "b")
    for _ in range(2):
        main(["import", str(tmp_path / "in")])
        said = capsys.readouterr().out
        assert ("need a mask: 6." in said, "Give --assist" in said) == (True, True)
    report = export_folder(Folder(image.parent), "masks", tmp_path / "out")
    assert (report.exported, "left out: 3." in report.warnings[0], encoded) == (1, True, [])
    assisted(image.parent)
    assert [len(Document.open(i).page(0).objects) for i in Folder(image.parent).images] == [4, 3]


def test_without_the_model_the_boxes_wait_and_are_no_negative_example(tmp_path, capsys):
    dataset(tmp_path / "in")
    (tmp_path / "model").mkdir()
    assert main(["import", str(tmp_path / "in"), "--assist", str(tmp_path / "model")]) == 1
    said = capsys.readouterr()
    assert ("need a mask: 3." in said.out, "import with --assist again" in said.err) == (True, True)
    (line,) = export_folder(Folder(tmp_path / "in"), "yolo", tmp_path / "out").skipped
    assert "no masks yet" in line


def test_a_stopped_run_goes_on_where_it_was(tmp_path, encoded):
    dataset(tmp_path, "abc")
    run(tmp_path, boxes=True)

    class Stopped(FillBoxes):
        def changes(self, progress, cancelled, have_solved):
            return super().changes(progress, lambda: bool(encoded), have_solved)

    carried_out(Stopped(folder := Folder(tmp_path), model=models.DEFAULT_MODEL))
    assert list(map(folder.status, folder.images)) == [Status.APPLIED, Status.BOXED, Status.BOXED]
    assisted(tmp_path)
    assert encoded == ["a.jpg", "b.jpg", "c.jpg"]
    assert set(map(folder.status, folder.images)) == {Status.APPLIED}


@pytest.mark.parametrize("filled_first", [True, False])
@pytest.mark.parametrize("deleted", [[1], [1, 2]])
def test_the_users_edits_and_deletions_stand(tmp_path, encoded, filled_first, deleted):
    image = dataset(tmp_path)
    assisted(tmp_path) if filled_first else run(tmp_path, boxes=True)
    document = Document.open(image)
    document.delete(deleted)
    document.draw([(50, 5)], label=3, tool="exact")
    document.save()
    mine = document.page(0).masks
    assisted(tmp_path)
    page = Document.open(image).page(0)
    assert (page.masks, set(page.objects)) == (mine, set(BOXES).difference(deleted))


def test_an_image_whose_suggestions_were_all_deleted_stays_empty(tmp_path, encoded):
    image = dataset(tmp_path)
    assisted(tmp_path)
    (document := Document.open(image)).delete(BOXES)
    document.save()
    assisted(tmp_path)
    assert not Document.open(image).mask().any()


def test_what_the_user_drew_meanwhile_is_not_suggested_again(tmp_path, encoded):
    image = dataset(tmp_path)
    run(tmp_path, boxes=True)
    document = Document.open(image)
    document.draw([(41, 21), (59, 21), (59, 39), (41, 39)], label=4, tool="lasso")
    document.save()
    assisted(tmp_path)
    work = Document.open(image).work
    assert (set(work.pages[0].objects), work.bare_boxes) == ({1, 2, 4}, 0)


@pytest.mark.parametrize("kind", [Apply, Propagate])
def test_other_runs_leave_the_suggestions_alone(tmp_path, encoded, kind):
    image = dataset(tmp_path)
    assisted(tmp_path)
    photo(tmp_path / "c.jpg")
    teacher = Document.open(photo(tmp_path / "b.jpg"))
    teacher.configure(0, {"everywhere": True})
    teacher.draw([(10, 10), (20, 10)])
    teacher.save()
    assert "Filled in 1 image" in carried_out(kind(Folder(tmp_path))).summary
    assert np.array_equal(Document.open(image).mask(), SHOWN)


def test_everywhere_keeps_the_masks_and_clearing_brings_no_box_back(tmp_path, encoded):
    image = dataset(tmp_path)
    assisted(tmp_path)
    document = Document.open(image)
    document.configure(0, {"everywhere": True})
    assert set(document.finished(0).objects) == set(BOXES)
    document.undo()
    document.clear(0)
    assert not document.work.pages


def test_the_run_is_undone_and_redone_as_one_step(tmp_path, encoded):
    dataset(tmp_path, "ab")
    run(tmp_path, boxes=True)
    user = User(tmp_path)
    user.project.run(FillBoxes(user.folder, model=models.DEFAULT_MODEL))
    for step, status in (("undo", Status.BOXED), ("redo", Status.APPLIED)):
        user.runner.wait()
        getattr(user.project.steps, step)(user.document.history)
        user.project.flush()
        assert set(map(user.folder.status, user.folder.images)) == {status}
    assert (user.errors, np.array_equal(user.document.mask(), SHOWN)) == ([], True)
    user.runner.close()


def test_a_box_leaves_as_it_came_until_its_mask_is_edited(tmp_path, encoded):
    Image.new("RGBA", SIZE[::-1], (9, 9, 9, 255)).save(image := photo(tmp_path / "in/a.png"))
    with Image.open(image) as file:
        file.paste((0, 0, 0, 0), (0, 0, 60, 8))  # no mask reaches the top of the first box
        file.save(image)
    write(tmp_path / "in/labels/a.txt", yolo_boxes())
    assisted(image.parent)
    document = Document.open(image)
    document.draw([(50, 14)], label=3, tool="exact")
    document.save()
    export_folder(Folder(image.parent), "yolo-boxes", tmp_path / "out")
    lines = (tmp_path / "out/labels/train/a.txt").read_text().splitlines()
    assert document.page(0).objects[1].box != BOXES[1]
    assert [a == b for a, b in zip(lines, yolo_boxes().splitlines(), strict=True)] == [1, 1, 0]


def test_masks_of_one_format_beat_the_boxes_of_another_only_on_their_images(tmp_path):
    for name in "ab":
        photo(tmp_path / f"{name}.jpg"), write(tmp_path / f"{name}.xml", voc_boxes())
    write(tmp_path / "set.json", coco([compressed(box(0, 0, 9, 9))]))
    report = run(tmp_path, boxes=True)
    pages = [Document.open(tmp_path / f"{name}.jpg").page(0) for name in "ab"]
    assert ([(len(p.masks), len(p.boxes)) for p in pages], report.skipped) == ([(1, 0), (0, 3)], [])


def test_formats_whose_boxes_differ_raise_a_question(tmp_path):
    dataset(tmp_path)
    write(tmp_path / "labels/a.txt", "0 .1 .1 .1 .1")
    with pytest.raises(Ambiguous, match="COCO annotations and YOLO labels"):
        run(tmp_path)


def test_boxes_follow_a_turned_photo(tmp_path):
    (exif := Image.Exif())[0x0112] = 6
    image = photo(tmp_path / "a.jpg", exif=exif)
    write(tmp_path / "a.xml", voc_boxes())
    run(tmp_path, boxes=True)
    found = Document.open(image).page(0).boxes[1]
    assert np.array_equal(box(*found, shape=SIZE[::-1]), np.rot90(box(*BOXES[1]), -1))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_voc_files_are_read_as_windows_saves_them(tmp_path, encoding):
    image = photo(tmp_path / "a.jpg")
    (tmp_path / "a.xml").write_text(voc_boxes().replace("dog", "\r\n é "), encoding)
    assert run(tmp_path, boxes=True).by_class == {"cat": 2, "é": 1}
    assert Document.open(image).page(0).boxes == BOXES


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("a.xml", voc_boxes()[:-5], "not a Pascal VOC file"),
        ("a.xml", "<annotation><object><bndbox/></object></annotation>", "has no box"),
        ("a.xml", voc_boxes().replace(">36<", ">nan<"), "not a number"),
        ("a.xml", voc_boxes((80, 120)), "labelled at 120 × 80"),
        ("labels/a.txt", "0 .5 .5 0 .2", "with no pixel"),
        ("a.json", json.dumps(coco([[]])), "with no mask and no box"),
    ],
)
def test_a_bad_box_is_named_and_leaves_nothing(tmp_path, name, text, words):
    photo(tmp_path / "a.jpg"), write(tmp_path / name, text)
    try:
        (said,) = run(tmp_path, boxes=True).skipped
    except InputError as error:
        said = str(error)
    assert (words in said, list(tmp_path.glob("*.scribble.json"))) == (True, [])
