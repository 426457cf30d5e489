import pytest
from PySide6.QtCore import Qt, QTimer
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QPushButton

from scribblecut.app.window.dialogs.form import Form
from scribblecut.core import Document
from tests.core.project.test_linking import movie, teach, write

CTRL, SHIFT = Qt.KeyboardModifier.ControlModifier, Qt.KeyboardModifier.ShiftModifier


def open_movie(user, folder, axes):
    teach(document := Document.open(path := write(folder, movie(), axes)))
    document.save()
    user.open(path)


def turn(user, pages):
    for _ in range(abs(pages)):
        user.key("Right" if pages > 0 else "Left")
        user.settle()


def track(user):
    """The id on each page of the cell that stays in view."""
    user.settle()
    pages = user.work.pages
    return [int(pages[n].labels.dense()[16, 16 + 3 * n]) for n in sorted(pages)]


def test_a_track_is_broken_by_split_and_joined_by_merge(user, tmp_path):
    open_movie(user, tmp_path, "T")
    user.do("apply")
    (first,) = set(track(user))
    turn(user, 3)
    user.draw((25, 16), keys=CTRL)
    user.key("Shift+J")
    ids = track(user)
    assert ids == [first] * 3 + [ids[3]] * 5
    assert f"From here on, object {first} is object {ids[3]}." in user.notices
    turn(user, -1)
    user.draw((22, 16), keys=CTRL)
    turn(user, 2)
    user.draw((28, 16), keys=SHIFT)
    user.key("J")
    assert track(user) == [first] * 8
    user.window.sidebar.regions.sliders["min_pixels"].field.setValue(70)
    assert track(user) == [first] * 8


def pressing(text, questions):
    """Return a stand-in for `Form.exec` that notes the question and presses a button."""

    def answer(form):
        questions.append(form)
        next(button for button in form.findChildren(QPushButton) if button.text() == text).click()
        return form.result()

    return answer


@pytest.mark.parametrize("accepted", [True, False])
def test_apply_asks_once_what_the_pages_of_an_unnamed_stack_are(
    user, tmp_path, monkeypatch, accepted
):
    questions = []
    button = "Frames in time" if accepted else "Cancel"
    monkeypatch.setattr(Form, "exec", pressing(button, questions))
    open_movie(user, tmp_path, "")
    for _ in range(2):
        user.do("apply")
        user.settle()
    assert (len(questions), len(track(user))) == ((1, 8) if accepted else (2, 1))
    assert len(set(track(user))) == 1


def test_pages_that_are_separate_pictures_are_not_linked(user, tmp_path, monkeypatch):
    monkeypatch.setattr(Form, "exec", pressing("Separate pictures", []))
    open_movie(user, tmp_path, "")
    user.do("apply")
    assert len(set(track(user))) == 8
    assert "link" not in user.notices


def test_enter_does_not_guess_what_the_pages_are(user, tmp_path):
    def press_enter():
        form = QApplication.activeModalWidget()
        QTest.keyClick(form.focusWidget(), Qt.Key.Key_Return)
        if form.isVisible():
            form.reject()

    open_movie(user, tmp_path, "")
    QTimer.singleShot(0, press_enter)
    user.do("apply")
    assert (len(track(user)), user.work.along) == (1, None)
