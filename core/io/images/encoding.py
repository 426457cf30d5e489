"""8-bit pictures as files that carry no tag of the source: no orientation, and no location."""

import io
from pathlib import Path
from typing import Any

from imagecodecs import PNG, png_encode
from PIL import Image

from ...arrays import Array
from ...errors import InputError

_JPEG = {"format": "JPEG", "quality": 95, "subsampling": 0}
_OPTIONS: dict[str, dict[str, Any]] = {
    ".png": {"format": "PNG", "compress_level": 1},
    ".jpg": _JPEG,
    ".jpeg": _JPEG,
    # Lossless, at the least effort. `exact` keeps the edge's colours under zero alpha.
    ".webp": {"format": "WEBP", "lossless": True, "exact": True, "method": 0, "quality": 0},
}
_LONGEST_SIDE = {"WEBP": 16383, "JPEG": 65500}


def picture_file(path: Path, pixels: Array, profile: bytes | None = None) -> bytes:
    """The bytes to write to `path`, in the format that its suffix names."""
    options, file = _OPTIONS[path.suffix.lower()], io.BytesIO()
    longest = _LONGEST_SIDE.get(options["format"])
    if longest and max(pixels.shape[:2]) > longest:
        raise InputError(f"{path}: {options['format']} holds at most {longest} pixels a side")
    if options["format"] == "PNG" and profile is None:  # twice as fast as Pillow, and smaller
        return bytes(png_encode(pixels, level=1, filter=PNG.FILTER.SUB, strategy=PNG.STRATEGY.RLE))
    Image.fromarray(pixels).save(file, icc_profile=profile, **options)
    return file.getvalue()
