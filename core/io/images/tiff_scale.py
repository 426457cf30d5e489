"""A TIFF's physical pixel size, slice spacing and frame interval, as ImageJ and OME record them."""

import math
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from tifffile import RESUNIT

from ...errors import InputError
from ...image.pixel_size import PixelSize

_MICRON = "\N{MICRO SIGN}m"
_MICRONS = ("micron", "um", _MICRON, "\N{GREEK SMALL LETTER MU}m", "micrometer", "micrometre")
_METRES = {
    **dict.fromkeys(("pm", "picometer", "picometre"), 1e-12),
    **dict.fromkeys(("a", "å", "angstrom", "ångström"), 1e-10),
    **dict.fromkeys(("nm", "nanometer", "nanometre"), 1e-9),
    **dict.fromkeys(_MICRONS, 1e-6),
    **dict.fromkeys(("mm", "millimeter", "millimetre"), 1e-3),
    **dict.fromkeys(("cm", "centimeter", "centimetre"), 1e-2),
    **dict.fromkeys(("in", "inch", "inche"), 0.0254),
    **dict.fromkeys(("m", "meter", "metre"), 1.0),
    **dict.fromkeys(("km", "kilometer", "kilometre"), 1e3),
    "dm": 0.1,
    "ft": 0.3048,
}
_SECONDS = {
    **dict.fromkeys(("ns", "nsec", "nanosecond"), 1e-9),
    **dict.fromkeys(("us", "usec", "\N{MICRO SIGN}s", "microsecond"), 1e-6),
    **dict.fromkeys(("ms", "msec", "millisecond"), 1e-3),
    **dict.fromkeys(("s", "sec", "second"), 1.0),
    **dict.fromkeys(("m", "min", "minute"), 60.0),
    **dict.fromkeys(("h", "hr", "hour"), 3600.0),
    **dict.fromkeys(("d", "day"), 86400.0),
}
_NO_UNITS = ("", "px", "pix", "pixel", "voxel", "none", "reference frame")
# Inches are missing because they are the tag's default, which programs leave there unasked.
_TAG_UNITS = {RESUNIT.CENTIMETER: "cm", RESUNIT.MILLIMETER: "mm", RESUNIT.MICROMETER: _MICRON}
_SCREEN_DPI = (72, 96)  # ImageJ passes a camera's tag on as if it were a scale in inches
_COARSEST_MICRONS = 5  # finer than any print resolution, so it was measured
_TIFFFILE = "1.11a"  # the ImageJ version that tifffile signs with


class Calibration(NamedTuple):
    """Each is None unless the file gives it in physical units."""

    pixel_size: PixelSize | None = None
    slice_spacing: float | None = None  # in the pixel size's unit
    frame_interval: float | None = None  # seconds


class _Amount(NamedTuple):
    """A number and its unit as a file spells them. Either may be missing or nonsense."""

    number: Any
    unit: str

    def to(self, unit: str, sizes: Mapping[str, float] = _METRES) -> float | None:
        """The amount in `unit`, or None if it is not a positive number in a convertible unit."""
        try:
            same = _spelled(self.unit) == unit
            ratio = 1 if same else sizes[_key(self.unit)] / sizes[_key(unit)]
            number = abs(float(self.number)) * ratio
        except (KeyError, TypeError, ValueError):
            return None
        number = number if same else float(f"{number:.15g}")  # 500 nm is exactly 0.5 µm
        return number if 0 < number < math.inf else None


def ome_calibration(pixels: Mapping[str, str]) -> Calibration:
    """From the attributes of an OME image's `Pixels` element."""
    x, y, z = (
        _Amount(pixels.get(f"PhysicalSize{axis}"), pixels.get(f"PhysicalSize{axis}Unit", _MICRON))
        for axis in "XYZ"
    )
    interval = _Amount(pixels.get("TimeIncrement"), pixels.get("TimeIncrementUnit", "s"))
    return _calibration(x, x if y.number is None else y, z, interval)


def tag_calibration(plane: Any, imagej: Mapping[str, Any]) -> Calibration:
    """From a plane's resolution tags and the file's ImageJ description, which may be empty."""
    across, down = (_resolution(plane, tag) for tag in ("XResolution", "YResolution"))
    tag_unit = _TAG_UNITS.get(plane.resolutionunit)
    unit = _spelled(str(imagej.get("unit", "")))
    x = _Amount(1 / across, unit)
    y = _Amount(1 / down, str(imagej.get("yunit", unit)))
    if tag_unit and (not unit or _key(unit) in _METRES):
        x, y = (_Amount(_Amount(1 / n, tag_unit).to(unit or _MICRON), unit) for n in (across, down))
        if not unit and (x.number or math.inf) <= _COARSEST_MICRONS:
            x, y = x._replace(unit=_MICRON), y._replace(unit=_MICRON)
    elif unit == "inch" and across in _SCREEN_DPI:
        x = x._replace(unit="")
    # ImageJ leaves out a spacing of 1, and tifffile one that it was not told.
    implied = 1 if "slices" in imagej and imagej["ImageJ"] != _TIFFFILE else None
    z = _Amount(imagej.get("spacing", implied), str(imagej.get("zunit", unit)))
    return _calibration(x, y, z, _Amount(imagej.get("finterval"), str(imagej.get("tunit", "s"))))


def imagej_unit(unit: str) -> str:
    """`unit` as it is written in ImageJ's description: ASCII, with Java's escapes."""
    if _spelled(unit) == _MICRON:
        return "um"  # which ImageJ shows as µm, and which other readers need not unescape
    return re.sub(r"[^ -~]|[=\\]", lambda found: f"\\u{ord(found[0]) & 0xFFFF:04X}", unit)


def _calibration(x: _Amount, y: _Amount, z: _Amount, interval: _Amount) -> Calibration:
    """Convert all lengths to the unit of `x`. Whatever cannot be read is left as None."""
    unit, seconds = _spelled(x.unit), interval.to("s", _SECONDS)
    width, height = x.to(unit), y.to(unit)
    if _key(unit) in _NO_UNITS or not width or not height:
        return Calibration(frame_interval=seconds)
    try:
        return Calibration(PixelSize(width, height, unit), z.to(unit), seconds)
    except InputError:
        return Calibration(frame_interval=seconds)


def _resolution(plane: Any, tag: str) -> float:
    """Pixels for each unit, or NaN."""
    match plane.tags.valueof(tag, (1, 1)):
        case (numerator, denominator) if numerator and denominator:
            return float(numerator / denominator)
    return math.nan


def _spelled(unit: str) -> str:
    """`unit` without Java's escapes, and as µm for any spelling of that."""
    unit = re.sub(r"\\u([0-9a-cA-C][0-9a-fA-F]{3})", lambda found: chr(int(found[1], 16)), unit)
    return _MICRON if re.sub("(?<=...)s$", "", unit.strip().lower()) in _MICRONS else unit.strip()


def _key(unit: str) -> str:
    """The singular, in lower case."""
    return re.sub("(?<=..)s$", "", _spelled(unit).lower())
