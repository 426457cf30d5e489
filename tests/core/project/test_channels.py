import numpy as np
import pytest
import tifffile
from scipy import ndimage

from scribblecut.app.cli import main
from scribblecut.core import BACKGROUND, Document
from tests import scenes
from tests.stand_in import use_stand_in

SHAPE = 96, 128
CENTRES = {
    "DAPI": [(20, 20), (60, 30), (100, 70)],
    "GFP": [(100, 20), (24, 70)],
    "Cy5": [(64, 72)],
}
TRUTH = {name: scenes.discs(SHAPE, centres, 11)[0] > 0 for name, centres in CENTRES.items()}


def write(path, stains, labels=None, pages=1):
    pixels = np.uint8(30 + 180 * np.array([[TRUTH[name] for name in stains]] * pages))
    metadata = {"axes": "TCYX", "Labels": list(labels or stains) * pages}
    tifffile.imwrite(path, pixels, imagej=True, metadata=metadata)
    return path


def teach(path, channels=None, stain="DAPI"):
    document = Document.open(path)
    document.configure(0, {"everywhere": True, "channels": channels})
    x, y = CENTRES[stain][0]
    document.draw([(x - 8, y), (x + 8, y)], 1, 2)
    document.draw([(40, 4), (40, 90), (4, 50), (124, 46)], BACKGROUND, 2)
    for other in CENTRES.keys() - {stain}:
        document.draw(CENTRES[other][:1], BACKGROUND, 6)
    document.save()


def finds_dapi(path):
    return scenes.overlap(Document.open(path).mask() > 0, TRUTH["DAPI"]) > 0.85


@pytest.mark.parametrize("chosen", [None, (0,)])
def test_the_classifier_finds_its_channels_by_name(tmp_path, chosen):
    teach(write(tmp_path / "a.tif", ["DAPI", "GFP"]), chosen)
    swapped = write(tmp_path / "b.tif", ["GFP", "DAPI"], ["gfp", "dapi"])
    longer = write(tmp_path / "c.tif", ["Cy5", "GFP", "DAPI"])
    assert main(["apply", str(tmp_path)]) == 0
    assert finds_dapi(swapped)
    assert finds_dapi(longer)
    assert Document.open(longer).page(0).classification.settings.channels in ((2,), (1, 2))


def test_an_image_without_the_channel_is_skipped_once_with_the_cause(tmp_path, capsys):
    teach(write(tmp_path / "a.tif", ["DAPI", "GFP"]), (0,))
    lacking = write(tmp_path / "b.tif", ["GFP", "Cy5"], pages=3)
    assert main(["apply", str(tmp_path)]) == 0
    assert capsys.readouterr().err.count("b.tif: it has no channel “DAPI”") == 1
    assert not Document.open(lacking).work.pages


def test_strokes_on_several_images_are_matched_by_name_too(tmp_path, capsys):
    teach(write(tmp_path / "a.tif", ["DAPI", "GFP"]), (0,))
    teach(write(tmp_path / "b.tif", ["GFP", "DAPI"]))
    teach(write(tmp_path / "c.tif", ["GFP", "DAPI"]), (0,), "GFP")
    other = write(tmp_path / "d.tif", ["GFP", "DAPI"])
    assert main(["apply", str(tmp_path)]) == 0
    assert "c.tif: its strokes were drawn on other channels than DAPI" in capsys.readouterr().err
    assert finds_dapi(other)


def test_labels_that_imagej_made_from_the_file_name_are_no_names(tmp_path):
    teach(write(tmp_path / "a.tif", ["DAPI", "GFP"], ["c:1/2 - a.nd2", "c:2/2 - a.nd2"]))
    other = write(tmp_path / "b.tif", ["DAPI", "GFP"], ["c:1/2 - b.nd2", "c:2/2 - b.nd2"])
    assert main(["apply", str(tmp_path)]) == 0
    assert finds_dapi(other)


def test_a_search_looks_at_the_channels_that_it_was_taught_on(tmp_path, monkeypatch, capsys):
    model, folder = use_stand_in(monkeypatch, tmp_path), tmp_path / "set"
    folder.mkdir()
    document = Document.open(write(folder / "a.tif", ["DAPI", "GFP", "Cy5"]))
    document.set_mask(ndimage.label(TRUTH["DAPI"])[0])
    document.set_done(0, True)
    document.save()
    swapped = write(folder / "b.tif", ["GFP", "Cy5", "DAPI"])
    write(folder / "c.tif", ["GFP", "Cy5"])
    assert main(["apply", str(folder), "--assist", model]) == 0
    assert finds_dapi(swapped)
    assert "c.tif: it has no channel “DAPI”" in capsys.readouterr().err
