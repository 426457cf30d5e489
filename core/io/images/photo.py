"""One page of any format but TIFF. Pillow names the format and reads the header."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from typing import BinaryIO

import imagecodecs
import numpy as np
import pillow_heif
from PIL import Image, ImageFile

from ...arrays import Pixels
from ...errors import InputError
from ...image.picture import MAX_PIXELS, Decoded, Header, Indexed, require_page, require_size
from ...image.tones import opaque_value
from .cicp import cicp_profile
from .jpeg import decode_jpeg, without_trailer
from .orientation import ORIENTATION_TAG, upright_shape, valid_orientation
from .resolution import upright_dpi

pillow_heif.register_heif_opener()
if Image.MAX_IMAGE_PIXELS:
    Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)

# Not all that Pillow knows: its EPS reader runs another program.
_FORMATS = ["JPEG", "PNG", "GIF", "BMP", "PPM", "AVIF", "HEIF", "WEBP", "JPEG2000"]
_STRIP_PIXELS = 2**18
# Pillow does not report these formats' colour codes. Each entry has the box that the pixels start
# with, and a pattern that finds the primaries and the transfer before it.
_COLOUR_CODES = {
    "AVIF": (b"mdat", re.compile(rb"colrnclx\0(.)\0(.)", re.DOTALL)),
    "PNG": (b"IDAT", re.compile(rb"\0\0\0\x04cICP(.)(.)", re.DOTALL)),
}


@contextmanager
def open_pillow(file: BinaryIO) -> Iterator[ImageFile.ImageFile]:
    """Open `file` without decoding it. Raises InputError if the image is too large."""
    try:
        image = Image.open(file, formats=_FORMATS)
    except Image.DecompressionBombError:
        limit = MAX_PIXELS // 10**6
        raise InputError(f"the image is too large: the limit is {limit} megapixels") from None
    with image:
        require_size(image.height, image.width)
        yield image


def from_pillow(image: Image.Image) -> Decoded:
    """Decode a Pillow image to (H, W, C) grey, RGB or CMYK, with its alpha if it has any."""
    mode = image.mode
    if mode not in ("L", "I", "I;16", "F", "CMYK") or image.has_transparency_data:
        mode = "L" if mode in ("1", "L", "LA") else "RGB"
        mode += "A" if image.has_transparency_data else ""
    # In strips, because Pillow's own export holds two more copies and the GIL meanwhile.
    rows = _STRIP_PIXELS // image.width + 1

    def strip(top: int) -> Pixels:
        part = image.crop((0, top, image.width, min(top + rows, image.height)))
        return np.atleast_3d(np.asarray(part if part.mode == mode else part.convert(mode)))

    first = strip(0)
    pixels = np.empty((image.height, *first.shape[1:]), first.dtype)
    for top in range(0, image.height, rows):
        pixels[top : top + rows] = strip(top) if top else first
    return Decoded(pixels, "cmyk", False) if mode == "CMYK" else _grey_or_rgb(pixels)


class PhotoPage:
    """One frame of an open image: its `header` and ICC `profile` at once, and pixels on demand."""

    def __init__(self, file: BinaryIO, image: ImageFile.ImageFile, page: int) -> None:
        self._file, self._image = file, image
        # An MPO's further frames are a camera's previews and depth maps, and a HEIC opens on its
        # primary picture, which need not be the first.
        pages = 1 if image.format == "MPO" else getattr(image, "n_frames", 1)
        require_page(page, pages)
        if page:
            image.seek((image.tell() + page) % pages)
            require_size(image.height, image.width)
        self.profile: bytes | None = image.info.get("icc_profile") or self._coded_profile()
        exif = self._exif()
        orientation = valid_orientation(exif.get(ORIENTATION_TAG))
        # For a JPEG whose own header has no unit, Pillow makes up 72 dpi.
        is_stated = image.format not in ("JPEG", "MPO") or image.info.get("jfif_unit")
        self.header = Header(
            shape=upright_shape(image.height, image.width, orientation),
            format="JPEG" if image.format == "MPO" else image.format or "",
            mode=image.mode,
            page=page,
            pages=pages,
            axes=(("I" if image.format == "HEIF" else "T", pages),) if pages > 1 else (),
            orientation=orientation,
            dpi=upright_dpi(exif, orientation, image.info.get("dpi") if is_stated else None),
        )

    def decode(self) -> Decoded:
        decoded = self._decode_directly() if self.header.pages == 1 else None
        return decoded or self._decode_deep_heif() or from_pillow(self._image)

    def indexed(self) -> Indexed | None:
        """Return the stored values and their colours, if the picture has a palette."""
        if self._image.mode != "P":
            return None
        indices, colours = np.asarray(self._image), self._image.getpalette() or []
        palette = np.zeros(3 * 256, np.uint8)
        palette[: len(colours)] = colours
        return Indexed(indices, palette.reshape(-1, 3))

    def _decode_directly(self) -> Decoded | None:
        """Decode with imagecodecs, or return None where Pillow will do.

        For these formats Pillow would change the depth or the values, or take over twice the
        memory.
        """
        image = self._image
        match self.header.format:
            case "PNG":
                return _grey_or_rgb(imagecodecs.png_decode(self._data))
            case "JPEG":
                pixels = decode_jpeg(self._data)
                if image.mode != "CMYK":
                    return _grey_or_rgb(pixels)
                with open_pillow(io.BytesIO(without_trailer(self._data))) as inks:
                    return from_pillow(inks)  # which knows when they are stored inverted
            case "PPM":
                return self._decode_netpbm()
            case "JPEG2000" if (depth := self._jpeg2000_depth()) != (8, False):
                bits, signed = depth
                return _of_depth(imagecodecs.jpeg2k_decode(self._data), 2 ** (bits - signed) - 1)
            case "AVIF" if (bits := self._av1_depth()) > 8:
                pixels = imagecodecs.avif_decode(self._data)
                return _from_video(pixels, bits) if pixels.shape[1::-1] == image.size else None
        return None

    def _decode_deep_heif(self) -> Decoded | None:
        bits = self._image.info.get("bit_depth", 8)
        if self.header.format != "HEIF" or bits <= 8:
            return None
        pictures = pillow_heif.open_heif(self._data, convert_hdr_to_8bit=False)
        return _from_video(np.asarray(pictures[self._image.tell()]) >> (16 - bits), bits)

    def _decode_netpbm(self) -> Decoded | None:
        """Decode a Netpbm file's stored values, or return None if Pillow would not rescale them."""
        image, (codec, _, offset, arguments) = self._image, self._image.tile[0]
        if image.mode not in ("L", "I", "RGB"):
            return None
        usual = 65535 if image.mode == "I" else 255
        white = int(arguments[1]) if isinstance(arguments, tuple) else usual
        if white == 255 or (white < 255 and image.mode == "RGB"):
            return None
        shape = image.height, image.width, len(image.getbands())
        dtype, count = np.min_scalar_type(white), int(np.prod(shape))
        if codec == "ppm_plain":
            values = np.array(re.sub(rb"#.*", b"", self._data[offset:]).split()[:count], dtype)
        else:
            values = np.frombuffer(self._data, dtype.newbyteorder(">"), count, offset)
        return _of_depth(values.astype(dtype).reshape(shape), white)

    def _jpeg2000_depth(self) -> tuple[int, bool]:
        """Return the first component's bits, and whether it is signed, from the SIZ segment."""
        depth = self._data[self._data.index(b"\xff\x4f\xff\x51") + 42]
        return (depth & 0x7F) + 1, depth > 0x7F

    def _coded_profile(self) -> bytes | None:
        """Return an ICC profile for the file's H.273 colour codes, or None for none or sRGB."""
        if codes := self._image.info.get("nclx_profile"):
            return cicp_profile(codes["color_primaries"], codes["transfer_characteristics"])
        if self._image.format in _COLOUR_CODES:
            before_pixels, pattern = _COLOUR_CODES[self._image.format]
            if found := pattern.search(self._data, 0, self._data.find(before_pixels)):
                return cicp_profile(found[1][0], found[2][0])
        return None

    def _av1_depth(self) -> int:
        """Return the bits per sample from the `av1C` box, which no library here reports."""
        flags = self._data[self._data.find(b"av1C") + 6]
        return 8 + 2 * bool(flags & 0x40) + 2 * bool(flags & 0x20)

    def _exif(self) -> Image.Exif:
        if self._image.format == "PNG" and b"eXIf" not in self._data:
            return Image.Image.getexif(self._image)  # the PNG plugin decodes all to look for it
        return self._image.getexif()

    @cached_property
    def _data(self) -> bytes:
        self._file.seek(0)
        return self._file.read()


def _grey_or_rgb(pixels: Pixels) -> Decoded:
    """Wrap (H, W) or (H, W, C) pixels, of which a second or fourth channel is alpha."""
    pixels = np.atleast_3d(pixels)
    count = pixels.shape[2]
    return Decoded(pixels, "rgb" if count in (3, 4) else "data", count in (2, 4))


def _of_depth(pixels: Pixels, white: int) -> Decoded:
    """Wrap pixels whose largest possible value is `white`. Only alpha is rescaled."""
    decoded, full = _grey_or_rgb(pixels), opaque_value(pixels)
    if decoded.has_alpha:
        pixels[..., -1] = np.rint(pixels[..., -1].clip(0, white) * (full / white))
    return decoded if white == full else replace(decoded, white=white)


def _from_video(pixels: Pixels, bits: int) -> Decoded:
    """Wrap AVIF or HEIF pixels of 10 or 12 `bits`: grey as stored, colour scaled to 16 bits."""
    if pixels.ndim == 2 or pixels.shape[2] < 3:
        return _of_depth(pixels, 2**bits - 1)
    return _grey_or_rgb(pixels << (16 - bits) | pixels >> (2 * bits - 16))
