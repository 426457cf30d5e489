import base64
import json
import zlib
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scribblecut.core import InputError
from scribblecut.core.document.saved import Saved, decode, encode
from scribblecut.core.document.work import Baseline, Cleanup, Item, Work
from scribblecut.core.image.pixel_size import PixelSize
from scribblecut.core.masks.runs import Runs
from scribblecut.core.masks.stroke import Stroke, Tool
from scribblecut.core.settings import Settings

# Never rewrite this file: it stands for the work that users have saved.
VERSION_1 = Path(__file__).with_name("version-1.scribble.json")


def boxes(*entries):
    labels = np.zeros((30, 40), int)
    for label, top, left in entries:
        labels[top : top + 8, left : left + 9] = label
    return Runs.from_dense(labels)


EVERYTHING = Saved(
    Work(
        (30, 40),
        objects=(Item(1, 2, hidden=True), Item(300, 1, locked=True)),
        strokes=(
            Stroke(1, 2.5, ((5.25, 4.0), (8.0, 0.1))),
            Stroke(0, 1.0, ((-3.0, 4.0),), Tool.ERASER),
            Stroke(-1, 0.5, ((7.5, 7.5),), Tool.EXACT),
            Stroke(300, 0.0, ((20.0, 20.0), (29.0, 20.0), (29.0, 28.0)), Tool.LASSO),
        ),
        imported=boxes((-1, 0, 30), (1, 2, 2)),
        prior=boxes((1, 1, 1)),
        baseline=Baseline(boxes((1, 2, 3)), 1, Settings(k=50), Cleanup(remove_specks=True), 2),
        locked=boxes((300, 20, 20)),
        settings=Settings("sncut-mrf", 120.0, 3.0, 0.2, 1.5, True, True),
        cleanup=Cleanup(fill_holes=True),
        predictor="facebook/sam2.1-hiera-tiny",
        page=2,
        channels=(0, 2),
        scale=PixelSize(0.25, 0.5, "µm"),
        split_touching=True,
        done=True,
        mask=boxes((1, 2, 2), (300, 20, 20)),
        release="0.9.0",
    ),
    "1234:" + "0123456789abcdef" * 4,
    "5f1d0c9a7b3e2d48",
    {1: "object", 2: "叶"},
)


def test_a_version_1_file_opens_with_all_that_it_holds():
    assert decode(VERSION_1.read_bytes()) == EVERYTHING


@pytest.mark.parametrize("saved", [EVERYTHING, Saved(Work((1, 1)), "", "", {1: ""})])
def test_work_survives_saving(saved):
    assert decode(encode(saved)) == saved


def test_numpy_numbers_are_saved_as_numbers():
    stroke = Stroke(np.int16(1), np.float32(2), ((np.float64(0.1), np.int64(3)),))
    saved = replace(EVERYTHING, work=replace(EVERYTHING.work, strokes=(stroke,)))
    assert decode(encode(saved)) == saved


def test_the_mask_can_be_read_as_the_manual_says():
    file = json.loads(encode(EVERYTHING))
    pairs = np.frombuffer(zlib.decompress(base64.b64decode(file["mask"])), "<i4")
    mask = np.repeat(pairs[0::2], pairs[1::2]).reshape(file["image"]["height"], -1)
    assert np.array_equal(mask, EVERYTHING.work.mask.dense())


def test_a_file_that_an_editor_has_reformatted_still_opens():
    text = json.dumps(json.loads(VERSION_1.read_bytes()), indent=4, sort_keys=True)
    assert decode(text.replace("\n", "\r\n").encode("utf-8-sig")) == EVERYTHING


def test_a_newer_version_is_named_as_such():
    with pytest.raises(InputError, match="newer"):
        decode(b'{"format": "scribblecut", "version": 2, "mask": {"quite": "different"}}')


def refused_or_usable(data):
    try:
        saved = decode(data)
    except InputError as error:
        return len(str(error).splitlines()) == 1
    return decode(encode(saved)) == saved


@settings(max_examples=500, derandomize=True, deadline=None, database=None)
@given(
    st.integers(0, 1400),
    st.integers(0, 30) | st.just(9999),
    st.binary(max_size=6) | st.text('0123456789-e.,[]{}"', max_size=4).map(str.encode),
)
def test_mangled_bytes_give_one_line_or_usable_work(start, length, replacement):
    data = VERSION_1.read_bytes()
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
@given(st.integers(0, 10_000), VALUES)
def test_a_mangled_field_gives_one_line_or_usable_work(where, value):
    file = json.loads(VERSION_1.read_bytes())
    every = list(places(file))
    node, key = every[where % len(every)]
    node[key] = value
    assert refused_or_usable(json.dumps(file).encode())


@pytest.mark.parametrize("data", [b"", b"[" * 100_000, b'{"a":' * 100_000, b"\xff\xfe{\0", b"null"])
def test_what_is_no_saved_file_is_called_damaged(data):
    with pytest.raises(InputError, match="damaged"):
        decode(data)
