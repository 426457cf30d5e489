import numpy as np
import pytest
from skimage import data, exposure, transform

from scribblecut.core.arrays import Box
from scribblecut.core.image.picture import Picture
from scribblecut.core.predictors.sam import photo as module

COLOUR = data.chelsea()
GREY = data.camera()


@pytest.fixture(autouse=True)
def small_photos(monkeypatch):
    monkeypatch.setattr(module, "SIDE", 128)


def as_photo(pixels, box=None, alpha=False):
    box = box or Box(0, 0, *pixels.shape[:2])
    return module.as_photo(Picture.of(pixels, alpha=alpha), box)


def difference(photo, reference):
    wanted = transform.resize(np.atleast_3d(reference), (128, 128), preserve_range=True)
    return np.abs(photo - wanted).mean()


@pytest.mark.parametrize(
    ("pixels", "reference"),
    [
        (COLOUR, COLOUR),
        (COLOUR / 255, COLOUR),
        (COLOUR.astype(np.uint16) * 257, COLOUR),
        (GREY, GREY),
        (GREY[:-1, :-3], GREY[:-1, :-3]),
        (GREY.astype(np.uint16) * 16, exposure.rescale_intensity(GREY, (4, 241))),
    ],
)
def test_any_depth_becomes_the_photo_that_a_person_would_see(pixels, reference):
    photo = as_photo(pixels)
    assert (photo.shape, photo.dtype) == ((128, 128, 3), np.uint8)
    assert difference(photo, reference) < 4


def test_colours_hidden_by_transparency_are_not_shown():
    pixels = np.dstack([COLOUR, np.full(COLOUR.shape[:2], 255, np.uint8)])
    pixels[:150, :, 3] = 0
    photo = as_photo(pixels, alpha=True)
    assert np.ptp(photo[:60]) == 0
    assert np.abs(photo.astype(int) - as_photo(COLOUR))[70:].max() <= 1


def test_a_crop_has_the_tones_of_the_whole_image():
    deep, box = GREY.astype(np.uint16) * 16, Box(200, 20, 461, 150)  # the dark coat
    reference = exposure.rescale_intensity(GREY, (4, 241))[box.slices]
    assert difference(as_photo(deep, box), reference) < 4


@pytest.mark.parametrize("channels", [2, 4, 7])
def test_an_object_in_the_last_channel_is_visible(channels):
    pixels = np.random.default_rng(0).integers(100, 900, (128, 128, channels), np.uint16)
    pixels[32:96, 32:96, -1] += 3000
    photo = as_photo(pixels).astype(float)
    assert np.abs(photo[40:88, 40:88].mean(axis=(0, 1)) - photo[:24].mean(axis=(0, 1))).max() > 30
