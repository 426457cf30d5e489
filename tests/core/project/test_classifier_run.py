import shutil

import numpy as np
import pytest
import tifffile
from PIL import Image

from scribblecut.app.cli import main
from scribblecut.core import BACKGROUND, Document, read_image, segment
from scribblecut.core.document.suggestions import RegionOptions
from scribblecut.core.document.work import Status
from scribblecut.core.masks.runs import Runs
from scribblecut.core.masks.stroke import Stroke
from scribblecut.core.project.classes import Classes
from scribblecut.core.project.folder import Folder
from tests import scenes


@pytest.fixture
def folder(tmp_path):
    for seed in range(4):
        Image.fromarray(scenes.spots(seed)[1]).save(tmp_path / f"{seed}.png")
    return tmp_path


def taught(path, strokes, page=0, **settings):
    document = Document.open(path)
    document.configure(page, {"everywhere": True, **settings})
    document.import_strokes(Runs.from_dense(strokes), page)
    document.save()
    return document


def test_the_others_are_labelled_and_the_users_work_is_left_alone(folder, capsys):
    first = taught(folder / "0.png", scenes.spots(0)[2])
    first.store.classes.set_regions(options := RegionOptions(0.5, 20))
    own = Document.open(folder / "1.png")
    own.draw([(5, 5)], tool="exact")
    own.save()
    Image.new("L", (40, 40)).save(folder / "grey.png")
    (folder / "broken.png").write_bytes(b"nothing")
    Document.open(folder / "0.png").save()
    saved = {path: path.read_bytes() for path in folder.glob("*.json")}
    assert main(["apply", str(folder)]) == 0
    out, err = capsys.readouterr()
    assert "Filled in 2 images" in out
    assert "grey.png: the strokes were drawn on 3 channels" in err
    assert "broken.png" in err
    assert saved == {path: path.read_bytes() for path in saved}
    result = Document.open(folder / "3.png")
    assert scenes.overlap(result.mask(), scenes.spots(3)[0]) > 0.85
    assert Folder(folder).status(folder / "3.png") == Status.APPLIED
    assert result.page(0).classification.divided_by == options
    assert len(result.measure()) == 12


def test_a_correction_on_one_image_mends_the_rest(folder):
    for seed in (1, 2):
        truth, pixels, *_ = scenes.spots(seed, (180, 160))
        pixels[150:, :60] = 220, 160, 100
        Image.fromarray(pixels).save(folder / f"{seed}.png")
    taught(folder / "0.png", scenes.spots(0)[2])
    main(["apply", str(folder)])
    assert Document.open(folder / "2.png").mask()[154:, :50].mean() > 0.5
    corrected = Document.open(folder / "1.png")
    before = corrected.mask()
    corrected.draw([(5, 165), (50, 165)], BACKGROUND, 3)
    corrected.save()
    assert np.array_equal(corrected.mask()[:80], before[:80])
    main(["apply", str(folder)])
    mask = Document.open(folder / "2.png").mask()
    assert mask[154:, :50].mean() < 0.05
    assert scenes.overlap(mask, truth) > 0.8


def test_objects_are_matched_by_class_whatever_their_ids(tmp_path):
    truth, strokes = scenes.discs((100, 160), [(40, 55), (120, 55)], 25)
    for name in "abc":
        Image.fromarray(scenes.render(truth)).save(tmp_path / f"{name}.png")
    taught(tmp_path / "a.png", np.where(strokes == 2, 0, strokes))
    second = taught(tmp_path / "b.png", np.where(strokes == 1, 0, np.sign(strokes)))
    second.set_label_class(1, second.store.classes.add("leaf").id)
    second.save()
    assert main(["apply", str(tmp_path)]) == 0
    rows = Document.open(tmp_path / "c.png").measure()
    large = {row["class"]: round(row["centroid_x"], -1) for row in rows if row["pixels"] > 500}
    assert large == {"object": 40, "leaf": 120}


def test_a_stack_is_labelled_on_the_chosen_channel(tmp_path):
    truths = np.stack([scenes.spots(seed)[0] for seed in range(3)])
    pixels = np.stack([truths, truths[[0, 0, 0]]], axis=1).astype("u2") * 900 + 100
    path, metadata = tmp_path / "a.tif", {"axes": "TCYX", "Labels": ["DAPI", "dirt\nmore"] * 3}
    tifffile.imwrite(path, pixels, imagej=True, metadata=metadata)
    assert read_image(path).channel_names == ("DAPI", "dirt")
    taught(path, scenes.spots(0)[2], channels=(0,))
    assert main(["apply", str(path)]) == 0
    assert scenes.overlap(Document.open(path).mask(2), truths[2]) > 0.9
    direct = segment(read_image(path), scenes.spots(0)[2], everywhere=True, channels=[0])
    assert np.array_equal(Document.open(path).mask(0), direct)


def test_ome_channels_have_their_names(tmp_path):
    metadata = {"axes": "CYX", "Channel": {"Name": ["核", "GFP"]}}
    tifffile.imwrite(tmp_path / "a.ome.tif", np.zeros((2, 30, 40), "u2"), metadata=metadata)
    assert read_image(tmp_path / "a.ome.tif").channel_names == ("核", "GFP")


def test_without_such_strokes_it_says_so(folder, capsys):
    assert main(["apply", str(folder)]) == 1
    assert 'no "everywhere" strokes' in capsys.readouterr().err
    assert not list(folder.glob("*.json"))


@pytest.mark.parametrize("command", ["apply", "propagate"])
def test_another_run_keeps_the_edge_that_was_chosen_for_an_image(folder, command):
    taught(folder / "0.png", scenes.spots(0)[2])
    main(["apply", str(folder)])
    feathered = Document.open(folder / "2.png")
    feathered.set_edges(feather=2)
    feathered.save()
    taught(folder / "1.png", scenes.spots(1)[2])
    assert main([command, str(folder)]) == 0
    assert Document.open(folder / "2.png").page(0).edges.feather == 2


def test_an_image_that_is_copied_elsewhere_keeps_its_class_as_one_object(folder, tmp_path_factory):
    document = taught(folder / "0.png", scenes.spots(0)[2])
    phase = document.store.classes.add("phase").id
    document.use_regions(RegionOptions(uncounted=frozenset({phase})))
    document.set_label_class(1, phase)
    document.save()
    other = tmp_path_factory.mktemp("other")
    Classes(other).add("pore")
    for path in folder.glob("0.*"):
        shutil.copy(path, other)
    copy = Document.open(other / "0.png")
    copy.add_example(Stroke(BACKGROUND, 1, ((1, 1),)), 0)
    assert [row["class"] for row in copy.measure()] == ["phase"]
