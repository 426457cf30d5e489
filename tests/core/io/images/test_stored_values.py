"""Files whose tags, depth or end could be misread, each against the values that went into it."""

import io

import imagecodecs
import numpy as np
import pillow_heif
import pytest
import tifffile
from PIL import Image
from skimage import data

from scribblecut.core import InputError, read_image
from scribblecut.core.image.display import to_display
from scribblecut.core.image.pixel_size import PixelSize
from scribblecut.core.io.images.reader import read_header

PHOTO = np.ascontiguousarray(data.astronaut()[:192:2, 100:356:2])
GREY = np.ascontiguousarray(PHOTO[..., 1])
TWELVE = PHOTO.astype(np.uint16) * 16 + PHOTO[::-1] % 16
STACK = np.random.default_rng(0).integers(0, 4096, (2, 3, 2, 20, 30), np.uint16)
GREEN = np.outer((0, 256, 0), np.arange(256)).astype(np.uint16)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a.tif"


def imagej(*lines):
    return {"description": "\n".join(["ImageJ=1.54f", *lines, ""]), "metadata": None}


@pytest.mark.parametrize("table", [{"colormap": GREEN}, {"photometric": "miniswhite"}])
def test_imagejs_display_table_is_not_data(path, table):
    tifffile.imwrite(path, GREY, **imagej(), **table)
    assert np.array_equal(read_image(path).pixels, GREY)
    both = np.stack([GREY, GREY[::-1]])
    tifffile.imwrite(path, both, **imagej("images=2", "channels=2"), **table)
    assert np.array_equal(read_image(path).pixels, np.dstack(both))


@pytest.mark.parametrize(
    ("offset", "slope", "dtype"), [(-32768.0, 1.0, "i2"), (-33792.0, 1.0, "f4"), (2.5, 0.5, "f4")]
)
def test_imagejs_calibration_gives_the_true_values(path, offset, slope, dtype):
    stored = np.array([[0, 32268, 65535]], np.uint16)
    tifffile.imwrite(path, stored, **imagej())
    checksum = read_image(path).checksum
    tifffile.imwrite(path, stored, **imagej("cf=0", f"c0={offset}", f"c1={slope}"))
    picture = read_image(path)
    assert np.array_equal(picture.pixels, offset + slope * stored)
    assert (picture.pixels.dtype, picture.checksum) == (dtype, checksum)


@pytest.mark.parametrize(
    ("dtype", "fill", "tag"),
    [
        ("f4", -9999, "-9999"),
        ("f4", -0.1, "-0.1"),
        ("f4", np.finfo("f4").min, "-3.40282e+38"),
        ("f8", np.finfo("f8").min, "-1.7976931348623157e+308"),
        ("i2", -32768, "-32768"),
        ("u1", 0, "0"),
        ("u4", 2**32 - 1, "4294967295"),
    ],
)
def test_no_data_is_nan_and_the_rest_is_exact(path, dtype, fill, tag):
    stored = np.maximum(GREY, 1).astype(dtype)
    stored[:, :9] = fill
    tifffile.imwrite(path, stored, extratags=[(42113, "s", 0, tag), (274, "H", 1, 2)])
    pixels = read_image(path).pixels[:, ::-1]
    assert np.isnan(pixels[:, :9]).all()
    assert np.array_equal(pixels[:, 9:], stored[:, 9:])


def test_a_colour_has_no_data_only_if_no_primary_has(path):
    stored = np.maximum(PHOTO // 2, 1)
    stored[:9], stored[20, 20, 0] = 0, 0
    tifffile.imwrite(path, stored, extratags=[(42113, "s", 0, "0")])
    picture = read_image(path)
    assert np.isnan(picture.pixels).sum() == stored[:9].size
    assert np.array_equal(to_display(picture), stored)


def test_a_mask_of_valid_pixels_is_no_page(path):
    with tifffile.TiffWriter(path) as tiff:
        tiff.write(GREY, metadata=None)
        tiff.write(GREY > 50, subfiletype=4, photometric="mask", metadata=None)
    picture = read_image(path)
    assert picture.pages == 1
    assert np.array_equal(picture.pixels, np.where(GREY > 50, GREY, np.nan), equal_nan=True)


@pytest.mark.parametrize(
    ("lines", "tag", "wanted"),
    [
        (["unit=um"], "centimeter", (2500, 5000, "µm")),
        (["unit=mm"], "centimeter", (2.5, 5, "mm")),
        (["unit=cm"], "centimeter", (0.25, 0.5, "cm")),
        (["unit=Microns", "yunit=nm"], "none", (0.25, 0.0005, "µm")),
        (["unit=um", "yunit=sec"], "none", None),
        (["unit=px"], "none", None),
        (["unit=Pixels"], "none", None),
        ([], "micrometer", (0.25, 0.5, "µm")),
        ([], "centimeter", None),
    ],
)
def test_each_axis_has_its_unit(path, lines, tag, wanted):
    tifffile.imwrite(path, GREY, resolution=(4, 2), resolutionunit=tag, **imagej(*lines))
    assert read_header(path).pixel_size == (wanted and PixelSize(*wanted))


@pytest.mark.parametrize(
    "options",
    [
        {
            "imagej": True,
            "resolution": (4, 2),
            "metadata": {
                "unit": "um",
                "spacing": 700,
                "zunit": "nm",
                "finterval": 2,
                "tunit": "min",
            },
        },
        {
            "ome": True,
            "metadata": {
                "PhysicalSizeX": 0.25,
                "PhysicalSizeY": 500,
                "PhysicalSizeYUnit": "nm",
                "PhysicalSizeZ": 0.7,
                "TimeIncrement": 120000,
                "TimeIncrementUnit": "ms",
            },
        },
    ],
)
def test_a_stack_tells_its_axes_and_their_steps(path, options):
    tifffile.imwrite(
        path, STACK, **{**options, "metadata": {"axes": "TZCYX"} | options["metadata"]}
    )
    picture = read_image(path, 5)
    assert np.array_equal(picture.pixels, np.dstack(STACK[1, 2]))
    assert (picture.axes, picture.pixel_size) == ((("T", 2), ("Z", 3)), PixelSize(0.25, 0.5, "µm"))
    assert (picture.slice_spacing, picture.frame_interval) == (0.7, 120)


@pytest.mark.parametrize("size", [1e200, 1e10, 1e-10, 0, np.nan])
def test_an_absurd_pixel_size_is_refused(size):
    with pytest.raises(InputError, match="height"):
        PixelSize(1, size, "mm")


def write_ome_set(folder, file_of, companion=False):
    """STACK, with each (t, z, c) plane in the file that `file_of` numbers."""
    planes, blocks = {}, ""
    for t, z, c in np.ndindex(STACK.shape[:3]):
        own = planes.setdefault(n := file_of(t, z, c), [])
        blocks += (
            f'<TiffData FirstT="{t}" FirstZ="{z}" FirstC="{c}" IFD="{len(own)}" PlaneCount="1">'
            f'<UUID FileName="{n}.ome.tif">urn:uuid:{n}</UUID></TiffData>'
        )
        own.append(STACK[t, z, c])
    image = (
        '<Image><Pixels DimensionOrder="XYCZT" Type="uint16" SizeX="30" SizeY="20" SizeC="2" '
        f'SizeZ="3" SizeT="2" PhysicalSizeX="0.5">{blocks}</Pixels></Image>'
    )
    root = (
        '<OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06" UUID="urn:uuid:{}">{}</OME>'
    )
    if companion:
        (folder / "set.companion.ome").write_text(root.format("set", image))
        image = '<BinaryOnly MetadataFile="set.companion.ome" UUID="urn:uuid:set"/>'
    for n, own in planes.items():
        options = {"description": root.format(n, image), "photometric": "minisblack"}
        tifffile.imwrite(folder / f"{n}.ome.tif", np.stack(own), metadata=None, **options)


@pytest.mark.parametrize("companion", [False, True])
@pytest.mark.parametrize(
    ("file_of", "axes", "first"),
    [
        (lambda t, z, c: t, (("Z", 3),), np.dstack(STACK[1, 0])),
        (lambda t, z, c: c, (("T", 2), ("Z", 3)), STACK[0, 0, 1]),
        (lambda t, z, c: 6 * t + 2 * z + c, (), STACK[0, 0, 1]),
        (lambda t, z, c: int(3 * t + z > 1), (("I", 4),), np.dstack(STACK[0, 2])),
    ],
)
def test_one_file_of_an_ome_set_shows_its_own_planes(tmp_path, file_of, axes, first, companion):
    write_ome_set(tmp_path, file_of, companion)
    assert np.array_equal(read_image(tmp_path / "1.ome.tif").pixels, first)
    (tmp_path / "0.ome.tif").unlink()
    picture = read_image((tmp_path / "1.ome.tif").rename(tmp_path / "0.ome.tif"))
    assert np.array_equal(picture.pixels, first)
    assert (picture.axes, picture.pixel_size) == (axes, PixelSize(0.5, 0.5, "µm"))


@pytest.mark.parametrize("compression", [None, "zlib"])
@pytest.mark.parametrize("kind", [{"imagej": True}, {"ome": True}, {}, {"metadata": None}])
def test_a_tiff_cut_anywhere_is_refused_or_right(path, kind, compression):
    options = {"metadata": {"axes": "CYX"}, "photometric": "minisblack", **kind}
    tifffile.imwrite(path, STACK[0, :, 0], compression=compression, **options)
    whole, wanted, refused = path.read_bytes(), read_image(path), 0
    for length in range(len(whole) // 3, len(whole), 23):
        path.write_bytes(whole[:length])
        try:
            picture = read_image(path)
        except InputError as error:
            refused += "cut short" in str(error)
        else:
            assert np.array_equal(picture.pixels, wanted.pixels), length
            assert picture.pages == wanted.pages, length
    assert refused > 60


def test_a_stack_without_directories_is_refused_if_cut_but_a_plane_copied_from_it_opens(path):
    tifffile.imwrite(path, STACK[0, 0], imagej=True, truncate=True, metadata={"axes": "CYX"})
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(InputError, match="cut short"):
        read_image(path)
    tifffile.imwrite(path, GREY, **imagej("images=9", "slices=9"))
    assert np.array_equal(read_image(path).pixels, GREY)


@pytest.mark.parametrize(
    ("stored", "white"),
    [
        (TWELVE, 4095),
        (TWELVE * 16, 65535),
        (TWELVE[..., 0], 4095),
        (GREY.astype("u2") * 257, 65535),
    ],
)
def test_deep_netpbm_and_jpeg_2000_keep_their_values(path, stored, white):
    size, colour = f"128 96\n# a comment\n{white}\n", stored.ndim == 3
    for content in (
        f"P{5 + colour} {size}".encode() + stored.astype(">u2").tobytes(),
        f"P{2 + colour} {size}{' '.join(map(str, stored.flat))}".encode(),
        imagecodecs.jpeg2k_encode(stored, bitspersample=white.bit_length(), reversible=True),
    ):
        path.write_bytes(content)
        picture = read_image(path)
        assert np.array_equal(picture.pixels, stored)
        assert (picture.pixels.dtype, picture.is_colour) == (np.uint16, colour)
        path.write_bytes(content[: len(content) * 9 // 10])
        with pytest.raises(InputError, match="cut short"):
            read_image(path)


def test_signed_jpeg_2000_and_deep_grey_avif_keep_their_values(path):
    signed = TWELVE[..., 0].astype(np.int16) - 500
    path.write_bytes(imagecodecs.jpeg2k_encode(signed, reversible=True))
    assert np.array_equal(read_image(path).pixels, signed)
    path.write_bytes(imagecodecs.avif_encode(TWELVE[..., 0].copy(), 100, bitspersample=12))
    assert np.array_equal(read_image(path).pixels, TWELVE[..., 0])


@pytest.mark.parametrize(
    ("primaries", "transfer", "stored", "wanted"),
    [
        (1, 13, (200, 100, 50), (200, 100, 50)),
        (12, 13, (200, 100, 50), (215, 93, 31)),  # Display P3
        (1, 8, (55, 55, 55), (128, 128, 128)),  # linear light
        (9, 16, (109, 109, 109), (128, 128, 128)),  # PQ: 44 nits
        (9, 18, (112, 112, 112), (118, 118, 118)),  # HLG: 37 nits
    ],
)
def test_colour_codes_are_converted_to_srgb(path, primaries, transfer, stored, wanted):
    image = Image.new("RGB", (64, 64), stored)
    pillow_heif.from_pillow(image).save(
        heic := io.BytesIO(),
        quality=-1,
        chroma=444,
        color_primaries=primaries,
        transfer_characteristics=transfer,
    )
    avif = imagecodecs.avif_encode(np.asarray(image), 100, primaries=primaries, transfer=transfer)
    for content in (heic.getvalue(), avif):
        path.write_bytes(content)
        assert read_image(path).pixels[9, 9].tolist() == pytest.approx(wanted, abs=2)
        assert read_image(path, raw=True).pixels[9, 9].tolist() == pytest.approx(stored, abs=1)


TRAILERS = [b"", bytes(9000), np.random.default_rng(0).bytes(99000), b"\xff\xd8\xff\xe1..\xff\xd9"]


@pytest.mark.parametrize("trailer", TRAILERS, ids=["none", "zeros", "noise", "picture"])
@pytest.mark.parametrize("options", [{}, {"progressive": True}, {"restart_marker_blocks": 2}])
@pytest.mark.parametrize("mode", ["L", "RGB", "CMYK"])
def test_a_jpeg_needs_all_its_pixels_but_no_end_marker(path, mode, options, trailer):
    Image.fromarray(PHOTO).convert(mode).save(path, "JPEG", quality=95, **options)
    whole, wanted = path.read_bytes(), read_image(path).pixels
    for content in (whole, whole[:-2]):
        path.write_bytes(content + trailer)
        assert np.array_equal(read_image(path).pixels, wanted)
    for length in (len(whole) // 2, len(whole) * 4 // 5, whole.rindex(b"\xff\xda")):
        path.write_bytes(whole[:length] + trailer)
        with pytest.raises(InputError, match="damaged"):
            read_image(path)
