"""One page of any format but TIFF. Pillow names the format and reads the header."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import BinaryIO

import imagecodecs
import numpy as np
import pillow_heif
from PIL import Image

from ...arrays import Array
from ...errors import InputError
from ...image.picture import MAX_PIXELS, Decoded, Header, require_page, require_size
from .orientation import ORIENTATION_TAG, upright_shape, valid_orientation

pillow_heif.register_heif_opener()
if Image.MAX_IMAGE_PIXELS:
    Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)

# Not all that Pillow knows: its EPS reader runs another program.
_FORMATS = ["JPEG", "PNG", "GIF", "BMP", "PPM", "AVIF", "HEIF", "WEBP", "JPEG2000"]
_STRIP_PIXELS = 2**18


@contextmanager
def open_pillow(file: BinaryIO) -> Iterator[Image.Image]:
    try:
        image = Image.open(file, formats=_FORMATS)
    except Image.DecompressionBombError:
        limit = MAX_PIXELS // 10**6
        raise InputError(f"the image is too large: the limit is {limit} megapixels") from None
    with image:
        require_size(image.height, image.width)
        yield image


def from_pillow(image: Image.Image) -> Decoded:
    mode = image.mode
    if mode not in ("L", "I", "I;16", "F", "CMYK") or image.has_transparency_data:
        mode = "L" if mode in ("1", "L", "LA") else "RGB"
        mode += "A" if image.has_transparency_data else ""
    # In strips, because Pillow's own export holds two more copies and the GIL meanwhile.
    rows = _STRIP_PIXELS // image.width + 1

    def strip(top: int) -> Array:
        part = image.crop((0, top, image.width, min(top + rows, image.height)))
        return np.atleast_3d(np.asarray(part if part.mode == mode else part.convert(mode)))

    first = strip(0)
    pixels = np.empty((image.height, *first.shape[1:]), first.dtype)
    for top in range(0, image.height, rows):
        pixels[top : top + rows] = strip(top) if top else first
    return Decoded(pixels, "cmyk", False) if mode == "CMYK" else _grey_or_rgb(pixels)


class PhotoPage:
    def __init__(self, file: BinaryIO, image: Image.Image, page: int) -> None:
        self._file, self._image, self._after_header = file, image, file.tell()
        # An MPO's further frames are a camera's previews and depth maps, and a HEIC opens on its
        # primary picture, which need not be the first.
        pages = 1 if image.format == "MPO" else getattr(image, "n_frames", 1)
        require_page(page, pages)
        if page:
            image.seek((image.tell() + page) % pages)
            require_size(image.height, image.width)
        self.profile: bytes | None = image.info.get("icc_profile")
        orientation = valid_orientation(self._exif().get(ORIENTATION_TAG))
        self.header = Header(
            shape=upright_shape(image.height, image.width, orientation),
            format="JPEG" if image.format == "MPO" else image.format or "",
            mode=image.mode,
            page=page,
            pages=pages,
            axes=(("I" if image.format == "HEIF" else "T", pages),) if pages > 1 else (),
            orientation=orientation,
        )

    def decode(self) -> Decoded:
        pixels = self._decode_directly() if self.header.pages == 1 else None
        return from_pillow(self._image) if pixels is None else _grey_or_rgb(np.atleast_3d(pixels))

    def _decode_directly(self) -> Array | None:
        """Where Pillow would cut the depth to 8 bits, or take over twice the memory."""
        image = self._image
        match self.header.format:
            case "PNG":
                return imagecodecs.png_decode(self._data)
            case "JPEG" if image.mode in ("L", "RGB") and self._has_jpeg_end():
                return imagecodecs.jpeg8_decode(self._data)
            case "HEIF" if image.info.get("bit_depth", 8) > 8:
                return np.array(pillow_heif.open_heif(self._data, convert_hdr_to_8bit=False))
            case "AVIF" if (bits := self._av1_depth()) > 8:
                pixels = imagecodecs.avif_decode(self._data)
                deep: Array = pixels << (16 - bits) | pixels >> (2 * bits - 16)
                return deep if deep.shape[1::-1] == image.size else None
        return None

    def _has_jpeg_end(self) -> bool:
        """libjpeg fills a truncated picture with grey, where Pillow reports it."""
        return self._data.find(b"\xff\xd9", self._after_header) >= 0

    def _av1_depth(self) -> int:
        """From the codec's configuration box. Neither library tells it."""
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


def _grey_or_rgb(pixels: Array) -> Decoded:
    count = pixels.shape[2]
    return Decoded(pixels, "rgb" if count > 2 else "data", count in (2, 4))
