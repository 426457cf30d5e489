import shutil
import sys
import threading

import numpy as np
import pytest
from PIL import Image

from scribblecut.core import Document, InputError
from scribblecut.core.document.suggestions import RegionOptions
from scribblecut.core.document.work import Status
from scribblecut.core.masks.stroke import Stroke
from scribblecut.core.project.export import export_folder
from scribblecut.core.project.folder import Folder
from scribblecut.core.project.project import Project
from scribblecut.core.project.runs import Apply, ClearCrowds, Propagate
from scribblecut.core.project.store import Store
from tests.core.project.driver import User, dab, fill, saved_counts


@pytest.fixture
def path(tmp_path):
    return fill(tmp_path / "set")


@pytest.fixture
def user(path):
    user = User(path)
    yield user
    user.runner.close()
    assert not user.errors


def test_viewing_writes_nothing(user, path):
    user.open(1)
    user.settle()
    assert not list(path.glob("*.json"))


@pytest.mark.parametrize("shown", [0, 1, 3])
def test_one_undo_takes_a_whole_run_back_from_any_image_and_keeps_later_edits(user, path, shown):
    user.teach()
    user.run(Apply(user.folder))
    assert saved_counts(path) == [2, 2, 2, 2]
    user.open(2).add_stroke(dab(9, 10), 0)
    user.open(shown)
    assert user.undo().title == "Apply"
    assert saved_counts(path) == [2, 0, 3, 0]
    assert user.folder.status(path / "1.png") == Status.NEW
    user.redo()
    assert saved_counts(path) == [2, 2, 3, 2]


def test_undoing_a_second_run_brings_back_the_first(user, path):
    user.teach()
    user.run(Apply(user.folder))
    user.document.clear(0)
    user.document.configure(0, {"everywhere": False})
    user.document.set_mask(np.pad(np.ones((20, 20), int), ((14, 30), (58, 18))))
    user.run(Propagate(user.folder))
    assert saved_counts(path) == [1, 1, 1, 1]
    user.undo()
    assert saved_counts(path) == [1, 2, 2, 2]


@pytest.mark.parametrize("when", ["before", "during", "after"])
def test_size_limits_hold_for_the_whole_folder(user, path, tmp_path, when):
    def limit(*_):
        user.project.set_regions(user.folder.classes, RegionOptions(min_pixels=250))

    user.teach()
    user.open(3)
    if when == "before":
        limit()
    job = user.project.run(Apply(user.folder))
    if when == "during":
        job.progressed.add(limit)
    user.settle()
    limit()
    user.settle()
    assert len(user.image.page.objects) == 1
    assert saved_counts(path) == [1, 1, 1, 1]
    export_folder(Folder(path), "csv", tmp_path / "t.csv")
    assert len((tmp_path / "t.csv").read_text().splitlines()) == 1 + 4


def test_undoing_a_size_limit_brings_the_regions_back_everywhere(user, path):
    user.teach()
    user.run(Apply(user.folder))
    user.project.set_regions(user.folder.classes, RegionOptions(min_pixels=250))
    user.open(1).set_done(0, False)
    user.open(2)
    user.settle()
    user.open(3)
    user.undo()
    assert saved_counts(path) == [2, 2, 2, 2]


def test_a_merge_of_classes_is_undone_although_images_were_saved_meanwhile(user, path):
    def saved_classes():
        return [Document.open(path / f"{n}.png").measure()[0]["class"] for n in range(3)]

    classes = user.folder.classes
    cat, dog = classes.add("cat").id, classes.add("dog").id
    for number, class_id in enumerate([cat, cat, dog]):
        user.open(number).add_stroke(dab(1, 10), 0, class_id)
    user.project.remove_class(classes, cat, dog)
    classes.change(dog, "pet")
    user.open(1).add_stroke(dab(1, 14), 0)
    user.open(3)
    user.settle()
    assert saved_classes() == ["pet", "pet", "pet"]
    user.undo()
    assert saved_classes() == ["cat", "cat", "pet"]
    assert [entry.name for entry in Folder(path).classes.all] == ["object", "cat", "pet"]
    user.redo()
    assert saved_classes() == ["pet", "pet", "pet"]


def test_callbacks_run_on_the_owners_thread_and_saves_do_not(user, monkeypatch):
    threads = {}

    def note(name):
        return lambda *_: threads.setdefault(name, set()).add(threading.current_thread())

    project, save = user.project, Store.save
    monkeypatch.setattr(Store, "save", lambda *a, **k: (note("save")(), save(*a, **k)))
    project.changed.add(note("changed"))
    project.solver.previewed.add(note("previewed"))
    project.solver.progressed.add(note("solved"))
    user.teach()
    job = project.run(Apply(user.folder), note("done"))
    job.progressed.add(note("progressed"))
    job.ended.add(note("ended"))
    project.start("exports", lambda job: 1 / 0, failed=note("failed"))
    project.when(lambda: project.settled, note("when"))
    user.settle()
    assert threading.current_thread() not in threads.pop("save")
    assert list(threads.values()) == [{threading.current_thread()}] * 8


def test_a_run_has_the_project_save_what_it_needs_solved(user, path, monkeypatch):
    user.teach()
    assert user.quit()
    Folder(path).classes.set_regions(RegionOptions(min_pixels=250))
    save, threads = Store.save, set()

    def noted(*arguments, **options):
        threads.add(threading.current_thread())
        save(*arguments, **options)

    monkeypatch.setattr(Store, "save", noted)
    project = Project(Folder(path))
    project.solver.start(None)
    project.wait(project.run(Propagate(project.folder)))
    assert len(threads) == 1  # two could collide on one file
    works = [Store(image).work for image in project.folder.images]
    assert [(work.unsolved, list(work.pages[0].objects)) for work in works] == [([], [1])] * 4


def test_a_job_sees_what_the_run_before_it_did(user):
    user.teach()
    user.project.run(Apply(user.folder))
    seen = []
    user.project.start(
        "runs", lambda _: list(map(user.folder.status, user.folder.images[1:])), seen.extend
    )
    user.settle()
    assert seen == [Status.APPLIED] * 3


def test_a_run_over_many_images_and_its_undo_hold_few_of_them_at_once(tmp_path, label):
    label(first := tmp_path / "many/0.png", np.eye(9))
    document = Document.open(first)
    document.set_objects([1], crowd=True)
    document.save()
    for number in range(1, 100):
        for ending in ("png", "png.scribble.json"):
            shutil.copy(first.with_name(f"0.{ending}"), first.with_name(f"{number}.{ending}"))
    user, held = User(first.parent), []
    user.project.changed.add(lambda _: held.append(len(user.project.documents)))

    def crowds():
        return sum(user.folder.saved_work(image).objects[0].crowd for image in user.folder.images)

    user.run(ClearCrowds(user.folder))
    assert crowds() == 0
    user.undo()
    assert (crowds(), user.errors, len(user.project.documents)) == (100, [], 1)
    assert max(held) < 30
    user.quit()


def test_an_image_that_was_damaged_since_a_run_does_not_stop_its_undo(user, path):
    user.teach()
    user.run(Apply(user.folder))
    (path / "1.png.scribble.json").write_text("{")
    user.undo()
    assert "damaged" in str(user.errors.pop())
    assert (path / "1.png.scribble.json").read_text() == "{"
    assert [user.folder.status(path / f"{n}.png") for n in (2, 3)] == [Status.NEW] * 2


def test_a_command_saves_what_its_run_did_before_it_failed(user, path):
    class Failing(Apply):
        def changes(self, *arguments):
            changes = super().changes(*arguments)
            yield next(changes)
            yield next(changes)
            raise InputError("it broke")

    user.teach()
    user.settle()
    project = Project(Folder(path), undoable=False)
    project.solver.start(None)
    with pytest.raises(InputError, match="it broke"):
        project.wait(project.run(Failing(project.folder)))
    assert saved_counts(path) == [2, 2, 2, 0]


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on file size")
def test_a_full_disk_is_reported_stops_jobs_and_loses_nothing(user, path):
    import resource

    user.document.add_stroke(dab(1, 10), 0)
    user.settle()
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, limits[1]))
    try:
        user.document.add_stroke(dab(2, 20), 0)
        user.open(1)
        user.run(ClearCrowds(user.folder))
        assert not user.project.flush()
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    (failure,) = user.project.saver.failures.values()
    assert "cannot be written" in str(failure.error)
    assert "some work is not saved" in str(user.errors.pop())
    assert (saved_counts(path)[0], len(list(path.iterdir()))) == (1, 5)
    assert user.project.flush()
    assert saved_counts(path)[0] == 2


def test_a_job_goes_ahead_once_the_work_that_it_waits_for_is_discarded(user):
    user.project.solver.use_model(None, paused=True)
    user.document.add_stroke(Stroke(1, 3, ((68, 24),)), 0)
    ran = []
    user.project.start("exports", lambda _: True, ran.append)
    user.runner.wait(lambda: not user.project.saver.pending)
    user.project.discard(user.document)
    user.settle()
    assert ran


def test_a_stroke_is_saved_even_if_no_mask_comes(user, path):
    user.project.solver.use_model(None, paused=True)
    user.document.add_stroke(stroke := Stroke(1, 3, ((68, 24),)), 0)
    user.runner.wait()
    page = Store(path / "0.png").work.pages[0]
    assert (page.strokes, page.solved) == ((stroke,), False)


def test_quitting_writes_the_newest_work_of_every_image(user, path):
    for count in range(1, 14):
        user.open(count % 2).add_stroke(dab(count, 6 * count), 0)
    assert user.quit()
    assert saved_counts(path) == [6, 7, 0, 0]


def test_work_that_another_program_saved_is_read_again(user, path):
    user.document.add_stroke(dab(1, 10), 0)
    user.open(1)
    user.settle()
    other = Document.open(path / "0.png")
    other.draw([(30, 54)], label=2, tool="exact")
    other.save()
    assert set(user.open(0).page(0).objects) == {1, 2}


def test_an_image_that_cannot_be_read_is_skipped_by_name(user, path):
    Image.new("L", (9, 9)).save(path / "2.png")
    (path / "2.png").write_bytes((path / "2.png").read_bytes()[:20])
    user.teach()
    user.run(run := Apply(user.folder))
    assert ["2.png" in line for line in run.skipped] == [True]
    assert run.summary == "Filled in 2 images, not yet reviewed."


def test_a_class_that_is_merged_into_an_uncounted_one_becomes_one_object(user):
    user.teach()
    classes = user.document.store.classes
    phase = classes.add("phase").id
    user.project.set_regions(classes, RegionOptions(uncounted=frozenset({phase})))
    user.settle()
    assert len(user.document.page(0).objects) == 2
    user.project.remove_class(classes, 1, phase)
    user.settle()
    assert len(user.document.page(0).objects) == 1
    user.undo()
    assert len(user.document.page(0).objects) == 2
