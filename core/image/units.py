"""Units of length and time, in the spellings that files and users give them."""

import re
from collections.abc import Mapping

MICRON = "\N{MICRO SIGN}m"
_MICRONS = ("micron", "um", MICRON, "\N{GREEK SMALL LETTER MU}m", "micrometer", "micrometre")
METRES = {
    **dict.fromkeys(("pm", "picometer", "picometre"), 1e-12),
    **dict.fromkeys(("a", "å", "angstrom", "ångström"), 1e-10),
    **dict.fromkeys(("nm", "nanometer", "nanometre"), 1e-9),
    **dict.fromkeys(_MICRONS, 1e-6),
    **dict.fromkeys(("mm", "millimeter", "millimetre"), 1e-3),
    **dict.fromkeys(("cm", "centimeter", "centimetre"), 1e-2),
    **dict.fromkeys(("in", "inch", "inche"), 0.0254),
    **dict.fromkeys(("ft", "foot", "feet"), 0.3048),
    **dict.fromkeys(("m", "meter", "metre"), 1.0),
    **dict.fromkeys(("km", "kilometer", "kilometre"), 1e3),
    "dm": 0.1,
}
SECONDS = {
    **dict.fromkeys(("ns", "nsec", "nanosecond"), 1e-9),
    **dict.fromkeys(("us", "usec", "\N{MICRO SIGN}s", "microsecond"), 1e-6),
    **dict.fromkeys(("ms", "msec", "millisecond"), 1e-3),
    **dict.fromkeys(("s", "sec", "second"), 1.0),
    **dict.fromkeys(("m", "min", "minute"), 60.0),
    **dict.fromkeys(("h", "hr", "hour"), 3600.0),
    **dict.fromkeys(("d", "day"), 86400.0),
}


def converted(
    number: float, unit: str, wanted: str, sizes: Mapping[str, float] = METRES
) -> float | None:
    """Return `number` of `unit` in the `wanted` unit, or None if `sizes` cannot relate the two.

    >>> converted(500, "nm", "microns")
    0.5
    """
    old, new = unit_key(unit), unit_key(wanted)
    if old == new:
        return number
    if old not in sizes or new not in sizes:
        return None
    return float(f"{number * sizes[old] / sizes[new]:.15g}")  # so that 500 nm is exactly 0.5 µm


def spelled(unit: str) -> str:
    """Return µm for any spelling of that, and any other unit as it is."""
    return MICRON if unit_key(unit) in _MICRONS else unit.strip()


def unit_key(unit: str) -> str:
    """Return a unit as the tables of sizes hold it: in the singular, and in lower case."""
    return re.sub("(?<=..)s$", "", unit.strip().lower())
