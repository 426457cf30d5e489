import errno
import os
import queue
import shutil
import sys
import threading
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from scribblecut.core import InputError, read_image
from scribblecut.core.document.autosave import Autosave
from scribblecut.core.document.saved import decode
from scribblecut.core.document.store import ConflictError, Store
from scribblecut.core.document.work import Work
from scribblecut.core.image.picture import Picture
from scribblecut.core.masks.runs import Runs
from scribblecut.core.masks.stroke import Stroke
from scribblecut.core.settings import Settings

SHAPE = 60, 80


def work(count):
    strokes = tuple(Stroke(1, 2, ((n, 5.5),)) for n in range(count))
    return Work(SHAPE, strokes=strokes, mask=Runs.from_dense(np.indices(SHAPE)[1] < count))


def read_only(folder, monkeypatch):
    """Permission bits would not stop the root user, who runs the tests in containers."""
    real = Path.open

    def guarded(path, mode="r", *arguments, **options):
        if path.parent == folder and "r" not in mode:
            raise OSError(errno.EROFS, "Read-only file system")
        return real(path, mode, *arguments, **options)

    monkeypatch.setattr(Path, "open", guarded)


def test_viewing_writes_nothing(image, tmp_path):
    Store(image).save(Work(SHAPE, settings=Settings(k=30), channels=(0,), page=1))
    Store.for_pasted(Picture.of(np.zeros(SHAPE, np.uint8))).save(Work(SHAPE))
    assert set(tmp_path.rglob("*")) == {image.parent, image}


def test_work_comes_back_after_the_folder_has_moved(image, tmp_path):
    Store(image).save(work(3))
    assert sorted(path.name for path in image.parent.iterdir()) == [
        image.name,
        "cat é.png.scribble.json",
    ]
    store = Store(
        Path(shutil.copytree(image.parent, tmp_path / "moved", copy_function=shutil.copy))
        / image.name
    )
    assert (store.work, store.changed, store.problem) == (work(3), False, "")


def test_undoing_back_to_nothing_is_saved_too(image):
    store = Store(image)
    store.save(work(1))
    store.save(Work(SHAPE))
    assert Store(image).work.is_blank


def test_a_changed_image_is_noticed_until_its_work_is_saved_again(image):
    Store(image).save(work(3))
    Image.new("L", SHAPE[::-1]).save(image)
    store = Store(image)
    store.save(store.work_for(SHAPE))
    assert (store.work, Store(image).changed) == (work(3), True)
    store.save(work(4))
    assert not Store(image).changed


@pytest.mark.parametrize("fault", ["damaged", "newer", "80 × 60"])
def test_an_unusable_file_is_never_overwritten_and_new_work_is_safe(image, fault):
    store, shape = Store(image), SHAPE
    store.save(work(3))
    good, path = store.path.read_bytes(), store.path
    if fault == "80 × 60":
        Image.new("L", (9, 9)).save(image)
        shape = 9, 9
    else:
        path.write_bytes(
            good[:99] if fault == "damaged" else good.replace(b'"version":1', b'"version":2')
        )
    os.utime(path, (1, 1))
    before, store = path.read_bytes(), Store(image)
    assert store.work_for(shape) == Work(shape)
    assert fault in store.problem
    store.save(Work(shape, done=True), take_over=True)
    assert (path.read_bytes(), store.in_data_folder) == (before, True)
    assert Store(image).work == Work(shape, done=True)


def test_two_windows_lose_neither_work(image):
    first, second = Store(image), Store(image)
    first.save(work(1))
    with pytest.raises(ConflictError, match="another window"):
        second.save(work(2))
    assert Store(image).work == work(1)
    (copy,) = image.parent.glob("*conflict*")
    assert decode(copy.read_bytes()).work == work(2)
    second.save(work(3), take_over=True)
    assert (Store(image).work, decode(copy.read_bytes()).work) == (work(3), work(1))


def test_a_read_only_folders_work_goes_to_the_data_folder(
    image, monkeypatch, data_folder, tmp_path
):
    read_only(image.parent, monkeypatch)
    store = Store(image)
    store.save(work(2))
    assert store.in_data_folder
    assert store.path.is_relative_to(data_folder)
    assert Store(image).work == work(2)
    assert Store(shutil.copytree(image.parent, tmp_path / "copy") / image.name).work is None
    assert Store(image.parent.rename(tmp_path / "remounted") / image.name).work == work(2)


def test_a_pasted_image_is_kept_with_its_work(data_folder):
    pixels = np.random.default_rng(0).integers(0, 255, (*SHAPE, 4), np.uint8)
    store = Store.for_pasted(Picture.of(pixels))
    store.save(work(2))
    again = Store(store.image)
    assert (again.work, again.changed, again.in_data_folder) == (work(2), False, True)
    assert np.array_equal(read_image(store.image).pixels, pixels)


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on file size")
def test_a_full_disk_is_reported_and_loses_nothing(image):
    import resource

    reports = queue.Queue()
    store, autosave = Store(image), Autosave(lambda store, error: reports.put(error))
    store.save(work(1))
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, limits[1]))
    try:
        autosave.save(store, work(2))
        autosave.flush()
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    error = reports.get_nowait()
    assert isinstance(error, InputError)
    assert "cannot be written" in str(error)
    assert (Store(image).work, len(list(image.parent.iterdir()))) == (work(1), 2)
    autosave.save(store, work(2))
    autosave.close()
    assert (reports.get_nowait(), Store(image).work) == (None, work(2))


def test_autosave_writes_on_its_own_thread_even_if_no_mask_comes(image):
    reports = queue.Queue()
    autosave = Autosave(lambda store, error: reports.put((threading.current_thread(), error)))
    autosave.save(Store(image), replace(work(2), mask=None))
    thread, error = reports.get(timeout=30)
    assert (thread is threading.current_thread(), error) == (False, None)
    assert Store(image).work.strokes == work(2).strokes
    autosave.close()
    assert not thread.is_alive()


def test_closing_writes_the_newest_work_of_every_image(image):
    stores = Store(image), Store(Path(shutil.copy(image, image.with_name("other.png"))))
    autosave = Autosave(lambda store, error: None)
    for count in range(1, 40):
        autosave.save(stores[count % 2], work(count))
    autosave.close()
    assert [Store(store.image).work for store in stores] == [work(38), work(39)]
