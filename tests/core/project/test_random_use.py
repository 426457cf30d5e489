"""A user does things in a random order, mostly without waiting, and nothing of theirs is lost.

The record of what they did is kept here in plain values: each dab is an object of its own, at a
place of its own, with a class. The record also says what each step began and ended with.
"""

import csv
import random
from functools import partial

import pytest

from scribblecut.core import Document, InputError
from scribblecut.core.document.suggestions import RegionOptions
from scribblecut.core.project.export import export_folder
from scribblecut.core.project.folder import Folder
from scribblecut.core.project.runs import Apply, ClearCrowds, Propagate
from scribblecut.core.project.store import Store
from tests.core.project.driver import EXAMPLES, User, dab, fill

PLACES = [(x, y) for y in (47, 53, 59) for x in range(4, 94, 6)]
IMAGES = 5  # four pictures, and a stack of three pages
LIMITS = (RegionOptions(), RegionOptions(min_pixels=250), RegionOptions(split=0.5, max_pixels=900))
EXPECTED_REFUSALS = "not saved", "nothing can be propagated", "no object to", 'no "everywhere"'


class RandomUser:
    def __init__(self, path, seed):
        self.path, self.random, self.disk_is_full = fill(path, pages=3), random.Random(seed), False
        self.user, self.shown = User(path), 0
        self.class_ids = {name: self.user.folder.classes.add(name).id for name in "abc"}
        self.heirs, self.limits, self.last_id = {}, None, 1000
        # For each image: {(page, id): (place, class name)}, and under "taught" its examples.
        self.done = [{} for _ in range(IMAGES)]
        self._start_session()

    def _start_session(self):
        self.steps = {}  # what an image held before and after each step, by the step's time
        self.folder_earlier, self.folder_later, self.jobs = [], [], []

    @property
    def project(self):
        return self.user.project

    def _did(self, new):
        """Note that the image's last step has left it holding `new`."""
        self.steps[self.user.document.history.undo_time] = self.done[self.shown], new
        self.done[self.shown] = new

    def _dabs(self, number):
        return {key: value for key, value in self.done[number].items() if key != "taught"}

    def _present_name(self, name):
        return self._present_name(self.heirs[name]) if name in self.heirs else name

    def draw(self):
        taken = {place for place, _ in self._dabs(self.shown).values()}
        place = self.random.choice([place for place in PLACES if place not in taken])
        name = self.random.choice([name for name in "abc" if name not in self.heirs])
        page = self.random.randrange(3) if self.shown == IMAGES - 1 else 0
        label = self.last_id = self.last_id + 1
        self.user.document.add_stroke(dab(label, *place), page, self.class_ids[name])
        self._did(self.done[self.shown] | {(page, label): (place, name)})
        if label % 3 == 0:
            self.user.document.set_objects([label], page, crowd=True)

    def delete(self):
        if dabs := list(self._dabs(self.shown)):
            page, label = key = self.random.choice(dabs)
            self.user.document.delete_objects([label], page)
            self._did(
                {other: held for other, held in self.done[self.shown].items() if other != key}
            )

    def teach(self):
        if not (document := self.user.document).committed.pages:
            document.configure(0, {"everywhere": True})
            for count, stroke in enumerate(EXAMPLES, 1):
                document.add_example(stroke, 0)
                self._did(self.done[self.shown] | {"taught": EXAMPLES[:count]})

    def turn(self):
        self.shown = self.random.randrange(IMAGES)
        self.user.open(self.shown)

    def start_run(self):
        kind = self.random.choice([Apply, Apply, partial(Propagate, along="time"), ClearCrowds])
        self.jobs.append(self.project.run(kind(self.user.folder)))

    def cancel(self):
        if self.jobs:
            self.jobs.pop().cancel()

    def set_limits(self):
        if (limits := self.random.choice(LIMITS)) != self.limits:
            self.project.set_regions(self.user.folder.classes, limits)
            self._did_to_folder(self.heirs, limits)

    def merge_classes(self):
        if len(names := [name for name in "abc" if name not in self.heirs]) > 1:
            old, heir = self.random.sample(names, 2)
            ids = self.class_ids
            self.project.remove_class(self.user.folder.classes, ids[old], ids[heir])
            self._did_to_folder(self.heirs | {old: heir}, self.limits)

    def _did_to_folder(self, heirs, limits):
        self.folder_earlier.append((self.heirs, self.limits))
        self.heirs, self.limits, self.folder_later = heirs, limits, []

    def undo(self):
        history = self.user.document.history
        if (time := history.undo_time) == 0:  # a deletion from before the project was reopened
            return
        if step := self.project.steps.undo(history):
            self._follow(step, self.folder_earlier, self.folder_later)
        elif time in self.steps:
            self.done[self.shown] = self.steps[time][0]

    def redo(self):
        time = self.user.document.history.redo_time
        if step := self.project.steps.redo(self.user.document.history):
            self._follow(step, self.folder_later, self.folder_earlier)
        elif time in self.steps:
            self.done[self.shown] = self.steps[time][1]

    def _follow(self, step, source, target):
        if "merging" in step.title or "sizes" in step.title:
            target.append((self.heirs, self.limits))
            self.heirs, self.limits = source.pop()

    def fill_or_free_disk(self):
        self.disk_is_full = not self.disk_is_full

    def linger(self):
        for _ in range(self.random.randrange(60)):
            if self.user.runner.busy:
                self.user.runner.deliver(0.02)

    def export(self):
        self.user.settle()
        self.disk_is_full, table = False, self.path.with_name("table.csv")
        assert self.project.flush()
        self.project.start("exports", lambda _: export_folder(self.user.folder, "csv", table))
        self.user.settle()
        if any(map(self._dabs, range(IMAGES))):
            rows = csv.DictReader(table.read_text("utf-8-sig").splitlines())
            found = {(row["file"], int(row["object"]), row["class"]) for row in rows}
            for number, image in enumerate(self.user.folder.images):
                for (_, label), (_, name) in self._dabs(number).items():
                    assert (image.name, label, self._present_name(name)) in found

    def reopen(self):
        self.disk_is_full = False
        self.user.runner.wait(lambda: not self.project.saver.pending)
        assert self.user.quit()
        for error in self.user.errors:
            if not (
                isinstance(error, InputError) and any(t in str(error) for t in EXPECTED_REFUSALS)
            ):
                raise error
        folder = Folder(self.path)
        assert (folder.unused_work(), list(self.path.glob("*conflict*"))) == ([], [])
        assert folder.classes.regions == self.limits
        for number, image in enumerate(folder.images):
            self._check(number, Document.open(image))
        self.user, self.shown = User(self.path), 0
        self._start_session()

    def _check(self, number, document):
        document.finish()
        work, dabs = document.work, self._dabs(number)
        drawn = {(n, s.label) for n, page in work.pages.items() for s in page.strokes}
        assert drawn == set(dabs)
        for (page, label), ((x, y), name) in dabs.items():
            assert work.pages[page].labels.dense()[y, x] == label
            assert document.store.classes[work.info(label).class_id].name == self._present_name(
                name
            )
        examples = [p.classification.strokes for p in work.pages.values() if p.classification]
        assert sum(examples, ()) == self.done[number].get("taught", ())
        for page in work.pages.values():
            if page.classification and self.limits:
                assert all(area >= self.limits.min_pixels for area in page.suggested.areas.values())


WEIGHTS = {
    RandomUser.draw: 6,
    RandomUser.delete: 1,
    RandomUser.teach: 4,
    RandomUser.turn: 6,
    RandomUser.start_run: 4,
    RandomUser.cancel: 1,
    RandomUser.set_limits: 2,
    RandomUser.merge_classes: 1,
    RandomUser.undo: 7,
    RandomUser.redo: 3,
    RandomUser.fill_or_free_disk: 1,
    RandomUser.linger: 8,
    RandomUser.export: 1,
    RandomUser.reopen: 1,
}


@pytest.mark.parametrize("seed", [0, 1, 2, 3, 21, 53])
def test_nothing_is_lost_in_random_use(tmp_path, monkeypatch, seed):
    user, write = RandomUser(tmp_path / "set", seed), Store._write

    def write_unless_full(*arguments):
        if user.disk_is_full:
            raise InputError("the disk is full, so it is not saved")
        write(*arguments)

    monkeypatch.setattr(Store, "_write", write_unless_full)
    try:
        user.teach()
        for act in user.random.choices(list(WEIGHTS), list(WEIGHTS.values()), k=120):
            print(act.__name__, user.shown)  # shown if the test fails
            act(user)
        user.reopen()
    finally:
        user.user.runner.close()
