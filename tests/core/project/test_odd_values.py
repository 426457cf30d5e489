"""Each call either refuses an odd value, or leaves work that is saved and opens the same."""

from fractions import Fraction

import numpy as np
import pytest
import tifffile

from scribblecut.core import Document, InputError
from scribblecut.core.document.suggestions import RegionOptions
from scribblecut.core.image.pixel_size import PixelSize
from scribblecut.core.masks.stroke import Stroke
from scribblecut.core.project.classes import Classes

NUMBERS = [True, False, -1, 0, 2, 1.0, 1.5, 40_000, 2**63, 10**400, 1e300, 1e-300, Fraction(1, 2)]
SCALARS = [np.True_, np.int8(-128), np.uint8(1), np.uint64(2), np.float32(0.1), np.longdouble(1)]
TEXTS = ["", "1", "\udcff", "a\0\n", np.str_("soft"), np.str_("exact"), b"1"]
ODD = [*NUMBERS, *SCALARS, *TEXTS, np.nan, np.inf, None, 1j]
LABELS = np.zeros((32, 48), int)
LABELS[2:8, 2:8], LABELS[2:8, 30:40], LABELS[20:30, 2:8] = 1, 1, 2
DAB = [(20, 20)]
CALLS = {
    "draw points": lambda d, v: d.draw([(v, v)]),
    "draw label": lambda d, v: d.draw(DAB, v),
    "draw radius": lambda d, v: d.draw(DAB, radius=v),
    "draw page": lambda d, v: d.draw(DAB, page=v),
    "draw tool": lambda d, v: d.draw(DAB, tool=v),
    "set_mask labels": lambda d, v: d.set_mask(np.full(LABELS.shape, v)),
    "set_mask page": lambda d, v: d.set_mask(LABELS, v),
    "adjust label": lambda d, v: d.adjust(v, beta=1),
    "adjust k": lambda d, v: d.adjust(1, k=v),
    "adjust beta": lambda d, v: d.adjust(1, beta=v),
    "adjust gamma": lambda d, v: d.adjust(1, gamma=v),
    "adjust page": lambda d, v: d.adjust(1, beta=1, page=v),
    "merge first": lambda d, v: d.merge([v, 2]),
    "merge second": lambda d, v: d.merge([2, v]),
    "merge page": lambda d, v: d.merge(np.array([1, 2]), v),
    "split label": lambda d, v: d.split(v),
    "split page": lambda d, v: d.split(1, v),
    "refine radius": lambda d, v: d.refine(DAB, v),
    "refine page": lambda d, v: d.refine(DAB, page=v, erase=v),
    "edges kind": lambda d, v: d.set_edges(kind=v),
    "edges feather": lambda d, v: d.set_edges(feather=v),
    "edges grow": lambda d, v: d.set_edges(grow=v),
    "propagate": lambda d, v: d.propagate(v),
    "mask": lambda d, v: d.mask(v),
    "done": lambda d, v: d.set_done(v, True),
    "channels": lambda d, v: d.set_channels((v,)),
    "scale size": lambda d, v: d.set_scale(PixelSize(v, v, "mm")),
    "scale unit": lambda d, v: d.set_scale(PixelSize(1, 1, v)),
    "regions split": lambda d, v: d.use_regions(RegionOptions(split=v)),
    "regions limits": lambda d, v: d.use_regions(RegionOptions(None, v, v)),
    "delete label": lambda d, v: d.delete([v]),
    "delete page": lambda d, v: d.delete([1], v),
    "cut points": lambda d, v: d.cut([(5, 0), (v, 12)]),
    "cut page": lambda d, v: d.cut([(5, 0), (5, 12)], v),
    "draw example": lambda d, v: d.draw(DAB, example=v),
    "label class": lambda d, v: d.set_label_class(1, v),
    "class": lambda d, v: d.set_objects([1], class_id=v),
    "flags": lambda d, v: d.set_objects([1], hidden=v, locked=v, crowd=v),
    "elementwise": lambda d, v: d.configure(0, {"elementwise": v}),
    "method": lambda d, v: d.configure(0, {"method": v}),
}


@pytest.fixture
def stack(tmp_path):
    pixels = (LABELS * 80 + np.random.default_rng(0).integers(0, 9, (2, 32, 48))).astype(np.uint8)
    tifffile.imwrite(tmp_path / "stack.tif", pixels)
    document = Document.open(tmp_path / "stack.tif")
    document.set_mask(LABELS)
    document.draw([(40, 25)], 1, 2)
    document.save()
    return tmp_path / "stack.tif"


@pytest.mark.parametrize("call", CALLS)
def test_whatever_is_accepted_is_saved_and_opens_again(stack, call):
    saved = stack.with_name("stack.tif.scribble.json")
    start = saved.read_bytes()
    for value in ODD:
        saved.write_bytes(start)
        document = Document.open(stack)
        before = document.work
        try:
            CALLS[call](document, value)
        except InputError:
            assert document.work == before, value
        document.set_done(1, True)  # which records the options for regions too
        document.save()
        assert Document.open(stack).work == document.work, value


def test_work_that_would_not_open_is_refused_and_the_last_good_file_stays(stack):
    document = Document.open(stack)
    before = document.work
    document.add_stroke(Stroke(1, 1, ((2e9, 2e9),)), 0)
    with pytest.raises(InputError, match="cannot be saved"):
        document.save()
    assert Document.open(stack).work == before


def test_a_class_name_that_is_not_unicode_is_refused(tmp_path):
    with pytest.raises(InputError, match="Unicode"):
        Classes(tmp_path).add("caf\udce9")
