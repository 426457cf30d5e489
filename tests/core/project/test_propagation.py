import numpy as np
import pytest
import tifffile
from PIL import Image

from scribblecut.app.cli import main
from scribblecut.core import Document, InputError
from scribblecut.core.document.carried import Carrying
from scribblecut.core.document.history import clock
from scribblecut.core.document.work import Status
from scribblecut.core.errors import Cancelled
from scribblecut.core.project import propagation
from scribblecut.core.project.folder import Folder
from tests import scenes

TRUTH, FRAMES = scenes.drifting(9)
FILLED = Status.PROPAGATED, Status.DOUBTFUL


def stack(path, pixels=FRAMES, axes="TYXS", **metadata):
    tifffile.imwrite(path, pixels, imagej=True, metadata={"axes": axes, **metadata})
    return Document.open(path)


def put(document, results, since):
    """Hands over some results of a run that began at `since`, as a project does."""
    filling = Carrying({place.page: page for place, page in results})
    document.history.rewrite(filling.applied_to, since)


@pytest.fixture
def clip(tmp_path):
    document = stack(tmp_path / "clip.tif")
    document.set_mask(TRUTH[4], 4)
    return document


@pytest.fixture
def pages_read(monkeypatch):
    read, original = set(), propagation.read_image
    monkeypatch.setattr(propagation, "read_image", lambda *at: read.add(at[1]) or original(*at))
    return read


def test_objects_go_both_ways_with_their_ids_as_one_step(clip):
    before = clip.work
    clip.propagate()
    assert clip.work.pages[4] is before.pages[4]
    assert min(scenes.overlap(clip.mask(n), TRUTH[n]) for n in range(9)) > 0.85
    assert [clip.work.status_of(n) in FILLED for n in range(9)] == [n != 4 for n in range(9)]
    clip.undo()
    assert clip.work == before


def test_only_the_span_round_a_correction_is_done_again(clip, pages_read):
    clip.propagate()
    clip.save()
    document = Document.open(clip.store.image)
    pages_read.clear()
    document.propagate()
    assert not pages_read
    assert document.history.undo_time is None
    document.draw([(10, 85)], 1, page=6, tool="exact")
    corrected = document.work.pages
    document.propagate()
    assert pages_read == {4, 5, 6, 7, 8}
    assert all(document.work.pages[n] is corrected[n] for n in range(5))
    assert document.page(6).objects == corrected[6].objects


def test_a_stopped_run_is_finished_by_the_next(clip):
    results, stop = [], lambda: len(results) > 1
    run = propagation.Propagation.in_stack(clip.store.image, clip.work)
    with pytest.raises(Cancelled):
        results.extend(run.results(cancelled=stop))
    put(clip, results, next(clock))
    assert len(clip.work.pages) == 3
    clip.propagate()
    assert len(clip.work.pages) == 9


def test_a_page_marked_empty_ends_the_objects(clip):
    clip.set_done(6, True)
    clip.propagate()
    assert not any(clip.mask(n).any() for n in (6, 7, 8))


def test_what_the_user_draws_during_a_run_is_kept_and_undone_alone(clip):
    results = list(propagation.Propagation.in_stack(clip.store.image, clip.work).results())
    before, run = clip.work, next(clock)
    put(clip, results[:1], run)
    clip.draw([(10, 85)], 1, page=8, tool="exact")
    own = clip.mask(8) == 1
    put(clip, results[1:], run)
    assert np.array_equal(clip.mask(8) == 1, own)
    clip.undo()
    assert scenes.overlap(clip.mask(8), TRUTH[8]) > 0.85
    assert clip.work.pages[4] is before.pages[4]


@pytest.mark.parametrize(
    ("along", "filled"), [("slices", {3, 4, 5}), ("time", {1, 4, 7}), ("both", set(range(9)))]
)
def test_a_hyperstack_goes_along_the_chosen_axes(tmp_path, along, filled):
    document = stack(tmp_path / "h.tif", np.stack([FRAMES[3:6]] * 3), "TZYXS")
    document.set_mask(TRUTH[4], 4)
    document.propagate(along)
    assert set(document.work.pages) == filled


def test_volume_comes_from_the_slice_spacing(tmp_path):
    document = stack(tmp_path / "z.tif", FRAMES[[4, 4, 4]], "ZYXS", unit="um", spacing=2.5)
    document.set_mask(TRUTH[4], 1)
    document.propagate()
    voxels = sum((document.mask(n) == 1).sum() for n in range(3))
    assert {row["volume"] for row in document.measure() if row["object"] == 1} == {2.5 * voxels}


def test_what_cannot_be_propagated_is_explained(tmp_path, image):
    with pytest.raises(InputError, match="only one page"):
        Document.open(image).propagate()
    with pytest.raises(InputError, match="draw on one page first"):
        stack(tmp_path / "clip.tif").propagate()
    with pytest.raises(InputError, match="no axis of slices"):
        stack(tmp_path / "clip.tif").propagate("slices")


def test_the_command_carries_classes_through_a_folder_and_cuts_every_frame_out(tmp_path, capsys):
    frames = tmp_path / "frames"
    frames.mkdir()
    for number, frame in enumerate(FRAMES):
        Image.fromarray(frame).save(frames / f"{number + 8}.png")
    key = Document.open(frames / "8.png")
    key.set_mask(TRUTH[0])
    key.set_objects([2], class_id=key.store.classes.add("ball").id)
    key.save()
    saved = key.store.path.read_bytes()
    assert main(["propagate", str(frames)]) == 0
    assert "Filled in 8 images" in capsys.readouterr().out
    assert key.store.path.read_bytes() == saved
    last = Document.open(frames / "16.png")
    assert scenes.overlap(last.mask(), TRUTH[8]) > 0.85
    assert [row["class"] for row in last.measure()] == ["object", "ball"]
    assert Folder(frames).status(frames / "16.png") in FILLED
    assert main(["export", str(frames), "--format", "cutouts", "-o", str(tmp_path / "out")]) == 0
    assert len(list(tmp_path.glob("out/cutouts/*.png"))) == 9
    with Image.open(tmp_path / "out/cutouts/16.png") as cutout:
        assert scenes.overlap(np.asarray(cutout)[..., 3] > 127, TRUTH[8] > 0) > 0.85


@pytest.mark.parametrize(
    ("name", "advice"),
    [("a.MP4", "ffmpeg"), ("a.nii.gz", "NIfTI.*Fiji"), ("a.dcm", "DICOM.*Fiji")],
)
def test_files_that_are_not_read_say_how_to_convert_them(tmp_path, name, advice):
    (tmp_path / name).write_bytes(bytes(400))
    with pytest.raises(InputError, match=advice):
        Document.open(tmp_path / name)


@pytest.mark.parametrize(
    "change",
    [
        lambda frame: frame.delete([2]),
        lambda frame: frame.delete([1, 2]),
        lambda frame: (frame.draw([(10, 85)], 2, tool="exact"), frame.delete([2])),
        lambda frame: frame.set_objects([2], class_id=frame.store.classes.add("ball").id),
        lambda frame: frame.refine([(10, 85)]),
    ],
    ids=["deleted", "all deleted", "corrected and deleted", "class", "refined"],
)
def test_a_change_to_a_filled_in_frame_outlasts_the_next_run(tmp_path, change):
    for number, pixels in enumerate(FRAMES[:3]):
        Image.fromarray(pixels).save(tmp_path / f"{number}.png")
    key = Document.open(tmp_path / "0.png")
    key.set_mask(TRUTH[0])
    key.save()
    main(["propagate", str(tmp_path)])
    frame = Document.open(tmp_path / "1.png")
    change(frame)
    frame.solve_again(0, lambda _: True)
    frame.save()
    key.draw([(10, 85)], 1, tool="exact")
    key.save()
    main(["propagate", str(tmp_path)])
    again = Document.open(tmp_path / "1.png")
    assert again.work.status == Status.STARTED
    assert again.work.objects == frame.work.objects
    assert again.page(0).objects.keys() == frame.page(0).objects.keys()
    assert again.page(0).edits == frame.page(0).edits


def test_deleting_from_a_stack_makes_no_key_page(clip):
    clip.propagate()
    clip.delete([2], page=6)
    assert clip.work.own_pages == {4}


def test_an_object_deleted_during_a_run_does_not_come_back(clip):
    results = list(propagation.Propagation.in_stack(clip.store.image, clip.work).results())
    put(clip, results[:1], run := next(clock))
    clip.delete([2], page=4)
    put(clip, results[1:], run)
    assert [item.id for item in clip.work.objects] == [1]
    assert all(set(clip.work.pages[n].objects) == {1} for n in range(9))
    clip.undo()
    assert all(set(clip.work.pages[n].objects) == {1, 2} for n in range(9))
