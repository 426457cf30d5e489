"""Work that release 2.0.0 saved gives the masks and the measurements that it gave there.

Never rewrite these files. `expected.json` holds what 2.0.0 itself made of them.
"""

import hashlib
import json
import shutil
from pathlib import Path

import pytest
from PIL import Image
from skimage import data

from scribblecut.core import Document
from scribblecut.core.document.suggestions import RegionOptions

SAVED = Path(__file__).with_name("release-2.0.0")
EXPECTED = json.loads((SAVED / "expected.json").read_bytes())
COLUMNS = (
    *("page", "object", "class", "pixels", "area", "centroid_x", "centroid_y"),
    *("perimeter", "mean_intensity", "voxels"),
)


def opened(tmp_path, name):
    folder = shutil.copytree(SAVED / name, tmp_path / name)
    return Document.open(next(path for path in folder.iterdir() if path.suffix != ".json"))


def masks(document):
    pixels = {n: document.mask(n).astype("<i4").tobytes() for n in document.work.pages}
    return {str(n): hashlib.sha256(data).hexdigest()[:16] for n, data in pixels.items()}


@pytest.mark.parametrize("saved_again", [False, True])
@pytest.mark.parametrize("name", EXPECTED)
def test_masks_measurements_and_undo_are_as_they_were(tmp_path, name, saved_again):
    document, expected = opened(tmp_path, name), EXPECTED[name]
    if saved_again:
        document.set_channels((0,))
        document.save()
        assert json.loads(document.store.path.read_bytes())["version"] == 4
        document = Document.open(document.store.image)
    assert [document.work.status_of(n) for n in sorted(document.work.pages)] == expected["status"]
    assert masks(document) == expected["masks"]
    for row, wanted in zip(document.measure(), expected["rows"], strict=True):
        if "label" in row and "slice" in row:  # `voxels` was that of all regions together then
            is_edited = row["object"] in document.page(row["page"] - 1).masks
            wanted = [*wanted[:-1], row["pixels"] if is_edited else None]
        row["object"] = row.get("label", row["object"])  # which held the stroke label then
        assert [row.get(column) for column in COLUMNS] == pytest.approx(wanted)
    document.undo()
    assert masks(document) == expected["undone"]


def test_regions_that_were_edited_or_removed_outlast_a_new_limit(tmp_path):
    document = opened(tmp_path, "edited")
    own = document.page(0).masks
    assert len(own) == 2  # two that were joined, and what is left of one that was cut
    document.use_regions(RegionOptions())
    assert document.finished(0).masks == own
    mask = document.mask()
    assert [mask[y, x] > 0 for x, y in ((8, 56), (66, 44), (60, 12))] == [False, False, True]


def test_the_regions_of_a_hidden_or_locked_object_are_hidden_or_locked(tmp_path):
    work = opened(tmp_path, "hidden-and-locked").work
    found = {(o.label, o.hidden, o.locked, o.crowd) for o in work.infos_on(work.pages[0]).values()}
    assert found == {(1, True, False, False), (2, False, True, True)}


def test_touching_regions_are_split_where_they_were(tmp_path):
    Image.fromarray(data.coins()).save(tmp_path / "coins.png")
    shutil.copy(SAVED / "coins.png.scribble.json", tmp_path)
    areas = [row["pixels"] for row in Document.open(tmp_path / "coins.png").measure()]
    assert (len(areas), sum(area**2 for area in areas)) == (51, 43_313_461)  # from 2.0.0
