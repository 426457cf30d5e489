import io
from pathlib import Path

import cv2
import imagecodecs
import numpy as np
import pytest
from PIL import Image, PngImagePlugin
from skimage import data

from scribblecut.core import InputError, read_image
from scribblecut.core.cutout.cutout import cut_out
from scribblecut.core.cutout.overlay import overlay_file
from scribblecut.core.io.datasets.training_image import training_image
from scribblecut.core.masks.runs import Runs
from tests.samples import sample_of

RADIUS = np.hypot(*(np.indices((80, 100)) - 40))
DISC = RADIUS < 25
CAT = data.chelsea()[100:180, 100:200]


def exported(image, *formats):
    sample = sample_of(image, DISC)
    return training_image(sample, *formats)[1]


def seen(file):
    """As a trainer reads it, with no regard for alpha or profiles."""
    return cv2.imdecode(np.frombuffer(file, np.uint8), cv2.IMREAD_COLOR)[..., ::-1].astype(int)


@pytest.mark.parametrize("formats", [("PNG", "JPEG"), ("JPEG",)])
@pytest.mark.parametrize("channels", [slice(0, 1), slice(0, 3)])
def test_twelve_bits_in_a_png_fill_the_range(tmp_path, formats, channels):
    pixels = np.where(DISC[..., None], (3600, 2400, 600), 100).astype(np.uint16)[..., channels]
    (tmp_path / "a.png").write_bytes(imagecodecs.png_encode(np.ascontiguousarray(pixels)))
    assert seen(exported(tmp_path / "a.png", formats))[40, 40, 0] > 240


@pytest.mark.parametrize("kind", ["RGBA.png", "LA.png", "P.png", "RGBA.webp", "RGBA.tif"])
@pytest.mark.parametrize("ink", [0, 128, 255])
def test_a_shape_on_transparency_shows_whatever_its_colour(tmp_path, kind, ink):
    source = Image.fromarray(np.uint8(np.dstack([np.full_like(CAT, ink), DISC * 255])))
    (source.quantize() if kind == "P.png" else source.convert(Path(kind).stem)).save(
        tmp_path / kind
    )
    nothing = Runs.empty(DISC.shape)
    overlay = overlay_file(Path("o.png"), read_image(tmp_path / kind), nothing)
    for pixels in map(seen, (exported(tmp_path / kind), overlay)):
        assert np.abs(pixels[DISC] - ink).max() < 4
        assert np.abs(pixels[~DISC] - ink).min() > 120


def test_a_cut_out_of_a_shape_on_transparency_keeps_its_own_edge(tmp_path):
    alpha = np.uint8(np.clip(0.5 + (25 - RADIUS) / 4, 0, 1) * 255)
    pixels = np.dstack([CAT * (alpha[..., None] > 0), alpha])
    Image.fromarray(pixels).save(tmp_path / "a.png")
    result = cut_out(read_image(tmp_path / "a.png"), Runs.from_dense(alpha > 127))
    assert np.array_equal(result[..., 3], alpha)
    assert np.array_equal(result[alpha > 0], pixels[alpha > 0])


@pytest.mark.parametrize("options", [{}, {"progressive": True}, {"restart_marker_blocks": 2}])
@pytest.mark.parametrize("name", ["a.jpg", "a.png"])
def test_a_copy_has_the_same_pixels_and_none_of_the_tags(tmp_path, name, options):
    exif, text = Image.Exif(), PngImagePlugin.PngInfo()
    exif[0x8825] = {1: "N", 18: "private"}
    text.add_text("Author", "private")
    tags = {"exif": exif, "xmp": b"private", "comment": "private", "pnginfo": text}
    Image.fromarray(CAT).save(tmp_path / name, **tags, **options)
    source = (tmp_path / name).read_bytes()
    (tmp_path / name).write_bytes(source + b"private \xff\xd9")
    copy = exported(tmp_path / name)
    assert b"private" not in copy
    assert not Image.open(io.BytesIO(copy)).getexif()
    assert np.array_equal(seen(copy), seen(source))


def test_a_wide_gamut_photo_is_converted_as_for_the_screen(tmp_path):
    Image.fromarray(CAT).save(tmp_path / "a.png", icc_profile=imagecodecs.cms_profile("adobergb"))
    pixels = seen(exported(tmp_path / "a.png"))
    assert np.array_equal(pixels, read_image(tmp_path / "a.png").pixels)
    assert np.abs(pixels - CAT).max() > 10


@pytest.mark.parametrize("name", ["a.jpg", "a.png"])
def test_a_file_that_is_cut_short_or_the_wrong_size_is_not_passed_on(tmp_path, name):
    Image.fromarray(CAT).save(path := tmp_path / name)
    path.write_bytes(path.read_bytes()[:-900])
    with pytest.raises(InputError, match="cut short"):
        exported(path)
    Image.fromarray(CAT[1:]).save(path)
    with pytest.raises(InputError, match="100 × 80"):
        exported(path)
