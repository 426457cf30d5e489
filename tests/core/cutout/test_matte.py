import numpy as np
import pytest
from PIL import Image, ImageDraw
from scipy import ndimage
from skimage import data

from scribblecut.core.cutout.cutout import cut_out
from scribblecut.core.errors import Cancelled
from scribblecut.core.image.picture import Picture
from scribblecut.core.masks.edges import EdgeKind, EdgeOptions
from scribblecut.core.masks.runs import Runs
from scribblecut.core.masks.stroke import Stroke

Y, X = np.indices((300, 400)) - np.array([150, 200])[:, None, None]
RADIUS, ANGLE = np.hypot(X, Y), np.arctan2(Y, X)
DISC = np.clip(100.5 - RADIUS, 0, 1)
CAT, COFFEE, SKY = (photo[:300, :400] for photo in (data.chelsea(), data.coffee(), data.rocket()))
BROWN, GREEN = (110, 70, 40), (30, 190, 60)


def cut(alpha, front, back, mask=None, **edges):
    mixed = alpha[..., None] * front + (1 - alpha[..., None]) * back
    mixed += np.random.default_rng(0).normal(0, 1.5, mixed.shape)
    picture = Picture.of(mixed.round().clip(0, 255).astype(np.uint8))
    mask = Runs.from_dense(alpha > 0.5 if mask is None else mask)
    return cut_out(picture, mask, EdgeOptions(**edges)) / 255


def rays(count, lengths, width):
    """The coverage by lines that run out from the middle."""
    rng, image = np.random.default_rng(1), Image.new("L", (1600, 1200))
    for angle in np.linspace(0, 2 * np.pi, count, endpoint=False) + rng.normal(0, 0.02, count):
        end = (800, 600) + 4 * rng.uniform(*lengths) * np.array([np.cos(angle), np.sin(angle)])
        ImageDraw.Draw(image).line((800, 600, *end), 255, round(4 * width))
    return np.asarray(image.reduce(4)) / 255


def error(result, alpha):
    return np.abs(result[..., 3] - alpha).sum()


@pytest.mark.parametrize(("front", "back"), [(CAT, SKY), (COFFEE, CAT), ((20, 20, 20), COFFEE)])
def test_a_hard_edge_is_anti_aliased_and_leaves_no_smudge(front, back):
    result = cut(DISC, front, back)
    assert error(result, DISC) < 0.4 * np.abs((DISC > 0.5) - DISC).sum()
    assert not result[RADIUS > 102, 3].any()
    assert result[RADIUS < 98, 3].min() == 1


def test_a_lumpy_mask_is_drawn_to_the_edge_that_can_be_seen():
    lumpy = 100 + 1.5 * np.sin(23 * ANGLE) > RADIUS
    assert error(cut(DISC, CAT, SKY, lumpy), DISC) < 0.2 * np.abs(lumpy - DISC).sum()


def test_blur_is_found_place_by_place_unless_the_edge_is_set_to_hard():
    alpha = np.where(X > 0, ndimage.gaussian_filter(DISC, 2.5), DISC)
    for kind, widths in ((EdgeKind.AUTOMATIC, (1, 8.2)), (EdgeKind.HARD, (1, 1))):
        found = cut(alpha, SKY, COFFEE, kind=kind)[..., 3]
        partial = (found > 0.05) & (found < 0.95)
        for side, width in zip((X < -71, X > 71), widths, strict=True):
            assert (partial & side).sum() / 157 == pytest.approx(width, rel=0.3)


def test_hair_far_beyond_the_mask_comes_along_and_leaves_its_green_behind():
    alpha = np.maximum(DISC, rays(200, (105, 120), 1))
    mask = (RADIUS < 100) | ((RADIUS < 115) & (np.abs(ANGLE) < 0.1))
    result = cut(alpha, BROWN, GREEN, mask)
    assert error(result, alpha) < 0.3 * np.abs(mask - alpha).sum()
    assert ((result[..., 1] > result[..., 0] + 0.04) & (result[..., 3] > 0.5)).sum() < 10
    assert not cut(alpha, BROWN, GREEN, DISC > 0.5, kind=EdgeKind.HARD)[RADIUS > 104, 3].any()


def test_a_soft_edge_finds_strands_too_few_to_be_found_automatically():
    alpha = np.maximum(DISC, rays(5, (114, 118), 1))
    strands = (alpha > 0.6) & (RADIUS > 104)
    assert cut(alpha, BROWN, GREEN, DISC > 0.5, kind=EdgeKind.SOFT)[strands, 3].mean() > 0.6


@pytest.mark.parametrize("colour", [(25, 25, 25), (235, 235, 240)])
@pytest.mark.parametrize("filled", [False, True])
def test_the_refine_brush_brings_spokes_back_where_it_is_painted(colour, filled):
    solid = (RADIUS < 15) | (np.abs(RADIUS - 130) < 12)
    alpha = np.maximum(solid, rays(18, (130, 130), 2))
    front = np.where(solid[..., None], (30, 30, 30), colour)
    brush = Stroke(1, 125, ((200, 150),))
    result = cut(alpha, front, SKY // 2 + 60, solid | filled & (RADIUS < 130), refined=(brush,))
    spokes, gaps = (alpha > 0.7) & ~solid, (alpha == 0) & (RADIUS < 116)
    assert (result[spokes, 3] > 0.5).mean() > 0.9
    assert result[gaps, 3].mean() < 0.04
    assert np.median(result[spokes, :3], axis=0) * 255 == pytest.approx(colour, abs=25)


def test_a_pattern_in_the_backgrounds_colour_is_no_hole_unless_it_is_brushed():
    front = np.where(((np.abs(X - 60) < 12) & (np.abs(Y) < 3))[..., None], GREEN, BROWN)
    for kind in EdgeKind:
        assert cut(DISC, front, GREEN, kind=kind)[RADIUS < 95, 3].min() == 1
    assert cut(DISC, front, GREEN, refined=(Stroke(1, 20, ((260, 150),)),))[150, 260, 3] < 0.1


def test_the_refine_brush_leaves_the_gaps_between_planks_behind():
    planks = np.where((Y % 24 < 2)[..., None], (50, 40, 30), (190, 160, 120))
    alpha = np.maximum(RADIUS < 15, np.abs(RADIUS - 115) < 12).astype(float)
    result = cut(alpha, (30, 30, 30), planks, refined=(Stroke(1, 110, ((200, 150),)),))
    assert result[(Y % 24 < 2) & (RADIUS > 18) & (RADIUS < 100), 3].mean() < 0.1


def test_the_hair_of_a_large_picture_is_found_at_full_size():
    small = np.maximum(DISC, rays(200, (105, 120), 1))
    alpha = np.tile(small, (3, 3))
    mask = np.tile(RADIUS < 100, (3, 3))
    assert error(cut(alpha, BROWN, GREEN, mask), alpha) < 0.35 * np.abs(mask - alpha).sum()


def test_the_refine_brush_finds_a_wire_that_is_lost_in_a_reduced_picture():
    alpha = np.zeros((1500, 1600))
    alpha[100:1400, 100:700] = alpha[100:1400, 1100:1500] = 1
    mask = alpha > 0
    alpha[750:752, 700:1100] = 1
    brush = Stroke(1, 60, ((700, 750), (1100, 750)))
    back = np.tile(CAT, (5, 4, 1))
    assert cut(alpha, (20, 20, 20), back, mask, refined=(brush,))[750:752, 700:1100, 3].mean() > 0.7


def test_feathering_spreads_the_edge_in_the_objects_colour():
    result = cut(DISC, BROWN, GREEN, feather=12)
    assert np.abs(result[..., 3] - ndimage.gaussian_filter(DISC, 3)).max() < 0.03
    assert np.abs(result[result[..., 3] > 0, :3] * 255 - BROWN).max() < 12


@pytest.mark.parametrize("kind", EdgeKind)
@pytest.mark.parametrize("shape", [(1, 1), (1, 9), (9, 1), (2, 2), (40, 33)])
def test_any_mask_that_the_colours_agree_with_is_kept(shape, kind):
    mask = np.random.default_rng(2).random(shape) < 0.5
    mask[0, 0] = True
    picture = Picture.of(np.where(mask[..., None], BROWN, GREEN).astype(np.uint8))
    for refined in ((), (Stroke(1, 5, ((0, 0),)),), (Stroke(1, 5, ((-90, 0),)),)):
        result = cut_out(picture, Runs.from_dense(mask), EdgeOptions(kind, refined=refined))
        assert ((result[..., 3] > 127) == mask).mean() > (0.97 if kind == EdgeKind.HARD else 0.9)


def test_it_can_be_cancelled_at_any_of_its_steps():
    picture, mask, asked = Picture.of(CAT), Runs.from_dense(DISC > 0.5), []
    edges = EdgeOptions(EdgeKind.SOFT, feather=2)
    cut_out(picture, mask, edges, cancelled=lambda: asked.append(1))
    assert len(asked) > 6
    for step in (0, len(asked) // 2, len(asked) - 1):
        with pytest.raises(Cancelled):
            cut_out(picture, mask, edges, cancelled=iter([False] * step + [True]).__next__)


@pytest.mark.parametrize("side", [1, 3, 12])
@pytest.mark.parametrize("noise", [0, 255])
def test_a_small_object_neither_swells_nor_dissolves(side, noise):
    pixels = np.random.default_rng(0).integers(0, noise + 1, (200, 200, 3), np.uint8)
    mask = np.zeros((200, 200), bool)
    mask[70 : 70 + side, 70 : 70 + side] = True
    pixels[mask] = noise
    alpha = cut_out(Picture.of(pixels), Runs.from_dense(mask))[..., 3] / 255
    assert alpha[mask].mean() > 0.5
    assert not alpha[~ndimage.binary_dilation(mask, iterations=6)].any()
