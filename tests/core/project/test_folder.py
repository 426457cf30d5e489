import json
import os
import shutil

import numpy as np
import pytest
from PIL import Image
from skimage import data

from scribblecut.app.cli import main
from scribblecut.core import Document
from scribblecut.core.document.edits import Drawn
from scribblecut.core.document.page import Page
from scribblecut.core.document.work import ObjectInfo, Status, Work
from scribblecut.core.image.pixel_size import PixelSize
from scribblecut.core.masks.stroke import Stroke
from scribblecut.core.project.classes import Classes
from scribblecut.core.project.export import export_folder
from scribblecut.core.project.folder import Folder
from tests.samples import overruling

DRAWN = {"pages": {0: Page((60, 80)).plus(Drawn(Stroke(1, 2, ((4, 4),))))}}
DRAWN["objects"] = (ObjectInfo(1),)


def test_images_come_in_natural_order(tmp_path):
    names = ["2.png", "10.png", "a.jpg", "a.png", "a2.JPG", "A10.heic", "a10b.tif", "b².webp"]
    for name in [*names, "._a.jpg", "notes.txt", "a.jpg.scribble.json"]:
        (tmp_path / name).touch()
    (tmp_path / "folder.jpg").mkdir()
    assert [image.name for image in Folder(tmp_path).images] == names


def test_work_resumes_where_it_stopped(image):
    for number in range(4):
        shutil.copy(image, image.with_name(f"{number}.png"))
    folder = Folder(image.parent)
    assert folder.resume() == 0
    for moment, (index, done, resumed) in enumerate([(2, False, 2), (3, True, 4), (4, True, 0)], 1):
        store = folder.store(folder.images[index])
        store.save(Work(**DRAWN, done=frozenset([0] * done)))
        os.utime(store.path, (moment, moment))
        assert Folder(image.parent).resume() == resumed
    store.path.write_text(json.dumps(json.loads(store.path.read_bytes()), indent=1))
    statuses = [Status.NEW, Status.NEW, Status.STARTED, Status.DONE, Status.DONE]
    assert list(map(folder.status, folder.images)) == statuses
    assert [folder.next_unfinished(index) for index in range(5)] == [1, 2, 0, 0, 0]


def touch(folder, names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()


def listed(path):
    folder = Folder(path)
    return list(map(folder.name_of, folder.images))


def test_subfolders_count_but_masks_do_not(tmp_path):
    images = ["z.jpg", "z_gt.png", "day2/a.jpg", "day10/a.jpg", "masks of venice/b.png"]
    masks = ["z_mask.png", "z-cut-out.png", "masks/day2/a.png", "SegmentationClass/z.png"]
    touch(tmp_path, [*images, *masks, ".cache/c.png", "z_gt.png.scribble.json"])
    assert listed(tmp_path) == images


PHOTO, GREY_PHOTO = data.chelsea(), data.camera()
ON_WHITE = np.pad(PHOTO[::3, ::3], ((200, 200), (200, 200), (0, 0)), constant_values=255)
MASK = np.pad(np.full((90, 70), 255, np.uint8), 50)


@pytest.mark.parametrize(
    ("photos", "masks"),
    [
        (["cat.jpg", "cat-mask.jpg", "dog.jpg"], ["dog-mask.png"]),
        (["cat.jpg", "cat.png"], []),
        (["cat.jpg"], ["cat.png"]),
        (["bare/1.jpg", "face masks/1.jpg", "labels/1.png"], []),
        (["images/1.jpg", "labels/wine.jpg"], []),
        (["segmentation/images/1.jpg"], ["segmentation/masks/1.jpg"]),
        (["Mask Wearing/train/1.jpg"], ["Mask Wearing/trainannot/1.png"]),
        (["a.jpg"], ["old export/a.png"]),
    ],
)
@pytest.mark.parametrize("pixels", [PHOTO, GREY_PHOTO, ON_WHITE])
def test_photos_that_are_named_like_masks_stay_listed(tmp_path, photos, masks, pixels):
    touch(tmp_path, [*photos, *masks, "old export/objects.csv"])
    for name in [*photos, *masks]:
        Image.fromarray(pixels if name in photos else MASK).save(tmp_path / name)
    assert listed(tmp_path) == photos


def save(path, pixels):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path)


SCAN = np.pad(GREY_PHOTO[::8, ::8], 100)  # mostly plain black


@pytest.mark.parametrize("name", ["unlabelled", "segment_01", "labelled", "to_annotate", "Segovia"])
def test_a_word_that_only_contains_a_mask_word_hides_nothing(tmp_path, name):
    save(tmp_path / "images/1.png", SCAN), save(tmp_path / name / "1.png", MASK)
    assert set(listed(tmp_path)) == {"images/1.png", f"{name}/1.png"}


@pytest.mark.parametrize("name", ["to_label/1.png", "seg_01/1.jpg", "images/1_gt.png"])
def test_grey_scans_on_black_are_never_masks(tmp_path, name):
    save(tmp_path / "images/1.png", SCAN), save(tmp_path / name, SCAN)
    assert set(listed(tmp_path)) == {"images/1.png", name}


@pytest.mark.parametrize(
    "name",
    [
        *("labelsTr/1.png", "gtFine/a/1.png", "GroundTruth/1.jpg", "PedMasks/1_mask.png"),
        *("img/1_cp_masks.png", "img/1-page-2-mask.png", "img/1-cut-out-2.png", "img/._2.png"),
    ],
)
def test_masks_and_exports_under_their_usual_names_are_left_out(tmp_path, name):
    save(tmp_path / "img/1.png", SCAN), save(tmp_path / name, MASK)
    assert listed(tmp_path) == ["img/1.png"]


def test_what_is_left_out_is_named_and_can_be_had_back_for_good(tmp_path, capsys):
    root = tmp_path / "set"
    for name in ("images/1.png", "masks/1.png", "seg/1.png", "images/1-overlay.png"):
        save(root / name, MASK)
    main(["import", str(root), "--include", "seg"])
    said = capsys.readouterr().err
    assert "*-overlay.png (1, taken for exports), masks/ (1, taken for masks)." in said
    assert listed(root) == ["images/1.png", "seg/1.png"]
    assert main(["import", str(root), "--include", "sag"]) != 0
    assert "sag is not left out" in capsys.readouterr().err


def test_links_do_not_lead_in_circles(tmp_path):
    touch(tmp_path, ["set/sub/a.jpg", "elsewhere/b.jpg"])
    links = {
        "set/up": ".",
        "set/again": "set/sub",
        "set/far": "elsewhere",
        "elsewhere/o": "elsewhere",
    }
    for link, target in links.items():
        (tmp_path / link).symlink_to(tmp_path / target)
    assert listed(tmp_path / "set") == ["far/b.jpg", "sub/a.jpg"]


def test_a_huge_tree_opens_without_its_subfolders(tmp_path, monkeypatch):
    monkeypatch.setattr("scribblecut.core.io.listing.MOST_SUBFOLDERS", 3)
    touch(tmp_path, ["a.jpg", *(f"deep/{n}/b.jpg" for n in range(3))])
    assert listed(tmp_path) == ["a.jpg"]
    assert "subfolders are left out" in Folder(tmp_path).notice


@pytest.mark.parametrize("out", [".", "out"])
def test_exports_inside_the_folder_are_no_images_and_namesakes_stay_apart(tmp_path, label, out):
    for day in (1, 2):
        label(tmp_path / f"day{day}/a.png", np.eye(9) * day)
    for _ in range(2):
        export_folder(Folder(tmp_path), "yolo", tmp_path / out)
    assert listed(tmp_path) == ["day1/a.png", "day2/a.png"]
    assert listed(tmp_path / out / "images") == ["train/day1_a.png", "train/day2_a.png"]


def test_an_image_opened_alone_has_the_classes_of_its_folder_above(tmp_path, label):
    label(tmp_path / "day1/a.png", np.eye(9))
    label(tmp_path / "day2/a.png", np.eye(9))
    Classes(tmp_path / "day2").set_calibration(overruling(PixelSize(2, 2, "mm")))
    folder = Folder(tmp_path)
    folder.classes.change(1, "leaf")
    folder.classes.set_calibration(overruling(PixelSize(5, 5, "mm")))
    (row,) = Document.open(tmp_path / "day1/a.png").measure()
    assert (row["class"], row["area"]) == ("leaf", 9 * 25)
    typed = Document(folder.store(tmp_path / "day2/a.png")).calibration
    assert typed == overruling(PixelSize(2, 2, "mm"))
    (tmp_path / "other").mkdir()
    assert not Classes(tmp_path / "other").key
