"""Importing a dataset, and editing its classes."""

import base64
import json
from unittest.mock import patch

import numpy as np
import pytest
from PIL import Image
from PySide6.QtWidgets import QCheckBox, QComboBox, QLabel, QPlainTextEdit, QPushButton

from scribblecut.app.window.dialogs import dataset_import, paths
from scribblecut.core import Document
from scribblecut.core.project.classes import Classes
from tests.app.window.driver import wait_until
from tests.app.window.test_jobs import in_dialog


@pytest.fixture
def dataset(tmp_path):
    root = tmp_path / "set"
    for index, side in enumerate(("train", "val")):
        for kind in ("images", "labels"):
            (root / kind / side).mkdir(parents=True)
        Image.new("RGB", (80, 60), (index, 0, 0)).save(root / f"images/{side}/a.png")
        (root / f"labels/{side}/a.txt").write_text(f"{index} 0.1 0.1 0.5 0.1 0.5 0.5 0.1 0.5")
    (root / "data.yaml").write_text("names: [cat, dog, bird]")
    return root


@pytest.fixture
def imported(user, dataset):
    user.open(dataset)
    assert "YOLO labels for 2 images" in user.notices
    user.answer("Import")
    user.settle()
    return user


def class_on_screen(user):
    user.settle()
    return user.editor.image.document.store.classes[user.work.objects[0].class_id].name


def press(dialog, text):
    next(button for button in dialog.findChildren(QPushButton) if button.text() == text).click()
    wait_until(lambda: not dialog.problem.text().startswith("Looking"))


def names(folder):
    return [entry.name for entry in Classes(folder).all]


def test_an_offer_imports_and_is_not_made_again(imported, dataset):
    assert "Imported 2 objects on 2 images." in imported.notices
    assert (class_on_screen(imported), imported.mask.sum()) == ("cat", 33 * 25)
    masks = imported.window.folder_panel.list.masks
    assert [masks.get(path).objects for path in sorted(dataset.rglob("*.png"))] == [1, 1]
    imported.key("W")
    assert class_on_screen(imported) == "dog"
    assert imported.window.folder_panel.count.text() == "1 of 2 done"
    imported.open(dataset)
    assert "YOLO" not in imported.notices


def test_pictures_that_are_left_out_are_named_and_come_back_for_good(user, dataset):
    (dataset / "seg").mkdir()
    Image.new("L", (80, 60)).save(dataset / "seg/a.png")
    user.open(dataset)
    assert "seg/ (1, taken for masks)" in user.notices
    user.answer("Include seg/")
    user.settle()
    assert user.window.folder_panel.count.text() == "0 of 3 done"
    user.open(dataset)
    assert "left out" not in user.notices


def test_the_command_replaces_the_work_on_screen_only_when_asked(imported):
    original = imported.mask
    imported.do("delete_object")
    imported.do("exact")
    imported.draw((70, 50))
    mine = imported.mask
    for replace, wanted in ((False, mine), (True, original)):
        in_dialog(lambda dialog, on=replace: dialog.findChild(QCheckBox).setChecked(on))
        imported.do("import_dataset")
        imported.settle()
        assert np.array_equal(imported.mask, wanted)
    imported.do("undo")
    assert np.array_equal(imported.mask > 0, mine > 0)


def test_a_class_in_use_is_deleted_only_after_a_question(imported, dataset):
    asked = []

    def choose_dog(question):
        asked.append(question.findChild(QLabel).text())
        question.findChild(QComboBox).setCurrentText("dog")

    def edit(dialog):
        dialog.list.setCurrentRow(2)
        press(dialog, "Delete")
        dialog.list.setCurrentRow(0)
        press(dialog, "Move Down")
        asked.append(names(dataset))
        ask = dialog._ask_replacement
        with patch.object(dialog, "_ask_replacement", lambda *a: (in_dialog(choose_dog), ask(*a))):
            press(dialog, "Delete")

    in_dialog(edit)
    imported.do("classes")
    assert asked[0] == ["dog", "cat"]
    assert "One object has the class “cat”" in asked[1]
    assert (names(dataset), class_on_screen(imported)) == (["dog"], "dog")


def test_merging_two_classes_is_undone_and_redone_for_the_whole_folder(imported, dataset):
    def merge_into_dog(dialog):
        in_dialog(lambda question: question.findChild(QComboBox).setCurrentText("dog"))
        press(dialog, "Merge…")

    def measured():
        imported.saved()
        return [Document.open(p).measure()[0]["class"] for p in sorted(dataset.rglob("*.png"))]

    in_dialog(merge_into_dog)
    imported.do("classes")
    assert (names(dataset), measured()) == (["dog", "bird"], ["dog", "dog"])
    imported.key("Ctrl+Z")
    assert "Undone: the merging of “cat”." in imported.notices
    assert (names(dataset), measured()) == (["cat", "dog", "bird"], ["cat", "dog"])
    assert imported.listed() == ["1  cat"]
    imported.key("Ctrl+Y")
    assert (imported.listed(), measured()) == (["1  dog"], ["dog", "dog"])


def test_the_classes_dialog_counts_objects_and_images(imported):
    found = []

    def look(dialog):
        wait_until(lambda: dialog.rows.usage)
        found.extend(dialog.rows.usage)

    imported.do("new_object")
    imported.do("exact")
    imported.draw((70, 50))
    in_dialog(look)
    imported.do("classes")
    assert [sorted(counter.values()) for counter in found] == [[1, 2], [1, 1]]


def test_classes_from_a_text_file_take_the_place_of_the_unused_default(user, photo, tmp_path):
    (listed := tmp_path / "names.txt").write_bytes(
        "\ufeff_background_\r\né\r\n\r\n b \r\né".encode()
    )
    user.open(photo.parent)
    in_dialog(lambda dialog: press(dialog, "Load…"))
    with patch.object(paths, "ask_file", return_value=listed):
        user.do("classes")
    user.draw((45, 80), (75, 80))
    assert (names(photo.parent), class_on_screen(user)) == (["é", "b"], "é")


@pytest.mark.parametrize(("used", "wanted"), [(False, ["cat"]), (True, ["object", "cat"])])
def test_a_typed_class_takes_the_place_of_the_default_unless_that_is_used(
    user, photo, used, wanted
):
    def add(dialog):
        dialog.name.setText("cat")
        press(dialog, "Add")

    user.open(photo.parent)
    if used:
        user.draw((45, 80), (75, 80))
        user.saved()
    in_dialog(add)
    user.do("classes")
    assert names(photo.parent) == wanted


def test_a_folder_with_only_labelme_files_offers_their_images(user, photo, tmp_path):
    (folder := tmp_path / "labelme").mkdir()
    shapes = [{"label": "cat", "points": [[0, 0], [9, 9]], "shape_type": "rectangle"}]
    data = base64.b64encode(photo.read_bytes()).decode()
    (folder / "a.json").write_text(json.dumps({"shapes": shapes, "imageData": data}))
    user.open(folder)
    user.answer("Import")
    assert (class_on_screen(user), user.mask.sum()) == ("cat", 100)
    assert "no images" not in user.notices


def test_an_import_can_be_cancelled(user, dataset):
    user.open(dataset)
    user.answer("Import")
    user.answer("Cancel")
    user.settle()
    assert "was stopped" in user.notices
    assert not list(dataset.rglob("*.scribble.json"))


def test_the_window_asks_which_reading_is_meant_and_counts_the_classes(user, dataset):
    def take_last(dialog, question):
        in_dialog(lambda form: form.findChild(QComboBox).setCurrentText("go by other.yaml"))
        return ask_reading(dialog, question)

    (dataset / "other.yaml").write_text("names: [ant, bee]")
    ask_reading = dataset_import.ask_reading
    user.open(dataset)
    with patch.object(dataset_import, "ask_reading", take_last):
        user.answer("Import")
        wait_until(lambda: "Imported" in user.notices)
    assert ("ant: 1, bee: 1" in user.notices, class_on_screen(user)) == (True, "ant")


def test_the_report_lists_what_was_skipped_and_every_class(user, dataset):
    (dataset / "labels/train/gone.txt").write_text("")
    user.open(dataset)
    user.answer("Import")
    user.settle()
    texts = []
    in_dialog(lambda form: texts.extend(t.toPlainText() for t in form.findChildren(QPlainTextEdit)))
    user.answer("List skipped")
    assert ("gone.txt" in texts[0], texts[1]) == (True, "cat: 1\ndog: 1")
