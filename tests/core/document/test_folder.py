import json
import os
import shutil

from scribblecut.core.document.folder import Folder
from scribblecut.core.document.page import Page
from scribblecut.core.document.work import Status, Work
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
