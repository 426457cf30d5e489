import numpy as np
import pytest
import tifffile
from PIL import Image
from scipy import ndimage
from skimage import data

from scribblecut.core import InputError
from scribblecut.core.image.picture import Header
from scribblecut.core.io.images.masks import read_mask, write_mask
from scribblecut.core.io.images.reader import read_header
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
    assert np.array_equal(
        read_mask(tmp_path / "m.png", Header(shape=labels.shape)).labels.dense(), labels
    )


@pytest.mark.parametrize(
    ("name", "pixels", "wanted"),
    [
        ("bits.png", DISC, DISC),
        ("ids.png", TWO, TWO),
        ("grey.png", DISC * np.uint8(200), DISC),
        ("on white.png", np.array([(255, 255, 255), (200, 0, 0)], np.uint8)[DISC * 1], DISC),
        ("white line.png", VOID, VOID),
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
    assert np.array_equal(
        read_mask(tmp_path / name, Header(shape=DISC.shape)).labels.dense(), wanted
    )


@pytest.mark.parametrize("photo", [data.astronaut(), data.camera() // 2])
def test_a_photo_or_another_size_is_refused(tmp_path, photo):
    Image.fromarray(photo).save(tmp_path / "a.png")
    with pytest.raises(InputError, match="not a mask"):
        read_mask(tmp_path / "a.png", Header(shape=(512, 512)))
    with pytest.raises(InputError, match="same size"):
        read_mask(tmp_path / "a.png", Header(shape=DISC.shape))


ROUND = np.hypot(*(np.indices((240, 320)) - 110)) < 70
THREE = ROUND.astype(np.uint8)
THREE[20:120, 170:260], THREE[170:220, 220:300] = 2, 3
BOX = THREE == 3
COLOURS = np.array([(0, 0, 0), (0, 0, 255), (0, 160, 0), (255, 40, 40)], np.uint8)
FILTERS = [Image.Resampling.BILINEAR, Image.Resampling.LANCZOS]


@pytest.fixture
def imported(tmp_path):
    """Saves an image or an array, and gives the labels and the report that come back."""

    def run(image, name="m.png", **options):
        path = tmp_path / name
        if isinstance(image, np.ndarray) and path.suffix == ".tif":
            tifffile.imwrite(path, image, **options)
        else:
            (Image.fromarray(image) if isinstance(image, np.ndarray) else image).save(
                path, **options
            )
        mask, report = read_mask(path, Header(shape=read_header(path).shape))
        assert f"found {len(mask.areas)} object" in report
        return mask.dense(), report

    return run


def resized(pixels, resample, factor=2):
    """From a copy at another size, which is off the grid so that straight edges are soft too."""
    height, width = pixels.shape[:2]
    other = Image.fromarray(pixels).resize((int(width * factor) + 1, int(height * factor) + 1), 0)
    return other.resize((width, height), resample)


def assert_same_objects(found, wanted, share=0.95):
    assert len(np.unique(found)) == len(np.unique(wanted))
    for label in np.unique(wanted):
        own = found == np.bincount(found[wanted == label]).argmax()
        assert (own & (wanted == label)).sum() > share * (own | (wanted == label)).sum()
    assert np.median(found[wanted == 0]) == 0


@pytest.mark.parametrize("factor", [2, 0.3])
@pytest.mark.parametrize("resample", FILTERS)
@pytest.mark.parametrize(
    ("table", "wanted"),
    [
        (np.uint8([0, 255]), ROUND * 1),
        (np.uint8([0, 255]), BOX * 1),
        (COLOURS[[0, 3]], BOX * 1),
        (np.uint8([(255, 255, 255), (0, 0, 200)]), ROUND * 1),
    ],
)
def test_a_resized_mask_keeps_its_objects(imported, table, wanted, resample, factor):
    found, report = imported(resized(table[wanted], resample, factor))
    assert_same_objects(found, wanted, 0.88)
    assert "soft" in report


@pytest.mark.parametrize("name", ["m.jpg", "m.webp", "m.gif"])
@pytest.mark.parametrize("table", [COLOURS[[0, 3]], COLOURS[[0, 1]], np.uint8([0, 255])])
def test_lossy_and_shortened_masks_of_one_colour_keep_their_object(imported, name, table):
    wanted = np.sign(THREE)
    assert_same_objects(imported(resized(table[wanted], FILTERS[0]), name)[0], wanted)
    assert_same_objects(imported(table[wanted], name)[0], wanted)


@pytest.mark.parametrize("name", ["m.png", "m.jpg", "m.webp", "m.gif"])
@pytest.mark.parametrize("factor", [2, 0.3])
@pytest.mark.parametrize("resample", FILTERS)
@pytest.mark.parametrize(
    "table", [COLOURS, np.uint8([0, 85, 170, 255]), np.uint8([(255, 255, 255), *COLOURS[1:]])]
)
def test_blends_of_several_colours_are_refused(imported, table, resample, factor, name):
    with pytest.raises(InputError, match=rf"{name}: it has several colours or greys with soft"):
        imported(resized(table[THREE], resample, factor), name)


@pytest.mark.parametrize("sigma", [0.5, 3, 12])
@pytest.mark.parametrize(("white", "dtype"), [(255, "u1"), (200, "u1"), (65535, "u2"), (255, "f4")])
def test_a_blurred_mask_is_cut_at_half(imported, sigma, white, dtype):
    soft = ndimage.gaussian_filter(ROUND * float(white), sigma).round().astype(dtype)
    assert np.array_equal(imported(soft, "m.tif")[0], soft > white / 2)


@pytest.mark.parametrize("place", [(0, 0), (110, 110), (110, 41)])
@pytest.mark.parametrize("stray", [1, 128, 254])
def test_a_stray_pixel_does_not_cost_the_object(imported, stray, place):
    grey = ROUND * np.uint8(255)
    grey[place] = stray
    found, report = imported(grey)
    assert np.array_equal(found, grey > 127)
    assert "above 127.5" in report


def test_a_trimap_keeps_its_white_and_names_its_grey(imported):
    wanted = np.select([ROUND, ndimage.binary_dilation(ROUND, iterations=8)], [1, 2])
    found, report = imported(np.uint8([0, 255, 128])[wanted])
    assert np.array_equal(found, wanted)
    assert "128 is object 2" in report


@pytest.mark.parametrize("step", [1, 2, 3])
@pytest.mark.parametrize("count", [100, 255])
def test_thin_labels_stay_apart(imported, count, step):
    labels = np.zeros((40, 3 * count + 9), np.uint8)
    labels[5:35, 4 : 4 + step * count : step] = np.arange(1, count + 1)
    assert np.array_equal(imported(labels)[0], labels)
    colours = np.random.default_rng(0).integers(1, 256, (256, 3), np.uint8)
    colours[0] = 0
    assert_same_objects(imported(colours[labels])[0], labels)


def paletted(labels, palette):
    image = Image.fromarray(labels)
    image.putpalette(np.uint8(palette).tobytes())
    return image


@pytest.mark.parametrize("name", ["m.png", "m.tif", "m.bmp"])
def test_255_is_void_only_where_the_file_says_so(imported, name):
    palette = np.random.default_rng(0).integers(1, 256, (256, 3))
    found, report = imported(paletted(VOID, palette), name)
    assert np.array_equal(found, VOID)
    assert "255 is kept" in report
    palette[0], palette[255] = 0, (224, 224, 192)
    for found, report in (
        imported(paletted(VOID, palette), name),
        imported(VOID, "m.tif", extratags=[(42113, "s", 0, "255")]),
    ):
        assert np.array_equal(found, TWO)
        assert f"{(VOID == 255).sum()} pixels" in report


@pytest.mark.parametrize("table", [{"photometric": "miniswhite"}, {"photometric": "minisblack"}])
def test_imagejs_masks_are_their_stored_values(imported, table):
    options = {"description": "ImageJ=1.54f\n", "metadata": None, **table}
    assert np.array_equal(imported(ROUND * np.uint8(255), "m.tif", **options)[0], ROUND)
    assert np.array_equal(imported(THREE * 7, "m.tif", **options)[0], THREE * 7)


def test_a_palette_that_starts_at_white_does_not_invert_the_mask(imported):
    image = paletted((~ROUND).astype(np.uint8), [(255, 255, 255), (0, 0, 0)])
    assert np.array_equal(imported(image)[0], ROUND)


@pytest.mark.parametrize("dtype", ["u2", "u4", "i8", "f4"])
def test_ids_too_large_are_renumbered_and_named(imported, dtype):
    found, report = imported(np.array([0, 1, 26000, 33000], dtype)[THREE], "m.tif")
    assert np.array_equal(found, np.array([0, 1, 26000, 2])[THREE])
    assert "33000 is object 2" in report


@pytest.mark.parametrize("ids", [[12], [200], [255], [300], [128, 255], [1, 255], [7, 32767]])
def test_our_own_masks_come_back_exactly(tmp_path, ids):
    noise = np.random.default_rng(0).choice([0, *ids], ROUND.shape)
    for labels in (noise, np.take([0, *ids * 3], THREE)):
        write_mask(tmp_path / "m.png", Runs.from_dense(labels))
        assert np.array_equal(
            read_mask(tmp_path / "m.png", Header(shape=labels.shape)).labels.dense(), labels
        )


@pytest.mark.parametrize("classes", [2, 3, 4])
@pytest.mark.parametrize("layout", ["channels", "bytes", "logits", "first", "last"])
def test_class_scores_are_refused_with_the_cause(imported, layout, classes):
    wanted = THREE * (classes > THREE)
    scores = np.stack([ndimage.gaussian_filter((wanted == n) * 1.0, 2) for n in range(classes)])
    scores = scores.astype(np.float32)
    stored = {
        "bytes": (scores * 255).round().astype(np.uint8),
        "logits": np.log(scores + 1e-3),
        "last": np.dstack(scores),
    }.get(layout, scores)
    plain = {"photometric": "rgb" if classes > 2 else None} | (
        {"planarconfig": "separate"} if layout == "first" and classes > 2 else {}
    )
    options = plain if layout in ("first", "last") else {"imagej": True}
    with pytest.raises(InputError, match=r"likeliest class|2 pages, but the image has 1"):
        imported(stored, "m.tif", **options)


def test_channels_of_labels_are_refused_with_the_cause(imported):
    with pytest.raises(InputError, match="2 channels"):
        imported(np.stack([THREE, THREE[::-1]]), "m.tif", imagej=True)


@pytest.mark.parametrize("opacity", [255, 100])
def test_flat_colours_on_transparency_are_labels(imported, opacity):
    layer = np.dstack([COLOURS[THREE], np.sign(THREE) * np.uint8(opacity)])
    assert np.array_equal(imported(layer)[0], THREE)
    layer[..., :3] = 0
    assert np.array_equal(imported(layer)[0], THREE > 0)


def test_a_stack_of_masks_gives_the_page_asked_for(tmp_path):
    tifffile.imwrite(tmp_path / "m.tif", np.stack([TWO, 3 * TWO]))
    mask, report = read_mask(tmp_path / "m.tif", Header(shape=TWO.shape, page=1, pages=2))
    assert np.array_equal(mask.dense(), 3 * TWO)
    assert "page 2 of 2" in report
