import io
import struct
import subprocess
import sys
import zlib

import cv2
import imagecodecs
import numpy as np
import pillow_heif
import pytest
import tifffile
from PIL import Image, ImageCms, ImageOps
from skimage import data

from scribblecut.core import InputError, read_image
from scribblecut.core.image.pixel_size import PixelSize

PHOTO = np.ascontiguousarray(data.astronaut()[:192:2, 100:356:2])
GREY = np.ascontiguousarray(PHOTO[..., 1])
DEEP = PHOTO.astype(np.uint16) * 256 + PHOTO[::-1]
ADOBE_RGB = imagecodecs.cms_profile("adobergb")


def error(first, second):
    assert first.shape == second.shape
    return np.abs(first.astype(float) - second).mean()


@pytest.mark.parametrize(
    ("format", "tolerance"),
    [
        ("PNG", 0),
        ("BMP", 0),
        ("TIFF", 0),
        ("JPEG", 5),
        ("WEBP", 5),
        ("AVIF", 5),
        ("HEIF", 5),
        ("GIF", 5),
    ],
)
def test_each_format_opens_whatever_its_name(tmp_path, format, tolerance):
    pillow_heif.register_heif_opener()
    path = tmp_path / "细胞 é (2).jpg"
    Image.fromarray(PHOTO).save(path, format)
    picture = read_image(path)
    assert error(picture.pixels, PHOTO) <= tolerance
    assert (picture.is_colour, picture.pages, picture.pixel_size) == (True, 1, None)


@pytest.mark.parametrize("format", ["JPEG", "PNG", "TIFF", "WEBP", "AVIF"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_turned_pictures_open_upright(tmp_path, format, orientation):
    image = Image.fromarray(PHOTO)
    image.getexif()[0x0112] = orientation
    image.save(tmp_path / "turned", format, exif=image.getexif().tobytes())
    picture = read_image(tmp_path / "turned")
    assert error(picture.pixels, np.asarray(ImageOps.exif_transpose(image))) < 5
    assert picture.shape == picture.pixels.shape[:2]


def test_sixteen_bit_colour_png_keeps_every_bit(tmp_path):
    cv2.imwrite(tmp_path / "deep.png", DEEP[..., ::-1])
    assert np.array_equal(read_image(tmp_path / "deep.png").pixels, DEEP)


def test_ten_bit_heic_and_avif_keep_their_depth(tmp_path):
    ramp = np.broadcast_to(np.arange(1024, dtype=np.uint16)[None, :, None], (64, 1024, 3)).copy()
    (tmp_path / "a.avif").write_bytes(
        imagecodecs.avif_encode(ramp, 100, bitspersample=10, speed=10)
    )
    heic = pillow_heif.from_bytes("RGB;16", (1024, 64), (ramp << 6).tobytes())
    heic.save(tmp_path / "a.heic", quality=-1)
    for name in ("a.avif", "a.heic"):
        pixels = read_image(tmp_path / name).pixels
        assert len(np.unique(pixels)) > 800
        assert error(pixels / 65535, ramp / 1023) < 0.002


@pytest.mark.parametrize("format", ["JPEG", "TIFF"])
def test_cmyk_has_no_cast(tmp_path, format):
    inks = Image.fromarray(PHOTO).convert("CMYK")
    inks.putdata([(c, m, y, 60) for c, m, y, _ in np.reshape(inks, (-1, 4)).tolist()])
    inks.save(tmp_path / "print", format, quality=95) if format == "JPEG" else inks.save(
        tmp_path / "print", format
    )
    assert error(read_image(tmp_path / "print").pixels, np.asarray(inks.convert("RGB"))) < 2


def test_a_profile_is_converted_to_srgb_unless_raw_values_are_asked_for(tmp_path):
    Image.fromarray(PHOTO).save(tmp_path / "wide.png", icc_profile=ADOBE_RGB)
    tifffile.imwrite(tmp_path / "wide.tif", PHOTO * np.uint16(257), iccprofile=ADOBE_RGB)
    srgb = ImageCms.createProfile("sRGB")
    wanted = np.asarray(
        ImageCms.profileToProfile(Image.fromarray(PHOTO), io.BytesIO(ADOBE_RGB), srgb)
    )
    assert error(wanted, PHOTO) > 2
    assert error(read_image(tmp_path / "wide.png").pixels, wanted) < 0.5
    assert error(read_image(tmp_path / "wide.tif").pixels / 257, wanted) < 0.5
    assert np.array_equal(read_image(tmp_path / "wide.png", raw=True).pixels, PHOTO)


def test_a_broken_profile_is_ignored(tmp_path):
    Image.fromarray(PHOTO).save(tmp_path / "a.png", icc_profile=ADOBE_RGB[:60])
    assert np.array_equal(read_image(tmp_path / "a.png").pixels, PHOTO)


@pytest.mark.parametrize("format", ["PNG", "TIFF"])
def test_alpha_is_kept_only_where_something_is_transparent(tmp_path, format):
    pixels = np.dstack([PHOTO, np.full_like(GREY, 255)])
    Image.fromarray(pixels).save(tmp_path / "opaque", format)
    pixels[:9, :, 3] = 0
    Image.fromarray(pixels).save(tmp_path / "clear", format)
    assert np.array_equal(read_image(tmp_path / "opaque").pixels, PHOTO)
    assert np.array_equal(read_image(tmp_path / "clear").pixels, pixels)


def test_a_saturated_last_channel_is_not_taken_for_alpha(tmp_path):
    stain = np.stack([GREY, (GREY > 128) * np.uint8(255)])
    tifffile.imwrite(tmp_path / "a.tif", stain, imagej=True, metadata={"axes": "CYX"})
    picture = read_image(tmp_path / "a.tif")
    assert not picture.has_alpha
    assert np.array_equal(picture.pixels, np.moveaxis(stain, 0, 2))


FIVE = np.dstack([DEEP, DEEP[..., :2] // 3])
COLOURS = np.arange(768, dtype=np.uint16).reshape(3, 256) * 85


@pytest.mark.parametrize(
    ("stored", "options", "wanted"),
    [
        (np.moveaxis(DEEP, 2, 0), {"photometric": "rgb", "planarconfig": "separate"}, DEEP),
        (DEEP, {"tile": (32, 32), "compression": "zstd", "byteorder": ">", "bigtiff": True}, DEEP),
        (255 - GREY, {"photometric": "miniswhite"}, GREY),
        (GREY > 99, {"photometric": "minisblack"}, (GREY > 99) * 255),
        (GREY, {"colormap": COLOURS}, (COLOURS.T >> 8)[GREY]),
        (GREY.astype(np.int16) - 300, {}, GREY.astype(np.int16) - 300),
        (GREY.astype(np.float16), {}, GREY),
        (np.moveaxis(FIVE, 2, 0), {"ome": True, "metadata": {"axes": "CYX"}}, FIVE),
        (DEEP, {"ome": True, "photometric": "rgb"}, DEEP),
        (FIVE, {}, FIVE),
        (GREY[..., None], {}, GREY),
    ],
)
def test_tiff_layouts_give_the_same_pixels(tmp_path, stored, options, wanted):
    tifffile.imwrite(tmp_path / "a.tif", stored, **options)
    assert np.array_equal(read_image(tmp_path / "a.tif").pixels, wanted)


def test_lab_tiff_opens_as_rgb(tmp_path):
    Image.fromarray(PHOTO).convert("LAB").save(tmp_path / "a.tif")
    assert error(read_image(tmp_path / "a.tif").pixels, PHOTO) < 2


@pytest.mark.parametrize("truncate", [False, True])
def test_a_page_of_a_hyperstack_has_all_its_channels(tmp_path, truncate):
    stack = np.random.default_rng(0).integers(0, 4096, (2, 3, 2, 20, 30), np.uint16)
    path = tmp_path / "a.tif"
    tifffile.imwrite(path, stack, imagej=True, truncate=truncate, metadata={"axes": "TZCYX"})
    picture = read_image(path, 4)
    assert picture.pages == 6
    assert np.array_equal(picture.pixels, np.moveaxis(stack[1, 1], 0, 2))
    with pytest.raises(InputError, match="no page 7"):
        read_image(path, 6)


def test_an_imagej_stack_of_colour_pictures_has_pages(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", np.stack([PHOTO[::-1], PHOTO]), imagej=True)
    assert np.array_equal(read_image(tmp_path / "a.tif", 1).pixels, PHOTO)


def test_only_the_chosen_page_is_decoded(tmp_path):
    path = tmp_path / "a.tif"
    tifffile.imwrite(path, np.stack([GREY] * 2), compression="zlib", photometric="minisblack")
    with tifffile.TiffFile(path) as tiff, path.open("r+b") as file:
        file.seek(tiff.pages[0].dataoffsets[0])
        file.write(bytes(40))
    assert np.array_equal(read_image(path, 1).pixels, GREY)
    with pytest.raises(InputError, match="damaged"):
        read_image(path, 0)


def test_frames_of_an_animation_are_pages(tmp_path):
    frames = [Image.new("RGB", (9, 7), colour) for colour in ("red", "blue")]
    frames[0].save(tmp_path / "a.gif", save_all=True, append_images=frames[1:])
    assert read_image(tmp_path / "a.gif", 1).pixels[0, 0].tolist() == [0, 0, 255]


@pytest.mark.parametrize(
    ("options", "wanted"),
    [
        ({"imagej": True, "resolution": (4, 2), "metadata": {"unit": "micron"}}, (0.25, 0.5, "µm")),
        (
            {"imagej": True, "resolution": (4, 4), "metadata": {"unit": r"\u00B5m"}},
            (0.25, 0.25, "µm"),
        ),
        ({"ome": True, "metadata": {"PhysicalSizeX": 3, "PhysicalSizeXUnit": "nm"}}, (3, 3, "nm")),
        ({"resolution": (72, 72), "resolutionunit": "inch"}, None),
        ({"imagej": True, "resolution": (72, 72), "metadata": {"unit": "inch"}}, None),
    ],
)
def test_only_a_physical_scale_is_a_pixel_size(tmp_path, options, wanted):
    tifffile.imwrite(tmp_path / "a.tif", GREY, **options)
    assert read_image(tmp_path / "a.tif").pixel_size == (wanted and PixelSize(*wanted))


@pytest.mark.parametrize("format", ["JPEG", "PNG", "TIFF", "WEBP", "AVIF", "HEIF", "BMP", "GIF"])
@pytest.mark.parametrize("share", [0, 0.002, 0.5, 0.95])
def test_a_file_cut_short_gets_one_line_that_names_it(tmp_path, format, share):
    path = tmp_path / "cut.img"
    Image.fromarray(PHOTO).save(path, format)
    whole = path.read_bytes()
    path.write_bytes(whole[: int(len(whole) * share)])
    with pytest.raises(InputError, match=r"^[^\n]*cut\.img: [^\n]*(empty|damaged)[^\n]*$"):
        read_image(path)


def test_what_is_no_image_is_named(tmp_path):
    (tmp_path / "notes.png").write_text("not a picture")
    for name, cause in [("notes.png", "not a JPEG"), ("gone.png", "No such file"), ("", "read")]:
        with pytest.raises(InputError, match=cause):
            read_image(tmp_path / name)


def png_claiming(width, height):
    def chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    header = chunk(b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0))
    return (
        b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT" + zlib.compress(bytes(99))) + chunk(b"IEND")
    )


@pytest.mark.skipif(sys.platform != "linux", reason="needs a cap on address space")
def test_a_huge_image_is_refused_from_its_header_under_a_memory_cap(tmp_path):
    (tmp_path / "over.png").write_bytes(png_claiming(21000, 21000))
    (tmp_path / "far_over.png").write_bytes(png_claiming(90000, 90000))
    (tmp_path / "within.png").write_bytes(png_claiming(19000, 19000))
    tifffile.imwrite(tmp_path / "over.tif", shape=(30000, 30000), dtype="u1")
    script = """
import pathlib, resource, sys
from scribblecut.core import InputError, read_image
used = int(pathlib.Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + 2**27,) * 2)
for name in sys.argv[1:]:
    try:
        read_image(name)
    except InputError as error:
        print(error)
"""
    names = ["over.png", "far_over.png", "over.tif", "within.png"]
    lines = subprocess.check_output([sys.executable, "-c", script, *names], cwd=tmp_path, text=True)
    assert ["400 megapixels" in line for line in lines.splitlines()] == [True, True, True, False]
    assert "not enough memory" in lines.splitlines()[3]
