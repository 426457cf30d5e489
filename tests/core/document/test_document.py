from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage

from scribblecut.core import BACKGROUND, Segmenter
from scribblecut.core.document.document import Document
from scribblecut.core.document.solve import finished_mask, preview_mask
from scribblecut.core.document.work import Cleanup, Work
from scribblecut.core.image.pixel_size import PixelSize
from scribblecut.core.masks.runs import Runs
from scribblecut.core.masks.stroke import Stroke, Tool
from scribblecut.core.settings import Settings

SHAPE = 120, 240
ROWS, COLUMNS = np.indices(SHAPE) + 0.5
LEFT, RIGHT = np.hypot(COLUMNS - 55, ROWS - 60) < 32, np.hypot(COLUMNS - 185, ROWS - 60) < 32
PIXELS = np.random.default_rng(0).integers(30, 45, (*SHAPE, 3), np.uint8)
PIXELS[LEFT, 0] += 180
PIXELS[RIGHT, 1:] += 180


def dab(label, x, y=60, radius=10, tool=Tool.BRUSH):
    return Stroke(label, radius, ((x, y),), tool)


def covered(stroke):
    return np.hypot(COLUMNS - stroke.points[0][0], ROWS - stroke.points[0][1]) <= stroke.radius


@pytest.fixture(scope="module")
def segmenter():
    return Segmenter(PIXELS)


@pytest.fixture
def mask(segmenter):
    def finish(document):
        document.accept(document.work, finished_mask(document.work, segmenter))
        return document.work.mask.dense()

    return finish


@pytest.fixture
def document():
    document = Document(Work(SHAPE))
    document.draw(dab(1, 55))
    document.draw(dab(BACKGROUND, 120))
    return document


def test_plain_strokes_give_the_apis_pixels(document, mask, segmenter):
    strokes = covered(dab(1, 55)).astype(np.int16) - covered(dab(BACKGROUND, 120))
    assert np.mean(preview_mask(document.work, segmenter).dense() == LEFT) > 0.97
    assert np.array_equal(mask(document), Segmenter(PIXELS).segment(strokes))
    assert np.mean(mask(document) == LEFT) > 0.99


def test_undo_and_redo_walk_through_every_kind_of_edit(document, mask):
    edits = [
        lambda: document.draw(dab(2, 185), class_id=3),
        lambda: document.set_settings(Settings(k=300)),
        lambda: document.set_cleanup(Cleanup(fill_holes=True)),
        lambda: document.set_class(2, 1),
        lambda: document.set_hidden(2, True),
        lambda: document.set_locked(1, True),
        lambda: document.set_scale(PixelSize(2, 2, "mm")),
        lambda: document.set_done(True),
        lambda: document.delete_object(2),
        document.add_object,
        document.clear,
        lambda: document.import_mask(Runs.from_dense(RIGHT * 4)),
        document.set_done_and_empty,
    ]
    steps, revisions = [], []
    for edit in edits:
        mask(document)
        steps.append(document.work)
        edit()
        revisions.append(document.snapshot.revision)
    last = document.work
    assert (last.done, last.mask) == (True, Runs.empty(SHAPE))
    assert revisions == sorted(set(revisions))
    for step in reversed(steps):
        document.undo()
        assert document.work is step or document.work == step
    while document.can_redo:
        document.redo()
    assert document.work == last


def test_a_drag_is_one_step_and_can_be_cancelled(document):
    before = document.work
    for finish in (document.cancel, lambda: (document.end(), document.undo())):
        document.begin()
        for count in range(1, 9):
            document.draw(Stroke(2, 3, tuple((180 + n, 60) for n in range(count))))
        assert (len(document.work.strokes), document.committed) == (3, before)
        finish()
        assert document.work == before


def test_a_late_mask_reaches_its_own_step_only(document):
    early, result = document.work, Runs.from_dense(LEFT)
    document.set_done(True)
    document.draw(dab(2, 185))
    document.accept(early, result)
    assert document.work.mask is None
    document.undo()
    assert (document.work.done, document.work.mask) == (True, result)


@pytest.mark.parametrize("remove", ["erase", "delete"])
def test_removing_a_stroke_is_like_never_having_drawn_it(document, mask, remove):
    before = mask(document)
    document.draw(dab(2, 185))
    assert mask(document)[60, 160] == 2
    if remove == "erase":
        document.draw(dab(0, 185, radius=12, tool=Tool.ERASER))
    else:
        document.delete_object(2)
    assert np.array_equal(mask(document), before)


def test_the_exact_brush_and_lasso_change_nothing_else(document, mask):
    wanted = mask(document)
    for stroke in (dab(BACKGROUND, 55, radius=14, tool=Tool.EXACT), dab(1, 185, tool=Tool.EXACT)):
        document.draw(stroke)
        wanted[covered(stroke)] = max(stroke.label, 0)
    document.draw(Stroke(2, 0, ((10, 10), (50, 10), (50, 40), (10, 40)), Tool.LASSO))
    wanted[10:40, 10:50] = 2
    assert np.array_equal(mask(document), wanted)


def test_a_locked_object_keeps_every_pixel(document, mask):
    assert not document.set_locked(1, True)
    before = mask(document) == 1
    assert document.set_locked(1, True)
    for stroke in (dab(2, 80), dab(BACKGROUND, 30), dab(1, 185), dab(0, 55, 60, 30, Tool.ERASER)):
        document.draw(stroke)
        assert np.array_equal(mask(document) == 1, before)
    document.clear()
    assert np.array_equal(mask(document), before)


def test_an_imported_mask_stays_as_it_was_away_from_corrections(document, mask):
    rough = np.roll(LEFT, 4, axis=0)
    document.import_mask(Runs.from_dense(rough))
    assert np.array_equal(mask(document), rough)
    document.draw(dab(1, 185))
    assert np.array_equal(mask(document)[:, :120], rough[:, :120])
    assert mask(document)[covered(dab(1, 185))].all()


@pytest.fixture(params=[{"release": "0.1"}, {"predictor": "a model that is not here"}])
def foreign(request, document):
    """Saved work whose mask is three pixels fatter than this solver's."""
    document.draw(dab(1, 185))
    saved = Runs.from_dense(ndimage.binary_dilation(LEFT | RIGHT, iterations=3))
    return Document(replace(document.work, mask=saved, **request.param))


def test_foreign_work_changes_only_where_it_is_edited(foreign, mask):
    saved = foreign.work.mask.dense()
    foreign.set_done(True)
    assert np.array_equal(mask(foreign), saved)
    foreign.draw(dab(BACKGROUND, 210, radius=4))
    assert np.array_equal(mask(foreign)[:, :150], saved[:, :150])
    assert not mask(foreign)[60, 210]
    foreign.undo()
    assert np.array_equal(foreign.work.mask.dense(), saved)


def test_erasing_an_old_stroke_of_foreign_work_removes_its_part_and_no_more(foreign, mask):
    saved = foreign.work.mask.dense()
    foreign.draw(dab(0, 185, radius=12, tool=Tool.ERASER))
    assert np.array_equal(mask(foreign), saved * (COLUMNS < 120))


def test_erasing_a_new_stroke_of_foreign_work_brings_the_saved_pixels_back(foreign, mask):
    saved = foreign.work.mask.dense()
    foreign.draw(dab(BACKGROUND, 210, radius=4))
    assert not np.array_equal(mask(foreign), saved)
    foreign.draw(dab(0, 210, radius=6, tool=Tool.ERASER))
    assert np.array_equal(mask(foreign), saved)
