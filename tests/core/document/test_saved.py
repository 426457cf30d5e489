import base64
import json
import zlib
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from scipy import ndimage

from scribblecut.core import Document, InputError
from scribblecut.core.arrays import Box
from scribblecut.core.document.page import Automatic, Cleanup, Edit, Origin, Page, StrokeSet
from scribblecut.core.document.saved import Saved, decode, encode
from scribblecut.core.document.strays import file_digest
from scribblecut.core.document.work import Item, Work
from scribblecut.core.image.pixel_size import PixelSize
from scribblecut.core.masks.edges import EdgeKind, EdgeOptions
from scribblecut.core.masks.objects import difference, split
from scribblecut.core.masks.runs import Runs
from scribblecut.core.masks.stroke import Stroke, Tool
from scribblecut.core.measure.region_options import EditKind, RegionEdit, RegionOptions
from scribblecut.core.settings import Settings
from tests import scenes

# Never rewrite these files: they stand for the work that users have saved.
VERSION_1, VERSION_2, VERSION_3 = (
    Path(__file__).with_name(f"version-{n}.scribble.json") for n in (1, 2, 3)
)
FILLED_IN = VERSION_2.with_name("version-2-filled-in.scribble.json")


def boxes(*entries):
    labels = np.zeros((30, 40), int)
    for label, top, left in entries:
        labels[top : top + 8, left : left + 9] = label
    return Runs.from_dense(labels)


STROKES = (
    Stroke(1, 2.5, ((5.25, 4.0), (8.0, 0.1))),
    Stroke(0, 1.0, ((-3.0, 4.0),), Tool.ERASER),
    Stroke(-1, 0.5, ((7.5, 7.5),), Tool.EXACT),
    Stroke(300, 0.0, ((20.0, 20.0), (29.0, 20.0), (29.0, 28.0)), Tool.LASSO),
)
SETTINGS = Settings("sncut-mrf", 120.0, 3.0, 0.2, 1.5, True, True)
PRIOR, MASKS = split(boxes((1, 1, 1))), split(boxes((1, 2, 2), (300, 20, 20)))
PAGE = Page(
    (30, 40),
    edits=(
        Edit(None, PRIOR, stale=False),
        Edit(
            StrokeSet(STROKES, boxes((-1, 0, 30), (1, 2, 2))),
            difference(PRIOR, MASKS),
            stale=False,
            predictor="facebook/sam2.1-hiera-tiny",
        ),
        Edit(Cleanup.FILL_HOLES, stale=False),
    ),
    masks=MASKS,
    settings=SETTINGS,
)
OBJECTS = Item(1, 2, hidden=True), Item(300, 1, locked=True)
WORK = Work(
    OBJECTS,
    {2: PAGE},
    frozenset({2}),
    2,
    SETTINGS,
    (0, 2),
    PixelSize(0.25, 0.5, "µm"),
    RegionOptions(0.5),
)
MIGRATED = Saved(
    WORK, "1234:" + "0123456789abcdef" * 4, "5f1d0c9a7b3e2d48", {1: "object", 2: "叶"}, version=1
)
FIRST_PAGE = Page(
    (30, 40),
    "0a1b2c3d",
    (Edit(STROKES[0], PRIOR, False, Box(0, 0, 16, 24)), Edit(STROKES[1])),
    PRIOR,
    object_settings={1: Settings(beta=1.0)},
    adjusted=frozenset({1}),
)
EVERYTHING = replace(
    MIGRATED, work=replace(WORK, pages={0: FIRST_PAGE, 2: PAGE}, before_removal=WORK), version=2
)
APPLIED = Page(
    (30, 40),
    "0a1b2c3d",
    (Edit(None, PRIOR, False),),
    PRIOR,
    Settings(everywhere=True, channels=(0, 2)),
    automatic=Automatic(Origin.APPLIED),
)
CORRECTED = replace(
    APPLIED,
    region_edits=(RegionEdit(EditKind.SPLIT, ((4.5, 0.0), (4.5, 12.0))),),
    automatic=Automatic(Origin.PROPAGATED, True, "0123456789abcdef", True),
)
AUTOMATIC = Saved(
    Work(pages={0: APPLIED, 1: CORRECTED}, regions=RegionOptions(0.25, 3, 900)), "", "", {1: ""}
)
OVERLAPPING = replace(
    Page((30, 40)).plus_masks({1: MASKS[1], 2: PRIOR[1]}),
    edges=EdgeOptions(EdgeKind.SOFT, 1.5, -2, STROKES[:1]),
)
IMPORTED = Saved(Work((Item(1), Item(2, crowd=True)), {0: OVERLAPPING}), "", "", {1: ""})


def test_a_file_of_each_version_opens_with_all_that_it_holds():
    assert decode(VERSION_1.read_bytes()) == MIGRATED
    assert decode(VERSION_2.read_bytes()) == EVERYTHING
    assert decode(FILLED_IN.read_bytes()) == replace(AUTOMATIC, version=2)
    assert decode(VERSION_3.read_bytes()) == replace(IMPORTED, version=3)


@pytest.mark.parametrize(
    "saved", [replace(EVERYTHING, version=3), AUTOMATIC, IMPORTED, Saved(Work(), "", "", {1: ""})]
)
def test_work_survives_saving(saved):
    assert decode(encode(saved)) == saved


def test_numpy_numbers_are_saved_as_numbers():
    stroke = Stroke(np.int16(1), np.float32(2), ((np.float64(0.1), np.int64(3)),))
    saved = Saved(Work(pages={np.int64(0): Page((1, 1)).plus(stroke)}), "", "", {1: ""})
    assert decode(encode(saved)) == saved


def packed(labels):
    return base64.b64encode(Runs.from_dense(labels).packed).decode()


@pytest.fixture
def old_work(tmp_path):
    """Opens version 1 work on two discs, whose mask is three pixels fatter than this solver's."""
    truth, _ = scenes.discs((120, 240), [(55, 60), (185, 60)], 30)
    image, mask = tmp_path / "discs.png", ndimage.grey_dilation(truth, 7)
    Image.fromarray(scenes.render(truth)).save(image)

    def opened(labels=(1, 2), **fields):
        file = json.loads(VERSION_1.read_bytes())
        file["image"] = {"width": 240, "height": 120, "page": 0, "digest": file_digest(image)}
        file["settings"] |= {"everywhere": False, "elementwise": False, "fill_holes": False}
        file["objects"] = [file["objects"][0] | {"id": n} for n in (1, 2)]
        file["strokes"] = [
            {"tool": "brush", "label": label, "radius": 8, "points": [[x, 60]]}
            for label, x in zip(labels, (55, 185), strict=True)
        ]
        saved = np.array([0, *labels])[mask]
        file |= dict.fromkeys(("imported", "prior", "baseline", "locked")) | {"mask": packed(saved)}
        Path(f"{image}.scribble.json").write_text(json.dumps(file | fields))
        return Document.open(image), saved

    return opened


def test_old_work_changes_only_where_it_is_edited(old_work):
    document, saved = old_work()
    assert np.array_equal(document.mask(), saved)
    document.draw([(210, 60)], -1)
    document.adjust(2, gamma=0.3)
    document.save()
    mask = Document.open(document.store.image).mask()
    assert np.array_equal(mask[:, :150], saved[:, :150])
    assert not mask[60, 210]


@pytest.mark.parametrize("labels", [(1, 2), (1, 1)])
def test_erasing_an_old_stroke_removes_its_part_and_no_more(old_work, labels):
    document, saved = old_work(labels)
    document.draw([(185, 60)], radius=12, tool="eraser")
    saved[:, 120:] = 0
    assert np.array_equal(document.mask(), saved)


def test_erasing_a_new_stroke_on_old_work_brings_the_saved_pixels_back(old_work):
    document, saved = old_work()
    document.draw([(210, 60)], -1)
    assert not np.array_equal(document.mask(), saved)
    document.draw([(210, 60)], radius=6, tool="eraser")
    assert np.array_equal(document.mask(), saved)


def test_old_work_that_was_cut_off_before_its_mask_is_finished(old_work):
    document, saved = old_work(mask=None)
    assert scenes.overlap(document.mask(), saved) > 0.7
    first = saved * (saved == 1)
    baseline = json.loads(VERSION_1.read_bytes())["baseline"] | {"page": 0, "mask": packed(first)}
    document, _ = old_work(mask=None, baseline=baseline)
    assert np.array_equal(document.mask() == 1, first)
    assert document.mask()[60, 200] == 2


def test_a_file_that_an_editor_has_reformatted_still_opens():
    text = json.dumps(json.loads(VERSION_1.read_bytes()), indent=4, sort_keys=True)
    assert decode(text.replace("\n", "\r\n").encode("utf-8-sig")) == MIGRATED


def test_a_newer_version_is_named_as_such():
    with pytest.raises(InputError, match="newer"):
        decode(b'{"format": "scribblecut", "version": 99, "mask": {"quite": "different"}}')


def refused_or_usable(data):
    try:
        saved = decode(data)
    except InputError as error:
        return len(str(error).splitlines()) == 1
    return decode(encode(saved)).work == saved.work


@settings(max_examples=500, derandomize=True, deadline=None, database=None)
@given(
    st.sampled_from([VERSION_1, VERSION_2, FILLED_IN]),
    st.integers(0, 4000),
    st.integers(0, 30) | st.just(9999),
    st.binary(max_size=6) | st.text('0123456789-e.,[]{}"', max_size=4).map(str.encode),
)
def test_mangled_bytes_give_one_line_or_usable_work(path, start, length, replacement):
    data = path.read_bytes()
    start %= len(data)
    assert refused_or_usable(data[:start] + replacement + data[start + length :])


def places(node):
    for key in list(node) if isinstance(node, dict) else range(len(node)):
        yield node, key
        if isinstance(node[key], dict | list):
            yield from places(node[key])


PACKED = st.lists(
    st.integers(-(2**31), 2**31 - 1) | st.sampled_from([0, 1, 600, 1200]), max_size=4
).map(lambda numbers: base64.b64encode(zlib.compress(np.array(numbers, "<i4"))).decode())
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5) | PACKED,
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=2)
    ),
    max_leaves=4,
)


@settings(max_examples=700, derandomize=True, deadline=None, database=None)
@given(st.sampled_from([VERSION_1, VERSION_2, FILLED_IN]), st.integers(0, 10_000), VALUES)
def test_a_mangled_field_gives_one_line_or_usable_work(path, where, value):
    file = json.loads(path.read_bytes())
    every = list(places(file))
    node, key = every[where % len(every)]
    node[key] = value
    assert refused_or_usable(json.dumps(file).encode())


@pytest.mark.parametrize("data", [b"", b"[" * 100_000, b'{"a":' * 100_000, b"\xff\xfe{\0", b"null"])
def test_what_is_no_saved_file_is_called_damaged(data):
    with pytest.raises(InputError, match="damaged"):
        decode(data)
