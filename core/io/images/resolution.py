"""The resolution at which a picture is meant to be printed."""

from collections.abc import Mapping
from typing import Any

from .orientation import is_transposed

RESOLUTION_TAGS = _ACROSS, _DOWN, _UNIT = 282, 283, 296  # the same in TIFF and in EXIF
INCH = 2
_PER_INCH = {INCH: 1, 3: 2.54}  # the other unit is the centimetre
_HIGHEST = 65535  # that a JPEG can hold


def upright_dpi(
    tags: Mapping[int, Any], orientation: int, stated: tuple[float, float] | None = None
) -> tuple[float, float] | None:
    """Return the dots per inch across and down the upright picture, or None if it has none.

    They are those `stated` in the format's own header, or else those of its TIFF or EXIF `tags`.
    """
    try:
        scale = 1 if stated else _PER_INCH[tags.get(_UNIT) or INCH]
        across, down = (scale * _number(n) for n in stated or (tags[_ACROSS], tags[_DOWN]))
    except (KeyError, TypeError, ValueError, ZeroDivisionError):
        return None
    if not (1 < across <= _HIGHEST and 1 < down <= _HIGHEST):  # 1 is written for "unknown"
        return None
    return (down, across) if is_transposed(orientation) else (across, down)


def _number(value: Any) -> float:
    """Convert a tag's value, which tifffile gives as a numerator and a denominator."""
    return float(value[0] / value[1] if isinstance(value, tuple) else value)
