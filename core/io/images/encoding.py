"""Encoding 8-bit pictures as files with no tag of the source but its profile and resolution."""

import io
import struct
import zlib
from pathlib import Path
from typing import Any

from imagecodecs import PNG, png_encode
from PIL import Image

from ...arrays import Bytes
from ...errors import InputError
from .resolution import INCH, RESOLUTION_TAGS

_JPEG = {"format": "JPEG", "quality": 95, "subsampling": 0}
_OPTIONS: dict[str, dict[str, Any]] = {
    ".png": {"format": "PNG", "compress_level": 1},
    ".jpg": _JPEG,
    ".jpeg": _JPEG,
    # Lossless, at the least effort. `exact` keeps the edge's colours under zero alpha.
    ".webp": {"format": "WEBP", "lossless": True, "exact": True, "method": 0, "quality": 0},
}
_LONGEST_SIDE = {"WEBP": 16383, "JPEG": 65500}
_PNG_HEADER_END = 33  # bytes of the signature and the IHDR chunk
_INCHES_PER_METRE = 1 / 0.0254


def picture_file(
    path: Path,
    pixels: Bytes,
    profile: bytes | None = None,
    dpi: tuple[float, float] | None = None,
) -> bytes:
    """Encode grey, RGB or RGBA `pixels` in the format that the suffix of `path` names.

    Returns the bytes to write there. Raises InputError if the picture is too large for it.
    """
    options, file = _OPTIONS[path.suffix.lower()], io.BytesIO()
    longest = _LONGEST_SIDE.get(options["format"])
    if longest and max(pixels.shape[:2]) > longest:
        raise InputError(f"{path}: {options['format']} holds at most {longest} pixels a side")
    if options["format"] == "PNG" and profile is None:
        return _plain_png(pixels, dpi)
    if dpi and options["format"] == "WEBP":  # which has no field of its own for it
        exif = Image.Exif()
        exif.update(zip(RESOLUTION_TAGS, (*dpi, INCH), strict=True))
        options = options | {"exif": exif}
    elif dpi:
        options = options | {"dpi": dpi}
    Image.fromarray(pixels).save(file, icc_profile=profile, **options)
    return file.getvalue()


def _plain_png(pixels: Bytes, dpi: tuple[float, float] | None) -> bytes:
    """Encode with imagecodecs, which is twice as fast as Pillow but writes no resolution."""
    data = bytes(png_encode(pixels, level=1, filter=PNG.FILTER.SUB, strategy=PNG.STRATEGY.RLE))
    if dpi is None:
        return data
    values = struct.pack(">IIB", *(round(n * _INCHES_PER_METRE) for n in dpi), 1)  # 1: in metres
    chunk = len(values).to_bytes(4) + b"pHYs" + values + zlib.crc32(b"pHYs" + values).to_bytes(4)
    return data[:_PNG_HEADER_END] + chunk + data[_PNG_HEADER_END:]
