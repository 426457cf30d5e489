import csv
import shutil

import numpy as np
import pytest
from PIL import Image

from scribblecut.app.cli import main


@pytest.fixture
def folder(tmp_path):
    """Two photos of one plain box. The second's truth covers only half of it."""
    box = np.zeros((80, 100), bool)
    box[20:60, 20:80] = True
    strokes = np.zeros((*box.shape, 3), np.uint8)
    strokes[38:42, 25:45, 1] = strokes[4:8, 10:90, 0] = 255
    photo = np.where(box[..., None], (230, 200, 40), (40, 60, 140)).astype(np.uint8)
    for name, truth in (("a", box), ("b", box & (np.arange(100) < 50))):
        for part, suffix, pixels in (
            ("images", "png", photo),
            ("strokes", "png", strokes),
            ("truth", "bmp", truth),
        ):
            (tmp_path / part).mkdir(exist_ok=True)
            Image.fromarray(pixels).save(tmp_path / part / f"{name}.{suffix}")
    return tmp_path


def evaluate(folder, *options):
    out = folder / "scores.csv"
    assert main(["evaluate", str(folder), "-o", str(out), *options]) == 0
    with out.open(newline="") as file:
        return list(csv.DictReader(file))


def test_scores_have_their_known_means_and_variances(folder, capsys):
    rows = evaluate(folder, "--method", "sncut")
    assert [float(row["jaccard"]) for row in rows] == pytest.approx([1, 0.5], abs=0.005)
    printed = capsys.readouterr().out.splitlines()[-1].replace("(", "").replace(")", "")
    figures = [float(word) for cell in printed.split("|")[4:7] for word in cell.split()]
    assert figures == pytest.approx([0.075, 0.0056, 0.833, 0.028, 0.75, 0.0625], abs=0.005)


def test_bad_files_are_named_and_skipped(folder, capsys):
    (folder / "images" / "broken.jpg").write_text("not a photo")
    for name in ("alone", "small"):
        shutil.copy(folder / "images" / "a.png", folder / "images" / f"{name}.png")
    Image.new("L", (5, 5), 255).save(folder / "truth" / "small.png")
    assert [row["image"] for row in evaluate(folder)] == ["a.png", "b.png"]
    skipped = capsys.readouterr().err.splitlines()
    for name, line in zip(("alone.png", "broken.jpg", "small.png"), skipped, strict=True):
        assert name in line


def test_generated_strokes_score_alike_in_one_process_and_in_two(folder):
    shutil.rmtree(folder / "strokes")
    alone, shared = (evaluate(folder, "--jobs", jobs) for jobs in "12")
    assert [row["jaccard"] for row in alone] == [row["jaccard"] for row in shared]
    assert float(alone[0]["jaccard"]) > 0.95


def test_a_sweep_varies_only_methods_that_have_the_parameter(folder):
    rows = evaluate(folder, "--method", "sncut", "--method", "ncut", "--sweep", "beta=1,1e3")
    found = [(row["method"], row["beta"]) for row in rows if row["image"] == "a.png"]
    assert found == [("sncut", "1.0"), ("sncut", "1000.0"), ("ncut", "")]


def test_the_contact_sheet_shows_the_wrongly_taken_half(folder):
    evaluate(folder, "--sheet", str(folder / "sheet.png"))
    red, green, blue = np.asarray(Image.open(folder / "sheet.png")).astype(int).transpose(2, 0, 1)
    orange = (red > 200) & (abs(green - 170) < 15) & (blue < 30)
    assert orange.sum() == pytest.approx(40 * 30, rel=0.02)


def test_no_output_replaces_an_input_or_waits_for_the_run_to_fail(folder, capsys):
    image = folder / "images" / "a.png"
    before = image.read_bytes()
    assert main(["evaluate", str(folder), "--sheet", str(image)]) == 1
    assert main(["evaluate", str(folder), "-o", str(folder / "missing" / "out.csv")]) == 1
    assert main(["evaluate", str(folder / "images")]) == 1
    assert image.read_bytes() == before
    assert not capsys.readouterr().out
