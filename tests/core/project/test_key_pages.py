"""Each object has its own key pages, in a stack and in a folder of frames."""

import numpy as np
import pytest
import tifffile
from PIL import Image

from scribblecut.app.cli import main
from scribblecut.core import Document, InputError
from scribblecut.core.masks.runs import Runs
from scribblecut.core.project.ending import EndObjects
from scribblecut.core.project.folder import Folder
from scribblecut.core.project.project import Project
from tests import scenes

TRUTH, FRAMES = scenes.drifting(9)


def stack(path, pixels=FRAMES, axes="TYXS"):
    tifffile.imwrite(path, pixels, imagej=True, metadata={"axes": axes})
    return Document.open(path)


@pytest.fixture
def clip(tmp_path):
    document = stack(tmp_path / "clip.tif")
    document.set_mask(TRUTH[4], 4)
    document.propagate()
    return document


@pytest.fixture
def frames(tmp_path):
    for number, pixels in enumerate(FRAMES):
        Image.fromarray(pixels).save(tmp_path / f"{number}.png")
    return tmp_path


def frame(folder, number):
    return Document.open(folder / f"{number}.png")


def label(folder, number, labels, **classes):
    document = frame(folder, number)
    document.set_mask(labels.astype(np.int16))
    for name, object_id in classes.items():
        known = {entry.name: entry for entry in document.store.classes.all}
        entry = known.get(name) or document.store.classes.add(name)
        document.set_objects([object_id], class_id=entry.id)
    document.save()


def id_of(mask, truth):
    """The id under which a true object was found, if it was."""
    found = np.bincount(mask[truth]).argmax()
    return found if found and scenes.overlap(mask == found, truth) > 0.8 else None


def pages_with(document, object_id):
    return [n for n in range(9) if object_id in document.page(n).objects]


@pytest.fixture
def carried(monkeypatch):
    """The ids of the objects in each call to a tracker."""
    from scribblecut.core.track import propagation as track

    calls, original = [], track.propagate

    def counted(read, count, first, last, **options):
        calls.append({*(first or ()), *(last or ())})
        return original(read, count, first, last, **options)

    monkeypatch.setattr(track, "propagate", counted)
    return calls


def test_a_second_object_on_a_later_page_does_not_end_the_first(tmp_path):
    document = stack(tmp_path / "clip.tif")
    document.set_mask((TRUTH[0] == 1) * 1, 0)
    document.set_mask((TRUTH[5] == 2) * 2, 5)
    document.propagate()
    for n in range(9):
        assert [id_of(document.mask(n), TRUTH[n] == k) for k in (1, 2)] == [1, 2]
    assert document.page(5).masks.keys() == {2}
    assert document.work.is_suggestion(1, 5)


def test_a_correction_carries_only_its_own_object_again(clip, carried):
    others = [clip.page(n).objects[2] for n in range(9)]
    clip.draw([(10, 85)], 1, page=6, tool="exact")
    clip.propagate()
    assert carried == [{1}, {1}]
    assert [clip.page(n).objects[2] for n in range(9)] == others


def test_two_things_that_both_have_id_1_on_their_frames_are_two_objects(frames, carried):
    label(frames, 0, TRUTH[0] == 1)
    label(frames, 5, TRUTH[5] == 2)
    assert main(["propagate", str(frames)]) == 0
    ids = [[id_of(frame(frames, n).mask(), TRUTH[n] == k) for k in (1, 2)] for n in range(9)]
    assert ids == [[3, 1] if n == 5 else [1, 2] for n in range(9)]
    carried.clear()
    main(["propagate", str(frames)])
    assert not carried


@pytest.mark.parametrize("classes", [{}, {"box": 1, "ball": 2}], ids=["one class", "two classes"])
def test_key_frames_that_number_their_objects_differently_do_not_swap_them(frames, classes):
    label(frames, 0, TRUTH[0], **classes)
    label(frames, 6, np.choose(TRUTH[6], (0, 2, 1)), **{c: 3 - n for c, n in classes.items()})
    main(["propagate", str(frames)])
    for n in set(range(9)) - {6}:
        document = frame(frames, n)
        assert [id_of(document.mask(), TRUTH[n] == k) for k in (1, 2)] == [1, 2]
        assert [row["class"] for row in document.measure()] == ([*classes] or ["object"] * 2)


def test_overlapping_objects_stay_whole_and_in_their_order(tmp_path):
    document = stack(tmp_path / "still.tif", FRAMES[[0, 0, 0]])
    whole = TRUTH[0] == 1
    part = whole & (np.arange(whole.shape[1]) < np.nonzero(whole)[1].mean())
    document.set_mask(whole * 2)
    page = document.page(0).plus_masks({1: Runs.from_dense(part)})
    document.history.push(document.work.with_pages({0: page}))
    document.propagate()
    document.save()
    again = Document.open(document.store.image)
    assert scenes.overlap(again.page(2).objects[2].dense() > 0, whole) > 0.9
    assert (again.mask(2)[part] == 1).mean() > 0.8


def test_a_class_that_is_changed_on_the_key_frame_reaches_the_others(frames):
    label(frames, 0, TRUTH[0])
    main(["propagate", str(frames)])
    label(frames, 0, TRUTH[0], ball=2)
    main(["propagate", str(frames)])
    assert [row["class"] for row in frame(frames, 8).measure()] == ["object", "ball"]


@pytest.mark.parametrize("accepted", [False, True])
def test_a_frame_whose_pixels_have_changed_is_propagated_again(frames, accepted):
    label(frames, 0, TRUTH[0])
    main(["propagate", str(frames)])
    Image.fromarray(FRAMES[6]).save(frames / "8.png")
    if accepted:
        Document.open(frames / "8.png", allow_changed=True).save()
    main(["propagate", str(frames)])
    assert scenes.overlap(frame(frames, 8).mask(), TRUTH[6]) > 0.85


def test_an_object_that_is_removed_from_one_page_stays_off_that_page_alone(clip):
    clip.remove([2], 6)
    clip.draw([(10, 85)], 2, page=4, tool="exact")
    clip.propagate()
    assert pages_with(clip, 2) == [0, 1, 2, 3, 4, 5, 7, 8]
    assert pages_with(clip, 1) == list(range(9))


@pytest.mark.parametrize("page", [2, 4, 6], ids=["before its key page", "on it", "after it"])
def test_an_object_that_is_removed_from_a_page_on_ends_there(clip, page):
    before = clip.work
    clip.remove([2], page, onwards=True)
    assert pages_with(clip, 2) == list(range(page))
    clip.save()
    again = Document.open(clip.store.image)
    again.draw([(10, 85)], 2, page=0, tool="exact")
    again.propagate()
    assert pages_with(again, 2) == list(range(page))
    assert pages_with(again, 1) == list(range(9))
    clip.undo()
    assert clip.work.pages == before.pages


def test_an_object_that_was_ended_goes_on_from_where_it_is_drawn_again(clip):
    clip.remove([2], 5, onwards=True)
    clip.draw(np.argwhere(TRUTH[7] == 2).mean(axis=0)[None, ::-1], 2, page=7)
    clip.propagate()
    assert pages_with(clip, 2) == [0, 1, 2, 3, 4, 7, 8]


def test_in_a_hyperstack_from_here_on_is_in_time(tmp_path):
    document = stack(tmp_path / "h.tif", np.stack([FRAMES[3:6]] * 3), "TZYXS")
    document.set_mask(TRUTH[4], 1)
    document.propagate()
    document.remove([2], 5, onwards=True)
    document.propagate()
    assert pages_with(document, 2) == [0, 1, 2]


@pytest.mark.parametrize("key", [0, 7])
def test_frames_lose_an_object_from_one_frame_on_as_one_step(frames, key):
    label(frames, key, TRUTH[key])
    main(["propagate", str(frames)])
    project = Project(Folder(frames), undoable=False)
    project.wait(project.run(EndObjects(project.folder, frames / "5.png", [2])))
    main(["propagate", str(frames)])
    assert [set(frame(frames, n).page(0).objects) for n in range(9)] == [{1, 2}] * 5 + [{1}] * 4


def test_a_stack_that_names_no_axis_is_asked_about_once(tmp_path, capsys):
    tagged = stack(tmp_path / "tagged.tif")
    tifffile.imwrite(tmp_path / "plain.tif", FRAMES, photometric="rgb", metadata=None)
    plain = Document.open(tmp_path / "plain.tif")
    for document in (tagged, plain):
        document.set_mask(TRUTH[0])
        document.save()
    with pytest.raises(InputError, match="slices or moments"):
        plain.propagate()
    assert main(["propagate", str(tmp_path / "plain.tif")]) == 1
    assert "--along" in capsys.readouterr().err
    assert main(["propagate", str(tmp_path / "plain.tif"), "--along", "time"]) == 0
    tagged.propagate()
    plain = Document.open(tmp_path / "plain.tif")
    plain.propagate()
    assert all(np.array_equal(plain.mask(n), tagged.mask(n)) for n in range(9))


def test_one_thing_that_was_drawn_under_two_ids_is_not_counted_twice(tmp_path):
    document = stack(tmp_path / "clip.tif")
    document.set_mask((TRUTH[0] == 1) * 1, 0)
    document.set_mask((TRUTH[5] == 1) * 2, 5)
    document.propagate()
    for page in document.work.pages.values():
        assert sum(page.objects.areas.values()) == page.labels.area


def test_a_new_object_does_not_end_where_a_removed_one_did(tmp_path):
    document = stack(tmp_path / "clip.tif")
    document.set_mask((TRUTH[4] == 1) * 1, 4)
    document.remove([1], 4, onwards=True)
    new = document.work.next_id
    document.set_mask((TRUTH[0] == 2) * new, 0)
    document.propagate()
    assert pages_with(document, new) == list(range(9))


def test_an_object_can_be_ended_on_a_blank_page_of_another_size(tmp_path):
    with tifffile.TiffWriter(tmp_path / "mixed.tif") as writer:
        writer.write(FRAMES[0], metadata=None)
        writer.write(FRAMES[1][:50, :60], metadata=None)
    document = Document.open(tmp_path / "mixed.tif")
    document.set_mask(TRUTH[0], 0)
    document.remove([1], 1, onwards=True)
    assert document.mask(1).shape == (50, 60)


def test_a_done_but_empty_subfolder_does_not_stop_the_others(frames):
    (frames / "empty").mkdir()
    for number in range(2):
        Image.fromarray(FRAMES[number]).save(frames / "empty" / f"{number}.png")
    empty = frame(frames / "empty", 0)
    empty.set_done(0, True)
    empty.save()
    label(frames, 0, TRUTH[0])
    assert main(["propagate", str(frames)]) == 0
    assert id_of(frame(frames, 8).mask(), TRUTH[8] == 1) == 1
