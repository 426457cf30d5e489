"""An export replaces only an earlier export of the same folder, and replaces it whole."""

import errno
import itertools
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from scribblecut.core.errors import InputError
from scribblecut.core.io.atomic import refuse_overwriting
from scribblecut.core.io.datasets.formats import export_formats
from scribblecut.core.project.export import export_folder
from scribblecut.core.project.folder import Folder
from scribblecut.core.project.outputs import refuse_replacing_work


def square(at):
    return np.roll(np.pad(np.ones((8, 8), int), ((0, 32), (0, 42))), (at, at), (0, 1))


def contents(folder):
    paths = folder.rglob("*")
    return {path.relative_to(folder): path.is_file() and path.read_bytes() for path in paths}


def visible(folder):
    return {name: data for name, data in contents(folder).items() if name.name[0] != "."}


def export(folder, format, out, **options):
    return export_folder(Folder(folder), format, out, **options)


def assert_refused(folder, format, out, words, **options):
    watched = out.parent if out.suffix else out
    before = contents(watched)
    with pytest.raises(InputError, match=words):
        export(folder, format, out, **options)
    assert contents(watched) == before


@pytest.fixture
def photos(tmp_path, label):
    for at, name in enumerate("abc"):
        label(tmp_path / "photos" / f"{name}.png", square(at))
    return tmp_path / "photos"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.mark.parametrize("format", export_formats())
def test_a_second_export_equals_a_fresh_one_and_keeps_added_files(photos, out, label, format):
    export(photos, format, out)
    (out / "notes.txt").write_text("mine")
    (photos / "a.png").unlink()
    label(photos / "d.png", square(9), done=False)
    export(photos, format, out)
    export(photos, format, out, only_done=True)
    export(photos, format, fresh := out.with_name("fresh"), only_done=True)
    assert visible(out) == visible(fresh) | {Path("notes.txt"): b"mine"}
    (record,) = (out / name for name in contents(out).keys() - visible(out).keys())
    assert not {*photos.parts[1:]} & {*record.read_text().replace('"', "/").split("/")}


def test_an_unrelated_file_is_named_and_kept(photos, out):
    out.mkdir()
    (out / "b.tif").write_text("an original")
    assert_refused(photos, "tiff", out, r"b\.tif: it is not from an earlier export")


@pytest.mark.parametrize("format", export_formats())
def test_a_copy_of_the_folder_is_another_folder(photos, out, format):
    export(photos, format, out)
    assert_refused(shutil.copytree(photos, out.with_name("copy")), format, out, "not from")


def test_another_folder_at_the_same_path_is_another_folder(photos, out, label):
    export(photos, "coco", out)
    photos.rename(photos.with_name("last week"))
    label(photos / "a.png", square(20))
    assert_refused(photos, "coco", out, r"annotations\.json")


def test_an_export_with_no_record_is_kept(photos, out):
    export(photos, "yolo", out)
    next(out.glob(".*")).unlink()
    assert_refused(photos, "yolo", out, r"data\.yaml")


def test_a_record_cannot_reach_outside_its_folder(photos, out):
    export(photos, "coco", out)
    record = json.loads((path := next(out.glob(".*"))).read_text())
    record["files"]["../photos/a.png"] = record["files"]["images/a.png"]
    path.write_text(json.dumps(record))
    assert_refused(photos, "coco", out, "not from")
    assert (photos / "a.png").exists()


@pytest.mark.parametrize("moved", ["folder", "export", "both, to another disk"])
def test_a_move_keeps_them_together(photos, out, tmp_path, moved):
    export(photos, "masks", out)
    if moved == "folder":
        photos = photos.rename(tmp_path / "renamed")
    elif moved == "export":
        out = out.rename(tmp_path / "renamed")
    else:
        photos, out = (shutil.copytree(p, tmp_path / "disk" / p.name) for p in (photos, out))
    (photos / "a.png").unlink()
    export(photos, "masks", out)
    assert sorted(path.name for path in out.glob("*.png")) == ["b.png", "c.png"]


def test_formats_share_a_folder(photos, out):
    for format in sorted(export_formats().keys() - {"yolo-boxes"}):
        export(photos, format, out)
    with pytest.raises(InputError, match="another kind of export"):  # its files have the same names
        export(photos, "yolo-boxes", out)
    before = visible(out)
    (photos / "a.png").unlink()
    export(photos, "yolo", out)
    assert before.keys() - visible(out).keys() == {
        Path("images/train/a.png"),
        Path("labels/train/a.txt"),
    }


@pytest.mark.parametrize("still_exported", [True, False])
def test_an_edited_file_is_named_and_kept(photos, out, still_exported):
    export(photos, "yolo", out)
    (out / "labels/train/a.txt").write_text("corrected")
    if not still_exported:
        (photos / "a.png").unlink()
    assert_refused(photos, "yolo", out, r"a\.txt: it has been changed")


def test_an_image_with_work_of_its_own_is_kept(photos, out, label):
    export(photos, "coco", out)
    label(out / "images/a.png", square(5))
    (photos / "a.png").unlink()
    assert_refused(photos, "coco", out, r"a\.png: it has saved work")
    with pytest.raises(InputError, match="has saved work"):
        refuse_replacing_work(out / "images/a.png")
    refuse_replacing_work(out / "images/b.png")


def test_named_tables_are_exports_of_their_own(photos, out):
    for name in ("one.csv", "two.csv", "one.csv"):
        export(photos, "csv", out / name)
    assert sorted(map(str, visible(out))) == ["one.csv", "two.csv"]
    (out / "mine.csv").write_text("mine")
    assert_refused(photos, "csv", out / "mine.csv", r"mine\.csv")


def test_one_image_replaces_only_its_own_export_and_the_folder_replaces_those(photos, out):
    for name in ("a.png", "b.png", "a.png"):
        export(photos, "tiff", out, only=photos / name)
    assert sorted(map(str, visible(out))) == ["a.tif", "b.tif"]
    export(photos, "tiff", out)
    assert len(contents(out)) == 4
    assert_refused(photos, "tiff", out, r"a\.tif", only=photos / "a.png")


@pytest.mark.parametrize("error", [PermissionError(errno.EACCES, "locked"), KeyboardInterrupt()])
def test_a_failure_at_any_move_leaves_the_earlier_export(photos, out, label, monkeypatch, error):
    export(photos, "yolo", out)
    (out / "runs").mkdir()  # so the folder is shared, and its files move one by one
    (photos / "a.png").unlink()
    label(photos / "d.png", square(9))
    before, replace = contents(out), Path.replace
    monkeypatch.setattr("scribblecut.core.io.atomic._RENAME_PAUSES", ())
    for failing in range(16):  # eight files leave, and eight arrive

        def locked(source, target, calls=itertools.count(-failing)):  # noqa: B008
            if next(calls) == 0:
                raise error
            return replace(source, target)

        monkeypatch.setattr(Path, "replace", locked)
        with pytest.raises((InputError, KeyboardInterrupt)):
            export(photos, "yolo", out)
        assert contents(out) == before


def test_a_file_in_the_place_of_a_folder_leaves_nothing(photos, out):
    out.mkdir()
    (out / "labels").write_text("mine")
    assert_refused(photos, "yolo", out, "labels")


# Forks an export for each change to the disk in turn, which dies there with no clean-up, and keeps
# a copy of what it leaves. The export is then repeated.
KILLED_AT_EVERY_STEP = """
import itertools, os, shutil, sys
from pathlib import Path
from scribblecut.core.project.export import export_folder
from scribblecut.core.project.folder import Folder

photos, before, scene = map(Path, sys.argv[1:])
export_folder(Folder(photos), "yolo", scene / "fresh")
for fatal in itertools.count():
    out = scene / str(fatal) / "out"
    shutil.copytree(before, out)
    if not os.fork():
        steps = itertools.count()
        def die(event, arguments):
            changes = ("os.rename", "os.link", "os.remove", "os.rmdir", "os.mkdir")
            if event in changes and next(steps) == fatal:
                os._exit(9)
        sys.addaudithook(die)
        export_folder(Folder(photos), "yolo", out)
        os._exit(0)
    status = os.waitstatus_to_exitcode(os.wait()[1])
    shutil.copytree(out, out.with_name("killed"))
    export_folder(Folder(photos), "yolo", out)
    if status != 9:
        sys.exit(status)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="it forks, and needs folders that can swap")
@pytest.mark.parametrize("held", ["nothing", "an export", "an export and a subfolder"])
def test_a_kill_at_any_step_leaves_one_whole_export(photos, out, label, tmp_path, held):
    def shown(folder):
        found = contents(folder).items()
        return {n: data for n, data in found if data is not False and n.parts[0][0] != "."}

    out.mkdir()
    added = {}
    if held != "nothing":
        export(photos, "yolo", out)
        added = {Path("runs/log.txt" if "subfolder" in held else "labels/train.cache"): b"mine"}
    for name, data in added.items():
        (out / name).parent.mkdir(exist_ok=True)
        (out / name).write_bytes(data)
    (photos / "a.png").unlink()
    label(photos / "b.png", square(20))
    scene = tmp_path / "scene"
    subprocess.run([sys.executable, "-c", KILLED_AT_EVERY_STEP, photos, out, scene], check=True)
    old, new = shown(out), shown(scene / "fresh") | added
    trials = list(scene.glob("[0-9]*"))
    assert len(trials) > 10
    for trial in trials:
        left = shown(trial / "killed")
        if left not in (old, new):  # only in a shared folder, where no trainer then finds a dataset
            assert "subfolder" in held
            assert Path("data.yaml") not in left
            assert added.items() <= left.items()
            assert left.items() <= old.items() or left.items() <= new.items()
        assert shown(trial / "out") == new
        assert not list(trial.glob("*.tmp")) + list(trial.glob("out/**/*.tmp"))


def test_a_swapped_folder_keeps_its_permissions_and_its_link(photos, out, tmp_path):
    out.mkdir(0o750)
    (link := tmp_path / "link").symlink_to(out)
    for _ in range(2):
        export(photos, "yolo", link)
    assert (link.is_symlink(), out.stat().st_mode & 0o777) == (True, 0o750)
    assert (out / "data.yaml").exists()


def test_the_working_directory_stays_the_same_folder(photos, out, monkeypatch):
    out.mkdir()
    monkeypatch.chdir(out)
    for _ in range(2):
        export(photos, "yolo", Path())
    assert Path("data.yaml").exists()


def test_a_drive_without_inode_numbers_tells_files_and_folders_apart(photos, out, monkeypatch):
    def stat(*arguments, real=os.stat, **options):
        kind, (fields, others) = real(*arguments, **options).__reduce__()
        return kind((fields[0], 0, *fields[2:]), others)

    monkeypatch.setattr(os, "stat", stat)
    for _ in range(2):
        assert export(photos, "masks", out).exported == 3
    assert_refused(shutil.copytree(photos, out.with_name("copy")), "masks", out, "not from")
    assert_refused(photos, "masks", photos, "source images")
    refuse_overwriting(out / "a.png", [photos / "a.png"])
    with pytest.raises(InputError, match="input file"):
        refuse_overwriting(out / "../photos/a.png", [photos / "a.png"])
