import numpy as np
import pytest
from PIL import Image
from scipy import ndimage
from skimage import data

from scribblecut.core import InputError
from scribblecut.core.io.images.masks import read_mask, write_mask
from scribblecut.core.masks.runs import Runs

DISC = np.hypot(*(np.indices((60, 80)) - 30)) < 20
TWO = DISC.astype(np.uint8)
TWO[5:50, 60:75] = 2
SOFT = ndimage.gaussian_filter(DISC.astype(np.float32), 1)
VOID = np.where(ndimage.binary_dilation(TWO) & (TWO == 0), 255, TWO).astype(np.uint8)


@pytest.mark.parametrize(
    ("top", "mode"), [(1, "L"), (2, "P"), (254, "P"), (255, "I;16"), (300, "I;16")]
)
def test_a_written_mask_reads_back_in_pillow_and_here(tmp_path, top, mode):
    labels = np.arange(60 * 80).reshape(60, 80) // 8 % (top + 1)
    write_mask(tmp_path / "m.png", Runs.from_dense(labels))
    with Image.open(tmp_path / "m.png") as image:
        assert image.mode == mode
        assert np.array_equal(image, labels * 255 if top == 1 else labels)
    assert np.array_equal(read_mask(tmp_path / "m.png", labels.shape).labels.dense(), labels)


@pytest.mark.parametrize(
    ("name", "pixels", "wanted"),
    [
        ("bits.png", DISC, DISC),
        ("ids.png", TWO, TWO),
        ("grey.png", DISC * np.uint8(200), DISC),
        ("on white.png", np.array([(255, 255, 255), (200, 0, 0)], np.uint8)[DISC * 1], DISC),
        ("void.png", VOID, TWO),
        ("deep.png", DISC * np.uint16(65535), DISC),
        ("white.png", np.dstack([DISC * np.uint8(255)] * 3), DISC),
        ("lossy.jpg", DISC * np.uint8(255), DISC),
        ("lossy.webp", DISC * np.uint8(255), DISC),
        ("soft.png", (SOFT * 255).round().astype(np.uint8), SOFT > 0.5),
        ("chance.tif", SOFT, SOFT > 0.5),
        ("logits.tif", SOFT * 9 - 4.5, SOFT > 0.5),
        ("cutout.png", np.dstack([data.astronaut()[:60, :80], DISC * np.uint8(255)]), DISC),
        ("colours.png", np.array([(0, 0, 0), (0, 128, 0), (128, 0, 0)], np.uint8)[TWO], TWO),
    ],
)
def test_masks_from_other_programs_are_understood(tmp_path, name, pixels, wanted):
    Image.fromarray(pixels).save(tmp_path / name)
    assert np.array_equal(read_mask(tmp_path / name, DISC.shape).labels.dense(), wanted)


@pytest.mark.parametrize("photo", [data.astronaut(), data.camera() // 2])
def test_a_photo_or_another_size_is_refused(tmp_path, photo):
    Image.fromarray(photo).save(tmp_path / "a.png")
    with pytest.raises(InputError, match="not a mask"):
        read_mask(tmp_path / "a.png", (512, 512))
    with pytest.raises(InputError, match="same size"):
        read_mask(tmp_path / "a.png", DISC.shape)
