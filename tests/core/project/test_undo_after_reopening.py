import numpy as np
import pytest
from PIL import Image

from scribblecut.app.cli import main
from scribblecut.core import Document

LABELS = np.zeros((60, 80), np.uint8)
LABELS[5:15, 5:15], LABELS[5:15, 30:45], LABELS[30:40, 5:15], LABELS[30:40, 30:40] = 1, 1, 2, 3
REMOVALS = {
    "delete": lambda document: document.delete([2]),
    "merge": lambda document: document.merge([1, 2]),
    "split": lambda document: document.split(1),
    "set_mask": lambda document: document.set_mask(LABELS[::-1]),
}


def undone(image):
    document = Document.open(image)
    document.undo()
    return document.mask()


@pytest.fixture
def document(image):
    document = Document.open(image)
    document.set_mask(LABELS)
    return document


@pytest.mark.parametrize("removal", REMOVALS)
def test_undo_after_a_replacing_import_gives_the_work_that_it_replaced(document, image, removal):
    REMOVALS[removal](document)
    document.save()
    masks = image.parent.with_name("masks")
    masks.mkdir()
    Image.fromarray(np.eye(60, 80, dtype=np.uint8) * 255).save(masks / image.name)
    assert main(["import", str(image.parent), "--from", str(masks), "--replace"]) == 0
    assert Document.open(image).mask().sum() == 60
    assert np.array_equal(undone(image), document.mask())


@pytest.mark.parametrize("removal", REMOVALS)
def test_undo_after_a_new_mask_gives_the_one_before_it(document, image, removal):
    REMOVALS[removal](document)
    before = document.mask()
    document.set_mask(np.eye(60, 80, dtype=np.uint8))
    document.save()
    assert np.array_equal(undone(image), before)


@pytest.mark.parametrize("removal", ["merge", "split", "set_mask"])
def test_undo_after_clearing_gives_the_latest_work(document, image, removal):
    REMOVALS[removal](document)
    before = document.mask()
    document.clear(0)
    document.save()
    assert np.array_equal(undone(image), before)


def test_deletions_in_a_row_come_back_together(document, image):
    document.delete([2])
    document.delete([3])
    document.clear(0)
    document.save()
    assert np.array_equal(undone(image), LABELS)


def test_a_second_replacing_import_keeps_a_copy_with_the_first_work(document, image):
    document.save()
    masks = image.parent.with_name("masks")
    masks.mkdir()
    Image.fromarray(np.eye(60, 80, dtype=np.uint8) * 255).save(masks / image.name)
    for _ in range(3):
        assert main(["import", str(image.parent), "--from", str(masks), "--replace"]) == 0
    (copy,) = image.parent.glob("*.kept-*")
    copy.replace(image.with_name(f"{image.name}.scribble.json"))
    assert np.array_equal(undone(image), LABELS)
