import errno
import os
import re
import secrets
import shutil
from pathlib import Path

import numpy as np
import pytest
from msgspec.structs import replace
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from scribblecut.app.cli import main
from scribblecut.core import Document, InputError, read_image
from scribblecut.core.document.codec import decode
from scribblecut.core.document.edits import Drawn, Placed
from scribblecut.core.document.page import Page
from scribblecut.core.document.work import ObjectInfo, Status, Work
from scribblecut.core.image.picture import Picture
from scribblecut.core.image.pixel_size import PixelSize
from scribblecut.core.masks.runs import Runs
from scribblecut.core.masks.stroke import Stroke
from scribblecut.core.project.classes import Classes
from scribblecut.core.project.export import export_folder
from scribblecut.core.project.folder import Folder
from scribblecut.core.project.store import ConflictError, Store
from scribblecut.core.settings import Settings

SHAPE = 60, 80


def work(count, image=None):
    """`count` strokes, on the pixels of `image` if one is given."""
    masks = {1: Runs.from_dense(np.indices(SHAPE)[1] < count)}
    edits = [Drawn(Stroke(1, 2, ((n, 5.5),))) for n in range(count)]
    checksum = read_image(image).checksum if image else "0"
    page = Page(SHAPE, checksum, (Placed(effect=masks), *edits), masks)
    return Work((ObjectInfo(1),), {0: page})


def label(image, count=3):
    Store(image).save(work(count, image))
    return work(count, image)


def retag(image):
    tags = PngInfo()
    tags.add_text("Title", "a cat")
    Image.open(image).copy().save(image, pnginfo=tags)


def exported(folder, tmp_path):
    return export_folder(Folder(folder), "masks", tmp_path / secrets.token_hex(4)).exported


def read_only(folder, monkeypatch, code=errno.EROFS):
    """Permission bits would not stop the root user, who runs the tests in containers."""
    real = Path.open

    def guarded(path, mode="r", *arguments, **options):
        if path.parent == folder and "r" not in mode:
            raise OSError(code, os.strerror(code))
        return real(path, mode, *arguments, **options)

    monkeypatch.setattr(Path, "open", guarded)


def test_viewing_writes_nothing(image, tmp_path):
    Store(image).save(Work(settings=Settings(k=30), channels=(0,)))
    Store.for_pasted(Picture.of(np.zeros(SHAPE, np.uint8))).save(Work())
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
    assert (store.work, store.changed_pages(store.work), store.problem) == (work(3), [], "")


def test_undoing_back_to_nothing_is_saved_too(image):
    store = Store(image)
    store.save(work(1))
    store.save(Work())
    assert Store(image).work == Work()


def test_editing_only_an_images_tags_is_no_change(image, tmp_path):
    saved = label(image)
    retag(image)
    assert Document.open(image).work == saved
    assert exported(image.parent, tmp_path) == 1


def test_changed_pixels_are_accepted_only_when_the_user_says_so(image, tmp_path):
    label(image)
    Image.open(image).rotate(180).save(image)
    document = Document(Store(image))
    document.set_objects([1], hidden=True)
    document.draw([(3, 3)], tool="exact")
    document.set_done(0, True)
    document.save()
    with pytest.raises(InputError, match="has changed"):
        Document.open(image)
    assert not exported(image.parent, tmp_path)
    Document.open(image, allow_changed=True).save()
    assert exported(image.parent, tmp_path) == 1


def test_a_renamed_image_finds_its_work_and_takes_it_along(image, tmp_path):
    saved = label(image)
    renamed = image.rename(image.with_name("kitten.png"))
    Image.new("L", SHAPE[::-1]).save(image.with_name("other.png"))
    folder = Folder(image.parent)
    assert (folder.status(renamed), folder.unused_work()) == (Status.STARTED, [])
    assert exported(image.parent, tmp_path) == 1
    store = Store(renamed)
    assert store.work == saved
    store.save(work(4))
    assert [path.name for path in image.parent.glob("*.json")] == ["kitten.png.scribble.json"]


def test_work_that_no_image_opens_is_named_and_comes_back_as_advised(image, tmp_path, capsys):
    saved, orphan = label(image), Store(image).path
    retag(renamed := image.rename(image.with_name("kitten.png")))
    assert main(["export", str(image.parent), "--format", "masks", "-o", str(tmp_path / "o")]) == 1
    assert f"{orphan} is the work for an image that is no longer here" in capsys.readouterr().err
    orphan.rename(f"{renamed}.scribble.json")
    assert (Store(renamed).work, Folder(image.parent).unused_work()) == (saved, [])


def test_two_copies_of_a_renamed_image_never_harm_the_work(image):
    saved = label(image)
    first = image.rename(image.with_name("a.png"))
    second = Path(shutil.copy(first, image.with_name("b.png")))
    folder = Folder(image.parent)
    folder.store(first).save(replace(saved, done=frozenset({0})))
    assert (folder.store(second).work, folder.store(second).problem) == (None, "")


def test_work_on_a_retouched_image_can_be_accepted_beside_a_backup_of_the_original(image):
    label(image)
    shutil.copy(image, image.with_name("backup.png"))
    Image.open(image).rotate(180).save(image)
    Document.open(image, allow_changed=True).save()
    assert len(Document.open(image).work.pages[0].strokes) == 3


def test_a_copy_of_an_image_does_not_take_the_originals_work(image):
    label(image)
    assert Store(Path(shutil.copy(image, image.with_name("copy.png")))).work is None


@pytest.mark.parametrize("names", [(2, 3, 4), (2, 1, 3)], ids=["shifted", "swapped"])
def test_work_under_another_images_name_is_kept_until_it_is_renamed_as_advised(tmp_path, names):
    for number in (1, 2, 3):
        Image.new("L", SHAPE[::-1], number).save(tmp_path / f"{number}.png")
        label(tmp_path / f"{number}.png", number)
    for number in (1, 2, 3):
        (tmp_path / f"{number}.png").rename(tmp_path / f"{number}.old")
    for number, name in enumerate(names, 1):
        (tmp_path / f"{number}.old").rename(tmp_path / f"{name}.png")
    before = {path: path.read_bytes() for path in tmp_path.glob("*.json")}
    store = Folder(tmp_path).store(tmp_path / "2.png")
    advice = f"rename 2.png.scribble.json to {names[1]}.png.scribble.json"
    assert advice in store.change_notice
    with pytest.raises(InputError, match=f"has changed.*{advice}"):
        Document.open(store.image)
    for count in (8, 9):
        store.save(work(count))
    (kept,) = tmp_path.glob("2.png.kept-*")
    assert kept.read_bytes() == before[store.path]
    for path in before:
        path.unlink()
    for number, name in enumerate(names, 1):
        saved = before[tmp_path / f"{number}.png.scribble.json"]
        (tmp_path / f"{name}.png.scribble.json").write_bytes(saved)
    stores = [Store(tmp_path / f"{name}.png") for name in names]
    assert [len(store.work.pages[0].strokes) for store in stores] == [1, 2, 3]


@pytest.mark.parametrize("what", ["image", "image and work", "folder"])
def test_strokes_made_after_a_rename_go_to_the_new_name(image, what):
    label(image)
    store, renamed = Store(image), image.with_name("kitten.png")
    if what == "folder":
        renamed = image.parent.rename(image.parent.with_name("pets")) / image.name
    else:
        image.rename(renamed)
    if what == "image and work":
        store.path.rename(f"{renamed}.scribble.json")
    store.save(work(4))
    assert [path.name for path in renamed.parent.glob("*.json")] == [
        f"{renamed.name}.scribble.json"
    ]
    assert Store(renamed).work == work(4)


@pytest.mark.parametrize("letter", ["a", "叶"])
def test_work_on_images_with_the_longest_names_is_saved_beside_them(image, tmp_path, letter):
    stem = letter * (244 // len(letter.encode()))
    for count in (1, 2):
        label(Path(shutil.copy(image, image.with_name(f"{stem}{count}.png"))), count)
    folder = Folder(image.parent.rename(tmp_path / "moved"))
    stores = [folder.store(path) for path in folder.images if path.name != image.name]
    assert [len(store.work.pages[0].strokes) for store in stores] == [1, 2]
    assert stores[0].keep_copy().exists()


def test_a_path_that_windows_calls_missing_sends_the_work_to_the_data_folder(image, monkeypatch):
    read_only(image.parent, monkeypatch, errno.ENOENT)
    store = Store(image)
    store.save(work(2))
    assert (store.in_data_folder, Store(image).work) == (True, work(2))


@pytest.mark.parametrize("field", ["[60,80]", '"width":2.0'], ids=["size", "scale"])
def test_a_saved_file_with_a_wrong_size_or_an_absurd_scale_is_skipped_by_name(
    image, tmp_path, field
):
    store = Store(image)
    store.save(Work(pages={0: Page(SHAPE)}, done=frozenset({0}), scale=PixelSize(2.0, 2.0, "mm")))
    wrong = "[60,81]" if "80" in field else '"width":1e300'
    store.path.write_text(store.path.read_text().replace(field, wrong))
    for format in ("tiff", "csv", "coco"):
        (reason,) = export_folder(Folder(image.parent), format, tmp_path / format).skipped
        assert "damaged" in reason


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
            good[:99] if fault == "damaged" else good.replace(b'"version":', b'"version":9')
        )
    os.utime(path, (1, 1))
    before, store = path.read_bytes(), Store(image)
    assert store.work is None
    assert fault in store.problem
    new = Work(pages={0: Page(shape)}, done=frozenset({0}))
    store.save(new, take_over=True)
    assert (path.read_bytes(), store.in_data_folder) == (before, True)
    assert Store(image).work == new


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
    Classes(image.parent).change(1, "leaf")
    moved = Folder(image.parent.rename(tmp_path / "remounted"))
    (notice,) = moved.unused_work()
    assert moved.store(moved.images[0]).notice == notice
    old, new = map(Path, re.search(r"move the files in (.*) to (.*)\.$", notice).groups())
    old.rename(new)
    moved = Folder(moved.path)
    assert moved.unused_work() == []
    assert moved.store(moved.images[0]).work == work(2)
    assert (moved.status(moved.images[0]), moved.classes[1].name) == (Status.STARTED, "leaf")
    assert exported(moved.path, tmp_path) == 1


def test_a_pasted_image_is_kept_with_its_work(data_folder):
    pixels = np.random.default_rng(0).integers(0, 255, (*SHAPE, 4), np.uint8)
    store = Store.for_pasted(Picture.of(pixels, alpha=True))
    store.save(work(2))
    again = Store(store.image)
    assert (again.work, again.changed_pages(again.work), again.in_data_folder) == (
        work(2),
        [],
        True,
    )
    assert np.array_equal(read_image(store.image).pixels, pixels)


def test_of_work_in_two_places_the_newer_opens_and_both_are_named(image, monkeypatch):
    label(image)
    beside = Store(image).path
    os.utime(beside, (1, 1))
    read_only(image.parent, monkeypatch)
    Store(image).save(work(5))
    store = Store(image)
    assert store.work == work(5)
    assert f"The newer, {store.path}, is used. To use {beside} instead" in store.notice
    assert Folder(image.parent).unused_work() == [store.notice]
