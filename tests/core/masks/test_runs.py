import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from scribblecut.core.arrays import Box
from scribblecut.core.masks.runs import Runs, combine

seeded = settings(derandomize=True, deadline=None)
shapes = array_shapes(min_dims=2, max_dims=2, max_side=9)


def pictures(shape=shapes):
    return arrays(np.int32, shape, elements=st.integers(-1, 2))


@st.composite
def boxed(draw):
    picture = draw(pictures())
    top, left = (draw(st.integers(0, side - 1)) for side in picture.shape)
    ends = (
        draw(st.integers(low + 1, side))
        for low, side in zip((top, left), picture.shape, strict=True)
    )
    return picture, Box(top, left, *ends)


@seeded
@given(boxed(), st.integers(1, 4))
def test_crops_and_clips_equal_slicing(case, step):
    picture, box = case
    runs = Runs.from_dense(picture)
    assert np.array_equal(runs.crop(box, step), picture[box.slices][::step, ::step])
    clipped = np.zeros_like(picture)
    clipped[box.slices] = picture[box.slices]
    assert runs.clipped(box) == Runs.from_dense(clipped)
    assert runs.sampled(box, 1).placed(picture.shape, box) == Runs.from_dense(clipped)


@seeded
@given(pictures(), st.sampled_from([1, 2, 4]))
def test_enlarging_repeats_pixels_and_reducing_undoes_it(picture, step):
    large = picture.repeat(step, 0).repeat(step, 1)
    assert Runs.from_dense(picture).enlarged(step, large.shape) == Runs.from_dense(large)
    assert Runs.from_dense(large).reduced(step) == Runs.from_dense(picture)
    cut = large[: len(large) - step // 2, : large.shape[1] - step // 2]
    assert Runs.from_dense(picture).enlarged(step, cut.shape) == Runs.from_dense(cut)


@seeded
@given(shapes.flatmap(lambda shape: st.tuples(pictures(shape), pictures(shape))))
def test_logic_equals_that_of_dense_arrays(pair):
    a, b = pair
    one, other = map(Runs.from_dense, pair)
    assert combine(np.maximum, one, other) == Runs.from_dense(np.maximum(a, b))
    assert one.over(other) == Runs.from_dense(np.where(a, a, b))
    assert one.where(other) == Runs.from_dense(a * (b != 0))
    assert one.unless(other) == Runs.from_dense(a * (b == 0))
    assert one.only(1, -1) == one.without(2) == Runs.from_dense(a * (a != 2))
    assert one.areas == {label: np.sum(a == label) for label in np.unique(a) if label}


@pytest.mark.parametrize("box", [np.s_[4:6, 3:9], np.s_[:1, :2], np.s_[-1:, -2:], np.s_[:0]])
def test_a_small_picture_is_combined_with_a_large_one(box):
    large = np.random.default_rng(0).integers(0, 3, (13, 17))
    small = np.zeros_like(large)
    small[box] = 5
    for mine, theirs in ((large, small), (small, large)):
        one, other = Runs.from_dense(mine), Runs.from_dense(theirs)
        assert one.where(other) == Runs.from_dense(mine * (theirs != 0))
        assert one.unless(other) == Runs.from_dense(mine * (theirs == 0))
        assert one.area == np.count_nonzero(mine)
