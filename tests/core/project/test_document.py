import csv

import numpy as np
import pytest
import tifffile
from PIL import Image

from scribblecut.core import BACKGROUND, Document, InputError, Segmenter, segment
from scribblecut.core.document.edits import FillHoles
from scribblecut.core.document.solving import solve
from scribblecut.core.image.pixel_size import PixelSize
from scribblecut.core.masks.runs import Runs
from scribblecut.core.masks.stroke import Stroke
from scribblecut.core.project.export import export_folder
from scribblecut.core.project.folder import Folder

SHAPE = 120, 240
ROWS, COLUMNS = np.indices(SHAPE) + 0.5
LEFT, RIGHT = np.hypot(COLUMNS - 55, ROWS - 60) < 32, np.hypot(COLUMNS - 185, ROWS - 60) < 32
PIXELS = np.random.default_rng(0).integers(30, 45, (*SHAPE, 3), np.uint8)
PIXELS[LEFT, 0] += 180
PIXELS[RIGHT, 1:] += 180


def dab(document, label, x, y=60, radius=10, **options):
    document.draw([(x, y)], label, radius, **options)
    return np.hypot(COLUMNS - x, ROWS - y) <= radius


@pytest.fixture
def photo(tmp_path):
    Image.fromarray(PIXELS).save(tmp_path / "discs.png")
    return tmp_path / "discs.png"


@pytest.fixture
def document(photo):
    document = Document.open(photo)
    dab(document, 1, 55)
    dab(document, BACKGROUND, 120)
    return document


@pytest.fixture
def stack(tmp_path):
    pages = np.stack([np.roll(PIXELS, 4 * n, axis=0) for n in range(3)])
    tifffile.imwrite(tmp_path / "stack.tif", pages, photometric="rgb")
    return tmp_path / "stack.tif"


def test_a_stroke_selects_its_object_and_is_saved(document, photo):
    assert document.mask().dtype == np.uint8
    assert np.mean(document.mask() == LEFT) > 0.99
    document.save()
    assert Document.open(photo).work == document.work


def test_undo_and_redo_walk_through_every_kind_of_edit(document):
    edits = [
        lambda: dab(document, 2, 185),
        lambda: document.adjust(2, k=300),
        lambda: document.clean_up(0, FillHoles),
        lambda: document.set_objects([2], class_id=3),
        lambda: document.configure(0, {"everywhere": True}),
        lambda: document.configure(0, {"everywhere": False}),
        lambda: document.set_objects([1], locked=True),
        lambda: document.set_scale(PixelSize(2, 2, "mm")),
        lambda: document.set_done(0, True),
        lambda: document.delete([2]),
        lambda: document.set_mask(RIGHT * 4),
        lambda: document.clear(0),
    ]
    steps = []
    for edit in edits:
        steps.append(document.work)
        edit()
        document.finish()
    last = document.work
    for step in reversed(steps):
        document.undo()
        assert document.work == step
    while document.history.redo_time:
        document.redo()
    assert document.work == last


def test_a_drag_is_one_step_and_can_be_cancelled(document):
    before, history = document.work, document.history
    for finish in (history.cancel, lambda: (history.end(), document.undo())):
        history.begin()
        for count in range(1, 9):
            document.draw([(180 + n, 60) for n in range(count)], 2)
        assert (len(document.work.pages[0].strokes), document.committed) == (3, before)
        finish()
        assert document.work == before


def test_a_late_result_reaches_its_own_steps_only(photo):
    document = Document.open(photo)
    document.add_stroke(Stroke(1, 10, ((55, 60),)), 0)
    early = document.page(0)
    document.set_done(0, True)
    document.add_stroke(Stroke(2, 10, ((185, 60),)), 0)
    document.accept(0, early, solve(early, Segmenter(PIXELS), document.regions))
    assert document.work.unsolved == [0]
    document.undo()
    assert (document.work.done, document.work.unsolved) == ({0}, [])


@pytest.mark.parametrize("remove", ["erase", "delete"])
@pytest.mark.parametrize("x", [185, 70], ids=["apart", "on the other"])
def test_removing_a_stroke_is_like_never_having_drawn_it(document, remove, x):
    before = document.mask()
    dab(document, 2, x, radius=3)
    assert document.mask()[60, x] == 2
    if remove == "erase":
        dab(document, 1, x, radius=4, tool="eraser")
    else:
        document.delete([2])
    assert np.array_equal(document.mask(), before)


def test_the_exact_brush_and_lasso_change_nothing_else(document):
    wanted = document.mask()
    wanted[dab(document, BACKGROUND, 55, radius=14, tool="exact")] = 0
    wanted[dab(document, 1, 185, tool="exact")] = 1
    document.draw([(10, 10), (50, 10), (50, 40), (10, 40)], 2, tool="lasso")
    wanted[10:40, 10:50] = 2
    assert np.array_equal(document.mask(), wanted)


def test_a_later_stroke_overrules_earlier_ones_only_under_itself(photo):
    document = Document.open(photo)
    excluded = dab(document, BACKGROUND, 40, radius=3) | dab(document, -1, 55, 40, 4, tool="exact")
    stroke = dab(document, 1, 48, radius=7)
    assert np.array_equal(document.mask()[excluded], stroke[excluded])


def test_a_locked_object_keeps_every_pixel(document):
    before = document.mask() == 1
    document.set_objects([1], locked=True)
    for edit in (
        lambda: dab(document, 2, 80),
        lambda: dab(document, BACKGROUND, 30),
        lambda: dab(document, 1, 55, radius=30, tool="eraser"),
        lambda: document.adjust(1, beta=0),
        lambda: document.configure(0, {"everywhere": True}),
        lambda: document.set_mask(np.full(SHAPE, 3)),
        lambda: document.clear(0),
    ):
        edit()
        assert np.array_equal(document.mask() == 1, before)
    with pytest.raises(InputError, match="locked"):
        dab(document, 1, 185)
    document.set_objects([1], locked=False)
    assert np.array_equal(document.mask(), before)


def test_an_imported_mask_stays_as_it_was_away_from_corrections(document):
    rough = np.roll(LEFT, 4, axis=0)
    document.set_mask(rough)
    assert np.array_equal(document.mask(), rough)
    dab(document, 1, 185)
    assert np.array_equal(document.mask()[:, :120], rough[:, :120])
    assert np.mean(document.mask()[RIGHT]) > 0.9


def test_sliders_act_on_one_object_and_new_objects_start_from_them(document):
    dab(document, 2, 185, radius=3)
    before = document.mask()
    document.adjust(2, beta=0)
    assert np.array_equal(document.mask() == 1, before == 1)
    assert 0 < (document.mask() == 2).sum() < RIGHT.sum() / 2
    dab(document, 3, 120, 15, radius=2)
    assert [document.page(0).settings_of(n).beta for n in (1, 2, 3)] == [None, 0, 0]
    document.undo()
    document.adjust(2, beta=3)
    assert np.array_equal(document.mask(), before)


@pytest.mark.parametrize("mode", [{"everywhere": True}, {"method": "sncut"}])
def test_everywhere_and_the_papers_methods_solve_all_strokes_at_once(photo, mode):
    document, strokes = Document.open(photo), np.zeros(SHAPE, np.int16)
    strokes[dab(document, 1, 55)] = 1
    local = document.mask()
    document.configure(0, mode)
    strokes[dab(document, BACKGROUND, 120)] = BACKGROUND
    assert np.array_equal(document.mask(), segment(PIXELS, strokes, **mode))
    document.configure(0, {"everywhere": False, "method": "sncut-mrf"})
    assert np.array_equal(document.mask(), local)


def test_a_stroke_picture_gives_the_apis_pixels(photo):
    strokes = np.zeros(SHAPE, np.int16)
    strokes[55:60, 45:65], strokes[55:60, 175:195], strokes[5:9, 20:220] = 1, 2, BACKGROUND
    document = Document.open(photo)
    document.import_strokes(Runs.from_dense(strokes), 0)
    assert np.array_equal(document.mask(), segment(PIXELS, strokes))


def test_a_clean_up_is_an_edit_that_can_be_taken_back(photo):
    ring = LEFT & (np.hypot(COLUMNS - 55, ROWS - 60) > 9)
    document = Document.open(photo)
    document.set_mask(ring)
    document.clean_up(0, FillHoles)
    assert np.array_equal(document.mask(), LEFT)
    document.clean_up(0, FillHoles, wanted=False)
    assert np.array_equal(document.mask(), ring)


@pytest.mark.parametrize("remove", ["clear", "delete", "import"])
def test_removed_work_comes_back_with_undo_after_reopening(document, photo, remove):
    before = document.mask()
    document.set_done(0, True)
    if remove == "clear":
        document.clear(0)
    elif remove == "delete":
        document.delete([1])
    else:
        document.set_mask(np.zeros(SHAPE, int))
    assert not document.work.done  # or it would be exported as an image with no objects
    document.set_done(0, True)
    document.save()
    again = Document.open(photo)
    assert not again.mask().any()
    again.undo()
    assert np.array_equal(again.mask(), before)


def test_each_page_keeps_its_own_work_and_looking_writes_nothing(stack):
    document = Document.open(stack)
    dab(document, 1, 55, page=0)
    dab(document, 1, 185, page=2)
    document.set_done(0, True)
    masks = [document.mask(page) for page in range(3)]
    assert [(mask[60, 55], mask[60, 185]) for mask in masks] == [(1, 0), (0, 0), (0, 1)]
    document.save()
    saved = document.store.path.stat().st_mtime_ns
    again = Document.open(stack)
    assert all(np.array_equal(again.mask(page), masks[page]) for page in (1, 2, 0))
    again.save()
    assert (again.work.done, again.store.path.stat().st_mtime_ns) == ({0}, saved)
    again.adjust(1, beta=0, page=2)
    assert np.array_equal(again.mask(0), masks[0])
    assert again.mask(2).sum() < masks[2].sum()


def test_measuring_gives_the_rows_of_the_table(stack, tmp_path):
    document = Document.open(stack)
    document.set_mask(LEFT * 7, page=1)
    document.set_mask(RIGHT * 7, page=2)
    document.save()
    export_folder(Folder(tmp_path), "csv", tmp_path / "table.csv")
    rows = document.measure()
    assert [(row["page"], row["object"], row["pixels"]) for row in rows] == [
        (2, 7, LEFT.sum()),
        (3, 7, RIGHT.sum()),
    ]
    with (tmp_path / "table.csv").open() as file:
        cells = [{k: "" if v is None else str(v) for k, v in row.items()} for row in rows]
        assert list(csv.DictReader(file)) == cells


@pytest.mark.parametrize(
    ("edit", "words"),
    [
        (lambda d: d.draw([]), "points"),
        (lambda d: d.draw([(1, 2, 3)]), "points"),
        (lambda d: d.draw([(1, np.nan)]), "points"),
        (lambda d: d.draw("here"), "points"),
        (lambda d: d.draw([(1, 2)], label=0), "label"),
        (lambda d: d.draw([(1, 2)], label=1.5), "label"),
        (lambda d: d.draw([(1, 2)], radius=-1), "radius"),
        (lambda d: d.draw([(1, 2)], tool="pen"), "tool"),
        (lambda d: d.draw([(1, 2)], page=1), "no page 2"),
        (lambda d: d.mask(page=-1), "no page"),
        (lambda d: d.set_mask(np.zeros((3, 3), int)), "shape"),
        (lambda d: d.set_mask(np.full(SHAPE, 0.5)), "integers"),
        (lambda d: d.adjust(1, beta=-1), "beta"),
        (lambda d: d.adjust(BACKGROUND, beta=1), "object ids"),
    ],
)
def test_bad_input_is_refused_and_changes_nothing(document, edit, words):
    before = document.work
    with pytest.raises(InputError, match=words):
        edit(document)
    assert document.work is before


def test_merging_and_splitting_change_no_pixel_of_any_object(photo):
    document = Document.open(photo)
    dab(document, 3, 55)
    dab(document, 1, 55, y=40, radius=12, tool="exact")  # takes pixels from object 3
    dab(document, 2, 185)
    dab(document, 2, 230, radius=1, tool="exact")
    document.set_objects([2], class_id=7, crowd=True)
    before = document.mask()
    document.merge([2, 1])
    assert np.array_equal(document.mask(), np.where(before == 1, 2, before))
    assert document.split(2) == [2, 4]  # the speck stays with the part beside it
    document.save()
    document = Document.open(photo)
    assert np.array_equal(document.mask(), np.where(before == 1, 4, before))
    assert [(item.id, item.class_id) for item in document.work.objects] == [(2, 7), (3, 1), (4, 7)]
    assert not any(item.crowd for item in document.work.objects)
    document.adjust(2, beta=0)
    assert np.array_equal(document.mask(), np.where(before == 1, 4, before))
    document.undo()
    document.undo()  # the split, which was the last change before saving
    assert np.array_equal(document.mask(), np.where(before == 1, 2, before))


def test_a_merge_reaches_every_page(stack):
    document = Document.open(stack)
    for page in (0, 2):
        dab(document, 1, 55, page=page)
        dab(document, 2, 185, page=page)
    before = [document.mask(page) for page in range(3)]
    document.merge([1, 2])
    assert all(np.array_equal(document.mask(page), before[page] > 0) for page in range(3))


@pytest.mark.parametrize(("labels", "cause"), [([1, 9], "no object 9"), ([1, 2], "2 is locked")])
def test_a_merge_that_cannot_be_made_says_why(document, labels, cause):
    dab(document, 2, 185)
    document.set_objects([2], locked=True)
    before = document.work
    with pytest.raises(InputError, match=cause):
        document.merge(labels)
    assert document.work == before
