from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image

from scribblecut.core import Document
from scribblecut.core.project.folder import Folder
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
            document.set_objects([label], hidden=label == hidden)
        document.save()
        assert run("segment in/a.png --cutout c.png") == 0
        assert opened("c.png")[130, 170, 3] == pytest.approx(alpha, abs=40)


def test_a_hidden_object_is_left_out_but_stays_in_the_mask(document, capsys):
    document.set_objects([1], hidden=True)
    document.save()
    assert run("segment in/a.png --cutout c.png -o m.png") == run(EXPORT) == 0
    assert np.array_equal(opened("c.png"), opened("in/out/cutouts/a.png"))
    assert (opened("c.png")[70, 60, 3], opened("c.png")[90, 170, 3]) == (0, 255)
    assert opened("m.png")[70, 60]
    document.set_objects([2], hidden=True)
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


EACH = "segment in/a.png --cutout c.png --each-object"


def test_an_objects_file_never_replaces_one_that_the_user_made(capsys):
    Path("c-2.png").write_bytes(b"my photo")
    assert run(f"{EACH} -o m.png") == 1
    assert "c-2.png: it is not from an earlier export" in capsys.readouterr().err
    assert sorted(path.name for path in Path().iterdir()) == ["c-2.png", "in"]
    assert Path("c-2.png").read_bytes() == b"my photo"


def test_the_same_command_replaces_its_own_files_until_one_is_retouched(document, capsys):
    assert run(EACH) == 0
    document.set_objects([1], hidden=True)
    document.save()
    assert run(f"{EACH} --crop") == 0
    assert [path.name for path in Path().glob("c*")] == ["c-2.png"]
    assert len(opened("c-2.png")) < 70
    Path("c-2.png").write_bytes(b"retouched")
    assert run(EACH) == 1
    assert "changed since" in capsys.readouterr().err
    assert Path("c-2.png").read_bytes() == b"retouched"


@pytest.mark.parametrize("look", ["--background white", "--crop", "--canvas 99x99", "--margin 5"])
def test_cut_outs_of_another_look_never_replace_a_set(look, capsys):
    assert run(EXPORT) == 0
    before = Path("in/out/cutouts/a.png").read_bytes()
    assert run(f"{EXPORT} {look}") == 1
    assert "another kind of export (cutouts, not cutouts-" in capsys.readouterr().err
    assert Path("in/out/cutouts/a.png").read_bytes() == before


def test_sets_whose_names_differ_share_a_folder():
    for look in ("", "--type jpg", "--each-object", "--type jpg", ""):
        assert run(f"{EXPORT} {look}") == 0
    names = sorted(path.name for path in Path("in/out/cutouts").iterdir())
    assert names == ["a-1.png", "a-2.png", "a.jpg", "a.png"]


def exif_of(tags):
    exif = Image.Exif()
    exif.update(tags)
    return exif


@pytest.mark.parametrize(
    ("name", "options", "wanted"),
    [
        ("b.png", {"dpi": (300, 150)}, (300, 150)),
        ("b.jpg", {"dpi": (300, 150), "exif": exif_of({274: 6})}, (150, 300)),
        ("b.jpg", {"exif": exif_of({282: 100, 283: 100, 296: 3})}, (254, 254)),
        ("b.webp", {"exif": exif_of({282: 240, 283: 240})}, (240, 240)),
        ("b.tif", {"dpi": (600, 600)}, (600, 600)),
        ("b.jpg", {"exif": exif_of({274: 1})}, None),
        ("b.tif", None, None),
    ],
)
def test_cut_outs_and_overlays_keep_the_resolution(name, options, wanted):
    if options is None:
        tifffile.imwrite(name, scenes.render(TRUTH))
    else:
        Image.fromarray(scenes.render(TRUTH)).save(name, **options)
    document = Document.open(name)
    document.set_mask(np.pad(np.ones(np.subtract(document.mask().shape, 80), int), 40))
    document.save()
    for suffix in ("png", "jpg", "webp"):
        assert run(f"segment {name} --cutout c.{suffix} --crop --overlay o.{suffix}") == 0
        for written in ("c", "o"):
            with Image.open(f"{written}.{suffix}") as file:
                file.load()
                exif = file.getexif()
                found = (float(exif[282]), float(exif[283])) if exif else file.info.get("dpi")
            assert found == (wanted and pytest.approx(wanted, abs=0.1))
