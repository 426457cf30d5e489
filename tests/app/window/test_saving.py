import errno
import json
import os
import threading

import numpy as np
import pytest
from PIL import Image
from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDropEvent, QGuiApplication, QImage
from PySide6.QtWidgets import QMessageBox

from scribblecut.core import Document
from scribblecut.core.project import project
from scribblecut.core.project.folder import Folder
from scribblecut.core.project.store import Store
from tests.app.window.driver import LEFT, pause, wait_until


def saved_file(photo):
    return photo.with_name(photo.name + ".scribble.json")


def test_viewing_writes_nothing(user, photo, data_folder):
    user.open(photo)
    for keys in ("S", "G", "C", "F", "]", "Ctrl+S"):
        user.key(keys)
    user.close()
    assert list(photo.parent.iterdir()) == [photo]
    assert not data_folder.exists()


def test_closing_in_mid_solve_saves_the_finished_mask_for_the_next_launch(new_window, photo):
    first = new_window()
    first.open(photo)
    first.press((45, 80))
    first.move((75, 80))
    first.close()
    assert Store(photo).work.pages[0].labels.dense()[95, 60] == 1
    second = new_window()
    recent = second.window.commands.menus["Open Recent"]
    recent.aboutToShow.emit()
    recent.actions()[0].trigger()
    second.settle()
    assert second.work == Store(photo).work


@pytest.mark.parametrize("content", [b"", b"<b>not an image</b>"])
def test_a_bad_file_gets_a_line_and_the_window_keeps_what_it_had(drawn, tmp_path, content):
    work = drawn.work
    (tmp_path / "bad.jpg").write_bytes(content)
    drawn.open(tmp_path / "bad.jpg")
    assert "bad.jpg" in drawn.notices
    assert drawn.work is work


def test_a_pasted_image_is_saved_in_the_data_folder_and_the_window_says_so(
    user, photo, data_folder
):
    QGuiApplication.clipboard().setImage(QImage(str(photo)))
    user.key("Ctrl+V")
    user.settle()
    user.draw((45, 80), (75, 80))
    user.saved()
    assert str(data_folder) in user.notices
    (copy,) = data_folder.rglob("*.png")
    assert np.array_equal(Image.open(copy), Image.open(photo))
    assert Store(copy).work.pages[0].strokes == user.page.strokes
    assert user.window.preferences.recent == [copy]


def test_a_dropped_file_opens_and_is_never_moved(user, photo):
    data = QMimeData()
    data.setUrls([QUrl.fromLocalFile(str(photo))])
    offered = Qt.DropAction.MoveAction | Qt.DropAction.CopyAction
    event = QDropEvent(QPointF(99, 99), offered, data, LEFT, Qt.KeyboardModifier.ShiftModifier)
    user.window.dropEvent(event)
    user.settle()
    assert user.editor.image.name == photo.name
    assert event.dropAction() == Qt.DropAction.CopyAction


def test_work_that_a_full_disk_refused_survives_leaving_the_image(drawn, photo, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    drawn.saved()
    good = saved_file(photo).read_bytes()
    with monkeypatch.context() as disk:
        disk.setattr(os, "fsync", full)
        drawn.draw((160, 80), (180, 80))
        drawn.do("sample")
        drawn.saved()
        assert "Not saved" in drawn.notices
        assert saved_file(photo).read_bytes() == good
        os.utime(photo, (1, 1))
        drawn.open(photo)
        assert len(drawn.page.strokes) == 2
        disk.setattr(QMessageBox, "exec", lambda _: QMessageBox.StandardButton.Cancel)
        assert not drawn.window.close()
    drawn.answer("Try again")
    drawn.window.project.flush()
    assert len(Store(photo).work.pages[0].strokes) == 2


@pytest.mark.parametrize(("choice", "x"), [("Keep mine", 200), ("Load theirs", 170)])
def test_two_windows_on_one_image_ask_whose_work_stays(drawn, new_window, photo, choice, x):
    drawn.saved()
    other = new_window()
    other.open(photo)
    other.draw((170, 80))
    other.saved()
    drawn.draw((200, 20))
    drawn.saved()
    drawn.answer(choice)
    drawn.saved()
    assert drawn.page.strokes[-1].points[0][0] == x
    assert Store(photo).work.pages[0].strokes == drawn.page.strokes


def test_a_changed_image_and_a_damaged_file_are_reported(drawn, photo):
    drawn.saved()
    Image.open(photo).rotate(180).save(photo)
    drawn.open(photo)
    assert "has changed" in drawn.notices
    for keys in ("H", "H", "W"):
        drawn.key(keys)
    drawn.saved()
    assert Document(Store(photo)).changed_pages
    drawn.answer("It still fits")
    drawn.saved()
    assert not Document(Store(photo)).changed_pages
    assert "has changed" not in drawn.notices
    drawn.do("close")
    saved_file(photo).write_text(json.dumps({"format": 7}))
    drawn.open(photo)
    assert saved_file(photo).name in drawn.notices


def test_done_and_empty_never_wipes_an_object(drawn):
    before = drawn.mask
    drawn.key("Shift+W")
    assert "There are objects here" in drawn.notices
    assert np.array_equal(drawn.mask, before)
    assert not drawn.work.done


def test_undo_works_on_in_an_image_that_was_left(drawn, photo):
    before = drawn.mask
    drawn.draw((160, 80), (180, 80))
    drawn.do("sample")
    drawn.saved()
    drawn.open(photo)
    drawn.key("Ctrl+Z")
    assert np.array_equal(drawn.mask, before)


@pytest.mark.parametrize("keys", ["Ctrl+Shift+Backspace", "Del"])
def test_what_a_key_removed_comes_back_in_the_next_launch(drawn, new_window, photo, keys):
    before = drawn.mask
    drawn.key(keys)
    drawn.close()
    later = new_window()
    later.open(photo)
    assert not later.mask.any()
    later.key("Ctrl+Z")
    assert np.array_equal(later.mask, before)


@pytest.mark.parametrize("slow", [(Folder, "store"), (project, "read_image")])
def test_a_stroke_drawn_while_its_image_is_read_again_stays(drawn, photo, monkeypatch, slow):
    read, is_read, go_on = getattr(*slow), threading.Event(), threading.Event()

    def slowly(*arguments, **options):
        found = read(*arguments, **options)
        is_read.set()
        go_on.wait(30)
        return found

    monkeypatch.setattr(*slow, slowly)
    drawn.window.opener.open(photo.parent)
    wait_until(is_read.is_set)
    drawn.draw((160, 80), (180, 80))
    wait_until(lambda: drawn.page.solved)
    pause(0.1)  # in which it is saved, unless it is the saved work that is being read
    go_on.set()
    assert drawn.mask[80, 170]
    drawn.key("Ctrl+Z")
    drawn.saved()
    assert (drawn.mask[80, 170], drawn.notices) == (0, "")
    assert Store(photo).work == drawn.work


def test_no_export_overwrites_its_source(drawn, photo):
    original = photo.read_bytes()
    for command in ("export_mask", "export_cutout", "export_overlay"):
        drawn.export(command, photo)
        drawn.settle()
        assert "input file" in drawn.notices
    assert photo.read_bytes() == original
