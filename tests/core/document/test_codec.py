import base64
import json
import re
import zlib
from pathlib import Path

import msgspec
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace
from PIL import Image
from scipy import ndimage

from scribblecut.core import Document, InputError
from scribblecut.core.arrays import Box
from scribblecut.core.document.codec import Saved, decode, encode
from scribblecut.core.document.edits import (
    AnyEdit,
    Drawn,
    DrawnTogether,
    FillHoles,
    Placed,
    RemoveSpecks,
    TakenBack,
)
from scribblecut.core.document.page import Page
from scribblecut.core.document.suggestions import (
    Carried,
    Classification,
    FilledIn,
    Origin,
    RegionOptions,
    Suggestions,
)
from scribblecut.core.document.work import Linking, ObjectInfo, Work
from scribblecut.core.image.pixel_size import PixelSize
from scribblecut.core.masks.edges import EdgeKind, EdgeOptions
from scribblecut.core.masks.objects import difference, split
from scribblecut.core.masks.runs import Runs
from scribblecut.core.masks.stroke import Stroke, StrokeKind
from scribblecut.core.project.digest import file_digest
from scribblecut.core.settings import Settings
from tests import scenes

# Never rewrite these files: they stand for the work that users have saved.
VERSION_1, VERSION_2, VERSION_3, VERSION_4 = (
    Path(__file__).with_name(f"version-{n}.scribble.json") for n in (1, 2, 3, 4)
)
FILLED_IN = VERSION_2.with_name("version-2-filled-in.scribble.json")


def boxes(*entries):
    labels = np.zeros((30, 40), int)
    for label, top, left in entries:
        labels[top : top + 8, left : left + 9] = label
    return Runs.from_dense(labels)


STROKES = (
    Stroke(1, 2.5, ((5.25, 4.0), (8.0, 0.1))),
    Stroke(0, 1.0, ((-3.0, 4.0),), StrokeKind.ERASER),
    Stroke(-1, 0.5, ((7.5, 7.5),), StrokeKind.EXACT),
    Stroke(300, 0.0, ((20.0, 20.0), (29.0, 20.0), (29.0, 28.0)), StrokeKind.LASSO),
)
SETTINGS = Settings("sncut-mrf", 120.0, 3.0, 0.2, 1.5, True, True)
PRIOR, MASKS = split(boxes((1, 1, 1))), split(boxes((1, 2, 2), (300, 20, 20)))
MODEL, SCALE = "facebook/sam2.1-hiera-tiny", PixelSize(0.25, 0.5, "µm")
MARKS, LABELS = boxes((-1, 0, 30), (1, 2, 2)), boxes((1, 2, 2), (300, 20, 20))
DIGEST, KEY = "1234:" + "0123456789abcdef" * 4, "5f1d0c9a7b3e2d48"
EDGES = EdgeOptions(EdgeKind.SOFT, 1.5, -2, STROKES[:1])
OPTIONS = RegionOptions(0.25, 3, 900, frozenset({2}))
DRAWN = Page(
    (30, 40),
    "0a1b2c3d",
    (
        Placed(effect={70_000: PRIOR[1]}),
        Drawn(STROKES[0], effect={1: MASKS[1]}, heeded=Box(0, 0, 16, 24), predictor=MODEL),
        DrawnTogether(STROKES[:3], MARKS, stale=True),
        TakenBack(effect=difference(PRIOR, {1: MASKS[1]}), stale=True),
        FillHoles(),
        RemoveSpecks(),
    ),
    {70_000: PRIOR[1], 1: MASKS[1]},
    Settings("sncut", 120.0, 3.0, 0.2, 1.5, True),
    {1: Settings(beta=1.0)},
    frozenset({1}),
    EDGES,
    boxes={1: Box(2, 2, 10, 11)},
)
CLASSIFIED = Page(
    (30, 40),
    suggestions=(
        Suggestions(
            Origin.CLASSIFIER, 2, boxes((5, 2, 2), (6, 20, 20)), 300, {5: 0.75}, frozenset({6})
        ),
    ),
    rejected=(Suggestions(Origin.CLASSIFIER, 2, boxes((6, 20, 20)), from_elsewhere=True),),
    classification=Classification(
        Settings(everywhere=True, channels=(0, 2)),
        *(STROKES, MARKS, PRIOR[1], (FillHoles(),), {1: 1, 300: 2}, LABELS, True, MODEL, OPTIONS),
    ),
)
PROPAGATED = Page(
    (30, 40),
    suggestions=(
        Suggestions(Origin.PROPAGATION, 1, MASKS[1]),
        Suggestions(Origin.PROPAGATION, 1, MASKS[1].times(2), overlaps=True),
    ),
    filled_in=FilledIn(
        Origin.PROPAGATION, True, "0123456789abcdef", 0.25, {7: Carried(1, "0123456789", True)}
    ),
    ended=frozenset({3}),
)
# Records with nothing but their defaults, which the file leaves out.
BARE = Page(
    (30, 40), classification=Classification(Settings()), filled_in=FilledIn(Origin.CLASSIFIER)
)
EVERYTHING = Saved.of(
    Work(
        (ObjectInfo(1), ObjectInfo(70_000, 2, True, True, True, 300, 1)),
        {0: DRAWN, 2: CLASSIFIED, 3: PROPAGATED, 4: BARE, 5: Page((30, 40))},
        *(frozenset({5}), 2, SETTINGS, (0, 2), SCALE, 2.5, 30.0, OPTIONS, Work(), "time"),
        Linking((((0, 1, 2), (3, 4, 5)),), True, {70_000: 1}),
    ),
    *(DIGEST, KEY, {1: "object", 2: "叶"}),
)


def test_the_frozen_sample_opens_and_is_written_again_as_it_is():
    saved = replace(EVERYTHING, release="sample")
    assert decode(VERSION_4.read_bytes()) == saved

    def fields(data):  # zlib's own bytes differ from one build to another
        return json.loads(re.sub(rb'(\[30, ?40, ?)"[^"]*"', rb"\1null", data))

    assert fields(encode(saved)) == fields(VERSION_4.read_bytes())


def test_the_frozen_sample_uses_every_field():
    names = {key for _, key in places(json.loads(VERSION_4.read_bytes()))}
    kinds = Saved, Work, ObjectInfo, Page, Suggestions, Classification, FilledIn, RegionOptions
    for kind in (*kinds, Linking, *AnyEdit.__args__):
        assert {field.encode_name for field in msgspec.structs.fields(kind)} <= names
    assert {type(edit) for edit in DRAWN.edits} == set(AnyEdit.__args__)


def test_what_a_file_leaves_out_keeps_its_meaning():
    work = decode(VERSION_4.read_bytes()).work
    settings = {"method": "sncut-mrf", "k": 100, "elementwise": False, "everywhere": False}
    settings |= dict.fromkeys(("beta", "gamma", "beta_ant", "channels"))
    edges = {"kind": "automatic", "feather": 0, "grow": 0}
    for record, wanted in (
        (work.objects[0], {"id": 1, "class_id": 1}),
        (work.before_removal, {"settings": Settings(**settings), "regions": RegionOptions()}),
        (work.before_removal.regions, {}),
        (
            work.pages[5],
            {"shape": (30, 40), "settings": Settings(**settings), "edges": EdgeOptions(**edges)},
        ),
        (work.pages[4].classification, {"settings": Settings(**settings)}),
        (work.pages[4].filled_in, {"origin": "classifier"}),
        (work.pages[3].suggestions[0], {"origin": "propagation", "class_id": 1, "found": MASKS[1]}),
        (work.pages[0].edits[-1], {}),
    ):
        assert {
            name: value for name, value in msgspec.structs.asdict(record).items() if value
        } == wanted
    assert work.before_removal.regions == RegionOptions(None, 0, None)


@pytest.mark.parametrize("saved", [EVERYTHING, Saved.of(Work(), "", "", {})])
def test_work_survives_saving(saved):
    assert decode(encode(saved)) == saved


def test_numpy_numbers_are_saved_as_numbers():
    stroke = Stroke(np.int16(1), np.float32(2), ((np.float64(0.1), np.int64(3)),))
    work = Work((ObjectInfo(1),), {0: Page((1, 1)).plus(Drawn(stroke))}, last_page=np.int64(0))
    assert decode(encode(Saved.of(work, "", "", {1: ""}))).work == work


def assert_holds_the_classified_page(work):
    """The page that versions 1 and 2 share: "everywhere", with a hidden and a locked label."""
    page = work.pages[2]
    assert (work.done, work.last_page, work.settings) == ({2}, 2, SETTINGS)
    assert (work.channels, work.scale, work.regions) == ((0, 2), SCALE, RegionOptions(0.5))
    assert page.classification == Classification(
        *(SETTINGS, STROKES, MARKS, PRIOR[1], (FillHoles(),), {1: 2, 300: 1}, LABELS),
        predictor=MODEL,
        divided_by=work.regions,
    )
    assert (page.solved, work.painted(page)) == (True, LABELS)
    infos = [(i.label, i.class_id, i.hidden, i.locked) for i in work.infos_on(page).values()]
    assert sorted(infos) == [(1, 2, True, False), (300, 1, False, True)]


def test_version_1_opens_with_all_that_it_holds():
    saved = decode(VERSION_1.read_bytes())
    assert (saved.version, saved.digest, saved.class_list) == (1, DIGEST, KEY)
    assert (saved.class_names, list(saved.work.pages)) == ({1: "object", 2: "叶"}, [2])
    assert_holds_the_classified_page(saved.work)


def test_version_2_opens_with_all_that_it_holds():
    work = decode(VERSION_2.read_bytes()).work
    edits = Drawn(STROKES[0], effect=PRIOR, heeded=Box(0, 0, 16, 24)), Drawn(STROKES[1], stale=True)
    assert work.pages[0] == Page(
        (30, 40), "0a1b2c3d", edits, PRIOR, Settings(), {1: Settings(beta=1.0)}, frozenset({1})
    )
    assert work.info(1) == ObjectInfo(1, 2, hidden=True)
    assert_holds_the_classified_page(work)
    assert work.before_removal == decode(VERSION_1.read_bytes()).work


def test_filled_in_pages_of_version_2_open_with_their_regions():
    work = decode(FILLED_IN.read_bytes()).work
    applied, corrected = work.pages.values()
    assert work.regions == RegionOptions(0.25, 3, 900)
    assert applied.classification.settings == Settings(everywhere=True, channels=(0, 2))
    assert applied.filled_in == FilledIn(Origin.CLASSIFIER)
    assert corrected.filled_in == FilledIn(Origin.PROPAGATION, True)
    assert work.painted(applied) == work.painted(corrected) == PRIOR[1]
    assert (work.own_pages, len(applied.objects), len(corrected.masks)) == ({1}, 1, 2)


def test_version_3_opens_with_all_that_it_holds():
    page = replace(Page((30, 40)).plus_masks({1: MASKS[1], 2: PRIOR[1]}), edges=EDGES)
    work = decode(VERSION_3.read_bytes()).work
    assert work == Work((ObjectInfo(1), ObjectInfo(2, crowd=True)), {0: page})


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


@pytest.mark.parametrize("path", [VERSION_1, VERSION_4])
def test_a_file_that_an_editor_has_reformatted_still_opens(path):
    text = json.dumps(json.loads(path.read_bytes()), indent=4, sort_keys=True)
    assert decode(text.replace("\n", "\r\n").encode("utf-8-sig")) == decode(path.read_bytes())


def test_the_order_of_overlaps_outlasts_an_editor_that_sorts_keys():
    text = json.dumps(json.loads(VERSION_4.read_bytes()), sort_keys=True)
    assert list(decode(text.encode()).work.pages[0].masks) == [70_000, 1]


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
    st.sampled_from([VERSION_1, VERSION_2, FILLED_IN, VERSION_4]),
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
@given(
    st.sampled_from([VERSION_1, VERSION_2, FILLED_IN, VERSION_4]), st.integers(0, 10_000), VALUES
)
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
