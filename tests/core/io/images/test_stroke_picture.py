import numpy as np
import pytest
from PIL import Image
from scipy import ndimage
from skimage import data

from scribblecut.core import BACKGROUND, InputError
from scribblecut.core.image.picture import Picture
from scribblecut.core.io.images.stroke_picture import read_strokes

PHOTO = data.astronaut()[::2, ::2].copy()
PHOTO[10:40, 10:60], PHOTO[200:240, 10:60] = (255, 0, 0), (20, 200, 30)  # things, not strokes
TRUTH = np.zeros(PHOTO.shape[:2], int)
TRUTH[60:72, 40:200], TRUTH[50:230, 150:162], TRUTH[215:227, 20:120] = 1, BACKGROUND, BACKGROUND
PURE, STOCK = ((0, 255, 0), (255, 0, 0)), ((34, 177, 76), (237, 28, 36))


def painted(under, colours, softness):
    image = Image.fromarray(under).convert("RGBA")
    for label, colour in zip((1, BACKGROUND), colours, strict=True):
        alpha = ndimage.gaussian_filter((label == TRUTH) * 255.0, softness)
        layer = np.dstack([np.broadcast_to(colour, PHOTO.shape), alpha.round()]).astype(np.uint8)
        image.alpha_composite(Image.fromarray(layer))
    return image


GROUNDS = {
    "black": np.zeros_like(PHOTO),
    "white": np.full_like(PHOTO, 255),
    "layer": np.zeros((*TRUTH.shape, 4), np.uint8),
    "photo": PHOTO,
}


@pytest.mark.parametrize("ground", GROUNDS)
@pytest.mark.parametrize("colours", [PURE, STOCK, ((0, 128, 0), (200, 0, 0))])
@pytest.mark.parametrize("softness", [0, 2])
@pytest.mark.parametrize("saved", ["png", "palette", "jpg"])
def test_strokes_are_found_as_people_paint_them(tmp_path, ground, colours, softness, saved):
    image = painted(GROUNDS[ground], colours, softness)
    if saved == "jpg":
        Image.alpha_composite(Image.new("RGBA", image.size, "white"), image).convert("RGB").save(
            tmp_path / "s", "JPEG", quality=85
        )
    else:
        image = image if ground == "layer" else image.convert("RGB")
        (image.quantize() if saved == "palette" else image).save(tmp_path / "s", "PNG")
    marks = read_strokes(tmp_path / "s", Picture.of(PHOTO)).dense()
    assert set(np.unique(marks)) == {BACKGROUND, 0, 1}
    for label in (1, BACKGROUND):
        drawn = label == TRUTH
        visible = np.abs(np.asarray(image)[..., :3] - PHOTO.astype(int)).max(axis=2) > 60
        assert (marks[ndimage.binary_erosion(drawn, iterations=2) & visible] == label).mean() > 0.95
        assert not (marks[~ndimage.binary_dilation(drawn, iterations=4)] == label).any()
    if saved == "png" and not softness and ground != "photo":
        assert np.array_equal(marks, TRUTH)


def test_further_objects_have_their_own_colours(tmp_path):
    colours = [[(0, 255, 0), (0, 0, 255), (255, 255, 0), (255, 0, 255), (0, 255, 255), (0, 0, 0)]]
    Image.fromarray(np.array(colours, np.uint8)).save(tmp_path / "s.png")
    marks = read_strokes(tmp_path / "s.png", Picture.of(np.zeros((1, 6), np.uint16)))
    assert marks.dense().tolist() == [[1, 2, 3, 4, 5, 0]]


@pytest.mark.parametrize(
    ("pixels", "cause"),
    [
        (PHOTO[1:], "256 × 255 pixels.*256 × 256"),
        (PHOTO, "no strokes"),
        (PHOTO * 0, "no strokes"),
        (data.coffee()[:256, :256], "neither"),
    ],
)
def test_an_unusable_picture_gets_a_message(tmp_path, pixels, cause):
    Image.fromarray(pixels).save(tmp_path / "s.png")
    with pytest.raises(InputError, match=cause):
        read_strokes(tmp_path / "s.png", Picture.of(PHOTO))


@pytest.mark.parametrize("ground", ["black", "white", "layer"])
def test_a_stroke_of_a_colour_that_marks_nothing_is_named(tmp_path, ground):
    pixels = np.array(painted(GROUNDS[ground], PURE, 0))
    pixels[100:106, 30:90] = 128, 128, 0, 255
    Image.fromarray(pixels).save(tmp_path / "s.png")
    with pytest.raises(InputError, match="x=30, y=100 is #808000"):
        read_strokes(tmp_path / "s.png", Picture.of(PHOTO))
