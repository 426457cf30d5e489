"""A region of "everywhere" is an object like any other, and the user's own is left alone."""

import csv
import json
from contextlib import suppress

import numpy as np
import pytest
import tifffile
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from PIL import Image
from pycocotools.coco import COCO

from scribblecut.app.cli import main
from scribblecut.core import BACKGROUND, Document, InputError, segment
from scribblecut.core.document.edits import FillHoles, RemoveSpecks
from scribblecut.core.document.suggestions import RegionOptions
from scribblecut.core.document.work import Status
from scribblecut.core.masks.runs import Runs
from scribblecut.core.project.export import export_folder
from scribblecut.core.project.folder import Folder

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning:pycocotools")
SHAPE = 64, 120
ROWS, COLUMNS = np.indices(SHAPE) + 0.5
A, B, SMALL, C, D, DIM = (15, 14), (40, 14), (62, 14), (20, 46), (55, 46), (100, 30)
RADII = {A: 8, B: 8, SMALL: 4, C: 9, D: 11, DIM: 9}
STROKES = np.zeros(SHAPE, np.int16)
STROKES[12:16, 12:18], STROKES[28:31, 4:80], STROKES[28:32, 97:103] = 1, BACKGROUND, 2


def disc(centre, radius=None):
    return np.hypot(COLUMNS - centre[0], ROWS - centre[1]) <= (radius or RADII[centre])


def picture(seed=0):
    pixels = np.random.default_rng(seed).integers(20, 30, SHAPE)
    return (pixels + sum(disc(at) * (90 if at == DIM else 200) for at in RADII)).astype(np.uint8)


def taught(path):
    document = Document.open(path)
    document.configure(0, {"everywhere": True})
    document.import_strokes(Runs.from_dense(STROKES), 0)
    document.set_label_class(2, document.store.classes.add("dim").id)
    document.save()
    return document


@pytest.fixture
def cells(tmp_path):
    (tmp_path / "in").mkdir()
    for seed in range(2):
        Image.fromarray(picture(seed)).save(tmp_path / f"in/{seed}.png")
    return taught(tmp_path / "in/0.png")


@pytest.fixture
def stack(tmp_path):
    pages = np.stack([picture(seed) for seed in range(3)])
    tifffile.imwrite(tmp_path / "s.tif", pages, imagej=True, metadata={"axes": "ZYX"})
    return taught(tmp_path / "s.tif")


def at(document, point, page=0):
    return [*document.finished(page).objects.at(point), 0][0]


def objects(document, page=0):
    return document.finished(page).objects.each()


def own(document, page=0):
    masks = document.finished(page).masks
    return {label: (mask, document.work.info(label)) for label, mask in masks.items()}


def reopened(document):
    document.save()
    again = Document.open(document.store.image)
    again.finish()
    assert again.work == document.work
    return again


def exported(document, format):
    out = document.store.image.parent.with_name(format)
    document.save()
    export_folder(Folder(document.store.image.parent), format, out)
    return out


def trim(document, page=0):
    """Takes more than half off the disc D."""
    document.draw(
        [(40, 30), (70, 30), (70, 49), (40, 49)], -1, 1, page, tool="lasso", example=False
    )


def test_each_region_is_a_suggested_object_with_its_own_id_and_row(cells):
    rows = cells.measure()
    assert [row["object"] for row in rows] == [row["region"] for row in rows] == [1, 2, 3, 4, 5, 6]
    assert {row["object"]: (row["label"], row["class"]) for row in rows} == {
        at(cells, point): (2, "dim") if point == DIM else (1, "object") for point in RADII
    }
    assert all(cells.work.is_suggestion(label, 0) for label in objects(cells))
    cells.set_done(0, True)
    assert not any(cells.work.is_suggestion(label, 0) for label in objects(cells))


def test_masks_hold_the_stroke_labels_that_segment_gives(cells):
    wanted = segment(picture(), STROKES, everywhere=True)
    assert np.array_equal(cells.mask(), wanted)
    cells.cut([(55, 30), (55, 63)])
    cells.merge([at(cells, A), at(cells, B)])
    cells.set_objects([at(cells, C)], class_id=2)
    assert np.array_equal(cells.mask(), wanted)
    out = exported(cells, "masks")
    assert np.array_equal(Image.open(out / "0.png"), wanted)
    (table,) = out.glob("*.csv")
    rows = csv.DictReader(table.read_text("utf-8-sig").splitlines())
    assert [(row["object"], row["class"]) for row in rows] == [("1", "object"), ("2", "dim")]


def split_in_two(document, label):
    document.draw([(55, 30), (55, 63)], BACKGROUND, 1.5, tool="exact", example=False)
    assert len(document.split(label)) == 2


# Each takes the document and the id of the disc D, and says how many objects it leaves of that.
EDITS = {
    "brush": (lambda d, n: d.draw([(55, 46), (72, 46)], n, 2), 1),
    "trim": (lambda d, n: trim(d), 1),
    "merge": (
        lambda d, n: (
            trim(d),
            d.draw([(80, 55)], 9, 2, tool="exact", example=False),
            d.merge([n, 9]),
        ),
        1,
    ),
    "split": (split_in_two, 2),
    "cut": (lambda d, n: d.cut([(55, 30), (55, 63)]), 2),
    "delete": (lambda d, n: d.delete([n]), 0),
    "trim and delete": (lambda d, n: (trim(d), d.delete([n])), 0),
    "paint away": (lambda d, n: d.draw([D], -1, 14, tool="exact", example=False), 0),
    "hide": (lambda d, n: d.set_objects([n], hidden=True), 1),
    "lock": (lambda d, n: d.set_objects([n], locked=True), 1),
    "class": (lambda d, n: d.set_objects([n], class_id=2), 1),
}


@pytest.mark.parametrize("name", EDITS)
def test_an_edit_makes_a_region_the_users_own_and_changes_no_other(cells, name):
    (edit, count), label, before = EDITS[name], at(cells, D), objects(cells)
    edit(cells, label)
    changed = own(reopened(cells))
    assert (len(changed), label in changed) == (count, count > 0)
    suggested = {n: mask for n, mask in objects(cells).items() if cells.work.is_suggestion(n, 0)}
    assert suggested == {n: mask for n, mask in before.items() if n != label}
    while cells.page(0).edits or cells.page(0).rejected:
        cells.undo()
    assert objects(cells) == before


def assert_spared_by(document, run):
    """Nothing changes in the user's own objects, and nothing is suggested on the disc D."""
    before = own(document)
    run()
    assert own(document) == before
    assert not document.page(0).suggested.dense()[disc(D)].any()
    assert at(document, C)


@pytest.mark.parametrize("name", EDITS)
def test_no_run_of_the_classifier_changes_an_edited_region_or_brings_one_back(cells, name):
    EDITS[name][0](cells, at(cells, D))
    cells = reopened(cells)
    for run in (
        lambda: cells.draw([(52, 42), (58, 42)], 1, 2, example=True),
        lambda: cells.draw([(5, 60), (30, 60)], BACKGROUND, 1),
        lambda: cells.configure(0, {"gamma": 0.5}),
        lambda: cells.use_regions(RegionOptions(1, 100, 300)),
        lambda: cells.use_regions(RegionOptions(uncounted=frozenset({1}))),
    ):
        assert_spared_by(cells, run)


@pytest.mark.parametrize("name", EDITS)
@pytest.mark.parametrize("command", ["apply", "propagate"])
def test_apply_and_propagate_spare_an_edited_region(cells, command, name):
    folder = cells.store.image.parent
    assert main([command, str(folder)]) == 0
    filled = Document.open(folder / "1.png")
    assert len(objects(filled)) == 6
    EDITS[name][0](filled, at(filled, D))
    filled.save()
    cells.delete([at(cells, SMALL)])
    cells.save()
    assert main([command, str(folder)]) == 0
    again = Document.open(folder / "1.png")
    assert own(again) == own(filled)
    if command == "propagate":  # which goes on with the objects that the user has left alone
        filled.delete([at(filled, SMALL)])
    assert objects(again) == objects(filled)
    assert not at(Document.open(folder / "0.png"), SMALL)


def test_a_clean_up_of_an_applied_image_outlasts_the_next_run(cells):
    main(["apply", str(cells.store.image.parent)])
    applied = Document.open(cells.store.image.with_name("1.png"))
    applied.clean_up(0, RemoveSpecks)
    assert reopened(applied).work.status == Status.STARTED


def test_sliders_and_examples_leave_the_objects_of_a_done_page_alone(cells):
    cells.set_done(0, True)
    before = objects(cells)
    cells.adjust(1, beta=0)
    assert objects(cells) == before
    cells.draw([(80, 55)], 2, 2, tool="exact")
    after = objects(cells)
    assert (before.items() < after.items(), len(after), cells.mask()[55, 80]) == (True, 7, 2)


def test_the_command_can_still_adjust_a_done_page(cells, tmp_path):
    cells.set_done(0, True)
    cells.save()
    assert main(["segment", str(cells.store.image), "--beta", "0", "--save"]) == 0
    again = Document.open(cells.store.image)
    assert np.array_equal(again.mask(), segment(picture(), STROKES, everywhere=True, beta=0))
    assert again.work.done == {0}


def test_a_locked_region_takes_no_stroke(cells):
    label, before = at(cells, D), objects(cells)
    cells.set_objects([label], locked=True)
    trim(cells)
    assert cells.cut([(55, 30), (55, 63)]) == []
    with pytest.raises(InputError, match="locked"):
        cells.draw([D], label)
    assert objects(cells) == before


def test_a_line_cuts_a_drawn_object_too_and_loses_no_pixel(cells):
    plain = Document.open(cells.store.image.with_name("1.png"))
    plain.set_mask(disc(C) * 3 + disc(D) * 4)
    assert plain.cut([(20, 46), (40, 46), (70, 46)]) == [4, 5]
    assert np.array_equal(plain.mask() > 3, disc(D))
    assert np.array_equal(plain.mask() == 3, disc(C))
    assert plain.mask()[40, 55] != plain.mask()[52, 55]


def test_a_class_that_is_not_counted_is_one_object(cells):
    mask = cells.mask()
    cells.store.classes.set_regions(RegionOptions(min_pixels=100, uncounted=frozenset({1})))
    again = Document.open(cells.store.image)
    rows = {row["class"]: row["pixels"] for row in again.measure()}
    assert (len(objects(again)), rows) == (
        2,
        {"object": (mask == 1).sum(), "dim": (mask == 2).sum()},
    )
    again.set_label_class(1, 2)
    assert len(objects(again)) == 5


def test_giving_a_stroke_label_a_class_renumbers_nothing(cells):
    cells.delete([at(cells, A)])
    before = objects(cells)
    cells.set_label_class(1, 2)
    assert objects(cells) == before
    assert {row["class"] for row in cells.measure()} == {"dim"}


def test_undo_keeps_to_the_present_size_limit(cells):
    cells.delete([at(cells, A)])
    cells.use_regions(RegionOptions(min_pixels=100))
    cells.finish()
    cells.undo()
    assert [bool(at(cells, point)) for point in (A, SMALL)] == [True, False]
    cells.redo()
    assert [bool(at(cells, point)) for point in (A, SMALL)] == [False, False]


def test_switching_everywhere_off_and_on_gives_back_the_objects_and_the_regions(cells):
    before = objects(cells)
    cells.configure(0, {"everywhere": False})
    assert np.array_equal(cells.mask(), segment(picture(), STROKES))
    assert [row["class"] for row in reopened(cells).measure()] == ["object", "dim"]
    cells.configure(0, {"everywhere": True})
    assert objects(cells) == before
    assert cells.work.label_classes == {1: 1, 2: 2}


def test_an_edited_region_stays_apart_from_the_objects_when_everywhere_goes_off(cells):
    cells.delete([1])
    cells.draw([(80, 55)], 1, 2, tool="exact", example=False)  # its id is a stroke label's too
    (kept,) = cells.finished(0).masks.items()
    cells.configure(0, {"everywhere": False})
    assert kept in objects(cells).items()
    assert len({cells.mask()[y, x] for x, y in (A, DIM, (80, 55))} - {0}) == 3
    assert [cells.work.info(at(cells, point)).class_id for point in (A, DIM)] == [1, 2]


def test_a_region_is_one_object_through_a_stack(stack):
    assert main(["apply", str(stack.store.image)]) == 0
    stack = Document.open(stack.store.image)
    assert sorted(row["object"] for row in stack.measure()) == sorted(3 * list(range(1, 7)))
    before = [objects(stack, page) for page in range(3)]
    stack.delete([label := at(stack, D, 1)], page=1)
    for page in before:
        del page[label]
    assert [objects(reopened(stack), page) for page in range(3)] == before
    assert stack.work.own_pages == {0, 1}


def test_regions_are_propagated_with_their_ids_and_classes(stack):
    before = objects(stack)
    stack.propagate()
    assert objects(stack) == before
    assert all(at(stack, point, 2) == at(stack, point) for point in RADII)
    assert stack.work.is_suggestion(at(stack, D), 2)
    assert np.mean(stack.mask(2) == stack.mask(0)) > 0.97
    stack.set_label_class(1, stack.store.classes.add("bright").id)
    rows = reopened(stack).measure()
    assert {(row["label"], row["class"]) for row in rows} == {(1, "bright"), (2, "dim")}
    ids = np.stack([stack.page(page).labels.dense() for page in range(3)])
    assert all(row["voxels"] == (ids == row["object"]).sum() for row in rows)
    stack.delete([at(stack, D)], page=1)
    stack.draw([(5, 60), (30, 60)], BACKGROUND, 1)
    stack.propagate()
    assert [at(stack, D, page) for page in range(3)] == [0, 0, 0]


def test_a_cleared_page_keeps_its_settings_and_new_pages_follow_the_last_worked_on(stack):
    stack.configure(1, {"everywhere": False})
    stack.draw([A], 20, page=1)
    stack.clear(0)
    assert stack.page(0).classification
    stack.draw([B], 21, page=1)
    assert not stack.page(2).classification


def test_a_mask_set_beside_a_classified_page_keeps_its_values(stack):
    stack.start_again(1)
    stack.set_mask(labels := disc(A) * 1 + disc(B) * 2 + disc(C) * 3, page=1)
    assert np.array_equal(reopened(stack).mask(1), labels)


def test_ids_past_32767_are_drawn_propagated_saved_and_exported(stack):
    stack.start_again(0)
    stack.set_mask(disc(A) * 40_000)
    stack.draw([D], 70_000, 4)
    stack.draw([(55, 54)], BACKGROUND, 2)
    assert stack.cut([(15, 0), (15, 28)]) == [40_000, 70_001]
    stack.propagate()
    masks = np.stack([reopened(stack).mask(page) for page in range(3)])
    assert np.unique(masks[2]).tolist() == [0, 40_000, 70_000, 70_001]
    assert np.array_equal(tifffile.imread(exported(stack, "tiff") / "s.tif"), masks)
    stack.configure(0, {"method": "sncut"})
    assert stack.mask()[46, 55] == 70_000


def test_more_regions_than_stroke_labels_can_number_are_each_an_object(tmp_path):
    labels = np.kron(np.ones((200, 200), np.uint8), np.array([[1, 0], [0, 0]], np.uint8))
    Image.fromarray(labels * 200).save(tmp_path / "a.png")
    document = Document.open(tmp_path / "a.png")
    document.configure(0, {"everywhere": True})
    document.set_mask(labels)
    found = document.page(0).suggestions[0].found
    document.merge([40_000, 39_999])
    document.draw([(398.5, 398.5), (399.5, 398.5)], 40_000, 0.5, tool="exact")
    document.delete([39_000])
    assert document.page(0).suggestions[0].found is found  # or each undo step would hold a copy
    labels[398, 399], labels[388, 398] = 1, 0
    assert len(reopened(document).page(0).objects) == 39_998
    assert np.array_equal(document.mask(), labels)


BOXES = {"small": (30, 20, 45, 35), "large": (10, 10, 70, 50), "front": (60, 40, 90, 60)}


@pytest.fixture
def overlapping(tmp_path):
    """Objects 1, 2 and 3 from back to front: the small one lies wholly behind the large one."""
    (tmp_path / "in").mkdir()
    Image.fromarray(picture()).save(tmp_path / "in/a.png")
    shapes = [
        {"label": name, "shape_type": "rectangle", "points": [box[:2], box[2:]]}
        for name, box in BOXES.items()
    ]
    (tmp_path / "in/a.json").write_text(json.dumps({"shapes": shapes, "imagePath": "a.png"}))
    assert main(["import", str(tmp_path / "in")]) == 0
    return Document.open(tmp_path / "in/a.png")


def in_front(document):
    return [int(document.mask()[y, x]) for x, y in ((35, 25), (65, 45))]


def test_overlaps_keep_their_order_through_edits_undo_and_saving(overlapping):
    assert in_front(overlapping) == [2, 3]
    overlapping.draw([(110, 20)], 3, 40, tool="exact")  # now the largest
    overlapping.draw([(2, 60)], 1, 2, tool="exact")
    overlapping.draw([(12, 12)], BACKGROUND, 2, tool="exact")
    assert in_front(reopened(overlapping)) == [2, 3]
    overlapping.cut([(20, 0), (20, 55)])
    assert in_front(overlapping) == [2, 3]
    overlapping.merge([1, 3])  # it lies where the foremost of the two lay
    again = reopened(overlapping)
    assert in_front(again) == [1, 1]
    again.undo()
    assert in_front(again) == [2, 3]


def test_exported_pictures_keep_the_order_of_overlaps_and_the_others_whole_masks(overlapping):
    overlapping.merge([1, 3])
    overlapping.draw([(110, 20)], 1, 35, tool="exact")  # so it is not in front for being smaller
    mask = overlapping.mask()
    assert in_front(overlapping) == [1, 1]
    assert np.array_equal(Image.open(exported(overlapping, "masks") / "a.png"), mask)
    assert np.array_equal(tifffile.imread(exported(overlapping, "tiff") / "a.tif"), mask)
    (voc,) = exported(overlapping, "voc").rglob("SegmentationObject/a.png")
    assert np.array_equal(Image.open(voc), mask)
    coco = COCO(exported(overlapping, "coco") / "annotations.json")
    assert [coco.cats[a["category_id"]]["name"] for a in coco.anns.values()] == ["small", "large"]
    assert all(coco.annToMask(annotation)[25, 35] for annotation in coco.anns.values())
    (yolo,) = exported(overlapping, "yolo").rglob("labels/train/a.txt")
    assert len(yolo.read_text().splitlines()) == 2


POINT = st.sampled_from([*RADII, (80, 55), (28, 14)])
PAGE, LABEL = st.integers(0, 2), st.sampled_from([1, 2, 3, BACKGROUND])
TOOL = st.sampled_from(["brush", "exact", "eraser"])
# Each takes the document, a page, two points, a label and a tool.
USES = [
    lambda d, n, p, q, label, tool: d.draw([p], label, 3, n, tool=tool),
    lambda d, n, p, q, label, tool: d.draw(
        [p, q], at(d, p, n) or label, 2, n, tool=tool, example=False
    ),
    lambda d, n, p, q, *_: d.merge([at(d, p, n), at(d, q, n)], n),
    lambda d, n, p, *_: d.split(at(d, p, n), n),
    lambda d, n, p, *_: d.cut([(p[0], 0), (p[0], 64)], n),
    lambda d, n, p, *_: d.delete([at(d, p, n)], n),
    lambda d, n, p, q, label, _: d.set_objects([at(d, p, n)], n, locked=label > 1, class_id=2),
    lambda d, n, p, q, label, _: d.configure(n, {"everywhere": label > 1}),
    lambda d, n, p, q, label, _: d.set_mask(disc(p, 9) * abs(label), n),
    lambda d, n, p, q, label, _: d.clean_up(n, FillHoles, wanted=label > 0),
    lambda d, n, p, q, label, _: d.delete_label(label, n),
    lambda d, n, *_: d.set_done(n, n not in d.work.done),
    lambda d, n, *_: d.clear(n),
    lambda d, *_: d.propagate(),
    lambda d, n, *_: d.use_regions(RegionOptions(min_pixels=60 * n)),
    lambda d, *_: d.undo(),
]


@settings(
    max_examples=60,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
@given(
    st.lists(
        st.tuples(st.sampled_from(USES), PAGE, POINT, POINT, LABEL, TOOL), min_size=4, max_size=12
    )
)
def test_after_any_use_each_id_is_one_object_and_the_saved_work_opens(stack, uses):
    saved = stack.store.path.read_bytes()
    document = Document.open(stack.store.image)
    try:
        for use, *arguments in uses:
            with suppress(InputError):
                use(document, *arguments)
            document.finish()
            for page in document.work.pages.values():
                ids = [*page.own, *page.suggested_ids.tolist()]
                assert len(set(ids)) == len(ids)
                assert sum(page.objects.areas.values()) == page.labels.area
                assert document.work.painted(page).filled(1) == page.labels.filled(1)
        document.save()
        assert Document.open(stack.store.image).store.work == document.work
    finally:
        stack.store.path.write_bytes(saved)
