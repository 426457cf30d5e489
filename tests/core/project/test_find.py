import numpy as np
import pytest
import tifffile
from PIL import Image
from skimage import data

from scribblecut.app.cli import main
from scribblecut.core import Document, InputError
from scribblecut.core.document.work import Status
from scribblecut.core.masks.runs import Runs
from scribblecut.core.project.export import export_folder
from scribblecut.core.project.runs import Apply, Prepare
from tests.core.project.driver import User
from tests.stand_in import BLUE, RED, StandIn, discs, use_stand_in

COLOURS = [RED] * 5 + [BLUE] * 3
LABELS = [discs(COLOURS, seed=seed)[1] for seed in range(4)]


@pytest.fixture
def model(monkeypatch, tmp_path):
    return use_stand_in(monkeypatch, tmp_path)


@pytest.fixture
def path(tmp_path):
    (tmp_path / "set").mkdir()
    for seed in range(4):
        Image.fromarray(discs(COLOURS, seed=seed)[0]).save(tmp_path / "set" / f"{seed}.png")
    return tmp_path / "set"


@pytest.fixture
def document(path, model):
    document = Document.open(path / "0.png", assist=model)
    document.set_mask(LABELS[0] == 1)
    return document


@pytest.fixture
def user(path, model):
    user = User(path)
    user.project.solver.use_model(model)
    user.document.set_mask(LABELS[0] == 1)
    yield user
    user.runner.close()
    assert not user.errors


def covered(document, labels=LABELS[0], page=0):
    """The discs that the objects are, each of which must match one disc closely."""
    mask, found = document.mask(page), []
    for label in np.unique(mask)[1:]:
        found.append(int(np.bincount(labels[mask == label]).argmax()))
        assert ((mask == label) ^ (labels == found[-1])).sum() < 0.1 * (mask == label).sum()
    return sorted(found)


def search(user):
    user.project.finder.start(user.image)
    user.runner.wait()


def test_one_example_gives_the_others_like_it_as_one_step(document):
    before = document.mask()
    ids = document.find()
    assert covered(document) == [1, 2, 3, 4, 5]
    assert sorted(document.page(0).least_sure) == ids == [2, 3, 4, 5]
    assert np.array_equal(document.mask() == 1, before == 1)
    document.undo()
    assert np.array_equal(document.mask(), before)


def test_finding_again_adds_nothing_and_a_deleted_one_stays_away_after_reopening(document, model):
    ids, mask = document.find(), document.mask()
    assert document.find() == []
    assert np.array_equal(document.mask(), mask)
    document.delete(ids[:1])
    document.save()
    again = Document.open(document.store.image, assist=model)
    again.find(eagerness=1)
    assert not again.mask()[mask == ids[0]].any()


def test_each_class_gets_its_own(document):
    document.set_mask((LABELS[0] == 1) + 2 * (LABELS[0] == 6))
    document.set_objects([2], class_id=2)
    document.find()
    classes = {
        n: document.work.info(int(document.mask()[LABELS[0] == n].max())) for n in range(1, 9)
    }
    assert [info.class_id for info in classes.values()] == [1] * 5 + [2] * 3


def test_an_image_with_no_other_instance_gets_none(tmp_path, model):
    pixels, labels = discs([RED, BLUE, BLUE])
    Image.fromarray(pixels).save(tmp_path / "one.png")
    document = Document.open(tmp_path / "one.png", assist=model)
    document.set_mask(labels == 1)
    assert document.find() == []


def test_small_objects_in_a_large_image_are_found_once_each_in_closer_crops(tmp_path):
    pixels, labels = discs([RED] * 150, radius=8, shape=(1000, 1100))
    Image.fromarray(pixels).save(tmp_path / "large.png")
    predictor = StandIn(Document.open(tmp_path / "large.png").picture(0))
    document = Document.open(tmp_path / "large.png", predictor=predictor)
    document.set_mask(labels == 1)
    assert len(document.find()) == 149
    assert len(np.unique(labels[document.mask() > 0])) >= 150
    assert max(max(crop.shape) for crop in predictor.crops) < 700


def test_what_is_missing_is_named(document, path):
    plain = Document.open(path / "1.png")
    with pytest.raises(InputError, match="draw one object first"):
        plain.find()
    plain.set_mask(LABELS[1] == 1)
    with pytest.raises(InputError, match="needs assist"):
        plain.find()
    with pytest.raises(InputError, match="between 0 and 1"):
        document.find(eagerness=2)
    document.set_done(0, True)
    with pytest.raises(InputError, match="marked as done"):
        document.find()


def test_the_finder_follows_edits_and_one_undo_ends_it(user):
    finder, document = user.project.finder, user.document
    search(user)
    assert (covered(document), finder.searching, finder.progress) == ([1, 2, 3, 4, 5], False, 1)
    mask = document.mask()
    gone = int(document.mask()[LABELS[0] == 2].max())
    document.delete([gone])
    user.runner.wait()
    assert 2 not in covered(document)
    document.undo()
    user.runner.wait()
    assert np.array_equal(document.mask() > 0, mask > 0)
    document.undo()
    user.runner.wait()
    assert (covered(document), finder.active) == ([1], False)


def test_the_slider_gives_fewer_or_more_within_the_same_undo_step(user, path):
    pixels, labels = discs(np.linspace(RED, BLUE, 12).astype(int))
    Image.fromarray(pixels).save(path / "1.png")
    user.open(1).set_mask(labels == 1)
    search(user)
    counts = []
    for eagerness in (0, 0.5, 1):
        user.project.finder.set_eagerness(eagerness)
        user.runner.wait()
        counts.append(len(covered(user.document, labels)))
    assert counts[0] < counts[1] < counts[2]
    user.document.undo()
    assert covered(user.document, labels) == [1]


def test_an_object_of_a_new_class_is_searched_for_too(user):
    search(user)
    work, blue = user.document.committed, Runs.from_dense(1 * (LABELS[0] == 6))
    user.document.history.push(work.with_pages({0: work.pages[0].plus_masks({20: blue})}))
    user.document.set_objects([20], class_id=2)
    user.runner.wait()
    assert covered(user.document) == list(range(1, 9))


def test_suggestions_follow_their_example_to_another_class(user):
    search(user)
    user.document.set_objects([1], class_id=2)
    user.runner.wait()
    assert [group.class_id for group in user.document.page(0).suggestions] == [2]
    assert covered(user.document) == [1, 2, 3, 4, 5]


def test_suggestions_wait_for_the_end_of_a_drag(user):
    user.project.finder.start(user.image)
    user.document.history.begin()
    user.runner.wait()
    assert covered(user.document) == [1]
    user.document.history.end()
    user.runner.wait()
    assert covered(user.document) == [1, 2, 3, 4, 5]


def test_a_search_that_is_cancelled_at_once_changes_nothing(user):
    before = user.document.committed
    user.project.finder.start(user.image)
    user.project.finder.cancel()
    user.runner.wait()
    assert user.document.committed is before


def test_apply_learns_from_objects_and_exports_count_what_is_unreviewed(
    user, path, model, tmp_path
):
    user.document.set_mask(LABELS[0] * (LABELS[0] <= 5))
    user.document.set_done(0, True)
    user.run(Apply(user.folder, model=model))
    for number in (1, 2, 3):
        assert covered(Document.open(path / f"{number}.png"), LABELS[number]) == [1, 2, 3, 4, 5]
    assert user.folder.status(path / "1.png") == Status.APPLIED
    assert user.folder.sureness(path / "0.png") is None
    assert user.folder.sureness(path / "1.png") > 0.5
    assert (
        "15 unreviewed suggestions" in export_folder(user.folder, "coco", tmp_path / "out").summary
    )
    user.undo()
    assert user.folder.status(path / "1.png") == Status.NEW


def test_apply_does_only_what_is_left_until_there_is_more_to_learn(document, path, model, capsys):
    def apply():
        assert main(["apply", str(path), "--assist", model]) == 0
        return capsys.readouterr().out

    document.save()
    assert "3 images" in apply()
    assert "nothing to fill in" in apply()
    Image.fromarray(discs(COLOURS, seed=9)[0]).save(path / "9.png")
    assert "1 image," in apply()
    reviewed = Document.open(path / "1.png")
    reviewed.set_done(0, True)
    reviewed.save()
    assert "3 images" in apply()


def test_apply_without_a_model_says_that_objects_need_one(document, path, capsys):
    document.save()
    assert main(["apply", str(path)]) != 0
    assert "needs assist" in capsys.readouterr().err


def test_the_pages_of_a_stack_share_no_ids(tmp_path, model):
    stack = np.stack([discs(COLOURS, seed=seed)[0] for seed in range(3)])
    tifffile.imwrite(tmp_path / "stack.tif", stack, photometric="rgb")
    document = Document.open(tmp_path / "stack.tif")
    document.set_mask(LABELS[0] == 1)
    document.save()
    assert main(["apply", str(tmp_path / "stack.tif"), "--assist", model]) == 0
    pages = Document.open(tmp_path / "stack.tif").work.pages.values()
    assert sorted(label for page in pages for label in page.objects) == list(range(1, 12))


def test_preparing_fills_in_one_image_and_is_no_undo_step(user, path, model):
    user.run(Prepare(user.folder, path / "2.png", model))
    assert [user.folder.status(path / f"{n}.png") for n in (1, 2)] == [Status.NEW, Status.APPLIED]
    assert user.undo() is None


@pytest.mark.model
def test_sam_finds_the_coins_from_one(tmp_path):
    Image.fromarray(data.coins()).save(tmp_path / "coins.png")
    document = Document.open(tmp_path / "coins.png", assist=True)
    document.draw([(148, 51), (162, 51)])
    assert 21 <= len(document.find()) <= 23
