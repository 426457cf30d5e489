import csv

import numpy as np
import pytest
import tifffile
from scipy import ndimage

from scribblecut.app.cli import main
from scribblecut.core import BACKGROUND, Document
from scribblecut.core.document.suggestions import RegionOptions
from scribblecut.core.project.runs import Apply
from tests.core.project.driver import User
from tests.stand_in import use_stand_in

SHAPE = 80, 120
ROWS, COLUMNS = np.indices(SHAPE)
MOTHERS = {5: 2, 6: 2}


def disc(x, y, radius):
    return np.hypot(COLUMNS + 0.5 - x, ROWS + 0.5 - y) < radius


def movie():
    """Cell 1 stays in view, 2 divides into 5 and 6, 3 leaves, 4 enters, and 7 is small."""
    truth = np.zeros((8, *SHAPE), np.int32)
    for time, frame in enumerate(truth):
        frame[disc(16 + 3 * time, 16, 9)] = 1
        frame[disc(104 + 7 * time, 20, 8)] = 3
        frame[disc(-30 + 7 * time, 62, 8)] = 4
        frame[disc(70, 12, 4)] = 7
        if time < 4:
            frame[disc(70, 56, 11)] = 2
        else:
            frame[disc(68 - 2 * time, 56, 8)], frame[disc(72 + 2 * time, 56, 8)] = 5, 6
    return truth


def balls(shift=0):
    """Balls 1 and 2 touch side by side, 3 and 4 one above the other, and 5 is alone."""
    places = np.stack(np.indices((22, *SHAPE)), axis=-1) * (2, 1, 1)
    centres = [(12, 16, 16), (14, 16, 34), (11, 52, 80), (30, 54, 82), (26, 20, 96)]
    distances = np.array([np.linalg.norm(places - c - (0, 0, shift), axis=-1) for c in centres])
    return np.where(distances.min(axis=0) < 10.5, distances.argmin(axis=0) + 1, 0)


def write(folder, truth, axes):
    pixels = np.random.default_rng(0).normal(40 + 160 * (truth > 0), 5).astype(np.uint8)
    named = {"imagej": True, "metadata": {"axes": f"{axes}YX"}} if axes else {"metadata": None}
    tifffile.imwrite(folder / "stack.tif", pixels, photometric="minisblack", **named)
    return folder / "stack.tif"


def teach(document, page=0):
    document.configure(page, {"everywhere": True})
    document.draw([(9, 16), (23, 16)], 1, 2, page)
    document.draw([(16, 9), (16, 23)], 1, 2, page, example=True)
    document.draw([(16, 30), (3, 30), (3, 3), (26, 3), (50, 3), (50, 76)], BACKGROUND, 2, page)


def applied(folder, truth, axes, page=0, regions=None, arguments=()):
    document = Document.open(path := write(folder, truth, axes))
    if regions:
        document.store.classes.set_regions(regions)
    teach(document, page)
    document.save()
    assert main(["apply", str(path), *arguments]) == 0
    return Document.open(path)


def ids_by_cell(document, truth):
    """The ids that lie on most of each true cell, page by page and without repeats."""
    found = {}
    for index, page in enumerate(truth.reshape(-1, *SHAPE)):
        labels = document.finished(index).labels.dense()
        for cell in np.unique(page)[1:].tolist():
            label = int(np.bincount(labels[page == cell]).argmax())
            if label and (page == cell).sum() > 40 and label not in found.setdefault(cell, []):
                found[cell].append(label)
    return found


def one_id_each(document, truth):
    found = ids_by_cell(document, truth)
    assert all(len(labels) == 1 for labels in found.values()), found
    assert len({labels[0] for labels in found.values()}) == len(found), found
    return {cell: labels[0] for cell, labels in found.items()}


@pytest.fixture
def tracked(tmp_path):
    return applied(tmp_path, movie(), "T")


def again(document):
    """Save, make every page's regions anew, and apply again."""
    document.save()
    document.store.classes.set_regions(RegionOptions(0.5, 5))
    assert main(["apply", str(document.store.image)]) == 0
    return Document.open(document.store.image)


def test_cells_that_enter_leave_and_divide_each_have_one_id(tracked):
    ids = one_id_each(tracked, movie())
    assert sorted(ids.values()) == list(range(1, 8))
    parents = {cell: tracked.work.info(label).parent for cell, label in ids.items()}
    assert parents == {cell: ids.get(MOTHERS.get(cell)) for cell in ids}
    assert tracked.work.infos_on(tracked.page(7))[ids[5]].parent == ids[2]
    assert tracked.work.own_pages == {0}


def test_the_table_and_the_label_tiff_have_the_ids_and_masks_the_stroke_labels(tracked, tmp_path):
    ids, truth = one_id_each(tracked, movie()), movie()
    out = tmp_path.parent / f"{tmp_path.name}-out"
    for name in ("csv", "tiff"):
        assert main(["export", str(tmp_path), "--format", name, "-o", str(out / name)]) == 0
    stack = tifffile.imread(next((out / "tiff").glob("*.tif")))
    assert (stack == np.array([0, *map(ids.get, range(1, 8))])[truth]).mean() > 0.98
    rows = list(csv.DictReader((out / "csv/measurements.csv").open(encoding="utf-8-sig")))
    assert [row["page"] for row in rows if int(row["object"]) == ids[2]] == list("1234")
    assert {int(row["object"]) for row in rows} == set(ids.values())
    assert set(np.unique(tracked.mask(6))) == {0, 1}


def test_touching_balls_are_one_object_each_with_its_own_voxels(tmp_path):
    document = applied(tmp_path, balls(), "Z", 6, RegionOptions(0.5))
    labels = np.stack([document.finished(n).labels.dense() for n in range(22)])
    assert len(np.unique(labels)) == 6
    for ball in range(1, 6):
        found = labels == np.bincount(labels[balls() == ball]).argmax()
        assert (found & (balls() == ball)).sum() > 0.85 * (found | (balls() == ball)).sum()


def test_a_hyperstack_has_bodies_that_are_linked_in_time(tmp_path):
    truth = np.stack([balls(shift) for shift in (0, 4, 8)])[:, :12]
    truth[:, 10:] = 0
    truth[truth == 4] = 0
    document = applied(tmp_path, truth, "TZ", 6, RegionOptions(0.5))
    assert len(one_id_each(document, truth)) == 4


def test_a_stack_that_names_no_axis_is_linked_only_once_it_is_told(tmp_path, capsys):
    document = applied(tmp_path, movie(), "")
    assert "--along" in capsys.readouterr().err
    assert len(ids_by_cell(document, movie())[1]) == 8
    assert main(["apply", str(tmp_path), "--along", "time"]) == 0
    ids = one_id_each(document := Document.open(document.store.image), movie())
    assert one_id_each(again(document), movie()) == ids
    assert not capsys.readouterr().err


def test_an_uncounted_class_is_one_object_through_the_stack(tmp_path):
    document = applied(tmp_path, movie(), "T", regions=RegionOptions(uncounted=frozenset({1})))
    assert len({row["object"] for row in document.measure()}) == 1


def test_ids_outlast_new_limits_another_example_and_another_run(tracked):
    ids = one_id_each(tracked, movie())
    tracked.use_regions(RegionOptions(0.5, 70))
    assert one_id_each(tracked, movie()) == {cell: n for cell, n in ids.items() if cell != 7}
    tracked.use_regions(RegionOptions())
    assert one_id_each(tracked, movie()) == ids
    tracked.draw([(66, 56), (74, 56)], 1, 2, example=True)
    assert one_id_each(tracked, movie()) == ids
    tracked.draw([(25, 16), (25, 27)], ids[1], 2, 3, example=False)
    assert one_id_each(document := again(tracked), movie()) == ids
    assert document.work.info(ids[6]).parent == ids[2]


def test_a_split_and_then_a_merge_each_outlast_another_run(tracked):
    ids = one_id_each(tracked, movie())
    old, new = tracked.split(ids[2], 2)
    for document in (tracked, again(tracked)):
        assert ids_by_cell(document, movie())[2] == [old, new]
        assert [document.page(n).holds_any([new]) for n in range(4)] == [False, False, True, True]
        assert document.work.info(ids[5]).parent == new
    document.merge([old, new], 3)
    assert one_id_each(document, movie()) == ids
    assert document.work.info(ids[5]).parent == old
    assert one_id_each(again(document), movie()) == ids


def test_tracks_that_never_meet_can_be_merged_without_editing_every_page(tracked):
    ids = one_id_each(tracked, movie())
    tracked.merge([ids[3], ids[4]], 7)
    for document in (tracked, again(tracked)):
        found = ids_by_cell(document, movie())
        assert found[3] == found[4] == [ids[3]]
        assert len(document.work.own_pages) < 5


def test_bodies_can_be_merged_and_split_along_slices(tmp_path):
    document = applied(tmp_path, balls(), "Z", 6, RegionOptions(0.5))
    lower, upper, alone = (
        int(document.page(page).labels.dense()[place])
        for page, place in ((5, (52, 80)), (15, (54, 82)), (13, (20, 96)))
    )
    document.merge([lower, upper], 15)
    _, new = document.split(alone, 13)
    found = ids_by_cell(again(document), balls())
    assert (found[3], found[4], found[5]) == ([lower], [lower], [alone, new])


def test_a_deleted_track_stays_away_and_its_pages_can_still_be_applied_to(tracked):
    ids = one_id_each(tracked, movie())
    tracked.delete([ids[7], ids[2]], 2)
    document = again(tracked)
    assert document.work.own_pages == {0, 2}
    assert one_id_each(document, movie()) == {c: n for c, n in ids.items() if c not in (2, 7)}
    assert document.work.info(ids[5]).parent is None


def test_one_undo_takes_back_a_run_with_its_links(tmp_path):
    write(tmp_path, balls(), "Z")
    user = User(tmp_path)
    user.project.set_regions(user.folder.classes, RegionOptions(0.5))
    teach(user.document, 6)
    works = [user.document.work]
    for _ in range(2):
        user.run(Apply(user.folder))
        works.append(user.document.work)
    assert len({row["object"] for row in user.document.measure()}) == 5
    for work in works[1::-1]:
        user.undo()
        assert user.document.work == work
    user.redo()
    assert user.document.work == works[1]
    assert user.quit()
    assert not user.errors


def test_found_objects_take_the_ids_of_those_that_the_user_drew(tmp_path, monkeypatch):
    model, truth = use_stand_in(monkeypatch, tmp_path), movie()
    truth[truth == 7] = 0
    path, pixels = (
        tmp_path / "stack.tif",
        np.uint8([(120, 170, 120), (220, 40, 40)])[np.sign(truth)],
    )
    tifffile.imwrite(path, pixels, imagej=True, metadata={"axes": "TYXS"})
    document = Document.open(path)
    document.set_mask(10 * ndimage.label(truth[1])[0], 1)
    document.save()
    drawn = ids_by_cell(document, truth)
    assert main(["apply", str(path), "--assist", model]) == 0
    ids = one_id_each(document := Document.open(path), truth)
    assert {cell: [ids[cell]] for cell in drawn} == drawn
    assert document.work.info(ids[5]).parent == ids[2]
    assert document.page(5).least_sure
    assert all(document.page(n).holds_any([ids[1]]) for n in range(8))
