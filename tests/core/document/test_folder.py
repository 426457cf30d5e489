import json
import os
import shutil

import pytest

from scribblecut.core import InputError
from scribblecut.core.document.classes import FILE_NAME, Classes
from scribblecut.core.document.folder import Folder
from scribblecut.core.document.page import Page
from scribblecut.core.document.store import Store
from scribblecut.core.document.work import Item, Status, Work
from scribblecut.core.masks.stroke import Stroke

DRAWN = {"pages": {0: Page((60, 80)).plus(Stroke(1, 2, ((4, 4),)))}}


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
    objects = Item(1, classes.add("cat").id), Item(2, classes.add("dog").id)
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
    store.save(Work(**DRAWN, objects=(Item(1, class_id),)))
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
