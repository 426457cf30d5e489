import numpy as np
import pytest
from PIL import Image
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from scribblecut.core import Document
from tests import scenes


@pytest.fixture
def folder(tmp_path, truth):
    """a: a cat, done. b: nothing. c: a cat and a dog. d: a dog."""
    folder = tmp_path / "pets"
    folder.mkdir()
    for seed, (name, classes) in enumerate(
        {"a": ["cat"], "b": [], "c": ["cat", "dog"], "d": ["dog"]}.items()
    ):
        Image.fromarray(scenes.render(truth, seed=seed)).save(folder / f"{name}.png")
        document = Document.open(folder / f"{name}.png")
        document.set_mask(truth * (truth <= len(classes)))
        for label, each in enumerate(classes, 1):
            document.set_objects([label], class_id=document.store.classes.add(each).id)
        document.set_done(0, name == "a")
        document.save()
    return folder


def choose(user, box, text):
    box.setCurrentText(text)
    box.activated.emit(box.currentIndex())
    user.settle()
    return "".join(name[0] for name in user.window.folder_panel.list.model().stringList())


def test_the_list_filters_by_status_and_class_and_the_keys_keep_to_it(user, folder):
    user.open(folder)
    boxes = user.window.folder_panel.filter
    assert choose(user, boxes.status_box, "Not started") == "b"
    assert user.editor.image.name == "b.png"
    assert choose(user, boxes.status_box, "Not done") == "bcd"
    assert choose(user, boxes.class_box, "cat") == "c"
    assert choose(user, boxes.status_box, "All images") == "ac"
    user.key("A")
    user.settle()
    assert user.editor.image.name == "a.png"
    user.key("D")
    user.settle()
    user.key("W")
    assert "that the filter lists is done" in user.notices
    user.key("Alt+3")  # the cat becomes a dog, which the list knows before the disk does
    assert choose(user, boxes.class_box, "cat") == "a"
    assert choose(user, boxes.status_box, "Doubtful") == ""
    assert not user.window.commands["next"].isEnabled()


def test_thumbnails_show_the_masks_and_their_count_and_follow_the_work(user, folder):
    def shown(name):
        user.window.folder_panel.list.grab()
        user.settle()
        picture, count = user.window.folder_panel.list.masks.get(folder / f"{name}.png")
        discs = [picture.pixelColor(x * 128 // 240, 42).alpha() for x in (60, 170) if count]
        return count, np.flatnonzero(discs).tolist()

    user.open(folder)
    assert [shown(name) for name in "abc"] == [(1, [0]), (0, []), (2, [0, 1])]
    assert user.editor.image.name == "d.png"
    user.key("N")
    user.draw((160, 80), (180, 80))
    assert shown("d") == (2, [0, 1])


def test_the_welcome_page_lists_recent_work_after_a_restart(user, new_window, folder, photo):
    assert user.window.welcome.recent.isHidden()
    user.open(folder)
    user.open(photo)
    user.close()
    again = new_window()
    recent = again.window.welcome.recent
    assert [recent.topLevelItem(n).text(0) for n in (0, 1)] == ["discs.png", "pets"]
    row = recent.visualItemRect(recent.topLevelItem(1))
    QTest.mouseClick(recent.viewport(), Qt.MouseButton.LeftButton, pos=row.center())
    again.settle()
    assert again.window.folder_panel.folder.path == folder


def test_the_arrow_keys_go_through_a_folder_of_single_images(user, folder):
    user.open(folder)
    names = ""
    for key in ("Left", "Up", "Right", "Down"):
        user.key(key)
        user.settle()
        names += user.editor.image.name[0]
    assert names == "cbcd"
