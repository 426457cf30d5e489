import os
import shutil
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest

from scribblecut.core import Document, InputError
from scribblecut.core.document.edits import Drawn
from scribblecut.core.document.page import Page
from scribblecut.core.document.work import ObjectInfo, Work
from scribblecut.core.io.datasets.annotations import ImportedClass
from scribblecut.core.masks.stroke import Stroke
from scribblecut.core.project.class_list import FILE_NAME
from scribblecut.core.project.classes import Classes
from scribblecut.core.project.folder import Folder
from scribblecut.core.project.store import Store

DRAWN = {"pages": {0: Page((60, 80)).plus(Drawn(Stroke(1, 2, ((4, 4),))))}}


def names(classes):
    return [entry.name for entry in classes.all]


def saved_class(image):
    folder = Folder(image.parent)
    return folder.classes[folder.store(image).work.objects[0].class_id].name


def test_classes_keep_their_ids_across_windows_and_renames(tmp_path):
    first, second = Classes(tmp_path), Classes(tmp_path)
    assert not list(tmp_path.iterdir())
    assert [first.add("cat").id, second.add("dog", (1, 2, 3)).id, second.add(" cat ").id] == [
        2,
        3,
        2,
    ]
    first.change(2, "ant")
    with pytest.raises(InputError, match="already"):
        first.change(1, "dog")
    found = Classes(tmp_path).all
    assert [(entry.id, entry.name) for entry in found] == [(1, "object"), (2, "ant"), (3, "dog")]
    assert found[2].colour == (1, 2, 3)


def test_an_image_moved_to_another_folder_keeps_its_classes_by_name(image, tmp_path):
    classes = Classes(image.parent)
    objects = ObjectInfo(1, classes.add("cat").id), ObjectInfo(2, classes.add("dog").id)
    Store(image, classes).save(Work(**DRAWN, objects=objects))
    classes.change(2, "kitten")
    assert Store(image, classes).work.objects == objects
    other = tmp_path / "other"
    shutil.copytree(image.parent, other, ignore=shutil.ignore_patterns(FILE_NAME))
    Classes(other).add("dog")
    folder = Folder(other)
    found = folder.store(other / image.name).work.objects
    assert [folder.classes[item.class_id].name for item in found] == ["cat", "dog"]
    assert found[1].class_id == 2


@pytest.mark.parametrize("way", ["add", "rename"])
def test_work_from_a_copy_of_the_folder_keeps_its_own_class(image, tmp_path, way):
    Classes(image.parent).add("cat")
    copy = shutil.copytree(image.parent, tmp_path / "copy")
    for folder, name in ((copy, "horse"), (image.parent, "dog")):
        classes = Classes(folder)
        if way == "rename":
            classes.change(2, name)
        class_id = classes.add(name).id
    store = Store(copy / image.name, Classes(copy))
    store.save(Work(**DRAWN, objects=(ObjectInfo(1, class_id),)))
    shutil.move(store.path, image.parent)
    folder = Folder(image.parent)
    assert folder.classes[folder.store(image).work.objects[0].class_id].name == "horse"


def test_a_damaged_class_list_is_reported_and_kept(tmp_path):
    (tmp_path / FILE_NAME).write_text("{")
    classes = Folder(tmp_path).classes
    assert FILE_NAME in classes.problem
    with pytest.raises(InputError, match="cannot be read"):
        classes.add("cat")
    assert (tmp_path / FILE_NAME).read_text() == "{"


def test_the_list_of_release_1_2_opens_whole(tmp_path):
    shutil.copy(Path(__file__).with_name("version-2.classes.json"), tmp_path / FILE_NAME)
    Classes(tmp_path).add("bud")
    classes = Classes(tmp_path)
    assert names(classes) == ["leaf", "stem", "root", "bud"]
    assert (classes[1].former_names, classes[2].colour) == (("object",), (1, 2, 3))
    assert (classes.key, classes.calibration.overruling.pixel_size.width) == (
        "9c424301096f510f",
        0.5,
    )


def test_merges_follow_each_other_and_rewrite_no_work(image):
    classes = Classes(image.parent)
    classes.add_all(map(ImportedClass, ["kitten", "cat", "kitten", "animal"]))
    store = Store(image, classes)
    store.save(Work(**DRAWN, objects=(ObjectInfo(1, 2),)))
    before = store.path.read_bytes()
    classes.remove(2, into=3)
    assert saved_class(image) == "cat"
    classes.remove(3, into=4)
    classes.change(4, "pet")
    assert (saved_class(image), store.path.read_bytes()) == ("pet", before)
    assert names(Classes(image.parent)) == ["object", "pet"]
    assert classes.add("kitten").id == 5
    store.save(Work(**DRAWN, objects=(ObjectInfo(1, 2, locked=True),)))  # it was open all along
    classes.change(4, "beast")
    assert saved_class(image) == "beast"


def test_work_saved_between_two_merges_follows_both(image):
    classes = Classes(image.parent)
    classes.add_all(map(ImportedClass, ["kitten", "cat", "animal"]))
    classes.remove(2, into=3)
    Store(image, classes).save(Work(**DRAWN, objects=(ObjectInfo(1, 2),)))
    before = classes.contents
    classes.remove(3, into=4)
    assert saved_class(image) == "animal"
    classes.restore(3, before)
    assert saved_class(image) == "cat"


def test_a_deleted_class_returns_only_with_objects_that_were_drawn(image):
    classes = Classes(image.parent)
    classes.add_all(map(ImportedClass, ["cat", "dog"]))
    Store(image, classes).save(Work(**DRAWN, objects=(ObjectInfo(1, 2), ObjectInfo(2, 3))))
    classes.remove(2)
    classes.remove(3)
    with pytest.raises(InputError, match="at least one"):
        classes.remove(1)
    folder = Folder(image.parent)
    assert folder.class_counts() == {2: 1}
    assert names(folder.classes) == ["object", "cat"]


def test_a_subfolder_that_was_labelled_alone_follows_both_lists(tmp_path, label):
    label(image := tmp_path / "day1/a.png", np.eye(9))
    Classes(image.parent).change(1, "kitten")

    def seen_from_above():
        folder = Folder(tmp_path)
        return folder.classes[folder.store(image).work.objects[0].class_id].name

    assert seen_from_above() == "kitten"
    above = Classes(tmp_path)
    above.remove(above.add("kitten").id, into=above.add("cat").id)
    assert seen_from_above() == "cat"


@pytest.mark.parametrize("links", [True, False])
@pytest.mark.parametrize("change", ["rename", "merge"])
@pytest.mark.parametrize("place", ["sent", "other/sent"])
def test_a_copied_subfolder_keeps_renamed_and_merged_classes(
    image, tmp_path, monkeypatch, links, change, place
):
    if not links:
        monkeypatch.setattr(os, "link", Mock(side_effect=PermissionError))
    image = shutil.copytree(image.parent, tmp_path / "set/day1") / image.name
    folder = Folder(tmp_path / "set")
    cat = folder.classes.add("cat").id
    document = Document(folder.store(image))
    document.set_mask(np.eye(60, 80, dtype=int))
    document.set_objects([1], class_id=cat)
    document.save()
    if change == "rename":
        folder.classes.change(cat, "dog")
    else:
        folder.classes.remove(cat, into=folder.classes.add("dog").id)
    copy = shutil.copytree(image.parent, tmp_path / place) / image.name
    shutil.rmtree(tmp_path / "set")
    there = Folder(tmp_path / Path(place).parts[0]).classes
    there.add("bird")
    assert Document.open(copy).measure()[0]["class"] == "dog"
    there.change(there.add("dog").id, "wolf")
    assert Document.open(copy).measure()[0]["class"] == "wolf"
