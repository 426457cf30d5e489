import io
from pathlib import Path

import imagecodecs
import numpy as np
import pytest
from PIL import Image
from scipy import ndimage
from skimage import data

from scribblecut.core import InputError, read_image
from scribblecut.core.cutout.cutout import cut_out, cutout_file
from scribblecut.core.cutout.layout import Layout
from scribblecut.core.cutout.overlay import overlay_file
from scribblecut.core.image.palette import object_colour
from scribblecut.core.image.picture import Picture
from scribblecut.core.masks.edges import EdgeOptions
from scribblecut.core.masks.runs import Runs

RADIUS = np.hypot(*(np.indices((300, 400)) - np.array([150, 200])[:, None, None]))
ALPHA = ndimage.gaussian_filter(np.clip(110.5 - RADIUS, 0, 1), 1.5)
HARD = ALPHA > 0.5
MASK = Runs.from_dense(HARD)
CAT, COFFEE, SKY = (photo[:300, :400] for photo in (data.chelsea(), data.coffee(), data.rocket()))


def composite(front, back):
    mixed = ALPHA[..., None] * front + (1 - ALPHA[..., None]) * back
    return Picture.of(mixed.round().astype(np.uint8))


@pytest.mark.parametrize(("front", "back"), [(CAT, SKY), (COFFEE, CAT), (COFFEE, (250, 250, 250))])
def test_the_matte_has_under_half_the_hard_masks_error(front, back):
    picture = composite(front, back)
    result = cut_out(picture, MASK)
    assert np.abs(result[..., 3] / 255 - ALPHA).sum() < 0.5 * np.abs(HARD - ALPHA).sum()
    assert np.array_equal(result[RADIUS < 100][:, :3], picture.pixels[RADIUS < 100])
    assert not result[RADIUS > 120].any(), "the hidden background must not be in the file"


@pytest.mark.parametrize("edges", [{}, {"kind": "soft"}, {"grow": -4}, {"grow": 4, "feather": 3}])
def test_a_transparent_pixel_has_no_colour(edges):
    source = np.dstack([composite(CAT, SKY).pixels, 255 * (RADIUS > 30).astype(np.uint8)])
    for picture in (composite(CAT, SKY), Picture.of(source, alpha=True)):
        result = cut_out(picture, MASK, EdgeOptions(**edges))
        assert not result[result[..., 3] == 0].any()
    assert not result[RADIUS < 30].any()


def test_a_soft_white_object_has_no_dark_rim_on_white():
    result = cut_out(composite((255, 255, 255), SKY // 2), MASK) / 255
    assert (result[..., :3] * result[..., 3:] + 1 - result[..., 3:]).min() > 0.96


def test_a_line_one_pixel_wide_stays_visible():
    pixels = np.full((40, 40, 3), 255, np.uint8)
    pixels[20] = 0
    result = cut_out(Picture.of(pixels), Runs.from_dense(pixels[..., 0] == 0))
    assert result[20, :, 3].min() > 250
    assert np.delete(result[..., 3], 20, 0).max() < 16


@pytest.mark.parametrize("grow", [-30, -3, 3, 30])
def test_growing_and_cropping_follow_the_edge(grow):
    result = Layout(crop=True).applied(cut_out(composite(CAT, SKY), MASK, EdgeOptions(grow=grow)))
    assert np.sqrt(result[..., 3].sum() / 255 / np.pi) == pytest.approx(110 + grow, abs=0.6)
    assert result.shape[:2] == pytest.approx((2 * (110 + grow) + 1,) * 2, abs=2)


def test_a_full_mask_keeps_everything_and_an_empty_one_is_refused():
    assert np.array_equal(cut_out(Picture.of(CAT), Runs.from_dense(RADIUS >= 0))[..., :3], CAT)
    with pytest.raises(InputError, match="empty"):
        cut_out(Picture.of(CAT), Runs.empty(HARD.shape))


@pytest.mark.parametrize("name", ["out.png", "out.webp"])
def test_the_file_keeps_the_profile_and_drops_every_other_tag(tmp_path, name):
    exif, profile = Image.Exif(), imagecodecs.cms_profile("adobergb")
    exif[0x0112], exif[0x8825] = 3, {1: "N"}
    Image.fromarray(CAT[::-1, ::-1]).save(tmp_path / "a.png", exif=exif, icc_profile=profile)
    with Image.open(
        io.BytesIO(cutout_file(Path(name), read_image(tmp_path / "a.png"), MASK))
    ) as out:
        assert (out.mode, out.info["icc_profile"], dict(out.getexif())) == ("RGBA", profile, {})
        assert np.array_equal(np.asarray(out)[RADIUS < 100][:, :3], CAT[RADIUS < 100])


def test_the_overlay_tints_and_outlines_the_object_only():
    shown = np.asarray(Image.open(io.BytesIO(overlay_file(Path("o.png"), Picture.of(CAT), MASK))))
    core = ndimage.binary_erosion(HARD)
    assert np.array_equal(shown[~HARD], CAT[~HARD])
    assert (shown[HARD & ~core] == object_colour(1)).all()
    assert np.abs(shown - (0.65 * CAT + 0.35 * np.array(object_colour(1))))[core].max() < 0.6
