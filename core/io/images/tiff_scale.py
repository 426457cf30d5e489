"""A TIFF's physical pixel size, as ImageJ and OME record it."""

import re
from typing import Any
from xml.etree import ElementTree

import tifffile

from ...image.pixel_size import PixelSize

_MICRONS = ("micron", "microns", "um", "\N{MICRO SIGN}m", "\N{GREEK SMALL LETTER MU}m")
_SCREEN_DPI = (72, 96)  # ImageJ passes a camera's tag on as if it were a scale in inches
_MICROSCOPE_PER_CM = 2000  # finer than any print resolution, so it was measured


def read_pixel_size(tiff: tifffile.TiffFile, plane: Any, series: int) -> PixelSize | None:
    """None unless the scale is physical. Unreadable metadata never keeps an image from opening."""
    try:
        if tiff.ome_metadata:
            return _from_ome(tiff.ome_metadata, series)
        across, down = plane.resolution
        unit = str((tiff.imagej_metadata or {}).get("unit", "pixel"))
        if unit not in ("pixel", "pixels") and not (unit == "inch" and across in _SCREEN_DPI):
            return PixelSize(1 / across, 1 / down, _spelled(unit))
        if plane.resolutionunit == tifffile.RESUNIT.CENTIMETER and across >= _MICROSCOPE_PER_CM:
            return PixelSize(1e4 / across, 1e4 / down, _spelled("um"))
    except (ValueError, LookupError, ZeroDivisionError, ElementTree.ParseError):
        pass
    return None


def imagej_unit(unit: str) -> str:
    """ImageJ's description is ASCII, with one setting a line and Java's escapes for the rest."""
    if unit in _MICRONS:
        return "um"  # which ImageJ shows as µm, and which other readers need not unescape
    return re.sub(r"[^ -~]|[=\\]", lambda found: f"\\u{ord(found[0]) & 0xFFFF:04X}", unit)


def _from_ome(xml: str, series: int) -> PixelSize:
    sizes = ElementTree.fromstring(xml).findall(".//{*}Pixels")[series].attrib
    width = float(sizes["PhysicalSizeX"])
    height = float(sizes.get("PhysicalSizeY", width))
    return PixelSize(width, height, _spelled(sizes.get("PhysicalSizeXUnit", "um")))


def _spelled(unit: str) -> str:
    unit = re.sub(r"\\u([0-9a-cA-C][0-9a-fA-F]{3})", lambda found: chr(int(found[1], 16)), unit)
    return "\N{MICRO SIGN}m" if unit in _MICRONS else unit
