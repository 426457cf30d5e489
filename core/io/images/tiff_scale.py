"""A TIFF's physical pixel size, slice spacing and frame interval, as ImageJ and OME record them."""

import math
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from tifffile import RESUNIT

from ...errors import InputError
from ...image.calibration import Calibration
from ...image.pixel_size import PixelSize
from ...image.units import METRES, MICRON, SECONDS, converted, spelled, unit_key

_NO_UNITS = ("", "px", "pix", "pixel", "voxel", "none", "reference frame")
# Inches are missing because they are the tag's default, which programs leave there unasked.
_TAG_UNITS = {RESUNIT.CENTIMETER: "cm", RESUNIT.MILLIMETER: "mm", RESUNIT.MICROMETER: MICRON}
_SCREEN_DPI = (72, 96)  # ImageJ passes a camera's tag on as if it were a scale in inches
_COARSEST_MICRONS = 5  # finer than any print resolution, so it was measured
_TIFFFILE = "1.11a"  # the ImageJ version that tifffile signs with


class _Amount(NamedTuple):
    """A number and its unit as a file spells them. Either may be missing or nonsense."""

    number: Any
    unit: str

    def to(self, unit: str, sizes: Mapping[str, float] = METRES) -> float | None:
        """Return the amount in `unit`, or None unless it is positive and can be converted."""
        try:
            number = converted(abs(float(self.number)), _unescaped(self.unit), unit, sizes) or 0
        except (TypeError, ValueError):
            return None
        return number if 0 < number < math.inf else None


def ome_calibration(pixels: Mapping[str, str]) -> Calibration:
    """Read the calibration from the attributes of an OME image's `Pixels` element."""
    x, y, z = (
        _Amount(pixels.get(f"PhysicalSize{axis}"), pixels.get(f"PhysicalSize{axis}Unit", MICRON))
        for axis in "XYZ"
    )
    interval = _Amount(pixels.get("TimeIncrement"), pixels.get("TimeIncrementUnit", "s"))
    return _calibration(x, x if y.number is None else y, z, interval)


def tag_calibration(plane: Any, imagej: Mapping[str, Any]) -> Calibration:
    """Read the calibration from a plane's resolution tags and the ImageJ description, if any."""
    across, down = (_resolution(plane, tag) for tag in ("XResolution", "YResolution"))
    tag_unit = _TAG_UNITS.get(plane.resolutionunit)
    unit = _unescaped(str(imagej.get("unit", "")))
    x = _Amount(1 / across, unit)
    y = _Amount(1 / down, str(imagej.get("yunit", unit)))
    if tag_unit and (not unit or unit_key(unit) in METRES):
        x, y = (_Amount(_Amount(1 / n, tag_unit).to(unit or MICRON), unit) for n in (across, down))
        if not unit and (x.number or math.inf) <= _COARSEST_MICRONS:
            x, y = x._replace(unit=MICRON), y._replace(unit=MICRON)
    elif unit == "inch" and across in _SCREEN_DPI:
        x = x._replace(unit="")
    # ImageJ leaves out a spacing of 1, and tifffile one that it was not told.
    implied = 1 if "slices" in imagej and imagej["ImageJ"] != _TIFFFILE else None
    z = _Amount(imagej.get("spacing", implied), str(imagej.get("zunit", unit)))
    return _calibration(x, y, z, _Amount(imagej.get("finterval"), str(imagej.get("tunit", "s"))))


def imagej_unit(unit: str) -> str:
    """Return `unit` as ImageJ's description holds it: in ASCII, with Java's escapes."""
    if unit == MICRON:
        return "um"  # which ImageJ shows as µm, and which other readers need not unescape
    return re.sub(r"[^ -~]|[=\\]", lambda found: f"\\u{ord(found[0]) & 0xFFFF:04X}", unit)


def _calibration(x: _Amount, y: _Amount, z: _Amount, interval: _Amount) -> Calibration:
    """Convert all lengths to the unit of `x`. Whatever cannot be read is left as None."""
    unit, seconds = _unescaped(x.unit), interval.to("s", SECONDS)
    width, height = x.to(unit), y.to(unit)
    if unit_key(unit) in _NO_UNITS or not width or not height:
        return Calibration(frame_interval=seconds)
    try:
        return Calibration(PixelSize(width, height, unit), z.to(unit), seconds)
    except InputError:
        return Calibration(frame_interval=seconds)


def _resolution(plane: Any, tag: str) -> float:
    """Return the number of pixels to a unit that a resolution tag states, or NaN."""
    match plane.tags.valueof(tag, (1, 1)):
        case (numerator, denominator) if numerator and denominator:
            return float(numerator / denominator)
    return math.nan


def _unescaped(unit: str) -> str:
    """Return a file's unit without Java's escapes, and as µm for any spelling of that."""
    escape = r"\\u([0-9a-cA-C][0-9a-fA-F]{3})"
    return spelled(re.sub(escape, lambda found: chr(int(found[1], 16)), unit))
