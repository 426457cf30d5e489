import shutil

import pytest

from scribblecut.core import Document


@pytest.fixture
def images(photo, truth):
    """Six images of two objects each, of which the second is a crowd."""
    images = [photo, *(shutil.copy(photo, photo.with_name(f"{n}.png")) for n in range(5))]
    labels = truth.astype(bool).astype(int)
    labels[:, 120:] *= 2
    for image in images:
        document = Document.open(image)
        document.set_mask(labels)
        document.set_objects([2], crowd=True)
        document.save()
    return images


def flags(user, images):
    user.saved()
    return [[item.crowd for item in Document.open(image).work.objects] for image in images]


def test_the_flag_is_shown_and_changes_for_all_selected_objects_in_one_step(user, images):
    user.open(images[0])
    assert user.listed() == ["Object 1", "Object 2 (crowd)"]
    user.key("Ctrl+A")
    user.do("crowd")
    assert flags(user, images[:2]) == [[False, False], [False, True]]
    assert user.listed()[1] == "Object 2"
    user.do("crowd")
    assert flags(user, images[:1]) == [[True, True]]
    user.key("Ctrl+Z")
    user.key("Ctrl+Z")
    assert flags(user, images[:1]) == [[False, True]]


def test_a_whole_folders_flags_are_cleared_and_can_be_taken_back(user, images):
    user.open(images[0].parent)
    user.do("clear_crowds")
    assert flags(user, images) == [[False, False]] * 6
    assert "Crowd flags cleared: 6." in user.notices
    user.key("Ctrl+Z")
    assert flags(user, images) == [[False, True]] * 6


def test_damaged_work_is_named_and_the_rest_of_the_folder_is_cleared(user, images):
    images[3].with_name("2.png.scribble.json").write_text("{")
    user.open(images[0].parent)
    user.do("clear_crowds")
    assert flags(user, images[:3] + images[4:]) == [[False, False]] * 5
    assert "2.png.scribble.json: the saved work is damaged" in user.notices
