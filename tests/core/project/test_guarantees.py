"""The promises that every stroke keeps, whatever the predictor says."""

import zlib
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from PIL import Image
from scipy import ndimage

from scribblecut.core import BACKGROUND, Document, InputError, Segmenter
from scribblecut.core.document.codec import Saved, decode, encode
from scribblecut.core.document.edits import CLEANUPS, Drawn
from scribblecut.core.document.solving import solve
from scribblecut.core.masks.objects import after
from scribblecut.core.masks.raster import cover
from scribblecut.core.masks.stroke import Stroke, StrokeKind
from scribblecut.core.predictors.contract import Prediction, Predictor
from tests import scenes

SHAPE = 70, 110
PIXELS = scenes.render(scenes.discs(SHAPE, [(25, 30), (52, 36), (88, 40)], 17)[0])
POINT = st.tuples(st.integers(-3, SHAPE[1] + 3), st.integers(-3, SHAPE[0] + 3))
STROKE = st.builds(
    Stroke,
    st.sampled_from([1, 2, 3, BACKGROUND, BACKGROUND]),
    st.sampled_from([0.5, 2, 6]),
    st.lists(POINT, min_size=1, max_size=3).map(tuple),
    st.sampled_from([StrokeKind.BRUSH] * 6 + [StrokeKind.EXACT, StrokeKind.LASSO]),
)
STROKES = st.lists(STROKE, min_size=1, max_size=7)
thorough = settings(
    max_examples=40,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)


class Reckless(Predictor):
    """Proposes wide regions at random, with pixel outlines or without."""

    def __init__(self, outlines):
        self._outlines = outlines

    def predict(self, prompt, cancelled=None):
        rng = np.random.default_rng(zlib.crc32(prompt.inside.tobytes() + prompt.outside.tobytes()))
        field = ndimage.gaussian_filter(rng.normal(0, 150, prompt.graph.regions.shape), 7)
        odds = np.bincount(prompt.graph.regions.ravel(), field.ravel()) / prompt.graph.stats.area
        return Prediction(odds.astype("f4"), field.astype("f4") if self._outlines else None)


@pytest.fixture(
    params=[None, Reckless(False), Reckless(True)], ids=["built-in", "wild", "outlines"]
)
def predictor(request):
    return request.param


@pytest.fixture
def blank(tmp_path, predictor):
    Image.fromarray(PIXELS).save(tmp_path / "discs.png")
    return lambda: Document.open(tmp_path / "discs.png", predictor=predictor)


def drawn(document, strokes):
    for stroke in strokes:
        document.add_stroke(stroke, 0)
    document.finish()
    return document


def assert_local(before, now, stroke):
    under, changed = cover(stroke, SHAPE).dense(bool), before != now
    assert (now[under] == max(stroke.label, 0)).all()
    assert (now[changed] == max(stroke.label, 0)).all()
    assert set(before[changed]) - {0} <= set(before[under])
    parts, count = ndimage.label(changed, np.ones((3, 3)))
    assert len(np.unique(parts[under & changed])) == count
    assert stroke.tool == StrokeKind.BRUSH or not changed[~under].any()


@thorough
@given(STROKES, st.booleans())
def test_a_stroke_changes_only_what_it_touches_in_the_preview_too(blank, predictor, strokes, prior):
    document, segmenter = blank(), Segmenter(PIXELS, predictor=predictor)
    if prior:
        document.set_mask(np.indices(SHAPE).sum(axis=0) // 23 % 4)
    for stroke in strokes:
        before = document.mask()
        preview = solve(
            document.page(0).plus(Drawn(stroke)), segmenter, document.regions, refined=False
        )
        assert_local(before, preview.labels.dense(), stroke)
        document.add_stroke(stroke, 0)
        assert_local(before, document.mask(), stroke)


@thorough
@given(STROKES, st.integers(0, 6))
def test_erasing_a_stroke_of_one_object_is_like_never_having_drawn_it(blank, strokes, which):
    strokes = [Stroke(min(s.label, 1), s.radius, s.points) for s in strokes]
    gone = strokes[which % len(strokes)]
    pixels = cover(gone, SHAPE)
    strokes = [s for s in strokes if s is gone or not cover(s, SHAPE).where(pixels)]
    erased = drawn(blank(), [*strokes, Stroke(1, gone.radius, gone.points, StrokeKind.ERASER)])
    assert np.array_equal(
        erased.mask(), drawn(blank(), [s for s in strokes if s is not gone]).mask()
    )


@thorough
@given(STROKES, st.sampled_from([0, 1, 5]))
def test_a_slider_leaves_untouched_objects_alone_and_can_be_put_back(blank, strokes, beta):
    document = drawn(blank(), strokes)
    before, edits = document.mask(), document.page(0).edits
    document.adjust(1, beta=beta)
    ours = (e for e in (*edits, *document.page(0).edits) if e.stroke.label == 1)
    if not {label for edit in ours for label in edit.effect} - {1}:
        assert np.array_equal(document.mask() * (document.mask() > 1), before * (before > 1))
    if document.page(0).own == {1}:
        document.adjust(1, beta=3)
        assert np.array_equal(document.mask(), before)


def unless_refused(action):
    def attempt(document):
        with suppress(InputError):
            action(document)

    return attempt


ACTION = st.one_of(
    STROKE.map(lambda stroke: lambda d: stroke.label in d.work.locked or d.add_stroke(stroke, 0)),
    STROKE.map(lambda s: lambda d: d.add_stroke(Stroke(1, 9, s.points, StrokeKind.ERASER), 0)),
    st.integers(1, 3).map(lambda n: lambda d: d.adjust(n, beta=n - 1, k=60 * n)),
    st.integers(1, 3).map(lambda n: lambda d: n in d.work.locked or d.delete([n])),
    st.integers(1, 3).map(lambda n: lambda d: d.set_objects([n], locked=n not in d.work.locked)),
    st.booleans().map(lambda on: lambda d: d.configure(0, {"everywhere": on})),
    st.sampled_from([*CLEANUPS.values()]).map(lambda cleanup: lambda d: d.clean_up(0, cleanup)),
    st.permutations([1, 2, 3]).map(lambda order: unless_refused(lambda d: d.merge(order[:2]))),
    st.integers(1, 3).map(lambda n: unless_refused(lambda d: d.split(n))),
    st.just(lambda d: d.clear(0)),
    st.just(lambda d: d.set_mask(np.indices(SHAPE)[1] // 40)),
)


@thorough
@given(STROKES, st.lists(ACTION, max_size=8))
def test_after_any_edits_the_effects_add_up_and_objects_neither_overlap_nor_unlock(
    blank, strokes, actions
):
    document = drawn(blank(), strokes)
    for action in actions:
        locked, before = document.work.locked, document.page(0).masks
        action(document)
        page, masks = document.finished(0), {}
        for edit in page.edits:
            masks = after(masks, edit.effect)
        assert masks == page.masks
        assert np.max(sum(mask.dense() for mask in page.objects.values())) <= 1
        assert all(masks.get(label) == before.get(label) for label in locked)
    assert decode(encode(Saved.of(document.work, "", "", {1: ""}))).work == document.work
