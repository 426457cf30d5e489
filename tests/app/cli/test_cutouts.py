from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from scribblecut.core import Document
from scribblecut.core.document.folder import Folder
from tests import scenes
from tests.app.cli.test_segment import opened, run

TRUTH = scenes.discs((160, 240), [(60, 70), (170, 90)], 30)[0]
EXPORT = "export in --format cutouts -o in/out"


@pytest.fixture(autouse=True)
def document(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in").mkdir()
    Image.fromarray(scenes.render(TRUTH)).save("in/a.png")
    document = Document.open("in/a.png")
    document.set_mask((TRUTH > 0) * np.where(np.arange(240) < 120, 1, 2))
    document.save()
    return document


def test_a_hidden_objects_refine_strokes_bring_nothing_of_it_back(document):
    pixels = opened("in/a.png")
    pixels[130:132, 140:200] = 0
    Image.fromarray(pixels).save("in/a.png")
    document = Document.open("in/a.png", allow_changed=True)
    document.refine([(140, 135), (200, 135)], 10)
    for hidden, alpha in ((1, 255), (2, 0)):
        for label in (1, 2):
            document.set_object(label, hidden=label == hidden)
        document.save()
        assert run("segment in/a.png --cutout c.png") == 0
        assert opened("c.png")[130, 170, 3] == pytest.approx(alpha, abs=40)


def test_a_hidden_object_is_left_out_but_stays_in_the_mask(document, capsys):
    document.set_object(1, hidden=True)
    document.save()
    assert run("segment in/a.png --cutout c.png -o m.png") == run(EXPORT) == 0
    assert np.array_equal(opened("c.png"), opened("in/out/cutouts/a.png"))
    assert (opened("c.png")[70, 60, 3], opened("c.png")[90, 170, 3]) == (0, 255)
    assert opened("m.png")[70, 60]
    document.set_object(2, hidden=True)
    document.save()
    assert run(EXPORT) != 0
    assert "hidden" in capsys.readouterr().err


def test_each_object_is_centred_on_its_own_canvas_and_stays_out_of_the_work_list():
    assert run(f"{EXPORT} --each-object --type jpg --canvas 200x100 --margin 30") == 0
    assert sorted(path.name for path in Path("in/out/cutouts").iterdir()) == ["a-1.jpg", "a-2.jpg"]
    for path in Path("in/out/cutouts").iterdir():
        rows, columns = np.nonzero(opened(path).min(axis=2) < 235)
        assert opened(path).shape == (100, 200, 3)
        found = rows.min(), rows.max(), columns.min(), columns.max()
        assert found == pytest.approx((30, 69, 80, 119), abs=1)
    assert [image.name for image in Folder(Path("in")).images] == ["a.png"]


def test_a_margin_and_a_background_surround_the_object_at_its_own_size():
    assert run("segment in/a.png --cutout c.png --each-object --margin 9 --background #2040c0") == 0
    found = opened("c-2.png")
    assert found.shape == pytest.approx((81, 81, 3), abs=2)
    assert (found[:9] == (0x20, 0x40, 0xC0)).all()
    assert (found[9] != (0x20, 0x40, 0xC0)).any()


def test_the_saved_edge_is_used_unless_an_option_overrules_it():
    def partial_pixels(line, name):
        assert run(line) == 0
        return np.isin(opened(name)[..., 3], range(20, 236)).sum()

    feathered = partial_pixels("segment in/a.png --cutout c.png --feather 10 --save", "c.png")
    assert partial_pixels(EXPORT, "in/out/cutouts/a.png") == feathered
    assert partial_pixels(f"{EXPORT} --feather 0", "in/out/cutouts/a.png") < feathered / 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--canvas 100", "no size"),
        ("--canvas 99999x10", "each side"),
        ("--canvas 100x100 --margin 50", "no room"),
        ("--margin -1", "margin"),
        ("--background plaid", "colour"),
        ("--background #11223344", "colour"),
        ("--feather nan", "feather"),
        ("--grow 501", "at most 500"),
    ],
)
def test_a_wrong_option_is_refused_and_nothing_is_written(options, message, capsys):
    for line in ("segment in/a.png --cutout c.png", EXPORT):
        assert run(f"{line} {options}") in (1, 2)
        assert message in capsys.readouterr().err
    assert not Path("c.png").exists()
    assert not Path("in/out").exists()


def test_an_objects_file_never_replaces_the_image(capsys):
    Path("in/a.png").rename("in/c-1.png")
    before = Path("in/c-1.png").read_bytes()
    assert run("segment in/c-1.png --cutout in/c.png --each-object") == 1
    assert "input file" in capsys.readouterr().err
    assert Path("in/c-1.png").read_bytes() == before
